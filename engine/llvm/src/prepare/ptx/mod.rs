//! Translates inline PTX into LLVM's instructions, by symbolic execution.
//!
//! CUDA's headers write half precision and cache hints that way, and CUB its shuffles. Assembly with a branch, or with an
//! instruction that is not known here, stays, and is refused if a derivative needs it. Registers travel as bits, which
//! `packing` turns into floats again.

mod arithmetic;
mod transfers;

use crate::binding::{Builder, Module, Opcode, Type, Value};
use enzyme_cc_ad::ir::FloatKind;
use rustc_hash::FxHashMap;

struct Machine {
    module: Module,
    builder: Builder,
    /// An operand is named as in the text, such as `$1`.
    registers: FxHashMap<String, Value>,
}

/// `add.rn.f16 $0, $1, $2`, without its guard.
struct Instruction<'t> {
    name: &'t str,
    modifiers: Vec<&'t str>,
    operands: Vec<&'t str>,
}

/// What a modifier such as `bf16x2` or `s32` says.
#[derive(Clone, Copy)]
struct Format {
    lane: Type,
    lanes: u32,
    is_signed: bool,
}

/// Returns what stands for the call. For one without a result, that is any value.
pub fn translate(module: Module, call: Value) -> Option<Value> {
    let [text, constraints] = call.callee().assembly();
    let mut machine =
        Machine { module, builder: Builder::before(module, call), registers: FxHashMap::default() };
    let (mut arguments, mut outputs) = (call.arguments(), 0);
    for (index, constraint) in
        constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~')).enumerate()
    {
        match constraint {
            _ if constraint.contains('*') => return None,
            _ if constraint.starts_with('=') => outputs += 1,
            // One that is a number shares that output's register.
            _ => {
                _ = machine
                    .registers
                    .insert(format!("${}", constraint.parse().unwrap_or(index)), arguments.next()?)
            }
        }
    }
    let code: Vec<&str> = text.lines().filter_map(|line| line.split("//").next()).collect();
    let code = code.join(" ");
    let statements = code.split(';').map(|it| it.trim_start_matches(['{', '}', ' ', '\t']).trim_end());
    let statements: Vec<&str> = statements.filter(|it| !it.is_empty() && !it.starts_with(".reg")).collect();
    if statements.is_empty() && outputs == 0 {
        return None;
    }
    statements.into_iter().try_for_each(|statement| machine.execute(statement))?;
    match outputs {
        0 => Some(call),
        1 => machine.read("$0", call.ty()),
        _ => (0..outputs).try_fold(call.ty().undefined(), |all, field| {
            Some(machine.builder.insert_member(
                all,
                machine.read(&format!("${field}"), call.ty().field(field))?,
                field,
            ))
        }),
    }
}

impl<'t> Instruction<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let (head, mut rest) = text.split_at(text.find([' ', '\t', '$', '{', '['])?);
        let (mut words, mut operands) = (head.split('.'), Vec::new());
        while !rest.trim().is_empty() {
            rest = rest.trim_start();
            let after_list = if rest.starts_with('{') { rest.find('}')? } else { 0 };
            let end = rest[after_list..].find(',').map_or(rest.len(), |at| after_list + at);
            operands.push(rest[..end].trim_end());
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        Some(Instruction { name: words.next()?, modifiers: words.collect(), operands })
    }

    fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }
}

/// The members of `{a, b}`, or else the operand itself.
fn members(operand: &str) -> Vec<&str> {
    operand.trim_matches(['{', '}']).split(',').map(str::trim).collect()
}

impl Machine {
    fn execute(&mut self, statement: &str) -> Option<()> {
        let Some((guard, rest)) = statement.strip_prefix('@').and_then(|it| it.split_once([' ', '\t']))
        else {
            let instruction = Instruction::parse(statement)?;
            return match instruction.name {
                "mov" | "ld" | "st" | "atom" | "red" | "shfl" => self.transfer(&instruction),
                _ => self.compute(&instruction).map(|value| self.write(instruction.operands[0], value)),
            };
        };
        let instruction = Instruction::parse(rest.trim_start())?;
        let (new, target) = (self.compute(&instruction)?, instruction.operands[0]);
        let (old, holds) = (self.read(target, new.ty())?, self.read(guard, self.module.int(1))?);
        self.write(target, self.builder.select(holds, new, old));
        Some(())
    }

    fn format(&self, modifier: &str) -> Option<Format> {
        let (name, lanes) = modifier.strip_suffix("x2").map_or((modifier, 1), |name| (name, 2));
        let lane = match name {
            "f16" => self.module.float(FloatKind::Half),
            "bf16" => self.module.float(FloatKind::BFloat),
            "f32" => self.module.float(FloatKind::Single),
            "f64" => self.module.float(FloatKind::Double),
            "pred" => self.module.int(1),
            _ => self.module.int(name.strip_prefix(['b', 's', 'u'])?.parse().ok()?),
        };
        Some(Format { lane, lanes, is_signed: name.starts_with('s') })
    }

    fn formats(&self, instruction: &Instruction) -> Vec<Format> {
        instruction.modifiers.iter().filter_map(|modifier| self.format(modifier)).collect()
    }

    fn bits_of(&self, ty: Type) -> Type {
        if ty.is_integer() { ty } else { self.module.int(8 * self.module.size_of(ty) as u32) }
    }

    /// The same bits. A register may be wider than what it holds.
    fn reinterpret(&self, value: Value, ty: Type) -> Value {
        let cast = |value: Value, ty: Type| match value.ty().is_pointer() || ty.is_pointer() {
            true => self.builder.convert(value, ty, false),
            false => self.builder.cast(Opcode::LLVMBitCast, value, ty),
        };
        if value.ty() == ty {
            return value;
        }
        cast(self.builder.int_cast(cast(value, self.bits_of(value.ty())), self.bits_of(ty), false), ty)
    }

    fn read(&self, operand: &str, ty: Type) -> Option<Value> {
        if let Some(predicate) = operand.strip_prefix('!') {
            return Some(self.builder.binary(Opcode::LLVMXor, self.read(predicate, ty)?, ty.int(1)));
        }
        let in_hex = |digits: &str| Some(self.bits_of(ty).int(u128::from_str_radix(digits, 16).ok()?));
        let value = match operand.trim_end_matches('U').split_at_checked(2) {
            _ if let Some(&value) = self.registers.get(operand) => value,
            _ if operand == "WARP_SZ" => self.module.int(32).int(32),
            _ if let Some(name) = operand.strip_prefix('%') => self.special_register(name)?,
            Some(("0x" | "0X" | "0f" | "0F" | "0d" | "0D", digits)) => in_hex(digits)?,
            _ if ty.is_float() => ty.real(operand.parse().ok()?),
            _ => self.module.word(operand.trim_end_matches('U').parse::<i64>().ok()? as u64),
        };
        Some(self.reinterpret(value, ty))
    }

    fn special_register(&self, name: &str) -> Option<Value> {
        let known = ["laneid", "lanemask_eq", "lanemask_lt", "lanemask_le", "lanemask_gt", "lanemask_ge"];
        let name =
            known.contains(&name).then(|| format!("llvm.nvvm.read.ptx.sreg.{}", name.replace('_', ".")))?;
        Some(self.builder.call(self.module.intrinsic(&name, &[]), &[]))
    }

    fn write(&mut self, operand: &str, value: Value) {
        self.registers.insert(operand.into(), value);
    }

    /// The lowest bits come first.
    fn unpack(&self, operand: &str, lane: Type, count: u32) -> Option<Vec<Value>> {
        if count == 1 {
            return Some(vec![self.read(operand, lane)?]);
        }
        let width = self.bits_of(lane).bits();
        let whole = self.read(operand, self.module.int(count * width))?;
        let shifted =
            |index: u32| self.builder.binary(Opcode::LLVMLShr, whole, whole.ty().int((index * width).into()));
        Some((0..count).map(|index| self.reinterpret(shifted(index), lane)).collect())
    }

    fn pack(&self, lanes: &[Value]) -> Value {
        let width = self.bits_of(lanes[0].ty()).bits();
        let ty = self.module.int(width * lanes.len() as u32);
        (1..).zip(&lanes[1..]).fold(lanes[0], |low, (index, &lane): (u32, _)| {
            let high = self.builder.binary(
                Opcode::LLVMShl,
                self.reinterpret(lane, ty),
                ty.int((index * width).into()),
            );
            self.builder.binary(Opcode::LLVMOr, self.reinterpret(low, ty), high)
        })
    }
}
