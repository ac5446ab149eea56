//! Common subexpression elimination for partials, by value numbering along the dominator tree.
//!
//! The partial of `sin` is a `cos` that the primal often computes too. The tape's planner must know that, or
//! it would compute or tape the same number twice.
//!
//! Only float arithmetic is merged, and only with the latest equal instruction, if that dominates it. A
//! merged instruction becomes an identity, so every value keeps its number. Two instructions of the primal
//! are never merged.

use crate::ir::{Block, Constant, Dominators, Function, Op, Operands, Type, Value};
use crate::rules::Math;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

#[derive(PartialEq, Eq, Hash)]
enum Operand {
    Value(Value),
    Number(u64),
}

pub fn merge_partials(function: &mut Function) {
    let dominators = Dominators::new(function);
    let mut latest: FxHashMap<(Math, Type, Vec<Operand>), (Value, Block)> = FxHashMap::default();
    let mut merged: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    for block in function.reachable_blocks() {
        for value in function.blocks[block].insts.clone() {
            let inst = &function[value];
            let Op::Math(math) = inst.op else { continue };
            let operand = |&arg: &Value| match function[arg].op {
                Op::Constant(Constant::Float(number)) => Operand::Number(number.to_bits()),
                _ => Operand::Value(merged[arg].unwrap_or(arg)),
            };
            let key = (math, inst.ty.clone(), inst.args.iter().map(operand).collect());
            // An instruction of the primal may only take the place of a partial in its own block.
            let is_partial = |value: Value| function[value].source.origin.is_none();
            if let Some(&(earlier, earlier_block)) = latest.get(&key)
                && dominators.dominates(earlier_block, block)
                && (is_partial(value) || (is_partial(earlier) && earlier_block == block))
            {
                merge(function, earlier, value);
                merged[value] = Some(earlier);
            } else {
                latest.insert(key, (value, block));
            }
        }
    }
}

fn merge(function: &mut Function, earlier: Value, later: Value) {
    // The primal keeps its own instruction, with its flags and its effect on `errno`.
    if function[later].source.origin.is_some() {
        function[earlier].source = function[later].source;
    }
    let inst = &mut function[later];
    inst.op = Op::Identity;
    inst.args = Operands::from_slice(&[earlier]);
    inst.source.origin = None;
}
