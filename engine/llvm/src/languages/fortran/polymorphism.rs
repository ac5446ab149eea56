//! The model for a polymorphic object is chosen at run time, among those of the types that extend its declared one.

use super::elements::{Action, Elements};
use super::kinds::{Kind, extensions};
use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::{Builder, Linkage, Value};

/// The byte of a descriptor that holds its type's number.
const TYPE_AT: u64 = 21;

impl Elements<'_> {
    /// A function of the model's own arguments, of which number `governing` is the descriptor that has the type.
    pub fn dispatcher(self, model: Value, declared: Kind, governing: u32, copy: Action) -> Value {
        let module = self.module;
        let ty = declared.derived.map(Value::name).unwrap_or_default();
        let name = format!("enzyme.dispatch.{}.{governing}.{ty}", model.name());
        if let Some(known) = module.function(&name) {
            return known;
        }
        let (ty, own) = (model.value_type(), Self::OPERANDS..);
        let function = module.add_function(
            &name,
            ty.result().function(&ty.parameters()[own]),
            Linkage::LLVMInternalLinkage,
        );
        function.attributes().add(&["nounwind"]);
        let (builder, descriptor) =
            (Builder::at_end(module, function.add_block()), function.parameter(governing));
        let dynamic = builder.call(self.runtime.routine("fortran_dynamic_type"), &[descriptor]);
        let code = builder.load(module.int(8), builder.offset(descriptor, TYPE_AT));
        // For `class(*)`, the last case is any other intrinsic type, or none.
        let (first, last) = if declared.is_any() { (None, Some(declared)) } else { (Some(declared), None) };
        for kind in first.into_iter().chain(extensions(module, declared)).chain(last) {
            let Some(mut operands) = self.operands(Some(kind), copy) else { continue };
            let [found, wanted] = match kind.derived {
                None if !kind.is_any() => [code, module.int(8).int(kind.code.into())],
                derived => [dynamic, derived.unwrap_or(module.pointer(0).zero())],
            };
            let [case, next] = [(); 2].map(|()| function.add_block());
            builder.branch(builder.compare_ints(LLVMIntEQ, found, wanted), case, next);
            builder.move_to(case);
            operands.extend(function.parameters());
            builder.ret_result_of(builder.call(model, &operands));
            builder.move_to(next);
        }
        builder.call(self.runtime.routine("fortran_unknown_type"), &[]);
        builder.unreachable();
        function
    }
}
