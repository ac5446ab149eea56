//! Requests that wait for the link.
//!
//! Without its function's body, a request cannot even be read: only the body tells how a struct was
//! split into registers. So the whole call is kept, with all its operands, and leads to an undefined
//! symbol. The link reads the request from the file's bitcode, and defines that symbol as its thunk.
//!
//! A view cannot be passed to another object, so a function that makes views waits as a whole, under the number of its
//! first view.

use crate::binding::{Builder, Linkage, Module, Type, TypeKind, Value};
use crate::inspect::entries::{Entry, requests};

const NUMBER: &str = "enzyme.request";

/// Numbers the requests, so that the link can find each in the bitcode. Returns how many there are.
pub fn number_all(module: Module) -> usize {
    let requests = requests(module);
    for (number, (call, _)) in (0..).zip(&requests) {
        call.set_metadata(module.metadata_kind(NUMBER), Some(module.metadata_node(&[module.word(number)])));
    }
    requests.len()
}

pub fn number_of(module: Module, request: Value) -> Option<usize> {
    Some(request.metadata(module.metadata_kind(NUMBER))?.operand(0).as_int()? as usize)
}

/// The type of a request's thunk. A struct in memory is passed by its address.
pub(super) fn signature(module: Module, request: Value) -> Type {
    for (index, operand) in (0..).zip(request.arguments()) {
        if operand.ty().kind() == TypeKind::LLVMMetadataTypeKind {
            request.set_operand(index, module.word(0));
        }
    }
    request.ty().function(&request.arguments().map(Value::ty).collect::<Vec<_>>())
}

pub(super) fn redirect(request: Value, thunk: Value) {
    for index in 0..request.argument_count() {
        request.parameter_attributes(index).remove(&["byval", "sret"]);
    }
    request.attributes().remove(&["memory"]);
    request.set_callee(thunk);
}

/// The symbol is hidden, so that not even a shared library can be made without it.
pub fn defer(module: Module, request: Value, symbol: &str) {
    if is_view(request) {
        return defer_function(module, request.block().function(), symbol);
    }
    let thunk = module.add_function(symbol, signature(module, request), Linkage::LLVMExternalLinkage);
    thunk.hide(Linkage::LLVMExternalLinkage);
    redirect(request, thunk);
}

pub fn is_view(request: Value) -> bool {
    matches!(request.called_function().and_then(Entry::of), Some(Entry::View))
}

fn defer_function(module: Module, function: Value, symbol: &str) {
    let later = function.clone_function();
    later.delete_body();
    later.set_name(symbol);
    later.hide(Linkage::LLVMExternalLinkage);
    let start = function.first_block().and_then(|entry| entry.first()).expect("it holds a view");
    let builder = Builder::at_end(module, start.block());
    builder.open_before(start);
    let call = builder.call(later, &function.parameters().collect::<Vec<_>>());
    call.take_convention_of(later);
    builder.ret_result_of(call);
    function.remove_unreachable_blocks();
}
