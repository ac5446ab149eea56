//! Lets the reverse half of a custom rule read its arguments' memory as the first half left it.
//!
//! Each later write to that memory is undone on the way back. One that cannot be undone is a fault. A call that may
//! write anywhere, as another rule may, is left to the check that the host's adapter makes when the program runs.

use super::clobber::Clobbers;
use crate::analysis::memory::{Object, Regions};
use crate::diagnose::refusal::Reason;
use crate::ir::external::{Behaviour, Writes};
use crate::ir::*;
use cranelift_entity::SecondaryMap;

/// The writes that each function must undo.
pub fn writes_to_undo(
    program: &Program,
    regions: &Regions,
    clobbers: &Clobbers,
) -> Result<SecondaryMap<FunctionId, Vec<Value>>, (Site, Reason)> {
    let mut undone: SecondaryMap<FunctionId, Vec<Value>> = SecondaryMap::new();
    let is_reader =
        |inst: &Inst| matches!(inst.op, Op::Linear(Linear::Host(_))) && inst.effects.reads.is_some();
    for (reader, inst) in program.instructions().filter(|(_, inst)| is_reader(inst)) {
        let is_read = |object: Object| {
            object != Object::UNKNOWN && regions.objects(inst.effects.reads).any(|it| it == object)
        };
        for writer in clobbers.writers_anywhere_after(program, reader) {
            let write = &program[writer];
            let is_reversed = program.functions[writer.function].signature.context != Context::None;
            if is_reversed && clobbers.can_undo(write) {
                undone[writer.function].push(writer.value);
            } else if !may_write_anywhere(write) && regions.objects(write.effects.writes).any(is_read) {
                return Err((reader, Reason::RuleRereads));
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
