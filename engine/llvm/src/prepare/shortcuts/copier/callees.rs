//! Copies calls for a trial. Mathematics is repeated, and a prepared function gets a copy of its own. At any other call,
//! and at a recursive one, the trial fails.

use super::{Callee, Copier};
use crate::binding::RealPredicate::{LLVMRealOGE, LLVMRealONE};
use crate::binding::{Opcode, Value};
use crate::calls::{self, classify};
use crate::prepare::shortcuts::graph::Graph;
use crate::prepare::shortcuts::ties::row_of;
use enzyme_cc_ad::ir::external::Behaviour;
use enzyme_cc_ad::ir::{Cast, Op};
use enzyme_cc_ad::rules::Math;

impl Copier<'_, '_> {
    pub(super) fn call(&mut self, call: Value) -> Option<()> {
        let preparer = self.preparer;
        if preparer.prepared.contains(&call.callee()) {
            return self.call_prepared(call);
        }
        let copy = match classify(call, preparer.annotations, preparer.options.mode) {
            calls::Callee::Ignored => return Some(()),
            _ if call.is(Opcode::LLVMInvoke) => return None,
            calls::Callee::Math(_) => {
                self.avoid_pole(call);
                self.repeat(call)
            }
            calls::Callee::Op(Op::Copy(_) | Op::Fill, _) => {
                let is_harmless = |it: Value| {
                    self.is_own(it) || !it.ty().is_pointer() || (it.is_variable() && it.is_read_only())
                };
                if !call.arguments().all(is_harmless) {
                    return None;
                }
                self.repeat(call)
            }
            calls::Callee::Op(Op::Cast(Cast::FloatToInt), _) => return None,
            calls::Callee::Op(..) | calls::Callee::External(Behaviour::Arithmetic) => self.repeat(call),
            _ => return None,
        };
        self.values.insert(call, copy);
        Some(())
    }

    fn call_prepared(&mut self, call: Value) -> Option<()> {
        let callee = self.callee(call.callee())?;
        self.note_variables(callee.variables.into_iter());
        self.has_accesses |= callee.has_accesses;
        let mut arguments = vec![self.trial];
        arguments.extend(call.arguments().map(|argument| self.value(argument)));
        let result = self.builder.call(callee.function, &arguments);
        let has_failed = self.run("has_failed", &[]);
        self.require(self.builder.binary(Opcode::LLVMXor, has_failed, has_failed.ty().int(1)));
        self.values.insert(call, result);
        Some(())
    }

    /// The test may well be there because the value is finite at the tie, and its derivative is not.
    fn avoid_pole(&mut self, call: Value) {
        let Some(math) = row_of(self.preparer, call).filter(|_| call.ty().is_float()) else { return };
        let operands: Vec<Value> = call.arguments().map(|it| self.value(it)).collect();
        let compare = |predicate, index: usize, number| {
            self.builder.compare_floats(predicate, operands[index], call.ty().real(number))
        };
        let both = |opcode, left, right| self.builder.binary(opcode, left, right);
        self.require(match math {
            Math::cbrt => compare(LLVMRealONE, 0, 0.0),
            Math::pow => both(Opcode::LLVMOr, compare(LLVMRealONE, 0, 0.0), compare(LLVMRealOGE, 1, 1.0)),
            Math::atan2 => both(Opcode::LLVMOr, compare(LLVMRealONE, 0, 0.0), compare(LLVMRealONE, 1, 0.0)),
            Math::asin | Math::acos | Math::acosh => {
                both(Opcode::LLVMAnd, compare(LLVMRealONE, 0, 1.0), compare(LLVMRealONE, 0, -1.0))
            }
            _ => return,
        });
    }

    fn callee(&mut self, original: Value) -> Option<Callee> {
        if let Some(known) = self.trials.0.get(&original) {
            return known.clone();
        }
        self.trials.0.insert(original, None);
        let (graph, entry, ty) = (Graph::of(original), original.first_block()?, original.value_type());
        if !graph.returns_from(entry) {
            return None;
        }
        let ty = ty.result().function(&[vec![self.trial.ty()], ty.parameters()].concat());
        let mut copier = Copier::new(self.preparer, self.trials, &graph, ty, original);
        let function = copier.failure.function();
        copier.values.extend(original.parameters().zip(function.parameters().skip(1)));
        copier.starts.insert(entry, copier.builder.block());
        copier.copy_blocks(&graph.between(entry, None));
        copier.finish();
        let returns = copier.ends.keys().any(|block| block.terminator().is(Opcode::LLVMRet));
        let callee = returns.then_some(Callee {
            function,
            variables: copier.variables,
            has_accesses: copier.has_accesses,
        });
        self.trials.0.insert(original, callee.clone());
        callee
    }
}
