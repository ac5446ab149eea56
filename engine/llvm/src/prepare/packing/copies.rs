//! Retypes the copies that move floats as integers. CUDA's `__half` is a record of one, and `int4` is the idiom for 128 bits.
//!
//! Memory holds floats of one type if all that indexes it says so, or if it is copied to or from such memory.

use super::{Bits, Unpacker, is_plain};
use crate::binding::Opcode::{LLVMGetElementPtr, LLVMLoad, LLVMStore};
use crate::binding::{Builder, Module, Type, Value};
use crate::inspect::trace::{closure, object_of};
use enzyme_cc_ad::ir::FloatKind;
use rustc_hash::FxHashMap;

/// A store of integers, and the loads that they come from; or a `memcpy`, which is its own source.
struct Copy {
    store: Value,
    sources: Vec<Value>,
}

/// The type of all its scalars, or `void` if they differ. Absent for the types that stand for any bytes.
fn element_of(module: Module, ty: Type) -> Option<Type> {
    let name = ty.is_struct().then(|| ty.struct_name()).flatten().unwrap_or_default();
    match name.trim_start_matches("struct.").trim_end_matches("_raw") {
        "__half" | "__half2" => Some(module.float(FloatKind::Half)),
        "__nv_bfloat16" | "__nv_bfloat162" => Some(module.float(FloatKind::BFloat)),
        "int2" | "int4" | "uint2" | "uint4" => None,
        _ if ty.is_array() || ty.is_vector() => element_of(module, ty.element()),
        _ if ty.is_struct() => {
            let fields = (0..ty.field_count())
                .map(|index| element_of(module, ty.field(index)).unwrap_or(module.void()));
            agreed(module, fields)
        }
        _ => Some(ty).filter(|&ty| ty != module.int(8)),
    }
}

fn agreed(module: Module, types: impl Iterator<Item = Type>) -> Option<Type> {
    types.reduce(|one, other| if one == other { one } else { module.void() })
}

/// The store of each copy that moves floats, with their type.
fn of_floats(module: Module, function: Value, copies: &[Copy]) -> Vec<(Value, Type)> {
    let object = |address: Value| object_of(module, address).0;
    let mut indexed: FxHashMap<Value, Vec<Type>> = FxHashMap::default();
    for indexing in function.instructions().filter(|it| it.is(LLVMGetElementPtr)) {
        indexed.entry(object(indexing)).or_default().extend(element_of(module, indexing.indexed_type()));
    }
    let ends = |copy: &Copy| -> Vec<Value> {
        if copy.store.is_call() {
            return copy.store.arguments().take(2).map(object).collect();
        }
        let loads = copy.sources.iter().filter(|source| source.is(LLVMLoad));
        loads.map(|load| load.operand(0)).chain([copy.store.operand(1)]).map(object).collect()
    };
    let all: Vec<Vec<Value>> = copies.iter().map(ends).collect();
    let partners =
        |object: Value| all.iter().filter(|ends| ends.contains(&object)).flatten().copied().collect();
    let typed = |(copy, ends): (&Copy, &Vec<Value>)| {
        let types = closure(ends.iter().copied(), partners).into_iter().filter_map(|it| indexed.get(&it));
        Some((copy.store, agreed(module, types.flatten().copied()).filter(|ty| ty.is_float())?))
    };
    copies.iter().zip(&all).filter_map(typed).collect()
}

/// That of a `memcpy` or a `memmove` which is small enough to become loads and stores.
fn size_of_copy(call: Value) -> Option<u64> {
    let is_copy = ["llvm.memcpy", "llvm.memmove"].iter().any(|start| call.calls_name_starting(start));
    is_copy.then(|| call.operand(2).as_int()).flatten().filter(|&size| size <= 128).map(|size| size as u64)
}

impl Unpacker<'_> {
    pub(super) fn split_copies(&mut self) {
        let copy = |store: Value| {
            let value = Some(store.operand(0))
                .filter(|it| it.ty().scalar().is_integer() && self.width(it.ty()) >= 16)?;
            let sources =
                closure([self.origin(Bits { of: value, start: 0, count: 16 })], |it| self.choices(it));
            let sources: Vec<Value> =
                sources.into_iter().filter(|&it| self.choices(it).is_empty()).map(|it| it.of).collect();
            sources.iter().all(|it| it.is(LLVMLoad) || it.is_constant()).then_some(Copy { store, sources })
        };
        let stores = self.function.instructions().filter(|&it| it.is(LLVMStore) && is_plain(it));
        let blocks = self.function.calls().into_iter().filter(|&call| size_of_copy(call).is_some());
        let blocks = blocks.map(|store| Copy { store, sources: Vec::new() });
        let all: Vec<Copy> = stores.filter_map(copy).chain(blocks).collect();
        let size =
            |store: Value| size_of_copy(store).unwrap_or_else(|| self.module.size_of(store.operand(0).ty()));
        // Sixteen bits of no known type may still be a `__half`, whose member is an integer to the compiler.
        for copy in all.iter().filter(|copy| size(copy.store) == 2) {
            let accesses = copy.sources.iter().chain([&copy.store]).filter(|it| it.is_instruction());
            accesses.for_each(|it| {
                ["tbaa", "tbaa.struct"]
                    .map(|kind| self.module.metadata_kind(kind))
                    .into_iter()
                    .for_each(|kind| it.set_metadata(kind, None))
            });
        }
        for (store, ty) in of_floats(self.module, self.function, &all) {
            if let Some(size) = size_of_copy(store) {
                self.copy_lanes(store, size, ty);
                continue;
            }
            let (of, count) = (store.operand(0), self.width(ty));
            let lanes = (0..self.width(of.ty()))
                .step_by(count as usize)
                .map(|start| (Bits { of, start, count }, Some(ty)));
            if self.width(of.ty()).is_multiple_of(count) {
                self.store_lanes(store, lanes.collect());
            }
        }
    }

    fn copy_lanes(&self, copy: Value, size: u64, ty: Type) {
        let (builder, step) = (Builder::before(self.module, copy), self.module.size_of(ty));
        if !size.is_multiple_of(step) {
            return;
        }
        let aligned = |access: Value, side: u32, offset: u64| {
            access.set_align(
                1 << (copy.parameter_attributes(side).align().max(1) | offset as u32).trailing_zeros(),
            );
            access
        };
        let load =
            |offset| (offset, aligned(builder.load(ty, builder.offset(copy.operand(1), offset)), 1, offset));
        for (offset, lane) in (0..size).step_by(step as usize).map(load).collect::<Vec<_>>() {
            aligned(builder.store(lane, builder.offset(copy.operand(0), offset)), 0, offset);
        }
        copy.erase();
    }
}
