//! Finds the loop over columns, and proves that running it once has the effects of running it for each.

use super::accesses::{closure, is_derived, is_fill};
use super::callbacks::{effects_of, is_hint, is_zero};
use super::*;
use crate::binding::Block;
use crate::binding::IntPredicate::*;
use crate::calls::{Callee, classify};
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::external::Behaviour;
use enzyme_cc_ad::request::Mode;
use enzyme_cc_ad::rules::Math;
use rustc_hash::{FxHashMap, FxHashSet};

/// The support routines that only touch the tape, or stop the program. The first two return memory.
const ON_TAPE: [&str; 6] = ["push", "pop", "release", "passive_position", "passive_rewind", "fail_if"];
const LARGEST_HELPER: usize = 100;
const COUNT_UP: &str = "write it as `for (column = first; column < end; column++)`";

pub struct Columns<'c> {
    pub resolver: &'c Resolver<'c>,
    views: &'c [View],
    /// The loop's counter: a phi that goes up by a constant, while `test` holds.
    pub counter: Value,
    pub first: Value,
    pub step: Value,
    pub test: Value,
    pub latch: Block,
    /// The loop's blocks, each after those that lead to it, but for the ways round loops.
    pub blocks: Vec<Block>,
    pub places: FxHashMap<Block, usize>,
    /// The counter, and the integers and addresses that are computed from it.
    pub varying: FxHashSet<Value>,
}

pub fn is_pure(value: Value) -> bool {
    use Opcode::*;
    let divides = matches!(value.opcode(), Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem));
    value.is_instruction()
        && !(value.is(LLVMPHI)
            || value.is_call()
            || value.may_read()
            || value.ty().is_void()
            || value.is(LLVMAlloca))
        && (!divides || value.operand(1).is_constant())
}

/// The blocks from which the latch is reached without passing the header, unless the entry is among them.
fn blocks_of(header: Block, latch: Block) -> Option<FxHashSet<Block>> {
    let (mut blocks, mut pending) = (FxHashSet::from_iter([header]), vec![latch]);
    while let Some(block) = pending.pop() {
        if blocks.insert(block) {
            (Some(block) != block.function().first_block()).then_some(())?;
            pending.extend(block.users().into_iter().map(Value::block));
        }
    }
    Some(blocks)
}

fn in_order(header: Block, blocks: &FxHashSet<Block>) -> Vec<Block> {
    let (mut order, mut seen, mut path) = (Vec::new(), FxHashSet::from_iter([header]), vec![header]);
    while let Some(&block) = path.last() {
        match block.terminator().successors().find(|next| blocks.contains(next) && seen.insert(*next)) {
            Some(next) => path.push(next),
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    order
}

impl Resolver<'_> {
    /// Leaves derivatives as scalars, and the loops that hold units without small calls.
    pub(super) fn simplify(&self, function: Value) {
        let is_helper = |call: &Value| {
            call.called_function().is_some_and(|callee| {
                let is_ours = callee.name().starts_with(PREFIX) || callee.name().starts_with("enzyme.");
                !is_ours && callee.instructions().nth(LARGEST_HELPER).is_none()
            })
        };
        for _ in 0..DEEPEST / 4 {
            let repeated = function.blocks_in_loops();
            let calls = function.calls().into_iter().filter(|call| repeated.contains(&call.block()));
            if !self.inline_all(calls.filter(is_helper).collect()) {
                break;
            }
        }
        for call in function.calls().into_iter().filter(|call| call.ty().is_vector()) {
            let Some(product) = self.product(call) else { continue };
            let builder = Builder::before(self.module, call);
            let lanes = (0..call.ty().lanes()).map(|lane| self.module.word(lane.into()));
            call.replace_with(lanes.fold(call.ty().undefined(), |whole, lane| {
                let factors = [0, 1].map(|side| builder.extract_lane(call.operand(side), lane));
                builder.insert_lane(whole, self.runtime.call_mark(&builder, product, &factors), lane)
            }));
            call.erase();
        }
        self.passes.run(function, "sroa,scalarizer,instsimplify,simplifycfg,early-cse,adce,loop-simplify");
    }

    pub(super) fn is_product(&self, call: Value) -> bool {
        self.product(call).is_some()
    }

    fn product(&self, call: Value) -> Option<Math> {
        match call.is_call().then(|| classify(call, self.annotations, Mode::Forward))? {
            Callee::Math(math @ (Math::guarded_product | Math::strong_product)) => Some(math),
            _ => None,
        }
    }
}

impl<'c> Columns<'c> {
    /// The outermost loop whose counter the unit at `anchor` depends on.
    pub fn find(resolver: &'c Resolver, anchor: Value, views: &'c [View]) -> Result<Self, Obstacle> {
        let (mut pending, mut seen, mut loops) =
            (Vec::from_iter(anchor.arguments()), FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
            } else if is_pure(value) {
                pending.extend(value.operands());
            } else if value.is(Opcode::LLVMPHI) && value.ty().is_integer() {
                let around = |(latch, next)| Some((value, latch, next, blocks_of(value.block(), latch)?));
                loops.extend(
                    value.incoming().filter_map(around).filter(|found| found.3.contains(&anchor.block())),
                );
            }
        }
        let Some((counter, latch, next, blocks)) = loops.into_iter().max_by_key(|found| found.3.len()) else {
            let remedy = "make the view within the loop, from its counter";
            return obstacle(anchor, "this view does not depend on the counter of a loop", remedy);
        };
        let (header, exit) = (counter.block(), counter.block().terminator());
        let first = counter.incoming().find(|way| way.0 != latch).expect("a loop has an entry").1;
        let step = (next.is(Opcode::LLVMAdd) && next.operand(0) == counter).then(|| next.operand(1));
        let varying = closure(vec![counter], |_, user| is_pure(user).then_some(user));
        let test = (exit.is(Opcode::LLVMBr) && exit.is_conditional() && !blocks.contains(&exit.successor(1)))
            .then(|| exit.condition())
            .filter(|&test| is_bound(test, counter, &varying));
        let (Some(step), Some(test)) = (step.filter(|step| step.as_signed() > Some(0)), test) else {
            return obstacle(exit, "this loop does not count up to a bound", COUNT_UP);
        };
        let blocks = in_order(header, &blocks);
        let (places, varying) = (blocks.iter().copied().zip(0..).collect(), varying.into_iter().collect());
        Ok(Columns { resolver, views, counter, first, step, test, latch, blocks, places, varying })
    }

    pub fn holds(&self, instruction: Value) -> bool {
        self.places.contains_key(&instruction.block())
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    /// The view whose callback this calls, and whether it stores.
    pub fn view_of(&self, call: Value) -> Option<(&'c View, bool)> {
        let callee = Some(call.called_function()?);
        let view = self.views.iter().find(|view| view.load == callee || view.store == callee)?;
        Some((view, view.store == callee))
    }

    pub fn is_varying(&self, call: Value) -> bool {
        call.operands().any(|operand| self.varying.contains(&operand))
    }

    pub fn check_effects(&self) -> Result<(), Obstacle> {
        let header = self.counter.block();
        for step in self.instructions() {
            let is_outside = |user: &Value| !self.holds(*user) && !is_failure(user.block());
            if step.is(Opcode::LLVMPHI) && step.block() == header && step != self.counter {
                return obstacle(
                    header.terminator(),
                    "one column hands a value to the next",
                    "compute it elsewhere",
                );
            } else if let Some(user) = step.users().into_iter().find(is_outside) {
                return obstacle(user, "a value of the loop is used after it", "compute it elsewhere");
            } else if step == header.terminator() || step == self.counter {
                continue;
            }
            let leaves = |next: Block| !self.places.contains_key(&next) && !is_failure(next);
            if step == step.block().terminator() && step.successors().any(leaves) {
                return obstacle(step, "the loop can also be left here", COUNT_UP);
            } else if let Some((view, stores)) = self.view_of(step) {
                self.check_callback(step, view, stores)?;
            } else if is_hint(step)
                || self.views.iter().any(|view| step.called_function() == Some(view.anchor))
            {
            } else if self.is_varying(step) && !self.varying.contains(&step) {
                return obstacle(
                    step,
                    "this depends on the column",
                    "use the column only as an operand of views",
                );
            } else if step.has_side_effects() && !self.is_private(step) {
                let (message, remedy) =
                    match step.called_function().is_some_and(|callee| !callee.name().starts_with(PREFIX))
                        && is_fill(step).is_none()
                    {
                        true => ("this call may have an effect for each column", "move it out of the loop"),
                        false => (
                            "this writes to memory for each column",
                            "keep no arrays of active values, and pass outputs with `enzyme_dupnoneed`",
                        ),
                    };
                return obstacle(step, message, remedy);
            }
        }
        Ok(())
    }

    fn check_callback(&self, call: Value, view: &View, stores: bool) -> Result<(), Obstacle> {
        let accumulates = |effect: &Value| {
            let accumulators = &self.resolver.annotations.accumulators;
            stores
                && view.is_sink
                && effect.called_function().is_some_and(|callee| accumulators.contains(&callee))
        };
        if let Some(effect) = effects_of(call.callee()).find(|effect| !accumulates(effect)) {
            let remedy = "move it into a function with the attribute `enzyme_sparse_accumulate`";
            return obstacle(effect, "this callback has an effect of its own", remedy);
        } else if call.arguments().take(1 + usize::from(stores)).any(|given| self.varying.contains(&given))
            || (self.is_varying(call) && !view.is_unit && !view.is_sink)
        {
            return obstacle(
                call,
                "this access depends on the column",
                "use the column only as an operand of units and sinks",
            );
        } else if !stores || !view.is_sink {
            return Ok(());
        }
        // An entry may come in several terms, and a zero may not come at all.
        use Opcode::*;
        let scales = |value: Value, user: Value| match user.opcode() {
            Some(LLVMFNeg | LLVMFPExt | LLVMFPTrunc) => true,
            Some(LLVMFMul | LLVMFDiv) => {
                user.operand(u32::from(user.operand(0) == value)).is_constant()
                    && (user.is(LLVMFMul) || user.operand(0) == value)
            }
            _ => false,
        };
        let values =
            closure(vec![call.callee().parameter(0)], |value, user| scales(value, user).then_some(user));
        let tests_zero = |user: Value| {
            use crate::binding::RealPredicate::*;
            user.is(LLVMFCmp)
                && user.operands().any(is_zero)
                && matches!(user.float_predicate(), LLVMRealOEQ | LLVMRealUEQ | LLVMRealONE | LLVMRealUNE)
        };
        let mut users = values.iter().flat_map(|value| value.users());
        let other = users.find(|user| !values.contains(user) && !tests_zero(*user) && !accumulates(user));
        let unfed = effects_of(call.callee())
            .find(|effect| !effect.arguments().any(|argument| values.contains(&argument)));
        match other.or(unfed) {
            Some(user) => obstacle(
                user,
                "this callback is not linear in the value",
                "only test it for zero, and pass it on",
            ),
            None => Ok(()),
        }
    }

    /// Whether nothing outside one iteration can see the effect.
    fn is_private(&self, effect: Value) -> bool {
        let behaviour =
            |call: Value| call.is_call().then(|| classify(call, self.resolver.annotations, Mode::Forward));
        let routine = |call: Value| {
            ON_TAPE.iter().position(|name| {
                Some(*name)
                    == call
                        .called_function()
                        .map(Value::name)
                        .as_deref()
                        .and_then(|name| name.strip_prefix(PREFIX))
            })
        };
        let mut pointer = match behaviour(effect) {
            None if effect.is(Opcode::LLVMStore) && !effect.is_volatile() => effect.operand(1),
            _ if is_fill(effect).is_some() => effect.operand(0),
            Some(Callee::Math(_) | Callee::External(Behaviour::Allocate { .. } | Behaviour::Free(_))) => {
                return true;
            }
            _ => return routine(effect).is_some(),
        };
        while pointer.is(Opcode::LLVMGetElementPtr) {
            pointer = pointer.operand(0);
        }
        if pointer.is(Opcode::LLVMAlloca) {
            let addresses = closure(vec![pointer], |_, user| is_derived(user).then_some(user));
            let is_local = |user: Value| {
                self.holds(user) || is_hint(user) || is_derived(user) || is_failure(user.block())
            };
            return addresses.into_iter().flat_map(Value::users).all(is_local);
        }
        let is_fresh = matches!(behaviour(pointer), Some(Callee::External(Behaviour::Allocate { .. })));
        (is_fresh || routine(pointer).is_some_and(|index| index < 2)) && self.holds(pointer)
    }
}

/// Whether the test holds for all columns up to some end, and for none beyond.
fn is_bound(test: Value, counter: Value, varying: &[Value]) -> bool {
    use Opcode::*;
    let is_below = test.is(LLVMICmp)
        && matches!(test.int_predicate(), LLVMIntULT | LLVMIntULE | LLVMIntSLT | LLVMIntSLE | LLVMIntNE);
    let rises = |&value: &Value| match value.opcode() {
        Some(LLVMZExt | LLVMSExt) => Some(value.operand(0)),
        Some(LLVMAdd) if value.operand(1).is_constant() => Some(value.operand(0)),
        _ => None,
    };
    is_below
        && !varying.contains(&test.operand(1))
        && std::iter::successors(Some(test.operand(0)), rises).last() == Some(counter)
}

/// Whether the block only leads to an end of the program, or to unwinding.
fn is_failure(block: Block) -> bool {
    let (mut pending, mut seen) = (vec![block], FxHashSet::default());
    while let Some(block) = pending.pop() {
        if block.terminator().is(Opcode::LLVMRet) {
            return false;
        } else if !block.instructions().any(|step| step.is(Opcode::LLVMLandingPad)) {
            pending.extend(block.terminator().successors().filter(|&next| seen.insert(next)));
        }
    }
    true
}
