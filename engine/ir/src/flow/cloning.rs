//! Block cloning: a copy of some blocks within their own function, with a map from the originals.

use crate::{BasicBlock, Block, Function, Inst, Op, Value};
use rustc_hash::FxHashMap;

pub struct ClonedBlocks {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl ClonedBlocks {
    /// Edges and operands that lead outside stay as they are, and nothing leads to the copy yet.
    pub fn of(function: &mut Function, blocks: &[Block]) -> ClonedBlocks {
        let mut clone = ClonedBlocks { values: FxHashMap::default(), blocks: FxHashMap::default() };
        for &block in blocks {
            clone.blocks.insert(block, function.blocks.push(function.blocks[block].clone()));
            for &value in &function.blocks[block].insts {
                clone.values.insert(value, function.values.push(function.values[value].clone()));
            }
        }
        for &block in clone.blocks.values() {
            let BasicBlock { insts, terminator, .. } = &mut function.blocks[block];
            insts.iter_mut().chain(terminator.operands_mut()).for_each(|value| *value = clone.value(*value));
            terminator.targets_mut().for_each(|target| *target = clone.block(*target));
        }
        for &value in clone.values.values() {
            let Inst { op, args, .. } = &mut function[value];
            args.iter_mut().for_each(|arg| *arg = clone.value(*arg));
            op.predecessors_mut().into_iter().flatten().for_each(|from| *from = clone.block(*from));
            if let Op::Repeats(header) = op {
                *header = clone.block(*header);
            }
        }
        clone
    }

    /// The copy, or the value itself if it has none.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}
