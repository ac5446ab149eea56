//! A copy of some blocks within their own function.

use crate::*;
use rustc_hash::FxHashMap;

pub struct Twin {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Twin {
    /// Edges and operands that lead outside stay as they are, and nothing leads to the copy yet.
    pub fn of(function: &mut Function, blocks: &[Block]) -> Twin {
        let mut twin = Twin { values: FxHashMap::default(), blocks: FxHashMap::default() };
        for &block in blocks {
            twin.blocks.insert(block, function.blocks.push(function.blocks[block].clone()));
            for &value in &function.blocks[block].insts {
                twin.values.insert(value, function.values.push(function.values[value].clone()));
            }
        }
        for &block in twin.blocks.values() {
            let BasicBlock { insts, terminator, .. } = &mut function.blocks[block];
            insts.iter_mut().chain(terminator.operands_mut()).for_each(|value| *value = twin.value(*value));
            terminator.targets_mut().for_each(|target| *target = twin.block(*target));
        }
        for &value in twin.values.values() {
            let Inst { op, args, .. } = &mut function[value];
            args.iter_mut().for_each(|arg| *arg = twin.value(*arg));
            op.predecessors_mut().into_iter().flatten().for_each(|from| *from = twin.block(*from));
            if let Op::Repeats(header) = op {
                *header = twin.block(*header);
            }
        }
        twin
    }

    /// The copy, or the value itself if it has none.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}
