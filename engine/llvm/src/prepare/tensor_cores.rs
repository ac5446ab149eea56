//! Computes `wmma`'s products of 16 by 16 with shuffles and plain arithmetic, which have derivatives.
//!
//! CUDA leaves open which lane holds which element of a fragment. So any layout serves, if the fragments are loaded and
//! stored within the request. Here the lane `16 h + r` holds half `h` of row `r` of the left factor and of the sum, and
//! half `r / 8` of column `8 h + r % 8` of the right factor.

use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::Opcode::{
    LLVMAdd, LLVMAlloca, LLVMAnd, LLVMBitCast, LLVMGetElementPtr, LLVMLShr, LLVMLoad, LLVMMul, LLVMRet,
    LLVMStore,
};
use crate::binding::{Builder, Module, Type, Value};
use crate::inspect::trace::{closure, object_of};
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::rules::Math;

const ANY: &str = "llvm.nvvm.wmma.";
const PREFIX: &str = "llvm.nvvm.wmma.m16n16k";
/// How many elements of the sum a lane holds.
const SUMS: usize = 8;
/// The bits of a `float` that TF32 has.
const OF_TF32: u128 = 0xffff_e000;

struct Warp<'w> {
    module: Module,
    runtime: &'w Runtime,
    builder: Builder,
    call: Value,
    /// How many elements of each factor a lane holds.
    terms: usize,
}

pub fn expand(module: Module, runtime: &Runtime, function: Value) {
    let mut calls = function.calls();
    calls.retain(|call| call.calls_name_starting(ANY));
    let is_known = |call: &Value| {
        call.calls_name_starting(PREFIX)
            && call.callee().name().split('.').all(|it| !matches!(it, "s8" | "u8" | "s32"))
    };
    if !calls.iter().all(|&call| {
        is_known(&call) && !is_given_fragment(module, call) && !gives_fragment_away(module, call)
    }) {
        return;
    }
    for call in calls {
        let name = call.callee().name();
        let words: Vec<&str> = name[PREFIX.len()..].split('.').collect();
        let terms = if words[0] == "8" { 4 } else { 8 };
        let warp = Warp { module, runtime, builder: Builder::before(module, call), call, terms };
        call.erase_in_favour_of(match words[1..] {
            ["load", part, order, _, format, ..] => warp.load(part, order, warp.element(format)),
            ["store", part, order, _, format, ..] => warp.store(part, order, warp.element(format)),
            [_, _, _, format @ ("bf16" | "tf32"), ..] => warp.multiply(format),
            _ => warp.multiply("f16"),
        });
    }
}

/// The accesses of the local array that a pointer leads into, if it does.
fn accesses_of_variable(module: Module, pointer: Value) -> Option<impl Iterator<Item = Value>> {
    let variable = Some(object_of(module, pointer).0).filter(|it| it.is(LLVMAlloca))?;
    Some(
        closure(
            [variable],
            |it| if it == variable || it.is(LLVMGetElementPtr) { it.users() } else { Vec::new() },
        )
        .into_iter(),
    )
}

/// Whether the call's result may reach the caller, or its memory, by another way than a store of `wmma`.
fn gives_fragment_away(module: Module, call: Value) -> bool {
    let kept_in =
        |store: Value| store.is(LLVMStore).then(|| accesses_of_variable(module, store.operand(1)))?;
    let onwards = |it: Value| match kept_in(it) {
        Some(accesses) => accesses.filter(|it| !it.is(LLVMStore)).collect(),
        None if it.calls_name_starting(ANY) => Vec::new(),
        None => it.users(),
    };
    let leaves = |it: Value| {
        it.is(LLVMRet)
            || it.may_write()
                && kept_in(it).is_none()
                && !it.calls_name_starting(ANY)
                && !it.calls_name_starting("llvm.lifetime")
    };
    closure(call.users(), onwards).into_iter().any(leaves)
}

/// Whether a fragment of the call may have been made elsewhere. A number from outside, such as a factor, goes into all of
/// a fragment's registers, and an element of such a fragment into one.
fn is_given_fragment(module: Module, call: Value) -> bool {
    let stored = |load: Value| load.is(LLVMLoad).then(|| accesses_of_variable(module, load.operand(0)))?;
    let backwards = |it: Value| match stored(it) {
        Some(accesses) => accesses.filter(|it| it.is(LLVMStore)).map(|store| store.operand(0)).collect(),
        None if it.is_instruction() && !it.is(LLVMLoad) && !it.calls_name_starting(ANY) => {
            it.operands().filter(|it| it.ty().is_sized()).collect()
        }
        None => Vec::new(),
    };
    let is_foreign =
        |it: &Value| !it.is_constant() && (!it.is_instruction() || it.is(LLVMLoad) && stored(*it).is_none());
    // Loads and stores start with an address, and end with a stride.
    let (arguments, ends) =
        (call.arguments().collect::<Vec<_>>(), usize::from(call.operand(0).ty().is_pointer()));
    let registers = arguments[ends..arguments.len() - ends].iter().copied();
    let sources: Vec<_> = registers.map(|register| closure([register], backwards)).collect();
    let is_element = |it: &Value| sources.iter().filter(|all| all.contains(it)).count() == 1;
    let passes_variable = sources.iter().flatten().any(|&it| stored(it).is_some());
    sources.iter().flatten().any(|it| is_foreign(it) && (passes_variable || is_element(it)))
}

impl Warp<'_> {
    fn element(&self, format: &str) -> Type {
        self.module.float(match format {
            "f16" => FloatKind::Half,
            "bf16" => FloatKind::BFloat,
            _ => FloatKind::Single,
        })
    }

    fn int(&self, number: usize) -> Value {
        self.module.int(32).int(number as u128)
    }

    /// Some bits of the lane's number.
    fn field(&self, shift: usize, mask: usize) -> Value {
        let lane = self.builder.call(self.module.intrinsic("llvm.nvvm.read.ptx.sreg.laneid", &[]), &[]);
        self.builder.binary(LLVMAnd, self.builder.binary(LLVMLShr, lane, self.int(shift)), self.int(mask))
    }

    /// The addresses of the elements that this lane holds.
    fn addresses(&self, part: &str, order: &str, element: Type) -> Vec<Value> {
        let (builder, stride) = (&self.builder, self.call.operand(self.call.argument_count() - 1));
        let place =
            |major, length, minor| builder.binary(LLVMAdd, builder.binary(LLVMMul, major, length), minor);
        let count = if matches!(part, "a" | "b") { self.terms } else { SUMS };
        let address = |index| {
            let in_half = |half| place(half, self.int(count), self.int(index));
            let (row, column) = match part {
                "b" => (in_half(self.field(3, 1)), place(self.field(4, 1), self.int(SUMS), self.field(0, 7))),
                _ => (self.field(0, 15), in_half(self.field(4, 1))),
            };
            let at = if order == "row" { place(row, stride, column) } else { place(column, stride, row) };
            builder.index(element, self.call.operand(0), builder.int_cast(at, self.module.int(64), false))
        };
        (0..count).map(address).collect()
    }

    fn elements(&self, registers: &[Value], element: Type) -> Vec<Value> {
        let count = 4 / self.module.size_of(element);
        let lanes = |&register: &Value| {
            let vector = self.builder.cast(LLVMBitCast, register, element.vector(count as u32));
            (0..count).map(move |index| (vector, self.module.word(index)))
        };
        registers
            .iter()
            .flat_map(lanes)
            .map(|(vector, index)| self.builder.extract_lane(vector, index))
            .collect()
    }

    /// The call's result. Where that has more room, the elements repeat.
    fn fragment(&self, elements: &[Value]) -> Value {
        let (ty, builder, element) = (self.call.ty(), &self.builder, elements[0].ty());
        let registers = elements.chunks(4 / self.module.size_of(element) as usize).cycle();
        (0..ty.field_count()).zip(registers).fold(ty.undefined(), |all, (field, lanes)| {
            let empty = element.vector(lanes.len() as u32).zero();
            let add = |vector, (index, &lane)| builder.insert_lane(vector, lane, self.module.word(index));
            builder.insert_member(
                all,
                builder.cast(LLVMBitCast, (0..).zip(lanes).fold(empty, add), ty.field(field)),
                field,
            )
        })
    }

    fn load(&self, part: &str, order: &str, element: Type) -> Value {
        let load = |address| self.builder.load(element, address);
        self.fragment(&self.addresses(part, order, element).into_iter().map(load).collect::<Vec<_>>())
    }

    fn store(&self, part: &str, order: &str, element: Type) -> Value {
        let arguments: Vec<Value> = self.call.arguments().collect();
        let elements = self.elements(&arguments[1..arguments.len() - 1], element);
        for (value, address) in elements.into_iter().zip(self.addresses(part, order, element)) {
            self.builder.store(value, address);
        }
        self.call
    }

    fn shuffle(&self, pattern: &str, value: Value, lane: usize, bounds: usize) -> Value {
        let shuffle = self.module.intrinsic(&format!("llvm.nvvm.shfl.sync.{pattern}.f32"), &[]);
        self.builder.call(shuffle, &[self.int(0xffff_ffff), value, self.int(lane), self.int(bounds)])
    }

    fn multiply(&self, format: &str) -> Value {
        let (builder, single) = (&self.builder, self.element("f32"));
        let (arguments, each) =
            (self.call.arguments().collect::<Vec<_>>(), if format == "f16" { 8 } else { 4 });
        let widen = |value: Value| match format {
            "tf32" => {
                let bits = builder.cast(LLVMBitCast, value, self.module.int(32));
                let cut =
                    builder.cast(LLVMBitCast, builder.binary(LLVMAnd, bits, bits.ty().int(OF_TF32)), single);
                self.runtime.call_mark(builder, Math::attach, &[cut, value])
            }
            _ => builder.float_cast(value, single),
        };
        let [left, right] = [0, each].map(|start| {
            let elements = self.elements(&arguments[start..start + each], self.element(format));
            elements.into_iter().take(self.terms).map(widen).collect::<Vec<_>>()
        });
        let given = self.elements(&arguments[2 * each..], arguments[2 * each].ty().scalar());
        let mut sums: Vec<Value> = given.into_iter().map(|sum| builder.float_cast(sum, single)).collect();
        for (own, of_right) in left.into_iter().zip(right) {
            let other = self.shuffle("bfly", own, 16, 31);
            for half in 0..2 {
                let factor = builder.select(
                    builder.compare_ints(LLVMIntEQ, self.field(4, 1), self.int(half)),
                    own,
                    other,
                );
                for (column, sum) in sums.iter_mut().enumerate() {
                    let theirs = self.shuffle("idx", of_right, SUMS * half + column, 16 << 8 | 31);
                    *sum =
                        builder.call(self.module.intrinsic("llvm.fma", &[single]), &[factor, theirs, *sum]);
                }
            }
        }
        let result = self.call.ty().field(0).scalar();
        self.fragment(&sums.into_iter().map(|sum| builder.float_cast(sum, result)).collect::<Vec<_>>())
    }
}
