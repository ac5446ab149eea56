//! Indirect call promotion: turns a call through a pointer into a choice among the functions that it may lead to.
//!
//! The pointer is compared with a few candidates in turn. Among more, it is looked up in a table, and its index goes
//! to a *dispatcher*: a tree of switches that all calls with the same candidates share. So the code grows with the
//! number of calls plus that of targets, and not with their product.
//!
//! The call itself remains for any other target. If a derivative would flow through that, the engine makes the program
//! stop there.

use super::Preparer;
use crate::binding::IntPredicate;
use crate::binding::{Builder, Opcode, Type, Value};
use crate::calls::targets::{
    evident_targets, is_indirect, is_other_target, keys_of_call, mark_as_other_target,
};
use rustc_hash::FxHashMap;

/// The attribute of a dispatcher, which is never inlined.
pub const DISPATCHER: &str = "enzyme.dispatcher";
/// Up to so many candidates get a call each, which can be inlined and analysed apart.
const MOST_COMPARED: usize = 8;
const MOST_COMPARED_IN_FRAMEWORK: usize = 2;
/// The most cases of one switch.
const FAN_OUT: usize = 64;

#[derive(Clone, Copy)]
pub struct Table {
    targets: Value,
    count: Value,
    /// The hash table that `passive_find_target` fills as it meets targets.
    slots: Value,
    dispatcher: Value,
}

/// By the keys of their calls.
pub type Tables = FxHashMap<Vec<String>, Table>;

impl Preparer<'_> {
    /// Returns whether there are new direct calls.
    pub(super) fn promote_calls(&mut self, function: Value) -> bool {
        let mut promoted = false;
        for call in function.calls().into_iter().filter(|&call| is_indirect(call) && !is_other_target(call)) {
            let keys = keys_of_call(self.module, call);
            let evident = evident_targets(call);
            let table = if evident.is_none() { self.table_for(call.called_type(), &keys) } else { None };
            if let Some(table) = table {
                let builder = Builder::before(self.module, call);
                let find = self.runtime.routine("passive_find_target");
                let index = builder.call(find, &[call.callee(), table.targets, table.count, table.slots]);
                let is_known = builder.compare_ints(IntPredicate::LLVMIntULT, index, table.count);
                call.call_instead(is_known, table.dispatcher, index);
            } else {
                let candidates = evident.unwrap_or_else(|| self.targets.candidates(&keys));
                if candidates.is_empty() {
                    continue;
                }
                for candidate in candidates {
                    call.call_directly_if_callee_is(candidate);
                }
            }
            mark_as_other_target(call, &keys);
            promoted = true;
        }
        promoted
    }

    /// Absent if the candidates are better compared one by one.
    fn table_for(&mut self, ty: Type, keys: &[String]) -> Option<Table> {
        if let Some(&known) = self.tables.get(keys) {
            return Some(known);
        }
        let (module, candidates) = (self.module, self.targets.candidates(keys));
        let most_compared =
            if self.options.is_framework { MOST_COMPARED_IN_FRAMEWORK } else { MOST_COMPARED };
        if candidates.len() <= most_compared || self.inlines_everything() || ty.is_variadic() {
            return None;
        }
        let count = candidates.len() as u64;
        let table = Table {
            targets: module.add_constant("__enzyme_targets", Value::array_of(module.pointer(0), &candidates)),
            count: module.word(count),
            slots: module.add_variable("__enzyme_slots", module.int(32).array(2 * count)),
            dispatcher: self.dispatcher(ty, &candidates, 0),
        };
        Some(*self.tables.entry(keys.to_vec()).or_insert(table))
    }

    /// The dispatcher takes the call's arguments, and then an index into the table. These candidates start at `first`.
    fn dispatcher(&self, ty: Type, candidates: &[Value], first: usize) -> Value {
        let module = self.module;
        let with_index = ty.result().function(&[ty.parameters(), vec![module.int(64)]].concat());
        let (function, builder) = Builder::function(module, "dispatch", with_index, candidates[0]);
        function.attributes().remove(&["nounwind"]);
        function.attributes().set_string(DISPATCHER, "");
        let arguments: Vec<Value> = function.parameters().collect();
        let (&index, passed) = arguments.split_last().expect("it takes an index");

        let mut group_size = 1;
        while group_size * FAN_OUT < candidates.len() {
            group_size *= FAN_OUT;
        }
        let own = builder.binary(Opcode::LLVMSub, index, module.word(first as u64));
        let choice = builder.binary(Opcode::LLVMUDiv, own, module.word(group_size as u64));
        let cases: Vec<_> =
            candidates.chunks(group_size).map(|group| (group, function.add_block())).collect();
        let switch = builder.switch(choice, cases[0].1, cases.len() as u32);
        for (number, &(group, block)) in cases.iter().enumerate() {
            if number > 0 {
                switch.add_case(module.word(number as u64), block);
            }
            builder.move_to(block);
            let call = match group {
                &[target] => builder.call(target, passed),
                _ => builder.call(self.dispatcher(ty, group, first + number * group_size), &arguments),
            };
            call.take_convention_of(call.callee());
            builder.ret_result_of(call);
        }
        function
    }
}
