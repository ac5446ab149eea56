//! The transpose of each linear operation.

use super::sweep::Sweep;
use crate::diagnose::refusal::{Code, Stop};
use crate::flow::Scope;
use crate::ir::*;
use crate::linearise::tangent;
use crate::linearise::traps;
use crate::request::Mode;

const FLOAT_IS_CUT: Stop = Stop(
    Code::Bits,
    "an active value is copied in parts that cannot be put together again",
    "copy whole values",
);

impl Sweep<'_> {
    fn accumulate(&mut self, tangent: Value, contribution: Value) {
        if !self.builder.function.is_constant(tangent) {
            let sum = self
                .adjoints
                .pending
                .get(&tangent)
                .map(|&sum| tangent::add(&mut self.builder, sum, contribution));
            self.adjoints.pending.insert(tangent, sum.unwrap_or(contribution));
        }
    }

    /// The whole adjoint, at its tangent's definition. An earlier iteration starts again from zero.
    fn take(&mut self, tangent: Value) -> Option<Value> {
        if let Some(variable) = self.adjoints.variables[tangent] {
            let (sum, zero) = (self.builder.get(variable), self.builder.zero(self.builder.ty(tangent)));
            self.builder.set(variable, zero);
            self.accumulate(tangent, sum);
        }
        self.adjoints.pending.remove(&tangent)
    }

    fn flush(&mut self) {
        for (tangent, contribution) in std::mem::take(&mut self.adjoints.pending) {
            let variable =
                self.adjoints.variables[tangent].expect("a tangent from another block has a variable");
            let before = self.builder.get(variable);
            let sum = tangent::add(&mut self.builder, before, contribution);
            self.builder.set(variable, sum);
        }
    }

    /// Ends a block's own work, and returns its phis with their adjoints.
    pub fn take_phi_adjoints(&mut self, phis: &[Value]) -> Vec<(Value, Value)> {
        let mut taken = Vec::new();
        for &phi in phis {
            taken.extend(self.take(phi).map(|adjoint| (phi, adjoint)));
        }
        self.flush();
        taken
    }

    pub fn pass_to_predecessor(&mut self, phis: &[(Value, Value)], predecessor: Block) {
        for &(phi, adjoint) in phis {
            self.accumulate(self.builder.function[phi].incoming_from(predecessor), adjoint);
        }
        self.flush();
    }

    /// Mentions, before a loop, the variables that one iteration hands to the next, so that they last.
    pub fn carry_adjoints_around(&mut self, scope: Scope) {
        let (function, data) = (&*self.builder.function, &self.flow.scopes[scope]);
        let handed_on = function.phis(data.header).map(|phi| function[phi].incoming_from(data.latch));
        let variables: Vec<Value> =
            handed_on.filter_map(|tangent| self.adjoints.variables[tangent]).collect();
        variables.into_iter().for_each(|variable| _ = self.builder.get(variable));
    }

    pub fn adjoints_of_parameters(&self) -> Vec<Value> {
        self.adjoints.parameters.clone()
    }

    pub fn transpose(&mut self, value: Value) {
        if !matches!(
            self.builder.function[value].op,
            Op::Linear(_) | Op::Call(_) | Op::Runtime(Routine::Push)
        ) {
            return;
        }
        let inst = self.builder.function[value].clone();
        self.builder.location = inst.source.location;
        match &inst.op {
            Op::Linear(linear) if inst.ty == Type::Void => self.transpose_effect(linear, &inst),
            Op::Linear(linear) => {
                if let Some(adjoint) = self.take(value) {
                    self.transpose_value(linear, &inst, adjoint);
                }
            }
            Op::Call(callee) => {
                if let Some(reversal) = self.reversals[*callee] {
                    self.call_with_seeds(*callee, reversal, Operands::new());
                }
            }
            _ => {
                let size = self.recall(inst.args[0]);
                self.builder.call_routine(Routine::Pop, &[size, inst.args[1]]);
            }
        }
    }

    pub(super) fn recall_all(&mut self, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.recall(value)).collect()
    }

    fn transpose_value(&mut self, linear: &Linear, inst: &Inst, adjoint: Value) {
        let args = &inst.args;
        match linear {
            Linear::Add => args.iter().for_each(|&arg| self.accumulate(arg, adjoint)),
            Linear::Scale { guard } => {
                let factor = self.recall(args[1]);
                let scaled = tangent::scale(&mut self.builder, adjoint, factor, *guard);
                self.accumulate(args[0], scaled);
            }
            Linear::Watched { guard, host } => {
                let rest = self.recall_all(&args[1..]);
                let scaled = traps::scale(&mut self.builder, Mode::Reverse, (*guard, *host), adjoint, &rest);
                self.accumulate(args[0], scaled);
            }
            Linear::Select => {
                let (condition, zero) = (self.recall(args[0]), self.builder.zero(inst.ty.clone()));
                for (arg, yes, no) in [(args[1], adjoint, zero), (args[2], zero, adjoint)] {
                    let chosen = self.builder.select(condition, yes, no);
                    self.accumulate(arg, chosen);
                }
            }
            Linear::Convert => {
                let converted = self.builder.cast(Cast::Float, adjoint, self.builder.ty(args[0]));
                self.accumulate(args[0], converted);
            }
            Linear::Rearrange(moves) => self.transpose_moves(moves, args, adjoint),
            Linear::LoadAtEdge => self.add_at_edge(inst, adjoint),
            Linear::LoadWithin => self.add_within_window(inst, adjoint),
            Linear::Load { .. } if inst.effects.sharing == Sharing::Common => {
                self.add_to_own_sum(inst, adjoint)
            }
            Linear::Load { align } => {
                let args = self.recall_all(args);
                self.add_to_shadow(args[0], adjoint, *align, args.get(1).copied(), inst.effects);
            }
            Linear::Exchange(pattern) => {
                let [mask, lane, bounds] = [0, 2, 3].map(|index| self.recall(args[index]));
                let is_uniform =
                    self.builder.int((inst.effects.sharing == Sharing::Private).into(), Type::BOOL);
                let sum = self
                    .builder
                    .call_routine(Routine::Collect(*pattern), &[mask, adjoint, lane, bounds, is_uniform]);
                self.accumulate(args[1], sum);
            }
            Linear::Unknown => tangent::expect_zero(&mut self.builder, adjoint, args[0]),
            Linear::Parameter(index) => self.adjoints.parameters[*index as usize] = adjoint,
            Linear::Result(index) => _ = self.adjoints.call_seeds.insert(*index, adjoint),
            _ => unreachable!("{linear:?} has no value"),
        }
    }

    /// Moves that read the same bytes must add up, so they go back in separate layers.
    fn transpose_moves(&mut self, moves: &[Move], operands: &[Value], adjoint: Value) {
        let mut layers: Vec<(Value, Vec<Move>)> = Vec::new();
        for step in moves {
            let (operand, back) = (
                operands[step.operand as usize],
                Move { operand: 0, from: step.to, to: step.from, size: step.size },
            );
            let is_clear = |other: &Move| other.to + other.size <= back.to || back.to + back.size <= other.to;
            match layers.iter_mut().find(|(target, layer)| *target == operand && layer.iter().all(is_clear)) {
                Some((_, layer)) => layer.push(back),
                None => layers.push((operand, vec![back])),
            }
        }
        for (operand, layer) in layers {
            let ty = self.builder.ty(operand);
            let contribution = tangent::rearrange(&mut self.builder, &[adjoint], &layer, &ty);
            self.accumulate(operand, contribution);
        }
    }

    pub(super) fn add_to_shadow(
        &mut self,
        address: Value,
        adjoint: Value,
        align: u32,
        condition: Option<Value>,
        effects: MemoryEffects,
    ) {
        let builder = &mut self.builder;
        let ty = builder.ty(adjoint);
        if let Sharing::Shared | Sharing::Uniform | Sharing::Edge(_) = effects.sharing {
            return tangent::accumulate(
                builder,
                adjoint,
                address,
                condition,
                effects.sharing == Sharing::Uniform,
            );
        }
        // Without a shadow the address is the primal's, and that memory may be gone by now.
        let before = builder.load_if(condition, address, ty, align);
        let sum = tangent::add(builder, before, adjoint);
        let store = builder.store(sum, address, align, condition);
        [before, store].into_iter().for_each(|access| _ = builder.touching(access, effects));
    }

    fn transpose_effect(&mut self, linear: &Linear, inst: &Inst) {
        match linear {
            Linear::Store { .. }
                if inst.effects.sharing == Sharing::Shared
                    && self.builder.ty(inst.args[0]).float_kind().is_some() =>
            {
                self.take_from_shared(inst)
            }
            Linear::Accumulate { align } => {
                let (tangent, args) = (inst.args[0], self.recall_all(&inst.args[1..]));
                let adjoint =
                    self.builder.load_if(args.get(1).copied(), args[0], self.builder.ty(tangent), *align);
                self.builder.touching(adjoint, inst.effects);
                self.accumulate(tangent, adjoint);
            }
            Linear::Barrier => {
                let members = self.recall(inst.args[0]);
                self.builder.call_routine(Routine::Barrier, &[members]);
            }
            Linear::Lock => {
                let args = self.recall_all(&inst.args);
                self.builder.call_routine(Routine::AwaitTurn, &args);
            }
            Linear::Retrace => _ = self.builder.call_routine(Routine::Retrace, &[]),
            Linear::Store { align } => {
                let (tangent, args) = (inst.args[0], self.recall_all(&inst.args[1..]));
                let (address, condition, ty) = (args[0], args.get(1).copied(), self.builder.ty(tangent));
                let (adjoint, zero) =
                    (self.builder.load_if(condition, address, ty.clone(), *align), self.builder.zero(ty));
                let store = self.builder.store(zero, address, *align, condition);
                [adjoint, store]
                    .into_iter()
                    .for_each(|access| _ = self.builder.touching(access, inst.effects));
                self.accumulate(tangent, adjoint);
            }
            Linear::Copy(run, kind) => {
                let (args, message) =
                    (self.recall_all(&inst.args), self.builder.message(&FLOAT_IS_CUT.text()));
                let fold = if inst.effects.sharing == Sharing::Shared {
                    Routine::FoldShared
                } else {
                    Routine::FoldRuns
                };
                self.builder.call_routine_on_runs(
                    fold(kind.expect("reverse mode knows what it copies")),
                    &args,
                    *run,
                    &[message],
                );
            }
            Linear::Clear(run) => {
                let args = self.recall_all(&inst.args);
                self.builder.call_routine_on_runs(Routine::ClearRuns, &args, *run, &[]);
            }
            Linear::Cell => {
                let (cell, ty) =
                    (self.builder.call_routine(Routine::Pop, &inst.args[1..]), self.builder.ty(inst.args[0]));
                let (adjoint, zero) = (self.builder.load(cell, ty.clone(), 8), self.builder.zero(ty));
                let store = self.builder.store(zero, cell, 8, None);
                for access in [adjoint, store] {
                    self.builder.touching(access, MemoryEffects::SHADOW);
                }
                self.accumulate(inst.args[0], adjoint);
            }
            Linear::Tags(tagging) => {
                let table = self.recall_all(&inst.args);
                self.builder.call_routine(Routine::Tags(*tagging), &table);
            }
            Linear::Discard => {}
            Linear::Replay(driver) => {
                let operands = self.recall_all(&inst.args);
                self.call_with_seeds(*driver, *driver, operands);
            }
            Linear::Seed => {
                let adjoint = self.recall(inst.args[1]);
                self.accumulate(inst.args[0], adjoint);
            }
            Linear::Host(function) => {
                let args = self.recall_all(&inst.args);
                self.builder.call_routine(Routine::Host(*function), &args);
            }
            Linear::Return(index) => self.accumulate(inst.args[0], self.adjoints.seeds[*index as usize]),
            Linear::Argument(index) => {
                let call = self.adjoints.latest_call.expect("arguments precede their call");
                let adjoint = self.builder.emit(Op::Result(*index), self.builder.ty(inst.args[0]), &[call]);
                self.accumulate(inst.args[0], adjoint);
            }
            Linear::Restore { align, visible } => {
                let args = self.recall_all(&inst.args);
                if inst.effects.sharing == Sharing::Last {
                    self.redo_at_end(args[0], self.builder.ty(args[1]), *align);
                } else if *visible {
                    let size = self.builder.word(self.builder.ty(args[1]).size());
                    self.builder.call_routine(Routine::Redo, &[args[0], size]);
                }
                let store = self.builder.store(args[1], args[0], *align, None);
                self.builder.touching(store, inst.effects);
            }
            Linear::RestoreBytes { visible } => {
                let args = self.recall_all(&inst.args);
                if *visible {
                    self.builder.call_routine(Routine::Redo, &[args[0], args[2]]);
                }
                self.builder.emit(Op::Copy(Copied::default()), Type::Void, &args);
            }
            _ => unreachable!("{linear:?} has a value"),
        }
    }

    /// Of the threads that have stored the same value, only one gets its adjoint.
    fn take_from_shared(&mut self, store: &Inst) {
        let (tangent, args) = (store.args[0], self.recall_all(&store.args[1..]));
        let (ty, builder) = (self.builder.ty(tangent), &mut self.builder);
        let (mut lanes, mut moves) = (Vec::new(), Vec::new());
        for (operand, (to, scalar)) in (0..).zip(ty.scalars()) {
            moves.push(Move { operand, from: 0, to, size: scalar.size() });
            let args = [&[builder.offset(args[0], to as i64)], &args[1..]].concat();
            lanes.push(builder.emit(Op::Runtime(Routine::Take), scalar, &args));
        }
        let adjoint = tangent::rearrange(builder, &lanes, &moves, &ty);
        self.accumulate(tangent, adjoint);
    }

    fn redo_at_end(&mut self, address: Value, ty: Type, align: u32) {
        let kept = [self.builder.int(1, Type::BOOL), address, self.builder.load(address, ty, align)];
        let variables = kept.map(|value| self.builder.variable(self.builder.ty(value)));
        variables.into_iter().zip(kept).for_each(|(variable, value)| self.builder.set(variable, value));
        self.adjoints.redone.push((variables, align));
    }

    /// Ends the reverse sweep of a kernel's request. No thread goes on while another still needs its memory.
    pub fn leave_kernel(&mut self) {
        self.builder.call_routine(Routine::LastBarrier, &[]);
        for (variables, align) in std::mem::take(&mut self.adjoints.redone).into_iter().rev() {
            let [is_undone, address, value] = variables.map(|variable| self.builder.get(variable));
            self.builder.store(value, address, align, Some(is_undone));
        }
    }

    fn call_with_seeds(&mut self, callee: FunctionId, reversal: FunctionId, mut operands: Operands) {
        let mut seeds = std::mem::take(&mut self.adjoints.call_seeds);
        let seed =
            |(index, ty): (u32, &Type)| seeds.remove(&index).unwrap_or_else(|| self.builder.zero(ty.clone()));
        operands.extend((0..).zip(&self.tangents[callee].results).map(seed));
        self.adjoints.latest_call = Some(self.builder.emit(Op::Call(reversal), Type::Void, &operands));
    }
}
