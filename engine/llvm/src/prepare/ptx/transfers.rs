//! The instructions that move bits: between registers, memory and the lanes of a warp.

use super::{Format, Instruction, Machine, members};
use crate::binding::IntPredicate::{LLVMIntSGE, LLVMIntSLE};
use crate::binding::Opcode::{LLVMAdd, LLVMAnd, LLVMLShr, LLVMOr, LLVMSub, LLVMXor};
use crate::binding::Value;

/// They say where memory is or how it is cached, and not how threads are ordered.
const HINTS: [&str; 13] =
    ["global", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "v2", "v4", "add", "noftz"];

impl Machine {
    pub(super) fn transfer(&mut self, instruction: &Instruction) -> Option<()> {
        let format = *self.formats(instruction).first()?;
        let is_hint = |word: &&str| HINTS.contains(word) || word.contains("::") && word.starts_with('L');
        let is_plain = instruction.modifiers.iter().all(|word| is_hint(word) || self.format(word).is_some());
        let is_sum = is_plain && instruction.has("add") && format.lane.is_float();
        match (instruction.name, &instruction.operands[..]) {
            ("mov", &[to, from]) => self.move_bits(format, to, from),
            ("shfl", &[to, value, lane, bounds, mask]) => {
                self.shuffle(instruction.modifiers.get(1)?, to, [mask, value, lane, bounds])
            }
            ("ld", &[to, from]) if is_plain => self.load(format, &members(to), from),
            ("st", &[to, from]) if is_plain => {
                let lanes = members(from).into_iter().map(|it| self.unpack(it, format.lane, format.lanes));
                let lanes = lanes.collect::<Option<Vec<_>>>()?.concat();
                for (lane, (address, align)) in lanes.iter().zip(self.places(to, format, lanes.len())?) {
                    self.builder.store(*lane, address).set_align(align);
                }
                Some(())
            }
            ("red", &[to, term]) if is_sum => self.add_atomically(format, to, term).map(drop),
            ("atom", &[old, to, term]) if is_sum => {
                self.add_atomically(format, to, term).map(|it| self.write(old, it))
            }
            _ => None,
        }
    }

    fn move_bits(&mut self, format: Format, to: &str, from: &str) -> Option<()> {
        let (to, from) = (members(to), members(from));
        let count = to.len().max(from.len()) as u32;
        let lane =
            if count == 1 { format.lane } else { self.module.int(self.bits_of(format.lane).bits() / count) };
        let values = match from[..] {
            [whole] => self.unpack(whole, lane, count)?,
            _ => vec![self.pack(&from.iter().map(|it| self.read(it, lane)).collect::<Option<Vec<_>>>()?)],
        };
        to.into_iter().zip(values).for_each(|(to, value)| self.write(to, value));
        Some(())
    }

    /// The address and the alignment of each lane at `[$1+8]`. PTX wants all of them aligned as one.
    fn places(&self, operand: &str, format: Format, count: usize) -> Option<Vec<(Value, u32)>> {
        let inner = operand.strip_prefix('[')?.strip_suffix(']')?;
        let (base, start) = inner.split_once('+').unwrap_or((inner, "0"));
        let (base, start) =
            (self.read(base.trim(), self.module.pointer(0))?, start.trim().parse::<i64>().ok()? as u64);
        let (size, count) = (self.module.size_of(format.lane), count as u64);
        let place = |at: u64| {
            (self.builder.offset(base, start.wrapping_add(at)), 1 << (at | (count * size)).trailing_zeros())
        };
        Some((0..count).map(|index| place(index * size)).collect())
    }

    fn load(&mut self, format: Format, to: &[&str], from: &str) -> Option<()> {
        let places = self.places(from, format, to.len()).filter(|_| format.lanes == 1)?;
        for (to, (address, align)) in to.iter().zip(places) {
            let value = self.builder.load(format.lane, address);
            value.set_align(align);
            self.write(to, self.in_register(value, format));
        }
        Some(())
    }

    fn add_atomically(&self, format: Format, to: &str, term: &str) -> Option<Value> {
        let terms = self.unpack(term, format.lane, format.lanes)?;
        let pairs = self.places(to, format, terms.len())?.into_iter().zip(terms);
        Some(self.pack(
            &pairs.map(|((address, _), term)| self.builder.add_atomically(address, term)).collect::<Vec<_>>(),
        ))
    }

    /// After `|` stands a predicate, which says whether the lane that is read lies within bounds.
    fn shuffle(&mut self, pattern: &str, to: &str, operands: [&str; 4]) -> Option<()> {
        let int = self.module.int(32);
        let operands = operands.into_iter().map(|it| self.read(it, int)).collect::<Option<Vec<_>>>()?;
        let (own, builder) = (self.special_register("laneid")?, &self.builder);
        let [step, last, segment] =
            [operands[2], operands[3], builder.binary(LLVMLShr, operands[3], int.int(8))]
                .map(|field| builder.binary(LLVMAnd, field, int.int(31)));
        let in_segment = |lane| {
            let within = builder.binary(LLVMAnd, lane, builder.binary(LLVMXor, segment, int.int(31)));
            builder.binary(LLVMOr, builder.binary(LLVMAnd, own, segment), within)
        };
        let (source, order) = match pattern {
            "up" => (builder.binary(LLVMSub, own, step), LLVMIntSGE),
            "down" => (builder.binary(LLVMAdd, own, step), LLVMIntSLE),
            "bfly" => (builder.binary(LLVMXor, own, step), LLVMIntSLE),
            "idx" => (in_segment(step), LLVMIntSLE),
            _ => return None,
        };
        let is_within = builder.compare_ints(order, source, in_segment(last));
        let value = builder
            .call(self.module.intrinsic(&format!("llvm.nvvm.shfl.sync.{pattern}.i32"), &[]), &operands);
        to.split('|').zip([value, is_within]).for_each(|(to, value)| self.write(to.trim(), value));
        Some(())
    }
}
