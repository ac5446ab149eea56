//! Instruments the accesses to kept memory, so that the runtime learns the state of a marked loop as that runs.
//!
//! The invariant is that each byte is reported before the loop first changes it, and before it first reads one that may
//! change later. A steady loop is also told where derivatives are written, so that it can watch them converge.
//!
//! To report more bytes of the primal only makes snapshots larger. So an access with a constant stride in a counted inner
//! loop is reported once, before that loop, as the whole range that it spans, and the inner loop can still use vectors.

use crate::analysis::memory::Object;
use crate::diagnose::refusal::Obstacle;
use crate::flow::affine::{Forms, at_start, extent};
use crate::flow::{Flow, Scope, repeats};
use crate::ir::abi::report;
use crate::ir::external::{Behaviour, Writes};
use crate::ir::{
    Block, Builder, FloatKind, Function, Inst, IntegerOp, Linear, Looping, MemoryEffects, Op, Region,
    Routine, Run, Space, Type, Value,
};
use crate::linearise::Analysis;
use crate::opt::edit::remove_instructions;

/// The bytes between an access's addresses are reported too, if those are no further apart than this.
const WIDEST_STRIDE: i64 = 256;

pub struct Reporter<'a> {
    pub analysis: &'a Analysis<'a>,
    /// Whether what the loop reads there may have changed when the loop is reversed.
    pub may_change: &'a dyn Fn(MemoryEffects) -> bool,
    /// Other threads may write to the gaps of a stride while a snapshot is restored.
    pub is_in_team: bool,
}

/// A report of an access that runs in every iteration of a counted loop, whose counter ends at `last`.
struct Regular {
    cover: Value,
    scope: Scope,
    last: Value,
    may_have_gaps: bool,
}

/// The report of a write to derivatives of this kind.
pub fn of_derivatives(kind: FloatKind) -> Result<u64, Obstacle> {
    match kind {
        FloatKind::Single | FloatKind::Double | FloatKind::X87 => Ok(report::of_derivatives(kind)),
        _ => Err(Obstacle::Kind),
    }
}

/// Where a call writes, and the most bytes that it may.
pub fn extent_of(builder: &mut Builder, args: &[Value], writes: Writes) -> Option<(Value, Value)> {
    let mut word = |index: u32| builder.bits(args[index as usize], Type::WORD);
    match writes {
        Writes::Integer(size) => Some((args[0], builder.word(size))),
        Writes::Bytes { buffer, length } => Some((args[buffer as usize], word(length))),
        Writes::Items { buffer, size: None, .. } => Some((args[buffer as usize], word(buffer + 1))),
        Writes::Items { buffer, size: Some(size), .. } => {
            let (size, count) = (word(size), word(size + 1));
            Some((args[buffer as usize], builder.integer(IntegerOp::Mul, size, count)))
        }
        _ => None,
    }
}

impl Reporter<'_> {
    pub fn report(&self, function: &mut Function, blocks: &[Block]) -> Result<(), Obstacle> {
        let flow = Flow::new(function);
        let mut regular = Vec::new();
        for &block in blocks {
            let scope = flow.scope_of[block];
            let data = &flow.scopes[scope];
            let runs_in_every_iteration = scope != Scope::BODY
                && blocks.contains(&data.preheader)
                && flow.always_leads(function, data.header, block);
            let last = if runs_in_every_iteration { repeats(function, &flow, scope) } else { None };
            let builder = &mut Builder::new(function, block);
            for value in builder.reopen(block) {
                let (inst, first) =
                    (builder.function[value].clone(), builder.function.blocks[block].insts.len());
                self.report_access(builder, value, &inst)?;
                let may_have_gaps =
                    inst.effects.space == Space::Primal && !inst.op.is_linear() && !self.is_in_team;
                let covers = builder.function.blocks[block].insts[first..]
                    .iter()
                    .filter(|&&it| builder.function[it].op == Op::Runtime(Routine::Loop(Looping::Cover)));
                regular.extend(
                    covers.filter_map(|&cover| Some(Regular { cover, scope, last: last?, may_have_gaps })),
                );
                builder.place(value);
            }
        }
        let flow = Flow::new(function);
        for report in regular {
            hoist(function, &flow, report);
        }
        Ok(())
    }

    fn is_kept(&self, region: Option<Region>) -> bool {
        self.analysis.marks.keeps_any(self.analysis.regions.objects(region))
    }

    fn tag_bit(&self, space: Space, region: Option<Region>) -> u64 {
        if space == Space::Primal && self.analysis.is_tagged(region) { report::IS_TAGGED } else { 0 }
    }

    /// The report of what the instruction reads, if one is needed.
    fn of_read(&self, effects: MemoryEffects) -> Result<Option<u64>, Obstacle> {
        let Analysis { regions, teams, marks, .. } = self.analysis;
        if !self.is_kept(effects.reads) || !(self.may_change)(effects) {
            return Ok(None);
        }
        if marks.effects.blame_for(regions, effects.reads).is_some() && effects.space == Space::Primal {
            return Ok(None);
        }
        if self.is_in_team && regions.objects(effects.reads).any(|object| teams.shared.contains(object)) {
            return Err(Obstacle::InTeam);
        }
        Ok(Some(report::IS_READ | self.tag_bit(effects.space, effects.reads)))
    }

    fn of_write(&self, effects: MemoryEffects) -> Option<u64> {
        let Analysis { regions, marks, .. } = self.analysis;
        let is_skipped = effects.space == Space::Primal && marks.effects.is_librarys(regions, effects.writes);
        (self.is_kept(effects.writes) && !is_skipped).then(|| self.tag_bit(effects.space, effects.writes))
    }

    fn report_access(&self, builder: &mut Builder, value: Value, inst: &Inst) -> Result<(), Obstacle> {
        let (args, effects) = (&inst.args, inst.effects);
        let site =
            (report::FIRST_SITE + u64::from(value.as_u32()) % report::ENGINES_SITES) << report::SITE_BIT;
        let size_of = |builder: &mut Builder, ty: Type| {
            let size = builder.word(ty.size());
            builder.zero_unless(inst.condition(), size)
        };
        let cover = |builder: &mut Builder, start: Value, length: Value, run: Run, what: Option<u64>| {
            let Some(what) = what else { return };
            let operands = [start, builder.bits(length, Type::WORD), builder.word(what | site)];
            match run.size == run.period {
                true => builder.looping(Looping::Cover, &operands),
                false => builder.call_routine_on_runs(Routine::Loop(Looping::CoverRuns), &operands, run, &[]),
            };
        };
        let run_at = |builder: &Builder, first: usize| {
            let field =
                |index: usize| builder.function.int_constant(args[first + index]).expect("a run is constant");
            Run { period: field(0) as u64, offset: field(1) as u64, size: field(2) as u64 }
        };
        let is_watched = || self.is_kept(effects.writes) && self.analysis.marks.has_steady_loop();
        match &inst.op {
            Op::Load(_) => {
                // A pointer in the shadow of a split request's caller has no region.
                let is_callers_shadow = effects.space == Space::Shadow && effects.reads.is_none();
                let what = if is_callers_shadow { Some(report::IS_READ) } else { self.of_read(effects)? };
                if what.is_some() {
                    let size = size_of(builder, inst.ty.clone());
                    cover(builder, args[0], size, Run::EVERY_BYTE, what);
                }
            }
            Op::Store(_) if let Some(what) = self.of_write(effects) => {
                let size = size_of(builder, builder.ty(args[0]));
                cover(builder, args[1], size, Run::EVERY_BYTE, Some(what));
            }
            Op::Copy(_) | Op::Fill => {
                cover(builder, args[1], args[2], Run::EVERY_BYTE, self.of_read(effects)?);
                cover(builder, args[0], args[2], Run::EVERY_BYTE, self.of_write(effects));
            }
            Op::Runtime(Routine::CopyRuns) if let Some(what) = self.of_write(effects) => {
                cover(builder, args[0], args[2], run_at(builder, 3), Some(what));
            }
            Op::Runtime(Routine::ClearRuns) => {
                cover(builder, args[0], args[1], run_at(builder, 2), self.of_write(effects));
            }
            Op::External(external)
                if let Behaviour::Passive(writes) = external.behaviour
                    && let Some(what) = self.of_write(effects)
                    && let Some((start, length)) = extent_of(builder, args, writes) =>
            {
                cover(builder, start, length, Run::EVERY_BYTE, Some(what));
            }
            Op::Linear(Linear::Store { .. } | Linear::Accumulate { .. }) if is_watched() => {
                let ty = builder.ty(args[0]);
                let what = of_derivatives(ty.float_kind().expect("a tangent is of floats"))?;
                let size = size_of(builder, ty);
                cover(builder, args[1], size, Run::EVERY_BYTE, Some(what));
            }
            Op::Linear(Linear::Copy(run, kind)) if is_watched() => {
                let of_object = |object: Object| self.analysis.graph.objects[object].only_floats();
                let kind = kind.or_else(|| self.analysis.regions.objects(effects.writes).find_map(of_object));
                cover(
                    builder,
                    args[0],
                    args[2],
                    *run,
                    Some(of_derivatives(kind.unwrap_or(FloatKind::Double))?),
                );
            }
            _ => {}
        }
        Ok(())
    }
}

/// Moves the report before its loop, if its address has a constant stride there.
fn hoist(function: &mut Function, flow: &Flow, Regular { cover, scope, last, may_have_gaps }: Regular) {
    let &[address, length, what] = &function[cover].args[..] else {
        unreachable!("a report has three operands")
    };
    // A condition that holds for the whole loop only says whether there is a shadow.
    let (condition, size) = match function[length].op {
        Op::Select if !flow.encloses(scope, flow.scope(function[length].args[0])) => {
            (Some(function[length].args[0]), function[length].args[1])
        }
        _ => (None, length),
    };
    let Some(size) = function.int_constant(size).map(|size| size as u64) else { return };
    let Some(stride) = Forms { function, flow }.stepping(address, scope).map(|form| form.stride(scope))
    else {
        return;
    };
    let builder = &mut Builder::new(function, flow.scopes[scope].preheader);
    let first = at_start(builder, flow, scope, address);
    let [low, high] = extent(builder, first, stride, size, last);
    let [from, to] = [low, high].map(|bound| builder.bits(bound, Type::WORD));
    let length = builder.integer(IntegerOp::Sub, to, from);
    let operands = [low, builder.zero_unless(condition, length), what];
    let period = stride.unsigned_abs();
    if period <= size || (may_have_gaps && stride.abs() <= WIDEST_STRIDE) {
        builder.looping(Looping::Cover, &operands);
    } else {
        builder.call_routine_on_runs(
            Routine::Loop(Looping::CoverRuns),
            &operands,
            Run { period, offset: 0, size },
            &[],
        );
    }
    remove_instructions(function, &[flow.block_of(cover)], |value, _| value == cover);
}
