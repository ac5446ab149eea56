//! What a refusal says to someone who writes Rust.

use crate::binding::{Location, Value};
use enzyme_cc_engine::ir::external::Opacity;
use enzyme_cc_engine::refusal::Reason;

const MARK_INACTIVE: &str = "if no derivative flows through it, call it within `enzyme_autodiff::inactive`";

/// The crate makes the requests, and does so in its own files.
fn is_of_the_crate(request: Value) -> bool {
    request.called_function().is_some_and(super::is_entry_of_the_crate)
}

/// Leaves out the calls within the standard library and the crate. Returns where the user has made the request.
pub fn keep_users_calls(request: Value, chain: &mut Vec<Location>) -> Option<Location> {
    let Some(own) = request.location().filter(|_| is_of_the_crate(request)) else {
        return request.location();
    };
    let is_users = |place: &Location| {
        let file = place.file();
        let is_standard = file.starts_with("/rustc")
            || file.starts_with("/rust/deps")
            || file.to_string_lossy().contains("/rustlib/src/");
        !is_standard && file.parent() != own.file().parent()
    };
    if chain.iter().any(is_users) {
        chain.retain(is_users);
    }
    chain.last().copied().or(Some(own))
}

/// Absent where the advice for C will do.
pub fn remedy(request: Value, reason: &Reason) -> Option<String> {
    is_of_the_crate(request).then_some(())?;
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
        Reason::StoredInConstant
        | Reason::StoredNowhere
        | Reason::PointerInConstant
        | Reason::GlobalThroughPointer(_) => {
            "make that memory within the function, or pass it as a `Duplicated` or `Dual` argument".into()
        }
        _ => return None,
    })
}
