//! What the marked loops need in order to run again.
//!
//! A loop with checkpoints, or one that iterates to a fixed point, has its steps run more than once. The invariant is
//! that a step which runs again finds memory as it did before, and has no effect beyond memory. The runtime sees to
//! that, given two things which this analysis finds:
//!
//! - The *kept* objects: those that the loop touches and that may outlive a step. Accesses to them are reported, so
//!   their addresses must stay valid until the loop has been reversed. An access that may go to a kept object makes all
//!   its objects kept.
//! - The calls whose effects must happen [`once`].
//!
//! Where the analysis is unsure, more is kept, which costs time and memory. What it cannot provide for is refused.

pub mod once;

use super::activity::Activity;
use super::memory::{Graph, Object, Origin, Regions};
use super::threads::Teams;
use crate::diagnose::refusal::{Obstacle, Reason};
use crate::flow::{Flow, Scope};
use crate::ir::external::{Behaviour, Mark};
use crate::ir::{Block, FunctionId, Inst, Op, Program, Site, Value};
use crate::request::{Mode, Request};
use cranelift_entity::EntitySet;
use once::Effects;
use rustc_hash::FxHashSet;

pub struct MarkedLoop {
    pub mark: Site,
    pub kind: Mark,
    pub header: Block,
    /// It allocates or frees kept blocks.
    pub keeps_blocks: bool,
    /// Its instructions, and those of all that it calls.
    sites: Vec<Site>,
}

impl MarkedLoop {
    pub fn is_steady(&self) -> bool {
        self.kind == Mark::Steady
    }

    pub fn refusal(&self, site: Site, obstacle: Obstacle) -> (Site, Reason) {
        (site, if self.is_steady() { Reason::Steady(obstacle) } else { Reason::Checkpoint(obstacle) })
    }

    /// Whether a step may run the other loop, which in a recursion may be this one.
    pub fn holds(&self, other: &MarkedLoop) -> bool {
        self.sites.iter().filter(|&&site| site == other.mark).count() > usize::from(other.mark == self.mark)
    }

    /// In instructions.
    pub fn size(&self) -> usize {
        self.sites.len()
    }

    pub fn functions(&self) -> impl Iterator<Item = FunctionId> {
        self.sites.iter().map(|site| site.function)
    }
}

#[derive(Default)]
pub struct Marks {
    /// Those that a derivative passes through. Each comes before the loops around it.
    pub loops: Vec<MarkedLoop>,
    pub kept: EntitySet<Object>,
    /// The kept objects that one step may allocate and a later one use.
    pub lasting: EntitySet<Object>,
    pub effects: Effects,
    within: FxHashSet<Site>,
    within_steady: FxHashSet<Site>,
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub activity: &'a Activity,
    pub teams: &'a Teams,
}

/// Whether the request has any use for the mark.
pub fn is_heeded(mark: Mark, request: &Request) -> bool {
    mark == Mark::Steady
        || (mark.marks_loop() && request.mode == Mode::Reverse && request.can_restore_snapshots())
}

/// Some instructions of a function, and those of all that they call, less the callees' ways to failure.
pub fn with_callees(
    program: &Program,
    function: FunctionId,
    values: impl IntoIterator<Item = Value>,
) -> Vec<Site> {
    let mut sites: Vec<Site> = values.into_iter().map(|value| Site { function, value }).collect();
    let mut seen = EntitySet::new();
    let mut next = 0;
    while let Some(&site) = sites.get(next) {
        if let Op::Call(function) = program[site].op
            && seen.insert(function)
        {
            let callee = &program.functions[function];
            sites.extend(
                Flow::new(callee).returning_instructions(callee).map(|value| Site { function, value }),
            );
        }
        next += 1;
    }
    sites
}

/// All that can be reached from the values that cross the boundary of a step, or from memory that is not `local` to it.
pub fn outliving_step(
    graph: &Graph,
    crossing: impl IntoIterator<Item = Site>,
    local: &EntitySet<Object>,
) -> EntitySet<Object> {
    let others = graph.objects.iter().filter(|&(object, data)| data.exposed || !local.contains(object));
    let starts = crossing.into_iter().flat_map(|site| graph.target_objects(site));
    let mut lasting = EntitySet::new();
    lasting.extend(graph.reachable(starts.chain(others.map(|(object, _)| object))));
    lasting
}

impl Marks {
    pub fn find(inputs: Inputs) -> Result<Marks, (Site, Reason)> {
        let mut marks = Marks::default();
        for (mark, inst) in inputs.program.instructions() {
            if let Some(kind) = inst.op.mark().filter(|&kind| is_heeded(kind, inputs.request)) {
                marks.add_loop(inputs, mark, kind);
            }
        }
        // A loop has more instructions than any within it.
        marks.loops.sort_by_key(MarkedLoop::size);
        marks.keep_what_is_mixed(inputs);
        marks.effects = Effects::find(inputs, &marks);
        for it in &mut marks.loops {
            it.keeps_blocks = it.sites.iter().any(|&site| {
                let inst = &inputs.program[site];
                let freed = inputs.regions.objects(inst.effects.writes).filter(|_| inst.op.frees());
                let is_allocation = matches!(inst.op.behaviour(), Some(Behaviour::Allocate { .. }));
                let allocated = inputs.graph.allocated_at(site).filter(|_| is_allocation);
                freed.chain(allocated).any(|block| marks.kept.contains(block))
            });
        }
        for it in &marks.loops {
            marks.check(inputs, it).map_err(|(site, obstacle)| it.refusal(site, obstacle))?;
        }
        Ok(marks)
    }

    pub fn encloses(&self, site: Site) -> bool {
        self.within.contains(&site)
    }

    pub fn is_steady_at(&self, site: Site) -> bool {
        self.within_steady.contains(&site)
    }

    pub fn has_steady_loop(&self) -> bool {
        !self.within_steady.is_empty()
    }

    pub fn keeps_any(&self, mut objects: impl Iterator<Item = Object>) -> bool {
        objects.any(|object| self.kept.contains(object))
    }

    fn add_loop(
        &mut self,
        Inputs { program, request, graph, regions, activity, .. }: Inputs,
        mark: Site,
        kind: Mark,
    ) {
        let function = &program.functions[mark.function];
        let flow = Flow::new(function);
        let scope = flow.scope(mark.value);
        let header = flow.scopes[scope].header;
        // A mark outside all loops is left over from a loop that has been unrolled.
        if scope == Scope::BODY
            || !flow.returns_from(header)
            || self.loops.iter().any(|it| (it.mark.function, it.header) == (mark.function, header))
        {
            return;
        }
        let sites = with_callees(program, mark.function, flow.instructions_in(function, scope));
        // What is constant to this request may be active to an outer one.
        let may_matter_outside = kind == Mark::Steady && request.is_nested;
        if !may_matter_outside && !sites.iter().any(|&site| activity.is_active(site)) {
            return;
        }
        let mut local = EntitySet::new();
        local.extend(sites.iter().filter_map(|&site| graph.allocated_at(site)));
        let is_inside = |value: Value| flow.encloses(scope, flow.scope(value));
        let leaving = flow.leaving_values(function);
        let operands = flow.instructions_in(function, scope).flat_map(|value| function[value].args.clone());
        let crossing = (operands.filter(|&value| !is_inside(value)).chain(function.phis(header))).chain(
            flow.instructions_in(function, scope).filter(|&it| leaving[it].is_some_and(|left| left <= scope)),
        );
        let outliving = outliving_step(graph, crossing.map(|value| mark.with(value)), &local);
        self.lasting.extend(local.iter().filter(|&object| outliving.contains(object)));
        self.kept.extend(local.iter().filter(|&object| outliving.contains(object)));
        for inst in sites.iter().map(|&site| &program[site]) {
            // A hook reports all its operands.
            let is_hooked = matches!(inst.op.behaviour(), Some(Behaviour::Hooked(_)));
            self.kept
                .extend(accessed_by(regions, inst).filter(|&object| is_hooked || outliving.contains(object)));
        }
        self.within.extend(&sites);
        if kind == Mark::Steady {
            self.within_steady.extend(&sites);
        }
        self.loops.push(MarkedLoop { mark, kind, header, keeps_blocks: false, sites });
    }

    fn keep_what_is_mixed(&mut self, Inputs { program, regions, .. }: Inputs) {
        let accesses = self.within.iter().map(|&site| &program[site]);
        let accesses = accesses.filter(|inst| accessed_by(regions, inst).next().is_some());
        let touched: FxHashSet<_> =
            accesses.flat_map(|inst| [inst.effects.reads, inst.effects.writes]).collect();
        let is_mixed = |marks: &Marks, region| {
            marks.keeps_any(regions.objects(region))
                && !regions.objects(region).all(|it| marks.kept.contains(it))
        };
        while let Some(&region) = touched.iter().find(|&&region| is_mixed(self, region)) {
            self.kept.extend(regions.objects(region));
        }
    }

    fn check(&self, inputs: Inputs, it: &MarkedLoop) -> Result<(), (Site, Obstacle)> {
        let Inputs { program, request, teams, .. } = inputs;
        if request.kernel.is_some() || request.has_gpu_memory {
            return Err((it.mark, Obstacle::Device));
        }
        if !request.can_restore_snapshots() {
            return Err((it.mark, Obstacle::UnderReverse));
        }
        if let Some(site) = program.change_of_rounding() {
            return Err((site, Obstacle::Rounding));
        }
        for &site in &it.sites {
            let waits = matches!(
                program[site].op.behaviour(),
                Some(Behaviour::Barrier { .. } | Behaviour::Lock { .. })
            );
            if waits && teams.run(it.mark.function) {
                return Err((it.mark, Obstacle::InTeam));
            }
            if let Some(obstacle) =
                self.obstacle(inputs, site).or_else(|| self.effects.obstacle(inputs, site, it))
            {
                return Err((site, obstacle));
            }
        }
        Ok(())
    }

    fn obstacle(&self, inputs: Inputs, site: Site) -> Option<Obstacle> {
        let Inputs { program, request, graph, regions, activity, teams } = inputs;
        let inst = &program[site];
        let allocates =
            |set: &EntitySet<Object>| graph.allocated_at(site).is_some_and(|block| set.contains(block));
        let is_thread_local = |object: Object| {
            matches!(graph.objects[object].origin, Origin::Global(id) if program.globals[id].is_thread_local)
                && activity.has_shadow(object)
        };
        match inst.op.behaviour() {
            Some(Behaviour::Rule(rule)) if rule.has_pointers && request.mode == Mode::Forward => {
                Some(Obstacle::Rule)
            }
            Some(Behaviour::Rule(_) | Behaviour::Tape { .. }) if allocates(&self.kept) => {
                Some(Obstacle::Lifetime)
            }
            Some(Behaviour::Allocate { .. }) if teams.run(site.function) && allocates(&self.lasting) => {
                Some(Obstacle::Lifetime)
            }
            _ if teams.run(site.function) && accessed_by(regions, inst).any(is_thread_local) => {
                Some(Obstacle::ThreadLocal)
            }
            _ => None,
        }
    }
}

/// The objects of an access whose extent will be known when it runs.
fn accessed_by<'r>(regions: &'r Regions, inst: &Inst) -> impl Iterator<Item = Object> + use<'r> {
    let is_exact = match inst.op.behaviour() {
        Some(Behaviour::Passive(writes)) => once::has_known_extent(*writes),
        Some(behaviour) => matches!(behaviour, Behaviour::Free(_) | Behaviour::Hooked(_)),
        None => true,
    };
    let reads = inst
        .effects
        .reads
        .filter(|_| is_exact && !matches!(inst.op.behaviour(), Some(Behaviour::Passive(_))));
    regions.objects(reads).chain(regions.objects(inst.effects.writes.filter(|_| is_exact)))
}
