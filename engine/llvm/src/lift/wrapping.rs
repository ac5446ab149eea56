//! Whether a narrow integer's arithmetic may have wrapped around, which shows once it is widened.
//!
//! The search goes back through sums, multiples and phis, and any of those that lacks LLVM's flag against wrapping may
//! have wrapped. Other values end the search, since the engine's affine forms do not look into them either.

use crate::binding::{Opcode, Value};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
enum Sign {
    Signed,
    Unsigned,
}

/// Whether the instruction widens such an integer, indexes by one, or compares one.
pub fn may_show_in(instruction: Value) -> bool {
    let is_narrow = |index: &Value| index.ty().is_integer() && index.ty().bits() < 64;
    match instruction.opcode() {
        Some(Opcode::LLVMSExt) => may_wrap(instruction.operand(0), Sign::Signed),
        Some(Opcode::LLVMZExt) => {
            let narrow = instruction.operand(0);
            may_wrap(narrow, Sign::Unsigned)
                && (!instruction.is_never_negative() || may_wrap(narrow, Sign::Signed))
        }
        Some(Opcode::LLVMGetElementPtr) => {
            instruction.operands().skip(1).filter(is_narrow).any(|index| may_wrap(index, Sign::Signed))
        }
        Some(Opcode::LLVMICmp) => {
            instruction.operands().filter(is_narrow).any(|side| may_wrap(side, Sign::Signed))
        }
        _ => false,
    }
}

/// Looks at the sums and multiples that lead to the integer.
fn may_wrap(integer: Value, sign: Sign) -> bool {
    use Opcode::*;
    let (mut pending, mut seen) = (vec![integer], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if value.is_constant() || !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc) => {
                let is_exact = match sign {
                    Sign::Signed => value.has_no_signed_wrap(),
                    Sign::Unsigned => value.has_no_unsigned_wrap(),
                };
                if !is_exact {
                    return true;
                }
                pending.extend(value.operands());
            }
            Some(LLVMPHI | LLVMFreeze | LLVMXor) => pending.extend(value.operands()),
            _ => {}
        }
    }
    false
}
