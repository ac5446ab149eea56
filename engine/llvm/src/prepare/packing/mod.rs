//! Makes floats travel as themselves, where a GPU's code packs them into integers or splits them up.
//!
//! A GPU has no tags to follow parts of words with. So the bits of each float are traced back through shifts, masks, lanes
//! and shuffles, to the float or the load that they come from. No bits change, and what cannot be traced is cut out of its
//! integer as before. LLVM merges the narrow loads and stores again.

mod copies;

use crate::binding::Opcode::*;
use crate::binding::{Builder, Module, Type, Value};
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::FloatKind;
use rustc_hash::{FxHashMap, FxHashSet};

/// Some of a value's bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Bits {
    of: Value,
    start: u32,
    count: u32,
}

struct Unpacker<'u> {
    module: Module,
    runtime: &'u Runtime,
    function: Value,
    made: FxHashMap<(Bits, Type), Value>,
}

pub fn unpack(module: Module, runtime: &Runtime, function: Value) {
    let mut unpacker = Unpacker { module, runtime, function, made: FxHashMap::default() };
    let all = |test: fn(&Value) -> bool| function.instructions().filter(test).collect::<Vec<_>>();
    let casts = all(|&it| is_bit_cast(it) && it.ty().is_float());
    all(|&it| it.is(LLVMStore) && is_plain(it)).into_iter().for_each(|store| unpacker.split_store(store));
    for cast in casts {
        let bits = Bits { of: cast, start: 0, count: unpacker.width(cast.ty()) };
        cast.replace_with(unpacker.read(bits, cast.ty()));
    }
    unpacker.split_copies();
}

fn is_plain(access: Value) -> bool {
    !access.is_volatile() && !access.is_atomic()
}

fn is_bit_cast(value: Value) -> bool {
    value.is(LLVMBitCast) || (value.calls_name_starting("__nv_") && value.callee().name().contains("_as_"))
}

fn is_shuffle(value: Value) -> bool {
    value.calls_name_starting("llvm.nvvm.shfl.sync.") && !value.ty().is_struct()
}

impl Bits {
    fn within(self, of: Value, start: u32) -> Bits {
        Bits { of, start, ..self }
    }

    fn halves(self) -> [Bits; 2] {
        let count = self.count / 2;
        [self.start, self.start + count].map(|start| Bits { start, count, ..self })
    }

    /// Those of a constant, if it is one.
    fn in_constant(self, constant: Value) -> Option<u128> {
        Some(constant.as_int()? >> self.start & self.ones())
    }

    fn ones(self) -> u128 {
        u128::MAX >> (128 - self.count)
    }
}

impl Unpacker<'_> {
    fn width(&self, ty: Type) -> u32 {
        if ty.is_integer() { ty.bits() } else { 8 * self.module.size_of(ty) as u32 }
    }

    /// The type of a record's or an array's member, and its first bit.
    fn member(&self, ty: Type, index: u32) -> (Type, u32) {
        match ty.is_struct() {
            true => (ty.field(index), 8 * self.module.offset_of(ty, index) as u32),
            false => (ty.element(), 8 * index * self.module.size_of(ty.element()) as u32),
        }
    }

    fn start_of_member(&self, access: Value) -> u32 {
        let enter = |(ty, start), index| {
            let (inner, more) = self.member(ty, index);
            (inner, start + more)
        };
        access.path().into_iter().fold((access.operand(0).ty(), 0), enter).1
    }

    /// Where the bits were before the instruction that has moved them.
    fn step_back(&self, bits: Bits) -> Option<Bits> {
        let Bits { of, start, count } = bits;
        let (end, number) = (start + count, |index| of.operand(index).as_int().map(|it| it as u32));
        let first = |start| {
            Some(bits.within(of.operand(0), start)).filter(|it| start + count <= self.width(it.of.ty()))
        };
        let zeros = || Some(bits.within(self.module.int(count).zero(), 0));
        match of.opcode().filter(|_| of.is_instruction())? {
            _ if is_bit_cast(of) => first(start),
            LLVMExtractValue => first(start + self.start_of_member(of)),
            opcode @ (LLVMInsertElement | LLVMInsertValue) => {
                let place = match opcode {
                    LLVMInsertValue => self.start_of_member(of),
                    _ => number(2)? * self.width(of.operand(1).ty()),
                };
                let lane = bits.within(of.operand(1), place);
                let lane_end = lane.start + self.width(lane.of.ty());
                match (start >= lane.start && end <= lane_end, end <= lane.start || start >= lane_end) {
                    (true, _) => Some(lane.within(lane.of, start - lane.start)),
                    (_, is_apart) => first(start).filter(|_| is_apart),
                }
            }
            LLVMExtractElement => first(start + number(1)? * self.width(of.ty())),
            _ if !of.ty().is_integer() => None,
            LLVMZExt if start >= self.width(of.operand(0).ty()) => zeros(),
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFreeze => first(start),
            LLVMShl if end <= number(1)? => zeros(),
            LLVMShl => first(start.checked_sub(number(1)?)?),
            LLVMLShr if start + number(1)? >= of.ty().bits() => zeros(),
            LLVMLShr | LLVMAShr => first(start + number(1)?),
            LLVMAnd => match bits.in_constant(of.operand(1))? {
                0 => zeros(),
                mask => first(start).filter(|_| mask == bits.ones()),
            },
            LLVMOr => match [0, 1].map(|index| bits.within(of.operand(index), start)) {
                [kept, other] | [other, kept] if self.are_zero(other) => Some(kept),
                _ => None,
            },
            _ => None,
        }
    }

    fn origin(&self, bits: Bits) -> Bits {
        std::iter::successors(Some(bits), |&bits| self.step_back(bits)).last().unwrap_or(bits)
    }

    fn are_zero(&self, bits: Bits) -> bool {
        let origin = self.origin(bits);
        origin.in_constant(origin.of) == Some(0)
    }

    /// The type of a float that is computed, and that the bits may be all of.
    fn float_in(&self, bits: Bits, seen: &mut FxHashSet<Bits>) -> Option<Type> {
        let origin = Some(self.origin(bits)).filter(|&origin| seen.insert(origin))?;
        let ty = origin.of.ty().scalar();
        if ty.is_float() && self.width(ty) == bits.count && origin.start % bits.count == 0 {
            return Some(ty);
        }
        self.choices(origin).into_iter().find_map(|source| self.float_in(source, seen))
    }

    /// The origins of the bits, before the phi, the select or the shuffle that they come from.
    fn choices(&self, bits: Bits) -> Vec<Bits> {
        let sources: Vec<Value> = match bits.of.opcode() {
            Some(LLVMPHI) => bits.of.operands().collect(),
            Some(LLVMSelect) => bits.of.operands().skip(1).collect(),
            _ => is_shuffle(bits.of).then(|| bits.of.operand(1)).into_iter().collect(),
        };
        sources.into_iter().map(|source| self.origin(bits.within(source, bits.start))).collect()
    }

    /// Stores each float of a packed value by itself, and the rest as integers of that size.
    fn split_store(&mut self, store: Value) {
        let value = store.operand(0);
        if !value.ty().scalar().is_integer() && !is_bit_cast(value) {
            return;
        }
        let width = self.width(value.ty());
        for count in [16, 32, 64].into_iter().filter(|&count| width.is_multiple_of(count)) {
            let lanes = (0..width).step_by(count as usize).map(|start| Bits { of: value, start, count });
            let lanes: Vec<_> =
                lanes.map(|bits| (bits, self.float_in(bits, &mut FxHashSet::default()))).collect();
            if lanes.iter().all(|lane| lane.1.is_none()) {
                continue;
            }
            return self.store_lanes(store, lanes);
        }
    }

    fn store_lanes(&mut self, store: Value, lanes: Vec<(Bits, Option<Type>)>) {
        let module = self.module;
        for (bits, ty) in lanes {
            let (part, builder) =
                (self.read(bits, ty.unwrap_or(module.int(bits.count))), Builder::before(module, store));
            let offset = bits.start / 8;
            let narrow = builder.store(part, builder.offset(store.operand(1), offset.into()));
            narrow.set_align(1 << (store.align() | offset).trailing_zeros());
        }
        store.erase();
    }

    /// Stands where the value has just been made.
    fn after(&self, value: Value) -> Builder {
        match value.is_instruction() {
            true if value.is(LLVMPHI) => {
                let first = value.block().instructions().find(|it| !it.is(LLVMPHI));
                Builder::before(self.module, first.expect("a block has a terminator"))
            }
            true => Builder::after(self.module, value),
            false => Builder::at_entry(self.module, self.function),
        }
    }

    /// The bits as a value of that type.
    fn read(&mut self, bits: Bits, ty: Type) -> Value {
        let origin = self.origin(bits);
        let (of, start) = (origin.of, origin.start);
        if of.ty() == ty {
            return of;
        }
        if let Some(&made) = self.made.get(&(origin, ty)) {
            return made;
        }
        let read = |this: &mut Self, value| this.read(origin.within(value, start), ty);
        let builder = self.after(of);
        let made = match of.opcode().filter(|_| of.is_instruction()) {
            Some(LLVMPHI) => {
                let phi = Builder::before(self.module, of).phi(ty);
                self.made.insert((origin, ty), phi);
                of.incoming().for_each(|(block, value)| phi.add_incoming(block, read(self, value)));
                phi
            }
            Some(LLVMSelect) if !of.operand(0).ty().is_vector() => {
                builder.select(of.operand(0), read(self, of.operand(1)), read(self, of.operand(2)))
            }
            Some(LLVMLoad) if is_plain(of) && start % 8 == 0 => {
                let load = builder.load(ty, builder.offset(of.operand(0), (start / 8).into()));
                load.set_align(1 << (of.align() | (start / 8)).trailing_zeros());
                load
            }
            _ if is_shuffle(of) && ty.is_float() => {
                let single =
                    builder.float_cast(read(self, of.operand(1)), self.module.float(FloatKind::Single));
                builder.float_cast(self.shuffle_like(&builder, of, single), ty)
            }
            _ => self.joined(&builder, origin, ty).unwrap_or_else(|| self.cut(&builder, origin, ty)),
        };
        self.made.insert((origin, ty), made);
        made
    }

    fn shuffle_like(&self, builder: &Builder, shuffle: Value, value: Value) -> Value {
        let name = shuffle.callee().name();
        let pattern = name.split('.').nth(4).expect("a shuffle has a pattern");
        let callee = match self.width(value.ty()) {
            32 => self.module.intrinsic(&format!("llvm.nvvm.shfl.sync.{pattern}.f32"), &[]),
            _ => self.runtime.routine(&format!("exchange_{pattern}_double")),
        };
        builder.call(callee, &[shuffle.operand(0), value, shuffle.operand(2), shuffle.operand(3)])
    }

    /// A float whose halves have different origins: a widened `bfloat`, or a double that is moved as two words.
    fn joined(&mut self, builder: &Builder, bits: Bits, ty: Type) -> Option<Value> {
        let [low, high] = bits.halves().map(|half| self.origin(half));
        if ty == self.module.float(FloatKind::Single) && self.are_zero(low) && !high.of.is_constant() {
            let bfloat = self.module.float(FloatKind::BFloat);
            let is_bfloat = self.width(high.of.ty()) == 16 || high.of.is(LLVMLoad) || high.of.is(LLVMPHI);
            return is_bfloat.then(|| builder.float_cast(self.read(high, bfloat), ty));
        }
        let (words, shuffles) =
            self.before_shuffles([low, high]).filter(|_| ty.is_float() && bits.count == 64)?;
        let whole = Some(Bits { count: 64, ..words }).filter(|&whole| whole != bits)?;
        let again = self.read(whole, ty);
        Some(
            shuffles
                .into_iter()
                .fold(again, |value, it| self.shuffle_like(&Builder::after(self.module, it), it, value)),
        )
    }

    /// The lower of two adjoining words, and the shuffles that have brought both here alike, in order.
    fn before_shuffles(&self, [low, high]: [Bits; 2]) -> Option<(Bits, Vec<Value>)> {
        if high == low.within(low.of, low.start + 32) {
            return Some((low, Vec::new()));
        }
        let [one, other] = [low.of, high.of];
        let is_alike = is_shuffle(one)
            && is_shuffle(other)
            && one.block() == other.block()
            && one.callee() == other.callee()
            && [0, 2, 3].into_iter().all(|index| one.operand(index) == other.operand(index));
        let earlier = is_alike.then(|| [low, high].map(|it| self.origin(it.within(it.of.operand(1), 0))))?;
        let (words, shuffles) = self.before_shuffles(earlier)?;
        Some((words, [shuffles, vec![one]].concat()))
    }

    fn cut(&self, builder: &Builder, Bits { of, start, count }: Bits, ty: Type) -> Value {
        if of.ty().is_struct() || of.ty().is_array() {
            let members = if of.ty().is_struct() { of.ty().field_count() } else { of.ty().length() as u32 };
            let index =
                (0..members).rfind(|&index| self.member(of.ty(), index).1 <= start).expect("one is first");
            let start = start - self.member(of.ty(), index).1;
            return self.cut(builder, Bits { of: builder.extract(of, index), start, count }, ty);
        }
        if of.ty().is_vector() && of.ty().element() == ty && start % count == 0 {
            return builder.extract_lane(of, self.module.word((start / count).into()));
        }
        let whole = builder.cast(LLVMBitCast, of, self.module.int(self.width(of.ty())));
        let shifted =
            if start == 0 { whole } else { builder.binary(LLVMLShr, whole, whole.ty().int(start.into())) };
        builder.cast(LLVMBitCast, builder.int_cast(shifted, self.module.int(count), false), ty)
    }
}
