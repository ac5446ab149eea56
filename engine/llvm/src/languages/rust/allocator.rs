//! Gives Rust's global allocator the contract of C's: deallocation accepts a null pointer, and reallocation becomes an
//! allocation, a copy and a deallocation.

use crate::binding::IntPredicate::{LLVMIntNE, LLVMIntULT};
use crate::binding::{Builder, Linkage, Module, Value};
use crate::effects::rust::ALLOCATOR;
use crate::inspect::names::rust::demangle;

/// Like `free`, and unlike `dealloc`, it takes a null pointer, which a shadow may be.
pub const FREE: &str = "enzyme.rust.free";

/// Its calls are replaced, so its body is not wanted.
pub fn is_replaced(symbol: &str) -> bool {
    demangle(symbol).is_some_and(|path| path.starts_with(ALLOCATOR))
}

pub fn rewrite(module: Module) {
    let find = |name: &str| {
        let is_it =
            |symbol: &str| symbol.ends_with(name) && demangle(symbol) == Some(format!("{ALLOCATOR}{name}"));
        module.functions().find(|function| is_it(&function.name()))
    };
    // A module need not declare each function of the allocator, but their symbols differ only in the last name.
    let sibling = |known: Value, name: &str, ty| {
        let symbol = known.name();
        let start =
            symbol.rfind("___rust_").map(|at| symbol[..at].trim_end_matches(|it: char| it.is_ascii_digit()));
        module.declare(
            &format!("{}{}___rust_{name}", start.unwrap_or_default(), "__rust_".len() + name.len()),
            ty,
        )
    };
    let (pointer, word, realloc) = (module.pointer(0), module.int(64), find("realloc"));
    let Some(known) = realloc.or_else(|| find("dealloc")) else { return };
    let dealloc = sibling(known, "dealloc", module.void().function(&[pointer, word, word]));
    let free = replace(module, dealloc, FREE, |builder, end, [block, size, align]| {
        builder.only_if(end, is_present(builder, block), || {
            builder.call(dealloc, &[block, size, align]);
        });
    });
    let Some(realloc) = realloc else { return };
    let alloc = sibling(known, "alloc", pointer.function(&[word, word]));
    alloc.attributes().add(&["nounwind"]);
    let model = replace(module, realloc, "enzyme.rust.realloc", |builder, end, [old, held, align, size]| {
        let block = builder.call(alloc, &[size, align]);
        end.set_operand(0, block);
        builder.only_if(end, is_present(builder, block), || {
            builder.copy(
                block,
                1,
                old,
                1,
                builder.select(builder.compare_ints(LLVMIntULT, held, size), held, size),
            );
            builder.call(free, &[old, held, align]);
        });
    });
    model.attributes().add(&["alwaysinline"]);
}

fn is_present(builder: &Builder, block: Value) -> Value {
    builder.compare_ints(LLVMIntNE, block, block.ty().zero())
}

/// Leads the calls of a function to a new one. `body` gets that one's return and its parameters.
fn replace<const N: usize>(
    module: Module,
    old: Value,
    name: &str,
    body: impl FnOnce(&Builder, Value, [Value; N]),
) -> Value {
    let new = module.add_function(name, old.value_type(), Linkage::LLVMInternalLinkage);
    new.attributes().add(&["nounwind"]);
    for call in old.users().into_iter().filter(|user| user.called_function() == Some(old)) {
        call.set_callee(new);
    }
    let result = Some(old.value_type().result()).filter(|ty| !ty.is_void());
    let end = Builder::at_end(module, new.add_block()).ret(result.map(|ty| ty.zero()));
    body(&Builder::before(module, end), end, std::array::from_fn(|index| new.parameter(index as u32)));
    new
}
