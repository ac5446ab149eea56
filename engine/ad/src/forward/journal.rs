//! Record and replay, so that forward mode can run as the second half of a split request.
//!
//! The first half notes, in a *journal*, the bytes that each access finds in the caller's memory. For the second
//! half, the host puts those bytes back for a moment and runs an ordinary forward derivative. That run must read
//! what the first half read, and must have no other effect.
//!
//! So a call with another effect is refused. So is an access that may reach both the caller's memory and the
//! request's own, because the address of the request's own would be stale by the second half.

use crate::analysis::memory::{Graph, Object, Origin, Regions};
use crate::diagnose::refusal::Reason;
use crate::flow::Flow;
use crate::ir::external::Behaviour;
use crate::ir::{Builder, Context, FunctionId, Inst, Op, Program, Region, Routine, Site, Space, Type, Value};
use crate::request::Request;

pub struct Journal<'a> {
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// The memory may change between the halves, so it is noted.
    Caller,
    /// The memory is constant, or the second half has its own.
    Request,
}

impl Journal<'_> {
    fn owner_of_object(&self, program: &Program, object: Object) -> Owner {
        match self.graph.objects[object].origin {
            Origin::Argument(index) if self.request.parameters[index].is_by_value => Owner::Request,
            Origin::Global(id) if program.globals[id].constant => Owner::Request,
            Origin::Stack(_) | Origin::Heap(_) | Origin::Thrown => Owner::Request,
            Origin::Argument(_) | Origin::Global(_) | Origin::Behind(_) | Origin::Unknown => Owner::Caller,
        }
    }

    /// Absent if the region's objects have different owners.
    fn owner(&self, program: &Program, region: Option<Region>) -> Option<Owner> {
        let mut owners = self.regions.objects(region).map(|object| self.owner_of_object(program, object));
        let first = owners.next().unwrap_or(Owner::Request);
        owners.all(|other| other == first).then_some(first)
    }

    /// The instructions whose effects a second run would repeat, or whose inputs it could not be given again.
    pub fn faults(&self, program: &Program) -> Vec<(Site, Reason)> {
        let mut faults = Vec::new();
        for (id, function) in &program.functions {
            for value in Flow::new(function).returning_instructions(function) {
                let site = Site { function: id, value };
                if !self.can_run_twice(program, site) {
                    faults.push((site, Reason::CannotRunTwice));
                }
            }
        }
        faults
    }

    fn can_run_twice(&self, program: &Program, site: Site) -> bool {
        let inst = &program[site];
        let (read, written) =
            (self.owner(program, inst.effects.reads), self.owner(program, inst.effects.writes));
        let Some(behaviour) = inst.op.behaviour() else { return read.is_some() && written.is_some() };
        match behaviour {
            Behaviour::Allocate { .. } => {
                self.graph.allocated_at(site).is_some_and(|block| !self.graph.objects[block].exposed)
            }
            Behaviour::Free(_) => written == Some(Owner::Request),
            Behaviour::Rule(rule) => !rule.has_pointers,
            Behaviour::Arithmetic | Behaviour::BlockSize | Behaviour::Mark(_) | Behaviour::Declare(_) => true,
            _ => false,
        }
    }

    /// Makes the functions of the forward sweep fill the journal.
    pub fn insert(&self, program: &mut Program, forward_sweep: &[FunctionId]) {
        for &id in forward_sweep {
            let mut function = program.functions[id].clone();
            function.signature.context = Context::Borrowed;
            let (blocks, entry) = (function.reachable_blocks(), function.entry);
            let builder = &mut Builder::new(&mut function, entry);
            for block in blocks {
                for value in builder.reopen(block) {
                    self.note_access(program, builder, value);
                    builder.place(value);
                }
            }
            if id == Program::root() {
                // An empty entry tells the second half that there is a journal.
                let (null, no_bytes) = (builder.zero(Type::POINTER), builder.word(0));
                builder.block = entry;
                builder.call_routine(Routine::Note, &[null, no_bytes]);
            }
            program.functions[id] = function;
        }
    }

    /// Bytes that are about to be written are noted too, so that the host can restore them after the second run.
    fn note_access(&self, program: &Program, builder: &mut Builder, access: Value) {
        let Inst { op, ty, args, effects, .. } = builder.function[access].clone();
        if effects.space != Space::Primal {
            return;
        }
        let (read, written, size) = match op {
            Op::Load(_) => (args[0], args[0], builder.word(ty.size())),
            Op::Store(_) => (args[1], args[1], builder.word(builder.ty(args[0]).size())),
            Op::Copy(_) | Op::Fill => (args[1], args[0], builder.bits(args[2], Type::WORD)),
            _ => return,
        };
        for (address, region) in [(read, effects.reads), (written, effects.writes)] {
            if self.owner(program, region) == Some(Owner::Caller) {
                builder.call_routine(Routine::Note, &[address, size]);
            }
        }
    }
}
