//! Merges partials with each other and with the primal's own values.
//!
//! The partial of `sin` is a `cos` that the primal often computes too. The tape's planner must know
//! that, or it would compute it again.

use crate::ir::{Block, Constant, Dominators, Function, Op, Type, Value};
use crate::rules::Math;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

#[derive(PartialEq, Eq, Hash)]
enum Operand {
    Value(Value),
    Number(u64),
}

pub fn share_partials(function: &mut Function) {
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
            match latest.get(&key).copied().filter(|&(_, home)| dominators.dominates(home, block)) {
                Some((earlier, home))
                    if inst.source.origin.is_none()
                        || (home == block && function[earlier].source.origin.is_none()) =>
                {
                    // The primal keeps its own instruction, with its flags and its effect on `errno`.
                    if inst.source.origin.is_some() {
                        function[earlier].source = inst.source;
                    }
                    let inst = &mut function[value];
                    (inst.op, inst.args, inst.source.origin) = (Op::Identity, [earlier][..].into(), None);
                    merged[value] = Some(earlier);
                }
                _ => _ = latest.insert(key, (value, block)),
            }
        }
    }
}
