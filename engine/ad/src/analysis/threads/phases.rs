//! May-happen-in-parallel analysis: which instructions of a function the threads of a block or a team may be
//! running at one time.
//!
//! A *phase* is all that can be reached from the entry, or from a barrier, before the next barrier. Two
//! instructions may overlap if some phase holds both. A barrier within a callee or of a single warp is
//! ignored, which only makes the phases larger.

use crate::ir::external::Behaviour;
use crate::ir::{Block, Function, Inst, Value};
use cranelift_entity::EntitySet;

pub(super) struct Phases<'f> {
    function: &'f Function,
    phases: Vec<EntitySet<Value>>,
}

fn is_barrier(inst: &Inst) -> bool {
    inst.op.behaviour() == Some(&Behaviour::Barrier { of_warp: false })
}

impl<'f> Phases<'f> {
    pub fn new(function: &'f Function) -> Self {
        let mut starts = vec![(function.entry, 0)];
        for (block, data) in &function.blocks {
            let barriers = data.insts.iter().enumerate().filter(|(_, value)| is_barrier(&function[**value]));
            starts.extend(barriers.map(|(index, _)| (block, index + 1)));
        }
        Phases { function, phases: starts.into_iter().map(|start| until_barriers(function, start)).collect() }
    }

    pub fn may_overlap(&self, one: Value, other: Value) -> bool {
        self.phases.iter().any(|phase| phase.contains(one) && phase.contains(other))
    }

    /// Whether a thread may come back to a loop's header without a barrier.
    pub fn iterates_without_barrier(&self, header: Block) -> bool {
        let first = self.function.blocks[header].insts.first();
        first.is_none_or(|&first| !is_barrier(&self.function[first]) && self.repeats(header, first))
    }

    /// Whether a thread may run the instruction twice within one phase.
    pub fn repeats(&self, block: Block, value: Value) -> bool {
        let index = self.function.blocks[block].insts.iter().position(|&other| other == value);
        index.is_none_or(|index| until_barriers(self.function, (block, index + 1)).contains(value))
    }
}

/// The instructions that can be reached without passing a barrier, from a block and an index within it.
fn until_barriers(function: &Function, start: (Block, usize)) -> EntitySet<Value> {
    let (mut pending, mut entered, mut reached) = (vec![start], EntitySet::new(), EntitySet::new());
    while let Some((block, first)) = pending.pop() {
        let insts = &function.blocks[block].insts[first..];
        let count = insts.iter().take_while(|&&value| !is_barrier(&function[value])).count();
        reached.extend(insts[..count].iter().copied());
        if count == insts.len() {
            let onward = function.blocks[block].terminator.successors();
            pending.extend(onward.into_iter().filter(|&next| entered.insert(next)).map(|next| (next, 0)));
        }
    }
    reached
}
