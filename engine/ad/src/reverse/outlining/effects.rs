//! The side-effect analysis of a loop that is to be fused: whether it can run again, or later, and do the same.
//!
//! Three things must hold for the loop and for all that it calls, leaving aside the ways to failure:
//!
//! - It has no effect but on memory, and the rounding mode never changes.
//! - Each block that it allocates or frees lives within one iteration.
//! - If it runs during the reverse sweep, what it reads is still there, and every later write to that is undone.
//!
//! A routine of the runtime is an obstacle unless it is listed as harmless. So is any call without a body that
//! writes memory or has side effects, other than allocation and barriers.

use super::{clobbers, root, root_mut};
use crate::analysis::marks::{outliving_step, with_callees};
use crate::analysis::memory::Object;
use crate::ir::external::Behaviour;
use crate::ir::{Inst, MemoryEffects, Op, Program, Routine, Site, Value};
use crate::linearise::Linearised;
use crate::opt::interface::{OutlinedLoop, instructions_after};
use crate::reverse::Analysis;
use crate::reverse::undo::make_reversible;
use cranelift_entity::EntitySet;

const OUTLIVES: &str = "a block is not allocated and freed within one iteration";

pub struct LoopEffects {
    /// The instructions of the loop and of all that it calls.
    sites: Vec<Site>,
    /// The objects that each iteration allocates for itself.
    pub local: EntitySet<Object>,
}

fn in_root(value: Value) -> Site {
    Site { function: Program::root(), value }
}

impl LoopEffects {
    /// Fails if the loop cannot run twice.
    pub fn of(
        linear: &Linearised,
        analysis: &Analysis,
        outlined: &OutlinedLoop,
    ) -> Result<LoopEffects, String> {
        let (program, graph) = (&linear.program, analysis.graph);
        let sites = with_callees(
            program,
            Program::root(),
            outlined.flow.instructions_in(root(linear), outlined.scope),
        );
        for &site in &sites {
            if let Some(obstacle) = obstacle(program, &program[site]) {
                return Err(obstacle);
            }
        }
        if program.change_of_rounding().is_some() {
            return Err("the program changes how it would round when it runs again".into());
        }

        let mut local = EntitySet::new();
        local.extend(sites.iter().filter_map(|&site| graph.allocated_at(site)));
        let carried = outlined.carried.iter().map(|carried| &carried.next);
        let crossing = carried.chain(&outlined.inputs).chain(&outlined.outputs).copied().map(in_root);
        let lasting = outliving_step(graph, crossing, &local);
        for &site in &sites {
            let inst = &program[site];
            let freed = analysis.regions.objects(if inst.op.frees() { inst.effects.writes } else { None });
            if freed.chain(graph.allocated_at(site)).any(|block| lasting.contains(block)) {
                return Err(OUTLIVES.into());
            }
        }
        Ok(LoopEffects { sites, local })
    }

    pub fn allocates(&self) -> bool {
        self.local.iter().next().is_some()
    }

    /// The root's later writes that must be undone for the loop to find its inputs during the reverse sweep.
    /// Absent if that is not enough.
    pub fn writes_to_undo(
        &self,
        linear: &Linearised,
        analysis: &Analysis,
        outlined: &OutlinedLoop,
    ) -> Option<Vec<Value>> {
        let clobbers = clobbers(linear, analysis);
        let mut reads = Vec::new();
        for &site in &self.sites {
            let inst = &linear.program[site];
            let mut objects =
                analysis.regions.objects(inst.effects.reads).filter(|&object| !self.local.contains(object));
            let is_unknown_load = matches!(inst.op, Op::Load(_)) && inst.effects.reads.is_none();
            if is_unknown_load || objects.clone().any(|object| clobbers.is_transient(object)) {
                return None;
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
                return None;
            }
            writes.push(value);
        }
        Some(writes)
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

/// Why the instruction must not run twice, if it must not.
fn obstacle(program: &Program, inst: &Inst) -> Option<String> {
    use Routine::*;
    let effect = match &inst.op {
        Op::Load(access) | Op::Store(access) if access.ordered => "a volatile or atomic access",
        Op::Call(callee) if program.functions[*callee].signature.team.is_some() => "a parallel region",
        Op::External(external) => match external.behaviour {
            Behaviour::Barrier { .. }
            | Behaviour::Arithmetic
            | Behaviour::Allocate { .. }
            | Behaviour::Free(_)
            | Behaviour::Declare(_) => return None,
            _ if !external.side_effects && inst.effects.writes.is_none() => return None,
            _ => &format!("`{}`", external.name),
        },
        Op::Runtime(
            Push | Temporary(_) | Release | FailIf | GlobalShadow | SharedShadow | CopyRuns | ClearRuns,
        ) => return None,
        Op::Runtime(Defer) => return Some(OUTLIVES.into()),
        Op::Runtime(Host(_) | SpareShadow) => "a custom rule",
        Op::Runtime(Hook(_) | Message(..) | IsIntact) => "a call of BLAS or MPI",
        Op::Runtime(Company | Ticket) => "a barrier or a lock",
        Op::Runtime(Loop(_)) => "the work of a marked loop",
        Op::Runtime(_) => return Some("it keeps active values in tagged memory".into()),
        _ => return None,
    };
    Some(format!("running it again would repeat {effect}"))
}
