//! What a refusal says to someone who writes Rust.

use crate::binding::{Location, Value};
use enzyme_cc_ad::diagnose::refusal::Reason;
use enzyme_cc_ad::ir::external::Opacity;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

const MARK_INACTIVE: &str = "if no derivative flows through it, call it within `enzyme_autodiff::inactive`";

/// The crate makes the requests, and does so in its own files.
pub fn is_of_the_crate(request: Value) -> bool {
    request.called_function().is_some_and(crate::inspect::entries::is_entry_of_the_crate)
}

pub fn is_in_standard_library(place: Location) -> bool {
    let file = place.file();
    file.starts_with("/rustc")
        || file.starts_with("/rust/deps")
        || file.to_string_lossy().contains("/rustlib/src/")
}

/// `own` is a place within the crate.
fn is_users(own: Location, place: Location) -> bool {
    !is_in_standard_library(place) && place.file().parent() != own.file().parent()
}

/// The first of the user's lines that a request of the crate's reaches from its function.
pub fn users_start(request: Value, function: Value) -> Option<Location> {
    let own = request.location().filter(|_| is_of_the_crate(request))?;
    let (mut pending, mut seen) = (VecDeque::from([function]), FxHashSet::default());
    while let Some(function) = pending.pop_front() {
        let outermost =
            |place: Location| place.with_callers().filter(|&it| it.line() > 0 && is_users(own, it)).last();
        if let Some(start) = function.instructions().filter_map(Value::location).find_map(outermost) {
            return Some(start);
        }
        pending
            .extend(function.instructions().filter_map(Value::called_function).filter(|&it| seen.insert(it)));
    }
    None
}

/// Leaves out the calls within the standard library and the crate. Returns where the user has made the request.
pub fn keep_users_calls(request: Value, chain: &mut Vec<Location>) -> Option<Location> {
    let Some(own) = request.location().filter(|_| is_of_the_crate(request)) else {
        return request.location();
    };
    let is_users = |place: &Location| is_users(own, *place);
    if chain.iter().any(is_users) {
        chain.retain(is_users);
    }
    chain.last().copied().or(Some(own))
}

/// Absent where the advice for C will do.
pub fn remedy(request: Value, reason: &Reason) -> Option<String> {
    if !is_of_the_crate(request) {
        return None;
    }
    Some(match reason {
        Reason::Opaque { name, .. } if name.starts_with("std::") || name.starts_with("<std::") => {
            format!(
                "keep threads, panics' payloads and lazy statics apart from active values; or, {MARK_INACTIVE}"
            )
        }
        Reason::Opaque { why: Opacity::NoBody | Opacity::Replaceable, .. } => {
            format!(
                "write it in Rust, or have a build script compile it through the `cc` crate; or, {MARK_INACTIVE}"
            )
        }
        Reason::Opaque { why: Opacity::Indirect | Opacity::OtherTarget, .. } => {
            format!("call it directly, or through a generic parameter; or, {MARK_INACTIVE}")
        }
        Reason::BitArithmetic | Reason::Reinterpreted => {
            format!("use the methods of floats in place of `to_bits` and `from_bits`; or, {MARK_INACTIVE}")
        }
        Reason::UnknownType | Reason::ConflictingTypes => "copy the fields one by one".into(),
        Reason::StoredInConstant | Reason::GlobalThroughPointer(_) => {
            "make that memory within the function, or pass it as a `Duplicated` or `Dual` argument".into()
        }
        _ => return None,
    })
}
