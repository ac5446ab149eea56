//! Serves the code out of the engine's sight that reads primal memory during the reverse sweep.
//!
//! The reverse half of a custom rule must find its arguments' memory as the forward half left it. So each later
//! write that may clobber that memory is undone, and one that cannot be undone is refused. The exception is a
//! call that may write anywhere, as another rule may: the host's adapter checks for that when the program runs.
//!
//! A library's hook instead copies its arrays to the tape, unless it is told that nothing will overwrite them.

use super::clobber::Clobbers;
use crate::analysis::memory::{Object, Regions};
use crate::diagnose::refusal::Reason;
use crate::flow::Flow;
use crate::ir::external::{Behaviour, Writes};
use crate::ir::{
    Constant, Context, Function, FunctionId, Inst, Linear, Op, Program, Routine, Site, Type, Value,
};
use cranelift_entity::SecondaryMap;

/// The writes that each function must undo for the sake of custom rules.
pub fn writes_to_undo(
    program: &Program,
    regions: &Regions,
    clobbers: &Clobbers,
) -> Result<SecondaryMap<FunctionId, Vec<Value>>, (Site, Reason)> {
    let mut undone: SecondaryMap<FunctionId, Vec<Value>> = SecondaryMap::new();
    for (rule, inst) in program.instructions() {
        if !matches!(inst.op, Op::Linear(Linear::Host(_))) || inst.effects.reads.is_none() {
            continue;
        }
        let is_reread = |object: Object| {
            object != Object::UNKNOWN && regions.objects(inst.effects.reads).any(|read| read == object)
        };
        for writer in clobbers.writers_anywhere_after(program, rule) {
            let write = &program[writer];
            let is_reversed = program.functions[writer.function].signature.context != Context::None;
            if is_reversed && clobbers.can_undo(write) {
                undone[writer.function].push(writer.value);
            } else if !may_write_anywhere(write) && regions.objects(write.effects.writes).any(is_reread) {
                return Err((rule, Reason::RuleRereads));
            }
        }
    }
    Ok(undone)
}

fn may_write_anywhere(inst: &Inst) -> bool {
    matches!(inst.op, Op::Runtime(_))
        || matches!(
            inst.op.behaviour(),
            Some(Behaviour::Rule(_) | Behaviour::Unknown { .. } | Behaviour::Passive(Writes::Anything))
        )
}

/// Replaces each [`Routine::IsIntact`] of the function by its answer.
pub fn answer_hooks(function: &mut Function, id: FunctionId, clobbers: &Clobbers) {
    let is_question = |&value: &Value| function[value].op == Op::Runtime(Routine::IsIntact);
    let questions: Vec<Value> = function.instructions().filter(is_question).collect();
    if questions.is_empty() {
        return;
    }
    let flow = Flow::new(function);
    let mut local = clobbers.within(id, function, &flow);
    let is_intact =
        |&question: &Value| local.writers_after(question).is_some_and(|writers| writers.is_empty());
    let answers: Vec<bool> = questions.iter().map(is_intact).collect();
    for (question, answer) in questions.into_iter().zip(answers) {
        let answer = function.constant(Constant::Int(answer.into()), Type::BOOL);
        function[question] = Inst::new(Op::Identity, Type::BOOL, &[answer]);
    }
}
