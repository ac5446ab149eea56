//! Runs each iteration's reverse sweep right after its forward sweep, where a loop only adds to sums.
//!
//! Every iteration then has the same seeds, and their order is free. That takes a loop without effects,
//! which writes nothing but private scratch buffers. The fused loop runs in one of three places.

use super::effects::{Effects, reached};
use super::plain::Plain;
use super::round::{Carried, Driver, results_of};
use super::*;
use crate::reverse::weights::{Weight, carries_only_sums, weights};
use crate::rules::Math;

enum Place {
    /// In the reverse sweep alone, because nothing needs what the loop computes. Its inputs must last.
    Late,
    /// In the forward sweep, because the seeds are these products of what is known by then. No later code
    /// may overwrite a shadow, as that would take the adjoints which have come early.
    Early(Vec<Option<Weight>>),
    /// In the reverse sweep, as well as unfused in the forward one. That pays for nests with scratch buffers.
    Again,
}

pub fn has_sums(root: &Function, header: Block) -> bool {
    root.phis(header).any(|phi| root[phi].op.is_linear())
}

fn only_sums(root: &Function, round: &Round) -> bool {
    round.carried_tangents.iter().all(|carried| carried.phi.is_some())
        && carries_only_sums(root, &round.flow, round.scope)
        && round.arguments().all(|tangent| root[tangent].ty.float_kind().is_some())
}

impl Analysis<'_> {
    /// Returns what has become of the loop, or why it stays as it is.
    pub(super) fn fuse(&self, linear: &mut Linearised, header: Block) -> Result<&'static str, String> {
        let exits = || Obstacle::Exits.wording().message;
        let round = Round::of(&mut linear.program.functions[Program::root()], header).ok_or_else(exits)?;
        only_sums(&linear.program.functions[Program::root()], &round)
            .then_some(())
            .ok_or("its iterations hand on more than sums")?;
        let effects = self.effects(&linear.program, &round).map_err(|(_, why)| why.wording().message)?;
        let buffers = self.private_buffers(header, &effects).ok_or("it writes more than scratch buffers")?;
        let (place, writes) = self
            .place(linear, &round, &effects, buffers)
            .ok_or("its adjoint is not known in time, and running it again would be wrong or slower")?;
        let how = match place {
            Place::Again => "it runs again in the reverse sweep, where each iteration is reversed at once",
            _ => "each iteration is reversed at once, and needs no lasting tape",
        };
        self.undo(linear, &round, &writes);
        let function = &mut linear.program.functions[Program::root()];
        let round = match self.request.can_rewrite_loops().then(|| strips::cut(function, &round)).flatten() {
            Some(outer) => {
                crate::check(&linear.program, "strip mining");
                Round::of(&mut linear.program.functions[Program::root()], outer).ok_or_else(exits)?
            }
            None => round,
        };

        let root = linear.program.functions[Program::root()].clone();
        let step = add_function(
            linear,
            round.step(&root, matches!(place, Place::Again)),
            round.tangent_signature(&root),
        );
        let driver = driver(&round, &root, (step, &linear.program.functions[step].signature));
        let results = driver.signature.results.clone();
        let driver = add_function(linear, driver, round.tangent_signature(&root));
        let operands: Vec<Value> =
            round.carried.iter().map(|carried| carried.start).chain(round.inputs.iter().copied()).collect();
        if let Place::Again = place {
            Plain::new(self, &effects, false).in_place(linear, &round);
        }
        let function = &mut linear.program.functions[Program::root()];
        match place {
            Place::Again => {
                let after = function.split_edge(round.ends()[2], round.exit);
                round.replay(function, after, driver, &operands);
            }
            Place::Late => {
                let instead = remove(function, &round);
                round.replay(function, instead, driver, &operands);
            }
            Place::Early(seeds) => {
                let instead = remove(function, &round);
                call_early(
                    &mut Builder::new(function, instead),
                    &round,
                    (driver, &results),
                    operands,
                    &seeds,
                );
            }
        }
        declare_adjoints(linear, step);
        drop_tangents_on_failure(&mut linear.program.functions[Program::root()]);
        crate::check(&linear.program, "fusion");
        Ok(how)
    }

    /// Also returns the writes to undo.
    fn place(
        &self,
        linear: &Linearised,
        round: &Round,
        effects: &Effects,
        buffers: usize,
    ) -> Option<(Place, Vec<Value>)> {
        let root = &linear.program.functions[Program::root()];
        let is_cheap = |&write: &Value| {
            round.flow.scope(write) == Scope::BODY && !matches!(root[write].op, Op::Copy(_) | Op::Fill)
        };
        let writes =
            self.later_writes(linear, round, effects).ok().filter(|writes| writes.iter().all(is_cheap));
        let can_move = round.failures.is_some();
        if can_move && round.outputs.is_empty() && writes.is_some() {
            Some((Place::Late, writes?))
        } else if let Some(seeds) = can_move.then(|| self.early_seeds(linear, round)).flatten() {
            Some((Place::Early(seeds), Vec::new()))
        } else {
            Some((Place::Again, writes.filter(|_| buffers > 0 || effects.local.iter().next().is_some())?))
        }
    }

    /// For each sum, the factors on its way to the result, and last the result's shadow. None is zero.
    fn early_seeds(&self, linear: &Linearised, round: &Round) -> Option<Vec<Option<Weight>>> {
        let (program, root) = (&linear.program, &linear.program.functions[Program::root()]);
        let parameter = self.request.parameters.last().filter(|parameter| parameter.is_by_value)?;
        (parameter.activity != crate::request::Activity::Constant && self.request.width == 1).then_some(())?;
        let shadow = root.all_parameters().last()?;
        let overwrites = |&site: &Site| {
            matches!(
                program[site].op,
                Op::Linear(
                    Linear::Store { .. }
                        | Linear::Accumulate { .. }
                        | Linear::Copy(..)
                        | Linear::Clear(_)
                        | Linear::Host(_)
                        | Linear::Retrace
                        | Linear::Replay(_)
                        | Linear::Cell
                        | Linear::Tags(_)
                )
            )
        };
        let &[store] =
            &reached(program, round.later(root)).into_iter().filter(overwrites).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let users = root.instructions().filter(|&user| root[user].args.contains(&shadow));
        let is_last = store.function == Program::root()
            && Some(round.flow.block_of(store.value)) == root.return_block();
        (is_last && users.eq([store.value]) && program[store].args.len() == 2).then_some(())?;

        let clobbers = self.clobbers(linear);
        let later: Vec<Block> = round
            .flow
            .returning_blocks()
            .filter(|&block| round.flow.index_of(block) >= round.flow.index_of(round.ends()[2]))
            .collect();
        let seed = |carried: &Carried| {
            let found = weights(root, &round.flow, carried.next, &later)?;
            let weight = match found.ends[..] {
                [] => return Some(None),
                [end] if end == store.value => &found.of[&root[end].args[0]],
                _ => return None,
            };
            weight
                .iter()
                .all(|&factor| is_known_before(root, round, &clobbers, factor, 0))
                .then(|| Some([weight, &[shadow][..]].concat()))
        };
        round.carried_tangents.iter().map(seed).collect()
    }
}

fn is_known_before(root: &Function, round: &Round, clobbers: &Clobbers, value: Value, depth: usize) -> bool {
    let (flow, inst) = (&round.flow, &root[value]);
    let loop_at = &flow.scopes[round.scope].positions;
    let is_intact = || {
        let between = flow
            .returning_instructions(root)
            .filter(|&other| (loop_at.start..flow.position(value)).contains(&flow.position(other)));
        !between.into_iter().any(|other| clobbers.overwrites(&root[other], inst.effects))
    };
    let can_move = || match inst.op {
        Op::Load(Access { ordered: false, .. }) => inst.effects.reads.is_some() && is_intact(),
        ref op => op.is_pure(),
    };
    flow.position(value) < loop_at.start
        || (depth < 8
            && flow.scope(value) == Scope::BODY
            && flow.always_leads(root, round.ends()[2], flow.block_of(value))
            && can_move()
            && inst.args.iter().all(|&arg| is_known_before(root, round, clobbers, arg, depth + 1)))
}

fn compute_before(builder: &mut Builder, round: &Round, value: Value) -> Value {
    if round.flow.position(value) < round.flow.scopes[round.scope].positions.start {
        return value;
    }
    let args: Operands = builder.function[value]
        .args
        .clone()
        .into_iter()
        .map(|arg| compute_before(builder, round, arg))
        .collect();
    builder.repeat(value, &args)
}

/// Takes the loop out, and returns an empty block in its place.
fn remove(root: &mut Function, round: &Round) -> Block {
    let [preheader, header, latch] = round.ends();
    round.blocks().iter().for_each(|&block| root.blocks[block] = BasicBlock::default());
    let values = &root.values;
    root.blocks[preheader].insts.retain(|&value| values[value].op != Op::Repeats(header));
    root.blocks[preheader].terminator = Terminator::Jump(latch);
    root.blocks[latch].terminator = Terminator::Jump(round.exit);
    crate::flow::drop_unreachable(root);
    latch
}

fn call_early(
    builder: &mut Builder,
    round: &Round,
    (driver, types): (FunctionId, &[Type]),
    mut operands: Vec<Value>,
    seeds: &[Option<Weight>],
) {
    for (carried, weight) in round.carried_tangents.iter().zip(seeds) {
        let ty = builder.ty(carried.next);
        let Some((&shadow, factors)) = weight.as_ref().and_then(|weight| weight.split_last()) else {
            operands.push(builder.zero(ty));
            continue;
        };
        let seed = builder.load(shadow, ty.clone(), 1);
        operands.push(factors.iter().rev().fold(seed, |product, &factor| {
            let factor = compute_before(builder, round, factor);
            builder.math(Math::guarded_product, ty.clone(), &[product, factor])
        }));
    }
    let call = builder.emit(Op::Call(driver), Type::Void, &operands);
    let mut results = results_of(builder, call, types).into_iter().skip(round.carried_tangents.len());
    for (&tangent, adjoint) in round.input_tangents.iter().zip(&mut results) {
        builder.emit(Op::Linear(Linear::Seed), Type::Void, &[tangent, adjoint]);
    }
    round.outputs.iter().zip(results).for_each(|(&output, result)| builder.redefine(output, result));
    for &Carried { start, next, .. } in &round.carried_tangents {
        let (ty, zero) = (builder.ty(next), builder.zero(builder.ty(next)));
        builder.function[next] = Inst::new(Op::Linear(Linear::Add), ty, &[start, zero]);
        builder.place(next);
    }
}

fn driver(round: &Round, root: &Function, step: (FunctionId, &Signature)) -> Function {
    let types = &step.1.parameters[..round.carried.len()];
    let (mut driver, starts) = Driver::new(round, root, types);
    let [body, end] = [(); 2].map(|()| driver.function.add_block());
    let entry = driver.function.entry;
    driver.function.blocks[entry].terminator = Terminator::Jump(body);
    let builder = &mut Builder::new(&mut driver.function, body);
    let phis: Vec<Value> = starts
        .iter()
        .map(|&start| builder.emit(Op::Phi(vec![entry, body]), builder.ty(start), &[start]))
        .collect();
    let results = driver.call(body, step, &phis, true);
    phis.iter().zip(&results).for_each(|(&phi, &next)| driver.function[phi].args.push(next));
    let (&goes_on, outputs) = results[phis.len()..].split_last().expect("a step says whether to go on");
    driver.function.blocks[body].terminator = Terminator::Branch(goes_on, body, end);
    driver.finish(end, outputs)
}
