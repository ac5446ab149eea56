//! Tangents and shadows of what happens in registers.

use super::{Lineariser, Outcome, Tangent};
use super::{bits, partials, tags};
use crate::analysis::activity::Usage;
use crate::analysis::memory::{Movement, Part};
use crate::diagnose::refusal::Reason;
use crate::ir::{
    Block, Cast, Constant, Guard, Inst, IntegerOp, Linear, Move, Op, Operands, Predicate, Type, Value,
};
use crate::rules::{Math, Partial};

impl Lineariser<'_> {
    pub(super) fn computation(&mut self, value: Value) -> Outcome {
        let (site, inst) = (self.site(value), &self.primal()[value]);
        self.builder.place(value);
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
        if !self.analysis.activity.is_active(site) {
            return Ok(());
        }
        let parts = self.analysis.active_parts(site);
        self.tangents[value] = match (&inst.op, self.analysis.graph.movement(site)) {
            (Op::Cast(Cast::IntToFloat), _) => self.without_rule(value, &parts)?,
            (_, movement) if bits::is_step(inst) => {
                let is_exact = |_: &&Movement| {
                    !inst.args.iter().any(|&arg| self.unfinished.contains(arg)) && !self.is_in_pieces(value)
                };
                match movement.filter(is_exact).map(|movement| self.movement(value, movement, &parts)) {
                    Some(Ok(tangent)) => tangent,
                    _ => self.compute_on_bits(value, &parts)?,
                }
            }
            (Op::Math(math), _) => {
                let first_new = self.builder.function.values.next_key();
                let tangent = self.chain_rule(value, *math);
                self.trap.into_iter().for_each(|trap| trap.watch(&mut self.builder, value, first_new));
                parts.into_iter().zip(tangent).collect()
            }
            (Op::Cast(Cast::Float), _) => {
                let narrow = self.tangents[inst.args[0]].first().map(|part| part.1);
                parts
                    .into_iter()
                    .zip(narrow.map(|from| self.linear(Linear::Convert, inst.ty.clone(), &[from])))
                    .collect()
            }
            (Op::Select, _) => {
                let [yes, no] = [1, 2].map(|index| self.tangent_as(inst.args[index], &parts));
                self.select(inst.args[0], &parts, &yes?, &no?)
            }
            (Op::Exchange(pattern), _) => self.exchange(value, *pattern, &parts)?,
            (Op::ExtractLane | Op::InsertLane, _)
                if !self.primal().is_constant(inst.args[inst.args.len() - 1]) =>
            {
                self.any_lane(inst, &parts)?
            }
            (_, Some(movement)) => self.movement(value, movement, &parts)?,
            _ => self.without_rule(value, &parts)?,
        };
        Ok(())
    }

    /// A float has no shadow pointer, so one that holds an address must not be taken for more than a number.
    pub(super) fn expect_no_address(&self, value: Value) -> Outcome {
        let is_address =
            self.primal()[value].ty.is_all_floats() && self.analysis.leads_to_shadow(self.site(value));
        if is_address && self.analysis.request.can_tag() { Err(Reason::ConflictingTypes) } else { Ok(()) }
    }

    pub(super) fn shadow_by_repeating(&mut self, value: Value) {
        let inst = &self.primal()[value];
        if !self.analysis.has_shadow(self.site(value))
            || !(inst.op.is_pure() || matches!(inst.op, Op::Exchange(_)))
        {
            return;
        }
        let carries = |index: usize| index == 0 || !matches!(inst.op, Op::Address(_));
        let args: Operands = (0..)
            .zip(&inst.args)
            .map(|(index, &arg)| if carries(index) { self.shadow(arg) } else { arg })
            .collect();
        let shadow = if inst.op == Op::Identity {
            args[0]
        } else if matches!(inst.op, Op::Integer(IntegerOp::And | IntegerOp::Or | IntegerOp::Xor))
            && inst.ty == Type::WORD
            && self.analysis.graph.movement(self.site(value)).is_none()
        {
            // Aligning or labelling moves the shadow as far as the primal, whatever the shadow's own alignment.
            inst.args.iter().zip(args).fold(value, |sum, (&primal, shadow)| {
                let distance = self.builder.integer(IntegerOp::Sub, shadow, primal);
                self.builder.integer(IntegerOp::Add, sum, distance)
            })
        } else {
            self.builder.repeat(value, &args)
        };
        self.shadows[value] = Some(shadow);
    }

    pub(super) fn note_if_singular(&mut self, value: Value) {
        let function = &*self.builder.function;
        let inst = &function[value];
        let blows_up = match inst.op {
            Op::Math(Math::fdiv) => !function.is_constant(inst.args[1]),
            Op::Math(math) => math.may_blow_up() && !inst.args.iter().all(|&arg| function.is_constant(arg)),
            _ => false,
        };
        if inst.ty.float_kind().is_some()
            && (blows_up || inst.args.iter().any(|&arg| self.singular.contains(arg)))
        {
            self.singular.insert(value);
        }
    }

    fn chain_rule(&mut self, value: Value, math: Math) -> Option<Value> {
        let inst = &self.primal()[value];
        let tangents: Vec<Option<Value>> =
            inst.args.iter().map(|&arg| Some(self.tangents[arg].first()?.1)).collect();
        match tangents[..] {
            [first, second] if math.is_extreme() => return self.choice(value, math, [first, second]),
            // Only a constant can be a magic number.
            [sum, Some(_), _] if math == Math::rounded => return sum,
            _ => {}
        }
        let mut sum = None;
        for (index, &arg) in inst.args.iter().enumerate().filter(|(index, _)| math.depends_on(*index)) {
            let Some(&(_, tangent)) = self.tangents[arg].first() else { continue };
            let term = self.apply(value, math, tangent, index);
            sum = Some(sum.map_or(term, |sum| self.linear(Linear::Add, inst.ty.clone(), &[sum, term])));
        }
        Some(self.apply(value, math, sum?, math.rule().integers.len()))
    }

    /// The tangent of a minimum or a maximum. In a tie, an active argument counts as above a constant one.
    fn choice(&mut self, value: Value, math: Math, mut tangents: [Option<Value>; 2]) -> Option<Value> {
        let inst = &self.primal()[value];
        let mut args = inst.args.clone();
        if tangents[0].is_none() {
            args.reverse();
            tangents.reverse();
        }
        let (first, second) =
            (tangents[0]?, tangents[1].unwrap_or_else(|| self.builder.zero(inst.ty.clone())));
        let Partial::Where(is_first) = partials::emit(&mut self.builder, math, &args, value, 0) else {
            unreachable!("its partials are conditions")
        };
        Some(self.linear(Linear::Select, inst.ty.clone(), &[Value::from_u32(is_first), first, second]))
    }

    /// Multiplies a tangent by a partial of `value`, or by their common factor.
    fn apply(&mut self, value: Value, math: Math, tangent: Value, index: usize) -> Value {
        let (ty, first_new) = (self.builder.ty(value), self.builder.function.values.len() as u32);
        let args = &self.primal()[value].args;
        let partial = partials::emit(&mut self.builder, math, args, value, index);
        (first_new..self.builder.function.values.len() as u32)
            .for_each(|new| self.note_if_singular(Value::from_u32(new)));
        match partial {
            Partial::Constant(1.0) => tangent,
            Partial::Constant(number) => {
                let factor = self.builder.float(number, ty.clone());
                self.linear(Linear::Scale { guard: Guard::None }, ty, &[tangent, factor])
            }
            Partial::Factor(factor) => {
                let factor = Value::from_u32(factor);
                let guard = self.guard(value, math, index, factor);
                self.linear(Linear::Scale { guard }, ty, &[tangent, factor])
            }
            Partial::Where(condition) => {
                let zero = self.builder.zero(ty.clone());
                self.linear(Linear::Select, ty, &[Value::from_u32(condition), tangent, zero])
            }
        }
    }

    /// Which zeros may meet an infinity in the product with a partial, although the true product is zero.
    fn guard(&self, value: Value, math: Math, index: usize, factor: Value) -> Guard {
        let usage = self.analysis.is_reverse().then(|| self.analysis.activity.usage(self.site(value)));
        let last = &self.primal()[*self.primal()[value].args.last().expect("it has an argument")];
        let grows =
            math == Math::pow && matches!(last.op, Op::Constant(Constant::Float(power)) if power > 0.0);
        let guard_if = |is_needed: bool| if is_needed { Guard::Derivative } else { Guard::None };
        match (&self.builder.function[factor].op, usage) {
            (Op::Constant(Constant::Float(number)), _) if number.is_normal() => Guard::None,
            _ if self.analysis.request.strong_zero || math == Math::strong_product => Guard::Both,
            // An argument that has overflowed has an infinite tangent.
            (_, None) if math.saturates(index) && !grows => Guard::Both,
            _ if math == Math::guarded_product => Guard::Derivative,
            (Op::Constant(Constant::Float(0.0)), _) => Guard::None,
            (_, Some(Usage::Optional)) => Guard::Derivative,
            // An infinite operand is then the result's own trouble, but a pole of the partial is not.
            (_, Some(Usage::InResult)) => guard_if(math.may_blow_up() && self.singular.contains(factor)),
            _ => guard_if(self.singular.contains(factor)),
        }
    }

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
    fn any_lane(&mut self, inst: &Inst, parts: &[Part]) -> Outcome<Tangent> {
        let (vector, index) = (&self.primal()[inst.args[0]].ty, inst.args[inst.args.len() - 1]);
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
            let candidate = self.gather(&inst.args, &moves, parts)?;
            let number = self.builder.int(lane.into(), self.builder.ty(index));
            let chosen = self.builder.compare(Predicate::Equal, index, number);
            tangent = self.select(chosen, parts, &candidate, &tangent);
        }
        Ok(tangent)
    }

    /// Makes the phis of a phi. Their operands come later, when every block has been visited.
    pub(super) fn open_phi(&mut self, phi: Value, predecessors: &[Block]) {
        self.builder.place(phi);
        self.note_if_singular(phi);
        if self.analysis.has_shadow(self.site(phi)) {
            self.shadows[phi] = Some(self.builder.repeat(phi, &[]));
        }
        if self.has_tags(phi) {
            let open = |_| self.builder.emit(Op::Phi(predecessors.to_vec()), Type::WORD, &[]);
            self.tags[phi] = (0..tags::granules(self.analysis.program.functions[self.id][phi].ty.size()))
                .map(open)
                .collect();
        }
        for part in self.analysis.active_parts(self.site(phi)) {
            let tangent = self.linear(Linear::Phi(predecessors.to_vec()), part.ty.clone(), &[]);
            self.tangents[phi].push((part, tangent));
        }
    }

    pub(super) fn complete_phi(&mut self, phi: Value) -> Outcome {
        let (parts, phis): (Vec<Part>, Vec<Value>) = self.tangents[phi].iter().cloned().unzip();
        self.builder.location = self.primal()[phi].source.location;
        for (predecessor, incoming) in self.primal()[phi].incoming() {
            self.builder.block = predecessor;
            if let Some(shadow_phi) = self.shadows[phi] {
                let shadow = self.shadow(incoming);
                self.builder.function[shadow_phi].args.push(shadow);
            }
            if self.has_tags(phi) {
                for (tag, &tag_phi) in self.tags_of(incoming).into_iter().zip(&self.tags[phi]) {
                    self.builder.function[tag_phi].args.push(tag);
                }
            }
            let tangent = self.tangent_as(incoming, &parts)?;
            for (part, &tangent_phi) in parts.iter().zip(&phis) {
                let operand = self.part_or_zero(&tangent, part);
                self.builder.function[tangent_phi].args.push(operand);
            }
        }
        Ok(())
    }
}
