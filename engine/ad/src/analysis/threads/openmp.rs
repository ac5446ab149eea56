//! How a team's threads add to the adjoints of what they read.
//!
//! A loop that is shared out gives each iteration to one thread. So a load is private if all loads that can meet it
//! stay within one stretch for each iteration. If the stretches overlap, it still is, away from the ends of the thread's
//! share. One that is the same for all threads gets a sum for each. The rest is atomic.

use super::gpu::{is_update, place};
use super::phases::Phases;
use super::teams::{Teams, instructions};
use super::*;
use crate::analysis::memory::Span;
use crate::flow::Scope;
use crate::flow::affine::{Affine, Atom, Forms};
use crate::ir::external::Behaviour;
use cranelift_entity::EntitySet;

/// Deeper expressions are taken to differ between threads.
const DEEPEST: u32 = 10;

struct Prover<'p> {
    threads: Threads<'p>,
    teams: &'p Teams,
    id: FunctionId,
    forms: Forms<'p>,
    phases: Phases<'p>,
    /// What any team writes.
    written: &'p EntitySet<Region>,
    stores: Vec<Value>,
    /// All that the team runs, if it starts in this function and no other team runs beside it.
    members: Option<&'p EntitySet<FunctionId>>,
}

/// The bytes that an access covers in one iteration of a shared loop.
struct Stretch {
    scope: Scope,
    /// The first iteration of the thread's share, and whether later ones lie lower in memory.
    start: Value,
    descends: bool,
    /// How many bytes lie between one iteration's stretch and the next's.
    gap: Affine,
    /// Without the iteration's part.
    first: Affine,
    end: Affine,
}

/// A load may meet those of another iteration, unless `gap` times their distance is at least each of `reaches`.
#[derive(Clone, PartialEq)]
pub struct Edge {
    pub start: Value,
    pub gap: Affine,
    pub reaches: Vec<Affine>,
}

pub(super) fn judge(threads: Threads, teams: &Teams) -> (Vec<(Site, Sharing)>, Vec<Edge>) {
    let Threads { program, regions, activity, .. } = threads;
    let mut written = EntitySet::new();
    let within = program.instructions().filter(|(site, _)| teams.run(site.function));
    written.extend(within.filter_map(|(_, inst)| inst.effects.writes));
    let (mut marks, mut edges) = (Vec::new(), Vec::new());
    for (id, function) in program.functions.iter().filter(|function| teams.run(function.0)) {
        let flow = Flow::new(function);
        let mut around = teams.regions.iter().filter(|region| region.1.contains(id));
        let own =
            around.next().filter(|region| region.0 == id && id != Program::root() && around.next().is_none());
        let prover = Prover {
            threads,
            teams,
            id,
            forms: Forms { function, flow: &flow },
            phases: Phases::new(function),
            written: &written,
            stores: function
                .instructions()
                .filter(|&value| matches!(function[value].op, Op::Store(_)))
                .collect(),
            members: own.filter(|_| !program.recursive_functions().contains(&id)).map(|region| &region.1),
        };
        let is_shared = |object| teams.shared.contains(object) && activity.has_shadow(object);
        for value in function
            .instructions()
            .filter(|&value| regions.objects(function[value].effects.reads).any(is_shared))
        {
            let sharing = if let Op::Load(_) = function[value].op {
                prover.of_load(value, &mut edges)
            } else {
                Sharing::Shared
            };
            marks.push((Site { function: id, value }, sharing));
        }
    }
    (marks, edges)
}

impl Prover<'_> {
    fn of_load(&self, load: Value, edges: &mut Vec<Edge>) -> Sharing {
        let inst = &self.forms.function[load];
        let is_aligned =
            matches!(&inst.op, Op::Load(access) if u64::from(access.align) >= inst.ty.element().size());
        let is_usual = matches!(inst.ty.float_kind(), Some(FloatKind::Single | FloatKind::Double));
        let edge = self.edge(load);
        if self.is_updated(load) || edge.as_ref().is_some_and(|edge| edge.reaches.is_empty()) {
            Sharing::Private
        } else if let Some(edge) = edge {
            let known = edges.iter().position(|known| *known == edge).unwrap_or(edges.len());
            edges.extend((known == edges.len()).then_some(edge));
            Sharing::Edge(known as u32)
        } else if is_aligned && is_usual && self.is_common(load, None, DEEPEST) {
            Sharing::Common
        } else {
            Sharing::Shared
        }
    }

    fn is_updated(&self, load: Value) -> bool {
        matches!(self.forms.function[load].op, Op::Load(_))
            && self.stores.iter().any(|&store| is_update(self.forms, load, store))
    }

    /// Whether all threads compute the same values for it. Those do not change `within` that loop.
    fn is_common(&self, value: Value, within: Option<Scope>, depth: u32) -> bool {
        let (Forms { function, flow }, regions) = (self.forms, self.threads.regions);
        let inst = &function[value];
        let of = |&arg: &Value| depth > 0 && self.is_common(arg, within, depth - 1);
        match inst.op {
            Op::Constant(Constant::Global(id)) => !self.threads.program.globals[id].is_thread_local,
            Op::Constant(_) => true,
            Op::Parameter(_) => function.signature.team.is_some(),
            Op::Phi(_) => flow.loop_headed_by(flow.block_of(value)).is_some_and(|scope| {
                let found = crate::flow::inductions(function, flow, scope)
                    .into_iter()
                    .find(|found| found.phi == value);
                within.is_none_or(|within| !flow.encloses(within, scope))
                    && found.is_some_and(|found| {
                        of(&found.start)
                            && function[found.next].args.iter().filter(|&&arg| arg != value).all(of)
                    })
            }),
            Op::Load(Access { ordered: false, .. }) => {
                let changes =
                    |read| regions.overwritten_by(read).iter().any(|&region| self.written.contains(region));
                regions.objects(inst.effects.reads).all(|object| self.teams.shared.contains(object))
                    && !inst.effects.reads.is_none_or(changes)
                    && of(&inst.args[0])
            }
            ref op => op.is_pure() && op.behaviour().is_none() && inst.args.iter().all(of),
        }
    }

    fn may_meet(&self, one: &Span, other: &Span) -> bool {
        let Threads { graph, request, .. } = self.threads;
        match one.object == other.object {
            true => one.overlaps(other) || matches!(graph.objects[one.object].origin, Origin::Behind(_)),
            false => graph.may_alias(request, Space::Shadow, [one.object, other.object]),
        }
    }

    /// Without reaches, no other iteration can meet it.
    fn edge(&self, load: Value) -> Option<Edge> {
        let Threads { program, regions, activity, .. } = self.threads;
        let (Forms { function, flow }, stretch) = (self.forms, self.stretch(load)?);
        let own = regions.spans(function[load].effects.reads);
        let mut stretches = Vec::new();
        for (site, inst) in instructions(program, self.members?).filter(|(site, _)| activity.is_active(*site))
        {
            let mut spans =
                regions.spans(inst.effects.reads).iter().filter(|span| activity.has_shadow(span.object));
            if spans.any(|other| own.iter().any(|own| self.may_meet(own, other))) {
                (site.function == self.id).then_some(())?;
                if self.phases.may_overlap(load, site.value) && !self.is_updated(site.value) {
                    stretches.push(self.stretch(site.value)?);
                }
            }
        }
        let mut reaches: Vec<Affine> = Vec::new();
        for other in stretches {
            ((other.start, other.descends, &other.gap) == (stretch.start, stretch.descends, &stretch.gap))
                .then_some(())?;
            for reach in [other.end.plus(-1, &stretch.first), stretch.end.clone().plus(-1, &other.first)] {
                let covers = |known: &Affine| known.clone().plus(-1, &reach).as_number() >= Some(0);
                if !covers(&stretch.gap) && !reaches.iter().any(covers) {
                    reaches.retain(|known| known.terms != reach.terms);
                    reaches.push(reach);
                }
            }
        }
        let is_known_before = |atom: &Atom| matches!(*atom, Atom::Value(value) if matches!(function[value].ty, Type::Int(..=64)) && !flow.encloses(stretch.scope, flow.scope(value)));
        let can_compute =
            reaches.iter().chain([&stretch.gap]).flat_map(|form| form.terms.keys()).all(is_known_before);
        (reaches.is_empty() || can_compute).then_some(Edge {
            start: stretch.start,
            gap: stretch.gap,
            reaches,
        })
    }

    /// The shared loop, if the form is a multiple of its iteration's number plus other terms. Also the first
    /// iteration and the multiple.
    fn iteration(&self, form: &Affine) -> Option<(Scope, Value, i64)> {
        let Forms { function, flow } = self.forms;
        let (start, is_chunk, multiple) = form.terms.iter().find_map(|(&atom, &multiple)| {
            let Atom::Value(start) = atom else { return None };
            let &Behaviour::Share { is_chunk } = function[start].op.behaviour()? else { return None };
            Some((start, is_chunk, multiple))
        })?;
        let counts =
            |&scope: &Scope| flow.scopes[scope].parent == flow.scope(start) && form.stride(scope) == multiple;
        let scope = flow.loops().find(counts)?;
        // Another round of the construct may give the same iteration to another thread.
        let around = if is_chunk { flow.scopes[flow.scope(start)].parent } else { flow.scope(start) };
        let repeats = |scope| self.phases.goes_round(flow.scopes[scope].header);
        (!flow.loops_apart_from(around, Scope::BODY).any(repeats)).then_some((scope, start, multiple))
    }

    fn stretch(&self, load: Value) -> Option<Stretch> {
        let Forms { function, flow } = self.forms;
        matches!(function[load].op, Op::Load(_)).then_some(())?;
        let (address, size) = place(function, load);
        let form = self.forms.of(address);
        let times = |factor: i64, form: &Affine| Affine::default().plus(factor, form);
        let number = |start, scope| Affine {
            constant: 0,
            terms: [(Atom::Value(start), 1), (Atom::Counter(scope), 1)].into(),
        };
        let of_rows = |(&atom, &multiple): (&Atom, &i64)| {
            let Atom::Value(product) = atom else { return None };
            let (Op::Integer(IntegerOp::Mul), &[left, right]) =
                (&function[product].op, &function[product].args[..])
            else {
                return None;
            };
            [(left, right), (right, left)].into_iter().find_map(|(row, length)| {
                let (row, gap) = (self.forms.of(row), times(multiple, &self.forms.of(length)));
                let (scope, start, _) = self.iteration(&row)?;
                let ahead = row.plus(-1, &number(start, scope)).as_number()?;
                let product = Affine { constant: 0, terms: [(atom, multiple)].into() };
                Some((scope, start, false, form.clone().plus(-1, &product).plus(ahead, &gap), gap))
            })
        };
        let (scope, start, descends, rest, gap) = match self.iteration(&form) {
            Some((scope, start, multiple)) => {
                let rest = form.clone().plus(-multiple, &number(start, scope));
                (scope, start, multiple < 0, rest, Affine::number(multiple.abs()))
            }
            None => form.terms.iter().find_map(of_rows)?,
        };
        let first = times(-1, &self.forms.greatest(times(-1, &rest), scope)?);
        let end = self.forms.greatest(rest, scope)?.plus(size, &Affine::number(1));
        let is_fixed = |atom: &Atom| match *atom {
            Atom::Value(value) => self.is_common(value, Some(scope), DEEPEST),
            Atom::Counter(counted) => {
                !flow.encloses(scope, counted) && !self.phases.goes_round(flow.scopes[counted].header)
            }
        };
        [&first, &end, &gap].iter().all(|form| form.terms.keys().all(is_fixed)).then_some(())?;
        Some(Stretch { scope, start, descends, gap, first, end })
    }
}
