//! Argmin replay: differentiates only the winning iteration of a running minimum or maximum.
//!
//! In `best = candidate < best ? candidate : best`, every candidate but the last winner loses its derivative.
//! So the loop runs without linear operations, and remembers the values of its phis at the start of the latest
//! iteration that won. A clone of the loop's body then runs once from those values, with its linear operations.
//! If no iteration won, the tangents keep the values that they had before the loop.
//!
//! The replay must compute what the winning iteration computed, and nothing else may need the dropped tangents:
//!
//! - the loop writes no memory and has no other effect;
//! - each tangent that it carries is either kept or replaced, and one condition decides for all of them;
//! - no other tangent leaves it.
//!
//! Any other loop stays as it is.

use super::simple_loop::{Blocks, Budget, SimpleLoop};
use crate::flow::ClonedBlocks;
use crate::ir::{Block, Constant, Function, Inst, Linear, Op, Terminator, Type, Value};
use crate::opt::edit::{LoopBlocks, redefine_as_phi, remove_instructions};

/// A tangent that the loop carries: `next` is a choice between its phi and `candidate`.
struct Selection {
    start: Value,
    candidate: Value,
    next: Value,
}

/// An iteration wins if `condition` has the value `wins_if`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Test {
    condition: Value,
    wins_if: bool,
}

pub fn rewrite(function: &mut Function, at: &SimpleLoop, budget: &mut Budget) -> Blocks {
    let Some((selections, test)) = find_selections(function, at) else { return Blocks::Kept };
    let may_leave = |&output: &Value| {
        !function[output].op.is_linear() || selections.iter().any(|selection| selection.next == output)
    };
    let is_legal =
        at.insts.iter().all(|&value| has_no_effect(&function[value])) && at.outputs.iter().all(may_leave);
    if !is_legal || !budget.pay_for_clone(at) {
        return Blocks::Kept;
    }
    add_replay(function, at, &selections, test);
    Blocks::Restructured
}

/// Absent unless the loop carries tangents, and all of them are selections under one test.
fn find_selections(function: &Function, at: &SimpleLoop) -> Option<(Vec<Selection>, Test)> {
    let uses = |value: Value| {
        at.insts.iter().flat_map(|&user| &function[user].args).filter(|&&arg| arg == value).count()
    };
    let mut selections = Vec::new();
    let mut common_test = None;
    for phi in function.phis(at.ends.header).filter(|&phi| function[phi].op.is_linear()) {
        let (start, next) = at.ends.start_and_next(&function[phi]);
        let Op::Linear(Linear::Select) = function[next].op else { return None };
        let [condition, if_true, if_false] = function[next].args[..] else { return None };
        let (candidate, wins_if) = if if_false == phi {
            (if_true, true)
        } else if if_true == phi {
            (if_false, false)
        } else {
            return None;
        };
        let is_only_carried = uses(phi) == 1 && uses(next) == 1 && at.flow.scope(next) == at.scope;
        // A vector of conditions would have a winner for each lane.
        if !is_only_carried || function[condition].ty != Type::BOOL {
            return None;
        }
        let test = Test { condition, wins_if };
        if *common_test.get_or_insert(test) != test {
            return None;
        }
        selections.push(Selection { start, candidate, next });
    }
    Some((selections, common_test?))
}

fn has_no_effect(inst: &Inst) -> bool {
    use Linear::*;
    match &inst.op {
        Op::Linear(linear) => {
            matches!(linear, Add | Scale { .. } | Select | Phi(_) | Convert | Rearrange(_) | Load { .. })
        }
        Op::Phi(_) | Op::Repeats(_) => true,
        Op::Load(access) => !access.ordered,
        op => op.is_pure(),
    }
}

fn add_replay(function: &mut Function, at: &SimpleLoop, selections: &[Selection], test: Test) {
    let LoopBlocks { header, latch, .. } = at.ends;
    let replay = ClonedBlocks::of(function, at.blocks());
    let (tangent_phis, primal_phis): (Vec<Value>, Vec<Value>) =
        function.phis(header).partition(|&phi| function[phi].op.is_linear());

    // The loop keeps no tangents. The replay carries none, because its candidates are known to win.
    remove_instructions(function, at.blocks(), |_, inst| inst.op.is_linear());
    let carried = selections.iter().map(|selection| selection.next).chain(tangent_phis);
    let carried: Vec<Value> = carried.map(|value| replay.value(value)).collect();
    let replay_blocks: Vec<Block> = at.blocks().iter().map(|&block| replay.block(block)).collect();
    remove_instructions(function, &replay_blocks, |value, _| carried.contains(&value));

    let join = function.split_edge(latch, at.exit);
    let after_loop = function.split_edge(latch, join);
    for phi in primal_phis {
        let at_last_win = remember_at_win(function, at.ends, test, phi);
        function[replay.value(phi)] = Inst::new(Op::Identity, function[phi].ty.clone(), &[at_last_win]);
    }
    let yes = function.constant(Constant::Int(1), Type::BOOL);
    let has_winner = remember_at_win(function, at.ends, test, yes);
    function.blocks[after_loop].terminator = Terminator::Branch(has_winner, replay.block(header), join);
    function.blocks[replay.block(latch)].terminator = Terminator::Jump(join);
    for &Selection { start, candidate, next } in selections {
        let incoming = [(after_loop, start), (replay.block(latch), replay.value(candidate))];
        redefine_as_phi(function, join, next, incoming);
    }
}

/// Returns what `value` was in the latest iteration that won, or zero if none has.
fn remember_at_win(function: &mut Function, ends: LoopBlocks, test: Test, value: Value) -> Value {
    let zero = function.constant(Constant::Zero, function[value].ty.clone());
    let phi = ends.add_phi(function, zero, |builder, before| {
        let (if_true, if_false) = if test.wins_if { (value, before) } else { (before, value) };
        builder.select(test.condition, if_true, if_false)
    });
    function[phi].incoming_from(ends.latch)
}
