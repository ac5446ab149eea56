//! Calls through pointers, whose targets are only known at run time.
//!
//! Such a call may lead to code that we have not seen, and some of the functions that it is tried
//! against may never be its target. So where either would lose a derivative, the program stops.

use crate::flow::{self, Flow};
use crate::ir::external::{Behaviour, Opacity};
use crate::ir::*;
use crate::refusal::Reason;
use crate::request::Request;
use cranelift_entity::EntitySet;

const UNSEEN: &str =
    "a derivative flows through this call, but its target was not compiled and linked by enzyme-cc";

/// Turns the faults of these kinds into stops. Unless there are none, it returns the calls of the first
/// kind, and the analyses must be repeated.
///
/// A coarse graph makes every call look active, so there only what lies on every path is refused.
pub fn stop_at(
    program: &mut Program,
    request: &Request,
    is_coarse: bool,
    faults: &[(Site, Reason)],
) -> Option<Vec<Handle>> {
    if faults.is_empty()
        || (request.can_wait && faults.iter().any(|fault| fault.1.is_for_want_of_a_definition()))
    {
        return None;
    }
    let certain = if is_coarse { on_every_path(program) } else { runs_whatever_the_targets(program) };
    let mut unseen = Vec::new();
    let mut stops: Vec<(Site, String)> = Vec::new();
    for (site, reason) in faults {
        let is_unseen = match reason {
            Reason::Opaque { why: Opacity::Indirect, .. } => {
                is_optional(&program.functions[site.function], site.value) || (is_coarse && !certain[*site])
            }
            _ => matches!(reason, Reason::Opaque { why: Opacity::OtherTarget, .. }),
        };
        if is_unseen {
            unseen.extend(program[*site].source.origin);
            stops.push((*site, UNSEEN.into()));
        } else if !certain[*site] {
            stops.push((*site, reason.at_run_time()));
        }
    }
    stops.dedup_by_key(|stop| stop.0);
    stops.iter().for_each(|(site, message)| {
        replace_by_stop(&mut program.functions[site.function], site.value, message)
    });
    (!stops.is_empty()).then_some(unseen)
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
        for call in function.instructions().filter(is_unseen).collect::<Vec<_>>() {
            unseen.extend(function[call].source.origin);
            replace_by_stop(function, call, UNSEEN);
        }
    }
    unseen
}

/// Whether the program tests the pointer that it calls, as it does a hook that need not be set.
fn is_optional(function: &Function, call: Value) -> bool {
    let callee = function[call].args.last();
    function.values.values().any(|inst| matches!(inst.op, Op::Compare(_)) && inst.args.first() == callee)
}

/// The instructions that run whenever the request returns.
fn on_every_path(program: &Program) -> SiteMap<bool> {
    let mut certain = SiteMap::default();
    let (mut pending, mut seen) = (vec![Program::root()], EntitySet::new());
    while let Some(id) = pending.pop() {
        let function = &program.functions[id];
        let dominators = Dominators::new(function);
        for block in std::iter::successors(function.return_block(), |&block| dominators.parent(block)) {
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

/// The instructions that can be reached without comparing a pointer with a function.
fn runs_whatever_the_targets(program: &Program) -> SiteMap<bool> {
    let mut certain = SiteMap::default();
    let (mut pending, mut seen) = (vec![Program::root()], EntitySet::new());
    while let Some(id) = pending.pop() {
        let function = &program.functions[id];
        let is_function = |&value: &Value| {
            function[value].ty.is_pointer()
                && matches!(function[value].op, Op::Constant(Constant::Foreign(_, Some(_))))
        };
        let dominators = Dominators::new(function);
        let mut guarded = EntitySet::new();
        for block in function.reachable_blocks() {
            let is_guarded =
                dominators.parent(block).is_some_and(|above| match function.blocks[above].exit {
                    _ if guarded.contains(above) => true,
                    Exit::Branch(test, yes, no) => {
                        let is_join =
                            function.blocks[if block == yes { no } else { yes }].exit == Exit::Jump(block);
                        [yes, no].contains(&block) && !is_join && function[test].args.iter().any(is_function)
                    }
                    _ => false,
                });
            if is_guarded {
                guarded.insert(block);
                continue;
            }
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

fn replace_by_stop(function: &mut Function, fault: Value, message: &str) {
    let block = function.blocks.keys().find(|&block| function.blocks[block].insts.contains(&fault));
    let block = block.expect("the instruction stands in a block");
    let builder = &mut Builder::new(function, block);
    for value in builder.reopen(block) {
        if value != fault {
            builder.place(value);
            continue;
        }
        builder.location = builder.function[fault].source.location;
        let always = builder.int(1, Type::BOOL);
        builder.fail_if(always, message);
        builder.stand_in_for(fault);
    }
}
