//! Lifts a call, as whatever `calls::classify` finds it to be.

use super::function::FunctionLifter;
use super::{Purpose, Surroundings};
use crate::binding::{Opcode, Value};
use crate::calls::{Callee, classify, unknown};
use crate::effects::is_repeatable;
use crate::inspect::names::demangle;
use crate::inspect::source_types::copied_record;
use crate::{custom, libraries};
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};
use enzyme_cc_ad::ir::{self, Copied, External, Op};
use std::rc::Rc;

/// The operation for an instruction whose meaning the engine only knows by its behaviour.
pub fn external(instruction: Value, name: &str, behaviour: Behaviour) -> Op {
    let side_effects = instruction.has_side_effects() || instruction.is(Opcode::LLVMInvoke);
    let is_repeatable =
        instruction.called_function().map_or(!instruction.is_call(), |callee| is_repeatable(&callee.name()));
    Op::External(Rc::new(External { name: name.to_owned(), behaviour, side_effects, is_repeatable }))
}

impl FunctionLifter<'_, '_> {
    pub fn call(&mut self, call: Value) {
        let Surroundings { annotations, prepared, settings, mode, .. } = self.outer.around;
        if prepared.contains(&call.callee()) {
            return self.call_lifted(call);
        }
        match classify(call, annotations, mode) {
            Callee::Ignored => {}
            Callee::Math(math) => self.call_as(call, Op::Math(math), math.rule().integers.len()),
            Callee::Op(Op::Copy(copied), count) => {
                let record = copied_record(self.outer.handles.module, call);
                self.call_as(call, Op::Copy(Copied { record, ..copied }), count);
            }
            Callee::Op(op, count) => self.call_as(call, op, count),
            Callee::Rule if self.outer.purpose == Purpose::Differentiating => {
                let rule = custom::lift(self.outer.handles, call.callee(), mode);
                self.call_external(call, "a custom rule", Behaviour::Rule(rule));
            }
            Callee::Hooked(routine) if self.outer.purpose == Purpose::Differentiating => {
                let hook = routine.lift(self.outer.handles, call, self.outer.around.width);
                self.call_external(call, &libraries::name_of(call.callee()), Behaviour::Hooked(hook));
            }
            // A function that is not differentiated is lifted without its callees.
            Callee::Body | Callee::Rule | Callee::Hooked(_) => {
                let op = external(call, "", unknown(call, Opacity::NoBody));
                self.call_as(call, op, call.argument_count() as usize);
            }
            Callee::External(behaviour) => {
                let behaviour = match behaviour {
                    Behaviour::Unknown { why: Opacity::NoBody, .. } if settings.file.undefined_inactive => {
                        Behaviour::Passive(Writes::Anything)
                    }
                    behaviour => behaviour,
                };
                let name =
                    call.called_function().map(|function| demangle(&function.name())).unwrap_or_default();
                self.call_external(call, &name, behaviour);
            }
        }
    }

    /// The callee will be lifted too.
    fn call_lifted(&mut self, call: Value) {
        let callee = self.outer.function_id(call.callee());
        let args = self.operands(call.arguments());
        let lifted = self.builder.emit(Op::Call(callee), ir::Type::Void, &args);
        self.latest_call = Some(self.keep_origin(lifted));
        if !call.ty().is_void() {
            self.define(call, Op::Result(0), &[lifted]);
        }
    }

    /// The call is an operation on its first `count` arguments.
    fn call_as(&mut self, call: Value, op: Op, count: usize) {
        let args = self.operands(call.arguments().take(count));
        self.latest_call = Some(self.define_clone(call, op, &args));
    }

    /// The callee is the last operand.
    fn call_external(&mut self, call: Value, name: &str, behaviour: Behaviour) {
        let args = self.operands(call.arguments().chain([call.callee()]));
        self.latest_call = Some(self.define_clone(call, external(call, name, behaviour), &args));
    }
}
