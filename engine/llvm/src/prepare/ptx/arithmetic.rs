//! The instructions that compute. Each lane of a pair is computed by itself.

use super::{Format, Instruction, Machine};
use crate::binding::IntPredicate::*;
use crate::binding::Opcode::*;
use crate::binding::RealPredicate::*;
use crate::binding::{IntPredicate, RealPredicate, Type, Value};
use enzyme_cc_ad::ir::FloatKind;

const ON_FLOATS: [(&str, RealPredicate); 14] = [
    ("eq", LLVMRealOEQ),
    ("ne", LLVMRealONE),
    ("lt", LLVMRealOLT),
    ("le", LLVMRealOLE),
    ("gt", LLVMRealOGT),
    ("ge", LLVMRealOGE),
    ("num", LLVMRealORD),
    ("equ", LLVMRealUEQ),
    ("neu", LLVMRealUNE),
    ("ltu", LLVMRealULT),
    ("leu", LLVMRealULE),
    ("gtu", LLVMRealUGT),
    ("geu", LLVMRealUGE),
    ("nan", LLVMRealUNO),
];
/// Without a sign, and with one.
const ON_INTEGERS: [(&str, [IntPredicate; 2]); 6] = [
    ("eq", [LLVMIntEQ; 2]),
    ("ne", [LLVMIntNE; 2]),
    ("lt", [LLVMIntULT, LLVMIntSLT]),
    ("le", [LLVMIntULE, LLVMIntSLE]),
    ("gt", [LLVMIntUGT, LLVMIntSGT]),
    ("ge", [LLVMIntUGE, LLVMIntSGE]),
];
const TO_WHOLE_NUMBERS: [(&str, &str); 4] =
    [("rni", "roundeven"), ("rzi", "trunc"), ("rmi", "floor"), ("rpi", "ceil")];
/// What may stand beside the formats and the comparison. Directed rounding has no counterpart in LLVM's arithmetic.
const MODIFIERS: [&str; 11] =
    ["rn", "ftz", "approx", "full", "sat", "relu", "NaN", "rni", "rzi", "rmi", "rpi"];
/// The flag of fast mathematics that selects `tanh.approx`.
const APPROXIMATE: u32 = 1 << 6;

impl Machine {
    /// The value for the first operand.
    pub(super) fn compute(&self, instruction: &Instruction) -> Option<Value> {
        let (formats, operands) = (self.formats(instruction), instruction.operands.get(1..)?);
        let (result, source) = (*formats.first()?, *formats.last()?);
        let mut modifiers = instruction.modifiers.iter().skip(instruction.name.starts_with("set").into());
        if !modifiers.all(|word| MODIFIERS.contains(word) || self.format(word).is_some()) {
            return None;
        }
        if let ("selp", &[yes, no, holds]) = (instruction.name, operands) {
            let holds = self.read(holds, self.module.int(1))?;
            return Some(self.builder.select(
                holds,
                self.read(yes, result.lane)?,
                self.read(no, result.lane)?,
            ));
        }
        let mut given = operands
            .iter()
            .map(|it| self.unpack(it, source.lane, source.lanes))
            .collect::<Option<Vec<_>>>()?;
        if instruction.name == "cvt" {
            given = vec![given.into_iter().rev().flatten().collect()];
        }
        let lane = |index: usize| {
            let arguments: Vec<Value> = given.iter().map(|lanes| lanes[index]).collect();
            let value = match (instruction.name, &arguments[..]) {
                ("cvt", &[value]) => self.convert(instruction, value, source, result),
                ("setp", &[left, right]) if source.lanes == 1 => {
                    self.compare(instruction, source, left, right)?
                }
                ("set", &[left, right]) => {
                    let holds = self.compare(instruction, source, left, right)?;
                    self.truth(holds, result, source.lanes)
                }
                _ if source.lane.is_float() => self.on_floats(instruction, &arguments)?,
                (name, &[left, right]) => {
                    let known = [
                        ("add", LLVMAdd),
                        ("sub", LLVMSub),
                        ("and", LLVMAnd),
                        ("or", LLVMOr),
                        ("xor", LLVMXor),
                    ];
                    self.builder.binary(known.iter().find(|row| row.0 == name)?.1, left, right)
                }
                _ => return None,
            };
            self.clamp(instruction, value)
        };
        let lanes = (0..given.first()?.len()).map(lane).collect::<Option<Vec<_>>>()?;
        Some(self.in_register(self.pack(&lanes), result)).filter(|_| !instruction.operands[0].contains('|'))
    }

    /// A narrow integer fills its register with its sign.
    pub(super) fn in_register(&self, value: Value, format: Format) -> Value {
        let is_narrow = format.is_signed && value.ty() == format.lane && format.lane.bits() < 32;
        if is_narrow { self.builder.int_cast(value, self.module.word(0).ty(), true) } else { value }
    }

    fn apply(&self, name: &str, arguments: &[Value]) -> Value {
        self.builder.call(self.module.intrinsic(&format!("llvm.{name}"), &[arguments[0].ty()]), arguments)
    }

    fn on_floats(&self, instruction: &Instruction, arguments: &[Value]) -> Option<Value> {
        let (builder, keeps_nan) = (&self.builder, instruction.has("NaN"));
        Some(match (instruction.name, arguments) {
            ("add", &[left, right]) => builder.binary(LLVMFAdd, left, right),
            ("sub", &[left, right]) => builder.binary(LLVMFSub, left, right),
            ("mul", &[left, right]) => builder.binary(LLVMFMul, left, right),
            ("div", &[left, right]) => builder.binary(LLVMFDiv, left, right),
            ("neg", &[value]) => builder.negate(value),
            ("abs", [_]) => self.apply("fabs", arguments),
            ("fma" | "mad", [_, _, _]) => self.apply("fma", arguments),
            ("min", [_, _]) => self.apply(if keeps_nan { "minimum" } else { "minnum" }, arguments),
            ("max", [_, _]) => self.apply(if keeps_nan { "maximum" } else { "maxnum" }, arguments),
            ("sqrt", [_]) if instruction.has("rn") => self.apply("sqrt", arguments),
            ("rcp", &[value]) if instruction.has("rn") => {
                builder.binary(LLVMFDiv, value.ty().real(1.0), value)
            }
            (name, &[value]) if self.module.size_of(value.ty()) <= 4 => {
                let single = builder.float_cast(value, self.module.float(FloatKind::Single));
                builder.float_cast(self.approximate(name, single)?, value.ty())
            }
            _ => return None,
        })
    }

    fn approximate(&self, name: &str, value: Value) -> Option<Value> {
        let own = |name: String| {
            self.builder.call(self.module.intrinsic(&format!("llvm.nvvm.{name}"), &[]), &[value])
        };
        Some(match name {
            "ex2" => self.apply("nvvm.ex2.approx", &[value]),
            "lg2" | "sqrt" | "rsqrt" | "sin" | "cos" => own(format!("{name}.approx.f")),
            "rcp" => own("rcp.approx.ftz.f".into()),
            "tanh" => Some(self.apply(name, &[value])).inspect(|call| call.set_fast_math(APPROXIMATE))?,
            _ => return None,
        })
    }

    fn clamp(&self, instruction: &Instruction, mut value: Value) -> Option<Value> {
        let ty = value.ty();
        if instruction.has("sat") || instruction.has("relu") {
            let name = if instruction.has("sat") { "maxnum" } else { "maximum" };
            value = ty.is_float().then(|| self.apply(name, &[value, ty.real(0.0)]))?;
        }
        Some(if instruction.has("sat") { self.apply("minnum", &[value, ty.real(1.0)]) } else { value })
    }

    fn convert(&self, instruction: &Instruction, value: Value, from: Format, to: Format) -> Value {
        let rounding = TO_WHOLE_NUMBERS.iter().find(|row| instruction.has(row.0));
        let value = rounding.map_or(value, |row| self.apply(row.1, &[value]));
        match (from.lane.is_float(), to.lane.is_float()) {
            (true, true) => self.builder.float_cast(self.through_single(value, to.lane), to.lane),
            (true, false) => {
                let name = if to.is_signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
                self.builder.call(self.module.intrinsic(name, &[to.lane, from.lane]), &[value])
            }
            (false, true) => {
                self.builder.cast(if from.is_signed { LLVMSIToFP } else { LLVMUIToFP }, value, to.lane)
            }
            (false, false) => self.builder.int_cast(value, to.lane, from.is_signed),
        }
    }

    /// LLVM has no cast between the two floats of 16 bits.
    fn through_single(&self, value: Value, to: Type) -> Value {
        let is_sideways = value.ty() != to && self.bits_of(value.ty()) == self.bits_of(to);
        if is_sideways { self.builder.float_cast(value, self.module.float(FloatKind::Single)) } else { value }
    }

    fn compare(&self, instruction: &Instruction, format: Format, left: Value, right: Value) -> Option<Value> {
        let name = instruction.modifiers[0];
        Some(if format.lane.is_float() {
            self.builder.compare_floats(ON_FLOATS.iter().find(|row| row.0 == name)?.1, left, right)
        } else {
            let predicates = ON_INTEGERS.iter().find(|row| row.0 == name)?.1;
            self.builder.compare_ints(predicates[usize::from(format.is_signed)], left, right)
        })
    }

    /// One for a float, and all bits of its share for an integer.
    fn truth(&self, holds: Value, format: Format, lanes: u32) -> Value {
        match format.lane {
            ty if ty.is_float() => self.builder.cast(LLVMUIToFP, holds, ty),
            ty => self.builder.int_cast(holds, self.module.int(ty.bits() / lanes), true),
        }
    }
}
