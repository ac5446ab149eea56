//! Turns tail recursion into a loop, so that its derivative needs no stack.
//!
//! Functions that end by calling each other are first inlined into the one that is being finished.

use super::Preparer;
use crate::binding::{Opcode, Value};
use crate::inspect::trace::closure;

/// How many functions may lie on a cycle, and how large each may be.
const LONGEST_CYCLE: usize = 8;
const LARGEST: usize = 1500;

/// Whether the function does no more after the call than return its result.
fn is_in_tail_position(call: Value) -> bool {
    let (mut next, mut result, mut block) = (call.next(), call, call.block());
    while let Some(step) = next {
        next = match step.opcode() {
            Some(Opcode::LLVMRet) => return step.operands().all(|returned| returned == result),
            Some(Opcode::LLVMPHI) => {
                result = if step.incoming().any(|edge| edge == (block, result)) { step } else { result };
                step.next()
            }
            Some(Opcode::LLVMBr) if !step.is_conditional() && step.block() == call.block() => {
                block = step.block();
                step.successor(0).first().filter(|_| step.successor(0) != block)
            }
            _ if step.called_function().is_some_and(|it| it.name().starts_with("llvm.lifetime.end")) => {
                step.next()
            }
            _ => None,
        };
    }
    false
}

impl Preparer<'_> {
    fn tail_calls(&self, function: Value) -> Vec<Value> {
        let mut calls = function.calls();
        calls.retain(|&call| self.recursive.contains(&call.callee()) && is_in_tail_position(call));
        calls
    }

    /// `function` is a copy of `draft`.
    pub(super) fn remove_tail_recursion(&self, function: Value, draft: Value) {
        let callees =
            |caller: Value| self.tail_calls(caller).into_iter().map(Value::callee).collect::<Vec<_>>();
        let mut inlined = vec![draft];
        let is_next = |inlined: &[Value], callee: Value| {
            !inlined.contains(&callee)
                && self.drafts[&callee].size <= LARGEST
                && closure([callee], callees).contains(&draft)
        };
        while inlined.len() < LONGEST_CYCLE
            && let Some(callee) = callees(function).into_iter().find(|&callee| is_next(&inlined, callee))
        {
            inlined.push(callee);
            self.tail_calls(function)
                .into_iter()
                .filter(|call| call.callee() == callee)
                .for_each(|call| _ = call.inline());
            self.passes.run(function, "simplifycfg");
        }
        let own: Vec<Value> =
            self.tail_calls(function).into_iter().filter(|call| call.callee() == draft).collect();
        if !own.is_empty() {
            own.into_iter().for_each(|call| call.set_callee(function));
            self.passes.run(function, "tailcallelim");
            function
                .calls()
                .into_iter()
                .filter(|call| call.callee() == function)
                .for_each(|call| call.set_callee(draft));
        }
    }
}
