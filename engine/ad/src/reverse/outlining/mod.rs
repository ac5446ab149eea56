//! Loops that are reversed one iteration at a time, so that the tape only ever holds one.
//!
//! An iteration becomes a *step*: a function that holds both its sweeps. A *driver* calls it. For a sum
//! that goes in the loop's own order (`fuse`), and for a marked time loop backwards, from snapshots
//! (`checkpoint`). Only the root's outermost loops are treated so.

mod checkpoint;
mod cover;
mod effects;
mod fuse;
mod plain;
mod privatisation;
mod round;
mod strips;

use super::clobber::Clobbers;
use crate::analysis::memory::{Graph, Regions};
use crate::diagnose::refusal::{Obstacle, Reason};
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{Flow, Scope};
use crate::ir::external::Behaviour;
use crate::ir::*;
use crate::linearise::{Linearised, TangentSignature};
use crate::request::Request;
use round::Round;

/// Each costs a copy of the root.
const MOST_FUSED: usize = 12;

pub struct Analysis<'a> {
    /// The program before linearising. Its values and blocks have kept their numbers.
    pub primal: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
}

pub fn is_marker(inst: &Inst) -> bool {
    inst.op.behaviour() == Some(&Behaviour::Checkpoint)
}

impl Analysis<'_> {
    /// Returns whether there are checkpoints.
    pub fn split(&self, linear: &mut Linearised, facts: &mut Vec<Remark>) -> Result<bool, (Site, Reason)> {
        let mut marked = self.marked_loops(&linear.program)?;
        remove_markers(&mut linear.program);
        let has_checkpoints = !marked.is_empty();
        let root = &linear.program.functions[Program::root()];
        let flow = Flow::new(root);
        // A step would tape over what a split request needs for its next reverse sweep.
        let mut left = if self.request.can_fuse_sweeps() { MOST_FUSED } else { 0 };
        // Later loops come first, because a sum may pass through them.
        for scope in flow.loops().rev().filter(|&scope| flow.scopes[scope].parent == Scope::BODY) {
            let (header, latch) = (flow.scopes[scope].header, flow.scopes[scope].latch);
            let location = linear.program.functions[Program::root()].blocks[latch].location;
            let mut tell = |text: &str| facts.push(Remark::new(location, Topic::Loop, text));
            if let Some((_, marker)) =
                marked.iter().position(|mark| mark.0 == header).map(|index| marked.swap_remove(index))
            {
                self.checkpoint(linear, header, marker)
                    .map_err(|(site, why)| (site, Reason::Checkpoint(why)))?;
                crate::check(&linear.program, "checkpoints");
                tell("the loop is reversed from snapshots: it is marked for checkpoints");
            } else if left > 0 && fuse::has_sums(&linear.program.functions[Program::root()], header) {
                left -= 1;
                tell(&match self.fuse(linear, header) {
                    Ok(how) => format!("the loop is fused: it only adds to sums, so {how}"),
                    Err(why) => format!("the loop is not fused: {why}"),
                });
            }
        }
        crate::check(&linear.program, "outlining");
        Ok(has_checkpoints)
    }

    /// The header of each, and its marker. One in a loop that has been unrolled means nothing.
    fn marked_loops(&self, program: &Program) -> Result<Vec<(Block, Site)>, (Site, Reason)> {
        let mut marked = Vec::new();
        for (site, _) in program.instructions().filter(|(_, inst)| is_marker(inst)) {
            let function = &program.functions[site.function];
            let flow = Flow::new(function);
            let scope = flow.scope(site.value);
            let has_work = flow
                .instructions_in(function, scope)
                .any(|value| matches!(function[value].op, Op::Linear(_) | Op::Call(_)));
            if scope == Scope::BODY || function.signature.context == Context::None || !has_work {
                continue;
            } else if site.function != Program::root() || flow.scopes[scope].parent != Scope::BODY {
                return Err((site, Reason::Checkpoint(Obstacle::NotOutermost)));
            }
            marked.push((flow.scopes[scope].header, site));
        }
        Ok(marked)
    }

    fn clobbers(&self, linear: &Linearised) -> Clobbers<'_> {
        Clobbers::new(linear, self.request, self.graph, self.regions, false)
    }
}

pub fn remove_markers(program: &mut Program) {
    for Function { blocks, values, .. } in program.functions.values_mut() {
        blocks.values_mut().for_each(|block| block.insts.retain(|&value| !is_marker(&values[value])));
    }
}

/// Failure paths are never reversed, and may use tangents of a loop that has been outlined.
fn drop_tangents_on_failure(root: &mut Function) {
    let flow = Flow::new(root);
    let failures: Vec<Block> =
        flow.order.iter().copied().filter(|&block| !flow.returns_from(block)).collect();
    crate::opt::edit::remove_instructions(root, &failures, |_, inst| inst.op.is_linear());
}

/// Gives a step the signature with which its driver calls it. Its reverse sweep will supply the adjoints.
fn declare_adjoints(linear: &mut Linearised, id: FunctionId) {
    let (step, tangents) = (&mut linear.program.functions[id], &linear.tangents[id]);
    step.signature.parameters.extend(tangents.results.iter().cloned());
    step.signature.results.extend(tangents.parameters.iter().cloned());
    let mut values = step.returned().to_vec();
    values.extend(tangents.parameters.iter().map(|ty| step.constant(Constant::Undefined, ty.clone())));
    let last = step.return_block().expect("a step returns");
    step.blocks[last].terminator = Terminator::Return { values, rethrow: None };
}

fn add_function(linear: &mut Linearised, function: Function, tangents: TangentSignature) -> FunctionId {
    linear.tangents.push(tangents);
    linear.program.functions.push(function)
}
