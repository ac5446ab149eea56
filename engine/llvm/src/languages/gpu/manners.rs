//! Finds what a kernel does through each pointer among its arguments, so that the host only saves what is overwritten.
//!
//! A use that is not understood counts as any.

use crate::binding::{Module, Opcode, Value};
use crate::inspect::trace::{closure, object_of};
use crate::languages::gpu::registers::register_of;

/// An attribute of the kernel that reverses a launch, with the three numbers of `Needs::manners`.
const MANNERS: &str = "enzyme.manners";
const ANY: [bool; 3] = [true; 3];

/// `root` is prepared, and takes the block of the arguments.
pub fn note(module: Module, root: Value, kernel: Value) {
    let block = root.parameter(0);
    let is_address = |it: Value| it == block || it.is(Opcode::LLVMGetElementPtr);
    let mut masks = [0u64; 3];
    for load in closure([block], |it| if is_address(it) { it.users() } else { Vec::new() }) {
        if is_address(load) {
            continue;
        }
        let Some(start) = load.is(Opcode::LLVMLoad).then(|| object_of(module, load.operand(0)).1).flatten()
        else {
            return;
        };
        for word in start / 8..((start + module.size_of(load.ty()) as i64 + 7) / 8).min(64) {
            masks
                .iter_mut()
                .zip(manners_of(load))
                .for_each(|(mask, holds)| *mask |= u64::from(holds) << word);
        }
    }
    kernel.attributes().set_string(MANNERS, &masks.map(|mask| mask.to_string()).join(" "));
}

pub fn noted(kernel: Value) -> [u64; 3] {
    let text = kernel.attributes().string(MANNERS).unwrap_or_default();
    let mut masks = text.split(' ').map(str::parse);
    [(); 3].map(|()| masks.next().and_then(Result::ok).unwrap_or(u64::MAX))
}

fn manners_of(pointer: Value) -> [bool; 3] {
    let passes_on =
        |it: Value| it == pointer || !it.may_read() && !it.may_write() && !it.is(Opcode::LLVMICmp);
    let derived = closure([pointer], |it| it.users().into_iter().filter(|&user| passes_on(user)).collect());
    let of_use = |user: Value| match user.opcode() {
        Some(Opcode::LLVMLoad) => [true, false, false],
        Some(Opcode::LLVMStore) if !derived.contains(&user.operand(0)) => [false, true, false],
        Some(Opcode::LLVMAtomicRMW) if !derived.contains(&user.operand(1)) => [user.is_used(), true, false],
        Some(Opcode::LLVMGetElementPtr) => [false, false, !user.operands().skip(1).all(is_never_negative)],
        Some(Opcode::LLVMPHI | Opcode::LLVMSelect | Opcode::LLVMAddrSpaceCast) => [false; 3],
        Some(Opcode::LLVMICmp) => [false, false, !user.operand(1).is_zero()],
        _ if passes_on(user) => [false, false, true],
        _ => ANY,
    };
    let uses = derived.iter().flat_map(|it| it.users()).map(of_use);
    uses.fold([false; 3], |all, one| [0, 1, 2].map(|index| all[index] | one[index]))
}

/// Whether it is a sum of products of the launch's registers.
fn is_never_negative(index: Value) -> bool {
    use Opcode::*;
    let grows = |it: Value| {
        matches!(
            it.opcode(),
            Some(LLVMAdd | LLVMMul | LLVMShl | LLVMOr | LLVMSExt | LLVMZExt | LLVMTrunc | LLVMPHI)
        )
    };
    let parts = closure([index], |it| if grows(it) { it.operands().collect() } else { Vec::new() });
    parts
        .into_iter()
        .all(|it| grows(it) || register_of(it).is_some() || it.as_signed().is_some_and(|number| number >= 0))
}
