//! Tells the uses of a value that always happen from those that depend on a choice.
//!
//! A program is free to take the logarithm of zero, and then select something else. The adjoint of the value
//! that was not selected is exactly zero, while its partial is infinite, so their product needs a guard.
//!
//! A use always happens if the user's block post-dominates the value's, and the user is no choice: no select,
//! minimum or maximum. A choice still always uses the values from which all its alternatives are computed.
//! When in doubt, a use is optional, which only costs a guard.

use super::dependence::Node;
use crate::flow::{Flow, Scope};
use crate::ir::{Block, Function, FunctionId, Inst, Op, Program, Site, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many values the search for the sources of an alternative looks at.
const MOST_SOURCES: usize = 48;

#[derive(Default)]
pub struct Selection {
    /// Pairs of a value and a user that may ignore it. For an argument, the user is the parameter.
    optional: FxHashSet<(Site, Site)>,
    /// For a choice, the values on which all its alternatives depend.
    common: FxHashMap<Site, Vec<Value>>,
}

impl Selection {
    pub fn add_function(&mut self, program: &Program, id: FunctionId, flow: &Flow) {
        let function = &program.functions[id];
        for value in function.instructions() {
            let (user, inst) = (Site { function: id, value }, &function[value]);
            for (index, &arg) in inst.args.iter().enumerate() {
                let receiver = match inst.op {
                    Op::Call(callee) => Site { function: callee, value: Value::from_u32(index as u32) },
                    _ => user,
                };
                if function[arg].ty.size() > 0
                    && !function.is_constant(arg)
                    && !always_uses(function, flow, value, index)
                {
                    self.optional.insert((user.with(arg), receiver));
                }
            }
            if inst.ty.float_kind().is_some() && !alternatives(inst).is_empty() {
                self.common.insert(user, common_sources(function, flow, value));
            }
        }
    }

    /// What is used whenever `user` is. `inputs` are all that it may use.
    pub fn always_used_by(&self, user: Node, inputs: &[Node]) -> Vec<Node> {
        let Node::Value(user) = user else { return inputs.to_vec() };
        let is_optional =
            |input: &Node| matches!(*input, Node::Value(input) if self.optional.contains(&(input, user)));
        let common = self.common.get(&user).into_iter().flatten().map(|&value| Node::Value(user.with(value)));
        inputs.iter().copied().filter(|input| !is_optional(input)).chain(common).collect()
    }
}

/// Whether each time an operand is computed, the instruction goes on to use it.
fn always_uses(function: &Function, flow: &Flow, user: Value, index: usize) -> bool {
    let (inst, block) = (&function[user], flow.block_of(user));
    let arg = inst.args[index];
    // After a loop only the last value is seen. The others count if they lead up to it, as in a sum.
    let is_carried = |scope: Scope| {
        let data = &flow.scopes[scope];
        function.phis(data.header).any(|phi| function[phi].incoming_from(data.latch) == arg)
    };
    if !flow.loops_apart_from(flow.scope(arg), flow.scope(user)).all(is_carried) {
        return false;
    }
    let reaches = |block: Block| flow.always_leads(function, flow.block_of(arg), block);
    let Op::Phi(predecessors) = &inst.op else {
        return alternatives(inst).is_empty() && reaches(block);
    };
    let from = predecessors[index];
    let is_back_edge = flow.index_of(from) >= flow.index_of(block);
    !is_back_edge && reaches(from) && goes_on_only_to(function, flow, from, block)
}

/// The values of which a choice yields one.
fn alternatives(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::Select => &inst.args[1..],
        Op::Phi(_) => &inst.args,
        Op::Math(math) if math.chooses() => &inst.args,
        _ => &[],
    }
}

/// The values on which every alternative of a choice depends, and which always lead to the choice.
fn common_sources(function: &Function, flow: &Flow, choice: Value) -> Vec<Value> {
    let [first, others @ ..] = alternatives(&function[choice]) else { return Vec::new() };
    let mut common = sources(function, *first);
    for &other in others {
        let of_other = sources(function, other);
        common.retain(|source| of_other.contains(source));
    }
    common.retain(|&source| {
        flow.encloses(flow.scope(source), flow.scope(choice))
            && flow.always_leads(function, flow.block_of(source), flow.block_of(choice))
    });
    common
}

/// The value, and the nearest of those from which it is computed without any choice.
fn sources(function: &Function, value: Value) -> Vec<Value> {
    let mut found = vec![value];
    for next in 0..MOST_SOURCES {
        let Some(inst) = found.get(next).map(|&value| &function[value]) else { break };
        if let Op::Math(math) = inst.op
            && !math.chooses()
        {
            let inputs =
                (0..inst.args.len()).filter(|&index| math.depends_on(index)).map(|index| inst.args[index]);
            found.extend(
                inputs.filter(|&arg| !function.is_constant(arg) && !found.contains(&arg)).collect::<Vec<_>>(),
            );
        }
    }
    found
}

fn goes_on_only_to(function: &Function, flow: &Flow, from: Block, to: Block) -> bool {
    flow.onward(function, from).all(|next| next == flow.index_of(to))
}
