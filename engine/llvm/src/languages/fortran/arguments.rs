//! The arguments of the requests that go through the module `enzyme`.
//!
//! Its interface takes each by a descriptor, in case the function wants one. This turns them into the addresses that any
//! other request passes. Such an address remembers its descriptor.

use super::descriptors::{ADDRESS_IN, contents, is_descriptor, kind_of, member, original_of, rank};
use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::{Builder, Module, Value};

/// What follows the generic name in those of its specific procedures.
pub const SPECIFIC: &str = "with_";

/// The byte of a descriptor that holds the size of its elements.
const SIZE_AT: u64 = 8;

pub fn unwrap(module: Module, request: Value) {
    let (builder, pointer) = (Builder::before(module, request), module.pointer(0));
    let mut given: Vec<Value> = request.arguments().collect();
    while given.last() == Some(&pointer.zero()) {
        given.pop();
    }
    let (name, mut lengths) = (request.callee().name(), Vec::new());
    let procedures: Vec<usize> = name.split('_').filter_map(|word| word.parse().ok()).collect();
    let unwrap = |(index, descriptor): (usize, Value)| {
        if procedures.contains(&index) {
            return descriptor;
        }
        let kind = kind_of(module, descriptor);
        if kind.is_some_and(|kind| kind.is_text()) {
            lengths.push(builder.load(module.int(64), builder.offset(descriptor, SIZE_AT)));
        }
        let scalar = contents(descriptor).filter(|it| is_descriptor(it.ty()) && rank(it.ty()) == 0);
        if let Some(address) = scalar
            .filter(|_| kind.is_some_and(|kind| kind.scalars(module).is_some()))
            .and_then(|it| member(it, 0))
        {
            return address;
        }
        // What is absent or not allocated has no descriptor.
        let source = original_of(descriptor).unwrap_or_else(|| {
            let nothing = module.add_constant("enzyme.absent", module.int(64).array(8).zero());
            builder.select(builder.compare_ints(LLVMIntEQ, descriptor, pointer.zero()), nothing, descriptor)
        });
        let address_in = module.function(ADDRESS_IN).unwrap_or_else(|| {
            let (function, body) = Builder::function(
                module,
                ADDRESS_IN,
                pointer.function(&[pointer]),
                request.block().function(),
            );
            body.ret(Some(body.load(pointer, function.parameter(0))));
            function
        });
        builder.call(address_in, &[source])
    };
    let mut operands: Vec<Value> = given.into_iter().enumerate().map(unwrap).collect();
    operands.extend(lengths);
    let ty = request.ty().function(&operands.iter().map(|operand| operand.ty()).collect::<Vec<_>>());
    request.erase_in_favour_of(builder.call_as(ty, request.callee(), &operands));
}

/// The descriptor of a request's operand, if that has come through the module.
pub fn descriptor_of(operand: Value) -> Option<Value> {
    operand.calls_name_starting(ADDRESS_IN).then(|| operand.operand(0))
}
