//! Turns the loads and stores through a view into calls of its callbacks.

use super::*;
use crate::binding::IntPredicate;
use crate::binding::Type;
use crate::inspect::trace::object_of;
use enzyme_cc_ad::diagnose::refusal::Code;
use rustc_hash::FxHashSet;

/// A view's address is a multiple of this, and so is no address of memory.
const SPACING: u64 = 1 << 48;
const ESCAPES: &str = "keep it in local variables, and pass it only to functions whose bodies are visible";

/// The roots, and all that `follows` leads to from them, in the order in which they are found.
pub fn closure(roots: Vec<Value>, follows: impl Fn(Value, Value) -> Option<Value>) -> Vec<Value> {
    let (mut seen, mut found, mut next) = (FxHashSet::from_iter(roots.iter().copied()), roots, 0);
    while let Some(&value) = found.get(next) {
        let reached = value.users().into_iter().filter_map(|user| follows(value, user));
        found.extend(reached.filter(|&reached| seen.insert(reached)));
        next += 1;
    }
    found
}

pub fn is_derived(user: Value) -> bool {
    use Opcode::*;
    matches!(user.opcode(), Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze))
}

/// Whether it is a call of `memset`, or else of `memcpy` or `memmove`.
pub fn is_fill(instruction: Value) -> Option<bool> {
    let name = instruction.called_function()?.name();
    name.starts_with("llvm.mem").then(|| name.starts_with("llvm.memset"))
}

/// Where it can, this adds up the indices: LLVM would not see that the view's own address cancels.
fn offset_of(builder: &Builder, pointer: Value, view: Value, start: Value) -> Value {
    let as_number = |pointer| builder.cast(Opcode::LLVMPtrToInt, pointer, start.ty());
    if pointer == view {
        return start.ty().zero();
    } else if !pointer.is(Opcode::LLVMGetElementPtr) {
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
                    Some(object_of(self.module, user.operand(1)).0)
                        .filter(|holder| holder.is(Opcode::LLVMAlloca))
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

    pub(super) fn redirect(&self, call: Value, view: &View, number: usize) -> Result<(), Obstacle> {
        let pointers = || closure(vec![call], |_, user| is_derived(user).then_some(user));
        let users = || pointers().into_iter().flat_map(Value::users);
        while let Some(bulk) = users().find(|&user| is_fill(user).is_some()) {
            self.spell_out(bulk, view.element)?;
        }
        let pointers = pointers();
        let mut accesses = Vec::new();
        for &pointer in &pointers {
            let choices = pointer.operands().skip(usize::from(pointer.is(Opcode::LLVMSelect)));
            let is_mixed =
                || choices.clone().any(|other| !pointers.contains(&other) && !callbacks::is_zero(other));
            if (pointer.is(Opcode::LLVMPHI) || pointer.is(Opcode::LLVMSelect)) && is_mixed() {
                return obstacle(
                    pointer,
                    "this pointer is a view at one time, and not at another",
                    "use one view",
                );
            }
            for user in pointer.users().into_iter().filter(|&user| !is_derived(user)) {
                accesses.extend(self.access(view, pointer, user)?.map(|callback| (pointer, user, callback)));
            }
        }

        let start = self.module.word((number as u64 + 1) * SPACING);
        for (pointer, access, callback) in accesses {
            let builder = Builder::before(self.module, access);
            self.call_for_lanes(
                &builder,
                view,
                (access, callback),
                offset_of(&builder, pointer, call, start),
            );
        }
        let builder = Builder::before(self.module, call);
        if view.is_unit && (self.wants_sparsity || view.token.is_some()) {
            builder.call(view.anchor, &view.extras);
        }
        call.replace_with(builder.cast(Opcode::LLVMIntToPtr, start, call.ty()));
        call.erase_call();
        Ok(())
    }

    /// The callback for one use of a pointer into the view, if it needs any.
    fn access(&self, view: &View, pointer: Value, user: Value) -> Result<Option<Value>, Obstacle> {
        use Opcode::*;
        let (ty, callback, which) = match user.opcode() {
            Some(LLVMLoad) => (user.ty(), view.load, "an offset"),
            Some(LLVMStore) if user.operand(0) != pointer => {
                (user.operand(0).ty(), view.store, "a value, an offset")
            }
            Some(LLVMICmp) => return Ok(None),
            Some(LLVMPtrToInt)
                if !user.users().iter().any(|next| next.is(LLVMIntToPtr) || next.is(LLVMStore)) =>
            {
                return Ok(None);
            }
            _ if callbacks::is_hint(user) => return Ok(None),
            _ => return obstacle(user, "a view cannot be followed from here", ESCAPES),
        };
        let [size, element] = [ty, view.element].map(|ty| self.module.size_of(ty));
        let is_alike = ty.scalar() == view.element || (ty.scalar().is_integer() && size % element == 0);
        if !is_alike || user.is_atomic() {
            return obstacle(
                user,
                "this access does not fit the type of the view's callbacks",
                "use that type",
            );
        }
        let remedy = format!("give it as parameters {which}, and then the view's other operands");
        callback
            .map(Some)
            .ok_or((user, Problem::new(Code::View, "the view's callback does not fit this access", remedy)))
    }

    fn call_for_lanes(
        &self,
        builder: &Builder,
        view: &View,
        (access, callback): (Value, Value),
        start: Value,
    ) {
        let stored = access.is(Opcode::LLVMStore).then(|| access.operand(0));
        let (ty, size) = (stored.unwrap_or(access).ty(), self.module.size_of(view.element));
        let count = if ty == view.element { 1 } else { self.module.size_of(ty) / size };
        let lanes = if count > 1 { view.element.vector(count as u32) } else { view.element };
        let mut whole =
            stored.map_or(lanes.undefined(), |value| builder.cast(Opcode::LLVMBitCast, value, lanes));
        for lane in 0..count {
            let index = self.module.word(lane);
            let offset = builder.binary(Opcode::LLVMAdd, start, self.module.word(lane * size));
            let value = stored.map(|_| if count > 1 { builder.extract_lane(whole, index) } else { whole });
            let arguments: Vec<Value> =
                value.into_iter().chain([offset]).chain(view.extras.iter().copied()).collect();
            let result = builder.call(callback, &arguments);
            if stored.is_none() {
                whole = if count > 1 { builder.insert_lane(whole, result, index) } else { result };
            }
        }
        if stored.is_none() {
            access.replace_with(builder.cast(Opcode::LLVMBitCast, whole, ty));
        }
        access.erase();
    }

    /// Puts a loop over elements in place of a fill or a copy. One that may overlap starts at the right end.
    fn spell_out(&self, bulk: Value, element: Type) -> Result<(), Obstacle> {
        let (module, [to, from, length]) = (self.module, [0, 1, 2].map(|index| bulk.operand(index)));
        let is_fill = is_fill(bulk) == Some(true);
        if is_fill && !callbacks::is_zero(from) {
            return obstacle(bulk, "a view is filled with bytes other than zero", "store its elements");
        }
        let builder = Builder::before(module, bulk);
        let length = builder.int_cast(length, module.int(64), false);
        let count = builder.binary(Opcode::LLVMUDiv, length, module.word(module.size_of(element)));
        let transfer = |index: Value| {
            let value = if is_fill {
                element.zero()
            } else {
                builder.load(element, builder.index(element, from, index))
            };
            (value, builder.index(element, to, index))
        };
        if let Some(count @ ..=16) = count.as_int() {
            let loaded: Vec<_> = (0..count as u64).map(|index| transfer(module.word(index))).collect();
            loaded.into_iter().for_each(|(value, place)| _ = builder.store(value, place));
        } else {
            let ascends = if is_fill {
                module.int(1).int(1)
            } else {
                builder.compare_ints(IntPredicate::LLVMIntULT, to, from)
            };
            let more = |done| builder.compare_ints(IntPredicate::LLVMIntULT, done, count);
            builder.repeat_before(bulk, module.word(0), more, |done| {
                let next = builder.binary(Opcode::LLVMAdd, done, module.word(1));
                let (value, place) =
                    transfer(builder.select(ascends, done, builder.binary(Opcode::LLVMSub, count, next)));
                builder.store(value, place);
                next
            });
        }
        bulk.erase();
        Ok(())
    }
}
