//! Requests as users write them, and their translation into what the engine accepts.
//!
//! The engine differentiates a *root* that we make for each request: it takes every by-value input
//! through a pointer, calls the user's function, and stores the result through another. So however
//! an ABI splits or packs those values, their derivatives are just the shadows of some memory. A
//! *thunk* in place of the request fills that memory, calls the derivative, and collects the results.

mod arguments;
mod operands;
mod parameters;
pub mod pending;
mod results;
mod root;
mod split;
mod thunk;
mod trace;
mod wrappers;

pub use arguments::read;
pub use parameters::{Parameter, Register, parameters, result};
pub use root::{Description, build_root, describe};
pub use thunk::{Sweeps, dispatcher, install, thunk};
pub use trace::{in_own_space, is_marker, is_restricted, object_of, source_of};
pub use wrappers::{Unwrapper, is_direct, is_in_wrapper};

use crate::binding::{Module, Type, Value};
use enzyme_cc_engine::request::Mode;
use rustc_hash::FxHashSet;
use split::TAPE_SIZE;

/// Entry points of Enzyme's interface that are refused by name.
const NOT_OFFERED: &[&str] = &[
    "__enzyme_truncate",
    "__enzyme_error_estimate",
    "__enzyme_trace",
    "__enzyme_condition",
    "__enzyme_likelihood",
    "__enzyme_sample",
    "__enzyme_observe",
];

const ENTRIES: [(&str, Entry); 10] = [
    ("__enzyme_autodiff", Entry::Offered(Kind::Reverse)),
    ("__enzyme_fwddiff", Entry::Offered(Kind::Forward)),
    ("__enzyme_augmentfwd", Entry::Offered(Kind::FirstHalf)),
    ("__enzyme_reverse", Entry::Offered(Kind::SecondHalf)),
    ("__enzyme_fwdsplit", Entry::Offered(Kind::ForwardHalf)),
    ("__enzyme_batch", Entry::Offered(Kind::Batch)),
    ("__enzyme_augmentsize", Entry::TapeSize),
    ("__enzyme_virtualreverse", Entry::Identity),
    ("__enzyme_todense", Entry::View),
    ("__enzyme_post_sparse_todense", Entry::View),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Reverse,
    Forward,
    /// The forward sweep of a split request, and then either its reverse sweep or its tangents.
    FirstHalf,
    SecondHalf,
    ForwardHalf,
    /// No derivative, but the function on several inputs.
    Batch,
}

impl Kind {
    pub fn mode(self) -> Mode {
        match self {
            Kind::Reverse | Kind::FirstHalf | Kind::SecondHalf => Mode::Reverse,
            Kind::Forward | Kind::ForwardHalf | Kind::Batch => Mode::Forward,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Entry {
    Offered(Kind),
    TapeSize,
    /// A derivative finds its callees by their own addresses, so a function pointer is its own shadow.
    Identity,
    View,
    NotOffered(&'static str),
}

impl Entry {
    /// Names match by substring, which covers C++ mangling and users' suffixes.
    pub fn of(function: Value) -> Option<Entry> {
        let name = Some(function.name()).filter(|name| name.contains("__enzyme_"))?;
        let refused = NOT_OFFERED.iter().map(|&name| (name, Entry::NotOffered(name)));
        ENTRIES.into_iter().chain(refused).find(|entry| name.contains(entry.0)).map(|entry| entry.1)
    }
}

pub fn requests_in(function: Value) -> impl Iterator<Item = (Value, Entry)> {
    function.calls().into_iter().filter_map(|call| Some((call, Entry::of(call.called_function()?)?)))
}

/// What the request names as its function.
pub fn subject_of(call: Value) -> Option<Value> {
    call.arguments().nth(usize::from(call.result_in_memory().is_some())).map(source_of)
}

/// If the request's function is only known at run time, the keys of those that it may be.
pub fn keys_of_unknown_subject(module: Module, call: Value) -> Option<Vec<String>> {
    let Entry::Offered(kind) = Entry::of(call.called_function()?)? else { return None };
    let pointer = call.arguments().nth(usize::from(call.result_in_memory().is_some()))?;
    (pointer.ty().is_pointer() && !source_of(pointer).is_function())
        .then(|| arguments::shapes(module, call, kind))
}

/// In the order of the file.
pub fn requests(module: Module) -> Vec<(Value, Entry)> {
    let calls = module.functions().filter(|&function| Entry::of(function).is_some()).flat_map(Value::users);
    let callers: FxHashSet<Value> =
        calls.filter(|user| user.is_instruction()).map(|call| call.block().function()).collect();
    module.functions().filter(|function| callers.contains(function)).flat_map(requests_in).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Constant,
    /// By value, and its gradient is a result.
    Out,
    Duplicated,
    ShadowOnly,
}

impl Activity {
    fn has_shadows(self) -> bool {
        matches!(self, Activity::Duplicated | Activity::ShadowOnly)
    }
}

/// The operand that gives a split request's tape.
#[derive(Clone, Copy)]
pub enum Tape {
    Given(u32),
    /// The caller's memory, which holds it.
    In(u32),
}

/// Where a value is among the request's operands.
#[derive(Clone, Debug)]
pub enum Given {
    /// One operand for each of the parameter's registers.
    Registers(Vec<u32>),
    /// Behind a pointer, as a copy.
    Copy(u32),
    /// Behind a pointer that the caller can see through.
    Reference(u32),
    /// So many strides after a pointer. For a value that is no pointer itself, that is its address.
    Strided { first: u32, stride: u32, lane: u32 },
}

pub struct Argument {
    pub parameter: Parameter,
    pub activity: Activity,
    pub primal: Given,
    /// One for each direction. In a batch these are the argument's values, unless all calls share one.
    pub shadows: Vec<Given>,
    /// A function that is passed by name, and so can be called directly.
    pub known_function: Option<Value>,
    /// It is a Fortran array's descriptor.
    pub is_descriptor: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Returned {
    pub ty: Type,
    pub is_active: bool,
    /// The value itself is wanted.
    pub is_wanted: bool,
}

pub struct Request {
    pub call: Value,
    pub kind: Kind,
    pub function: Value,
    pub width: u32,
    pub arguments: Vec<Argument>,
    /// Absent if the function returns nothing, or nothing that matters.
    pub returned: Option<Returned>,
    /// The result, if the caller seeds it, and its seed for each direction.
    pub seeds: Option<(Parameter, Vec<Given>)>,
    pub tape: Option<Tape>,
    pub keeps_tape: bool,
    pub strong_zero: bool,
    pub runtime_activity: bool,
}
