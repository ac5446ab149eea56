//! Chooses the loop to checkpoint when the user gives `tape-budget` and marks none.
//!
//! Trip counts are not known, so the choice is an estimate: each active instruction counts, and counts more for each loop
//! around it. An outermost loop therefore wins over all within it. A poor choice costs time or memory, never correctness.

use super::shape::emit_mark;
use crate::analysis::activity::Activity;
use crate::flow::{Flow, Scope};
use crate::ir::external::Mark;
use crate::ir::{Builder, FunctionId, Handle, Op, Program, Site, Type};
use cranelift_entity::{EntitySet, SecondaryMap};

/// How often a loop is taken to repeat.
const REPEATS: f64 = 16.0;

/// The program is in canonical form. Returns the place of the chosen loop, if there is one.
pub fn mark_heaviest_loop(program: &mut Program, activity: &Activity, budget: u64) -> Option<Option<Handle>> {
    let mut weights: SecondaryMap<FunctionId, f64> = SecondaryMap::new();
    let mut heaviest = None;
    let outside_loops = called_outside_loops(program);
    for id in program.call_cycles().concat() {
        let function = &program.functions[id];
        let flow = Flow::new(function);
        let mut of_outermost: SecondaryMap<Scope, f64> = SecondaryMap::new();
        for value in flow.returning_instructions(function) {
            let own = match function[value].op {
                Op::Call(callee) => weights[callee],
                _ => f64::from(u8::from(activity.is_active(Site { function: id, value }))),
            };
            let loops: Vec<Scope> = flow.loops_apart_from(flow.scope(value), Scope::BODY).collect();
            of_outermost[loops.last().copied().unwrap_or(Scope::BODY)] +=
                own * REPEATS.powi(loops.len() as i32);
        }
        weights[id] = of_outermost.values().sum();
        for scope in flow.loops().filter(|_| outside_loops.contains(id)) {
            if of_outermost[scope] > heaviest.map_or(0.0, |(weight, _, _)| weight) {
                heaviest = Some((of_outermost[scope], id, flow.scopes[scope].latch));
            }
        }
    }
    let (_, id, latch) = heaviest?;
    let builder = &mut Builder::new(&mut program.functions[id], latch);
    builder.location = builder.function.blocks[latch].location;
    let budget = builder.word(budget);
    emit_mark(builder, Mark::Budget, Type::Void, &[budget]);
    Some(builder.location)
}

/// The functions that the root reaches by calls which lie in no loop and start no team.
fn called_outside_loops(program: &Program) -> EntitySet<FunctionId> {
    let (mut found, mut pending) = (EntitySet::new(), vec![Program::root()]);
    while let Some(id) = pending.pop() {
        let function = &program.functions[id];
        if function.signature.team.is_some() || !found.insert(id) {
            continue;
        }
        let flow = Flow::new(function);
        for value in flow.returning_instructions(function).filter(|&value| flow.scope(value) == Scope::BODY) {
            if let Op::Call(callee) = function[value].op {
                pending.push(callee);
            }
        }
    }
    found
}
