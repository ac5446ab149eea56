//! Turns a call of the runtime that starts a team into a plain call.
//!
//! The front ends pass every shared variable by address, and flang puts the addresses into a record. A variable that
//! the region only reads is passed by value instead, so its loops have known counts and its pointers stay in registers.
//! A variable with any use that is not understood stays in memory.

use super::is_fork;
use crate::binding::{Builder, Module, Opcode, Value};
use crate::inspect::trace::object_of;
use crate::runtime::Runtime;

/// A call of a region's function: by the runtime, or directly where a clause asks for one thread.
pub struct Entry {
    pub call: Value,
    /// A simplified copy of the function.
    body: Value,
    /// The record that holds the captures, if there is one.
    record: Option<Value>,
    captures: Vec<Capture>,
}

struct Capture {
    outer: Value,
    /// What hands it on, and the values that it arrives as.
    user: Value,
    inner: Vec<Value>,
    offset: u64,
}

/// The address, and those at fixed offsets from it.
fn fields(address: Value) -> impl Iterator<Item = Value> {
    address.users().into_iter().filter(|user| user.is(Opcode::LLVMGetElementPtr)).chain([address])
}

impl Entry {
    pub fn of(module: Module, call: Value, simplify: &mut impl FnMut(Value) -> Value) -> Option<Entry> {
        let function = if is_fork(call) { call.operand(2) } else { call.called_function()? };
        let name = function.name();
        if !is_fork(call) && !name.contains(".omp_outlined") {
            return None;
        }
        let body = simplify(function);
        let skipped = call.argument_count().checked_sub(body.parameter_count().checked_sub(2)?)?;
        let passed: Vec<(Value, Value)> =
            call.arguments().skip(skipped as usize).zip(body.parameters().skip(2)).collect();
        let offset = |address: Value| object_of(module, address).1.unwrap_or(-1) as u64;
        if let [(record, inner)] = passed[..]
            && name.contains("..omp_par")
            && record.is(Opcode::LLVMAlloca)
        {
            let loads = fields(inner).flat_map(Value::users).filter(|user| user.is(Opcode::LLVMLoad));
            let loads: Vec<Value> = loads.collect();
            let capture = |store: Value| {
                let at = offset(store.operand(1));
                let inner = loads.iter().copied().filter(|load| offset(load.operand(0)) == at).collect();
                Capture { outer: store.operand(0), user: store, inner, offset: at }
            };
            let stores = fields(record).flat_map(Value::users).filter(|user| user.is(Opcode::LLVMStore));
            return Some(Entry { call, body, record: Some(record), captures: stores.map(capture).collect() });
        }
        let capture = |(outer, inner)| Capture { outer, user: call, inner: vec![inner], offset: 0 };
        Some(Entry { call, body, record: None, captures: passed.into_iter().map(capture).collect() })
    }

    /// Whether the variable cannot change while this region runs: it is not written there, and has no other name.
    fn only_reads(&self, variable: Value, all: &[Entry]) -> bool {
        let is_access = |user: Value, address: Value, may_write: bool| match user.opcode() {
            Some(Opcode::LLVMLoad) => !user.is_volatile() && !user.is_atomic(),
            Some(Opcode::LLVMStore) => may_write && user.operand(0) != address,
            _ => may_write && user.calls_name_starting("llvm.lifetime"),
        };
        let is_harmless = |user: Value| {
            let of_entry = |entry: &Entry| {
                let captures =
                    entry.captures.iter().filter(|capture| (capture.user, capture.outer) == (user, variable));
                let (inner, may_write) =
                    (captures.flat_map(|capture| &capture.inner), entry.call != self.call);
                entry.captures.iter().any(|capture| capture.user == user)
                    && inner
                        .into_iter()
                        .all(|&it| it.users().into_iter().all(|user| is_access(user, it, may_write)))
            };
            is_access(user, variable, true) || all.iter().any(of_entry)
        };
        let is_scalar = |ty: crate::binding::Type| ty.is_pointer() || ty.is_integer() || ty.is_float();
        variable.is(Opcode::LLVMAlloca)
            && is_scalar(variable.allocated_type())
            && variable.operand(0).as_int() == Some(1)
            && variable.users().into_iter().all(is_harmless)
    }

    /// For each capture, whether it can be passed by value. Absent if the call starts no team.
    pub fn plan(&self, all: &[Entry]) -> Option<Vec<bool>> {
        is_fork(self.call)
            .then(|| self.captures.iter().map(|capture| self.only_reads(capture.outer, all)).collect())
    }

    /// Replaces the call, and returns the new one. Unless that is `alone`, it stands for a whole team's calls.
    pub fn rewrite(&self, module: Module, runtime: &Runtime, by_value: &[bool], is_alone: bool) -> Value {
        let builder = Builder::before(module, self.call);
        let pass = |(capture, &is_copied): (&Capture, &bool)| {
            if is_copied {
                builder.load(capture.outer.allocated_type(), capture.outer)
            } else {
                capture.outer
            }
        };
        let operands: Vec<Value> = self.captures.iter().zip(by_value).map(pass).collect();
        let function = self.region(module, runtime, &operands, by_value);
        if is_alone {
            builder.call(runtime.routine("passive_begin_alone"), &[]);
        } else if self.call.callee().name().ends_with("_if") {
            builder.call(runtime.routine("passive_fork_only_if"), &[self.call.operand(3)]);
        }
        let call = builder.call(function, &operands);
        if is_alone {
            builder.call(runtime.routine("passive_end_alone"), &[]);
        }
        self.call.erase_call();
        call
    }

    fn region(&self, module: Module, runtime: &Runtime, operands: &[Value], by_value: &[bool]) -> Value {
        let around = self.call.block().function();
        let ty = module.void().function(&operands.iter().map(|operand| operand.ty()).collect::<Vec<_>>());
        let name = format!("{}.region", self.call.operand(2).name());
        let (function, builder) = Builder::function(module, &name, ty, around);
        function.attributes().add(&["nounwind"]);
        builder.stand_at(self.call.location());
        let spill = |value: Value| builder.store(value, builder.alloca(value.ty())).operand(1);
        let restore = |(value, &is_copied): (Value, &bool)| if is_copied { spill(value) } else { value };
        let mut captures: Vec<Value> = function.parameters().zip(by_value).map(restore).collect();
        if let Some(record) = self.record {
            let record = builder.alloca(record.allocated_type());
            for (value, capture) in captures.drain(..).zip(&self.captures) {
                builder.store(value, builder.offset(record, capture.offset));
            }
            captures.push(record);
        }
        let threads =
            [builder.call(runtime.routine("passive_thread"), &[]), module.int(32).zero()].map(spill);
        let call = builder.call(self.body, &[&threads, &captures[..]].concat());
        builder.ret(None);
        call.inline();
        function
    }
}
