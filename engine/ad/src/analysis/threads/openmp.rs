//! The prover of privacy for OpenMP: how a team's threads add to the adjoints of what they read.
//!
//! A work-sharing loop gives each iteration to one thread. So the proof is a dependence test between
//! iterations. The *footprint* of a load is the interval of bytes that it reads in one iteration, over all
//! inner loops. Its bounds are affine forms, and it moves by a fixed gap from one iteration to the next. A
//! load is compared with its *rivals*: all active reads of the same shadow that can run between the same
//! barriers, the load itself included.
//!
//! | If | The load is | And its adjoint is added |
//! |---|---|---|
//! | Its thread overwrites the same bytes, or no rival's footprint meets it from another iteration | `Private` | Plainly |
//! | Only the footprints of nearby iterations meet it, as in a stencil | `Edge` | Atomically near the ends of a thread's share |
//! | All threads read the same addresses, and none writes there | `Common` | To a sum of the thread's own |
//! | Nothing is proved | `Shared` | Atomically |
//!
//! Footprints are only compared within the entry function of a region, and only if all rivals are there. The
//! bounds may only use values that all threads agree on.

use super::accesses::Accesses;
use super::teams::ParallelRegion;
use super::{Teams, Threads};
use crate::analysis::memory::{Origin, Span};
use crate::flow::affine::{Affine, Atom, Forms};
use crate::flow::{Flow, Scope, inductions};
use crate::ir::external::Behaviour;
use crate::ir::{
    Access, Constant, FloatKind, FunctionId, IntegerOp, Op, Program, Region, Sharing, Site, Space, Type,
    Value,
};
use cranelift_entity::EntitySet;

/// Deeper expressions are taken to differ between threads.
const DEEPEST: u32 = 10;

/// Says near which iterations a load may meet another thread's. It meets no load of an iteration whose
/// distance, times `gap`, is at least each of `reaches`.
#[derive(Clone, PartialEq)]
pub struct Edge {
    /// The first iteration of the thread's share.
    pub start: Value,
    pub gap: Affine,
    pub reaches: Vec<Affine>,
}

/// A work-sharing loop. The number of an iteration is `start` plus the loop's counter.
#[derive(Clone, Copy)]
struct SharedLoop {
    scope: Scope,
    /// The first iteration of the thread's share.
    start: Value,
}

impl SharedLoop {
    fn iteration(self) -> Affine {
        Affine { constant: 0, terms: [(Atom::Value(self.start), 1), (Atom::Counter(self.scope), 1)].into() }
    }
}

/// How an address moves from one iteration of a work-sharing loop to the next.
struct Progression {
    shared_loop: SharedLoop,
    /// The number of bytes.
    gap: Affine,
    /// Whether later iterations lie lower in memory.
    descends: bool,
}

/// The bytes that a load covers in iteration zero, and how they move.
struct Footprint {
    progression: Progression,
    first: Affine,
    end: Affine,
}

struct Prover<'p> {
    threads: Threads<'p>,
    teams: &'p Teams,
    id: FunctionId,
    accesses: Accesses<'p>,
    /// What any team writes.
    written: &'p EntitySet<Region>,
    /// The region that starts in this function, if no other threads can run the function beside that
    /// region's.
    own_region: Option<&'p ParallelRegion>,
}

/// The sharing of each read of a shared shadow, and the edges that those refer to.
pub(super) fn judge(threads: Threads, teams: &Teams) -> (Vec<(Site, Sharing)>, Vec<Edge>) {
    let Threads { program, regions, activity, .. } = threads;
    let mut written = EntitySet::new();
    let in_teams = program.instructions().filter(|(site, _)| teams.run(site.function));
    written.extend(in_teams.filter_map(|(_, inst)| inst.effects.writes));
    let is_shared = |object| teams.shared.contains(object) && activity.has_shadow(object);

    let (mut marks, mut edges) = (Vec::new(), Vec::new());
    for (id, function) in program.functions.iter().filter(|&(id, _)| teams.run(id)) {
        let flow = Flow::new(function);
        let prover = Prover {
            threads,
            teams,
            id,
            accesses: Accesses::new(function, &flow),
            written: &written,
            own_region: own_region(program, teams, id),
        };
        for value in function.instructions() {
            if !regions.objects(function[value].effects.reads).any(is_shared) {
                continue;
            }
            let sharing = match &function[value].op {
                Op::Load(access) => prover.sharing_of_load(value, access, &mut edges),
                _ => Sharing::Shared,
            };
            marks.push((Site { function: id, value }, sharing));
        }
    }
    (marks, edges)
}

fn own_region<'t>(program: &Program, teams: &'t Teams, id: FunctionId) -> Option<&'t ParallelRegion> {
    let [region] = teams.regions_running(id).collect::<Vec<_>>()[..] else { return None };
    let is_own = region.entry == id && id != Program::root() && !program.recursive_functions().contains(&id);
    is_own.then_some(region)
}

impl Prover<'_> {
    fn sharing_of_load(&self, load: Value, access: &Access, edges: &mut Vec<Edge>) -> Sharing {
        if self.accesses.is_updated(load) {
            return Sharing::Private;
        }
        if let Some(edge) = self.edge(load) {
            if edge.reaches.is_empty() {
                return Sharing::Private;
            }
            let index = edges.iter().position(|known| *known == edge).unwrap_or(edges.len());
            if index == edges.len() {
                edges.push(edge);
            }
            return Sharing::Edge(index as u32);
        }
        // The runtime keeps a thread's sums as aligned floats and doubles.
        let ty = &self.accesses.forms.function[load].ty;
        let can_sum = matches!(ty.float_kind(), Some(FloatKind::Single | FloatKind::Double))
            && u64::from(access.align) >= ty.element().size();
        // Nothing is known of which elements a job reads, and private sums cost less than atomic additions.
        let is_for_jobs = || {
            self.teams.has_jobs
                && self.accesses.forms.function[load]
                    .effects
                    .reads
                    .is_some_and(|read| self.is_shared_constant(read))
        };
        if can_sum && (self.is_common(load, None, DEEPEST) || is_for_jobs()) {
            Sharing::Common
        } else {
            Sharing::Shared
        }
    }

    /// Whether all threads compute the same values for this one. With `invariant_in`, it must also stay the
    /// same throughout that loop.
    fn is_common(&self, value: Value, invariant_in: Option<Scope>, depth: u32) -> bool {
        let Forms { function, flow } = self.accesses.forms;
        let inst = &function[value];
        let is_common = |&arg: &Value| depth > 0 && self.is_common(arg, invariant_in, depth - 1);
        match inst.op {
            Op::Constant(Constant::Global(id)) => !self.threads.program.globals[id].is_thread_local,
            Op::Constant(_) => true,
            Op::Parameter(_) => function.signature.team.is_some(),
            Op::Phi(_) => {
                let Some(scope) = flow.loop_headed_by(flow.block_of(value)) else { return false };
                if invariant_in.is_some_and(|outer| flow.encloses(outer, scope)) {
                    return false;
                }
                let induction =
                    inductions(function, flow, scope).into_iter().find(|found| found.phi == value);
                induction.is_some_and(|induction| {
                    let mut steps = function[induction.next].args.iter().filter(|&&arg| arg != value);
                    is_common(&induction.start) && steps.all(is_common)
                })
            }
            Op::Load(Access { ordered: false, .. }) => {
                inst.effects.reads.is_some_and(|read| self.is_shared_constant(read))
                    && is_common(&inst.args[0])
            }
            ref op => op.is_pure() && op.behaviour().is_none() && inst.args.iter().all(is_common),
        }
    }

    /// Whether all threads see the same memory there, and no team writes it.
    fn is_shared_constant(&self, read: Region) -> bool {
        let regions = self.threads.regions;
        regions.objects(Some(read)).all(|object| self.teams.shared.contains(object))
            && !regions.overwritten_by(read).iter().any(|&writer| self.written.contains(writer))
    }

    fn shadows_may_overlap(&self, one: &Span, other: &Span) -> bool {
        let Threads { graph, request, .. } = self.threads;
        if one.object != other.object {
            return graph.may_alias(request, Space::Shadow, [one.object, other.object]);
        }
        one.overlaps(other) || matches!(graph.objects[one.object].origin, Origin::Behind(_))
    }

    /// The reads that may add to the load's adjoint at the same time. `None` if not all of them are in this
    /// function.
    fn rivals(&self, load: Value) -> Option<Vec<Value>> {
        let Threads { program, regions, activity, .. } = self.threads;
        let own = regions.spans(self.accesses.forms.function[load].effects.reads);
        let meets_load = |span: &Span| {
            activity.has_shadow(span.object) && own.iter().any(|own| self.shadows_may_overlap(own, span))
        };
        let mut rivals = Vec::new();
        for (site, inst) in self.own_region?.instructions(program) {
            if !activity.is_active(site) || !regions.spans(inst.effects.reads).iter().any(meets_load) {
                continue;
            }
            if site.function != self.id {
                return None;
            }
            if self.accesses.phases.may_overlap(load, site.value) && !self.accesses.is_updated(site.value) {
                rivals.push(site.value);
            }
        }
        Some(rivals)
    }

    /// How near another iteration must be to meet the load. If the edge has no reaches, none can.
    fn edge(&self, load: Value) -> Option<Edge> {
        let Footprint { progression: Progression { shared_loop, gap, descends }, first, end } =
            self.footprint(load)?;
        let mut reaches: Vec<Affine> = Vec::new();
        for rival in self.rivals(load)? {
            let other = self.footprint(rival)?;
            let moves_alike = other.progression.shared_loop.start == shared_loop.start
                && other.progression.descends == descends
                && other.progression.gap == gap;
            if !moves_alike {
                return None;
            }
            for reach in [other.end.plus(-1, &first), end.clone().plus(-1, &other.first)] {
                let covers = |known: &Affine| {
                    known.clone().plus(-1, &reach).as_number().is_some_and(|spare| spare >= 0)
                };
                if !covers(&gap) && !reaches.iter().any(covers) {
                    reaches.retain(|known| known.terms != reach.terms);
                    reaches.push(reach);
                }
            }
        }
        let can_compute = |form: &Affine| self.can_compute_before(form, shared_loop.scope);
        let can_test = reaches.is_empty() || (can_compute(&gap) && reaches.iter().all(can_compute));
        can_test.then_some(Edge { start: shared_loop.start, gap, reaches })
    }

    /// Whether the form is made of integers that are known before the loop.
    fn can_compute_before(&self, form: &Affine, scope: Scope) -> bool {
        let Forms { function, flow } = self.accesses.forms;
        form.terms.keys().all(|&atom| match atom {
            Atom::Value(value) => {
                matches!(function[value].ty, Type::Int(..=64)) && !flow.encloses(scope, flow.scope(value))
            }
            Atom::Counter(_) => false,
        })
    }

    fn footprint(&self, load: Value) -> Option<Footprint> {
        let Accesses { forms, phases, .. } = &self.accesses;
        let (address, size) = self.accesses.extent_of_load(load)?;
        let (progression, base) = self.by_constant_gap(&address).or_else(|| self.by_rows(&address))?;
        let scope = progression.shared_loop.scope;
        let first = times(-1, &forms.greatest(times(-1, &base), scope)?);
        let end = forms.greatest(base, scope)?.plus(size, &Affine::number(1));
        // Between two barriers, all threads and iterations must agree on the bounds.
        let is_fixed = |atom: &Atom| match *atom {
            Atom::Value(value) => self.is_common(value, Some(scope), DEEPEST),
            Atom::Counter(counted) => {
                !forms.flow.encloses(scope, counted)
                    && !phases.iterates_without_barrier(forms.flow.scopes[counted].header)
            }
        };
        let are_bounds_fixed =
            [&first, &end, &progression.gap].iter().all(|form| form.terms.keys().all(is_fixed));
        are_bounds_fixed.then_some(Footprint { progression, first, end })
    }

    /// Splits an address of the form `base + constant * iteration`.
    fn by_constant_gap(&self, address: &Affine) -> Option<(Progression, Affine)> {
        let (shared_loop, multiple) = self.shared_loop_in(address)?;
        let base = address.clone().plus(-multiple, &shared_loop.iteration());
        Some((Progression { shared_loop, gap: Affine::number(multiple.abs()), descends: multiple < 0 }, base))
    }

    /// Splits an address of the form `base + length * (iteration + constant)`, where the length of a row is a
    /// variable.
    fn by_rows(&self, address: &Affine) -> Option<(Progression, Affine)> {
        let forms = self.accesses.forms;
        for (&atom, &multiple) in &address.terms {
            let Atom::Value(product) = atom else { continue };
            let product = &forms.function[product];
            let (Op::Integer(IntegerOp::Mul), &[left, right]) = (&product.op, &product.args[..]) else {
                continue;
            };
            for (row, length) in [(left, right), (right, left)] {
                let row = forms.of(row);
                let Some((shared_loop, _)) = self.shared_loop_in(&row) else { continue };
                let Some(rows_ahead) = row.plus(-1, &shared_loop.iteration()).as_number() else { continue };
                let gap = times(multiple, &forms.of(length));
                let term = Affine { constant: 0, terms: [(atom, multiple)].into() };
                let base = address.clone().plus(-1, &term).plus(rows_ahead, &gap);
                return Some((Progression { shared_loop, gap, descends: false }, base));
            }
        }
        None
    }

    /// The work-sharing loop and the multiple, if the form is a multiple of that loop's iteration plus other
    /// terms.
    fn shared_loop_in(&self, form: &Affine) -> Option<(SharedLoop, i64)> {
        let Forms { function, flow } = self.accesses.forms;
        let (start, is_chunk, multiple) = form.terms.iter().find_map(|(&atom, &multiple)| {
            let Atom::Value(start) = atom else { return None };
            let &Behaviour::Share { is_chunk } = function[start].op.behaviour()? else { return None };
            Some((start, is_chunk, multiple))
        })?;
        let counts_from_start =
            |&scope: &Scope| flow.scopes[scope].parent == flow.scope(start) && form.stride(scope) == multiple;
        let scope = flow.loops().find(counts_from_start)?;
        // If the construct runs again without a barrier, it may give the same iteration to another thread.
        // The loop over a thread's chunks is part of the construct.
        let around = if is_chunk { flow.scopes[flow.scope(start)].parent } else { flow.scope(start) };
        let lacks_barrier = |outer| self.accesses.phases.iterates_without_barrier(flow.scopes[outer].header);
        if flow.loops_apart_from(around, Scope::BODY).any(lacks_barrier) {
            return None;
        }
        Some((SharedLoop { scope, start }, multiple))
    }
}

fn times(factor: i64, form: &Affine) -> Affine {
    Affine::default().plus(factor, form)
}
