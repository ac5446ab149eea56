//! One view of the three instructions that write memory: stores, copies and fills.

use crate::ir::{Access, Function, Inst, Op, Space, Value};

pub struct Write {
    pub address: Value,
    pub length: Length,
}

/// A number of bytes.
pub enum Length {
    /// The size of the stored type.
    Static(u64),
    /// The operand of a copy or a fill, which is an integer of any width.
    Operand(Value),
}

impl Write {
    /// Absent unless the instruction is a store, a copy or a fill.
    pub fn of(function: &Function, value: Value) -> Option<Write> {
        let Inst { op, args, .. } = &function[value];
        match op {
            Op::Store(_) => {
                Some(Write { address: args[1], length: Length::Static(function[args[0]].ty.size()) })
            }
            Op::Copy(_) | Op::Fill => Some(Write { address: args[0], length: Length::Operand(args[2]) }),
            _ => None,
        }
    }
}

/// Whether the instruction only writes primal memory, and is neither volatile nor atomic.
pub fn is_plain_primal_write(inst: &Inst) -> bool {
    matches!(inst.op, Op::Store(Access { ordered: false, .. }) | Op::Copy(_) | Op::Fill)
        && inst.effects.space == Space::Primal
}
