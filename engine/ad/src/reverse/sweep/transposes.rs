//! Transposition: the reverse of each linear operation.
//!
//! Where an operation computes `y = A x`, its transpose adds `Aᵀ ȳ` to the adjoint of `x`. In memory, a shadow
//! holds the adjoint of what its primal holds at that point of the forward sweep. So:
//!
//! | Operation | Transpose |
//! |---|---|
//! | A sum | Hands the adjoint to both operands |
//! | A product with a primal factor | The same product, of the adjoint |
//! | A selection | Hands the adjoint to the chosen operand |
//! | A load | Adds the adjoint to the shadow |
//! | A store | Takes the adjoint from the shadow, and leaves zero |
//! | A copy | Adds the destination's adjoints to the source's, and leaves zeros |
//! | A call | Calls the reverse function |
//!
//! An operation whose adjoint is a symbolic zero emits nothing. The operands of each are listed at [`Linear`].

use super::ReverseSweep;
use crate::diagnose::refusal::{Code, Stop};
use crate::ir::{
    Cast, Copied, FunctionId, Inst, Linear, MemoryEffects, Move, Op, Operands, Routine, Sharing, Type, Value,
};
use crate::linearise::{tangent, traps};
use crate::request::Mode;

const FLOAT_IS_CUT: Stop = Stop(
    Code::Bits,
    "an active value is copied in parts that cannot be put together again",
    "copy whole values",
);

impl ReverseSweep<'_> {
    /// Reverses any instruction but a phi.
    pub(super) fn transpose(&mut self, value: Value) {
        let inst = &self.builder.function[value];
        if !matches!(inst.op, Op::Linear(_) | Op::Call(_) | Op::Runtime(Routine::Push)) {
            return;
        }
        let inst = inst.clone();
        self.builder.location = inst.source.location;
        match &inst.op {
            Op::Linear(linear) if inst.ty == Type::Void => self.transpose_effect(linear, &inst),
            Op::Linear(linear) => {
                if let Some(adjoint) = self.adjoints.take(&mut self.builder, value) {
                    self.transpose_value(linear, &inst, adjoint);
                }
            }
            Op::Call(callee) => {
                if let Some(reverse_function) = self.reverse_functions[*callee] {
                    self.call_with_seeds(*callee, reverse_function, Operands::new());
                }
            }
            _push => {
                let (size, mark) = (self.rematerialise(inst.args[0]), inst.args[1]);
                self.builder.call_routine(Routine::Pop, &[size, mark]);
            }
        }
    }

    pub(super) fn accumulate(&mut self, tangent: Value, contribution: Value) {
        self.adjoints.accumulate(&mut self.builder, tangent, contribution);
    }

    /// Transposes an operation that yields a tangent.
    fn transpose_value(&mut self, linear: &Linear, inst: &Inst, adjoint: Value) {
        let args = &inst.args;
        match linear {
            Linear::Add => {
                self.accumulate(args[0], adjoint);
                self.accumulate(args[1], adjoint);
            }
            Linear::Scale { guard } => {
                let factor = self.rematerialise(args[1]);
                let scaled = tangent::scale(&mut self.builder, adjoint, factor, *guard);
                self.accumulate(args[0], scaled);
            }
            Linear::Watched { guard, host } => {
                let primals = self.rematerialise_all(&args[1..]);
                let scaled =
                    traps::scale(&mut self.builder, Mode::Reverse, (*guard, *host), adjoint, &primals);
                self.accumulate(args[0], scaled);
            }
            Linear::Select => {
                let condition = self.rematerialise(args[0]);
                let zero = self.builder.zero(inst.ty.clone());
                let if_true = self.builder.select(condition, adjoint, zero);
                self.accumulate(args[1], if_true);
                let if_false = self.builder.select(condition, zero, adjoint);
                self.accumulate(args[2], if_false);
            }
            Linear::Convert => {
                let converted = self.builder.cast(Cast::Float, adjoint, self.builder.ty(args[0]));
                self.accumulate(args[0], converted);
            }
            Linear::Rearrange(moves) => self.transpose_moves(moves, args, adjoint),
            Linear::Load { .. } if inst.effects.sharing == Sharing::Common => {
                self.add_to_window(inst, adjoint)
            }
            Linear::Load { align } => {
                let shadow = self.rematerialise(args[0]);
                let condition = self.rematerialise_condition(inst);
                self.add_to_shadow(shadow, adjoint, *align, condition, inst.effects);
            }
            Linear::LoadAtEdge => self.add_at_edge(inst, adjoint),
            Linear::LoadWithin => self.add_to_window_of_loop(inst, adjoint),
            Linear::Exchange(pattern) => self.collect_from_lanes(*pattern, inst, adjoint),
            Linear::Unknown => tangent::expect_zero(&mut self.builder, adjoint, args[0]),
            Linear::Parameter(index) => self.adjoints.of_parameters[*index as usize] = adjoint,
            Linear::Result(index) => {
                self.adjoints.call_seeds.insert(*index, adjoint);
            }
            _ => unreachable!("{linear:?} has no value"),
        }
    }

    /// Transposes an operation that yields nothing.
    fn transpose_effect(&mut self, linear: &Linear, inst: &Inst) {
        let args = &inst.args;
        let is_shared = inst.effects.sharing == Sharing::Shared;
        match linear {
            Linear::Store { .. } if is_shared && self.builder.ty(args[0]).float_kind().is_some() => {
                self.take_from_shared(inst)
            }
            Linear::Store { align } => {
                let shadow = self.rematerialise(args[1]);
                let condition = self.rematerialise_condition(inst);
                self.take_from_shadow(args[0], shadow, *align, condition, inst.effects);
            }
            Linear::Accumulate { align } => {
                let shadow = self.rematerialise(args[1]);
                let condition = self.rematerialise_condition(inst);
                let adjoint = self.builder.load_if(condition, shadow, self.builder.ty(args[0]), *align);
                self.builder.touching(adjoint, inst.effects);
                self.accumulate(args[0], adjoint);
            }
            Linear::Cell => {
                let cell = self.builder.call_routine(Routine::Pop, &args[1..]);
                self.take_from_shadow(args[0], cell, 8, None, MemoryEffects::SHADOW);
            }
            Linear::Copy(run, kind) => {
                let kind = kind.expect("reverse mode knows what it copies");
                let fold = if is_shared { Routine::FoldShared(kind) } else { Routine::FoldRuns(kind) };
                let args = self.rematerialise_all(args);
                let message = self.builder.message(&FLOAT_IS_CUT.text());
                self.builder.call_routine_on_runs(fold, &args, *run, &[message]);
            }
            Linear::Clear(run) => {
                let args = self.rematerialise_all(args);
                self.builder.call_routine_on_runs(Routine::ClearRuns, &args, *run, &[]);
            }

            Linear::Barrier => self.call_on_operands(Routine::Barrier, inst),
            Linear::Lock => self.call_on_operands(Routine::AwaitTurn, inst),
            Linear::Retrace => self.call_on_operands(Routine::Retrace, inst),
            Linear::Tags(tagging) => self.call_on_operands(Routine::Tags(*tagging), inst),
            Linear::Host(function) => self.call_on_operands(Routine::Host(*function), inst),

            Linear::Return(index) => self.accumulate(args[0], self.adjoints.seeds[*index as usize]),
            Linear::Argument(index) => {
                let call = self.adjoints.latest_call.expect("arguments precede their call");
                let adjoint = self.builder.emit(Op::Result(*index), self.builder.ty(args[0]), &[call]);
                self.accumulate(args[0], adjoint);
            }
            Linear::Replay(driver) => {
                let operands = self.rematerialise_all(args);
                self.call_with_seeds(*driver, *driver, operands);
            }
            Linear::Seed => {
                let adjoint = self.rematerialise(args[1]);
                self.accumulate(args[0], adjoint);
            }
            Linear::Discard => {}

            Linear::Restore { align, visible } => self.undo_store(inst, *align, *visible),
            Linear::RestoreBytes { visible } => {
                let [address, saved, length] = [0, 1, 2].map(|index| self.rematerialise(args[index]));
                if *visible {
                    self.builder.call_routine(Routine::Redo, &[address, length]);
                }
                self.builder.emit(Op::Copy(Copied::default()), Type::Void, &[address, saved, length]);
            }
            _ => unreachable!("{linear:?} has a value"),
        }
    }

    /// Each move is turned round. The adjoints of moves that read the same bytes must be summed, so such moves
    /// go into separate layers, each of which is one contribution.
    fn transpose_moves(&mut self, moves: &[Move], operands: &[Value], adjoint: Value) {
        let mut layers: Vec<(Value, Vec<Move>)> = Vec::new();
        for &Move { operand, from, to, size } in moves {
            let operand = operands[operand as usize];
            let back = Move { operand: 0, from: to, to: from, size };
            let is_disjoint =
                |other: &Move| other.to + other.size <= back.to || back.to + back.size <= other.to;
            match layers
                .iter_mut()
                .find(|(target, layer)| *target == operand && layer.iter().all(is_disjoint))
            {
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
        shadow: Value,
        adjoint: Value,
        align: u32,
        condition: Option<Value>,
        effects: MemoryEffects,
    ) {
        let builder = &mut self.builder;
        if let Sharing::Shared | Sharing::Uniform | Sharing::Edge(_) = effects.sharing {
            let by_warp = effects.sharing == Sharing::Uniform;
            return tangent::accumulate(builder, adjoint, shadow, condition, by_warp);
        }
        // Even the load is conditional. Without a shadow the address is the primal's, which may be gone by now.
        let before = builder.load_if(condition, shadow, builder.ty(adjoint), align);
        builder.touching(before, effects);
        let sum = tangent::add(builder, before, adjoint);
        let store = builder.store(sum, shadow, align, condition);
        builder.touching(store, effects);
    }

    /// Moves the adjoint in a shadow to the tangent that was stored there.
    fn take_from_shadow(
        &mut self,
        stored: Value,
        shadow: Value,
        align: u32,
        condition: Option<Value>,
        effects: MemoryEffects,
    ) {
        let builder = &mut self.builder;
        let adjoint = builder.load_if(condition, shadow, builder.ty(stored), align);
        builder.touching(adjoint, effects);
        let zero = builder.zero(builder.ty(stored));
        let store = builder.store(zero, shadow, align, condition);
        builder.touching(store, effects);
        self.accumulate(stored, adjoint);
    }

    fn undo_store(&mut self, restore: &Inst, align: u32, is_visible: bool) {
        let [address, old] = [0, 1].map(|index| self.rematerialise(restore.args[index]));
        let ty = self.builder.ty(old);
        if restore.effects.sharing == Sharing::Last {
            self.redo_at_end_of_kernel(address, ty, align);
        } else if is_visible {
            let size = self.builder.word(ty.size());
            self.builder.call_routine(Routine::Redo, &[address, size]);
        }
        let store = self.builder.store(old, address, align, None);
        self.builder.touching(store, restore.effects);
    }

    /// For an operation that the runtime reverses.
    fn call_on_operands(&mut self, routine: Routine, inst: &Inst) {
        let args = self.rematerialise_all(&inst.args);
        self.builder.call_routine(routine, &args);
    }

    /// Calls `reverse_function` on the operands, and then on the adjoints of the tangent results of `callee`.
    fn call_with_seeds(&mut self, callee: FunctionId, reverse_function: FunctionId, mut operands: Operands) {
        let seeds = std::mem::take(&mut self.adjoints.call_seeds);
        for (index, ty) in (0..).zip(&self.tangents[callee].results) {
            operands.push(match seeds.get(&index) {
                Some(&seed) => seed,
                None => self.builder.zero(ty.clone()),
            });
        }
        self.adjoints.latest_call =
            Some(self.builder.emit(Op::Call(reverse_function), Type::Void, &operands));
    }
}
