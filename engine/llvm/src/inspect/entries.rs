//! Finds the calls of Enzyme's entry points.

use super::trace::source_of;
use crate::binding::{Module, Value};
use enzyme_cc_ad::request::Mode;
use rustc_hash::FxHashSet;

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

/// In the order of the file.
pub fn requests(module: Module) -> Vec<(Value, Entry)> {
    let calls = module.functions().filter(|&function| Entry::of(function).is_some()).flat_map(Value::users);
    let callers: FxHashSet<Value> =
        calls.filter(|user| user.is_instruction()).map(|call| call.block().function()).collect();
    module.functions().filter(|function| callers.contains(function)).flat_map(requests_in).collect()
}

pub fn has_requests_in(module: Module) -> bool {
    module.functions().any(|function| Entry::of(function).is_some() && function.is_used())
}

/// Only the crate `enzyme-autodiff` calls these.
pub fn is_entry_of_the_crate(function: Value) -> bool {
    matches!(&*function.name(), "__enzyme_autodiff_rust" | "__enzyme_fwddiff_rust")
}
