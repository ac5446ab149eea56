//! Callee resolution: chooses the body that each direct call runs within a derivative.
//!
//! That is the callee's own body, or a substitute with the same effect on the primal: a model of a library function, the
//! stub of a custom rule, the launcher of a kernel, or a copy that is not variadic or is detached. A call for which there
//! is no body stays as it is, and lifting classifies it.

use super::Preparer;
use crate::binding::Value;
use crate::calls::gpu::amd::OCML;
use crate::calls::{Callee, UNSEEN_CALL, classify};
use crate::custom;
use crate::effects::passive::Passive;
use crate::effects::{Effect, effect_of};
use crate::inspect::handles::Handles;
use crate::languages::fortran;
use crate::languages::gpu::{LIBDEVICE, launches};
use crate::libraries::models;
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};
use enzyme_cc_ad::request::Mode;

impl Preparer<'_> {
    /// What stands for a library function within differentiated code.
    pub(super) fn model_of(&self, call: Value, function: Value) -> Option<Value> {
        let name = function.name();
        let name = if name.starts_with(LIBDEVICE) || name.starts_with(OCML) {
            name.split('.').next()?
        } else {
            &name
        };
        // CUDA's names for a default stream of the thread's own.
        let name = name.trim_end_matches("_ptds").trim_end_matches("_ptsz");
        let model = self.module.function(&format!("{PREFIX}model_{name}"))?;
        (model.value_type() == call.called_type()).then_some(model)
    }

    /// Absent if the call has no custom rule, or if that is at fault.
    fn stub_for(&mut self, call: Value, function: Value) -> Option<Value> {
        if call.called_type() != function.value_type() {
            return None;
        }
        let rule = *self.annotations.rules.get(&(function, self.options.mode))?;
        *self.stubs.entry(function).or_insert_with(|| {
            let mut handles = Handles::new(self.module);
            match custom::stub(&mut handles, self.passes, self.runtime, function, rule, self.options.traps) {
                Ok(stub) if self.options.has_marks && self.options.mode == Mode::Reverse => {
                    Some(super::marks::with_primal_arm(self.module, function, stub))
                }
                Ok(stub) => Some(stub),
                Err(problem) => {
                    self.problems.push(problem);
                    None
                }
            }
        })
    }

    /// A function that may change a string must be followed, if active bytes pass through strings.
    fn body_for_string(&self, call: Value, function: Value) -> Option<Value> {
        if !self.options.reads_strings {
            return None;
        }
        let body = self.model_of(call, function).or((!function.is_declaration()).then_some(function));
        if body.is_none() && !function.name().starts_with("_ZNK") {
            call.attributes().set_string(UNSEEN_CALL, "");
        }
        body
    }

    fn launcher_for(&mut self, stub: Value) -> Option<Value> {
        let launcher = || {
            launches::launcher(
                self.module,
                self.runtime,
                stub,
                self.options.mode,
                self.options.can_add_kernels,
            )
        };
        *self.launchers.entry(stub).or_insert_with(launcher)
    }

    /// Leads each direct call to the simplified copy of its body.
    pub(super) fn resolve_callees(&mut self, function: Value) {
        fortran::runtime::complete_models(self.module, function);
        for call in function.calls() {
            let Some(callee) = call.called_function().filter(|&callee| !self.is_simplified(callee)) else {
                continue;
            };
            fit_call(call, callee);
            let Some(body) = self.body_for(call, callee) else { continue };
            call.set_callee(self.copy_for_callbacks(call, body));
            call.set_calling_convention(body.calling_convention());
            // A simplified copy makes its own copies of such arguments.
            for index in 0..call.argument_count() {
                call.parameter_attributes(index).remove(&["byval"]);
            }
        }
    }

    /// Absent if the engine is not to enter the call.
    fn body_for(&mut self, call: Value, callee: Value) -> Option<Value> {
        if Passive::of(call).is_some() {
            return None;
        }
        if self.annotations.is_inactive_call(call) {
            return self.detached_body(call);
        }
        if let Some(stub) = self.stub_for(call, callee) {
            return Some(stub);
        }
        match classify(call, self.annotations, self.options.mode) {
            Callee::Body if let Some(launcher) = self.launcher_for(callee) => Some(launcher),
            Callee::Body if self.module.is_device() => Some(self.model_of(call, callee).unwrap_or(callee)),
            Callee::Body => Some(callee),
            Callee::Hooked(_) => models::stand_in(self.module, call, self.needs()),
            Callee::External(Behaviour::Passive(Writes::Text(_) | Writes::Values(..)))
                if matches!(effect_of(call), Some(Effect::OnString(_))) =>
            {
                self.body_for_string(call, callee)
            }
            Callee::External(Behaviour::Unknown { why: Opacity::Variadic, .. }) => {
                self.variadics.packer(self.module, call, callee)
            }
            Callee::Math(_) if self.math_is_pure && !callee.name().starts_with("llvm.") => {
                call.attributes().add(&["memory", "nounwind", "willreturn"]);
                None
            }
            _ => self.model_of(call, callee).filter(|_| !self.annotations.is_opaque(callee)),
        }
    }
}

/// A call without a prototype has a variadic type, even if its arguments are just those of the function.
fn fit_call(call: Value, function: Value) {
    let ty = function.value_type();
    let is_exact = || call.ty() == ty.result() && call.arguments().map(Value::ty).eq(ty.parameters());
    if call.called_type() != ty && !ty.is_variadic() && is_exact() {
        call.set_callee(function);
    }
}
