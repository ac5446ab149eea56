//! Tail-recursion elimination: turns tail recursion into a loop, so that its derivative needs no stack.
//!
//! Functions that end by calling each other are first inlined into the one that is being prepared. Any other recursion
//! stays, and so does a cycle that is too long or too large.

use super::Preparer;
use crate::binding::{Opcode, Value};
use crate::inspect::trace::closure;

/// How many functions may lie on a cycle, and how large each may be.
const LONGEST_CYCLE: usize = 8;
const LARGEST: usize = 1500;

/// Whether the function does no more after the call than return its result.
fn is_in_tail_position(call: Value) -> bool {
    let (mut next, mut result, mut block) = (call.next(), call, call.block());
    while let Some(instruction) = next {
        next = match instruction.opcode() {
            Some(Opcode::LLVMRet) => return instruction.operands().all(|returned| returned == result),
            Some(Opcode::LLVMPHI) => {
                result = if instruction.incoming().any(|edge| edge == (block, result)) {
                    instruction
                } else {
                    result
                };
                instruction.next()
            }
            Some(Opcode::LLVMBr) if !instruction.is_conditional() && instruction.block() == call.block() => {
                block = instruction.block();
                instruction.successor(0).first().filter(|_| instruction.successor(0) != block)
            }
            _ if instruction.calls_name_starting("llvm.lifetime.end") => instruction.next(),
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

    /// `function` is a copy of `simplified`.
    pub(super) fn remove_tail_recursion(&self, function: Value, simplified: Value) {
        let callees =
            |caller: Value| self.tail_calls(caller).into_iter().map(Value::callee).collect::<Vec<_>>();
        let mut inlined = vec![simplified];
        let is_next = |inlined: &[Value], callee: Value| {
            !inlined.contains(&callee)
                && self.summaries[&callee].size <= LARGEST
                && closure([callee], callees).contains(&simplified)
        };
        while inlined.len() < LONGEST_CYCLE
            && let Some(callee) = callees(function).into_iter().find(|&callee| is_next(&inlined, callee))
        {
            inlined.push(callee);
            for call in self.tail_calls(function).into_iter().filter(|call| call.callee() == callee) {
                call.inline();
            }
            self.passes.run(function, "simplifycfg");
        }
        let own: Vec<Value> =
            self.tail_calls(function).into_iter().filter(|call| call.callee() == simplified).collect();
        if own.is_empty() {
            return;
        }
        // LLVM only removes a function's calls of itself.
        for call in own {
            call.set_callee(function);
        }
        self.passes.run(function, "tailcallelim");
        for call in function.calls().into_iter().filter(|call| call.callee() == function) {
            call.set_callee(simplified);
        }
    }
}
