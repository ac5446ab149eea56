//! Supplies what the driver's module `mpi_f08` only declares.

use crate::binding::IntPredicate::{LLVMIntEQ, LLVMIntNE};
use crate::binding::{Builder, Linkage, Module, Opcode, Value};

pub fn complete(module: Module) {
    for function in module.functions().filter(|it| it.is_declaration()).collect::<Vec<_>>() {
        let name = function.name();
        if let Some(rest) = name.strip_prefix("enzyme_mpi_") {
            let builder = Builder::at_end(module, function.add_block());
            let [one, other] = [0, 1].map(|index| builder.load(module.int(32), function.parameter(index)));
            let holds = builder.compare_ints(
                if rest.starts_with("same") { LLVMIntEQ } else { LLVMIntNE },
                one,
                other,
            );
            builder.ret(Some(builder.int_cast(holds, function.value_type().result(), false)));
            function.set_linkage(Linkage::LLVMInternalLinkage);
        } else if name.starts_with("mpi_") && name.ends_with('_') {
            let calls = function.users().into_iter().filter(|user| user.called_function() == Some(function));
            calls.for_each(|call| _ = give_error(module, call));
        }
    }
}

/// `ierror` is the last address, and null if it is absent. The caller may pass on one of its own that is optional.
fn give_error(module: Module, call: Value) -> Option<()> {
    let (index, error) = (0..).zip(call.arguments()).filter(|it| it.1.ty().is_pointer()).last()?;
    let may_be_absent =
        error.is_zero() || error.is(Opcode::LLVMSelect) || !(error.is_instruction() || error.is_constant());
    let spare = may_be_absent.then(|| Builder::variable(module, call, module.int(32)))?;
    let builder = Builder::before(module, call);
    call.set_operand(
        index,
        builder.select(builder.compare_ints(LLVMIntEQ, error, error.ty().zero()), spare, error),
    );
    Some(())
}
