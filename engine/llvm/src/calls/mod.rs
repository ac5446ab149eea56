//! Call classification: says whether a call is mathematics, an operation, a library's effect, or a body to differentiate.
//!
//! Every phase asks [`classify`], so all agree on what a call is. What the user says of a function comes before what its
//! name says, and its name before its body. A call that fits no class is `Behaviour::Unknown`, with the reason. The engine
//! refuses such a call if a derivative may pass through it.

pub mod gpu;
mod intrinsics;
mod own;
pub mod targets;

use crate::binding::{Linkage, Opcode, Value};
use crate::custom;
use crate::effects::passive::Passive;
use crate::effects::{self, Effect, math};
use crate::inspect::annotations::Annotations;
use crate::inspect::names::fortran::RUNTIME;
use crate::languages::gpu::departures::IS_MISSED;
use crate::languages::{fortran, rust};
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
    /// The callee's own code is differentiated.
    Body,
    /// A row of the rule table.
    Math(Math),
    /// What stands for a function with a custom rule.
    Rule,
    /// A routine of BLAS, LAPACK, FFTW or MPI, whose derivative a hook or a model gives.
    Hooked(Routine),
    /// An operation on the first so many arguments.
    Op(Op, usize),
    /// The callee is not entered. Only its effects are known, if even those.
    External(Behaviour),
    /// A promise about the primal that need not hold across two sweeps, or a mere hint.
    Ignored,
}

/// Whether another file's call of a function with this symbol would be taken for a call of the library. Allocators do
/// not count, since a program's own must keep the library's contract.
pub fn is_mistaken_for_library(symbol: &str) -> bool {
    let is_passive =
        || matches!(effects::behaviour_of(symbol), Some(Behaviour::Passive(_) | Behaviour::Arithmetic));
    let is_in_library =
        || libraries::routine_named(symbol).is_some() || effects::mpi::behaviour_of(symbol).is_some();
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

/// The effects of an instruction of which only its own attributes are known.
pub fn unknown(instruction: Value, why: Opacity) -> Behaviour {
    Behaviour::Unknown { reads: instruction.may_read(), writes: instruction.may_write(), why }
}

pub fn classify(call: Value, annotations: &Annotations, mode: Mode) -> Callee {
    if let Some(passive) = Passive::of(call) {
        return Callee::External(passive.behaviour());
    }
    if call.attributes().string(IS_MISSED).is_some() {
        return opaque(call, Opacity::Departure);
    }
    if annotations.is_inactive_call(call) {
        let writes = if call.may_write() { Writes::Anything } else { Writes::Nothing };
        return Callee::External(Behaviour::Passive(writes));
    }
    let Some(function) = call.called_function() else {
        if call.callee().is_assembly() {
            return Callee::External(behaviour_of_assembly(call));
        }
        return opaque(call, if is_other_target(call) { Opacity::OtherTarget } else { Opacity::Indirect });
    };
    with_rule_or_contract(call, function, annotations, mode)
        .or_else(|| with_unusual_control(call, function))
        .or_else(|| with_reserved_prefix(call, &function.name()))
        .or_else(|| of_system_library(call, function))
        .unwrap_or_else(|| match obstacle_to_entering(call, function) {
            Some(why) => opaque(call, why),
            None => Callee::Body,
        })
}

fn opaque(call: Value, why: Opacity) -> Callee {
    Callee::External(unknown(call, why))
}

/// The functions that the user has described, and those of Rust, Eigen and the libraries with rules.
fn with_rule_or_contract(
    call: Value,
    function: Value,
    annotations: &Annotations,
    mode: Mode,
) -> Option<Callee> {
    let behaviour = (annotations.behaviours.get(&function).cloned())
        .or_else(|| effects::mark_of(function).map(Behaviour::Mark))
        .or_else(|| rust::library::behaviour_of(function))
        .or_else(|| effects::eigen::behaviour_of(function))
        .or_else(|| effects::thrust::behaviour_of(function));
    if let Some(behaviour) = behaviour {
        return Some(Callee::External(behaviour));
    }
    if custom::is_plain(function, mode) {
        return Some(Callee::Rule);
    }
    libraries::routine_of(call).filter(|_| !annotations.is_opaque(function)).map(Callee::Hooked)
}

/// A reverse sweep cannot retrace a function that returns twice, or is suspended.
fn with_unusual_control(call: Value, function: Value) -> Option<Callee> {
    if function.attributes().has("returns_twice") || function.name() == "llvm.eh.sjlj.setjmp" {
        Some(opaque(call, Opacity::ReturnsTwice))
    } else if function.attributes().has("presplitcoroutine") {
        Some(opaque(call, Opacity::Coroutine))
    } else {
        None
    }
}

/// The functions of GPUs, of flang's runtime, of LLVM, and of our own runtime.
fn with_reserved_prefix(call: Value, name: &str) -> Option<Callee> {
    let of_gpu = gpu::classify(call, name);
    if of_gpu.is_some() {
        of_gpu
    } else if let Some(routine) = name.strip_prefix(RUNTIME) {
        Some(Callee::External(fortran::runtime::classify(call, routine)))
    } else if let Some(intrinsic) = name.strip_prefix("llvm.") {
        Some(intrinsics::classify(call, intrinsic))
    } else {
        name.strip_prefix(PREFIX).map(|routine| own::classify(call, name, routine))
    }
}

/// The functions of libm, and those whose effects are known by their symbols, unless the program has its own.
fn of_system_library(call: Value, function: Value) -> Option<Callee> {
    let (name, is_declared) = (function.name(), function.is_declaration());
    if is_declared && function.attributes().string(NOT_OF_LIBM).is_some() {
        return Some(opaque(call, Opacity::NoBody));
    }
    let plain_name = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_finite")).unwrap_or(&name);
    if (is_declared || function.linkage() == Linkage::LLVMAvailableExternallyLinkage)
        && let Some(math) = math::libm_function(call, plain_name, false)
    {
        return Some(Callee::Math(math));
    }
    if call.attributes().string(UNSEEN_CALL).is_some() {
        return Some(opaque(call, Opacity::NoBody));
    }
    if throws_pointer(call, &name) {
        return Some(opaque(call, Opacity::ThrownPointer));
    }
    let effect = effects::effect_of(call);
    let behaviour = effect.as_ref().map(Effect::behaviour).or_else(|| effects::mpi::behaviour_of(&name))?;
    let is_from_header = name == "__clang_call_terminate" || matches!(effect, Some(Effect::OnString(_)));
    // A program may replace the allocator, and must keep its contract.
    let is_allocator = matches!(behaviour, Behaviour::Allocate { .. } | Behaviour::Free(_))
        && function.linkage() != Linkage::LLVMInternalLinkage;
    (is_declared || is_from_header || is_allocator).then_some(Callee::External(behaviour))
}

/// Why the body that is in sight, if any, cannot be differentiated as it is.
fn obstacle_to_entering(call: Value, function: Value) -> Option<Opacity> {
    if function.is_declaration() {
        Some(Opacity::NoBody)
    } else if function.is_interposable() {
        Some(Opacity::Replaceable)
    } else if uses_variable_arguments(call, function) {
        Some(Opacity::Variadic)
    } else if function.value_type() != call.called_type() {
        Some(Opacity::Mismatched)
    } else if function.blocks().any(|block| block.terminator().is(Opcode::LLVMCallBr)) {
        Some(Opacity::Assembly)
    } else {
        None
    }
}

fn behaviour_of_assembly(call: Value) -> Behaviour {
    if is_barrier(call) {
        return Behaviour::Passive(Writes::Nothing);
    }
    // Assembly need not declare what it does through an address.
    let has_address = call.arguments().any(|it| it.ty().is_pointer() || it.is(Opcode::LLVMPtrToInt));
    let may_have_address = call.arguments().any(|it| it.ty().is_integer() && it.ty().bits() == 64);
    let may_reach_memory = call.callee().assembly()[1].contains("~{memory}")
        || may_have_address
        || call.block().function().module().is_device();
    Behaviour::Unknown {
        reads: has_address || (call.may_read() && may_reach_memory),
        writes: has_address || (call.may_write() && may_reach_memory),
        why: Opacity::Assembly,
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
    let starts = |call: &Value| call.calls_name_starting("llvm.va_start");
    function.value_type().is_variadic()
        && (call.argument_count() > function.parameter_count() || function.calls().iter().any(starts))
}
