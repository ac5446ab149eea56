//! Says what a call is: mathematics, an intrinsic, a library function, or a body to differentiate.

use crate::annotations::{Annotations, INACTIVE_CALL};
use crate::binding::{Linkage, Opcode, Type, TypeKind, Value};
use crate::device::library as cuda;
use crate::fortran;
use crate::libraries::{self, Routine};
use crate::prepare::rules;
use crate::prepare::targets::is_other_target;
use crate::support::PREFIX;
use enzyme_cc_engine::ir::external::{Behaviour, Opacity, Writes};
use enzyme_cc_engine::ir::{Cast, Op, Predicate};
use enzyme_cc_engine::library;
use enzyme_cc_engine::request::Mode;
use enzyme_cc_engine::rules::{Home, Math};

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

/// Other names of the rule table's rows.
const SYNONYMS: &[(&str, Math)] = &[
    ("maxnum", Math::fmax),
    ("minnum", Math::fmin),
    ("maximum", Math::fmaximum),
    ("minimum", Math::fminimum),
    ("maximumnum", Math::fmaximum_num),
    ("minimumnum", Math::fminimum_num),
    ("frem", Math::fmod),
    ("drem", Math::remainder),
    ("gamma", Math::lgamma),
    ("pow10", Math::exp10),
];

/// Whether a call from another file would be taken for one of the library's function. Only an allocator
/// may be, because it must keep its contract.
pub fn is_mistaken_for_library(symbol: &str) -> bool {
    let is_math = |name: &str| {
        Math::named(name).is_some_and(|math| math.home() == Home::Libm)
            || SYNONYMS.iter().any(|row| row.0 == name)
    };
    let is_passive =
        || matches!(library::behaviour_of(symbol), Some(Behaviour::Passive(_) | Behaviour::Arithmetic));
    let is_in_library =
        || libraries::routine_named(symbol).is_some() || libraries::behaviour_of(symbol).is_some();
    !symbol.starts_with('_')
        && (is_math(symbol)
            || symbol.strip_suffix(['f', 'l']).is_some_and(is_math)
            || is_passive()
            || is_in_library())
}

pub fn unknown(instruction: Value, why: Opacity) -> Behaviour {
    Behaviour::Unknown { reads: instruction.may_read(), writes: instruction.may_write(), why }
}

pub fn classify(call: Value, annotations: &Annotations, mode: Mode) -> Callee {
    let opaque = |why| Callee::External(unknown(call, why));
    if call.attributes().string(INACTIVE_CALL).is_some()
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
        return opaque(match call.callee().is_assembly() {
            true => Opacity::Assembly,
            false if is_other_target(call) => Opacity::OtherTarget,
            false => Opacity::Indirect,
        });
    };
    let name = function.name();
    if let Some(behaviour) = annotations.behaviours.get(&function) {
        return Callee::External(behaviour.clone());
    } else if let Some(behaviour) = crate::rust::library::behaviour_of(function) {
        return Callee::External(behaviour);
    } else if rules::is_plain(function, mode) {
        return Callee::Rule;
    } else if let Some(routine) = libraries::routine_of(call).filter(|_| !annotations.is_opaque(function)) {
        return Callee::Hooked(routine);
    } else if function.attributes().has("returns_twice") || name == "llvm.eh.sjlj.setjmp" {
        return opaque(Opacity::ReturnsTwice);
    } else if let Some(callee) = cuda::classify_libdevice(call, &name)
        .or_else(|| cuda::classify_intrinsic(call, name.strip_prefix("llvm.nvvm.")?))
    {
        return callee;
    } else if let Some(routine) = name.strip_prefix(fortran::runtime::RUNTIME) {
        return Callee::External(fortran::runtime::classify(call, routine));
    } else if let Some(intrinsic) = name.strip_prefix("llvm.") {
        return classify_intrinsic(call, intrinsic);
    } else if let Some(own) = name.strip_prefix(PREFIX) {
        let own = own.split('.').next().unwrap_or(own);
        return match row(call, own).or_else(|| libm_function(call, own, true)) {
            Some(math) => Callee::Math(math),
            None if own.starts_with("passive_") => Callee::External(Behaviour::Passive(Writes::Nothing)),
            None if own.starts_with("filling_") => Callee::External(Behaviour::Passive(Writes::Integer(32))),
            None if own == "share_start" || own == "chunk_start" => {
                Callee::External(Behaviour::Share { is_chunk: own == "chunk_start" })
            }
            None if own.ends_with("lock_atomics") => {
                Callee::External(Behaviour::Lock { is_taken: own == "lock_atomics" })
            }
            None if own.starts_with("exact_") => Callee::External(Behaviour::Arithmetic),
            None if own == "fail_if" || own == "spare_shadow" => {
                Callee::External(Behaviour::Passive(Writes::Nothing))
            }
            None if own == "fortran_multiple" => Callee::Op(Op::Identity, 1),
            None if own == "merge_bytes" => Callee::Op(Op::MergeBytes, 2),
            None if let Some(pattern) = own
                .strip_prefix("exchange_")
                .and_then(|rest| cuda::pattern_named(rest.split('_').next()?)) =>
            {
                Callee::Op(Op::Exchange(pattern), 4)
            }
            None if own.starts_with("gpu_allocate_") => {
                Callee::External(Behaviour::Allocate { size: vec![0], align: None, zeroed: false })
            }
            None if own == "gpu_copy" => Callee::Op(Op::Copy(None), 3),
            None if own == "gpu_fill" => Callee::Op(Op::Fill, 3),
            None if own == "defer" || own.starts_with("gpu_free_") => Callee::External(Behaviour::Free),
            None if own == "push" || own == "pop" => match call.operand(2).as_int() {
                Some(mark) => Callee::External(Behaviour::Tape { is_push: own == "push", mark: mark as u64 }),
                None => opaque(Opacity::Tape),
            },
            None if own.starts_with("opaque_") => {
                Callee::External(Behaviour::Unknown { reads: true, writes: true, why: Opacity::Pieces })
            }
            None if own.starts_with("split_") => opaque(Opacity::Tape),
            None => Callee::Body,
        };
    }
    let is_library =
        function.is_declaration() || function.linkage() == Linkage::LLVMAvailableExternallyLinkage;
    let math = libm_function(
        call,
        name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_finite")).unwrap_or(&name),
        false,
    );
    match (math, library::behaviour_of(&name).or_else(|| libraries::behaviour_of(&name))) {
        (Some(math), _) if is_library => Callee::Math(math),
        _ if throws_pointer(call, &name) => opaque(Opacity::ThrownPointer),
        (_, Some(behaviour))
            if function.is_declaration()
                || name == "__clang_call_terminate"
                || library::is_of_string(&name) =>
        {
            Callee::External(behaviour)
        }
        // A program may replace the allocator, and must keep its contract.
        (_, Some(behaviour @ (Behaviour::Allocate { .. } | Behaviour::Free)))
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
    call.ty().is_void() && call.callee().assembly()[0].trim().is_empty()
}

/// A handler gets the pointer itself, which then has lost its shadow.
fn throws_pointer(call: Value, name: &str) -> bool {
    let is_to_data =
        |ty: Value| ty.name().starts_with("_ZTIP") && !["_ZTIPKc", "_ZTIPc"].contains(&&*ty.name());
    name == "__cxa_throw" && call.arguments().nth(1).is_some_and(is_to_data)
}

/// The row of this name, if the call has its signature.
pub fn row(call: Value, name: &str) -> Option<Math> {
    let math = Math::named(name).or_else(|| SYNONYMS.iter().find(|row| row.0 == name).map(|row| row.1))?;
    let types: Vec<Type> =
        call.arguments().map(Value::ty).filter(|ty| ty.kind() != TypeKind::LLVMMetadataTypeKind).collect();
    let fits = |(&is_integer, &ty): (&bool, &Type)| {
        if is_integer { ty.scalar().is_integer() } else { ty == call.ty() }
    };
    let integers = math.rule().integers;
    (call.ty().scalar().is_float() && integers.len() == types.len() && integers.iter().zip(&types).all(fits))
        .then_some(math)
}

fn libm_function(call: Value, name: &str, is_ours: bool) -> Option<Math> {
    let suffixes: &[&str] = match call.ty().kind() {
        TypeKind::LLVMHalfTypeKind => &["f16"],
        TypeKind::LLVMFloatTypeKind => &["f", "f32"],
        TypeKind::LLVMDoubleTypeKind => &["", "f64", "f32x"],
        _ => &["l", "f64x", "f128"],
    };
    let math = suffixes.iter().find_map(|suffix| row(call, name.strip_suffix(suffix)?))?;
    (math.home() == if is_ours { Home::Support } else { Home::Libm }).then_some(math)
}

/// Intrinsics by the start of their names, after `llvm.`.
const IDENTITIES: &str = "
    threadlocal.address launder.invariant.group strip.invariant.group arithmetic.fence canonicalize
    ptr.annotation annotation";
const HINTS: &str = "
    lifetime invariant assume experimental.noalias.scope.decl prefetch donothing sideeffect fake.use
    var.annotation dbg va_end";
const PASSIVE: &str = "
    stacksave stackrestore trap debugtrap ubsantrap readcyclecounter instrprof get.rounding set.rounding
    x86.rdtsc x86.sse2.pause allow";

fn classify_intrinsic(call: Value, name: &str) -> Callee {
    let name = name.strip_prefix("experimental.constrained.").unwrap_or(name);
    let is_any = |names: &str| {
        let mut rests = names.split_ascii_whitespace().filter_map(|start| name.strip_prefix(start));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let function = match name.split('.').collect::<Vec<_>>()[..] {
        ["x86", _, "max", "ps" | "pd", ..] => "fmax",
        ["x86", _, "min", "ps" | "pd", ..] => "fmin",
        ref parts => parts[0],
    };
    match row(call, function) {
        Some(math) => Callee::Math(math),
        _ if is_any("memcpy memmove") => Callee::Op(Op::Copy(None), 3),
        _ if is_any("memset") => Callee::Op(Op::Fill, 3),
        _ if is_any("bswap") => Callee::Op(Op::SwapBytes, 1),
        _ if is_any("fpext fptrunc") => Callee::Op(Op::Cast(Cast::Float), 1),
        _ if is_any("sitofp uitofp") => Callee::Op(Op::Cast(Cast::IntToFloat), 1),
        _ if is_any("fptosi fptoui lrint llrint lround llround") => Callee::Op(Op::Cast(Cast::FloatToInt), 1),
        _ if is_any("fcmp fcmps") => Callee::Op(Op::Compare(Predicate::Other), 2),
        _ if is_any(IDENTITIES) => Callee::Op(Op::Identity, 1),
        _ if is_any(HINTS) => Callee::Ignored,
        _ if is_any(PASSIVE) => Callee::External(Behaviour::Passive(Writes::Nothing)),
        _ if !call.may_read() && !call.may_write() && is_integral(call.ty()) => {
            Callee::External(Behaviour::Arithmetic)
        }
        _ => Callee::External(unknown(call, Opacity::Instruction)),
    }
}

fn is_integral(ty: Type) -> bool {
    match ty.is_struct() {
        true => (0..ty.field_count()).all(|index| is_integral(ty.field(index))),
        false => ty.is_void() || ty.scalar().is_integer(),
    }
}

/// A function that ignores its variable arguments, and is given none, is as good as any other.
fn uses_variable_arguments(call: Value, function: Value) -> bool {
    let starts = |call: &Value| {
        call.called_function().is_some_and(|callee| callee.name().starts_with("llvm.va_start"))
    };
    function.value_type().is_variadic()
        && (call.argument_count() > function.parameter_count() || function.calls().iter().any(starts))
}
