//! Says what a call is: mathematics, an intrinsic, a library function, or a body to differentiate.

pub mod cuda;
mod intrinsics;
mod math;
mod own;
pub mod targets;

use crate::binding::{Linkage, Opcode, Value};
use crate::custom;
use crate::effects::passive::Passive;
use crate::effects::{self, Effect};
use crate::inspect::annotations::{Annotations, INACTIVE_CALL};
use crate::inspect::names::fortran::RUNTIME;
use crate::languages::fortran;
use crate::libraries::{self, Routine};
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::Op;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};
use enzyme_cc_ad::request::Mode;
use enzyme_cc_ad::rules::Math;
use targets::is_other_target;

/// The attribute of a call whose library function cannot be taken for one that only handles text.
pub const UNSEEN_CALL: &str = "enzyme.unseen";

/// The attribute of a function that has the name of one of libm's, and is the program's own.
pub const NOT_OF_LIBM: &str = "enzyme.not_of_libm";

pub enum Callee {
    Body,
    Math(Math),
    /// What stands for a function with a custom rule.
    Rule,
    Hooked(Routine),
    /// An operation on the first so many arguments.
    Op(Op, usize),
    External(Behaviour),
    /// A promise about the primal that need not hold across two sweeps, or a mere hint.
    Ignored,
}

/// Whether a call from another file would be taken for one of the library's function. Only an allocator
/// may be, because it must keep its contract.
pub fn is_mistaken_for_library(symbol: &str) -> bool {
    let is_passive =
        || matches!(effects::behaviour_of(symbol), Some(Behaviour::Passive(_) | Behaviour::Arithmetic));
    let is_in_library =
        || libraries::routine_named(symbol).is_some() || libraries::behaviour_of(symbol).is_some();
    !symbol.starts_with('_') && (math::is_of_libm(symbol) || is_passive() || is_in_library())
}

/// Whether libm has a function of this name, though C does not reserve it.
pub fn may_be_the_programs(symbol: &str) -> bool {
    let is_free = |name: &str| {
        ["gamma", "j0", "j1", "jn", "y0", "y1", "yn", "drem", "pow10", "exp10", "scalb", "significand"]
            .contains(&name)
    };
    is_free(symbol) || symbol.strip_suffix(['f', 'l']).is_some_and(is_free)
}

pub fn unknown(instruction: Value, why: Opacity) -> Behaviour {
    Behaviour::Unknown { reads: instruction.may_read(), writes: instruction.may_write(), why }
}

pub fn classify(call: Value, annotations: &Annotations, mode: Mode) -> Callee {
    let opaque = |why| Callee::External(unknown(call, why));
    if let Some(passive) = Passive::of(call) {
        return Callee::External(passive.behaviour());
    } else if call.attributes().string(INACTIVE_CALL).is_some()
        || call.called_function().is_some_and(|function| annotations.inactive.contains(&function))
    {
        return Callee::External(Behaviour::Passive(if call.may_write() {
            Writes::Anything
        } else {
            Writes::Nothing
        }));
    }
    let Some(function) = call.called_function() else {
        if call.callee().is_assembly() && is_barrier(call) {
            return Callee::External(Behaviour::Passive(Writes::Nothing));
        }
        if call.callee().is_assembly() {
            // Assembly need not declare what it does through an address.
            let has_address = call.arguments().any(|it| it.ty().is_pointer() || it.is(Opcode::LLVMPtrToInt));
            let may_have_address = call.arguments().any(|it| it.ty().is_integer() && it.ty().bits() == 64);
            let is_declared = call.callee().assembly()[1].contains("~{memory}")
                || may_have_address
                || call.block().function().module().is_device();
            let [reads, writes] =
                [call.may_read(), call.may_write()].map(|does| has_address || (does && is_declared));
            return Callee::External(Behaviour::Unknown { reads, writes, why: Opacity::Assembly });
        }
        return opaque(if is_other_target(call) { Opacity::OtherTarget } else { Opacity::Indirect });
    };
    let name = function.name();
    if let Some(behaviour) = annotations.behaviours.get(&function) {
        return Callee::External(behaviour.clone());
    } else if let Some(behaviour) = crate::languages::rust::library::behaviour_of(function)
        .or_else(|| libraries::eigen::behaviour_of(function))
    {
        return Callee::External(behaviour);
    } else if custom::is_plain(function, mode) {
        return Callee::Rule;
    } else if let Some(routine) = libraries::routine_of(call).filter(|_| !annotations.is_opaque(function)) {
        return Callee::Hooked(routine);
    } else if function.attributes().has("returns_twice") || name == "llvm.eh.sjlj.setjmp" {
        return opaque(Opacity::ReturnsTwice);
    } else if function.attributes().has("presplitcoroutine") {
        return opaque(Opacity::Coroutine);
    } else if let Some(callee) = cuda::classify_libdevice(call, &name)
        .or_else(|| cuda::classify_intrinsic(call, name.strip_prefix("llvm.nvvm.")?))
    {
        return callee;
    } else if let Some(routine) = name.strip_prefix(RUNTIME) {
        return Callee::External(fortran::runtime::classify(call, routine));
    } else if let Some(intrinsic) = name.strip_prefix("llvm.") {
        return intrinsics::classify(call, intrinsic);
    } else if let Some(own) = name.strip_prefix(PREFIX) {
        return own::classify(call, own);
    }
    let is_library =
        function.is_declaration() || function.linkage() == Linkage::LLVMAvailableExternallyLinkage;
    let math = math::libm_function(
        call,
        name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_finite")).unwrap_or(&name),
        false,
    );
    let effect = effects::effect_of(call);
    match (math, effect.as_ref().map(Effect::behaviour).or_else(|| libraries::behaviour_of(&name))) {
        _ if function.is_declaration() && function.attributes().string(NOT_OF_LIBM).is_some() => {
            opaque(Opacity::NoBody)
        }
        (Some(math), _) if is_library => Callee::Math(math),
        _ if call.attributes().string(UNSEEN_CALL).is_some() => opaque(Opacity::NoBody),
        _ if throws_pointer(call, &name) => opaque(Opacity::ThrownPointer),
        (_, Some(behaviour))
            if function.is_declaration()
                || name == "__clang_call_terminate"
                || matches!(effect, Some(Effect::OnString(_))) =>
        {
            Callee::External(behaviour)
        }
        // A program may replace the allocator, and must keep its contract.
        (_, Some(behaviour @ (Behaviour::Allocate { .. } | Behaviour::Free(_))))
            if function.linkage() != Linkage::LLVMInternalLinkage =>
        {
            Callee::External(behaviour)
        }
        _ if function.is_declaration() => opaque(Opacity::NoBody),
        _ if function.is_interposable() => opaque(Opacity::Replaceable),
        _ if uses_variable_arguments(call, function) => opaque(Opacity::Variadic),
        _ if function.value_type() != call.called_type() => opaque(Opacity::Mismatched),
        _ if function.blocks().any(|block| block.terminator().is(Opcode::LLVMCallBr)) => {
            opaque(Opacity::Assembly)
        }
        _ => Callee::Body,
    }
}

/// Assembly without instructions only keeps the optimiser from moving things.
fn is_barrier(call: Value) -> bool {
    let is_blank = |line: &str| line.trim().is_empty() || line.trim().starts_with('#');
    call.ty().is_void() && call.callee().assembly()[0].lines().all(is_blank)
}

/// A handler gets the pointer itself, which then has lost its shadow.
fn throws_pointer(call: Value, name: &str) -> bool {
    let is_to_data =
        |ty: Value| ty.name().starts_with("_ZTIP") && !["_ZTIPKc", "_ZTIPc"].contains(&&*ty.name());
    name == "__cxa_throw" && call.arguments().nth(1).is_some_and(is_to_data)
}

/// A function that ignores its variable arguments, and is given none, is as good as any other.
fn uses_variable_arguments(call: Value, function: Value) -> bool {
    let starts = |call: &Value| {
        call.called_function().is_some_and(|callee| callee.name().starts_with("llvm.va_start"))
    };
    function.value_type().is_variadic()
        && (call.argument_count() > function.parameter_count() || function.calls().iter().any(starts))
}
