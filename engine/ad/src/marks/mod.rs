//! Marked loops, as far as both modes treat them alike.
//!
//! The user marks a loop for checkpoints, or as one that iterates to a fixed point. Either way the runtime has its steps
//! run again from snapshots, by a schedule of its own. The passes are:
//!
//! | Module | When | Job |
//! |---|---|---|
//! | [`budget`] | Before the analyses | Marks the loop that tapes most, if the user gives a budget and no mark |
//! | [`shape`] | Before the analyses | Leads all exits through the latch |
//! | [`once`] | After linearising | Skips or transcribes the effects that must happen once |
//! | [`reports`] | Then | Tells the runtime of each access to kept memory |
//! | [`steps`] | Then | Hands control to the runtime between steps |
//!
//! That is all for forward mode. Reverse mode also outlines a step, and adds a driver that reverses it.

pub mod budget;
pub mod once;
pub mod reports;
pub mod shape;
pub mod steps;

use crate::analysis::marks::is_heeded;
use crate::diagnose::refusal::Reason;
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{Flow, Scope};
use crate::ir::external::Mark;
use crate::ir::{Block, Builder, Function, FunctionId, IntegerOp, Op, Program, Site};
use crate::linearise::{Analysis, Linearised};
use crate::opt::interface::OutlinedLoop;
use crate::request::{Mode, Request};
use cranelift_entity::EntitySet;
use reports::Reporter;
use steps::Record;

/// Makes each steady loop go on until its tangents have converged.
pub fn iterate_tangents(linear: &mut Linearised, analysis: &Analysis) -> Result<(), (Site, Reason)> {
    let reporter = Reporter { analysis, may_change: &|_| false, is_in_team: analysis.teams.are_present() };
    let mut callees = EntitySet::<FunctionId>::new();
    for marked in &analysis.marks.loops {
        let (id, header) = (marked.mark.function, marked.header);
        callees.extend(marked.functions().filter(|&callee| callee != id));
        let function = &mut linear.program.functions[id];
        let exit = steps::take_over_marks(function, marked, analysis)?;
        let outlined = OutlinedLoop::of(id, function, header).expect("it has its shape");
        let record = Record::reserve(function, &outlined, analysis);
        reporter
            .report(function, outlined.blocks())
            .map_err(|obstacle| marked.refusal(marked.mark, obstacle))?;
        steps::hand_over(function, &outlined, marked, &record, exit, 0, analysis)?;
    }
    for id in callees.iter() {
        let function = &mut linear.program.functions[id];
        let blocks: Vec<Block> = Flow::new(function).returning_blocks().collect();
        let marked = &analysis.marks.loops[0];
        reporter.report(function, &blocks).map_err(|obstacle| marked.refusal(marked.mark, obstacle))?;
    }
    Ok(())
}

pub fn remarks(analysis: &Analysis) -> Vec<Remark> {
    let remark = |marked: &crate::analysis::marks::MarkedLoop| {
        let text = match marked.is_steady() {
            true => "the loop is differentiated at its fixed point: it is marked as steady",
            false => "the loop is reversed from snapshots: it is marked for checkpoints",
        };
        let function = &analysis.program.functions[marked.mark.function];
        let flow = Flow::new(function);
        let latch = flow.scopes[flow.scope(marked.mark.value)].latch;
        Remark::new(function.blocks[latch].location, Topic::Loop, text)
    };
    analysis.marks.loops.iter().map(remark).collect()
}

/// Gives each mark that is left the meaning that it has outside a marked loop. Those for checkpoints stay if an outer
/// request may heed them.
pub fn remove_rest(program: &mut Program, request: &Request) {
    for function in program.functions.values_mut() {
        let blocks: Vec<Block> = function.blocks.keys().collect();
        replace(function, &blocks, |builder, value, mark| {
            let inst = builder.function[value].clone();
            let replacement = match mark {
                Mark::Order => {
                    let order = builder.integer_by(IntegerOp::Add, inst.args[0], 1);
                    if !request.is_nested {
                        return builder.redefine(value, order);
                    }
                    builder.function[value].args[0] = order;
                    builder.place(value);
                    return;
                }
                Mark::Test => inst.args[0],
                Mark::IsAdvancing | Mark::Target => builder.zero(inst.ty),
                Mark::EndStep => builder.is_zero(inst.args[0]),
                _ => {
                    if request.is_nested && request.mode == Mode::Forward && !is_heeded(mark, request) {
                        builder.place(value);
                    }
                    return;
                }
            };
            builder.redefine(value, replacement);
        });
    }
}

/// `emit` puts something in the place of each mark of the blocks.
pub fn replace(
    function: &mut Function,
    blocks: &[Block],
    mut emit: impl FnMut(&mut Builder, crate::ir::Value, Mark),
) {
    for &block in blocks {
        if function.blocks[block].insts.iter().all(|&value| !matches!(function[value].op, Op::External(_))) {
            continue;
        }
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            builder.location = builder.function[value].source.location;
            match builder.function[value].op.mark() {
                Some(mark) => emit(builder, value, mark),
                None => _ = builder.place(value),
            }
        }
    }
}

/// The blocks of a loop that lie in no loop within it.
fn own_blocks(flow: &Flow, scope: Scope) -> Vec<Block> {
    flow.blocks_in(scope).iter().copied().filter(|&block| flow.scope_of[block] == scope).collect()
}
