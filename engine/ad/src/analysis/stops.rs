//! Decides which faults refuse a request, and which only stop the program if it ever gets there.
//!
//! A large program has code that cannot be differentiated and never runs: an error handler, a callback that
//! is never set, or a candidate that is never the target of its call. Such an instruction is replaced by a
//! *stop*, which ends the program with the message that the refusal would have had.
//!
//! A fault is refused if it is expected to run. That is a must-execute analysis on the dominator tree,
//! continued through calls, in three strengths:
//!
//! | The instructions that | Are refused for |
//! |---|---|
//! | Run whenever the root returns | A call of an unknown target, and any fault in a coarse graph |
//! | Do so unless a loop is empty | Any fault that has no other row |
//! | Are not behind the dispatch of a call through a pointer | A fault in a kernel, or one that starts threads |
//!
//! Invariant: no fault is dropped. A wrong guess only moves the message between compile time and run time,
//! and never gives a wrong derivative.

use crate::diagnose::refusal::{Reason, Wording};
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{self, Flow};
use crate::ir::external::{Behaviour, Opacity};
use crate::ir::{
    Block, Builder, Constant, Dominators, Function, FunctionId, Handle, Op, Program, Site, SiteMap,
    Terminator, Type, Value,
};
use crate::request::Request;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// How far back the operands of two tests are compared.
const DEPTH_OF_TEST: usize = 4;

/// The places at which a derivative stops the program.
#[derive(Default)]
pub struct Stops {
    /// The stops that are calls through pointers, for which another file may have a target.
    pub open_calls: Vec<Handle>,
    pub remarks: Vec<Remark>,
}

impl Stops {
    /// Turns the faults that may never run into stops. Returns whether the program has changed, in which case
    /// the analyses must be repeated.
    pub fn replace(
        &mut self,
        program: &mut Program,
        request: &Request,
        is_coarse: bool,
        faults: &[(Site, Reason)],
    ) -> bool {
        if faults.is_empty() || faults.iter().any(|(_, reason)| request.can_retry_to_mend(reason)) {
            return false;
        }
        let always_runs = reached_through(program, unavoidable_blocks);
        let runs_if_loops_do = reached_through(program, blocks_if_loops_run);
        let is_before_dispatch = reached_through(program, blocks_before_dispatch);
        let mut stops: FxHashMap<FunctionId, FxHashMap<Value, String>> = FxHashMap::default();
        for &(site, ref reason) in faults {
            let is_open_call =
                matches!(reason, Reason::Opaque { why: Opacity::Indirect | Opacity::OtherTarget, .. });
            let starts_threads = matches!(reason, Reason::Opaque { why: Opacity::Threads, .. });
            let is_refused = if is_open_call || is_coarse {
                // A loop over callbacks is often empty, and in a coarse graph every call looks active.
                always_runs[site]
            } else if starts_threads || request.likely_takes_every_branch() {
                // Threads start by testing their numbers, and some thread takes each branch.
                is_before_dispatch[site]
            } else {
                runs_if_loops_do[site]
            };
            if is_refused {
                continue;
            }
            let source = program[site].source;
            if is_open_call {
                self.open_calls.extend(source.origin);
            }
            let Wording { message, remedy } = reason.wording(&request.absences);
            let remark = format!("the program stops if it gets here: {message}");
            self.remarks.push(Remark::new(source.location, Topic::Stop, remark));
            stops
                .entry(site.function)
                .or_default()
                .insert(site.value, reason.code().at_run_time(&message, &remedy));
        }
        for (&id, messages) in &stops {
            replace_by_stops(&mut program.functions[id], messages);
        }
        !stops.is_empty()
    }
}

/// Turns into stops the calls of unknown targets from which their function cannot return, such as those of
/// destructors while an exception leaves. Returns those calls.
pub fn stop_while_unwinding(program: &mut Program) -> Vec<Handle> {
    let mut stopped = Vec::new();
    for function in program.functions.values_mut() {
        flow::canonicalise(function);
        let flow = Flow::new(function);
        let is_chosen = |&call: &Value| {
            matches!(
                function[call].op.behaviour(),
                Some(Behaviour::Unknown { why: Opacity::OtherTarget, .. })
            ) && !flow.returns_from(flow.block_of(call))
        };
        let calls: Vec<Value> = function.instructions().filter(is_chosen).collect();
        stopped.extend(calls.iter().filter_map(|&call| function[call].source.origin));
        let message = Reason::Opaque { name: String::new(), why: Opacity::OtherTarget }.at_run_time();
        replace_by_stops(function, &calls.into_iter().map(|call| (call, message.clone())).collect());
    }
    stopped
}

/// The instructions of the chosen blocks of the root, and of the functions that those call.
fn reached_through(program: &Program, blocks: fn(&Function) -> EntitySet<Block>) -> SiteMap<bool> {
    let mut reached = SiteMap::default();
    let (mut pending, mut seen) = (vec![Program::root()], EntitySet::new());
    while let Some(id) = pending.pop() {
        let function = &program.functions[id];
        for block in blocks(function).iter() {
            for &value in &function.blocks[block].insts {
                reached[Site { function: id, value }] = true;
                if let Op::Call(callee) = function[value].op
                    && seen.insert(callee)
                {
                    pending.push(callee);
                }
            }
        }
    }
    reached
}

/// The blocks that run whenever the function returns.
fn unavoidable_blocks(function: &Function) -> EntitySet<Block> {
    let (dominators, mut blocks) = (Dominators::new(function), EntitySet::new());
    blocks.extend(std::iter::successors(function.return_block(), |&block| dominators.parent(block)));
    blocks
}

/// The blocks that no dispatch guards. The host turns a call through a pointer into a *dispatch*, which
/// compares the pointer with each candidate function.
fn blocks_before_dispatch(function: &Function) -> EntitySet<Block> {
    let dominators = Dominators::new(function);
    let mut blocks = EntitySet::new();
    for block in function.reachable_blocks() {
        let is_guarded = dominators
            .parent(block)
            .is_some_and(|parent| !blocks.contains(parent) || is_arm_of_dispatch(function, parent, block));
        if !is_guarded {
            blocks.insert(block);
        }
    }
    blocks
}

/// Whether `parent` compares a pointer with a function, and `block` runs for only one of the outcomes.
fn is_arm_of_dispatch(function: &Function, parent: Block, block: Block) -> bool {
    let Terminator::Branch(test, yes, no) = function.blocks[parent].terminator else { return false };
    let is_function = |&value: &Value| {
        function[value].ty.is_pointer()
            && matches!(function[value].op, Op::Constant(Constant::Foreign(_, Some(_))))
    };
    let other_arm = if block == yes { no } else { yes };
    let is_join = function.blocks[other_arm].terminator == Terminator::Jump(block);
    [yes, no].contains(&block) && !is_join && function[test].args.iter().any(is_function)
}

/// The blocks that run whenever the function returns, unless a loop is empty.
fn blocks_if_loops_run(function: &Function) -> EntitySet<Block> {
    let (dominators, flow) = (Dominators::new(function), Flow::new(function));
    let mut blocks = unavoidable_blocks(function);
    for scope in flow.loops().map(|scope| &flow.scopes[scope]) {
        // A rotated loop has a guard, which skips it if it is empty.
        let is_guard =
            |block: Block| blocks.contains(block) && tests_share_operand(function, block, scope.latch);
        if blocks.contains(scope.preheader) || dominators.parent(scope.preheader).is_some_and(is_guard) {
            let dominating = std::iter::successors(Some(scope.latch), |&block| dominators.parent(block));
            let new: Vec<Block> = dominating.take_while(|&block| !blocks.contains(block)).collect();
            blocks.extend(new);
        }
    }
    blocks
}

/// Whether the branches of two blocks depend on the same value, as those of a loop's guard and latch do on
/// its bound.
fn tests_share_operand(function: &Function, one: Block, other: Block) -> bool {
    let of_other = inputs_of_test(function, other);
    inputs_of_test(function, one)
        .iter()
        .any(|value| !function.is_constant(*value) && of_other.contains(value))
}

/// The values from which a block's branch is computed, up to [`DEPTH_OF_TEST`] pure instructions back.
fn inputs_of_test(function: &Function, block: Block) -> Vec<Value> {
    let mut level = function.blocks[block].terminator.operands().to_vec();
    let mut inputs = level.clone();
    for _ in 0..DEPTH_OF_TEST {
        let pure = level.iter().filter(|&&value| function[value].op.is_pure());
        level = pure.flat_map(|&value| function[value].args.iter().copied()).collect();
        inputs.extend(&level);
    }
    inputs
}

fn replace_by_stops(function: &mut Function, messages: &FxHashMap<Value, String>) {
    for block in function.blocks.keys() {
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            let Some(message) = messages.get(&value) else {
                builder.place(value);
                continue;
            };
            builder.location = builder.function[value].source.location;
            let always = builder.int(1, Type::BOOL);
            builder.fail_if(always, message);
            builder.stand_in_for(value);
        }
    }
}
