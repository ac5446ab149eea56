//! Tangents and shadows of the instructions that access no memory.

use super::{Lineariser, Outcome, Tangent, bits};
use crate::analysis::memory::Part;
use crate::diagnose::refusal::Reason;
use crate::ir::{Cast, Inst, IntegerOp, Linear, Move, Op, Operands, Predicate, Type, Value};

impl Lineariser<'_> {
    pub(super) fn computation(&mut self, value: Value) -> Outcome {
        let (site, inst) = (self.site(value), &self.primal()[value]);
        self.builder.place(value);
        // A new number starts from its tangent, and only gets tags when it is stored or taken apart.
        let is_new_number = match inst.op {
            Op::Cast(Cast::FloatToInt) => !self.analysis.is_lost(site),
            _ => matches!(inst.op, Op::Math(_) | Op::Cast(Cast::Float)),
        };
        if self.has_tags(value) && !is_new_number {
            self.tagged_computation(value);
            return Ok(());
        }
        self.note_if_singular(value);
        self.shadow_by_repeating(value);
        if inst.op == Op::Cast(Cast::Bits) {
            self.expect_no_address(inst.args[0])?;
        }
        if self.analysis.activity.is_active(site) {
            self.tangents[value] = self.tangent_of_computation(value)?;
        }
        Ok(())
    }

    fn tangent_of_computation(&mut self, value: Value) -> Outcome<Tangent> {
        let (site, inst) = (self.site(value), &self.primal()[value]);
        let parts = self.analysis.active_parts(site);
        if bits::is_bit_operation(inst) {
            return self.tangent_of_bit_operation(value, &parts);
        }
        match inst.op {
            Op::Math(math) => {
                let first_new = self.builder.function.values.next_key();
                let tangent = self.chain_rule(value, math);
                if let Some(trap) = self.trap {
                    trap.watch(&mut self.builder, value, first_new);
                }
                Ok(parts.into_iter().zip(tangent).collect())
            }
            Op::Cast(Cast::Float) => {
                let tangent = self.tangent_of_float(inst.args[0]);
                let converted =
                    tangent.map(|tangent| self.linear(Linear::Convert, inst.ty.clone(), &[tangent]));
                Ok(parts.into_iter().zip(converted).collect())
            }
            Op::Select => {
                let [yes, no] = [1, 2].map(|index| self.tangent_as(inst.args[index], &parts));
                Ok(self.select(inst.args[0], &parts, &yes?, &no?))
            }
            Op::Exchange(pattern) => self.exchange(value, pattern, &parts),
            Op::ExtractLane | Op::InsertLane if let Some(lane) = self.variable_lane(inst) => {
                self.tangent_of_variable_lane(inst, lane, &parts)
            }
            _ => match self.analysis.graph.movement(site) {
                Some(movement) => self.tangent_of_movement(value, movement, &parts),
                None => self.without_rule(value, &parts),
            },
        }
    }

    /// The tangent of a float or a vector of floats, which has only one part. `None` if it is zero.
    pub(super) fn tangent_of_float(&self, value: Value) -> Option<Value> {
        self.tangents[value].first().map(|&(_, tangent)| tangent)
    }

    /// The lane that an extraction or an insertion names, unless it is a constant.
    pub(super) fn variable_lane(&self, inst: &Inst) -> Option<Value> {
        inst.args.last().copied().filter(|&lane| !self.primal().is_constant(lane))
    }

    /// A float has no shadow pointer, so one that holds an address must not be taken for more than a number.
    pub(super) fn expect_no_address(&self, value: Value) -> Outcome {
        let is_address =
            self.primal()[value].ty.is_all_floats() && self.analysis.leads_to_shadow(self.site(value));
        if is_address && self.analysis.request.can_tag() { Err(Reason::ConflictingTypes) } else { Ok(()) }
    }

    /// Computes the shadow of an address by doing the same to the shadows of its operands.
    fn shadow_by_repeating(&mut self, value: Value) {
        let inst = &self.primal()[value];
        if !self.analysis.has_shadow(self.site(value))
            || !(inst.op.is_pure() || matches!(inst.op, Op::Exchange(_)))
        {
            return;
        }
        let may_be_address = |index: usize| index == 0 || !matches!(inst.op, Op::Address(_));
        let args: Operands = (0..)
            .zip(&inst.args)
            .map(|(index, &arg)| if may_be_address(index) { self.shadow(arg) } else { arg })
            .collect();
        let shadow = if inst.op == Op::Identity {
            args[0]
        } else if matches!(inst.op, Op::Integer(IntegerOp::And | IntegerOp::Or | IntegerOp::Xor))
            && inst.ty == Type::WORD
            && self.analysis.graph.movement(self.site(value)).is_none()
        {
            // Aligning a pointer, or setting its low bits, must move the shadow as far as the primal,
            // whatever the shadow's own alignment is.
            let mut sum = value;
            for (&primal, shadow) in inst.args.iter().zip(args) {
                let distance = self.builder.integer(IntegerOp::Sub, shadow, primal);
                sum = self.builder.integer(IntegerOp::Add, sum, distance);
            }
            sum
        } else {
            self.builder.repeat(value, &args)
        };
        self.shadows[value] = Some(shadow);
    }

    /// Chooses between two tangents. If the condition is a vector and the parts are not, each takes its own
    /// lane.
    fn select(&mut self, condition: Value, parts: &[Part], yes: &Tangent, no: &Tangent) -> Tangent {
        let lanes = self.builder.ty(condition).lanes();
        let lane_size = parts.last().map_or(1, |last| last.ty.size());
        let choose = |part: &Part| {
            let condition = if lanes > part.ty.lanes() {
                let lane = self.builder.word(part.offset / lane_size);
                self.builder.emit(Op::ExtractLane, Type::BOOL, &[condition, lane])
            } else {
                condition
            };
            let [yes, no] = [yes, no].map(|tangent| self.part_or_zero(tangent, part));
            (part.clone(), self.linear(Linear::Select, part.ty.clone(), &[condition, yes, no]))
        };
        parts.iter().map(choose).collect()
    }

    /// Reads or writes a lane that is chosen at run time, by trying each.
    fn tangent_of_variable_lane(&mut self, inst: &Inst, index: Value, parts: &[Part]) -> Outcome<Tangent> {
        let vector = &self.primal()[inst.args[0]].ty;
        let size = vector.element().size();
        let mut tangent = Tangent::new();
        for lane in 0..u64::from(vector.lanes()) {
            let (start, end) = (lane * size, lane * size + size);
            let moves = match inst.op {
                Op::ExtractLane => vec![Move { operand: 0, from: start, to: 0, size }],
                _ => vec![
                    Move { operand: 0, from: 0, to: 0, size: start },
                    Move { operand: 1, from: 0, to: start, size },
                    Move { operand: 0, from: end, to: end, size: vector.size() - end },
                ],
            };
            let candidate = self.gather_tangent(&inst.args, &moves, parts)?;
            let number = self.builder.int(lane.into(), self.builder.ty(index));
            let chosen = self.builder.compare(Predicate::Equal, index, number);
            tangent = self.select(chosen, parts, &candidate, &tangent);
        }
        Ok(tangent)
    }
}
