//! Function cloning for code that runs without being reversed: an outlined loop that stays in the forward sweep,
//! or an iteration that only advances the state.
//!
//! Such code loses its linear operations, and calls clones of its callees that have lost theirs. It keeps its
//! shadow pointers, because a later iteration that is reversed may load them. What it reserves on the tape is
//! scratch space, which no reverse sweep pops, so the tape is rewound after each iteration.

use super::effects::LoopEffects;
use super::interface::OutlinedLoop;
use super::state::report_writes;
use super::{add_function, root_mut};
use crate::analysis::memory::Regions;
use crate::ir::{
    Block, Builder, Context, Function, FunctionId, Inst, MemoryEffects, Op, Program, Routine, Value,
};
use crate::linearise::{Linearised, TangentSignature};
use crate::opt::edit::remove_instructions;
use crate::opt::liveness;
use crate::reverse::temporaries;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    /// The code tells the runtime what it is about to overwrite, so that snapshots include that.
    Reported,
    Unreported,
}

pub struct PrimalCloner<'a> {
    regions: &'a Regions,
    effects: &'a LoopEffects,
    writes: Writes,
    clones: SecondaryMap<FunctionId, Option<FunctionId>>,
}

impl<'a> PrimalCloner<'a> {
    pub fn new(regions: &'a Regions, effects: &'a LoopEffects, writes: Writes) -> Self {
        PrimalCloner { regions, effects, writes, clones: SecondaryMap::new() }
    }

    pub fn clone_function(&mut self, linear: &mut Linearised, id: FunctionId) -> FunctionId {
        if let Some(clone) = self.clones[id] {
            return clone;
        }
        let mut function = linear.program.functions[id].clone();
        function.signature.context = Context::Plain;
        function.signature.name += match self.writes {
            Writes::Reported => ".first",
            Writes::Unreported => ".again",
        };
        let blocks = function.reachable_blocks();
        let clone = add_function(linear, function, TangentSignature::default());
        // A recursive call must find the clone.
        self.clones[id] = Some(clone);
        self.strip_blocks(linear, clone, &blocks);
        clone
    }

    /// Makes the root's loop itself run without being reversed.
    pub fn strip_loop(&mut self, linear: &mut Linearised, outlined: &OutlinedLoop) {
        self.strip_blocks(linear, Program::root(), outlined.blocks());
        if self.effects.allocates() {
            let builder = &mut Builder::new(root_mut(linear), outlined.ends.preheader);
            let position = builder.call_routine(Routine::Position, &[]);
            builder.block = outlined.ends.latch;
            builder.call_routine(Routine::Rewind, &[position]);
        }
    }

    fn strip_blocks(&mut self, linear: &mut Linearised, id: FunctionId, blocks: &[Block]) {
        let function = &mut linear.program.functions[id];
        remove_instructions(function, blocks, |_, inst| {
            inst.op.is_linear() || inst.op == Op::Runtime(Routine::Release)
        });
        temporaries::put_on_tape(function, blocks);
        let insts: Vec<Value> =
            blocks.iter().flat_map(|&block| function.blocks[block].insts.clone()).collect();
        for &value in &insts {
            let op = match linear.program.functions[id][value].op {
                Op::Runtime(Routine::Push) => Op::Runtime(Routine::Scratch),
                Op::Call(callee) if self.needs_clone(&linear.program.functions[callee]) => {
                    Op::Call(self.clone_function(linear, callee))
                }
                _ => continue,
            };
            linear.program.functions[id][value].op = op;
        }

        let function = &mut linear.program.functions[id];
        remove_dead_clearings(function, blocks, &insts);
        if self.writes == Writes::Reported {
            let outlives_iteration = |inst: &Inst| {
                self.regions.objects(inst.effects.writes).any(|object| !self.effects.local.contains(object))
            };
            report_writes(function, blocks, outlives_iteration);
        }
    }

    fn needs_clone(&self, callee: &Function) -> bool {
        self.writes == Writes::Reported || callee.signature.context != Context::None
    }
}

/// Removes the fills that zero a new shadow, if nothing else uses that shadow. `insts` are those of the blocks.
fn remove_dead_clearings(function: &mut Function, blocks: &[Block], insts: &[Value]) {
    let is_clearing = |inst: &Inst| {
        inst.op == Op::Fill
            && inst.source.origin.is_none()
            && function[inst.args[0]].effects == MemoryEffects::SHADOW
    };
    let mut roots: Vec<Value> = liveness::terminator_operands(function, blocks.iter().copied()).collect();
    for inst in insts.iter().map(|&value| &function[value]) {
        // The roots are operands, because the allocation of a shadow must not count as a use of it.
        if !inst.op.is_pure() && inst.op.predecessors().is_none() && !is_clearing(inst) {
            roots.extend(&inst.args);
        }
    }
    let live = liveness::through_operands(function, roots);
    let is_dead = |&value: &Value| is_clearing(&function[value]) && !live.contains(&function[value].args[0]);
    let dead: FxHashSet<Value> = insts.iter().copied().filter(is_dead).collect();
    remove_instructions(function, blocks, |value, _| dead.contains(&value));
}
