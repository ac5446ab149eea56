//! The transposes of accesses that other threads share, in an OpenMP team or on a GPU.
//!
//! The analysis of threads has marked each access with its [`Sharing`], and the loop rewrites may have refined
//! that. A shared load is transposed to an atomic addition unless one of the cheaper cases here applies.

use super::ReverseSweep;
use crate::ir::{Inst, IntegerOp, MemoryEffects, Move, Op, Pattern, Routine, Sharing, Type, Value};
use crate::linearise::tangent;

/// A store of a GPU's thread that the reverse sweep undoes, and must redo as it ends. The values are variables.
pub struct Redo {
    was_undone: Value,
    address: Value,
    value: Value,
    align: u32,
}

impl ReverseSweep<'_> {
    /// Transposes a load of what all threads read. It adds to the thread's private sums, its *window*.
    pub(super) fn add_to_window(&mut self, load: &Inst, adjoint: Value) {
        let shadow = self.rematerialise(load.args[0]);
        let condition = self.rematerialise_condition(load);
        let end = self.builder.offset(shadow, load.ty.size() as i64);
        let private = self.builder.call_routine(window_for(load), &[shadow, end]);
        self.add_to_shadow(private, adjoint, 1, condition, load.effects);
    }

    /// Transposes a `Linear::LoadWithin`, whose window is looked up before the loop.
    pub(super) fn add_to_window_of_loop(&mut self, load: &Inst, adjoint: Value) {
        let [first, end, shadow] = [0, 1, 2].map(|index| self.rematerialise(load.args[index]));
        let condition = self.rematerialise_condition(load);
        let preheader = self.reversed_loop(self.scope).preheader;
        let window = self.emit_in(preheader, self.flow.scopes[self.scope].parent, |sweep| {
            sweep.builder.call_routine(window_for(load), &[first, end])
        });
        let [first, shadow] = [first, shadow].map(|pointer| self.builder.bits(pointer, Type::WORD));
        let distance = self.builder.integer(IntegerOp::Sub, shadow, first);
        let private = self.builder.index(window, distance, 1);
        self.add_to_shadow(private, adjoint, 1, condition, load.effects);
    }

    /// Transposes a `Linear::LoadAtEdge`. It adds atomically near the edge, and plainly elsewhere.
    pub(super) fn add_at_edge(&mut self, load: &Inst, adjoint: Value) {
        let [is_near, shadow] = [0, 1].map(|index| self.rematerialise(load.args[index]));
        let condition = self.rematerialise_condition(load);
        let is_far = self.builder.not(is_near);
        for (case, sharing) in [(is_far, Sharing::Private), (is_near, Sharing::Shared)] {
            let happens = match condition {
                Some(condition) => self.builder.integer(IntegerOp::And, case, condition),
                None => case,
            };
            self.add_to_shadow(shadow, adjoint, 1, Some(happens), MemoryEffects { sharing, ..load.effects });
        }
    }

    /// Transposes a store that several threads make, of the same value. An atomic exchange gives the adjoint to
    /// only one of them.
    pub(super) fn take_from_shared(&mut self, store: &Inst) {
        let (stored, shadow) = (store.args[0], self.rematerialise(store.args[1]));
        let condition = self.rematerialise_condition(store);
        let ty = self.builder.ty(stored);
        let (mut lanes, mut moves) = (Vec::new(), Vec::new());
        for (operand, (offset, scalar)) in (0..).zip(ty.scalars()) {
            moves.push(Move { operand, from: 0, to: offset, size: scalar.size() });
            let mut args = vec![self.builder.offset(shadow, offset as i64)];
            args.extend(condition);
            lanes.push(self.builder.emit(Op::Runtime(Routine::Take), scalar, &args));
        }
        let adjoint = tangent::rearrange(&mut self.builder, &lanes, &moves, &ty);
        self.accumulate(stored, adjoint);
    }

    /// Transposes a shuffle within a warp. Each lane sums the adjoints of the lanes that have read from it.
    pub(super) fn collect_from_lanes(&mut self, pattern: Pattern, exchange: &Inst, adjoint: Value) {
        let [mask, lane, bounds] = [0, 2, 3].map(|index| self.rematerialise(exchange.args[index]));
        let is_uniform = self.builder.int((exchange.effects.sharing == Sharing::Private).into(), Type::BOOL);
        let sum =
            self.builder.call_routine(Routine::Collect(pattern), &[mask, adjoint, lane, bounds, is_uniform]);
        self.accumulate(exchange.args[1], sum);
    }

    /// Keeps what is at the address now, for [`Self::leave_kernel`] to store again.
    pub(super) fn redo_at_end_of_kernel(&mut self, address: Value, ty: Type, align: u32) {
        let builder = &mut self.builder;
        let (yes, value) = (builder.int(1, Type::BOOL), builder.load(address, ty, align));
        let [was_undone, address, value] = [yes, address, value].map(|kept| {
            let variable = builder.variable(builder.ty(kept));
            builder.set(variable, kept);
            variable
        });
        self.redos.push(Redo { was_undone, address, value, align });
    }

    /// Ends the reverse sweep of a kernel's request. No thread goes on while another still needs its memory.
    pub(super) fn leave_kernel(&mut self) {
        self.builder.call_routine(Routine::LastBarrier, &[]);
        for redo in self.redos.drain(..).rev() {
            let [was_undone, address, value] =
                [redo.was_undone, redo.address, redo.value].map(|variable| self.builder.get(variable));
            self.builder.store(value, address, redo.align, Some(was_undone));
        }
    }
}

fn window_for(load: &Inst) -> Routine {
    Routine::Window(load.ty.float_kind().expect("a shared load is of floats"))
}
