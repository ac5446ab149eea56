//! Applies the annotations that change single calls: `enzyme_function_like` and `__enzyme_iter`.
//!
//! A call keeps its value, and takes the derivative of the library function that it is said to be like. If its types do
//! not fit that function, the annotation is an error.

use crate::binding::{Builder, Module, Opcode, Value};
use crate::diagnose::report::Problem;
use crate::inspect::annotations::{Annotations, INACTIVE_CALL};
use crate::inspect::names::demangle;
use crate::runtime::Runtime;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::rules::{Home, Math};

pub fn apply(
    module: Module,
    runtime: &Runtime,
    annotations: &Annotations,
    function: Value,
) -> Result<(), Problem> {
    for call in function.calls() {
        let Some(callee) = call.called_function() else { continue };
        if let Some(name) =
            annotations.like.get(&callee).filter(|_| call.attributes().string(INACTIVE_CALL).is_none())
        {
            let borrowed = match &**name {
                "__dynamic_cast" => borrow_cast(module, runtime, call),
                _ => borrow_rule(module, runtime, call, name),
            };
            borrowed.ok_or_else(|| {
                let message = format!("`{}` cannot have the rule of `{name}`", demangle(&callee.name()));
                Problem::new(
                    Code::Registration,
                    message,
                    "name a function of math.h with the same parameters, `malloc`, `free` or `__dynamic_cast`",
                )
            })?;
        } else if callee.name().contains("__enzyme_iter") && call.argument_count() == 2 {
            // A series needs so many more terms for each derivative that is taken of it.
            let (count, more) = (call.operand(0), call.operand(1));
            let builder = Builder::before(module, call);
            call.set_operand(
                0,
                builder.binary(Opcode::LLVMAdd, count, builder.int_cast(more, count.ty(), true)),
            );
        }
    }
    Ok(())
}

/// The call gives the value, and the library's function the derivative.
fn borrow_rule(module: Module, runtime: &Runtime, call: Value, name: &str) -> Option<()> {
    let math = Math::named(name)
        .or_else(|| Math::named(name.strip_suffix(['f', 'l'])?))
        .filter(|math| math.home() == Home::Libm)?;
    let arguments: Vec<Value> = call.arguments().collect();
    let fits = |(&is_integer, argument): (&bool, &Value)| {
        if is_integer { argument.ty().is_integer() } else { argument.ty() == call.ty() }
    };
    let integers = math.rule().integers;
    if integers.len() != arguments.len() || !integers.iter().zip(&arguments).all(fits) {
        return None;
    }
    let (symbol, ty) = (format!("{}{}", math.rule().name, call.ty().libm_suffix()?), call.called_type());

    let formula = Builder::before(module, call).call_as(ty, module.declare(&symbol, ty), &arguments);
    formula.attributes().add(&["memory", "nounwind", "willreturn"]);
    call.attributes().set_string(INACTIVE_CALL, "");
    call.wrap(|| runtime.call_mark(&Builder::after(module, call), Math::attach, &[call, formula]));
    Some(())
}

/// The call returns null, or a pointer into the object behind its first argument.
fn borrow_cast(module: Module, runtime: &Runtime, call: Value) -> Option<()> {
    if !call.ty().is_pointer() || !call.arguments().next()?.ty().is_pointer() {
        return None;
    }
    call.attributes().set_string(INACTIVE_CALL, "");
    super::effects::derive_from_argument(module, runtime, call, module.size_of(call.ty()));
    Some(())
}
