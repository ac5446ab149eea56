//! Guards the effects that must happen once, as the [analysis](crate::analysis::marks::once) has found them.
//!
//! The guards ask the runtime, so the same code serves the first pass of a marked loop, a step that runs again, and any
//! caller outside the loop.

use crate::analysis::marks::once::Once;
use crate::diagnose::refusal::{Code, Stop};
use crate::flow::Flow;
use crate::ir::external::{Behaviour, Writes};
use crate::ir::{
    Block, Builder, Cast, Constant, Function, Inst, IntegerOp, Looping, MemoryEffects, Op, Predicate,
    Terminator, Type, Value,
};
use crate::linearise::{Analysis, Linearised};
use crate::opt::edit::emit_after_phis;

const EXCEPTION: Stop = Stop(
    Code::Checkpoint,
    "a checkpointed loop throws an exception that the function catches",
    "return a status from the step instead",
);

pub fn guard_effects(linear: &mut Linearised, analysis: &Analysis) {
    let effects = &analysis.marks.effects;
    // Each has two transcripts. The runtime's hooks have the first.
    for (number, (site, &once)) in (1..).step_by(2).zip(&effects.sites) {
        let function = &mut linear.program.functions[site.function];
        let mut blocks = function.blocks.iter();
        // Dead code has been eliminated since the analysis.
        let Some((block, _)) = blocks.find(|(_, data)| data.insts.contains(&site.value)) else { continue };
        match once {
            Once::Output | Once::Call => {
                let guard = CallGuard { call: site.value, number, is_needed: effects.needed.contains(site) };
                guard.insert(function, block, once == Once::Output);
            }
            Once::Exception => forbid(function, block, site.value, number),
            Once::Read | Once::Write => guard_access(function, block, site.value, number, once),
        }
    }
}

fn emit_skips(builder: &mut Builder, is_output: bool) -> Value {
    let is_output = builder.word(is_output.into());
    builder.looping(Looping::Skips, &[is_output])
}

/// Returns the value, or what it was the first time if its instruction has been skipped.
fn transcribe_value(builder: &mut Builder, number: u64, value: Value, skips: Value) -> Value {
    let ty = builder.ty(value);
    let operands = [number, ty.size()].map(|word| builder.word(word));
    let entry = builder.looping(Looping::Entry, &operands);
    let (null, runs) = (builder.zero(Type::POINTER), builder.not(skips));
    let has_entry = builder.compare(Predicate::NotEqual, entry, null);
    let [records, repeats] = [runs, skips].map(|it| builder.integer(IntegerOp::And, has_entry, it));
    builder.store(value, entry, 1, Some(records));
    let earlier = builder.load_if(Some(repeats), entry, ty, 1);
    builder.select(skips, earlier, value)
}

fn transcribe_bytes(builder: &mut Builder, number: u64, start: Value, length: Value, effects: MemoryEffects) {
    let operands = [builder.word(number), start, builder.bits(length, Type::WORD)];
    let transcription = builder.looping(Looping::Transcribe, &operands);
    builder.touching(transcription, MemoryEffects { reads: None, ..effects });
}

fn forbid(function: &mut Function, block: Block, call: Value, number: u64) {
    let builder = &mut Builder::new(function, block);
    for value in builder.reopen(block) {
        if value == call {
            builder.location = builder.function[call].source.location;
            let operands = [number, 1].map(|word| builder.word(word));
            let (entry, null) = (builder.looping(Looping::Entry, &operands), builder.zero(Type::POINTER));
            let is_transcribed = builder.compare(Predicate::NotEqual, entry, null);
            builder.fail_if(is_transcribed, &EXCEPTION.text());
        }
        builder.place(value);
    }
}

fn guard_access(function: &mut Function, block: Block, access: Value, number: u64, once: Once) {
    let builder = &mut Builder::new(function, block);
    for value in builder.reopen(block) {
        if value != access {
            builder.place(value);
            continue;
        }
        let inst = builder.function[access].clone();
        builder.location = inst.source.location;
        let skips = emit_skips(builder, false);
        let runs = builder.not(skips);
        let mut args = inst.args.clone();
        if matches!(inst.op, Op::Load(_) | Op::Store(_)) {
            args.push(runs);
        } else {
            args[2] = builder.zero_unless(Some(runs), args[2]);
        }
        let guarded = builder.repeat(access, &args);
        // The host's own instruction has no condition, and a load without a region is never repeated.
        builder.function[guarded].source.origin = None;
        if let Op::Load(_) = inst.op {
            builder.function[guarded].effects.reads = None;
            let loaded = transcribe_value(builder, number, guarded, skips);
            builder.redefine(access, loaded);
        } else if once == Once::Read {
            transcribe_bytes(builder, number, inst.args[0], inst.args[2], inst.effects);
        }
    }
}

struct CallGuard {
    call: Value,
    number: u64,
    is_needed: bool,
}

impl CallGuard {
    fn insert(&self, function: &mut Function, head: Block, is_output: bool) {
        let inst = function[self.call].clone();
        let index =
            function.blocks[head].insts.iter().position(|&it| it == self.call).expect("it stands there");
        let is_caught = matches!(function.blocks[head].terminator,
            Terminator::Branch(threw, handler, _) if self.is_outcome(&function[threw]) && Flow::new(function).returns_from(handler));
        let (join, arm) = (function.split_block(head, index), function.add_block());
        let outcomes: Vec<Value> = function.blocks[join]
            .insts
            .iter()
            .copied()
            .filter(|&it| self.is_outcome(&function[it]))
            .collect();
        function.blocks[join].insts.retain(|it| *it != self.call && !outcomes.contains(it));

        let builder = &mut Builder::new(function, head);
        builder.location = inst.source.location;
        let skips = emit_skips(builder, is_output);
        builder.finish(Terminator::Branch(skips, join, arm));
        builder.block = arm;
        let call = builder.repeat(self.call, &inst.args);
        let mut results: Vec<(Value, Value)> =
            outcomes.iter().map(|&it| (it, builder.repeat(it, &[call]))).collect();
        results.extend((inst.ty != Type::Void).then_some((self.call, call)));
        builder.finish(Terminator::Jump(join));

        emit_after_phis(function, join, |builder| {
            builder.location = inst.source.location;
            let merge = |&(_, made): &(Value, Value)| {
                let zero = builder.function.constant(Constant::Zero, builder.ty(made));
                builder.emit(Op::Phi(vec![head, arm]), builder.ty(made), &[zero, made])
            };
            let phis: Vec<Value> = results.iter().map(merge).collect();
            for (&(old, _), phi) in results.iter().zip(phis) {
                let value = match builder.function[old].op {
                    Op::Threw if is_caught => transcribe_value(builder, self.number + 1, phi, skips),
                    Op::External(_) if self.is_needed => transcribe_value(builder, self.number, phi, skips),
                    _ => phi,
                };
                builder.redefine(old, value);
            }
            if let Some((start, length)) = self.bytes_written(builder, &inst) {
                transcribe_bytes(builder, self.number, start, length, inst.effects);
            }
        });
    }

    fn is_outcome(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Threw | Op::Caught) && inst.args[0] == self.call
    }

    fn bytes_written(&self, builder: &mut Builder, inst: &Inst) -> Option<(Value, Value)> {
        let Some(&Behaviour::Passive(writes)) = inst.op.behaviour() else { return None };
        let (start, most) = super::reports::extent_of(builder, &inst.args, writes)?;
        let Writes::Items { size, .. } = writes else { return Some((start, most)) };
        // It returns the number of items, or -1 if it has failed.
        let count = builder.cast(Cast::SignExtend, self.call, Type::WORD);
        let length =
            size.map_or(count, |size| builder.integer(IntegerOp::Mul, count, inst.args[size as usize]));
        Some((start, builder.least(length, most)))
    }
}
