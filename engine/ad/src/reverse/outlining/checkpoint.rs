//! Reverses a time loop from a few snapshots of its state, by running stretches of it again.
//!
//! The support routines hold the snapshots and the binomial schedule. What the loop carries in registers
//! passes through a small record, which is saved with the rest.

use super::effects::Hindrance;
use super::plain::Plain;
use super::round::{Driver, results_of};
use super::*;
use crate::diagnose::refusal::Code;
use crate::flow::repeats;
use crate::ir::abi::CheckpointAction;

/// The offset of each carried value in the record, and the record's size.
fn record(types: &[Type]) -> (Vec<i64>, u64) {
    let mut size = 0;
    let offsets = types.iter().map(|ty| {
        size += ty.stride();
        (size - ty.stride()) as i64
    });
    (offsets.collect(), size)
}

fn store_all(builder: &mut Builder, record: Value, offsets: &[i64], values: &[Value]) {
    for (&offset, &value) in offsets.iter().zip(values) {
        let address = builder.offset(record, offset);
        builder.store(value, address, 1, None);
    }
}

impl Analysis<'_> {
    pub(super) fn checkpoint(
        &self,
        linear: &mut Linearised,
        header: Block,
        marker: Site,
    ) -> Result<(), Hindrance> {
        if !self.request.can_checkpoint() {
            return Err((marker, Obstacle::Request));
        }
        let round = Round::of(&mut linear.program.functions[Program::root()], header)
            .ok_or((marker, Obstacle::Exits))?;
        let snapshots = linear.program[marker].args[0];
        if round.flow.encloses(round.scope, round.flow.scope(snapshots)) {
            return Err((marker, Obstacle::Count));
        }
        let effects = self.effects(&linear.program, &round)?;
        let writes = self.later_writes(linear, &round, &effects)?;
        self.undo(linear, &round, &writes);

        let root = linear.program.functions[Program::root()].clone();
        let step = add_function(linear, round.step(&root, true), round.tangent_signature(&root));
        let plain = Plain::new(self, &effects, false).function(linear, step);
        let driver = driver(&round, &root, [step, plain], &linear.program.functions[step].signature);
        self.drop_results(&mut linear.program.functions[step]);
        let driver = add_function(linear, driver, round.tangent_signature(&root));
        Plain::new(self, &effects, true).in_place(linear, &round);

        let [preheader, _, latch] = round.ends();
        let phis: Vec<Value> = round.carried.iter().flat_map(|carried| carried.phi).collect();
        let (offsets, size) = record(&phis.iter().map(|&phi| root[phi].ty.clone()).collect::<Vec<_>>());
        let function = &mut linear.program.functions[Program::root()];
        let builder = &mut Builder::new(function, preheader);
        builder.location = self.primal[marker].source.location;
        let steps = match repeats(&root, &round.flow, round.scope) {
            Some(last) => builder.integer_by(IntegerOp::Add, last, 1),
            None => builder.word(0),
        };
        let (snapshots, size) = (builder.cast(Cast::SignExtend, snapshots, Type::WORD), builder.word(size));
        let message = builder.message(&Code::Checkpoint.after("a loop needs at least one snapshot"));
        let checkpoints = builder.call_routine(Routine::OpenCheckpoints, &[snapshots, steps, size, message]);

        let insts = builder.reopen(header);
        insts[..phis.len()].iter().for_each(|&phi| _ = builder.place(phi));
        store_all(builder, checkpoints, &offsets, &phis);
        builder.call_routine(Routine::BeginStep, &[checkpoints]);
        insts[phis.len()..].iter().for_each(|&value| _ = builder.place(value));

        let after = function.split_edge(latch, round.exit);
        round.replay(function, after, driver, &[&[checkpoints], &round.inputs[..]].concat());
        drop_tangents_on_failure(function);
        declare_adjoints(linear, step);
        Ok(())
    }

    /// A step that is reversed leaves a state that nothing looks at, so it need only compute what its
    /// derivative uses.
    fn drop_results(&self, step: &mut Function) {
        let (flow, last) = (Flow::new(step), step.return_block().expect("a step returns"));
        let blanks =
            step.signature.results.clone().into_iter().map(|ty| step.constant(Constant::Zero, ty)).collect();
        step.blocks[last].terminator = Terminator::Return { values: blanks, rethrow: None };

        let is_write = |inst: &Inst| {
            matches!(inst.op, Op::Store(_) | Op::Copy(_) | Op::Fill)
                && inst.effects.space == Space::Primal
                && inst.effects.writes.is_some()
        };
        let (mut writes, others): (Vec<Value>, Vec<Value>) =
            step.instructions().partition(|&value| is_write(&step[value]));
        let is_plain = |op: &Op| op.is_pure() || matches!(op, Op::Phi(_) | Op::Load(_));
        let mut pending: Vec<Value> =
            others.into_iter().filter(|&value| !is_plain(&step[value].op)).collect();
        pending.extend(step.blocks.values().flat_map(|block| block.terminator.operands()));
        let mut live = cranelift_entity::EntitySet::new();
        while let Some(value) = pending.pop() {
            if !live.insert(value) {
                continue;
            }
            pending.extend(&step[value].args);
            let outermost = flow.loops_apart_from(flow.scope(value), Scope::BODY).last();
            let until = outermost.map_or(flow.position(value), |scope| flow.scopes[scope].positions.end);
            let is_read = |write: &Inst| match step[value].effects.reads {
                Some(region) => self
                    .regions
                    .overwritten_by(region)
                    .iter()
                    .any(|&written| Some(written) == write.effects.writes),
                None => matches!(step[value].op, Op::Call(_)),
            };
            pending.extend(
                writes.extract_if(.., |write| flow.position(*write) < until && is_read(&step[*write])),
            );
        }
        step.blocks.values_mut().for_each(|block| block.insts.retain(|&value| live.contains(value)));
    }
}

/// It does as the schedule says: end, advance by a step, or reverse one.
fn driver(round: &Round, root: &Function, [step, plain]: [FunctionId; 2], signature: &Signature) -> Function {
    let (mut driver, leading) = Driver::new(round, root, &[Type::POINTER]);
    let (checkpoints, types) = (leading[0], &signature.parameters[..round.carried.len()]);
    let (offsets, _) = record(types);
    let [header, advance, reverse, latch, end] = [(); 5].map(|()| driver.function.add_block());
    let entry = driver.function.entry;
    let builder = &mut Builder::new(&mut driver.function, entry);
    let position = builder.call_routine(Routine::Position, &[]);
    builder.finish(Terminator::Jump(header));

    builder.block = header;
    let action = builder.call_routine(Routine::NextAction, &[checkpoints]);
    let load = |(&offset, ty): (&i64, &Type)| {
        let address = builder.offset(checkpoints, offset);
        builder.load(address, ty.clone(), 1)
    };
    let carried: Vec<Value> = offsets.iter().zip(types).map(load).collect();
    builder.finish(Terminator::Switch {
        value: action,
        cases: vec![(CheckpointAction::Advance as _, advance), (CheckpointAction::Reverse as _, reverse)],
        default: end,
    });

    builder.block = advance;
    let call = builder.emit(Op::Call(plain), Type::Void, &[&carried[..], &driver.inputs].concat());
    let next = results_of(builder, call, types);
    store_all(builder, checkpoints, &offsets, &next);
    builder.call_routine(Routine::Rewind, &[position]);
    builder.finish(Terminator::Jump(latch));

    driver.call(reverse, (step, signature), &carried, false);
    driver.function.blocks[reverse].terminator = Terminator::Jump(latch);
    driver.function.blocks[latch].terminator = Terminator::Jump(header);
    driver.finish(end, &[])
}
