//! Follows a tangent through sums, to find the one factor with which it reaches each later tangent.

use crate::flow::{Flow, Scope};
use crate::ir::*;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// The factors whose product it is.
pub type Weight = Vec<Value>;

#[derive(Default)]
pub struct Weights {
    pub of: FxHashMap<Value, Weight>,
    /// The operations without a value that take a weighted tangent.
    pub ends: Vec<Value>,
}

/// Looks at the blocks that can be reached from the first, which are in order. Absent if a weight depends
/// on the path, or the tangent is used in another way.
pub fn weights(function: &Function, flow: &Flow, source: Value, blocks: &[Block]) -> Option<Weights> {
    let mut found = Weights { of: [(source, Weight::new())].into_iter().collect(), ends: Vec::new() };
    let (mut reached, mut phis) = (EntitySet::new(), Vec::new());
    reached.insert(*blocks.first()?);
    for &block in blocks {
        if !reached.contains(block) {
            continue;
        }
        reached.extend(function.blocks[block].terminator.successors());
        for &value in &function.blocks[block].insts {
            let inst = &function[value];
            let is_own = block == blocks[0]
                && flow.scope(source) == flow.scope(value)
                && inst.op.predecessors().is_some();
            let given: Vec<&Weight> = inst.args.iter().filter_map(|arg| found.of.get(arg)).collect();
            let weight = match (&inst.op, &given[..]) {
                (Op::Linear(Linear::Phi(_)), _) if !is_own => {
                    phis.push(value);
                    let Some(&first) = given.first() else { continue };
                    first.clone()
                }
                (_, []) => continue,
                _ if is_own => continue,
                (Op::Linear(Linear::Add), &[only]) => only.clone(),
                (Op::Linear(Linear::Select), &[yes, no]) if yes == no => yes.clone(),
                (Op::Linear(Linear::Scale { .. }), &[only]) => [only, &inst.args[1..]].concat(),
                _ if inst.ty == Type::Void => {
                    found.ends.push(value);
                    continue;
                }
                _ => return None,
            };
            found.of.insert(value, weight);
        }
    }
    let agrees = |&phi: &Value| {
        let mut ways = function[phi].incoming().filter(|edge| reached.contains(edge.0));
        ways.all(|(_, arg)| found.of.get(&arg) == found.of.get(&phi))
    };
    phis.iter().all(agrees).then_some(found)
}

/// Whether the loop only adds to each tangent that it carries. Its adjoint is then the same throughout.
pub fn carries_only_sums(function: &Function, flow: &Flow, scope: Scope) -> bool {
    let data = &flow.scopes[scope];
    let phis = || function.phis(data.header).filter(|&phi| function[phi].op.is_linear());
    let next = |phi: Value| function[phi].incoming_from(data.latch);
    phis().all(|phi| {
        weights(function, flow, phi, flow.blocks_in(scope)).is_some_and(|found| {
            let is_apart = phis().filter(|&other| found.of.contains_key(&next(other))).count() == 1;
            is_apart && found.ends.is_empty() && found.of.get(&next(phi)).is_some_and(Vec::is_empty)
        })
    })
}
