//! The side-effect analysis of an outlined loop: whether it can run again, or later, and do the same.
//!
//! Three things must hold for the loop and for all that it calls, leaving aside the ways to failure:
//!
//! - It has no effect but on memory, and the rounding mode never changes.
//! - Each block that it allocates or frees lives within one iteration.
//! - If it runs during the reverse sweep, what it reads is still there, and every later write to that is undone.
//!
//! A routine of the runtime is an obstacle unless it is listed as harmless. So is any call without a body that
//! writes memory or has side effects, other than allocation and barriers.

use super::interface::{OutlinedLoop, instructions_after};
use super::{clobbers, root, root_mut};
use crate::analysis::memory::Object;
use crate::diagnose::refusal::Obstacle;
use crate::flow::Flow;
use crate::ir::external::Behaviour;
use crate::ir::{Inst, MemoryEffects, Op, Program, Routine, Site, Value};
use crate::linearise::Linearised;
use crate::reverse::Analysis;
use crate::reverse::undo::make_reversible;
use cranelift_entity::EntitySet;

/// Why a loop cannot be outlined, and the instruction to blame.
pub type Fault = (Site, Obstacle);

pub struct LoopEffects {
    /// The instructions of the loop and of all that it calls.
    sites: Vec<Site>,
    /// The objects that each iteration allocates for itself.
    pub local: EntitySet<Object>,
}

fn in_root(value: Value) -> Site {
    Site { function: Program::root(), value }
}

/// Some instructions of the root, and those of all that they call, less the callees' ways to failure.
pub fn with_callees(program: &Program, values: impl IntoIterator<Item = Value>) -> Vec<Site> {
    let mut sites: Vec<Site> = values.into_iter().map(in_root).collect();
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

impl LoopEffects {
    /// Fails if the loop cannot run twice.
    pub fn of(
        linear: &Linearised,
        analysis: &Analysis,
        outlined: &OutlinedLoop,
    ) -> Result<LoopEffects, Fault> {
        let (program, graph) = (&linear.program, analysis.graph);
        let sites = with_callees(program, outlined.flow.instructions_in(root(linear), outlined.scope));
        for &site in &sites {
            if let Some(obstacle) = obstacle(program, &program[site]) {
                return Err((site, obstacle));
            }
        }
        if let Some(site) = program.change_of_rounding() {
            return Err((site, Obstacle::Rounding));
        }

        let mut local = EntitySet::new();
        local.extend(sites.iter().filter_map(|&site| graph.allocated_at(site)));
        let lasting = objects_outliving_iteration(analysis, outlined, &local);
        for &site in &sites {
            let inst = &program[site];
            let freed = analysis.regions.objects(if inst.op.frees() { inst.effects.writes } else { None });
            if freed.chain(graph.allocated_at(site)).any(|block| lasting.contains(block)) {
                return Err((site, Obstacle::Lifetime));
            }
        }
        Ok(LoopEffects { sites, local })
    }

    pub fn allocates(&self) -> bool {
        self.local.iter().next().is_some()
    }

    /// The root's later writes that must be undone for the loop to find its inputs during the reverse sweep.
    pub fn writes_to_undo(
        &self,
        linear: &Linearised,
        analysis: &Analysis,
        outlined: &OutlinedLoop,
    ) -> Result<Vec<Value>, Fault> {
        let clobbers = clobbers(linear, analysis);
        let mut reads = Vec::new();
        for &site in &self.sites {
            let inst = &linear.program[site];
            let mut objects =
                analysis.regions.objects(inst.effects.reads).filter(|&object| !self.local.contains(object));
            let is_unknown_load = matches!(inst.op, Op::Load(_)) && inst.effects.reads.is_none();
            if is_unknown_load || objects.clone().any(|object| clobbers.is_transient(object)) {
                return Err((site, Obstacle::Vanishes));
            }
            let read = MemoryEffects { writes: None, class: None, ..inst.effects };
            if objects.next().is_some() && !reads.contains(&read) {
                reads.push(read);
            }
        }

        let root = root(linear);
        let mut writes = Vec::new();
        for value in instructions_after(root, &outlined.flow, outlined.scope) {
            if !reads.iter().any(|&read| clobbers.overwrites(&root[value], read)) {
                continue;
            }
            if !clobbers.can_undo(&root[value]) {
                return Err((in_root(value), Obstacle::Overwrites));
            }
            writes.push(value);
        }
        Ok(writes)
    }
}

/// Makes the result of [`LoopEffects::writes_to_undo`] reversible.
pub fn undo_later_writes(
    linear: &mut Linearised,
    analysis: &Analysis,
    outlined: &OutlinedLoop,
    writes: &[Value],
) {
    let clobbers = clobbers(linear, analysis);
    make_reversible(root_mut(linear), &outlined.flow, writes, &clobbers);
}

/// All that can be reached from a value that enters or leaves an iteration, or from memory that is not its own.
fn objects_outliving_iteration(
    Analysis { graph, .. }: &Analysis,
    outlined: &OutlinedLoop,
    local: &EntitySet<Object>,
) -> EntitySet<Object> {
    let mut starts = Vec::new();
    let carried = outlined.carried.iter().map(|carried| &carried.next);
    for &value in carried.chain(&outlined.inputs).chain(&outlined.outputs) {
        starts.extend(graph.targets(in_root(value)).map(|target| target.object));
    }
    for (object, data) in &graph.objects {
        if data.exposed || !local.contains(object) {
            starts.push(object);
        }
    }
    let mut lasting = EntitySet::new();
    lasting.extend(graph.reachable(starts));
    lasting
}

/// Why the instruction must not run twice, if it must not.
fn obstacle(program: &Program, inst: &Inst) -> Option<Obstacle> {
    use Routine::*;
    match &inst.op {
        Op::Load(access) | Op::Store(access) if access.ordered => {
            Some(Obstacle::Effect("a volatile or atomic access".into()))
        }
        Op::Call(callee) if program.functions[*callee].signature.team.is_some() => {
            Some(Obstacle::Effect("a parallel region".into()))
        }
        Op::External(external) => match external.behaviour {
            Behaviour::Barrier { .. }
            | Behaviour::Arithmetic
            | Behaviour::Allocate { .. }
            | Behaviour::Free(_)
            | Behaviour::Declare(_) => None,
            _ if !external.side_effects && inst.effects.writes.is_none() => None,
            _ => Some(Obstacle::Effect(format!("`{}`", external.name))),
        },
        Op::Runtime(
            Push | Temporary(_) | Release | FailIf | GlobalShadow | SharedShadow | CopyRuns | ClearRuns,
        ) => None,
        Op::Runtime(Defer) => Some(Obstacle::Lifetime),
        Op::Runtime(Host(_) | SpareShadow) => Some(Obstacle::Effect("a custom rule".into())),
        Op::Runtime(Hook(_) | IsIntact) => Some(Obstacle::Effect("a call of BLAS or MPI".into())),
        Op::Runtime(Company | Ticket) => Some(Obstacle::Effect("a barrier or a lock".into())),
        Op::Runtime(_) => Some(Obstacle::Untyped),
        _ => None,
    }
}
