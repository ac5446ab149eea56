//! SSA construction, or mem2reg, for the variables that the sweeps use.
//!
//! LLVM could promote them, but it would search the whole function for each variable, and a long function has
//! one for nearly every block. Here each variable costs one pass over its *live range*: the stretch of
//! [`Flow::order`] from its first access to its last, widened to whole loops. A phi is placed where predecessors
//! disagree, and at the header of each loop that stores to the variable.
//!
//! A variable is zero where its live range begins, and again in each iteration of a loop that holds all its
//! accesses. So code that wants a value to last from one iteration to the next must also access the variable
//! outside that loop. No variable's address escapes, so every variable is promoted.

use crate::flow::{Flow, Scope};
use crate::ir::{Block, Constant, Function, Inst, Op, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

pub fn promote(function: &mut Function) {
    let flow = Flow::new(function);
    let mut accesses: BTreeMap<Value, Vec<Value>> = BTreeMap::new();
    for value in flow.instructions_in(function, Scope::BODY) {
        if let Some(variable) = variable_of(function, value) {
            accesses.entry(variable).or_default().push(value);
        }
    }
    let mut new_phis: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    for (variable, accesses) in accesses {
        for (block, phi) in promote_variable(function, &flow, variable, &accesses) {
            new_phis[block].push(phi);
        }
    }
    // The loads have been replaced, so only the stores are left to remove.
    for &block in &flow.order {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let kept = insts.into_iter().filter(|&value| variable_of(function, value).is_none());
        function.blocks[block].insts = new_phis[block].iter().copied().chain(kept).collect();
    }
}

/// The variable that the instruction loads or stores.
fn variable_of(function: &Function, access: Value) -> Option<Value> {
    let address = match function[access].op {
        Op::Load(_) => function[access].args[0],
        Op::Store(_) => function[access].args[1],
        _ => return None,
    };
    matches!(function[address].op, Op::Variable(_)).then_some(address)
}

/// The indices in [`Flow::order`] from one block to another, with the whole of each loop that holds only one of them.
fn live_range(flow: &Flow, first: Block, last: Block) -> Range<usize> {
    let widened = |block: Block, other: Block| match flow
        .loops_apart_from(flow.scope_of[block], flow.scope_of[other])
        .last()
    {
        Some(outermost) => flow.scopes[outermost].blocks.clone(),
        None => flow.index_of(block)..flow.index_of(block) + 1,
    };
    widened(first, last).start..widened(last, first).end
}

/// Replaces each load of the variable by the value that reaches it. The accesses are in order. Returns the phis
/// that this needs, which are not placed yet.
fn promote_variable(
    function: &mut Function,
    flow: &Flow,
    variable: Value,
    accesses: &[Value],
) -> Vec<(Block, Value)> {
    let Op::Variable(ty) = function[variable].op.clone() else { unreachable!("it is a variable") };
    let zero = function.constant(Constant::Zero, ty.clone());
    let (first, last) = (flow.block_of(accesses[0]), flow.block_of(accesses[accesses.len() - 1]));
    let stores = accesses.iter().filter(|&&access| matches!(function[access].op, Op::Store(_)));
    let store_positions: Vec<u32> = stores.map(|&store| flow.position(store)).collect();
    let holds_all = |scope: Scope| [first, last].iter().all(|&end| flow.encloses(scope, flow.scope_of[end]));
    let holds_store = |scope: Scope| {
        let positions = &flow.scopes[scope].positions;
        let next = store_positions.partition_point(|&position| position < positions.start);
        store_positions.get(next).is_some_and(|position| positions.contains(position))
    };

    let mut at_end: FxHashMap<Block, Value> = FxHashMap::default();
    let mut phis = Vec::new();
    let mut accesses = accesses.iter().copied().peekable();
    for &block in &flow.order[live_range(flow, first, last)] {
        let value_after = |predecessor: &Block| at_end.get(predecessor).copied().unwrap_or(zero);
        let predecessors = &flow.predecessors[block];
        let without_phi = match flow.loop_headed_by(block) {
            Some(scope) if holds_all(scope) => Some(zero),
            Some(scope) if holds_store(scope) => None,
            Some(scope) => Some(value_after(&flow.scopes[scope].preheader)),
            None => {
                let value = predecessors.first().map_or(zero, value_after);
                predecessors.iter().all(|other| value_after(other) == value).then_some(value)
            }
        };
        let mut current = without_phi.unwrap_or_else(|| {
            let phi = function.add(Op::Phi(predecessors.clone()), ty.clone(), &[]);
            phis.push((block, phi));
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
    for &(block, phi) in &phis {
        let incoming = flow.predecessors[block].iter().map(|from| at_end.get(from).copied().unwrap_or(zero));
        function[phi].args = incoming.collect();
    }
    phis
}
