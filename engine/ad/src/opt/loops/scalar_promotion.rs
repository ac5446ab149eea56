//! Scalar promotion and predictive commoning of tangents, so that the transpose of an innermost loop can use
//! vectors.
//!
//! The transpose of a load adds to a shadow. Where several iterations add to the same place, each waits for
//! the one before, and LLVM may not reorder them. The engine may, because sums of adjoints have no prescribed
//! order. So this rewrite moves tangents from memory into phis, whose adjoints are summed in registers:
//!
//! - The tangent at a fixed address is loaded before the loop and, if the loop stores to it, stored after it.
//! - A stencil, whose loads are a few iterations apart, loads each tangent once and hands it on through a
//!   chain of phis.
//!
//! Accesses that are promoted together form a [`Group`]. The invariant is that no access outside a group
//! touches the group's bytes, unless both only read. The alias classes or the affine forms of the addresses may
//! prove that. If they do not, loop versioning does: the preheader compares the ranges that the accesses touch,
//! and runs an unchanged clone of the loop if they overlap.
//!
//! A group is left in memory if an access that may meet it has no affine form, or starts a constant distance
//! from it, or if the comparisons or the clone would cost too much. The whole loop is left alone if its trip
//! count is unknown, or if it does more to shadows than load and store.

use super::simple_loop::{Blocks, Budget, SimpleLoop};
use super::versioning::{Version, version_loop};
use crate::flow::affine::{Affine, Forms, at_start, extent};
use crate::flow::{ClonedBlocks, Scope, repeats};
use crate::ir::{
    Block, Builder, Function, Inst, IntegerOp, Linear, Move, Op, Predicate, Routine, Type, Value,
};
use crate::opt::edit::{LoopBlocks, emit_after_phis};

const MOST_COMPARISONS: usize = 16;
/// In iterations.
const WIDEST_STENCIL: i64 = 8;
/// In instructions.
const LONGEST_LOOP: usize = 400;

/// A load or a store of a tangent.
struct ShadowAccess {
    value: Value,
    address: Value,
    condition: Option<Value>,
    ty: Type,
    class: Option<u32>,
    is_store: bool,
    /// The address. Absent unless the access runs in every iteration, with a constant stride.
    form: Option<Affine>,
}

/// Accesses whose addresses are a whole number of iterations apart. With a stride, all are loads.
struct Group<'a> {
    members: Vec<Member<'a>>,
    stride: i64,
}

struct Member<'a> {
    access: &'a ShadowAccess,
    /// How many iterations before the group's trailing member it reaches an address.
    lead: i64,
}

struct Promotion<'a> {
    group: Group<'a>,
    /// The accesses that must be shown at run time not to overlap the group.
    may_alias: Vec<&'a ShadowAccess>,
}

pub fn rewrite(function: &mut Function, at: &SimpleLoop, budget: &mut Budget) -> Blocks {
    if at.flow.has_inner_loops(at.scope) || at.insts.len() > LONGEST_LOOP {
        return Blocks::Kept;
    }
    let Some(accesses) = find_accesses(function, at) else { return Blocks::Kept };
    let Some(last) = repeats(function, at.flow, at.scope) else { return Blocks::Kept };
    let promotions = choose_promotions(&accesses, at, budget);
    if promotions.is_empty() {
        return Blocks::Kept;
    }

    let builder = &mut Builder::new(function, at.ends.preheader);
    let mut starts = Vec::new();
    let mut all_disjoint = None;
    for Promotion { group, may_alias } in &promotions {
        let start = at_start(builder, at.flow, at.scope, group.trailing().address);
        starts.push(start);
        for other in may_alias {
            let is_disjoint = emit_is_disjoint(builder, at, last, (group, start), other);
            all_disjoint = Some(match all_disjoint {
                Some(so_far) => builder.integer(IntegerOp::And, so_far, is_disjoint),
                None => is_disjoint,
            });
        }
    }
    let version = match all_disjoint {
        Some(condition) => version_loop(function, at, condition, last).0,
        None => Version { clone: ClonedBlocks::of(function, &[]), ends: at.ends, exit: at.exit },
    };
    let after = function.split_edge(version.ends.latch, version.exit);
    for (promotion, start) in promotions.iter().zip(starts) {
        promote(function, &promotion.group, start, &version, after);
    }
    Blocks::Restructured
}

/// Absent if the loop may do more to shadows than load and store.
fn find_accesses(function: &Function, at: &SimpleLoop) -> Option<Vec<ShadowAccess>> {
    let forms = Forms { function, flow: at.flow };
    let mut found = Vec::new();
    for &value in &at.insts {
        let inst = &function[value];
        let (is_store, tangent, address) = match inst.op {
            Op::Linear(Linear::Load { .. }) => (false, value, inst.args[0]),
            Op::Linear(Linear::Store { .. }) => (true, inst.args[0], inst.args[1]),
            Op::Linear(_) if inst.ty == Type::Void => return None,
            Op::Runtime(Routine::FailIf | Routine::GlobalShadow | Routine::ThreadShadow) => continue,
            Op::Call(_) | Op::Runtime(_) => return None,
            _ => continue,
        };
        let (ty, condition) = (function[tangent].ty.clone(), inst.condition());
        let is_regular = ty.float_kind().is_some()
            && at.flow.always_leads(function, at.ends.header, at.flow.block_of(value))
            && condition.is_none_or(|condition| at.flow.scope(condition) != at.scope);
        let form = if is_regular { forms.stepping(address, at.scope) } else { None };
        found.push(ShadowAccess { value, address, condition, ty, class: inst.effects.class, is_store, form });
    }
    Some(found)
}

fn choose_promotions<'a>(
    accesses: &'a [ShadowAccess],
    at: &SimpleLoop,
    budget: &mut Budget,
) -> Vec<Promotion<'a>> {
    let mut promotions = Vec::new();
    for group in find_groups(accesses, at.scope) {
        if let Some(may_alias) = group.may_alias(accesses, at.scope) {
            promotions.push(Promotion { group, may_alias });
        }
    }
    let comparisons: usize = promotions.iter().map(|promotion| promotion.may_alias.len()).sum();
    if comparisons > MOST_COMPARISONS || (comparisons > 0 && !budget.pay_for_clone(at)) {
        promotions.retain(|promotion| promotion.may_alias.is_empty());
    }
    promotions
}

/// The groups that touch some address in more than one iteration.
fn find_groups(accesses: &[ShadowAccess], scope: Scope) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    for access in accesses {
        let Some(form) = &access.form else { continue };
        let stride = form.stride(scope);
        if access.is_store && stride != 0 {
            continue;
        }
        match groups.iter_mut().find_map(|group| Some((group.lead_over_first(access)?, group))) {
            Some((lead, group)) => group.members.push(Member { access, lead }),
            None => groups.push(Group { members: vec![Member { access, lead: 0 }], stride }),
        }
    }
    for group in &mut groups {
        let least = group.members.iter().map(|member| member.lead).min().unwrap_or(0);
        for member in &mut group.members {
            member.lead -= least;
        }
    }
    groups.retain(|group| group.stride == 0 || group.width() > 0);
    groups
}

impl Group<'_> {
    /// How many iterations the access is ahead of the first member, if it can join the group.
    fn lead_over_first(&self, access: &ShadowAccess) -> Option<i64> {
        let first = self.members[0].access;
        let distance = access.form.clone()?.plus(-1, first.form.as_ref()?).as_number()?;
        let lead = if self.stride == 0 { 0 } else { distance / self.stride };
        let is_alike = first.ty == access.ty && first.condition == access.condition;
        (is_alike && lead * self.stride == distance && lead.abs() <= WIDEST_STENCIL).then_some(lead)
    }

    /// How many iterations the leading member is ahead of the trailing one.
    fn width(&self) -> i64 {
        self.members.iter().map(|member| member.lead).max().unwrap_or(0)
    }

    /// The member that is the last to reach an address.
    fn trailing(&self) -> &ShadowAccess {
        self.members.iter().find(|member| member.lead == 0).expect("the leads start at zero").access
    }

    /// The other accesses that may conflict with the group. Absent if a test at run time cannot rule one out.
    fn may_alias<'a>(&self, accesses: &'a [ShadowAccess], scope: Scope) -> Option<Vec<&'a ShadowAccess>> {
        let own_start = self.trailing().form.as_ref()?.start(scope);
        let mut found = Vec::new();
        for other in accesses {
            let is_member = self.members.iter().any(|member| member.access.value == other.value);
            let conflicts = |member: &Member| {
                (member.access.is_store || other.is_store) && !are_disjoint(member.access, other, scope)
            };
            if is_member || !self.members.iter().any(conflicts) {
                continue;
            }
            // At a constant distance that is not proved safe, the ranges are taken to overlap.
            if other.form.as_ref()?.start(scope).terms == own_start.terms {
                return None;
            }
            found.push(other);
        }
        Some(found)
    }
}

/// Whether two accesses are proved never to touch the same byte, in any two iterations.
fn are_disjoint(one: &ShadowAccess, other: &ShadowAccess, scope: Scope) -> bool {
    if one.class.is_some() && other.class.is_some() && one.class != other.class {
        return true;
    }
    let (Some(first), Some(second)) = (&one.form, &other.form) else { return false };
    let Some(distance) = second.start(scope).plus(-1, &first.start(scope)).as_number() else { return false };
    let sizes = [one.ty.size() as i64, other.ty.size() as i64];
    let strides = [first.stride(scope), second.stride(scope)];
    // They touch different fields of the records of one array.
    let period = strides[0].abs().max(strides[1].abs());
    let interleave = period > 0
        && strides.iter().all(|stride| stride % period == 0)
        && (sizes[0]..=period - sizes[1]).contains(&distance.rem_euclid(period));
    // They start apart, and neither moves towards the other.
    let diverge = (distance >= sizes[0] && strides[0] <= 0 && strides[1] >= 0)
        || (-distance >= sizes[1] && strides[0] >= 0 && strides[1] <= 0);
    interleave || diverge
}

/// Emits whether the ranges that a group and another access touch in the whole loop are disjoint.
fn emit_is_disjoint(
    builder: &mut Builder,
    at: &SimpleLoop,
    last: Value,
    (group, start): (&Group, Value),
    other: &ShadowAccess,
) -> Value {
    let last_with_lead = builder.integer_by(IntegerOp::Add, last, group.width() as u64);
    let [low, high] = extent(builder, start, group.stride, group.trailing().ty.size(), last_with_lead);
    let other_start = at_start(builder, at.flow, at.scope, other.address);
    let other_stride = other.form.as_ref().expect("a compared access has a form").stride(at.scope);
    let [other_low, other_high] = extent(builder, other_start, other_stride, other.ty.size(), last);
    let starts_before_end = builder.compare(Predicate::Less, low, other_high);
    let ends_after_start = builder.compare(Predicate::Less, other_low, high);
    let overlap = builder.integer(IntegerOp::And, starts_before_end, ends_after_start);
    builder.not(overlap)
}

/// Replaces a group's accesses by phis. `start` is the trailing member's address in the first iteration, and
/// `after` is an empty block that follows the loop.
fn promote(function: &mut Function, group: &Group, start: Value, version: &Version, after: Block) {
    let LoopBlocks { preheader, header, latch } = version.ends;
    let ShadowAccess { ty, condition, value: trailing, .. } = group.trailing();
    let Inst { effects, source, .. } = function[version.clone.value(*trailing)];
    let emit_access = |builder: &mut Builder, op: Linear, ty: Type, args: &[Value]| {
        let access = builder.emit(Op::Linear(op), ty, &[args, condition.as_slice()].concat());
        builder.touching(access, effects)
    };
    let emit_load = |builder: &mut Builder, address: Value| {
        emit_access(builder, Linear::Load { align: 1 }, ty.clone(), &[address])
    };
    let copy = Op::Linear(Linear::Rearrange(vec![Move { operand: 0, from: 0, to: 0, size: ty.size() }]));

    let builder = &mut Builder::new(function, preheader);
    builder.location = source.location;
    let mut phis = Vec::new();
    for lead in 0..group.width().max(1) {
        let address = builder.offset(start, lead * group.stride);
        let first = emit_load(builder, address);
        phis.push(builder.function.add(
            Op::Linear(Linear::Phi(vec![preheader, latch])),
            ty.clone(),
            &[first],
        ));
    }
    builder.function.blocks[header].insts.splice(0..0, phis.iter().copied());

    // The tangent that each lead stands for, at the current point of an iteration.
    let mut by_lead = phis.clone();
    if group.stride != 0 {
        let leading_start = builder.offset(start, group.width() * group.stride);
        let leading = version.ends.add_pointer(builder.function, leading_start, group.stride);
        by_lead = emit_after_phis(builder.function, header, |builder| {
            // This load comes first, so it is transposed last. LLVM only vectorises a recurrence whose uses follow it.
            let newest = emit_load(builder, leading);
            let older = phis.iter().map(|&phi| builder.emit(copy.clone(), ty.clone(), &[phi]));
            older.chain([newest]).collect()
        });
    }
    for member in &group.members {
        let access = &mut builder.function[version.clone.value(member.access.value)];
        if member.access.is_store {
            by_lead[0] = access.args[0];
        }
        *access = Inst::new(copy.clone(), ty.clone(), &[by_lead[member.lead as usize]]);
    }
    // In a stencil, each tangent moves one place towards the trailing member.
    let handed_on = if group.stride == 0 { &by_lead[..] } else { &by_lead[1..] };
    for (&phi, &next) in phis.iter().zip(handed_on) {
        builder.function[phi].args.push(next);
    }
    if group.members.iter().any(|member| member.access.is_store) {
        builder.block = after;
        emit_access(builder, Linear::Store { align: 1 }, Type::Void, &[by_lead[0], start]);
    }
}
