//! Decides which faults refuse a request, and which only stop the program if it ever gets there.
//!
//! Invariant: no fault is dropped. One that lies on every path is refused. Any other may be in an error handler, a
//! hook that is never set, or a candidate that is never the target of its call, so it becomes a stop.

use crate::diagnose::refusal::{Reason, Wording};
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{self, Flow};
use crate::ir::external::{Behaviour, Opacity};
use crate::ir::*;
use crate::request::Request;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// How far back the operands of two tests are compared.
const DEPTH_OF_TEST: usize = 4;

/// The places at which a derivative stops the program.
#[derive(Default)]
pub struct Stops {
    /// The calls through pointers among them, which another file may have a target for.
    pub open_calls: Vec<Handle>,
    pub remarks: Vec<Remark>,
}

impl Stops {
    /// Turns the faults that may never run into stops. Returns whether there are any: the analyses must then be repeated.
    pub fn replace(
        &mut self,
        program: &mut Program,
        request: &Request,
        is_coarse: bool,
        faults: &[(Site, Reason)],
    ) -> bool {
        // The host can mend these by asking again.
        let can_be_mended = |reason: &Reason| {
            (request.can_wait && reason.is_for_want_of_a_definition())
                || (*reason == Reason::BytesInString && !request.follows_strings)
        };
        if faults.is_empty() || faults.iter().any(|fault| can_be_mended(&fault.1)) {
            return false;
        }
        let [certain, likely, undispatched] =
            [unavoidable_blocks, blocks_if_loops_run, blocks_before_dispatch]
                .map(|blocks| reached_through(program, blocks));
        let mut stops: FxHashMap<FunctionId, FxHashMap<Value, String>> = FxHashMap::default();
        for (site, reason) in faults {
            let is_open =
                matches!(reason, Reason::Opaque { why: Opacity::Indirect | Opacity::OtherTarget, .. });
            // A loop over hooks is often empty, and in a coarse graph every call looks active. Threads start by
            // testing their numbers, and some thread takes each branch.
            let is_refused = match reason {
                _ if is_open || is_coarse => certain[*site],
                Reason::Opaque { why: Opacity::Threads, .. } => undispatched[*site],
                _ if request.kernel.is_some() => undispatched[*site],
                _ => likely[*site],
            };
            if !is_refused {
                self.open_calls.extend(program[*site].source.origin.filter(|_| is_open));
                let Wording { message, remedy } = reason.wording(&request.absences);
                let text = format!("the program stops if it gets here: {message}");
                self.remarks.push(Remark::new(program[*site].source.location, Topic::Stop, text));
                stops
                    .entry(site.function)
                    .or_default()
                    .insert(site.value, reason.code().at_run_time(&message, &remedy));
            }
        }
        stops.iter().for_each(|(&id, messages)| replace_by_stops(&mut program.functions[id], messages));
        !stops.is_empty()
    }
}

/// Turns the calls of unseen targets on the way out with an exception into stops, and returns them.
pub fn stop_while_unwinding(program: &mut Program) -> Vec<Handle> {
    let mut unseen = Vec::new();
    for function in program.functions.values_mut() {
        flow::canonicalise(function);
        let flow = Flow::new(function);
        let is_unseen = |&call: &Value| {
            matches!(
                function[call].op.behaviour(),
                Some(Behaviour::Unknown { why: Opacity::OtherTarget, .. })
            ) && !flow.returns_from(flow.block_of(call))
        };
        let calls: Vec<Value> = function.instructions().filter(is_unseen).collect();
        unseen.extend(calls.iter().filter_map(|&call| function[call].source.origin));
        let message = Reason::Opaque { name: String::new(), why: Opacity::OtherTarget }.at_run_time();
        replace_by_stops(function, &calls.into_iter().map(|call| (call, message.clone())).collect());
    }
    unseen
}

/// The instructions of the chosen blocks of the root, and of the functions that those call.
fn reached_through(program: &Program, blocks: fn(&Function) -> EntitySet<Block>) -> SiteMap<bool> {
    let mut certain = SiteMap::default();
    let (mut pending, mut seen) = (vec![Program::root()], EntitySet::new());
    while let Some(id) = pending.pop() {
        let function = &program.functions[id];
        for block in blocks(function).iter() {
            for &value in &function.blocks[block].insts {
                certain[Site { function: id, value }] = true;
                if let Op::Call(callee) = function[value].op {
                    pending.extend(seen.insert(callee).then_some(callee));
                }
            }
        }
    }
    certain
}

/// Those that run whenever the function returns.
fn unavoidable_blocks(function: &Function) -> EntitySet<Block> {
    let (dominators, mut blocks) = (Dominators::new(function), EntitySet::new());
    blocks.extend(std::iter::successors(function.return_block(), |&block| dominators.parent(block)));
    blocks
}

/// Those that can be reached without comparing a pointer with a function.
fn blocks_before_dispatch(function: &Function) -> EntitySet<Block> {
    let is_function = |&value: &Value| {
        function[value].ty.is_pointer()
            && matches!(function[value].op, Op::Constant(Constant::Foreign(_, Some(_))))
    };
    let (dominators, mut blocks) = (Dominators::new(function), EntitySet::new());
    for block in function.reachable_blocks() {
        let is_guarded =
            dominators.parent(block).is_some_and(|above| match function.blocks[above].terminator {
                _ if !blocks.contains(above) => true,
                Terminator::Branch(test, yes, no) => {
                    let is_join = function.blocks[if block == yes { no } else { yes }].terminator
                        == Terminator::Jump(block);
                    [yes, no].contains(&block) && !is_join && function[test].args.iter().any(is_function)
                }
                _ => false,
            });
        blocks.extend((!is_guarded).then_some(block));
    }
    blocks
}

/// Those that run whenever the function returns, unless a loop is empty.
fn blocks_if_loops_run(function: &Function) -> EntitySet<Block> {
    let (dominators, flow, mut blocks) =
        (Dominators::new(function), Flow::new(function), unavoidable_blocks(function));
    let above = |block: Option<Block>| std::iter::successors(block, |&block| dominators.parent(block));
    for scope in flow.loops().map(|scope| &flow.scopes[scope]) {
        let is_guard = |&block: &Block| blocks.contains(block) && test_alike(function, [block, scope.latch]);
        if blocks.contains(scope.preheader) || dominators.parent(scope.preheader).filter(is_guard).is_some() {
            let new: Vec<Block> =
                above(Some(scope.latch)).take_while(|&block| !blocks.contains(block)).collect();
            blocks.extend(new);
        }
    }
    blocks
}

/// Whether the branches of two blocks depend on the same value, as those before and after a loop do on its bound.
fn test_alike(function: &Function, blocks: [Block; 2]) -> bool {
    let [first, second] = blocks.map(|block| {
        let mut values = function.blocks[block].terminator.operands().to_vec();
        let mut start = 0;
        for _ in 0..DEPTH_OF_TEST {
            let is_computed = |value: &&Value| function[**value].op.is_pure();
            let operands: Vec<Value> = values[start..]
                .iter()
                .filter(is_computed)
                .flat_map(|&it| function[it].args.clone())
                .collect();
            start = values.len();
            values.extend(operands);
        }
        values
    });
    first.iter().any(|value| !function.is_constant(*value) && second.contains(value))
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
