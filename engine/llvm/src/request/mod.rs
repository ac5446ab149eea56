//! Requests as users write them, and their translation into what the engine accepts.
//!
//! The engine differentiates a *root* that we make for each request: it takes every by-value input
//! through a pointer, calls the user's function, and stores the result through another. So however
//! an ABI splits or packs those values, their derivatives are just the shadows of some memory. A
//! *thunk* in place of the request fills that memory, calls the derivative, and collects the results.

mod arguments;
mod parameters;
pub mod pending;
mod results;
mod root;
mod thunk;
mod trace;
mod wrappers;

pub use arguments::read;
pub use root::{Description, build_root, describe};
pub use thunk::{dispatcher, install, thunk};
pub use trace::{is_marker, object_of, source_of};
pub use wrappers::{Unwrapper, is_in_wrapper};

use crate::binding::{Module, Type, Value};
use enzyme_cc_engine::request::Mode;
use parameters::Parameter;
use rustc_hash::FxHashSet;

/// Entry points of Enzyme's interface that are refused by name.
const NOT_OFFERED: &[&str] = &[
    "__enzyme_augmentfwd",
    "__enzyme_augmentsize",
    "__enzyme_reverse",
    "__enzyme_fwdsplit",
    "__enzyme_batch",
    "__enzyme_todense",
    "__enzyme_post_sparse_todense",
    "__enzyme_truncate",
    "__enzyme_error_estimate",
    "__enzyme_trace",
    "__enzyme_condition",
    "__enzyme_likelihood",
    "__enzyme_sample",
    "__enzyme_observe",
    "__enzyme_call_inactive",
    "__enzyme_iter",
];

#[derive(Clone, Copy)]
pub enum Entry {
    Offered(Mode),
    /// `__enzyme_virtualreverse`. A derivative finds its callees by their own addresses, so it changes nothing.
    Identity,
    NotOffered(&'static str),
}

impl Entry {
    /// Names match by substring, which covers C++ mangling and users' suffixes.
    pub fn of(function: Value) -> Option<Entry> {
        let name = function.name();
        match name.contains("__enzyme_") {
            false => None,
            true if name.contains("__enzyme_autodiff") => Some(Entry::Offered(Mode::Reverse)),
            true if name.contains("__enzyme_fwddiff") => Some(Entry::Offered(Mode::Forward)),
            true if name.contains("__enzyme_virtualreverse") => Some(Entry::Identity),
            true => {
                NOT_OFFERED.iter().find(|entry| name.contains(**entry)).map(|entry| Entry::NotOffered(entry))
            }
        }
    }
}

pub fn requests_in(function: Value) -> impl Iterator<Item = (Value, Entry)> {
    function.calls().into_iter().filter_map(|call| Some((call, Entry::of(call.called_function()?)?)))
}

/// What the request names as its function.
pub fn subject_of(call: Value) -> Option<Value> {
    call.arguments().nth(usize::from(call.result_in_memory().is_some())).map(source_of)
}

/// If the request's function is only known at run time, the key of those that it may be.
pub fn key_of_unknown_subject(call: Value) -> Option<String> {
    let Entry::Offered(mode) = Entry::of(call.called_function()?)? else { return None };
    let pointer = call.arguments().nth(usize::from(call.result_in_memory().is_some()))?;
    (pointer.ty().is_pointer() && !source_of(pointer).is_function()).then(|| arguments::shape(call, mode))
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

/// Where a value is among the request's operands.
#[derive(Clone, Debug)]
pub enum Given {
    /// One operand for each of the parameter's registers.
    Registers(Vec<u32>),
    /// Behind a pointer, as a copy.
    Copy(u32),
    /// Behind a pointer that the caller can see through.
    Reference(u32),
}

pub struct Argument {
    pub parameter: Parameter,
    pub activity: Activity,
    pub primal: Given,
    pub shadow: Option<Given>,
    /// A function that is passed by name, and so can be called directly.
    pub known_function: Option<Value>,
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
    pub mode: Mode,
    pub function: Value,
    pub arguments: Vec<Argument>,
    /// Absent if the function returns nothing, or nothing that matters.
    pub returned: Option<Returned>,
    /// The seed of a result that is returned in memory.
    pub seed: Option<Given>,
    pub strong_zero: bool,
    pub runtime_activity: bool,
}
