//! The teams of an OpenMP program: which functions they run, and which memory their threads share.
//!
//! The host has turned each parallel region into a function, and its start into a call. A region runs all
//! that this function reaches in the call graph. By escape analysis, an object is shared if it can be reached
//! from the arguments of such a call, or from memory that is not the request's own.

use super::{Edge, Threads};
use crate::analysis::memory::{Object, Origin};
use crate::diagnose::refusal::{Reason, TeamLimit};
use crate::ir::external::{Behaviour, Opacity};
use crate::ir::{FunctionId, Inst, Op, Program, Site, Team};
use cranelift_entity::EntitySet;

/// A parallel region. If the threads of the caller's own team each make the request, or if there are jobs,
/// the root is one too.
#[derive(Clone)]
pub(super) struct ParallelRegion {
    /// The function in which each thread starts.
    pub entry: FunctionId,
    /// The entry, and all that it calls.
    functions: EntitySet<FunctionId>,
}

impl ParallelRegion {
    fn starting_in(program: &Program, entry: FunctionId) -> ParallelRegion {
        let mut functions = EntitySet::new();
        let mut pending = vec![entry];
        while let Some(id) = pending.pop() {
            if !functions.insert(id) {
                continue;
            }
            let function = &program.functions[id];
            for value in function.instructions() {
                if let Op::Call(callee) = function[value].op {
                    pending.push(callee);
                }
            }
        }
        ParallelRegion { entry, functions }
    }

    pub fn instructions<'p>(&self, program: &'p Program) -> impl Iterator<Item = (Site, &'p Inst)> {
        self.functions.iter().flat_map(move |function| {
            let body = &program.functions[function];
            body.instructions().map(move |value| (Site { function, value }, &body[value]))
        })
    }
}

#[derive(Clone, Default)]
pub struct Teams {
    pub(super) parallel_regions: Vec<ParallelRegion>,
    /// The objects that several threads of a team can reach.
    pub shared: EntitySet<Object>,
    /// The entries of the regions with locks. What one thread reads there, another may overwrite from an
    /// earlier line.
    pub interleaved: Vec<FunctionId>,
    /// Some function runs beside its caller, as a thread or a task.
    pub has_jobs: bool,
    /// What the numbers in [`Sharing::Edge`](crate::ir::Sharing::Edge) stand for.
    pub edges: Vec<Edge>,
}

impl Teams {
    pub(super) fn find(Threads { program, request, graph, .. }: Threads) -> Teams {
        let has_jobs = program.functions.values().any(|it| it.signature.team == Some(Team::Job));
        let is_entry = |&id: &FunctionId| {
            program.functions[id].signature.team.is_some()
                || (id == Program::root() && (request.is_in_team || has_jobs))
        };
        let entries = program.functions.keys().filter(is_entry);
        let parallel_regions: Vec<_> =
            entries.map(|entry| ParallelRegion::starting_in(program, entry)).collect();
        if parallel_regions.is_empty() {
            return Teams::default();
        }

        let captured = program.instructions().flat_map(|(site, inst)| match inst.op {
            Op::Call(callee) if is_entry(&callee) => graph.reachable_from(site, &inst.args),
            _ => Vec::new(),
        });
        let outside = graph.objects.iter().filter(|(_, data)| match data.origin {
            Origin::Argument(index) => !request.parameters[index].is_local,
            _ => data.escaped || !data.is_internal(),
        });
        let mut shared = EntitySet::new();
        shared.extend(graph.reachable(captured.chain(outside.map(|(object, _)| object))));

        let has_locks = |region: &&ParallelRegion| {
            region
                .instructions(program)
                .any(|(_, inst)| matches!(inst.op.behaviour(), Some(Behaviour::Lock { .. })))
        };
        let interleaved = parallel_regions
            .iter()
            .filter(|it| has_jobs || has_locks(it))
            .map(|region| region.entry)
            .collect();
        Teams { parallel_regions, shared, interleaved, has_jobs, edges: Vec::new() }
    }

    pub fn are_present(&self) -> bool {
        !self.parallel_regions.is_empty()
    }

    /// Whether several threads may run the function at once.
    pub fn run(&self, function: FunctionId) -> bool {
        self.regions_running(function).next().is_some()
    }

    pub(super) fn regions_running(&self, function: FunctionId) -> impl Iterator<Item = &ParallelRegion> {
        self.parallel_regions.iter().filter(move |region| region.functions.contains(function))
    }

    /// What the reverse sweep of an active region could not retrace, whether or not that is active itself.
    pub(super) fn faults(&self, threads: Threads) -> Vec<(Site, Reason)> {
        let Threads { program, activity, .. } = threads;
        let is_active = |region: &&ParallelRegion| {
            (region.entry != Program::root() || self.has_jobs)
                && region.instructions(program).any(|(site, _)| activity.is_active(site))
        };
        let active = self.parallel_regions.iter().filter(is_active);
        let sites = active.flat_map(|region| region.instructions(program)).map(|(site, _)| site);
        sites.filter_map(|site| Some((site, self.fault_at(threads, site)?))).collect()
    }

    fn fault_at(&self, threads: Threads, site: Site) -> Option<Reason> {
        // Among jobs, each access that orders threads has a meeting beside it.
        if !self.has_jobs && threads.is_ordered_exchange(site, |object| self.shared.contains(object)) {
            return Some(Reason::InTeam(TeamLimit::Order));
        }
        let Op::External(external) = &threads.program[site].op else { return None };
        // Their tickets are drawn once.
        if threads.request.may_reverse_twice() && external.name.ends_with("passive_as_thread") {
            return Some(Reason::Opaque { name: "pthread_create".into(), why: Opacity::Threads });
        }
        match &external.behaviour {
            Behaviour::Unknown { why: Opacity::Threads, .. } => {
                Some(Reason::Opaque { name: external.name.clone(), why: Opacity::Threads })
            }
            Behaviour::Rule(rule) if rule.has_pointers && threads.activity.is_active(site) => {
                Some(Reason::InTeam(TeamLimit::Rule))
            }
            _ => None,
        }
    }
}
