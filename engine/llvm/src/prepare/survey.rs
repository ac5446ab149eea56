//! Measures what a request reaches, before anything is copied, to choose the options for preparing it.
//!
//! The walk follows each function that an instruction names, and each candidate of an indirect call.

use super::jumps::is_setjmp;
use crate::binding::{Module, Value};
use crate::calls::targets::{Targets, is_indirect, keys_of_call};
use crate::inspect::trace::named_in;
use crate::languages::jobs::Jobs;
use rustc_hash::FxHashSet;

/// A framework has more instructions than this, as the front end emits them, and more targets of calls through pointers.
const FRAMEWORK_SIZE: usize = 20_000;
const FRAMEWORK_TARGETS: usize = 32;

pub struct Survey {
    pub has_setjmp: bool,
    pub is_framework: bool,
    pub jobs: Jobs,
}

impl Survey {
    pub fn of(module: Module, targets: &Targets, root: Value) -> Survey {
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        let (mut size, mut keys, mut candidates) = (0, FxHashSet::default(), FxHashSet::default());
        while let Some(function) = pending.pop() {
            if !seen.insert(function) {
                continue;
            }
            for instruction in function.instructions() {
                size += 1;
                let constants = instruction.operands().filter(|operand| operand.is_constant());
                pending.extend(constants.flat_map(named_in).filter(|global| global.is_function()));
                if instruction.is_call() && is_indirect(instruction) {
                    let mut new = keys_of_call(module, instruction);
                    new.retain(|key| keys.insert(key.clone()));
                    pending.extend(targets.candidates(&new).into_iter().filter(|&it| candidates.insert(it)));
                }
            }
        }
        Survey {
            jobs: Jobs::find(module, |function| seen.contains(&function)),
            has_setjmp: seen.into_iter().any(is_setjmp),
            is_framework: size > FRAMEWORK_SIZE && candidates.len() > FRAMEWORK_TARGETS,
        }
    }
}
