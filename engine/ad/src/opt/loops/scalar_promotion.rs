//! Keeps tangents in registers around an innermost loop, so that its transpose can use vectors.
//!
//! Transposed, a load adds to a shadow. Where iterations add to the same place, each waits for the one
//! before, and LLVM may not reorder them. We may, because such sums commute. So the tangent at a fixed
//! address is carried in a phi, and a stencil loads each tangent once and hands it on.
//!
//! This is legal if no store to a shadow meets the other accesses. Where that cannot be proved, the program
//! compares their extents, and keeps the loop as it was for when they overlap.

use super::*;
use crate::flow::affine::{Affine, Forms, at_start, extent};
use crate::flow::{Twin, repeats};

const MOST_COMPARISONS: usize = 16;
/// In iterations.
const WIDEST_STENCIL: i64 = 8;
const LONGEST_LOOP: usize = 400;

#[derive(Clone)]
struct Access {
    value: Value,
    address: Value,
    condition: Option<Value>,
    ty: Type,
    class: Option<u32>,
    is_store: bool,
    /// Absent unless it runs in each iteration, a fixed step from the last.
    form: Option<Affine>,
}

/// Accesses that are a whole number of iterations apart, each with how many it is ahead of the last.
struct Group {
    members: Vec<(Access, i64)>,
    stride: i64,
}

/// Absent if the loop does more to shadows than load and store.
fn accesses(function: &Function, at: &Loop) -> Option<Vec<Access>> {
    let (forms, [_, header, _]) = (Forms { function, flow: at.flow }, at.ends());
    let mut found = Vec::new();
    for &value in &at.insts {
        let inst = &function[value];
        let is_store = match inst.op {
            Op::Linear(Linear::Load { .. }) => false,
            Op::Linear(Linear::Store { .. }) => true,
            Op::Linear(_) if inst.ty == Type::Void => return None,
            Op::Runtime(Routine::FailIf | Routine::GlobalShadow | Routine::ThreadShadow) => continue,
            Op::Call(_) | Op::Runtime(_) => return None,
            _ => continue,
        };
        let (args, ty) = (
            &inst.args[usize::from(is_store)..],
            function[if is_store { inst.args[0] } else { value }].ty.clone(),
        );
        let (address, condition) = (args[0], args.get(1).copied());
        let is_regular = ty.float_kind().is_some()
            && at.flow.always_leads(function, header, at.flow.block_of(value))
            && condition.is_none_or(|condition| at.flow.scope(condition) != at.scope);
        let form = forms.stepping(address, at.scope).filter(|_| is_regular);
        found.push(Access { value, address, condition, ty, class: inst.effects.class, is_store, form });
    }
    Some(found)
}

fn groups(accesses: &[Access], scope: Scope) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (access, form) in accesses.iter().filter_map(|access| Some((access, access.form.as_ref()?))) {
        let stride = form.stride(scope);
        let lead_over = |group: &Group| {
            let first = &group.members[0].0;
            let distance = form.clone().plus(-1, first.form.as_ref()?).as_number()?;
            let lead = if stride == 0 { 0 } else { distance / stride };
            let is_alike = (&first.ty, first.condition) == (&access.ty, access.condition);
            (is_alike && lead * stride == distance && lead.abs() <= WIDEST_STENCIL).then_some(lead)
        };
        match groups.iter_mut().find_map(|group| Some((lead_over(group)?, group))) {
            _ if access.is_store && stride != 0 => {}
            Some((lead, group)) => group.members.push((access.clone(), lead)),
            None => groups.push(Group { members: vec![(access.clone(), 0)], stride }),
        }
    }
    for group in &mut groups {
        let least = group.members.iter().map(|member| member.1).min().unwrap_or(0);
        group.members.iter_mut().for_each(|member| member.1 -= least);
    }
    groups.retain(|group| group.stride == 0 || group.width() > 0);
    groups
}

/// Whether two accesses never touch the same byte, in any two iterations.
fn are_apart(one: &Access, other: &Access, scope: Scope) -> bool {
    let by_forms = || {
        let [first, second] = [one, other].map(|access| access.form.as_ref());
        let (first, second) = first.zip(second)?;
        let distance = second.start(scope).plus(-1, &first.start(scope)).as_number()?;
        let (sizes, strides) =
            ([one, other].map(|access| access.ty.size() as i64), [first.stride(scope), second.stride(scope)]);
        let period = strides[0].abs().max(strides[1].abs());
        let interleave = period > 0
            && strides.iter().all(|stride| stride % period == 0)
            && (sizes[0]..=period - sizes[1]).contains(&distance.rem_euclid(period));
        let diverge = (distance >= sizes[0] && strides[0] <= 0 && strides[1] >= 0)
            || (-distance >= sizes[1] && strides[0] >= 0 && strides[1] <= 0);
        Some(interleave || diverge)
    };
    one.class.zip(other.class).is_some_and(|(one, other)| one != other) || by_forms() == Some(true)
}

impl Group {
    fn width(&self) -> i64 {
        self.members.iter().map(|member| member.1).max().unwrap_or(0)
    }

    fn last(&self) -> &Access {
        &self.members.iter().find(|member| member.1 == 0).expect("the leads start at zero").0
    }

    /// The accesses whose extents must be compared with its own. Absent if one has none.
    fn doubts<'a>(&self, accesses: &'a [Access], scope: Scope) -> Option<Vec<&'a Access>> {
        let own = || self.members.iter().map(|member| &member.0);
        let may_meet = |other: &&Access| {
            own().all(|access| access.value != other.value)
                && own().any(|access| (access.is_store || other.is_store) && !are_apart(access, other, scope))
        };
        // A known distance that is not known to be safe is an overlap.
        let can_compare = |other: &Access| {
            let start = |access: &Access| Some(access.form.as_ref()?.start(scope));
            start(other).zip(start(self.last())).is_some_and(|(one, other)| one.terms != other.terms)
        };
        accesses.iter().filter(may_meet).map(|other| can_compare(other).then_some(other)).collect()
    }
}

pub(super) fn keep(function: &mut Function, at: &Loop, budget: &mut usize) -> bool {
    let is_candidate = !at.flow.has_inner_loops(at.scope) && at.insts.len() <= LONGEST_LOOP;
    let Some((accesses, last)) =
        is_candidate.then(|| accesses(function, at).zip(repeats(function, at.flow, at.scope))).flatten()
    else {
        return false;
    };
    let all = groups(&accesses, at.scope);
    let mut chosen: Vec<_> =
        all.iter().filter_map(|group| Some((group, group.doubts(&accesses, at.scope)?))).collect();
    let comparisons: usize = chosen.iter().map(|group| group.1.len()).sum();
    if comparisons > 0 && !(comparisons <= MOST_COMPARISONS && at.fits(budget)) {
        chosen.retain(|group| group.1.is_empty());
    }
    if chosen.is_empty() {
        return false;
    }

    let [preheader, header, latch] = at.ends();
    let builder = &mut Builder::new(function, preheader);
    let mut are_apart = None;
    let mut starts = Vec::new();
    for (group, doubts) in &chosen {
        let start = at_start(builder, at.flow, at.scope, group.last().address);
        starts.push(start);
        for other in doubts {
            let own_last = builder.integer_by(IntegerOp::Add, last, group.width() as u64);
            let own = extent(builder, start, group.stride, group.last().ty.size(), own_last);
            let first = at_start(builder, at.flow, at.scope, other.address);
            let stride = other.form.as_ref().map_or(0, |form| form.stride(at.scope));
            let other = extent(builder, first, stride, other.ty.size(), last);
            let [below, above] = [(own[0], other[1]), (other[0], own[1])]
                .map(|(low, high)| builder.compare(Predicate::Less, low, high));
            let overlap = builder.integer(IntegerOp::And, below, above);
            let is_apart = builder.not(overlap);
            are_apart =
                Some(are_apart.map_or(is_apart, |so_far| builder.integer(IntegerOp::And, so_far, is_apart)));
        }
    }
    let twin = match are_apart {
        Some(are_apart) => fork(function, at, are_apart, last),
        None => Twin::of(function, &[]),
    };
    let (header, latch) = (twin.block(header), twin.block(latch));
    let first_phi = function.phis(header).next().expect("a loop with a count has a counter");
    let preheader =
        function[first_phi].incoming().find(|edge| edge.0 != latch).expect("it has a preheader").0;
    let exit = function.blocks[latch]
        .terminator
        .successors()
        .into_iter()
        .find(|&next| next != header)
        .expect("it has an exit");
    let after = function.split_edge(latch, exit);
    for ((group, _), start) in chosen.iter().zip(starts) {
        carry(function, group, start, &twin, [preheader, header, latch, after]);
    }
    true
}

/// Replaces the loop by two copies, and returns the one that runs if the condition holds.
fn fork(function: &mut Function, at: &Loop, condition: Value, last: Value) -> Twin {
    let [preheader, header, latch] = at.ends();
    let twins = [(); 2].map(|()| Twin::of(function, at.blocks()));
    at.blocks().iter().for_each(|&block| function.blocks[block] = BasicBlock::default());
    let values = &function.values;
    function.blocks[preheader].insts.retain(|&value| values[value].op != Op::Repeats(header));
    function.blocks[preheader].terminator =
        Terminator::Branch(condition, twins[0].block(header), twins[1].block(header));
    for twin in &twins {
        let own = function.split_edge(preheader, twin.block(header));
        Builder::new(function, own).emit(Op::Repeats(twin.block(header)), Type::Void, &[last]);
        function.redirect(twin.block(latch), at.exit, latch);
    }
    let builder = &mut Builder::new(function, latch);
    for &output in &at.outputs {
        merge(builder, output, [0, 1].map(|side| (twins[side].block(latch), twins[side].value(output))));
    }
    builder.finish(Terminator::Jump(at.exit));
    let [chosen, _] = twins;
    chosen
}

/// `start` is the address of the group's last member in the first iteration.
fn carry(
    function: &mut Function,
    group: &Group,
    start: Value,
    twin: &Twin,
    [preheader, header, latch, after]: [Block; 4],
) {
    let Access { ty, condition, value: model, .. } = group.last();
    let effects = function[twin.value(*model)].effects;
    let builder = &mut Builder::new(function, preheader);
    builder.location = builder.function[twin.value(*model)].source.location;
    let access = |builder: &mut Builder, op: Linear, ty: Type, args: &[Value]| {
        let access = builder.emit(Op::Linear(op), ty, &[args, condition.as_slice()].concat());
        builder.touching(access, effects)
    };
    let load =
        |builder: &mut Builder, address| access(builder, Linear::Load { align: 1 }, ty.clone(), &[address]);
    let mut window: Vec<Value> = Vec::new();
    for lead in 0..group.width().max(1) {
        let address = builder.offset(start, lead * group.stride);
        let first = load(builder, address);
        window.push(builder.function.add(
            Op::Linear(Linear::Phi(vec![preheader, latch])),
            ty.clone(),
            &[first],
        ));
    }
    let phis = window.clone();
    builder.function.blocks[header].insts.splice(0..0, phis.iter().copied());
    let same = Op::Linear(Linear::Rearrange(vec![Move { operand: 0, from: 0, to: 0, size: ty.size() }]));
    if group.stride != 0 {
        // Coming first, this load is transposed last: LLVM only takes a recurrence whose uses follow it.
        let first = builder.offset(start, group.width() * group.stride);
        let address = stepping_pointer(builder.function, [preheader, header, latch], first, group.stride);
        window = at_top(builder.function, header, |builder| {
            let newest = load(builder, address);
            phis.iter().map(|&phi| builder.emit(same.clone(), ty.clone(), &[phi])).chain([newest]).collect()
        });
    }
    for (member, lead) in &group.members {
        let value = twin.value(member.value);
        if member.is_store {
            window[0] = builder.function[value].args[0];
        }
        builder.function[value] = Inst::new(same.clone(), ty.clone(), &[window[*lead as usize]]);
    }
    for (&phi, &next) in phis.iter().zip(&window[usize::from(group.stride != 0)..]) {
        builder.function[phi].args.push(next);
    }
    if group.members.iter().any(|member| member.0.is_store) {
        builder.block = after;
        access(builder, Linear::Store { align: 1 }, Type::Void, &[window[0], start]);
    }
}
