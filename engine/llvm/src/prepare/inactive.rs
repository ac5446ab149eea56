//! What an inactive function writes has no derivative, whatever stood there before.
//!
//! If its body is in sight and may overwrite floats, the derivative runs a *silent* copy, which stores and returns only
//! constants. Otherwise each array of floats that it is handed is compared before and after, where its size is known.

use super::Preparer;
use crate::binding::{Builder, Module, Opcode, Type, Value};
use crate::calls::{Callee, classify};
use crate::inspect::annotations::INACTIVE_CALL;
use crate::inspect::entries::Entry;
use crate::inspect::names::{demangle, starts_with_any};
use crate::inspect::trace::{closure, object_of};
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::ir::Op;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::rules::Math;

impl Preparer<'_> {
    pub(super) fn is_inactive(&self, call: Value) -> bool {
        call.attributes().string(INACTIVE_CALL).is_some()
            || call.called_function().is_some_and(|callee| self.annotations.inactive.contains(&callee))
    }

    /// What an inactive call should run in place of its callee.
    pub(super) fn silent_body(&mut self, call: Value) -> Option<Value> {
        let callee = followed_callee(call)?;
        if !self.silent.contains_key(&callee) {
            let reached =
                closure([callee], |it| it.calls().into_iter().filter_map(followed_callee).collect());
            let overwrites = |step: Value| written_address(step).is_some_and(|it| !is_local(self.module, it));
            if !reached.iter().any(|function| function.instructions().any(overwrites)) {
                return None;
            }
        }
        call.attributes().remove_string(INACTIVE_CALL);
        Some(self.silence(callee))
    }

    fn silence(&mut self, original: Value) -> Value {
        if let Some(&copy) = self.silent.get(&original) {
            return copy;
        }
        original.expand_computed_gotos();
        let (module, copy) = (self.module, original.clone_function());
        self.silent.insert(original, copy);
        for step in copy.instructions().collect::<Vec<_>>() {
            if step.is_call() {
                self.silence_call(step);
            } else if step.is(Opcode::LLVMStore) || (step.is(Opcode::LLVMRet) && step.operands().count() > 0)
            {
                step.set_operand(0, detached(self.runtime, &Builder::before(module, step), step.operand(0)));
            }
        }
        copy
    }

    fn silence_call(&mut self, call: Value) {
        match classify(call, &Default::default(), self.options.mode) {
            Callee::Body if let Some(callee) = followed_callee(call) => {
                if !self.annotations.behaviours.contains_key(&callee) {
                    call.set_callee(self.silence(callee));
                }
            }
            Callee::Op(Op::Copy(_), _)
                if !is_local(self.module, call.operand(0)) && !self.module.is_device() =>
            {
                let builder = Builder::before(self.module, call);
                let length = builder.int_cast(call.operand(2), self.module.int(64), false);
                builder
                    .call(self.runtime.routine("copy_values"), &[call.operand(0), call.operand(1), length]);
                call.erase();
            }
            Callee::External(Behaviour::Unknown { why: Opacity::NoBody, .. })
                if self.annotations.behaviours.contains_key(&call.callee())
                    || self.model_of(call, call.callee()).is_some() => {}
            Callee::Body | Callee::Rule | Callee::Hooked(_) | Callee::External(Behaviour::Unknown { .. }) => {
                call.attributes().set_string(INACTIVE_CALL, "");
            }
            _ => {}
        }
    }
}

/// Threads, jumps, requests and derivatives are best left as they are.
fn followed_callee(call: Value) -> Option<Value> {
    let is_in_the_way = |step: Value| match step.called_function() {
        Some(callee) => {
            Entry::of(callee).is_some()
                || callee.attributes().has("returns_twice")
                || callee.name().starts_with(PREFIX)
                || starts_with_any(&callee.name(), "__kmpc_ llvm.coro.")
        }
        None => {
            step.is(Opcode::LLVMAtomicRMW)
                || step.is(Opcode::LLVMAtomicCmpXchg)
                || step.is(Opcode::LLVMCallBr)
        }
    };
    call.called_function().filter(|callee| {
        !callee.is_declaration()
            && !callee.is_interposable()
            && !callee.value_type().is_variadic()
            && callee.value_type() == call.called_type()
            && !callee.instructions().any(is_in_the_way)
    })
}

/// Where the instruction may put a float.
fn written_address(step: Value) -> Option<Value> {
    if step.is(Opcode::LLVMStore) {
        return step.operand(0).ty().scalar().is_float().then(|| step.operand(1));
    }
    step.called_function()?.name().starts_with("llvm.mem").then(|| step.operand(0))
}

fn is_local(module: Module, address: Value) -> bool {
    object_of(module, address).0.is(Opcode::LLVMAlloca)
}

fn detached(runtime: &Runtime, builder: &Builder, value: Value) -> Value {
    match value.ty() {
        ty if ty.scalar().is_float() => runtime.call_mark(builder, Math::detach, &[value]),
        ty if ty.is_struct() => (0..ty.field_count()).fold(value, |record, index| {
            builder.insert_member(record, detached(runtime, builder, builder.extract(value, index)), index)
        }),
        _ => value,
    }
}

/// An array of floats that an inactive call may overwrite unseen.
pub struct Exposed {
    block: Value,
    element: Type,
}

/// The attribute of a call around which those are compared already.
const COMPARED: &str = "enzyme.compared";

impl Preparer<'_> {
    pub(super) fn exposed_by(&self, call: Value) -> Vec<Exposed> {
        let is_open = self.is_inactive(call)
            && call.may_write()
            && followed_callee(call).is_none()
            && call.attributes().string(COMPARED).is_none()
            && !self.module.is_device()
            && !self.options.has_views;
        if !is_open || only_takes_constants(call) {
            return Vec::new();
        }
        let mut blocks: Vec<Value> = call.arguments().map(|it| object_of(self.module, it).0).collect();
        blocks.dedup();
        let exposed = |block: Value| Some(Exposed { block, element: element_of(block)? });
        blocks
            .into_iter()
            .filter(|&block| self.factors_of_size(block).is_some())
            .filter_map(exposed)
            .collect()
    }

    fn factors_of_size(&self, block: Value) -> Option<Vec<Value>> {
        let size_of = |ty: Type| self.module.word(self.module.size_of(ty));
        if block.is_variable() {
            return (!block.is_read_only()).then(|| vec![size_of(block.value_type())]);
        } else if block.is(Opcode::LLVMAlloca) {
            return Some(vec![size_of(block.allocated_type()), block.operand(0)]);
        }
        match block.is_call().then(|| classify(block, self.annotations, self.options.mode))? {
            Callee::External(Behaviour::Allocate { size, .. }) => {
                Some(size.into_iter().map(|index| block.operand(index)).collect())
            }
            _ => None,
        }
    }

    pub(super) fn compare_around(&mut self, call: Value) {
        let (module, word) = (self.module, self.module.int(64));
        for Exposed { block, element } in self.exposed_by(call) {
            let builder = Builder::before(module, call);
            let factors = self.factors_of_size(block).into_iter().flatten();
            let size = factors.fold(word.int(1), |size, factor| {
                builder.binary(Opcode::LLVMMul, size, builder.int_cast(factor, word, false))
            });
            let old = builder.call(self.runtime.routine("passive_remember"), &[block, size]);
            let suffix = element.libm_suffix().expect("`element_of` has checked that");
            let builder = Builder::after(module, call);
            let detach =
                builder.call(self.runtime.routine(&format!("detach_changed{suffix}")), &[block, old, size]);
            builder.call(self.runtime.routine("passive_forget"), &[old]);
            detach.inline();
        }
        call.attributes().set_string(COMPARED, "");
    }
}

/// Only C++ shows that.
fn only_takes_constants(call: Value) -> bool {
    let name = call.called_function().map(|callee| demangle(&callee.name())).unwrap_or_default();
    let Some((_, parameters)) = name.rsplit_once('(') else { return false };
    let is_constant = |ty: &str| !ty.contains(['*', '&']) || ty.contains(" const*") || ty.contains(" const&");
    parameters.split(',').all(is_constant) && parameters.split(',').count() == call.argument_count() as usize
}

/// The one type of float as which the block is loaded and stored.
fn element_of(block: Value) -> Option<Type> {
    let is_derived = |user: &Value| user.is(Opcode::LLVMGetElementPtr) || user.is(Opcode::LLVMPHI);
    let addresses = closure([block], |address| address.users().into_iter().filter(is_derived).collect());
    let accessed = |user: Value| match user.opcode()? {
        Opcode::LLVMLoad => Some(user.ty().scalar()),
        Opcode::LLVMStore if addresses.contains(&user.operand(1)) => Some(user.operand(0).ty().scalar()),
        _ => None,
    };
    let mut types = addresses.iter().flat_map(|address| address.users()).filter_map(accessed);
    types.next().filter(|&first| first.libm_suffix().is_some() && types.all(|ty| ty == first))
}
