//! Lets forward mode run after the fact, as the second half of a split request.
//!
//! The first half notes what each access finds in the caller's memory. The host puts that back for a
//! moment and runs an ordinary forward derivative, so the function must have no other effect.

use crate::analysis::memory::{Graph, Object, Origin, Regions};
use crate::diagnose::refusal::Reason;
use crate::ir::external::Behaviour;
use crate::ir::*;
use crate::request::Request;

pub struct Journal<'a> {
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
}

impl Journal<'_> {
    /// Whether the memory may change between the halves.
    fn is_callers(&self, program: &Program, object: Object) -> bool {
        match self.graph.objects[object].origin {
            Origin::Argument(index) => !self.request.parameters[index].is_by_value,
            Origin::Global(id) => !program.globals[id].constant,
            Origin::Behind(_) | Origin::Unknown => true,
            Origin::Stack(_) | Origin::Heap(_) | Origin::Thrown => false,
        }
    }

    /// Whether the region is the caller's memory, if that is the same for all of it.
    fn is_noted(&self, program: &Program, region: Option<Region>) -> Option<bool> {
        let mut each = self.regions.objects(region).map(|object| self.is_callers(program, object));
        let first = each.next().unwrap_or(false);
        each.all(|other| other == first).then_some(first)
    }

    /// What a second run would repeat, or could not be given again.
    pub fn faults(&self, program: &Program) -> Vec<(Site, Reason)> {
        let can_repeat = |site: Site, inst: &Inst| {
            let noted =
                [inst.effects.reads, inst.effects.writes].map(|region| self.is_noted(program, region));
            match inst.op.behaviour() {
                None => !noted.contains(&None),
                Some(Behaviour::Allocate { .. }) => {
                    self.graph.allocated_at(site).is_some_and(|block| !self.graph.objects[block].exposed)
                }
                Some(Behaviour::Free(_)) => noted[1] == Some(false),
                Some(Behaviour::Rule(rule)) => !rule.has_pointers,
                Some(
                    Behaviour::Arithmetic
                    | Behaviour::BlockSize
                    | Behaviour::Checkpoint
                    | Behaviour::Declare(_),
                ) => true,
                Some(_) => false,
            }
        };
        let mut faults = Vec::new();
        for (id, function) in &program.functions {
            let flow = crate::flow::Flow::new(function);
            let sites = flow.returning_instructions(function).map(|value| Site { function: id, value });
            faults.extend(sites.filter(|&site| !can_repeat(site, &program[site])));
        }
        faults.into_iter().map(|site| (site, Reason::CannotRunTwice)).collect()
    }

    /// `forward` are the functions of the forward sweep.
    pub fn insert(&self, program: &mut Program, forward: &[FunctionId]) {
        for &id in forward {
            let mut function = program.functions[id].clone();
            function.signature.context = Context::Borrowed;
            let (blocks, entry) = (function.reachable_blocks(), function.entry);
            let builder = &mut Builder::new(&mut function, entry);
            for block in blocks {
                for value in builder.reopen(block) {
                    self.note(program, builder, value);
                    builder.place(value);
                }
            }
            if id == Program::root() {
                // An empty entry tells the second half that there is a journal.
                let (nowhere, nothing) = (builder.zero(Type::POINTER), builder.word(0));
                builder.block = entry;
                builder.call_routine(Routine::Note, &[nowhere, nothing]);
            }
            program.functions[id] = function;
        }
    }

    fn note(&self, program: &Program, builder: &mut Builder, access: Value) {
        let Inst { op, ty, args, effects, .. } = builder.function[access].clone();
        let (read, written, size) = match op {
            _ if effects.space != Space::Primal => return,
            Op::Load(_) => (args[0], args[0], builder.word(ty.size())),
            Op::Store(_) => (args[1], args[1], builder.word(builder.ty(args[0]).size())),
            Op::Copy(_) | Op::Fill => (args[1], args[0], builder.bits(args[2], Type::WORD)),
            _ => return,
        };
        for (address, region) in [(read, effects.reads), (written, effects.writes)] {
            if self.is_noted(program, region) == Some(true) {
                builder.call_routine(Routine::Note, &[address, size]);
            }
        }
    }
}
