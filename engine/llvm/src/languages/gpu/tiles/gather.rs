//! Emits the loops in which a thread computes the terms of others.

use super::slices::induction;
use super::{MOST_THREADS, Site};
use crate::binding::IntPredicate::{LLVMIntEQ, LLVMIntULE, LLVMIntULT};
use crate::binding::Opcode::{LLVMAdd, LLVMAnd, LLVMFAdd, LLVMMul, LLVMSub, LLVMUDiv, LLVMXor};
use crate::binding::{Builder, Module, Value};
use crate::languages::gpu::registers::register_of;
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::Register;
use rustc_hash::FxHashMap;

/// At least one in so many threads must get an iteration. Fewer would take longer than all do with atomic additions.
const SPARSEST: u128 = 4;

struct Gatherer<'g> {
    module: Module,
    runtime: &'g Runtime,
    site: &'g Site,
    stage: Value,
}

/// Computes values as another thread does, in one iteration of the loop.
struct Replay<'r> {
    of: &'r Gatherer<'r>,
    builder: &'r Builder,
    iteration: Value,
    axis: u8,
    /// The other thread's index along the axis, and its number within the block.
    index: Value,
    number: Value,
    known: FxHashMap<Value, Value>,
}

pub fn emit(module: Module, runtime: &Runtime, site: &Site, stage: Value) {
    let (it, truth) = (Gatherer { module, runtime, site, stage }, module.int(1));
    let has_run = Builder::variable(module, site.barrier, truth);
    Builder::after(module, has_run).store(truth.zero(), has_run);
    let builder = Builder::before(module, site.counted.preheader.terminator());
    builder.store(truth.int(1), has_run);
    let own = it.ask(&builder, "number_in_block", None);
    site.staged.iter().for_each(|&value| _ = builder.store(value, it.slot(&builder, value, own)));

    let builder = Builder::before(module, site.barrier);
    let takes_part = builder.load(truth, has_run);
    builder.store(truth.zero(), has_run);
    let all_have_run = builder.call(runtime.routine("holds_for_block"), &[takes_part]);
    let mut end = None;
    builder.only_if(site.barrier, takes_part, || end = Some(builder.freeze(all_have_run)));
    let end = end.expect("it has been emitted");
    for (axis, additions) in (0..).zip(&site.additions).filter(|it| !it.1.is_empty()) {
        it.gather(end, all_have_run, axis, additions);
    }
    site.additions.iter().flatten().for_each(|addition| addition.erase());
}

impl Gatherer<'_> {
    fn ask(&self, builder: &Builder, routine: &str, axis: Option<u8>) -> Value {
        builder.call(
            self.runtime.routine(routine),
            axis.map(|axis| self.module.int(32).int(axis.into())).as_slice(),
        )
    }

    /// Where the thread with this number keeps a value.
    fn slot(&self, builder: &Builder, value: Value, number: Value) -> Value {
        let earlier = self.site.staged.iter().take_while(|&&it| it != value);
        let start = earlier.map(|it| MOST_THREADS * self.module.size_of(it.ty())).sum();
        builder.index(
            value.ty(),
            builder.offset(builder.convert(self.stage, self.module.pointer(0), false), start),
            number,
        )
    }

    fn gather(&self, end: Value, all_have_run: Value, axis: u8, additions: &[Value]) {
        let (module, builder, int) = (self.module, &Builder::before(self.module, end), self.module.int(32));
        let (zero, one, op) =
            (int.zero(), int.int(1), |opcode, left, right| builder.binary(opcode, left, right));
        let [own, extent] =
            ["index_in_block", "extent_of_block"].map(|name| self.ask(builder, name, Some(axis)));
        let number = self.ask(builder, "number_in_block", None);
        let stride = if axis == 0 { one } else { self.ask(builder, "extent_of_block", Some(0)) };
        let replay = |builder, iteration, index| {
            let mut it =
                Replay { of: self, builder, iteration, axis, index, number, known: FxHashMap::default() };
            let distance = it.builder.binary(LLVMMul, it.builder.binary(LLVMSub, index, own), stride);
            it.number = it.builder.binary(LLVMAdd, number, distance);
            it
        };
        let last = builder.int_cast(replay(builder, zero, own).value(self.site.counted.repeats), int, false);
        let is_dense =
            builder.compare_ints(LLVMIntULE, op(LLVMUDiv, extent, int.int(SPARSEST)), op(LLVMAdd, last, one));
        let is_gathered = op(LLVMAnd, all_have_run, is_dense);
        let (first, count) =
            (builder.select(is_gathered, own, zero), builder.select(is_gathered, extent, one));
        // Each thread takes the others in an order of its own, so that a warp reads from different banks. A thread that is
        // on its own takes itself.
        let is_power_of_two =
            builder.compare_ints(LLVMIntEQ, op(LLVMAnd, count, op(LLVMSub, count, one)), zero);
        let twist = builder.select(is_power_of_two, own, zero);

        let sums: Vec<Value> =
            additions.iter().map(|it| Builder::variable(module, end, it.operand(1).ty())).collect();
        let mut latch = None;
        builder.repeat_before(
            end,
            first,
            |at| builder.compare_ints(LLVMIntULE, at, last),
            |at| *latch.insert(op(LLVMAdd, at, count)),
        );
        let latch = latch.expect("the loop has a body");
        let (iteration, builder) = (latch.operand(0), &Builder::before(module, latch));
        sums.iter().for_each(|&sum| _ = builder.store(sum.allocated_type().zero(), sum));
        let add_terms = |other| {
            let mut theirs = replay(builder, iteration, builder.binary(LLVMXor, other, twist));
            for (addition, &sum) in additions.iter().zip(&sums) {
                let term = theirs.value(addition.operand(1));
                builder.store(builder.binary(LLVMFAdd, builder.load(term.ty(), sum), term).relaxed(), sum);
            }
            builder.binary(LLVMAdd, other, one)
        };
        builder.repeat_before(latch, zero, |other| builder.compare_ints(LLVMIntULT, other, count), add_terms);
        let mut mine = replay(builder, iteration, own);
        for (addition, &sum) in additions.iter().zip(&sums) {
            builder.call(
                addition.callee(),
                &[mine.value(addition.operand(0)), builder.load(sum.allocated_type(), sum)],
            );
        }
    }
}

impl Replay<'_> {
    fn value(&mut self, value: Value) -> Value {
        if let Some(known) = self.known.get(&value).copied().or(value.is_constant().then_some(value)) {
            return known;
        }
        let builder = self.builder;
        let copy = if self.of.site.staged.contains(&value) {
            builder.load(value.ty(), self.of.slot(builder, value, self.number))
        } else if register_of(value) == Some(Register::Thread(self.axis)) {
            builder.int_cast(self.index, value.ty(), false)
        } else if let Some((start, next)) = induction(value, self.of.site.counted.header) {
            let distance =
                builder.binary(LLVMMul, builder.int_cast(self.iteration, value.ty(), false), next.operand(1));
            builder.binary(next.opcode().expect("it is an instruction"), self.value(start), distance)
        } else {
            let copy = value.copy();
            (0..)
                .zip(value.operands())
                .for_each(|(index, operand)| copy.set_operand(index, self.value(operand)));
            builder.insert(copy)
        };
        self.known.insert(value, copy);
        copy
    }
}
