//! Loop outlining: reverses a loop one iteration at a time, so that the tape only ever holds one iteration.
//!
//! The loop's body becomes the *iteration function*, which will hold both its sweeps: it runs one iteration
//! forwards and at once backwards, and leaves the tape as it found it. A *driver* is a second new function, which
//! calls the iteration function for each iteration and sums the adjoints of the loop's inputs. Two passes differ
//! in the order of those calls:
//!
//! - [`fusion`] takes a loop that only adds to sums, whose iterations can be reversed in their own order.
//! - [`checkpoint`] takes a loop that the user has marked, and reverses it from the last iteration to the first,
//!   restoring the state before each from snapshots.
//!
//! Both may run an iteration at another time than the primal did, or more than once. So the loop must have no
//! effect but on memory, and must find in memory what it found the first time: see [`effects`]. Only the root's
//! outermost loops are outlined. Where a condition is not proved, fusion leaves the loop to the ordinary tape and
//! says why in a remark, and checkpointing refuses the request.

mod checkpoint;
mod driver;
mod early_seeds;
mod effects;
mod fusion;
mod interface;
mod iteration;
mod primal_clones;
mod privatisation;
mod state;
mod strip_mining;

use super::Analysis;
use super::clobber::Clobbers;
use crate::diagnose::refusal::{Obstacle, Reason};
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{Flow, Scope};
use crate::ir::external::Behaviour;
use crate::ir::{Block, Context, Function, FunctionId, Inst, Op, Program, Site, Value};
use crate::linearise::{Linearised, TangentSignature};
use crate::opt::edit::remove_instructions;

/// How many loops fusion tries. Each try may cost a clone of the root.
const MOST_FUSED: usize = 12;

/// Returns whether a loop has checkpoints.
pub fn outline_loops(
    linear: &mut Linearised,
    analysis: &Analysis,
    remarks: &mut Vec<Remark>,
) -> Result<bool, (Site, Reason)> {
    let marked = marked_loops(&linear.program)?;
    remove_markers(&mut linear.program);
    let flow = Flow::new(root(linear));
    let mut tries_left = if analysis.request.can_fuse_sweeps() { MOST_FUSED } else { 0 };
    // Later loops come first, because an earlier loop's sum may pass through them on its way to the result.
    for scope in flow.loops().rev().filter(|&scope| flow.scopes[scope].parent == Scope::BODY) {
        let header = flow.scopes[scope].header;
        let location = root(linear).blocks[flow.scopes[scope].latch].location;
        let text = if let Some(&(_, marker)) = marked.iter().find(|&&(marked, _)| marked == header) {
            checkpoint::add_checkpoints(linear, analysis, header, marker)
                .map_err(|(site, obstacle)| (site, Reason::Checkpoint(obstacle)))?;
            "the loop is reversed from snapshots: it is marked for checkpoints".to_owned()
        } else if tries_left > 0 && carries_tangents(root(linear), header) {
            tries_left -= 1;
            match fusion::fuse(linear, analysis, header) {
                Ok(how) => format!("the loop is fused: it only adds to sums, so {how}"),
                Err(why) => format!("the loop is not fused: {why}"),
            }
        } else {
            continue;
        };
        remarks.push(Remark::new(location, Topic::Loop, text));
    }
    crate::check(&linear.program, "outlining");
    Ok(!marked.is_empty())
}

fn carries_tangents(function: &Function, header: Block) -> bool {
    function.phis(header).any(|phi| function[phi].op.is_linear())
}

/// Whether the instruction asks for checkpoints in the loop around it.
pub fn is_marker(inst: &Inst) -> bool {
    inst.op.behaviour() == Some(&Behaviour::Checkpoint)
}

pub fn remove_markers(program: &mut Program) {
    for function in program.functions.values_mut() {
        let blocks: Vec<Block> = function.blocks.keys().collect();
        remove_instructions(function, &blocks, |_, inst| is_marker(inst));
    }
}

/// The header of each loop that is to have checkpoints, and its marker.
fn marked_loops(program: &Program) -> Result<Vec<(Block, Site)>, (Site, Reason)> {
    let mut marked = Vec::new();
    for (marker, _) in program.instructions().filter(|(_, inst)| is_marker(inst)) {
        let function = &program.functions[marker.function];
        let flow = Flow::new(function);
        let scope = flow.scope(marker.value);
        let may_reverse = |value: Value| matches!(function[value].op, Op::Linear(_) | Op::Call(_));
        // A marker outside all loops is left over from a loop that has been unrolled.
        if scope == Scope::BODY
            || function.signature.context == Context::None
            || !flow.instructions_in(function, scope).any(may_reverse)
        {
            continue;
        }
        if marker.function != Program::root() || flow.scopes[scope].parent != Scope::BODY {
            return Err((marker, Reason::Checkpoint(Obstacle::NotOutermost)));
        }
        marked.push((flow.scopes[scope].header, marker));
    }
    Ok(marked)
}

fn root(linear: &Linearised) -> &Function {
    &linear.program.functions[Program::root()]
}

fn root_mut(linear: &mut Linearised) -> &mut Function {
    &mut linear.program.functions[Program::root()]
}

fn add_function(linear: &mut Linearised, function: Function, tangents: TangentSignature) -> FunctionId {
    linear.tangents.push(tangents);
    linear.program.functions.push(function)
}

/// The clobber analysis of the program as it is now.
fn clobbers<'a>(linear: &Linearised, analysis: &Analysis<'a>) -> Clobbers<'a> {
    Clobbers::new(linear, analysis.request, analysis.graph, analysis.regions, false)
}
