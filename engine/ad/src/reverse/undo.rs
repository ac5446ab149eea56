//! Makes chosen writes reversible, so that the reverse sweep can load again what they overwrote.

use super::clobber::Clobbers;
use crate::flow::Flow;
use crate::ir::*;
use rustc_hash::FxHashSet;

/// `required` are undone whatever that costs.
pub fn insert(function: &mut Function, id: FunctionId, clobbers: &Clobbers, required: &[Value]) {
    let flow = Flow::new(function);
    let undone = super::plan::writes_to_undo(function, &flow, clobbers.of(id, function, &flow));
    make_reversible(function, &flow, &[&undone, required].concat(), clobbers);
}

pub fn make_reversible(function: &mut Function, flow: &Flow, undone: &[Value], clobbers: &Clobbers) {
    let mut blocks: Vec<Block> = undone.iter().map(|&writer| flow.block_of(writer)).collect();
    blocks.sort_unstable();
    blocks.dedup();
    let undone: FxHashSet<Value> = undone.iter().copied().collect();
    let builder = &mut Builder::new(function, flow.order[0]);
    for block in blocks {
        for value in builder.reopen(block) {
            if undone.contains(&value) {
                save_and_restore(builder, value, clobbers.is_visible(&builder.function[value]));
            } else {
                builder.place(value);
            }
        }
    }
}

fn save_and_restore(builder: &mut Builder, writer: Value, visible: bool) {
    let inst = builder.function[writer].clone();
    builder.location = inst.source.location;
    // With no region to read, the saved value counts as one that cannot be loaded again.
    let effects = MemoryEffects { reads: None, writes: None, ..inst.effects };
    let (restore, args) = match inst.op {
        Op::Store(Access { align, .. }) => {
            let old = builder.load(inst.args[1], builder.ty(inst.args[0]), align);
            (Linear::Restore { align, visible }, vec![inst.args[1], builder.touching(old, effects)])
        }
        Op::Copy(_) | Op::Fill => {
            let length = builder.bits(inst.args[2], Type::WORD);
            let size = builder.tape_size(length, 1);
            let saved = builder.push(size);
            builder.emit(Op::Copy(Copied::default()), Type::Void, &[saved, inst.args[0], length]);
            (Linear::RestoreBytes { visible }, vec![inst.args[0], saved, length])
        }
        _ => {
            builder.defer(writer, inst.args[0]);
            return;
        }
    };
    builder.place(writer);
    let restore = builder.emit(Op::Linear(restore), Type::Void, &args);
    builder.touching(restore, effects);
}
