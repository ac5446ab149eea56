//! Tells the uses of a value that always happen from those that depend on a choice.
//!
//! The adjoint of a value that is computed and then not used is exactly zero, while its partials may
//! be infinite: a program is free to take the logarithm of zero, and then select something else.

use super::dependence::Node;
use crate::flow::{Flow, Scope};
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many values a search looks at before it gives up.
const FARTHEST: usize = 48;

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
            let mut sources = alternatives(inst).iter().map(|&alternative| sources(function, alternative));
            if let Some(mut common) = inst.ty.float_kind().and_then(|_| sources.next()) {
                sources.for_each(|next| common.retain(|value| next.contains(value)));
                common.retain(|&source| {
                    flow.encloses(flow.scope(source), flow.scope(value))
                        && flow.always_leads(function, flow.block_of(source), flow.block_of(value))
                });
                self.common.insert(user, common);
            }
        }
    }

    /// What is used whenever `user` is, of `inputs`, which are all that it may use.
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
    let reaches = |block: Block| flow.always_leads(function, flow.block_of(arg), block);
    flow.loops_apart_from(flow.scope(arg), flow.scope(user)).all(is_carried)
        && match &inst.op {
            Op::Phi(from) => {
                let is_forwards = flow.index_of(from[index]) < flow.index_of(block);
                is_forwards && reaches(from[index]) && goes_on_only_to(function, flow, from[index], block)
            }
            _ => alternatives(inst).is_empty() && reaches(block),
        }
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

/// The value, and the nearest of those from which it is computed without any choice.
fn sources(function: &Function, value: Value) -> Vec<Value> {
    let mut found = vec![value];
    for next in 0..FARTHEST {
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
