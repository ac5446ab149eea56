//! Libraries whose derivatives are made at run time, by the hooks in `engine/runtime/c/libraries/`.
//!
//! A call of a known routine runs as it is, and is followed by its *hook*, which is told the shadows. Where a hook cannot
//! serve, a *model* in C takes the call's place. A call with other types than its signature has is an unknown call.
//!
//! A library is a table of signatures, with a letter for each parameter:
//!
//! | Letter | Parameter |
//! |---|---|
//! | `i`, `o` | Integers or handles that are read, or written |
//! | `q` | The size of work space, which is a query if it is -1 |
//! | `s`, `x` | One number that is read, or one real number. C passes a real one by value |
//! | `r`, `w`, `u` | An array that is read, written, or both |
//! | `=`, `~` | One number that is returned, or one real number |
//! | `g`, `p` | One number behind a pointer, which is read, or written |

mod blas;
mod cublas;
pub mod eigen;
pub mod fftw;
mod hooks;
pub mod models;
mod mpi;
mod special;
pub mod step_sizes;

use crate::binding::{Builder, Module, Type, Value};
use crate::inspect::annotations::{Annotations, INACTIVE_CALL};
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_runtime::abi::Spelling;

/// The attribute of a function that calls the routine of that name, and has all its floats behind pointers.
const BOXED: &str = "enzyme.boxed";

/// The letters of a result.
const RETURNED: [char; 2] = ['=', '~'];

pub struct Routine {
    letters: String,
    spelling: Spelling,
    /// Absent if each call names the type.
    kind: Option<FloatKind>,
    is_complex: bool,
    /// It reports failure as LAPACK does.
    has_status: bool,
    /// The runtime routine of its hook, and one that this takes as a last argument.
    rule: Option<String>,
    library: Option<String>,
    bitcode: &'static [u8],
    /// The runtime routine that computes what it does, with its bitcode.
    model: Option<(String, &'static [u8])>,
}

/// The bitcode that a module with this function needs, for hooks or else for models.
pub fn bitcode_for(function: Value, needs_models: bool) -> Vec<&'static [u8]> {
    let symbol = function.name();
    if function.is_declaration()
        && let Some(bitcode) = fftw::bitcode_for(&symbol)
    {
        return vec![bitcode];
    }
    let declared = routine_named(&symbol).filter(|_| function.is_declaration());
    let is_decomposition = declared.is_none() && eigen::is_decomposition(function);
    let Some(routine) = declared.or_else(|| eigen::routine_for(function)) else {
        return if special::is_special(function) { vec![special::BITCODE] } else { Vec::new() };
    };
    let models = routine.model.filter(|_| needs_models || is_decomposition || routine.rule.is_none());
    models.into_iter().map(|model| model.1).chain([routine.bitcode]).collect()
}

/// Gives the function's calls of libraries the forms that their rules need.
pub fn rewrite_calls(module: Module, runtime: &Runtime, annotations: &Annotations, function: Value) {
    if !module.is_device() {
        special::attach_formulas(module, runtime, annotations, function);
        fftw::follow_plans(module, function);
        mpi::show_remembered_memory(module, function);
    }
}

pub fn routine_named(symbol: &str) -> Option<Routine> {
    blas::routine(symbol)
        .or_else(|| fftw::routine(symbol))
        .or_else(|| cublas::routine(symbol))
        .or_else(|| mpi::routine(symbol))
        .or_else(|| meeting(symbol))
}

/// A meeting of threads is a message without buffers.
fn meeting(symbol: &str) -> Option<Routine> {
    (symbol.strip_prefix(PREFIX) == Some("meet")).then(|| Routine {
        letters: "iii".into(),
        spelling: Spelling::C,
        kind: None,
        is_complex: false,
        has_status: false,
        rule: Some("meeting".into()),
        library: None,
        bitcode: &[],
        model: None,
    })
}

/// The routine that a call reaches, unless the program defines that or passes other types.
pub fn routine_of(call: Value) -> Option<Routine> {
    let function = call.called_function()?;
    if let Some(name) = function.attributes().string(BOXED) {
        return routine_named(&name);
    }
    let routine = routine_named(&function.name())
        .filter(|_| function.is_declaration() || function.name().starts_with(PREFIX))?;
    let is_real = |ty: Type| ty.is_float() && Some(ty.print()) == routine.kind.map(spell);
    let fits = |(letter, ty): (char, Type)| match letter {
        '=' if routine.is_complex => {
            (ty.is_vector() && is_real(ty.element())) || (ty.is_struct() && is_real(ty.field(0)))
        }
        '=' | '~' => is_real(ty),
        _ if routine.spelling == Spelling::Fortran => ty.is_pointer(),
        's' if routine.is_complex || routine.spelling == Spelling::Strided => ty.is_pointer(),
        's' | 'x' => is_real(ty),
        'i' | 'q' | 'n' | 't' => ty.is_integer() || ty.is_pointer(),
        _ => ty.is_pointer(),
    };
    // Fortran adds the lengths of strings, and C may leave them out.
    let count = routine.letters.trim_end_matches(RETURNED).len();
    let types = call.arguments().take(count).map(Value::ty).chain([call.ty()]);
    let has_all = call.argument_count() as usize == count
        || (routine.spelling == Spelling::Fortran && call.argument_count() as usize > count);
    (has_all && routine.letters.chars().zip(types).all(fits)).then_some(routine)
}

fn runtime_routine(module: Module, name: &str) -> Value {
    module.function(&format!("{PREFIX}{name}")).unwrap_or_else(|| panic!("`{name}` is not linked"))
}

fn spell(kind: FloatKind) -> String {
    if kind == FloatKind::Single { "float" } else { "double" }.into()
}

/// Moves the floats that the function's calls pass by value into memory.
pub fn box_numbers(module: Module, annotations: &Annotations, function: Value) {
    for call in function.calls() {
        let has_floats = call.arguments().any(|value| value.ty().is_float()) || returns_number(call);
        let Some(routine) = has_floats.then(|| routine_of(call)).flatten() else { continue };
        if annotations.is_opaque(call.callee()) || call.attributes().string(INACTIVE_CALL).is_some() {
            continue;
        }
        let call = call.without_unwinding();
        let (builder, start) =
            (Builder::before(module, call), function.instructions().next().expect("it has a call"));
        let slot = |ty: Type| Builder::before(module, start).alloca(ty);
        let pass = |operand: Value| {
            if operand.ty().is_float() {
                builder.store(operand, slot(operand.ty())).operand(1)
            } else {
                operand
            }
        };
        let mut operands: Vec<Value> = call.arguments().map(pass).collect();
        let result = routine.letters.ends_with(RETURNED).then(|| slot(call.ty()));
        operands.extend(result);
        let boxed = builder.call(boxed(module, call, &operands), &operands);
        if !call.ty().is_void() {
            call.replace_with(result.map_or(boxed, |result| builder.load(call.ty(), result)));
        }
        call.erase();
    }
}

fn returns_number(call: Value) -> bool {
    call.ty().scalar().is_float() || call.ty().is_struct()
}

fn boxed(module: Module, call: Value, operands: &[Value]) -> Value {
    let (name, returns_float) = (call.callee().name(), returns_number(call));
    let result = if returns_float { module.void() } else { call.ty() };
    let ty = result.function(&operands.iter().map(|operand| operand.ty()).collect::<Vec<_>>());
    let (function, builder) =
        Builder::function(module, &format!("{name}.boxed"), ty, call.block().function());
    function.attributes().set_string(BOXED, &name);
    function.attributes().add(&["nounwind"]);
    let unbox = |(own, passed): (Value, Value)| {
        if own.ty().is_float() { builder.load(own.ty(), passed) } else { passed }
    };
    let arguments: Vec<Value> = call.arguments().zip(function.parameters()).map(unbox).collect();
    let returned = builder.call_as(call.called_type(), call.callee(), &arguments);
    if returns_float {
        builder.store(returned, function.parameter(call.argument_count()));
    }
    builder.ret(Some(returned).filter(|_| !result.is_void()));
    function
}

/// How messages refer to the function.
pub fn name_of(function: Value) -> String {
    let name = function.attributes().string(BOXED).unwrap_or_else(|| function.name());
    match name.split_once("blas_strided_") {
        Some((_, operation)) => format!("matrix {operation}"),
        None if meeting(&name).is_some() => "the threads' library".into(),
        None if name.ends_with("fft_execute_on") => "fftw_execute".into(),
        None => name.into_owned(),
    }
}
