//! Translates inline assembly that only moves or computes floats into LLVM's instructions, by symbolic execution.
//!
//! It knows what libraries write in x86's assembly: moves, roots, extremes and fused products, in either syntax, on the
//! statement's own operands. Assembly with anything else stays, and is refused if a derivative needs it.

use crate::binding::RealPredicate::{LLVMRealOGT, LLVMRealOLT};
use crate::binding::{Builder, Module, Opcode, Type, Value};
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::rules::Math;

#[derive(Clone, Copy)]
enum Operand {
    /// An output has no value until it is written, or tied to an input.
    Register(Type, Option<Value>),
    Memory(Value),
}

struct Machine<'m> {
    module: Module,
    runtime: &'m Runtime,
    builder: Builder,
    operands: Vec<Operand>,
    /// The operand that each one stands for: a tied input is its output.
    owners: Vec<usize>,
    is_intel: bool,
}

/// Returns what stands for the call. For one without a result, that is any value.
pub fn translate(module: Module, runtime: &Runtime, call: Value) -> Option<Value> {
    let [text, constraints] = call.callee().assembly();
    let constraints: Vec<&str> =
        constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~')).collect();
    let lines = text.split(['\n', ';']).map(|line| line.split('#').next().unwrap_or_default().trim());
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    let is_tied = |constraint: &&str| tie(constraint).is_some();
    let has_floats =
        call.arguments().chain([call]).any(|it| it.ty().scalar().is_float() || it.ty().is_struct());
    let matters = if lines.is_empty() { constraints.iter().any(is_tied) } else { has_floats };
    if !matters {
        return None;
    }
    let builder = Builder::before(module, call);
    let machine = Machine {
        module,
        runtime,
        builder,
        operands: Vec::new(),
        owners: Vec::new(),
        is_intel: call.callee().is_in_intel_syntax(),
    };
    machine.run(call, &constraints, &lines)
}

/// The output that an input shares its register with.
fn tie(constraint: &str) -> Option<usize> {
    let mut alternatives = constraint.split('|').map(|it| it.parse().ok());
    let first = alternatives.next()?;
    first.filter(|_| alternatives.all(|other| other == first))
}

impl Machine<'_> {
    fn run(mut self, call: Value, constraints: &[&str], lines: &[&str]) -> Option<Value> {
        let (mut arguments, mut results, mut stored) = (call.arguments(), Vec::new(), Vec::new());
        for (index, constraint) in constraints.iter().enumerate() {
            self.owners.push(tie(constraint).unwrap_or(index));
            let operand = if constraint.contains('*') {
                Operand::Memory(arguments.next()?)
            } else if constraint.starts_with('=') {
                let ty =
                    if call.ty().is_struct() { call.ty().field(results.len() as u32) } else { call.ty() };
                results.push(index);
                Operand::Register(ty, None)
            } else {
                let value = arguments.next()?;
                Operand::Register(value.ty(), Some(value))
            };
            self.operands.push(operand);
            if let Some(output) = tie(constraint) {
                // An output that may be in memory is stored from its register in the end.
                match (self.operands[output], operand) {
                    (Operand::Memory(address), _) => stored.push((output, address)),
                    (Operand::Register(own, _), Operand::Register(given, _)) if own == given => {}
                    _ => return None,
                }
                self.operands[output] = operand;
            }
        }
        lines.iter().try_for_each(|line| self.execute(line))?;
        for (index, address) in stored {
            self.builder.store(self.output(index)?, address);
        }
        match results[..] {
            [] => Some(call),
            [only] => self.output(only),
            _ => (0..).zip(results).try_fold(call.ty().undefined(), |all, (field, index)| {
                Some(self.builder.insert_member(all, self.output(index)?, field))
            }),
        }
    }

    /// A float passes a fence, since the optimiser could not see through the assembly either.
    fn output(&self, index: usize) -> Option<Value> {
        let Operand::Register(ty, value) = self.operands[index] else { return None };
        if ty.scalar().is_float() {
            Some(self.builder.call(self.module.intrinsic("llvm.arithmetic.fence", &[ty]), &[value?]))
        } else {
            value
        }
    }

    fn index_of(&self, word: &str) -> Option<usize> {
        let digits = word
            .strip_prefix('$')
            .filter(|it| !it.contains(['(', '[']))?
            .trim_start_matches('{')
            .split([':', '}'])
            .next()?;
        self.owners.get(digits.parse::<usize>().ok()?).copied()
    }

    /// `$1`, or the memory behind it, as in `8($1)` or `qword ptr [$1 + 8]`.
    fn operand(&self, word: &str) -> Option<Operand> {
        let in_brackets = || {
            let address = word.strip_suffix(']')?.split_once('[')?.1;
            let (base, offset) = address.split_at(address.find(['+', '-']).unwrap_or(address.len()));
            Some((offset, base.trim()))
        };
        let Some((offset, base)) =
            word.strip_suffix(')').and_then(|it| it.split_once('(')).or_else(in_brackets)
        else {
            return Some(self.operands[self.index_of(word)?]);
        };
        let Operand::Register(_, Some(base)) = self.operands[self.index_of(base)?] else { return None };
        let offset: i64 = if offset.is_empty() { 0 } else { offset.replace(' ', "").parse().ok()? };
        base.ty().is_pointer().then(|| Operand::Memory(self.builder.offset(base, offset as u64)))
    }

    /// The operand as that type. A scalar is the first lane of a vector.
    fn read(&self, word: &str, ty: Type) -> Option<Value> {
        match self.operand(word)? {
            Operand::Memory(address) => {
                let loaded = self.builder.load(ty, address);
                loaded.set_align(1);
                Some(loaded)
            }
            Operand::Register(own, value) if own.is_vector() && own.element() == ty => {
                Some(self.builder.extract_lane(value?, self.module.word(0)))
            }
            Operand::Register(_, value) => self.as_type(value?, ty),
        }
    }

    fn as_type(&self, value: Value, ty: Type) -> Option<Value> {
        let is_alike = self.module.size_of(value.ty()) == self.module.size_of(ty)
            && !ty.is_pointer()
            && !value.ty().is_pointer();
        is_alike.then(|| self.builder.cast(Opcode::LLVMBitCast, value, ty))
    }

    /// A scalar that goes into a vector has the other lanes of `rest`.
    fn write(&mut self, word: &str, value: Value, rest: Option<&str>) -> Option<()> {
        match self.operand(word)? {
            Operand::Memory(address) => self.builder.store(value, address).set_align(1),
            Operand::Register(ty, _) => {
                let whole = if ty.is_vector() && ty.element() == value.ty() {
                    self.builder.insert_lane(self.read(rest?, ty)?, value, self.module.word(0))
                } else {
                    self.as_type(value, ty)?
                };
                let index = self.index_of(word)?;
                self.operands[index] = Operand::Register(ty, Some(whole));
            }
        }
        Some(())
    }

    fn execute(&mut self, line: &str) -> Option<()> {
        let (mnemonic, rest) = line.split_once(char::is_whitespace)?;
        // From here on the destination comes first, as in Intel's manual.
        let mut words: Vec<&str> = rest.split(',').map(str::trim).collect();
        if !self.is_intel {
            words.reverse();
        }
        if let Some(suffix) = mnemonic.strip_prefix("vmaskmov") {
            return self.move_masked(suffix, words.try_into().ok()?);
        }
        let register = words.iter().find_map(|word| match self.operands[self.index_of(word)?] {
            Operand::Register(ty, _) => Some(ty),
            Operand::Memory(_) => None,
        })?;
        let mnemonic = mnemonic.strip_prefix('v').unwrap_or(mnemonic);
        let (name, suffix) = mnemonic.split_at_checked(mnemonic.len().checked_sub(2)?)?;
        let element =
            self.module.float(if suffix.ends_with('s') { FloatKind::Single } else { FloatKind::Double });
        let ty = match (mnemonic, suffix) {
            ("movq" | "movd", _) => {
                Some(register).filter(|&ty| self.module.size_of(ty) == if suffix == "vq" { 8 } else { 4 })?
            }
            ("movaps" | "movapd" | "movups" | "movupd" | "movdqa" | "movdqu", _) => {
                let is_in_registers = words.iter().all(|word| {
                    matches!(self.index_of(word).map(|it| self.operands[it]), Some(Operand::Register(..)))
                });
                Some(register).filter(|ty| ty.is_vector() || is_in_registers)?
            }
            (_, "ss" | "sd") => element,
            (_, "ps" | "pd") => Some(register).filter(|ty| ty.scalar() == element && ty.is_vector())?,
            _ => return None,
        };
        let (value, rest) = match words[..] {
            [_, from]
                if mnemonic.starts_with("mov") && name.len() <= 4 && !["movh", "movl"].contains(&name) =>
            {
                (self.read(from, ty)?, self.index_of(from).map(|_| words[0]))
            }
            [to, from] | [_, to, from] if name == "sqrt" => {
                (self.apply("llvm.sqrt", &[self.read(from, ty)?]), Some(to))
            }
            [first, second, third] if name.starts_with('f') => {
                (self.fused(name, [first, second, third], ty)?, Some(first))
            }
            [left, right] | [_, left, right] => {
                (self.extreme(name, self.read(left, ty)?, self.read(right, ty)?)?, Some(left))
            }
            _ => return None,
        };
        self.write(words[0], value, rest)
    }

    fn move_masked(&mut self, suffix: &str, [to, mask, from]: [&str; 3]) -> Option<()> {
        let Operand::Register(register, _) = self.operand(mask)? else { return None };
        let kind =
            [("ps", FloatKind::Single), ("pd", FloatKind::Double)].into_iter().find(|it| it.0 == suffix)?.1;
        let size = Some(self.module.size_of(register)).filter(|size| [16, 32].contains(size))?;
        let vector = |element: Type| element.vector((size / kind.size()) as u32);
        let mask = self.read(mask, vector(self.module.int(8 * kind.size() as u32)))?;
        let width = if size == 32 { ".256" } else { "" };
        let intrinsic =
            |verb| self.module.intrinsic(&format!("llvm.x86.avx.mask{verb}.{suffix}{width}"), &[]);
        match [to, from].map(|word| self.operand(word)) {
            [Some(Operand::Memory(address)), _] => {
                let value = self.read(from, vector(self.module.float(kind)))?;
                self.builder.call(intrinsic("store"), &[address, mask, value]);
                Some(())
            }
            [_, Some(Operand::Memory(address))] => {
                let value = self.builder.call(intrinsic("load"), &[address, mask]);
                self.write(to, value, None)
            }
            _ => None,
        }
    }

    fn apply(&self, intrinsic: &str, arguments: &[Value]) -> Value {
        self.builder.call(self.module.intrinsic(intrinsic, &[arguments[0].ty()]), arguments)
    }

    fn extreme(&self, name: &str, left: Value, right: Value) -> Option<Value> {
        // The order of the operands decides what becomes of a NaN.
        let extreme = |predicate, formula| {
            let value = self.builder.select(self.builder.compare_floats(predicate, left, right), left, right);
            self.runtime.call_mark(&self.builder, Math::attach, &[value, self.apply(formula, &[left, right])])
        };
        match name {
            "min" => Some(extreme(LLVMRealOLT, "llvm.minnum")),
            "max" => Some(extreme(LLVMRealOGT, "llvm.maxnum")),
            _ => None,
        }
    }

    /// In `fnmsub231`, the digits name the two factors and the term.
    fn fused(&self, name: &str, words: [&str; 3], ty: Type) -> Option<Value> {
        let (kind, order) = name.split_at_checked(name.len().checked_sub(3)?)?;
        let read = |digit: u8| self.read(words.get(usize::from(digit.checked_sub(b'1')?))?, ty);
        let mut values = order.bytes().map(read).collect::<Option<Vec<Value>>>()?;
        let negated: &[usize] = match kind {
            "fmadd" => &[],
            "fmsub" => &[2],
            "fnmadd" => &[0],
            "fnmsub" => &[0, 2],
            _ => return None,
        };
        for &index in negated {
            values[index] = self.builder.negate(values[index]);
        }
        Some(self.apply("llvm.fma", &values))
    }
}
