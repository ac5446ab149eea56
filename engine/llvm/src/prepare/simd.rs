//! Restates x86's vector intrinsics in plain operations, lane by lane.
//!
//! One that computes keeps giving the value, at its own speed and with its own rounding, and the
//! restatement gives the derivative. One that moves memory, or shifts integers, is replaced.

use crate::binding::{Builder, Module, Opcode, Value};
use crate::support::Support;
use enzyme_cc_engine::rules::Math;
use llvm_sys::LLVMIntPredicate::{LLVMIntNE, LLVMIntSLT};

pub fn explain_intrinsics(module: Module, support: &Support, function: Value) {
    for call in function.calls() {
        let name = call.callee().name();
        let Some(name) = name.strip_prefix("llvm.x86.") else { continue };
        let words: Vec<&str> = name.split('.').skip(1).filter(|&word| word != "mask").collect();
        let lanes = Lanes {
            module,
            call,
            builder: Builder::before(module, call.next().expect("it is not the last")),
        };
        lanes.builder.locate(call.location());
        if let Some(replacement) = lanes.shift(words[0]).or_else(|| lanes.transfer(&words)) {
            if call.is_used() {
                call.replace_with(replacement);
            }
            call.erase();
        } else if let Some(formula) = lanes.formula(&words) {
            let attached = support.call_mark(&lanes.builder, Math::attach, &[formula, formula]);
            call.replace_with(attached);
            attached.set_operand(0, call);
        }
    }
}

struct Lanes {
    module: Module,
    call: Value,
    builder: Builder,
}

impl Lanes {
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
            "maskload" | "gather" => call.ty().element(),
            "maskstore" => call.operand(2).ty().element(),
            _ => return None,
        };
        let start = call.block().function().instructions().next()?;
        let spare = Builder::before(self.module, start).alloca(ty);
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
        match words[0] {
            "maskload" => self.collect(|lane| Some(builder.load(ty, in_row(lane)))),
            "maskstore" => (0..call.operand(2).ty().lanes())
                .map(|lane| builder.store(self.get(2, lane), in_row(lane)))
                .reduce(|_, latest| latest),
            _ => self.collect(|lane| {
                if lane >= call.operand(2).ty().lanes() {
                    return Some(ty.zero());
                }
                let stride = self.module.int(8).array(call.operand(4).as_int()? as u64);
                let address = builder.index(stride, call.operand(1), self.get(2, lane));
                Some(builder.load(ty, place(3, lane, address, self.get(0, lane))))
            }),
        }
    }

    fn formula(&self, words: &[&str]) -> Option<Value> {
        let ty = Some(self.call.ty()).filter(|ty| ty.is_vector() && ty.element().is_float())?;
        let is_scalar = words.iter().any(|word| matches!(*word, "ss" | "sd" | "cvtsd2ss"));
        let is_mask = |operand: &u32| {
            [8, 16].map(|bits| self.module.int(bits)).contains(&self.call.operand(*operand).ty())
        };
        let name = self.call.callee().name();
        let has_mask = name.contains(".mask.") || words[0].ends_with("14");
        let mask = (1..self.call.argument_count()).find(is_mask).filter(|_| has_mask);
        if has_mask && is_scalar {
            return None;
        }
        self.collect(|lane| {
            if is_scalar && lane > 0 {
                return Some(self.get(0, lane));
            }
            let computed = self.lane(words, lane, ty.lanes())?;
            Some(mask.map_or(computed, |mask| {
                self.builder.select(self.is_chosen(mask, lane), computed, self.get(mask - 1, lane))
            }))
        })
    }

    fn lane(&self, words: &[&str], lane: u32, count: u32) -> Option<Value> {
        use Opcode::{LLVMFAdd, LLVMFDiv, LLVMFMul, LLVMFSub};
        let (builder, ty) = (&self.builder, self.call.ty().element());
        let own = |operand| self.get(operand, lane);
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
            "sqrt" => apply("llvm.sqrt", &[own(0)]),
            "rcp" | "rcp14" => builder.binary(LLVMFDiv, ty.real(1.0), own(0)),
            "rsqrt" | "rsqrt14" => builder.binary(LLVMFDiv, ty.real(1.0), apply("llvm.sqrt", &[own(0)])),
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
            "cvtsd2ss" => builder.float_cast(own(1), ty),
            "cvtpd2ps" | "cvt" | "cvtps2pd" if lane >= self.call.operand(0).ty().lanes() => ty.zero(),
            "cvtpd2ps" | "cvt" | "cvtps2pd" => builder.float_cast(own(0), ty),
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
