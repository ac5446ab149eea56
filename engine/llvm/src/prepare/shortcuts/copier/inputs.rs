//! Defines, within the copy of a tie's arms, the values that they use from before the tie.
//!
//! Most are handed in through a record. A float that is computed from others is computed again, so that all shift
//! together, and one that lies in memory too shifts as that memory does. The tied values themselves never shift.

use super::{Copier, is_local};
use crate::binding::{Opcode, Type, Value};
use crate::inspect::trace::{closure, object_of};
use crate::prepare::Preparer;
use crate::prepare::shortcuts::ties::{Tie, inputs_of_formula, nearest};
use rustc_hash::FxHashSet;

/// What the arms and their results use, other than the arms' own instructions, which are `inner`.
fn live_in(tie: &Tie, inner: &FxHashSet<Value>) -> Vec<Value> {
    let mut used = Vec::new();
    for instruction in tie.instructions().chain(tie.results.iter().copied()) {
        if instruction.is(Opcode::LLVMPHI) {
            used.extend(tie.incoming_from_arms(instruction));
        } else if instruction == tie.choice {
            // The trial supplies the condition of a select.
            used.extend(instruction.operands().skip(1));
        } else {
            used.extend(instruction.operands());
        }
    }
    let mut seen = FxHashSet::default();
    used.retain(|&value| is_local(value) && !inner.contains(&value) && seen.insert(value));
    used
}

/// The floats to compute again: those among `used` and their operands that are neither tied nor in memory.
fn recomputed_floats(preparer: &Preparer, tie: &Tie, used: &[Value], tied: &[Value]) -> Vec<Value> {
    let operands = |value: Value| {
        inputs_of_formula(preparer, value).filter(|_| !tied.contains(&value) && tie.place_of(value).is_none())
    };
    let floats = used.iter().copied().filter(|value| value.ty().scalar().is_float()).collect();
    let mut recomputed = nearest(floats, |value| operands(value).unwrap_or_default());
    recomputed.retain(|&value| operands(value).is_some());
    recomputed
}

/// Whether the variable holds nothing for the arms when they start, so that the copy can have its own.
fn is_scratch(tie: &Tie, inner: &FxHashSet<Value>, variable: Value) -> bool {
    let starts_in_arms =
        |user: &Value| inner.contains(user) && user.calls_name_starting("llvm.lifetime.start");
    if variable.users().iter().any(starts_in_arms) {
        return true;
    }
    let addresses = closure([variable], |address| {
        address.users().into_iter().filter(|user| user.is(Opcode::LLVMGetElementPtr)).collect()
    });
    let mut users = addresses.iter().flat_map(|address| address.users());
    users.all(|user| inner.contains(&user) || addresses.contains(&user))
        && !tie.graph.is_in_loop(tie.choice.block())
}

impl Copier<'_, '_> {
    /// Returns the values that must be handed in through the record, with their types.
    pub(super) fn take_inputs(&mut self, tie: &Tie, record: Value) -> (Vec<Value>, Vec<Type>) {
        let module = self.module;
        let inner: FxHashSet<Value> = tie.instructions().collect();
        let used = live_in(tie, &inner);
        let tied = tie.tied_values(self.preparer);
        let formulas = recomputed_floats(self.preparer, tie, &used, &tied);

        let (mut inputs, mut types) = (Vec::new(), Vec::new());
        let mut take = |copier: &Self, value: Value| {
            inputs.push(value);
            types.push(value.ty());
            let offset = module.offset_of(module.record(&types), types.len() as u32 - 1);
            copier.builder.load(value.ty(), copier.builder.offset(record, offset))
        };

        let (mut pending, mut visited): (Vec<Value>, FxHashSet<Value>) =
            (used.into_iter().rev().collect(), FxHashSet::default());
        let mut pins = tied.iter().filter_map(|&it| tie.place_of(it)).collect::<Vec<_>>();
        pins.dedup();
        for address in pins {
            self.run("pin", &[take(self, address)]);
        }
        // Depth first, so that the operands of a repeated instruction are defined before it.
        while let Some(&value) = pending.last() {
            let base = object_of(module, value).0;
            let is_own =
                base.is(Opcode::LLVMAlloca) && base.operand(0).is_constant() && is_scratch(tie, &inner, base);
            let is_repeated = formulas.contains(&value)
                || (is_own && (value == base || value.is(Opcode::LLVMGetElementPtr)));
            if is_repeated && visited.insert(value) {
                pending.extend(value.operands().filter(|&it| is_local(it)));
                continue;
            }
            pending.pop();
            if self.values.contains_key(&value) {
                continue;
            }
            let copy = if is_repeated {
                self.repeat(value)
            } else if value.ty().scalar().is_float() && !tied.contains(&value) {
                let given = take(self, value);
                // Any address will do for a value that has none.
                let nowhere = module.word(64 * (self.values.len() as u64 + 1));
                let place = match tie.place_of(value) {
                    Some(place) => take(self, place),
                    None => self.builder.cast(Opcode::LLVMIntToPtr, nowhere, module.pointer(0)),
                };
                self.shifted(given, place, Opcode::LLVMFAdd)
            } else {
                take(self, value)
            };
            self.values.insert(value, copy);
        }
        (inputs, types)
    }
}
