//! Scalarises x86's vector intrinsics: expresses them in plain operations, lane by lane.
//!
//! One that computes keeps giving the value, at its own speed and with its own rounding, and the plain operations give the
//! derivative. One that moves memory, or shifts integers, is replaced. Any other stays, and `calls` classifies it.

use crate::binding::IntPredicate::{LLVMIntNE, LLVMIntSLT};
use crate::binding::RealPredicate::LLVMRealOEQ;
use crate::binding::{Builder, Module, Opcode, Value};
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::rules::Math;

pub fn expand_intrinsics(module: Module, runtime: &Runtime, function: Value) {
    for call in function.calls() {
        let name = call.callee().name();
        let Some(name) = name.strip_prefix("llvm.x86.") else { continue };
        let words: Vec<&str> = name.split('.').skip(1).filter(|&word| word != "mask").collect();
        if words.is_empty() {
            continue;
        }
        let lanes = Lanes { module, runtime, call, builder: Builder::after(module, call) };
        if let Some(replacement) = lanes.shift(words[0]).or_else(|| lanes.transfer(&words)) {
            call.erase_in_favour_of(replacement);
        } else {
            call.wrap(|| {
                let formula = lanes.halves(&words).or_else(|| lanes.formula(&words));
                formula.map_or(call, |formula| {
                    let value = lanes.builder.cast(Opcode::LLVMBitCast, call, formula.ty());
                    let attached = runtime.call_mark(&lanes.builder, Math::attach, &[value, formula]);
                    lanes.builder.cast(Opcode::LLVMBitCast, attached, call.ty())
                })
            });
        }
    }
}

/// x86 moves doubles by shuffles of pairs of floats. Those become moves of whole doubles.
pub fn widen_shuffles(module: Module, function: Value) {
    for shuffle in function.instructions().filter(|it| it.is(Opcode::LLVMShuffleVector)).collect::<Vec<_>>() {
        let (mask, double) = (shuffle.shuffle_mask(), module.float(FloatKind::Double));
        let is_of_doubles = |it: Value| it.is(Opcode::LLVMBitCast) && it.operand(0).ty().scalar() == double;
        let pair = |pair: &[Option<u32>]| match *pair {
            [Some(low), Some(high)] if low % 2 == 0 && high == low + 1 => Some(low / 2),
            _ => None,
        };
        let (sources, ty) = ([0, 1].map(|index| shuffle.operand(index)), shuffle.ty());
        let fits = module.size_of(ty.element()) == 4
            && sources.into_iter().any(is_of_doubles)
            && sources[0].ty().lanes() % 2 == 0;
        let Some(lanes) = mask.chunks(2).map(pair).collect::<Option<Vec<u32>>>().filter(|_| fits) else {
            continue;
        };
        let (builder, count) = (Builder::before(module, shuffle), sources[0].ty().lanes() / 2);
        let sources = sources.map(|it| builder.cast(Opcode::LLVMBitCast, it, double.vector(count)));
        let add = |vector, (index, &lane): (u64, &u32)| {
            let moved =
                builder.extract_lane(sources[(lane / count) as usize], module.word((lane % count).into()));
            builder.insert_lane(vector, moved, module.word(index))
        };
        let wide = (0..).zip(&lanes).fold(double.vector(lanes.len() as u32).zero(), add);
        shuffle.replace_with(builder.cast(Opcode::LLVMBitCast, wide, ty));
        shuffle.erase();
    }
}

struct Lanes<'l> {
    module: Module,
    runtime: &'l Runtime,
    call: Value,
    builder: Builder,
}

impl Lanes<'_> {
    fn get(&self, operand: u32, lane: u32) -> Value {
        self.builder.extract_lane(self.call.operand(operand), self.module.word(lane.into()))
    }

    fn collect(&self, lane: impl Fn(u32) -> Option<Value>) -> Option<Value> {
        let ty = self.call.ty();
        let add = |vector, index: u32| {
            Some(self.builder.insert_lane(vector, lane(index)?, self.module.word(index.into())))
        };
        (0..ty.lanes()).try_fold(ty.zero(), add)
    }

    fn bits(&self, value: Value) -> Value {
        let ty = self.module.int(8 * self.module.size_of(value.ty()) as u32);
        self.builder.cast(Opcode::LLVMBitCast, value, ty)
    }

    /// Whether a mask chooses the lane: by its own truth value, its sign, or one bit of an integer.
    fn is_chosen(&self, operand: u32, lane: u32) -> Value {
        let mask = self.call.operand(operand);
        if mask.ty().is_integer() {
            let bit = self.builder.binary(Opcode::LLVMAnd, mask, mask.ty().int(1 << lane));
            return self.builder.compare_ints(LLVMIntNE, bit, mask.ty().zero());
        }
        let own = self.get(operand, lane);
        let own = if own.ty().is_float() { self.bits(own) } else { own };
        self.builder.compare_ints(LLVMIntSLT, own, own.ty().zero())
    }

    fn shift(&self, name: &str) -> Option<Value> {
        let opcode = match name {
            "pslli" => Opcode::LLVMShl,
            "psrli" => Opcode::LLVMLShr,
            "psrai" => Opcode::LLVMAShr,
            _ => return None,
        };
        let ty = self.call.ty();
        let count = self.call.operand(1).as_int().filter(|&count| count < ty.element().bits().into())?;
        Some(self.builder.binary(opcode, self.call.operand(0), ty.int(count)))
    }

    /// A lane that is not chosen must not touch memory, so it goes to a spare slot.
    fn transfer(&self, words: &[&str]) -> Option<Value> {
        let (builder, call) = (&self.builder, self.call);
        let ty = match words[0] {
            "maskload" => call.ty().element(),
            name if name.starts_with("gather") && call.ty().is_vector() => call.ty().element(),
            name if name.starts_with("scatter") && !name.contains("pf") => call.operand(3).ty().element(),
            "maskstore" => call.operand(2).ty().element(),
            _ => return None,
        };
        let spare = Builder::variable(self.module, call, ty);
        let place = |mask: u32, lane: u32, address: Value, otherwise: Value| {
            builder.store(otherwise, spare);
            builder.select(self.is_chosen(mask, lane), address, spare)
        };
        let in_row = |lane: u32| {
            place(
                1,
                lane,
                builder.offset(call.operand(0), u64::from(lane) * self.module.size_of(ty)),
                ty.zero(),
            )
        };
        let indexed = |base: u32, lane: u32| {
            let stride =
                self.module.int(8).array(call.operand(4).as_int().expect("the scale is a constant") as u64);
            builder.index(stride, call.operand(base), self.get(2, lane))
        };
        match words[0] {
            "maskload" => self.collect(|lane| Some(builder.load(ty, in_row(lane)))),
            "maskstore" => (0..call.operand(2).ty().lanes())
                .map(|lane| builder.store(self.get(2, lane), in_row(lane)))
                .reduce(|_, latest| latest),
            name if name.starts_with("scatter") => {
                (0..call.operand(2).ty().lanes().min(call.operand(3).ty().lanes()))
                    .map(|lane| builder.store(self.get(3, lane), place(1, lane, indexed(0, lane), ty.zero())))
                    .reduce(|_, latest| latest)
            }
            _ => self.collect(|lane| {
                if lane < call.operand(2).ty().lanes() {
                    Some(builder.load(ty, place(3, lane, indexed(1, lane), self.get(0, lane))))
                } else {
                    Some(ty.zero())
                }
            }),
        }
    }

    /// F16C returns its numbers as integers.
    fn halves(&self, words: &[&str]) -> Option<Value> {
        let (call, half) = (self.call, self.module.float(FloatKind::Half));
        if words[0] != "vcvtps2ph" && !call.callee().name().starts_with("llvm.x86.vcvtps2ph") {
            return None;
        }
        let add = |vector, lane: u32| {
            let mut number = self.builder.float_cast(self.get(0, lane), half);
            if call.argument_count() == 4 {
                let otherwise = self.builder.cast(Opcode::LLVMBitCast, self.get(2, lane), half);
                number = self.builder.select(self.is_chosen(3, lane), number, otherwise);
            }
            self.builder.insert_lane(vector, number, self.module.word(lane.into()))
        };
        Some((0..call.operand(0).ty().lanes()).fold(half.vector(call.ty().lanes()).zero(), add))
    }

    fn formula(&self, words: &[&str]) -> Option<Value> {
        let (call, ty) = (self.call, self.call.ty());
        if ty.is_float() && words[0] == "vfmadd" {
            return Some(
                self.builder
                    .call(self.module.intrinsic("llvm.fma", &[ty]), &[0, 1, 2].map(|it| call.operand(it))),
            );
        }
        if !ty.is_vector() || !ty.element().is_float() {
            return None;
        }
        if matches!(words[0], "compress" | "expand") {
            return self.packed(words[0] == "compress");
        }
        let is_scalar = words.iter().any(|word| matches!(*word, "ss" | "sd" | "cvtsd2ss" | "cvtss2sd"));
        let is_mask =
            |operand: &u32| [8, 16].map(|bits| self.module.int(bits)).contains(&call.operand(*operand).ty());
        let has_mask = call.callee().name().contains(".mask.") || words[0].ends_with("14");
        let mask = (1..call.argument_count()).find(is_mask).filter(|_| has_mask);
        self.collect(|lane| {
            if is_scalar && lane > 0 {
                return Some(self.get(0, lane));
            }
            // With a mask, a scalar function of one argument takes its other lanes first.
            let computed = self.lane(words, lane, u32::from(is_scalar && mask.is_some()))?;
            Some(mask.map_or(computed, |mask| {
                self.builder.select(self.is_chosen(mask, lane), computed, self.get(mask - 1, lane))
            }))
        })
    }

    /// The chosen lanes go to the first ones, or come from those.
    fn packed(&self, compresses: bool) -> Option<Value> {
        let (builder, call) = (&self.builder, self.call);
        let (mut result, mut count) = (call.operand(1), self.module.word(0));
        for lane in 0..call.ty().lanes() {
            let (own, is_chosen) = (self.module.word(lane.into()), self.is_chosen(2, lane));
            let [to, from] = if compresses { [count, own] } else { [own, count] };
            let moved = builder.insert_lane(result, builder.extract_lane(call.operand(0), from), to);
            result = builder.select(is_chosen, moved, result);
            count = builder.binary(Opcode::LLVMAdd, count, builder.int_cast(is_chosen, count.ty(), false));
        }
        Some(result)
    }

    /// `only` is the operand of a function of one argument.
    fn lane(&self, words: &[&str], lane: u32, only: u32) -> Option<Value> {
        use Opcode::{LLVMFAdd, LLVMFDiv, LLVMFMul, LLVMFSub};
        let (builder, ty) = (&self.builder, self.call.ty().element());
        let (own, count) = (|operand| self.get(operand, lane), self.call.ty().lanes());
        let result = || {
            self.runtime.call_mark(
                builder,
                Math::detach,
                &[builder.extract_lane(self.call, self.module.word(lane.into()))],
            )
        };
        // The result is the operand times a piecewise constant factor.
        let multiple = |value: Value| {
            let factor =
                builder.binary(LLVMFDiv, result(), self.runtime.call_mark(builder, Math::detach, &[value]));
            builder.binary(LLVMFMul, value, factor)
        };
        let both = |opcode| builder.binary(opcode, own(0), own(1));
        let apply = |name: &str, args: &[Value]| builder.call(self.module.intrinsic(name, &[ty]), args);
        let alternating = if lane.is_multiple_of(2) { LLVMFSub } else { LLVMFAdd };
        // Most wide instructions are several of 128 bits, side by side.
        let width = 16 / self.module.size_of(ty) as u32;
        let (first, within) = (lane - lane % width, lane % width);
        let immediate = || self.call.operand(2).as_int().map(|bits| bits as u32);
        let pick = |operand: u32, start: u32, choices: u32, index: Value| {
            let index = builder.binary(Opcode::LLVMAnd, index, index.ty().int((choices - 1).into()));
            builder.extract_lane(
                self.call.operand(operand),
                builder.binary(Opcode::LLVMAdd, index, index.ty().int(start.into())),
            )
        };
        Some(match words[0] {
            "round" | "rndscale" | "cmp" | "getexp" => ty.zero(),
            "add" => both(LLVMFAdd),
            "sub" => both(LLVMFSub),
            "mul" => both(LLVMFMul),
            "div" => both(LLVMFDiv),
            "addsub" => both(alternating),
            "vfmadd" => builder.binary(LLVMFAdd, both(LLVMFMul), own(2)),
            "vfmaddsub" => builder.binary(alternating, both(LLVMFMul), own(2)),
            // The engine takes the packed ones as they are.
            "max" | "min" if self.call.argument_count() == 2 && words[1].starts_with('p') => return None,
            "max" => apply("llvm.maxnum", &[own(0), own(1)]),
            "min" => apply("llvm.minnum", &[own(0), own(1)]),
            "sqrt" => apply("llvm.sqrt", &[own(only)]),
            "reduce" => own(only),
            "getmant" => multiple(own(only)),
            "range" => {
                let size = |value| apply("llvm.fabs", &[value]);
                let is_first = builder.compare_floats(LLVMRealOEQ, size(result()), size(own(0)));
                apply("llvm.copysign", &[builder.select(is_first, own(0), own(1)), result()])
            }
            "rcp" | "rcp14" => builder.binary(LLVMFDiv, ty.real(1.0), own(only)),
            "rsqrt" | "rsqrt14" => builder.binary(LLVMFDiv, ty.real(1.0), apply("llvm.sqrt", &[own(only)])),
            "scalef" => {
                builder.binary(LLVMFMul, own(0), apply("llvm.exp2", &[apply("llvm.floor", &[own(1)])]))
            }
            "hadd" | "hsub" => {
                let [left, right] =
                    [0, 1].map(|next| self.get(2 * within / width, first + 2 * within % width + next));
                builder.binary(if words[0] == "hadd" { LLVMFAdd } else { LLVMFSub }, left, right)
            }
            "blendv" | "blendvps" | "blendvpd" => builder.select(self.is_chosen(2, lane), own(1), own(0)),
            "dp" | "dpps" | "dppd" => {
                let bits = immediate()?;
                let summed = (0..width).filter(|term| bits >> within & bits >> (4 + term) & 1 == 1);
                let products = summed.map(|term| {
                    builder.binary(LLVMFMul, self.get(0, first + term), self.get(1, first + term))
                });
                products.fold(ty.zero(), |sum, product| builder.binary(LLVMFAdd, sum, product))
            }
            "insertps" => match immediate()? {
                bits if bits >> lane & 1 == 1 => ty.zero(),
                bits if bits >> 4 & 3 == lane => self.get(1, bits >> 6 & 3),
                _ => own(0),
            },
            "cvtne2ps2bf16" => {
                builder.float_cast(self.get(u32::from(lane < count / 2), lane % (count / 2)), ty)
            }
            "cvtsd2ss" | "cvtss2sd" => builder.float_cast(own(1), ty),
            "cvtpd2ps" | "cvt" | "cvtps2pd" | "cvtneps2bf16" if lane >= self.call.operand(0).ty().lanes() => {
                ty.zero()
            }
            "cvtpd2ps" | "cvt" | "cvtps2pd" | "cvtneps2bf16" => builder.float_cast(own(0), ty),
            "vpermilvar" => {
                let index = own(1);
                pick(
                    0,
                    first,
                    width,
                    builder.binary(Opcode::LLVMLShr, index, index.ty().int((width == 2).into())),
                )
            }
            "permps" | "permvar" => pick(0, 0, count, own(1)),
            "vpermi2var" => {
                let index = own(1);
                let side = builder.binary(Opcode::LLVMAnd, index, index.ty().int(count.into()));
                let is_second = builder.compare_ints(LLVMIntNE, side, index.ty().zero());
                builder.select(is_second, pick(2, 0, count, index), pick(0, 0, count, index))
            }
            _ => return None,
        })
    }
}
