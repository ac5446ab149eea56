//! Reverses a marked loop one step at a time, by the runtime's schedule. That is binomial checkpointing, or the adjoint
//! iteration of a fixed point.
//!
//! This pass makes the three pieces of code that the runtime steers:
//!
//! - The loop itself stays in the forward sweep, without linear operations. It reports its accesses, from which the runtime
//!   learns what the state is.
//! - A primal clone of the iteration function advances the state by one step.
//! - The iteration function runs one step forwards and backwards. If it can, it takes several at once, which saves
//!   restoring a snapshot for each.
//!
//! Where the reverse sweep would have reversed the loop, it calls the driver. That asks the runtime what to do next until
//! it is done. Inner loops come first, so an outer loop's step holds them complete with their drivers.

use super::add_function;
use super::driver::{Driver, Seeds, results_of};
use super::iteration::{Execution, add_iteration, close_loop, declare_adjoints};
use super::primal_clones::PrimalCloner;
use crate::analysis::marks::{MarkedLoop, with_callees};
use crate::analysis::memory::Regions;
use crate::diagnose::refusal::Reason;
use crate::flow::{Flow, Scope};
use crate::ir::abi::{Action, traits};
use crate::ir::{
    Block, Builder, Constant, Function, FunctionId, Inst, Linear, Looping, MemoryEffects, Op, Routine, Site,
    Terminator, Type, Value,
};
use crate::linearise::{Analysis, Linearised};
use crate::marks::reports::Reporter;
use crate::marks::steps::{self, Record};
use crate::opt::edit::remove_instructions;
use crate::opt::interface::{OutlinedLoop, drop_tangents_on_failure};
use crate::opt::liveness;
use crate::opt::writes::is_plain_primal_write;
use crate::reverse::clobber::Clobbers;

/// In instructions.
const LIGHT_STEP: usize = 500;

pub fn drive_marked_loops(linear: &mut Linearised, analysis: &Analysis) -> Result<(), (Site, Reason)> {
    for marked in &analysis.marks.loops {
        drive(linear, analysis, marked)?;
        crate::check(&linear.program, "marked loops");
    }
    crate::marks::remove_rest(&mut linear.program, analysis.request);
    Ok(())
}

fn drive(linear: &mut Linearised, analysis: &Analysis, marked: &MarkedLoop) -> Result<(), (Site, Reason)> {
    let Analysis { request, graph, regions, teams, .. } = *analysis;
    let (id, refusal) = (marked.mark.function, |obstacle| marked.refusal(marked.mark, obstacle));
    let function = &mut linear.program.functions[id];
    let exit = steps::take_over_marks(function, marked, analysis)?;
    let mut outlined = OutlinedLoop::of(id, function, marked.header).expect("it has its shape");
    let record = Record::reserve(function, &outlined, analysis);
    outlined.inputs.push(record.start);

    let iteration = add_iteration(linear, &outlined, Execution::Repeated);
    let advance = PrimalCloner::default().clone_function(linear, iteration).map_err(refusal)?;
    let driver = make_driver(linear, &outlined, &record, marked.is_steady(), [advance, iteration]);
    let tangents = outlined.tangent_signature(&linear.program.functions[id]);
    let driver = add_function(linear, driver, tangents);
    if !analysis.classes.are_all_direct() {
        move_cells(&mut linear.program.functions[iteration], &record);
    }
    // Between two steps, blocks are recycled and tags are moved. An inner marked loop would keep its snapshots for each.
    let tapes_several = !analysis.marks.loops.iter().any(|inner| marked.holds(inner))
        && !marked.is_steady()
        && !marked.keeps_blocks
        && !request.is_nested
        && analysis.classes.are_all_direct();
    let traits = if tapes_several {
        close_loop(&mut linear.program.functions[iteration], &outlined);
        if marked.size() <= LIGHT_STEP { traits::HAS_LIGHT_STEPS } else { 0 }
    } else {
        drop_primal_results(&mut linear.program.functions[iteration], regions);
        if only_reads(linear, analysis, iteration) { traits::REVERSAL_ONLY_READS } else { 0 }
    };
    declare_adjoints(linear, iteration);

    let clobbers = Clobbers::new(linear, request, graph, regions);
    let function = &linear.program.functions[id];
    let is_overwritten = clobbers.after_loop(id, function, &Flow::new(function), outlined.scope);
    // Tags also change when their block is freed.
    let may_change = |read: MemoryEffects| {
        is_overwritten(read) || (analysis.is_tagged(read.reads) && !regions.is_never_written(read.reads))
    };
    let reporter = Reporter { analysis, may_change: &may_change, is_in_team: teams.run(id) };
    PrimalCloner::reporting(&reporter).strip_loop(linear, &outlined).map_err(refusal)?;

    let function = &mut linear.program.functions[id];
    let (handle, after) = steps::hand_over(function, &outlined, marked, &record, exit, traits, analysis)?;
    outlined.replay(function, after, driver, &[&[handle], &outlined.inputs[..]].concat());
    drop_tangents_on_failure(function);
    Ok(())
}

/// The driver is a loop that does as the schedule says: advance by a step, reverse one, or finish.
fn make_driver(
    linear: &Linearised,
    outlined: &OutlinedLoop,
    record: &Record,
    is_steady: bool,
    [primal_iteration, iteration]: [FunctionId; 2],
) -> Function {
    let mut driver = Driver::new(outlined, &linear.program.functions[outlined.function], &[Type::POINTER]);
    let (handle, start, entry) =
        (driver.operands[0], driver.inputs[driver.inputs.len() - 1], driver.function.entry);
    let [header, advance, reverse, latch, finish] = std::array::from_fn(|_| driver.function.add_block());
    let result_types = &linear.program.functions[iteration].signature.results;
    let builder = &mut Builder::new(&mut driver.function, entry);
    builder.location = linear.program.functions[outlined.function].blocks[outlined.ends.latch].location;
    builder.finish(Terminator::Jump(header));

    builder.block = header;
    if is_steady {
        let seeds: Vec<Value> = driver.seeds.iter().map(|&variable| builder.get(variable)).collect();
        record.store_derivatives(builder, start, &seeds);
    }
    let action = builder.looping(Looping::NextAction, &[handle]);
    let carried = record.load(builder, start, outlined.carried.len());
    builder.finish(Terminator::Switch {
        value: action,
        cases: vec![(Action::Advance as _, advance), (Action::Reverse as _, reverse)],
        default: finish,
    });

    builder.block = advance;
    let call = builder.emit(Op::Call(primal_iteration), Type::Void, &[&carried[..], &driver.inputs].concat());
    let next = results_of(builder, call, &result_types[..carried.len()]);
    record.store(builder, start, &next);
    builder.finish(Terminator::Jump(latch));

    driver.call_iteration(reverse, iteration, result_types, &carried, Seeds::Chained);
    driver.function.blocks[reverse].terminator = Terminator::Jump(latch);
    driver.function.blocks[latch].terminator = Terminator::Jump(header);
    driver.finish(finish, &[])
}

/// Later steps have left their adjoints in the homes of the tagged floats, from where this step must fetch them.
fn move_cells(iteration: &mut Function, record: &Record) {
    let (block, results) =
        (iteration.return_block().expect("an iteration returns"), iteration.returned().to_vec());
    let builder = &mut Builder::new(iteration, block);
    record.store_tags(builder, record.start, &results);
    builder.looping(Looping::MoveCells, &[]);
    builder.emit(Op::Linear(Linear::Retrace), Type::Void, &[]);
}

/// Whether reversing a step leaves the state as it is.
fn only_reads(linear: &Linearised, analysis: &Analysis, iteration: FunctionId) -> bool {
    let sites = with_callees(&linear.program, iteration, linear.program.functions[iteration].instructions());
    sites.into_iter().map(|site| &linear.program[site]).all(|inst| match inst.op {
        Op::Linear(Linear::Replay(_) | Linear::Retrace | Linear::Host(_)) => false,
        Op::Linear(_) | Op::Runtime(Routine::Loop(Looping::Mark | Looping::Target | Looping::Skips)) => true,
        Op::Runtime(Routine::Loop(_)) => false,
        _ => !analysis.marks.keeps_any(analysis.regions.objects(inst.effects.writes)),
    })
}

/// Dead code elimination for the iteration function. The runtime restores a snapshot after an iteration has been
/// reversed, so its primal results are dead, and so are the writes that it does not itself read.
fn drop_primal_results(function: &mut Function, regions: &Regions) {
    let flow = Flow::new(function);
    let return_block = function.return_block().expect("an iteration returns");
    let types = function.signature.results.clone();
    let zeros = types.into_iter().map(|ty| function.constant(Constant::Zero, ty)).collect();
    function.blocks[return_block].terminator = Terminator::Return { values: zeros, rethrow: None };

    // An inner marked loop saves its state, with what it does not read.
    let has_driver =
        function.instructions().any(|value| matches!(function[value].op, Op::Linear(Linear::Replay(_))));
    let mut roots: Vec<Value> = liveness::terminator_operands(function, function.blocks.keys()).collect();
    let mut unread_writes = Vec::new();
    for value in function.instructions() {
        let inst = &function[value];
        if !has_driver && is_plain_primal_write(inst) && inst.effects.writes.is_some() {
            unread_writes.push(value);
        } else if !inst.op.is_pure() && !matches!(inst.op, Op::Phi(_) | Op::Load(_)) {
            roots.push(value);
        }
    }
    let live = liveness::find(roots, |value, worklist| {
        let inst = &function[value];
        worklist.extend(&inst.args);
        // Any write of a loop around the instruction may run before it.
        let end = match flow.loops_apart_from(flow.scope(value), Scope::BODY).last() {
            Some(outermost) => flow.scopes[outermost].positions.end,
            None => flow.position(value),
        };
        let may_read = |write: &Inst| match (inst.effects.reads, write.effects.writes) {
            (Some(read), Some(written)) => regions.overwritten_by(read).contains(&written),
            _ => matches!(inst.op, Op::Call(_)),
        };
        let is_needed = |write: &mut Value| flow.position(*write) < end && may_read(&function[*write]);
        worklist.extend(unread_writes.extract_if(.., is_needed));
    });
    let blocks: Vec<Block> = function.blocks.keys().collect();
    remove_instructions(function, &blocks, |value, _| !live.contains(&value));
}
