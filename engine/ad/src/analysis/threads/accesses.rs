//! What both provers know about the loads and stores of one function.

use super::phases::Phases;
use crate::flow::affine::{Affine, Forms};
use crate::flow::{Flow, Scope};
use crate::ir::{Access, Function, Op, Value};

pub(super) struct Accesses<'f> {
    pub forms: Forms<'f>,
    pub phases: Phases<'f>,
    stores: Vec<Value>,
}

impl<'f> Accesses<'f> {
    pub fn new(function: &'f Function, flow: &'f Flow) -> Self {
        let instructions = flow.instructions_in(function, Scope::BODY);
        let stores = instructions.filter(|&value| matches!(function[value].op, Op::Store(_))).collect();
        Accesses { forms: Forms { function, flow }, phases: Phases::new(function), stores }
    }

    /// The pointer of a load or a store.
    pub fn address(&self, access: Value) -> Value {
        let inst = &self.forms.function[access];
        if let Op::Store(_) = inst.op { inst.args[1] } else { inst.args[0] }
    }

    /// The affine form of the address of a load or a store, and how many bytes the access covers.
    fn extent(&self, access: Value) -> (Affine, i64) {
        let function = self.forms.function;
        let moved = if let Op::Store(_) = function[access].op { function[access].args[0] } else { access };
        (self.forms.of(self.address(access)), function[moved].ty.size() as i64)
    }

    /// The form of the address and the size, if the instruction is a load. Nothing is proved about any other
    /// read.
    pub fn extent_of_load(&self, read: Value) -> Option<(Affine, i64)> {
        matches!(self.forms.function[read].op, Op::Load(_)).then(|| self.extent(read))
    }

    /// Whether the instruction is a load whose bytes the same thread goes on to overwrite, as in `x[i] += y`.
    /// Any other thread that accessed them meanwhile would race in the primal, so such a load is private.
    pub fn is_updated(&self, read: Value) -> bool {
        self.stores.iter().any(|&store| self.is_update(read, store))
    }

    /// Whether the store always follows the load, to the same bytes, with no call between them that could
    /// synchronise.
    pub fn is_update(&self, load: Value, store: Value) -> bool {
        let Forms { function, flow } = self.forms;
        let between = flow.position(load)..flow.position(store);
        let is_call_between = |value: Value| {
            between.contains(&flow.position(value))
                && matches!(function[value].op, Op::Call(_) | Op::External(_))
                && !function[value].op.is_pure()
        };
        !between.is_empty()
            && matches!(function[load].op, Op::Load(Access { ordered: false, .. }))
            && matches!(function[store].op, Op::Store(Access { ordered: false, .. }))
            && flow.scope(load) == flow.scope(store)
            && flow.always_leads(function, flow.block_of(load), flow.block_of(store))
            && self.extent(load) == self.extent(store)
            && !flow.instructions_in(function, flow.scope(load)).any(is_call_between)
    }
}
