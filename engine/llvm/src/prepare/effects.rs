//! Expands into instructions those effects of library calls that the engine's IR cannot state.
//!
//! A pointer that `strchr` returns is computed again from its argument, so that it has a shadow. A float that `scanf` may
//! write goes through a variable, so that it keeps its derivative if nothing is written. Other calls are left alone.

use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::{Builder, Module, Value};
use crate::calls::{Callee, classify};
use crate::effects::{Effect, effect_of};
use crate::inspect::annotations::Annotations;
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::external::Behaviour;
use enzyme_cc_ad::request::Mode;

/// In bytes: a complex number of long doubles.
const LARGEST_NUMBER: u64 = 32;

pub fn expand(module: Module, runtime: &Runtime, annotations: &Annotations, function: Value) {
    if module.is_device() {
        return;
    }
    for call in function.calls() {
        // The program may define or annotate a function of the same name.
        let is_of_library = |effect: &Effect| match classify(call, annotations, Mode::Reverse) {
            Callee::External(behaviour) => behaviour == effect.behaviour(),
            _ => false,
        };
        match effect_of(call).filter(is_of_library) {
            Some(Effect::PointsInto) => derive_from_argument(module, runtime, call, 1),
            Some(Effect::MayOverwrite { count, size }) => {
                store_if_written(module, runtime, call, call.argument_count() - 1, module.word(count * size));
            }
            Some(Effect::Scans(format)) => {
                for (number, index) in (0..).zip(format + 1..call.argument_count()) {
                    let arguments = [call.operand(format), module.word(number)];
                    let size = Builder::before(module, call)
                        .call(runtime.routine("passive_scanned_size"), &arguments);
                    store_if_written(module, runtime, call, index, size);
                }
            }
            _ => {}
        }
    }
}

/// A program may declare mathematics and deallocators without saying that they do not throw.
pub fn mark_as_not_throwing(annotations: &Annotations, mode: Mode, function: Value) {
    for call in function.calls() {
        if let Callee::Math(_) | Callee::External(Behaviour::Free(_) | Behaviour::BlockSize) =
            classify(call, annotations, mode)
        {
            call.attributes().add(&["nounwind"]);
        }
    }
}

/// Computes the call's result anew from its first argument, which is a multiple of `unit` bytes away.
pub fn derive_from_argument(module: Module, runtime: &Runtime, call: Value, unit: u64) {
    call.wrap(|| {
        let (builder, start) = (Builder::after(module, call), call.operand(0));
        let distance = builder.call(runtime.routine("passive_distance"), &[start, call, module.word(unit)]);
        let found = builder.index(module.int(8).array(unit), start, distance);
        found.set_wrap_flags(0);
        builder.select(builder.compare_ints(LLVMIntEQ, call, call.ty().zero()), call.ty().zero(), found)
    });
}

/// The call gets a variable in place of a float's address. What it leaves there is copied on, and so has no derivative.
fn store_if_written(module: Module, runtime: &Runtime, call: Value, index: u32, size: Value) {
    let place = call.operand(index);
    if !place.ty().is_pointer() {
        return;
    }
    let variable = Builder::variable(module, call, module.int(8).array(LARGEST_NUMBER));
    variable.set_align(16);
    let builder = Builder::before(module, call);
    builder.fill(variable, module.int(8).int(0xff), module.word(LARGEST_NUMBER), 1);
    let is_no_float = builder.compare_ints(LLVMIntEQ, size, module.word(0));
    call.set_operand(
        index,
        if size.is_constant() { variable } else { builder.select(is_no_float, place, variable) },
    );
    let builder = Builder::after(module, call);
    let written = builder.call(runtime.routine("passive_size_if_written"), &[variable, size]);
    builder.call(runtime.routine("copy_values"), &[place, variable, written]);
}
