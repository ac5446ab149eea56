//! Reduction recognition on tangents: finds the one factor with which a tangent reaches each later tangent.
//!
//! This is a forward data-flow analysis in a single pass over the blocks. A tangent has the *weight* `w` if, on
//! every path, it is `w` times the source plus terms that do not depend on the source. The source's adjoint is
//! then `w` times that tangent's adjoint, which can be known without running the code between them backwards.
//!
//! The analysis gives up, and returns nothing, where the source reaches a tangent twice, or with a weight that
//! depends on the path, or through any operation but a sum, a product, a selection or a phi.

use crate::flow::{Flow, Scope};
use crate::ir::{Block, Function, Linear, Op, Type, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// The primal factors whose product is the weight. With none, the weight is one.
pub type Weight = Vec<Value>;

pub struct Weights {
    /// For each tangent that depends on the source.
    pub of: FxHashMap<Value, Weight>,
    /// The operations without a value, such as stores, that use one of those tangents.
    pub sinks: Vec<Value>,
}

/// Follows `source` through those of `blocks` that can be reached from the first. The blocks are in order.
pub fn weights(function: &Function, flow: &Flow, source: Value, blocks: &[Block]) -> Option<Weights> {
    let first_block = *blocks.first()?;
    let mut found = Weights { of: FxHashMap::from_iter([(source, Weight::new())]), sinks: Vec::new() };
    let mut phis = Vec::new();
    let mut reached = EntitySet::new();
    reached.insert(first_block);
    for &block in blocks {
        if !reached.contains(block) {
            continue;
        }
        reached.extend(function.blocks[block].terminator.successors());
        for &value in &function.blocks[block].insts {
            let inst = &function[value];
            // The source is not followed around its own loop.
            if block == first_block
                && flow.scope(source) == flow.scope(value)
                && inst.op.predecessors().is_some()
            {
                continue;
            }
            if let Op::Linear(Linear::Phi(_)) = inst.op {
                phis.push(value);
            }
            let operands: Vec<&Weight> = inst.args.iter().filter_map(|arg| found.of.get(arg)).collect();
            let weight = match (&inst.op, &operands[..]) {
                (_, []) => continue,
                // A back edge has no weight yet, so the other operands of a phi are checked at the end.
                (Op::Linear(Linear::Phi(_)), &[first, ..]) => first.clone(),
                (Op::Linear(Linear::Add), &[only]) => only.clone(),
                (Op::Linear(Linear::Select), &[if_true, if_false]) if if_true == if_false => if_true.clone(),
                (Op::Linear(Linear::Scale { .. }), &[only]) => [only, &inst.args[1..]].concat(),
                _ if inst.ty == Type::Void => {
                    found.sinks.push(value);
                    continue;
                }
                _ => return None,
            };
            found.of.insert(value, weight);
        }
    }
    for phi in phis {
        for (predecessor, operand) in function[phi].incoming() {
            if reached.contains(predecessor) && found.of.get(&operand) != found.of.get(&phi) {
                return None;
            }
        }
    }
    Some(found)
}

/// Whether the loop only adds to each tangent that it carries. Such a tangent has the same adjoint in every
/// iteration.
pub fn carries_only_sums(function: &Function, flow: &Flow, scope: Scope) -> bool {
    let data = &flow.scopes[scope];
    let phis = || function.phis(data.header).filter(|&phi| function[phi].op.is_linear());
    let next = |phi: Value| function[phi].incoming_from(data.latch);
    phis().all(|phi| {
        let Some(found) = weights(function, flow, phi, flow.blocks_in(scope)) else { return false };
        let has_weight_one = found.of.get(&next(phi)).is_some_and(|weight| weight.is_empty());
        let feeds_no_other = phis().all(|other| other == phi || !found.of.contains_key(&next(other)));
        has_weight_one && feeds_no_other && found.sinks.is_empty()
    })
}
