//! Rust: what rustc's code needs before it is prepared like any other.
//!
//! Its requests always wait for the link, because a crate's code is spread over many modules, and that of
//! the standard library is in yet others.

pub mod allocator;
pub mod amendments;
pub mod layouts;
pub mod library;
pub mod simplify;
pub mod vtables;

use crate::binding::{Module, Value};
use crate::inspect::entries::{is_entry_of_the_crate, requests, subject_of};
use crate::inspect::names::rust::demangle;

/// The attribute of each function that rustc has compiled.
const LANGUAGE: &str = "enzyme.rust";

pub fn is_rust(function: Value) -> bool {
    function.attributes().string(LANGUAGE).is_some()
}

/// Notes what only rustc's own output shows, before it is merged with other code.
pub fn mark(module: Module) {
    for function in module.functions().filter(|function| !function.is_declaration()) {
        function.attributes().set_string(LANGUAGE, "");
    }
    vtables::mark(module);
    specialise_catches(module);
    requests(module).into_iter().for_each(|(request, _)| describe(module, request));
}

/// `catch_unwind` hands its closures to a helper, whose calls through pointers would lead to any function of their types.
fn specialise_catches(module: Module) {
    let Some(helper) = module.function("__rust_try") else { return };
    for call in helper.users().into_iter().filter(|user| user.called_function() == Some(helper)) {
        let own = helper.clone_function();
        for (index, closure) in (0..).zip(call.arguments()).filter(|(_, it)| it.is_function()) {
            own.parameter(index).replace_with(closure);
        }
        call.set_callee(own);
    }
}

/// The crate's addresses all come from references, so what is written through one is reached through no other.
fn describe(module: Module, request: Value) {
    let Some(subject) = subject_of(request).filter(|it| it.is_function() && !it.is_declaration()) else {
        return;
    };
    layouts::note_pointees(module, subject);
    if is_entry_of_the_crate(request.callee()) {
        for function in [subject, request.block().function()] {
            let addresses =
                (0..function.parameter_count()).filter(|&index| function.parameter(index).ty().is_pointer());
            addresses.for_each(|index| function.parameter_attributes(index).add(&["noalias"]));
        }
    }
}

/// Rewrites the standard library's allocations and checks, once all that the requests reach is in the module.
pub fn prepare(module: Module) {
    allocator::rewrite(module);
    for function in module.functions() {
        let Some(path) = demangle(&function.name()) else { continue };
        if library::is_mere_check(&path) {
            let calls = function.users().into_iter().filter(|user| user.called_function() == Some(function));
            calls.for_each(Value::erase_call);
        } else if library::erases_types(&path) && !function.is_declaration() {
            function.attributes().remove(&["noinline"]);
            function.attributes().add(&["alwaysinline"]);
        }
    }
}
