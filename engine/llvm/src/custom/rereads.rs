//! Finds out what the reverse half of a rule reads through a pointer to the primal's memory, by following its uses.
//!
//! A few bytes that it always reads are copied onto the tape. Where the uses cannot be followed, it may read anything.

use crate::binding::{Module, Opcode, PassManager, Value};
use crate::inspect::trace::object_of;

/// More bytes than these are not copied for each call.
const LARGEST_COPY: u64 = 512;
/// How many calls are followed within one another.
const DEEPEST: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reread {
    Nothing,
    /// It always loads numbers from within so many bytes, and does nothing else with the pointer.
    Start(u64),
    Anything,
}

pub fn through(module: Module, passes: &PassManager, function: Value, parameter: u32) -> Reread {
    Reader { module, passes }.parameter(function, parameter, 0)
}

struct Reader<'r> {
    module: Module,
    passes: &'r PassManager,
}

impl Reader<'_> {
    fn parameter(&self, function: Value, index: u32, depth: usize) -> Reread {
        if function.is_declaration() || depth > DEEPEST || index >= function.parameter_count() {
            return Reread::Anything;
        }
        let copy = function.clone_function();
        copy.attributes().remove(&["optnone"]);
        self.passes.run(copy, "sroa");
        let reread = match self.pointer(copy.parameter(index), depth) {
            (Reread::Start(_), true) => Reread::Anything,
            (reread, _) => reread,
        };
        copy.delete_body();
        copy.delete();
        reread
    }

    /// Also returns whether the pointer is used in any other way.
    fn pointer(&self, pointer: Value, depth: usize) -> (Reread, bool) {
        let of_user = |user: Value| match user.opcode() {
            Some(Opcode::LLVMGetElementPtr) => self.pointer(user, depth),
            Some(Opcode::LLVMLoad) => (self.load(user), false),
            Some(Opcode::LLVMStore) if user.operand(0) != pointer => (Reread::Nothing, true),
            Some(Opcode::LLVMICmp) => (Reread::Nothing, true),
            Some(Opcode::LLVMCall | Opcode::LLVMInvoke) => {
                let reads = |(index, argument): (u32, Value)| {
                    argument == pointer
                        && user.called_function().is_none_or(|callee| {
                            let is_written = index == 0 && callee.name().starts_with("llvm.mem");
                            !is_written && self.parameter(callee, index, depth + 1) != Reread::Nothing
                        })
                };
                (
                    if (0..).zip(user.arguments()).any(reads) { Reread::Anything } else { Reread::Nothing },
                    true,
                )
            }
            _ => (Reread::Anything, true),
        };
        let uses = pointer.users().into_iter().map(of_user);
        uses.fold((Reread::Nothing, false), |all, one| (all.0.max(one.0), all.1 || one.1))
    }

    fn load(&self, load: Value) -> Reread {
        let is_certain = load.block().function().first_block() == Some(load.block());
        let is_number = load.ty().scalar().is_float() || load.ty().is_integer();
        let offset = object_of(self.module, load.operand(0)).1.and_then(|it| u64::try_from(it).ok());
        match offset.map(|offset| offset + self.module.size_of(load.ty())) {
            Some(end) if is_certain && is_number && end <= LARGEST_COPY && load.align() <= 8 => {
                Reread::Start(end)
            }
            _ => Reread::Anything,
        }
    }
}
