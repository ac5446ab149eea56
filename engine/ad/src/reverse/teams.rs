//! The transposes of loads that a team's threads share, where they can do without an atomic addition.

use super::sweep::Sweep;
use crate::ir::*;

impl Sweep<'_> {
    pub(super) fn add_to_own_sum(&mut self, inst: &Inst, adjoint: Value) {
        let (args, kind) = (self.recall_all(&inst.args), inst.ty.float_kind().expect("it is of floats"));
        let end = self.builder.offset(args[0], inst.ty.size() as i64);
        let own = self.builder.call_routine(Routine::Window(kind), &[args[0], end]);
        self.add_to_shadow(own, adjoint, 1, args.get(1).copied(), inst.effects);
    }

    pub(super) fn add_at_edge(&mut self, inst: &Inst, adjoint: Value) {
        let args = self.recall_all(&inst.args);
        let is_inside = self.builder.not(args[0]);
        for (case, sharing) in [(is_inside, Sharing::Private), (args[0], Sharing::Shared)] {
            let case =
                args.get(2).map_or(case, |&present| self.builder.integer(IntegerOp::And, case, present));
            self.add_to_shadow(args[1], adjoint, 1, Some(case), MemoryEffects { sharing, ..inst.effects });
        }
    }

    /// The window is looked up before the loop.
    pub(super) fn add_within_window(&mut self, inst: &Inst, adjoint: Value) {
        let (args, kind) = (self.recall_all(&inst.args), inst.ty.float_kind().expect("it is of floats"));
        let entry = self.scopes[self.scope].as_ref().expect("the loop is open").entry;
        let window = self.at(entry, self.flow.scopes[self.scope].parent, |sweep| {
            sweep.builder.call_routine(Routine::Window(kind), &args[..2])
        });
        let [first, address] = [args[0], args[2]].map(|pointer| self.builder.bits(pointer, Type::WORD));
        let distance = self.builder.integer(IntegerOp::Sub, address, first);
        let own = self.builder.index(window, distance, 1);
        self.add_to_shadow(own, adjoint, 1, args.get(3).copied(), inst.effects);
    }
}
