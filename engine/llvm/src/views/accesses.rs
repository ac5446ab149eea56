//! Turns the loads and stores through a view into calls of its callbacks.
//!
//! Every call that takes the view is inlined first, so that each pointer into the view comes from it by indexing, phis
//! and selects alone. A use of such a pointer that is no access, and that could lead to one, is an obstacle.

use super::callbacks::{View, is_hint, is_zero};
use super::{DEEPEST, Obstacle, Resolver, views_in};
use crate::binding::{Builder, IntPredicate, Opcode, Type, Value};
use crate::inspect::trace::object_of;
use enzyme_cc_ad::sparse::ViewKind;
use rustc_hash::FxHashSet;

/// A view's address is a multiple of this, and so is no address of memory.
const SPACING: u64 = 1 << 48;

/// A fill or a copy of up to this many elements needs no loop.
const LONGEST_UNROLLED: u128 = 16;

/// A load or a store through a view.
struct Access {
    instruction: Value,
    pointer: Value,
    callback: Value,
}

/// The roots, and all that `follows` leads to from a member and its user, in the order in which they are found.
fn closure(roots: Vec<Value>, follows: impl Fn(Value, Value) -> Option<Value>) -> Vec<Value> {
    let mut seen = FxHashSet::from_iter(roots.iter().copied());
    let (mut found, mut next) = (roots, 0);
    while let Some(&value) = found.get(next) {
        let reached = value.users().into_iter().filter_map(|user| follows(value, user));
        found.extend(reached.filter(|&reached| seen.insert(reached)));
        next += 1;
    }
    found
}

/// Whether the instruction gives a pointer into the same memory as its operand.
fn is_derived(user: Value) -> bool {
    use Opcode::*;
    matches!(user.opcode(), Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze))
}

fn pointers_into(view: Value) -> Vec<Value> {
    closure(vec![view], |_, user| is_derived(user).then_some(user))
}

/// Whether it is a phi or a select that may choose something other than one of these pointers, or null.
fn is_mixed(pointer: Value, pointers: &[Value]) -> bool {
    let first_choice = match pointer.opcode() {
        Some(Opcode::LLVMPHI) => 0,
        Some(Opcode::LLVMSelect) => 1,
        _ => return false,
    };
    pointer.operands().skip(first_choice).any(|choice| !pointers.contains(&choice) && !is_zero(choice))
}

fn calls_intrinsic(instruction: Value, start: &str) -> bool {
    instruction.called_function().is_some_and(|callee| callee.name().starts_with(start))
}

/// Where it can, this adds up the indices: LLVM would not see that the view's own address, `start`, cancels.
fn offset_of(builder: &Builder, pointer: Value, view: Value, start: Value) -> Value {
    let as_number = |pointer| builder.cast(Opcode::LLVMPtrToInt, pointer, start.ty());
    if pointer == view {
        return start.ty().zero();
    }
    if !pointer.is(Opcode::LLVMGetElementPtr) {
        return builder.binary(Opcode::LLVMSub, as_number(pointer), start);
    }
    let step = pointer.copy();
    step.set_operand(0, pointer.ty().zero());
    step.set_wrap_flags(0);
    let earlier = offset_of(builder, pointer.operand(0), view, start);
    builder.binary(Opcode::LLVMAdd, earlier, as_number(builder.insert(step)))
}

impl Resolver<'_> {
    /// Inlines the calls that take a view, or a variable that holds one.
    pub(super) fn expose(&self, function: Value) {
        for _ in 0..DEEPEST {
            self.optimise(function, "sroa,instsimplify");
            let reached = closure(views_in(function), |value, user| match user.opcode() {
                Some(Opcode::LLVMStore) if user.operand(0) == value => {
                    let (holder, _) = object_of(self.module, user.operand(1));
                    holder.is(Opcode::LLVMAlloca).then_some(holder)
                }
                Some(Opcode::LLVMInsertValue) => Some(user),
                _ => is_derived(user).then_some(user),
            });
            let reached: FxHashSet<Value> = reached.into_iter().collect();
            let mut calls = function.calls();
            calls.retain(|call| call.arguments().any(|argument| reached.contains(&argument)));
            if !self.inline_all(calls) {
                return;
            }
        }
    }

    /// Puts calls in place of the accesses through a view, and an address that depends on `number` in place of `call`.
    pub(super) fn redirect(&self, call: Value, view: &View, number: usize) -> Result<(), Obstacle> {
        let users = || pointers_into(call).into_iter().flat_map(Value::users);
        while let Some(bulk) = users().find(|&user| calls_intrinsic(user, "llvm.mem")) {
            self.spell_out(bulk, view.element)?;
        }
        let pointers = pointers_into(call);
        let mut accesses = Vec::new();
        for &pointer in &pointers {
            if is_mixed(pointer, &pointers) {
                let message = "this pointer is a view at one time, and not at another";
                return Err(Obstacle::new(pointer, message, "use one view"));
            }
            for user in pointer.users().into_iter().filter(|&user| !is_derived(user)) {
                accesses.extend(self.access(view, pointer, user)?);
            }
        }

        let start = self.module.word((number as u64 + 1) * SPACING);
        for access in accesses {
            let builder = Builder::before(self.module, access.instruction);
            self.call_for_lanes(&builder, view, &access, offset_of(&builder, access.pointer, call, start));
        }
        let builder = Builder::before(self.module, call);
        if view.kind == ViewKind::Unit && self.wants_inversion(view) {
            builder.call(view.anchor, &view.extras);
        }
        call.replace_with(builder.cast(Opcode::LLVMIntToPtr, start, call.ty()));
        call.erase_call();
        Ok(())
    }

    /// Returns nothing for a use of the pointer that needs no callback.
    fn access(&self, view: &View, pointer: Value, user: Value) -> Result<Option<Access>, Obstacle> {
        use Opcode::*;
        let may_become_pointer =
            |number: Value| number.users().iter().any(|it| it.is(LLVMIntToPtr) || it.is(LLVMStore));
        let (ty, callback, leading) = match user.opcode() {
            Some(LLVMLoad) => (user.ty(), view.load, "an offset"),
            Some(LLVMStore) if user.operand(0) != pointer => {
                (user.operand(0).ty(), view.store, "a value, an offset")
            }
            Some(LLVMICmp) => return Ok(None),
            Some(LLVMPtrToInt) if !may_become_pointer(user) => return Ok(None),
            Some(LLVMCall | LLVMInvoke) if is_hint(user) => return Ok(None),
            _ => {
                let remedy =
                    "keep it in local variables, and pass it only to functions whose bodies are visible";
                return Err(Obstacle::new(user, "a view cannot be followed from here", remedy));
            }
        };
        let [size, element] = [ty, view.element].map(|ty| self.module.size_of(ty));
        let is_alike = ty.scalar() == view.element || (ty.scalar().is_integer() && size % element == 0);
        if !is_alike || user.is_atomic() {
            let message = "this access does not fit the type of the view's callbacks";
            return Err(Obstacle::new(user, message, "use that type"));
        }
        let Some(callback) = callback else {
            let remedy = format!("give it as parameters {leading}, and then the view's other operands");
            return Err(Obstacle::new(user, "the view's callback does not fit this access", remedy));
        };
        Ok(Some(Access { instruction: user, pointer, callback }))
    }

    /// Puts one call for each element in place of the access, whose first element is at `offset`.
    fn call_for_lanes(&self, builder: &Builder, view: &View, access: &Access, offset: Value) {
        let (module, instruction) = (self.module, access.instruction);
        let is_store = instruction.is(Opcode::LLVMStore);
        let ty = if is_store { instruction.operand(0).ty() } else { instruction.ty() };
        let size = module.size_of(view.element);
        let count = if ty == view.element { 1 } else { module.size_of(ty) / size };
        let lanes = if count > 1 { view.element.vector(count as u32) } else { view.element };
        let offset_of = |lane: u64| builder.binary(Opcode::LLVMAdd, offset, module.word(lane * size));
        let call = |leading: &[Value]| builder.call(access.callback, &[leading, &view.extras].concat());
        if is_store {
            let whole = builder.cast(Opcode::LLVMBitCast, instruction.operand(0), lanes);
            for lane in 0..count {
                let offset = offset_of(lane);
                let value = if count > 1 { builder.extract_lane(whole, module.word(lane)) } else { whole };
                call(&[value, offset]);
            }
        } else {
            let mut whole = lanes.undefined();
            for lane in 0..count {
                let value = call(&[offset_of(lane)]);
                whole = if count > 1 { builder.insert_lane(whole, value, module.word(lane)) } else { value };
            }
            instruction.replace_with(builder.cast(Opcode::LLVMBitCast, whole, ty));
        }
        instruction.erase();
    }

    /// Puts accesses of elements in place of a fill or a copy. A copy may overlap, so it starts at the safe end.
    fn spell_out(&self, bulk: Value, element: Type) -> Result<(), Obstacle> {
        let (module, [to, from, length]) = (self.module, [0, 1, 2].map(|index| bulk.operand(index)));
        let is_fill = calls_intrinsic(bulk, "llvm.memset");
        if is_fill && !is_zero(from) {
            return Err(Obstacle::new(
                bulk,
                "a view is filled with bytes other than zero",
                "store its elements",
            ));
        }
        let builder = Builder::before(module, bulk);
        let length = builder.int_cast(length, module.int(64), false);
        let count = builder.binary(Opcode::LLVMUDiv, length, module.word(module.size_of(element)));
        let value_and_place = |index: Value| {
            let value = if is_fill {
                element.zero()
            } else {
                builder.load(element, builder.index(element, from, index))
            };
            (value, builder.index(element, to, index))
        };
        if let Some(count @ ..=LONGEST_UNROLLED) = count.as_int() {
            let loaded: Vec<_> = (0..count as u64).map(|index| value_and_place(module.word(index))).collect();
            for (value, place) in loaded {
                builder.store(value, place);
            }
        } else {
            let ascends = if is_fill {
                module.int(1).int(1)
            } else {
                builder.compare_ints(IntPredicate::LLVMIntULT, to, from)
            };
            let has_more = |done| builder.compare_ints(IntPredicate::LLVMIntULT, done, count);
            builder.repeat_before(bulk, module.word(0), has_more, |done| {
                let next = builder.binary(Opcode::LLVMAdd, done, module.word(1));
                let index = builder.select(ascends, done, builder.binary(Opcode::LLVMSub, count, next));
                let (value, place) = value_and_place(index);
                builder.store(value, place);
                next
            });
        }
        bulk.erase();
        Ok(())
    }
}
