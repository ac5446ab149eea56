//! Fusion of a reduction's two sweeps: runs each iteration's reverse sweep right after its forward sweep.
//!
//! If a loop only adds to the tangents that it carries, every iteration has the same seeds. If no iteration also
//! hands anything to the next through memory, the iterations can be reversed in their own order, and the tape never
//! holds more than one of them, or one strip. The conditions are:
//!
//! - the loop carries only sums ([`carries_only_sums`]), and no other tangent leaves it;
//! - it has no effect but on memory ([`LoopEffects`]);
//! - it writes only blocks that each iteration allocates, and scratch buffers ([`count_private_buffers`]);
//! - there is a [`Placement`] at which its seeds and its inputs are both at hand.
//!
//! A loop that is not proved to meet them all is left unchanged.

use super::driver::{Driver, Seeds, results_of};
use super::early_seeds::EarlySeeds;
use super::effects::{LoopEffects, undo_later_writes};
use super::iteration::{Execution, add_iteration, declare_adjoints};
use super::primal_clones::PrimalCloner;
use super::privatisation::count_private_buffers;
use super::strip_mining::strip_mine;
use super::{add_function, root, root_mut};
use crate::flow::Scope;
use crate::ir::{
    Block, Builder, Function, FunctionId, Inst, Linear, Op, Program, Routine, Terminator, Type, Value,
};
use crate::linearise::Linearised;
use crate::opt::interface::{Carried, OutlinedLoop, drop_tangents_on_failure};
use crate::reverse::Analysis;
use crate::reverse::weights::carries_only_sums;

/// Where the fused loop runs, in order of preference. In the reverse sweep it must find its inputs again, so some
/// later writes may have to be undone.
enum Placement {
    /// In the reverse sweep alone, because nothing needs the loop's primal results.
    Late { undone: Vec<Value> },
    /// In the forward sweep alone, because the seeds can be computed by then.
    Early(EarlySeeds),
    /// In the reverse sweep, while the primal loop stays in the forward sweep. Running twice only pays if the tape
    /// would have had to keep each iteration's buffers.
    Again { undone: Vec<Value> },
}

/// Returns, for a remark, what has become of the loop or why it stays as it is.
pub fn fuse(linear: &mut Linearised, analysis: &Analysis, header: Block) -> Result<&'static str, String> {
    let mut outlined = OutlinedLoop::of(Program::root(), root_mut(linear), header)
        .ok_or("it can be left in more than one place")?;
    if !is_reduction(root(linear), &outlined) {
        return Err("its iterations hand on more than sums".into());
    }
    let effects = LoopEffects::of(linear, analysis, &outlined)?;
    let buffers =
        count_private_buffers(analysis, header, &effects).ok_or("it writes more than scratch buffers")?;
    let placement = choose_placement(linear, analysis, &outlined, &effects, buffers)
        .ok_or("its adjoint is not known in time, and running it again would be wrong or slower")?;

    if let Placement::Late { undone } | Placement::Again { undone } = &placement {
        undo_later_writes(linear, analysis, &outlined, undone);
    }
    if analysis.request.can_rewrite_loops()
        && let Some(outer_header) = strip_mine(root_mut(linear), &outlined)
    {
        crate::check(&linear.program, "strip mining");
        outlined = OutlinedLoop::of(Program::root(), root_mut(linear), outer_header)
            .expect("the loop over strips has one exit");
    }
    outline(linear, &outlined, &effects, &placement);
    crate::check(&linear.program, "fusion");
    Ok(match placement {
        Placement::Again { .. } => {
            "it runs again in the reverse sweep, where each iteration is reversed at once"
        }
        Placement::Late { .. } | Placement::Early(_) => {
            "each iteration is reversed at once, and needs no lasting tape"
        }
    })
}

fn is_reduction(root: &Function, outlined: &OutlinedLoop) -> bool {
    outlined.carried_tangents.iter().all(|carried| carried.phi.is_some())
        && carries_only_sums(root, &outlined.flow, outlined.scope)
        && outlined.tangent_arguments().all(|tangent| root[tangent].ty.float_kind().is_some())
}

fn choose_placement(
    linear: &Linearised,
    analysis: &Analysis,
    outlined: &OutlinedLoop,
    effects: &LoopEffects,
    buffers: usize,
) -> Option<Placement> {
    // Undoing a copy, or a write in a loop, could take as much tape as fusion saves.
    let is_cheap_to_undo = |&write: &Value| {
        outlined.flow.scope(write) == Scope::BODY && !matches!(root(linear)[write].op, Op::Copy(_) | Op::Fill)
    };
    let undone = effects
        .writes_to_undo(linear, analysis, outlined)
        .filter(|writes| writes.iter().all(is_cheap_to_undo));
    // Only the root can unwind out of the request, so a loop that may unwind must stay there.
    if outlined.failures.is_some() {
        if outlined.outputs.is_empty()
            && let Some(undone) = undone
        {
            return Some(Placement::Late { undone });
        }
        if let Some(seeds) = EarlySeeds::find(linear, analysis, outlined) {
            return Some(Placement::Early(seeds));
        }
    }
    if buffers == 0 && !effects.allocates() {
        return None;
    }
    Some(Placement::Again { undone: undone? })
}

/// Makes the iteration function and the driver, and has the root call the driver.
fn outline(linear: &mut Linearised, outlined: &OutlinedLoop, effects: &LoopEffects, placement: &Placement) {
    let execution = match placement {
        Placement::Again { .. } => Execution::Repeated,
        Placement::Late { .. } | Placement::Early(_) => Execution::First,
    };
    let iteration = add_iteration(linear, outlined, execution);
    let driver = make_driver(linear, outlined, iteration);
    let result_types = driver.signature.results.clone();
    let tangents = outlined.tangent_signature(root(linear));
    let driver = add_function(linear, driver, tangents);
    declare_adjoints(linear, iteration);

    let mut operands: Vec<Value> = outlined.carried.iter().map(|carried| carried.start).collect();
    operands.extend(&outlined.inputs);
    match placement {
        Placement::Late { .. } => {
            let block = outlined.remove(root_mut(linear));
            outlined.replay(root_mut(linear), block, driver, &operands);
        }
        Placement::Early(seeds) => {
            let block = outlined.remove(root_mut(linear));
            let builder = &mut Builder::new(root_mut(linear), block);
            operands.extend(seeds.emit(builder, outlined));
            let call = builder.emit(Op::Call(driver), Type::Void, &operands);
            let results = results_of(builder, call, &result_types);
            use_early_results(builder, outlined, &results);
        }
        Placement::Again { .. } => {
            PrimalCloner::default().strip_loop(linear, outlined).expect("it reports nothing");
            if effects.allocates() {
                let builder = &mut Builder::new(root_mut(linear), outlined.ends.preheader);
                let position = builder.call_routine(Routine::Position, &[]);
                builder.block = outlined.ends.latch;
                builder.call_routine(Routine::Rewind, &[position]);
            }
            let block = root_mut(linear).split_edge(outlined.ends.latch, outlined.exit);
            outlined.replay(root_mut(linear), block, driver, &operands);
        }
    }
    drop_tangents_on_failure(root_mut(linear));
}

/// Defines what the removed loop has defined, from the results of a driver that runs in the forward sweep.
fn use_early_results(builder: &mut Builder, outlined: &OutlinedLoop, results: &[Value]) {
    let (input_adjoints, outputs) =
        results[outlined.carried_tangents.len()..].split_at(outlined.input_tangents.len());
    for (&tangent, &adjoint) in outlined.input_tangents.iter().zip(input_adjoints) {
        builder.emit(Op::Linear(Linear::Seed), Type::Void, &[tangent, adjoint]);
    }
    for (&output, &result) in outlined.outputs.iter().zip(outputs) {
        builder.redefine(output, result);
    }
    // The loop's terms have been reversed already, so all that is left of each sum is its start.
    for &Carried { start, next, .. } in &outlined.carried_tangents {
        let ty = builder.ty(next);
        let zero = builder.zero(ty.clone());
        builder.function[next] = Inst::new(Op::Linear(Linear::Add), ty, &[start, zero]);
        builder.place(next);
    }
}

/// The driver is the original loop, with a call of the iteration function as its body. Its operands are the
/// starts of the carried values.
fn make_driver(linear: &Linearised, outlined: &OutlinedLoop, iteration: FunctionId) -> Function {
    let signature = &linear.program.functions[iteration].signature;
    let mut driver = Driver::new(outlined, root(linear), &signature.parameters[..outlined.carried.len()]);
    let (entry, body, exit) =
        (driver.function.entry, driver.function.add_block(), driver.function.add_block());
    driver.function.blocks[entry].terminator = Terminator::Jump(body);

    let builder = &mut Builder::new(&mut driver.function, body);
    let add_phi = |&start: &Value| builder.emit(Op::Phi(vec![entry, body]), builder.ty(start), &[start]);
    let phis: Vec<Value> = driver.operands.iter().map(add_phi).collect();
    let results = driver.call_iteration(body, iteration, &signature.results, &phis, Seeds::Constant);
    for (&phi, &next) in phis.iter().zip(&results) {
        driver.function[phi].args.push(next);
    }
    let (&goes_on, outputs) = results[phis.len()..].split_last().expect("an iteration says whether to go on");
    driver.function.blocks[body].terminator = Terminator::Branch(goes_on, body, exit);
    driver.finish(exit, outputs)
}
