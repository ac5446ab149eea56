//! Binomial checkpointing (Griewank, 1992): reverses a marked loop from a fixed number of snapshots of its state, by
//! running stretches of it again.
//!
//! The runtime holds the snapshots and the schedule. This pass makes the three pieces of code that it steers:
//!
//! - The loop itself stays in the forward sweep, without linear operations. It tells the runtime when an iteration
//!   begins, and reports its writes, from which the runtime learns what the state is.
//! - A primal clone of the iteration function advances the state by one iteration.
//! - The iteration function runs one iteration forwards and backwards.
//!
//! Where the reverse sweep would have reversed the loop, it calls the driver. That asks the runtime what to do next
//! until every iteration has been reversed. The invariant is that, when the runtime asks for an iteration to be
//! advanced or reversed, memory is as it was when that iteration first began. What the loop carries in phis is part
//! of the state too, so it passes through a small record that each snapshot includes.
//!
//! The user relies on the bound on memory. So a marked loop that is not proved able to run again is refused, and
//! is not taped instead.

use super::driver::{Driver, Seeds, results_of};
use super::effects::{Fault, LoopEffects, undo_later_writes};
use super::interface::{OutlinedLoop, drop_tangents_on_failure};
use super::iteration::{Execution, add_iteration, declare_adjoints};
use super::primal_clones::{PrimalCloner, Writes};
use super::{add_function, root, root_mut};
use crate::analysis::memory::Regions;
use crate::diagnose::refusal::{Code, Obstacle};
use crate::flow::{Flow, Scope, repeats};
use crate::ir::abi::CheckpointAction;
use crate::ir::{
    Block, Builder, Cast, Constant, Function, FunctionId, Handle, Inst, IntegerOp, Op, Routine, Site,
    Terminator, Type, Value,
};
use crate::linearise::Linearised;
use crate::opt::edit::{emit_after_phis, remove_instructions};
use crate::opt::liveness;
use crate::opt::writes::is_plain_primal_write;
use crate::reverse::Analysis;

pub fn add_checkpoints(
    linear: &mut Linearised,
    analysis: &Analysis,
    header: Block,
    marker: Site,
) -> Result<(), Fault> {
    if !analysis.request.can_checkpoint() {
        return Err((marker, Obstacle::Request));
    }
    let outlined = &OutlinedLoop::of(root_mut(linear), header).ok_or((marker, Obstacle::Exits))?;
    let snapshots = linear.program[marker].args[0];
    if outlined.flow.encloses(outlined.scope, outlined.flow.scope(snapshots)) {
        return Err((marker, Obstacle::Count));
    }
    let effects = LoopEffects::of(linear, analysis, outlined)?;
    let writes = effects.writes_to_undo(linear, analysis, outlined)?;
    undo_later_writes(linear, analysis, outlined, &writes);

    let record = CarriedRecord::new(root(linear), outlined);
    let iteration = add_iteration(linear, outlined, Execution::Repeated);
    let advance =
        PrimalCloner::new(analysis.regions, &effects, Writes::Unreported).clone_function(linear, iteration);
    let driver = make_driver(linear, outlined, &record, iteration, advance);
    let tangents = outlined.tangent_signature(root(linear));
    let driver = add_function(linear, driver, tangents);
    drop_primal_results(&mut linear.program.functions[iteration], analysis.regions);
    declare_adjoints(linear, iteration);

    PrimalCloner::new(analysis.regions, &effects, Writes::Reported).strip_loop(linear, outlined);
    let root = root_mut(linear);
    let location = analysis.primal[marker].source.location;
    let checkpoints = open_checkpoints(root, outlined, &record, snapshots, location);
    let after = root.split_edge(outlined.ends.latch, outlined.exit);
    outlined.replay(root, after, driver, &[&[checkpoints], &outlined.inputs[..]].concat());
    drop_tangents_on_failure(root);
    crate::check(&linear.program, "checkpoints");
    Ok(())
}

/// Where the carried values lie in the runtime's record.
struct CarriedRecord {
    types: Vec<Type>,
    offsets: Vec<i64>,
    size: u64,
}

impl CarriedRecord {
    fn new(root: &Function, outlined: &OutlinedLoop) -> CarriedRecord {
        let mut record = CarriedRecord { types: Vec::new(), offsets: Vec::new(), size: 0 };
        for phi in outlined.phis() {
            record.types.push(root[phi].ty.clone());
            record.offsets.push(record.size as i64);
            record.size += root[phi].ty.stride();
        }
        record
    }

    fn store(&self, builder: &mut Builder, start: Value, values: &[Value]) {
        for (&offset, &value) in self.offsets.iter().zip(values) {
            let address = builder.offset(start, offset);
            builder.store(value, address, 1, None);
        }
    }

    fn load(&self, builder: &mut Builder, start: Value) -> Vec<Value> {
        let mut values = Vec::new();
        for (&offset, ty) in self.offsets.iter().zip(&self.types) {
            let address = builder.offset(start, offset);
            values.push(builder.load(address, ty.clone(), 1));
        }
        values
    }
}

/// Makes the loop set up the runtime's checkpoints, and announce each iteration. Returns the record's address, by
/// which the runtime knows the checkpoints.
fn open_checkpoints(
    root: &mut Function,
    outlined: &OutlinedLoop,
    record: &CarriedRecord,
    snapshots: Value,
    location: Option<Handle>,
) -> Value {
    let last = repeats(root, &outlined.flow, outlined.scope);
    let builder = &mut Builder::new(root, outlined.ends.preheader);
    builder.location = location;
    let iterations_or_zero = match last {
        Some(last) => builder.integer_by(IntegerOp::Add, last, 1),
        None => builder.word(0),
    };
    let snapshots = builder.cast(Cast::SignExtend, snapshots, Type::WORD);
    let size = builder.word(record.size);
    let message = builder.message(&Code::Checkpoint.after("a loop needs at least one snapshot"));
    let checkpoints =
        builder.call_routine(Routine::OpenCheckpoints, &[snapshots, iterations_or_zero, size, message]);

    let phis: Vec<Value> = outlined.phis().collect();
    emit_after_phis(root, outlined.ends.header, |builder| {
        builder.location = location;
        record.store(builder, checkpoints, &phis);
        builder.call_routine(Routine::BeginStep, &[checkpoints]);
    });
    checkpoints
}

/// The driver is a loop that does as the schedule says: advance by an iteration, reverse one, or finish.
fn make_driver(
    linear: &Linearised,
    outlined: &OutlinedLoop,
    record: &CarriedRecord,
    iteration: FunctionId,
    primal_iteration: FunctionId,
) -> Function {
    let mut driver = Driver::new(outlined, root(linear), &[Type::POINTER]);
    let (checkpoints, entry) = (driver.operands[0], driver.function.entry);
    let [header, advance, reverse, latch, finish] = std::array::from_fn(|_| driver.function.add_block());
    let builder = &mut Builder::new(&mut driver.function, entry);
    let position = builder.call_routine(Routine::Position, &[]);
    builder.finish(Terminator::Jump(header));

    builder.block = header;
    let action = builder.call_routine(Routine::NextAction, &[checkpoints]);
    let carried = record.load(builder, checkpoints);
    builder.finish(Terminator::Switch {
        value: action,
        cases: vec![(CheckpointAction::Advance as _, advance), (CheckpointAction::Reverse as _, reverse)],
        default: finish,
    });

    builder.block = advance;
    let call = builder.emit(Op::Call(primal_iteration), Type::Void, &[&carried[..], &driver.inputs].concat());
    let next = results_of(builder, call, &record.types);
    record.store(builder, checkpoints, &next);
    builder.call_routine(Routine::Rewind, &[position]);
    builder.finish(Terminator::Jump(latch));

    let result_types = &linear.program.functions[iteration].signature.results;
    driver.call_iteration(reverse, iteration, result_types, &carried, Seeds::Chained);
    driver.function.blocks[reverse].terminator = Terminator::Jump(latch);
    driver.function.blocks[latch].terminator = Terminator::Jump(header);
    driver.finish(finish, &[])
}

/// Dead code elimination for the iteration function. The runtime restores a snapshot after an iteration has been
/// reversed, so its primal results are dead, and so are the writes that it does not itself read.
fn drop_primal_results(function: &mut Function, regions: &Regions) {
    let flow = Flow::new(function);
    let return_block = function.return_block().expect("an iteration returns");
    let types = function.signature.results.clone();
    let zeros = types.into_iter().map(|ty| function.constant(Constant::Zero, ty)).collect();
    function.blocks[return_block].terminator = Terminator::Return { values: zeros, rethrow: None };

    let mut roots: Vec<Value> = liveness::terminator_operands(function, function.blocks.keys()).collect();
    let mut unread_writes = Vec::new();
    for value in function.instructions() {
        let inst = &function[value];
        if is_plain_primal_write(inst) && inst.effects.writes.is_some() {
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
