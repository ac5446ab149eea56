//! Loop outlining: reverses a loop one iteration at a time, so that the tape only ever holds one iteration.
//!
//! The loop's body becomes the *iteration function*, which will hold both its sweeps: it runs one iteration
//! forwards and at once backwards, and leaves the tape as it found it. A *driver* is a second new function, which
//! calls the iteration function for each iteration and sums the adjoints of the loop's inputs. Two passes differ
//! in the order of those calls:
//!
//! - [`fusion`] takes a loop that only adds to sums, whose iterations can be reversed in their own order.
//! - [`marked`] takes a loop that the user has marked. The runtime orders the calls, and restores the state before each.
//!
//! Fusion only takes the root's outermost loops. It may run an iteration at another time than the primal did, so the loop
//! must have no effect but on memory, and must find in memory what it found the first time: see [`effects`]. Where a
//! condition is not proved, the loop is left to the ordinary tape, and a remark says why.

mod driver;
mod early_seeds;
mod effects;
mod fusion;
mod iteration;
mod marked;
mod primal_clones;
mod privatisation;
mod strip_mining;

pub use marked::drive_marked_loops;

use super::Analysis;
use super::clobber::Clobbers;
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{Flow, Scope};
use crate::ir::{Block, Function, FunctionId, Program};
use crate::linearise::{Linearised, TangentSignature};

/// How many loops fusion tries. Each try may cost a clone of the root.
const MOST_FUSED: usize = 12;

pub fn fuse_loops(linear: &mut Linearised, analysis: &Analysis, remarks: &mut Vec<Remark>) {
    let flow = Flow::new(root(linear));
    let mut tries_left = if analysis.request.can_fuse_sweeps() { MOST_FUSED } else { 0 };
    // Later loops come first, because an earlier loop's sum may pass through them on its way to the result.
    for scope in flow.loops().rev().filter(|&scope| flow.scopes[scope].parent == Scope::BODY) {
        let header = flow.scopes[scope].header;
        if tries_left == 0 || !carries_tangents(root(linear), header) {
            continue;
        }
        tries_left -= 1;
        let location = root(linear).blocks[flow.scopes[scope].latch].location;
        let text = match fusion::fuse(linear, analysis, header) {
            Ok(how) => format!("the loop is fused: it only adds to sums, so {how}"),
            Err(why) => format!("the loop is not fused: {why}"),
        };
        remarks.push(Remark::new(location, Topic::Loop, text));
    }
    crate::check(&linear.program, "outlining");
}

fn carries_tangents(function: &Function, header: Block) -> bool {
    function.phis(header).any(|phi| function[phi].op.is_linear())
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
    Clobbers::new(linear, analysis.request, analysis.graph, analysis.regions)
}
