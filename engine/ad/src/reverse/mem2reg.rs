//! Replaces variables by SSA values.
//!
//! LLVM could, but it would search the whole function for each variable, and a long function has one
//! for nearly every block. Here a variable costs only the stretch of blocks in which it is used.

use crate::flow::{Flow, Scope};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub fn promote(function: &mut Function) {
    let flow = Flow::new(function);
    let mut accesses: BTreeMap<Value, Vec<Value>> = BTreeMap::new();
    for value in flow.order.iter().flat_map(|&block| function.blocks[block].insts.iter().copied()) {
        if let Some(variable) = variable_of(function, value) {
            accesses.entry(variable).or_default().push(value);
        }
    }
    let mut phis: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    for (variable, accesses) in accesses {
        promote_one(function, &flow, variable, &accesses, &mut phis);
    }
    for &block in &flow.order {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let rest = insts.into_iter().filter(|&value| variable_of(function, value).is_none());
        function.blocks[block].insts = phis[block].iter().copied().chain(rest).collect();
    }
}

fn variable_of(function: &Function, access: Value) -> Option<Value> {
    let inst = &function[access];
    let address = matches!(inst.op, Op::Load(_) | Op::Store(_)).then(|| inst.args[inst.args.len() - 1])?;
    matches!(function[address].op, Op::Variable(_)).then_some(address)
}

/// The stretch of the order that holds the accesses, and the whole of each loop that holds only some.
fn stretch(flow: &Flow, first: Block, last: Block) -> std::ops::Range<usize> {
    let [start, end] = [first, last].map(|block| flow.scope_of[block]);
    let around = |inner: Scope, other: Scope| {
        flow.loops_apart_from(inner, other).last().map(|scope| &flow.scopes[scope].blocks)
    };
    let from = around(start, end).map_or(flow.index_of(first), |blocks| blocks.start);
    from..around(end, start).map_or(flow.index_of(last) + 1, |blocks| blocks.end)
}

fn promote_one(
    function: &mut Function,
    flow: &Flow,
    variable: Value,
    accesses: &[Value],
    phis: &mut SecondaryMap<Block, Vec<Value>>,
) {
    let Op::Variable(ty) = function[variable].op.clone() else { unreachable!("it is a variable") };
    let zero = function.constant(Constant::Zero, ty.clone());
    let ends = [accesses[0], accesses[accesses.len() - 1]].map(|access| flow.block_of(access));
    let (stretch, [first, last]) = (stretch(flow, ends[0], ends[1]), ends.map(|block| flow.index_of(block)));
    let stores: Vec<u32> = accesses
        .iter()
        .filter(|&&access| function[access].ty == Type::Void)
        .map(|&store| flow.position(store))
        .collect();

    let mut at_end: FxHashMap<Block, Value> = FxHashMap::default();
    let mut merges = Vec::new();
    let mut accesses = accesses.iter().copied().peekable();
    for &block in &flow.order[stretch] {
        let after = |predecessor: &Block| at_end.get(predecessor).copied().unwrap_or(zero);
        let predecessors = &flow.predecessors[block];
        let agreed = match flow.loop_headed_by(block).map(|scope| &flow.scopes[scope]) {
            Some(around_all) if around_all.blocks.contains(&last) && around_all.blocks.contains(&first) => {
                Some(zero)
            }
            Some(inner) => {
                let next_store =
                    stores.get(stores.partition_point(|&position| position < inner.positions.start));
                next_store
                    .is_none_or(|position| !inner.positions.contains(position))
                    .then(|| after(&inner.preheader))
            }
            None => Some(predecessors.first().map_or(zero, after))
                .filter(|&first| predecessors.iter().all(|other| after(other) == first)),
        };
        let mut current = agreed.unwrap_or_else(|| {
            let phi = function.add(Op::Phi(predecessors.clone()), ty.clone(), &[]);
            phis[block].push(phi);
            merges.push((phi, predecessors));
            phi
        });
        while let Some(access) = accesses.next_if(|&access| flow.block_of(access) == block) {
            match function[access].op {
                Op::Store(_) => current = function[access].args[0],
                _ => function[access] = Inst::new(Op::Identity, ty.clone(), &[current]),
            }
        }
        at_end.insert(block, current);
    }
    for (phi, predecessors) in merges {
        function[phi].args =
            predecessors.iter().map(|block| at_end.get(block).copied().unwrap_or(zero)).collect();
    }
}
