//! Where a column is zero below its diagonal, Eigen's QR leaves it alone, and those zeros lose their derivatives.
//!
//! At any point nearby it reflects the column. So within a derivative it does that at the zeros too, which gives a row of R
//! and a column of Q the signs that they have all around.

use super::Template;
use crate::binding::RealPredicate::LLVMRealOLE;
use crate::binding::{Builder, Module, Opcode, Value};

pub fn always_reflect(module: Module, function: Value) -> Option<()> {
    let is_last =
        function.instructions().find(|it| it.is(Opcode::LLVMICmp) && it.operand(1).as_int() == Some(1))?;
    let is_small =
        function.instructions().find(|it| it.is(Opcode::LLVMFCmp) && it.float_predicate() == LLVMRealOLE)?;
    let is_of_reals =
        |it: Template| it.name.ends_with("(double const&)") || it.name.ends_with("(float const&)");
    let imaginary = function
        .calls()
        .into_iter()
        .find(|&call| Template::called_by(call, &["4imagI"]).is_some_and(is_of_reals))?;
    let corner = Some(imaginary.operand(0)).filter(|it| it.is(Opcode::LLVMAlloca))?;
    is_small.wrap(|| {
        let builder = Builder::after(module, is_small);
        let corner = builder.load(is_small.operand(0).ty(), corner);
        let is_empty = builder.compare_floats(
            LLVMRealOLE,
            builder.binary(Opcode::LLVMFMul, corner, corner),
            is_small.operand(1),
        );
        builder.binary(Opcode::LLVMAnd, is_small, builder.binary(Opcode::LLVMOr, is_last, is_empty))
    });
    Some(())
}
