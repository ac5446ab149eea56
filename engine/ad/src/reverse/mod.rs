//! Reverse mode: a forward sweep that keeps what will be needed, and a reverse sweep that runs the
//! transposed linear operations in the opposite order.
//!
//! For each function: `path` finds the blocks to revisit and how the way back is known, `plan`
//! chooses what to tape and what to recompute, `tape` lays that out and records it, and `sweep`
//! emits the way back, with `transposes` for the operations and `recall` for the values they need.
//!
//! Before that, `rounds` takes out the loops that are better reversed one iteration at a time.
//!
//! The root holds both sweeps. Any other function becomes two, which the tape joins.

mod adjoints;
mod clobber;
mod costs;
mod counting;
mod mem2reg;
mod mincut;
mod needs;
mod outlining;
mod path;
mod plan;
mod rematerialise;
mod rereads;
mod sweep;
mod tape;
mod teams;
mod transposes;
mod undo;
mod weights;

use crate::diagnose::refusal::{Refusal, explain};
use crate::diagnose::remarks::{Remark, Taped};
use crate::flow::{Flow, close_loops};
use crate::ir::*;
use crate::linearise::Linearised;
use crate::opt::loops::{self, Stage};
use clobber::Clobbers;
use cranelift_entity::SecondaryMap;

pub use outlining::{Analysis, is_marker, remove_markers};

/// The function that holds each differentiated function's reverse sweep.
type Reversals = SecondaryMap<FunctionId, Option<FunctionId>>;

pub fn transpose(
    mut linear: Linearised,
    rounds: &Analysis,
    facts: &mut Vec<Remark>,
) -> Result<(Program, Vec<Taped>), Vec<Refusal>> {
    let Analysis { request, graph, regions, .. } = *rounds;
    let has_checkpoints =
        rounds.split(&mut linear, facts).map_err(|fault| explain(&linear.program, vec![fault]))?;
    loops::rewrite(&mut linear, request, Stage::ReverseMode);
    linear.program.functions.values_mut().for_each(close_loops);
    crate::check(&linear.program, "lcssa");
    let clobbers = Clobbers::new(&linear, request, graph, regions, has_checkpoints);
    let mut program = linear.program;
    let reread = rereads::writes_to_undo(&program, regions, &clobbers)
        .map_err(|fault| explain(&program, vec![fault]))?;
    let callees =
        program.functions.iter().filter(|(_, function)| function.signature.context == Context::Borrowed);
    let mut reversals = Reversals::new();
    for (number, (id, _)) in (program.functions.len() as u32..).zip(callees) {
        reversals[id] = Some(FunctionId::from_u32(number));
    }

    let is_reversed =
        |&id: &FunctionId| !matches!(program.functions[id].signature.context, Context::None | Context::Plain);
    let reversed: Vec<FunctionId> = program.functions.keys().filter(is_reversed).collect();
    for &id in &reversed {
        let function = &mut program.functions[id];
        function.signature.team = function.signature.team.map(|_| Team::Records);
        clobbers.answer_hooks(function, id);
        undo::insert(function, id, &clobbers, &reread[id]);
    }
    crate::check(&program, "undo logs");

    let mut paths = Vec::new();
    for &id in &reversed {
        let ends_in_kernel = request.kernel.is_some() && id == Program::root();
        paths.push(path::Path::find(&mut program.functions[id], &reversals, ends_in_kernel));
    }
    crate::check(&program, "path recording");

    let mut taped: Vec<Taped> = Vec::new();
    for (id, (path, needs)) in reversed.into_iter().zip(paths) {
        let function = &mut program.functions[id];
        let flow = Flow::new(function);
        let plan = plan::plan(function, &flow, &needs, clobbers.of(id, function, &flow), path.counters());
        taped.extend(plan.describe(function, &flow));
        facts.extend(request.explains.then(|| plan.recomputed(function, &needs)).into_iter().flatten());
        let layout = tape::Layout::new(function, &flow, &path, &plan, request.can_tape_in_columns());
        let reversal = sweep::emit(function, &flow, &path, &layout, &linear.tangents, id, &reversals);
        layout.record(function, &flow, &path);
        match reversal {
            sweep::Reversal::Within(Some((end, start))) => {
                function.blocks[end].terminator = Terminator::Jump(start)
            }
            sweep::Reversal::Within(None) => {}
            sweep::Reversal::Apart(reversal) => _ = program.functions.push(*reversal),
        }
    }
    crate::check(&program, "transposition");
    program.functions.values_mut().for_each(mem2reg::promote);
    crate::check(&program, "mem2reg");
    Ok((program, taped))
}
