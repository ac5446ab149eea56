//! A polymorphic scalar's model is chosen at run time, among those of the types that extend its declared one.

use super::elements::{Action, Elements};
use super::kinds::{Kind, extensions};
use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::{Builder, Linkage, Value};

impl Elements<'_> {
    /// A function of the model's own arguments, of which number `governing` is the descriptor that has the type.
    pub fn dispatcher(self, model: Value, declared: Kind, governing: u32) -> Option<Value> {
        let module = self.module;
        let name = format!("enzyme.dispatch.{}.{}", model.name(), declared.derived?.name());
        if let Some(known) = module.function(&name) {
            return Some(known);
        }
        let (ty, own) = (model.value_type(), Self::OPERANDS..);
        let function = module.add_function(
            &name,
            ty.result().function(&ty.parameters()[own]),
            Linkage::LLVMInternalLinkage,
        );
        function.attributes().add(&["nounwind", "alwaysinline"]);
        let builder = Builder::at_end(module, function.add_block());
        let dynamic =
            builder.call(self.runtime.routine("fortran_dynamic_type"), &[function.parameter(governing)]);
        for kind in [declared].into_iter().chain(extensions(module, declared)) {
            let Some(mut operands) = self.operands(Some(kind), [Action::Copy, Action::Destroy]) else {
                continue;
            };
            let [case, next] = [(); 2].map(|()| function.add_block());
            builder.branch(builder.compare_ints(LLVMIntEQ, dynamic, kind.derived?), case, next);
            builder.move_to(case);
            operands.extend(function.parameters());
            builder.ret_result_of(builder.call(model, &operands));
            builder.move_to(next);
        }
        builder.call(self.runtime.routine("fortran_unknown_type"), &[]);
        builder.unreachable();
        Some(function)
    }
}
