//! The worklist of a link: the globals and the calls through pointers that its requests have reached so far.

use crate::binding::{Module, Value};
use crate::calls::targets::{is_indirect, keys_of_call};
use crate::calls::{Callee, classify};
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::Entry;
use crate::inspect::trace::{named_in, source_of};
use crate::request::keys_of_unknown_subject;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::request::Mode;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// Merging replaces declarations, so a global is held by its name.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reached {
    pub name: String,
    /// False for a library function whose effects are known. Another file may still annotate that.
    pub needs_definition: bool,
}

#[derive(Default)]
pub struct Frontier {
    seen: FxHashSet<Reached>,
    pub pending: Vec<Reached>,
    /// The keys of each call.
    pub indirect_calls: BTreeSet<Vec<String>>,
}

impl Frontier {
    pub fn add(&mut self, global: Value, needs_definition: bool) {
        let reached = Reached { name: global.name().into_owned(), needs_definition };
        if self.seen.insert(reached.clone()) {
            self.pending.push(reached);
        }
    }

    pub fn has_reached(&self, global: Value) -> bool {
        let as_seen = |needs_definition| Reached { name: global.name().into_owned(), needs_definition };
        self.seen.contains(&as_seen(true)) || self.seen.contains(&as_seen(false))
    }

    pub fn add_body(&mut self, module: Module, function: Value) {
        for instruction in function.instructions() {
            self.add_instruction(module, instruction);
        }
    }

    pub fn add_instruction(&mut self, module: Module, instruction: Value) {
        // A call's last operand is its callee.
        let count = instruction.operands().count() - usize::from(instruction.is_call());
        for global in
            instruction.operands().take(count).filter(|operand| operand.is_constant()).flat_map(named_in)
        {
            self.add(global, true);
        }
        match instruction.called_function() {
            Some(entry) if Entry::of(entry).is_some() => {
                self.indirect_calls.extend(keys_of_unknown_subject(module, instruction));
                for global in instruction.arguments().map(source_of).filter(|operand| operand.is_global()) {
                    self.add(global, true);
                }
            }
            Some(callee) => {
                let is_unknown = matches!(
                    classify(instruction, &Annotations::default(), Mode::Reverse),
                    Callee::Body | Callee::External(Behaviour::Unknown { why: Opacity::NoBody, .. })
                );
                self.add(callee, is_unknown || !callee.is_declaration());
            }
            None if instruction.is_call() && is_indirect(instruction) => {
                self.indirect_calls.insert(keys_of_call(module, instruction));
            }
            None => {}
        }
    }
}
