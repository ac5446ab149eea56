//! Copies the arms of a tie, and what they call, for a trial.
//!
//! A copy *fails* where it would do what cannot be undone, or what may be unsafe at the tie: an unknown call, an access
//! through a null pointer, an address or a trip count that comes from a float.

use super::graph::Graph;
use super::ties::{Tie, inputs_of_formula, nearest, row_of};
use super::{Preparer, Trials};
use crate::binding::IntPredicate::LLVMIntUGE;
use crate::binding::RealPredicate::*;
use crate::binding::{Block, Builder, Module, Opcode, Type, TypeKind, Value};
use crate::calls::{self, classify};
use crate::inspect::trace::{closure, named_in, object_of};
use enzyme_cc_ad::ir::external::Behaviour;
use enzyme_cc_ad::ir::{Cast, FloatKind, Op};
use enzyme_cc_ad::rules::Math;
use enzyme_cc_runtime::abi::{MOST_RESULTS, NOT_A_FLOAT};
use rustc_hash::{FxHashMap, FxHashSet};

/// No memory lies below this address.
const FIRST_ADDRESS: u64 = 1 << 16;

pub struct Arms {
    /// It takes the trial, the condition, and the address of a record of the inputs.
    pub function: Value,
    pub inputs: Vec<Value>,
    pub record: Type,
    pub has_accesses: bool,
}

/// It takes the trial first.
#[derive(Clone)]
pub struct Callee {
    function: Value,
    /// Those that it may read.
    variables: Vec<Value>,
    has_accesses: bool,
}

struct Copier<'c, 's> {
    preparer: &'c Preparer<'s>,
    trials: &'c mut Trials,
    module: Module,
    graph: &'c Graph,
    builder: Builder,
    trial: Value,
    failure: Block,
    values: FxHashMap<Value, Value>,
    /// The first block of each copy, and the last one if that is reached.
    starts: FxHashMap<Block, Block>,
    ends: FxHashMap<Block, Block>,
    phis: Vec<Value>,
    variables: Vec<Value>,
    has_accesses: bool,
}

/// Absent if no trial could succeed.
pub fn arms(preparer: &Preparer, trials: &mut Trials, tie: &Tie) -> Option<Arms> {
    let (module, block) = (preparer.module, tie.choice.block());
    let ty = module.void().function(&[module.pointer(0), module.int(1), module.pointer(0)]);
    let mut copier = Copier::new(preparer, trials, &tie.graph, ty, block.function());
    let function = copier.builder.block().function();
    let (mut inputs, types) = copier.take_inputs(tie, function.parameter(2));
    let results = match tie.meeting {
        Some(meeting) => copier.copy_arms(tie, meeting, function.parameter(1)),
        None => {
            let [yes, no] = [1, 2].map(|index| copier.value(tie.choice.operand(index)));
            Some(vec![copier.builder.select(function.parameter(1), yes, no)])
        }
    };
    let reported =
        results.and_then(|results| results.into_iter().map(|it| copier.report(it)).sum::<Option<usize>>());
    copier.builder.ret(None);
    let may_access = !preparer.options.may_lack_memory && !preparer.options.has_views;
    if reported.is_none_or(|count| count > MOST_RESULTS) || (copier.has_accesses && !may_access) {
        function.delete_body();
        function.delete();
        return None;
    }
    copier.finish();
    // The engine must see that the trial reads these.
    let record = module.record(&[types, copier.variables.iter().map(|it| it.ty()).collect()].concat());
    inputs.extend(&copier.variables);
    Some(Arms { function, inputs, record, has_accesses: copier.has_accesses })
}

fn is_local(value: Value) -> bool {
    !value.is_constant() && !value.is_assembly() && value.ty().is_sized()
}

impl<'c, 's> Copier<'c, 's> {
    fn new(
        preparer: &'c Preparer<'s>,
        trials: &'c mut Trials,
        graph: &'c Graph,
        ty: Type,
        like: Value,
    ) -> Self {
        let module = preparer.module;
        let (function, builder) = Builder::function(module, "enzyme.arms", ty, like);
        function.attributes().remove(&["sanitize_address", "sanitize_memory", "sanitize_thread"]);
        function.attributes().add(&["noinline", "nounwind"]);
        let (trial, failure) = (function.parameter(0), function.add_block());
        let ending = Builder::at_end(module, failure);
        ending.call(preparer.runtime.routine("trial_fail"), &[trial]);
        ending.ret(Some(ty.result()).filter(|ty| !ty.is_void()).map(Type::zero));
        let (values, starts, ends, phis, variables) = Default::default();
        Copier {
            preparer,
            trials,
            module,
            graph,
            builder,
            trial,
            failure,
            values,
            starts,
            ends,
            phis,
            variables,
            has_accesses: false,
        }
    }

    fn run(&self, routine: &str, arguments: &[Value]) -> Value {
        let routine = self.preparer.runtime.routine(&format!("trial_{routine}"));
        self.builder.call(routine, &[&[self.trial], arguments].concat())
    }

    fn value(&mut self, original: Value) -> Value {
        self.note_variables(
            named_in(original).into_iter().filter(|it| it.is_variable() && !it.is_read_only()),
        );
        if is_local(original) { self.values[&original] } else { original }
    }

    fn note_variables(&mut self, variables: impl Iterator<Item = Value>) {
        for variable in variables {
            self.variables.extend((!self.variables.contains(&variable)).then_some(variable));
        }
    }

    fn require(&self, condition: Value) {
        let onward = self.failure.function().add_block();
        self.builder.branch(condition, onward, self.failure);
        self.builder.move_to(onward);
    }

    /// Defines what the arms use from before the tie, and returns the values that must be handed in, with their types.
    ///
    /// A float that is computed from others is computed again, so that all shift together. One that lies in memory too
    /// shifts as that memory does.
    fn take_inputs(&mut self, tie: &Tie, record: Value) -> (Vec<Value>, Vec<Type>) {
        let (preparer, module) = (self.preparer, self.module);
        let inner: FxHashSet<Value> = tie.steps().collect();
        let chosen = tie.results.iter().flat_map(|&result| match tie.meeting {
            Some(_) => {
                let is_of_arms = |from: Block| from == tie.choice.block() || tie.arms.contains(&from);
                result.incoming().filter(|it| is_of_arms(it.0)).map(|it| it.1).collect()
            }
            None => vec![result.operand(1), result.operand(2)],
        });
        let of_step = |step: Value| match step.is(Opcode::LLVMPHI) {
            true => step
                .incoming()
                .filter(|it| it.0 == tie.choice.block() || tie.arms.contains(&it.0))
                .map(|it| it.1)
                .collect(),
            false => step.operands().collect::<Vec<_>>(),
        };
        let mut seen = FxHashSet::default();
        let used = tie.steps().flat_map(of_step).chain(chosen);
        let used: Vec<Value> =
            used.filter(|&it| is_local(it) && !inner.contains(&it) && seen.insert(it)).collect();

        let tied = tie.tied_values(preparer);
        let formula = |it: Value| {
            inputs_of_formula(preparer, it).filter(|_| !tied.contains(&it) && tie.place_of(it).is_none())
        };
        let floats = used.iter().copied().filter(|it| it.ty().scalar().is_float()).collect();
        let mut formulas = nearest(floats, |it| formula(it).unwrap_or_default());
        formulas.retain(|&it| formula(it).is_some());

        let (mut inputs, mut types) = (Vec::new(), Vec::new());
        let mut take = |copier: &Self, value: Value| {
            inputs.push(value);
            types.push(value.ty());
            let offset = module.offset_of(module.record(&types), types.len() as u32 - 1);
            copier.builder.load(value.ty(), copier.builder.offset(record, offset))
        };
        // A variable that only the arms use is their own.
        let is_scratch = |it: Value| {
            let addresses = closure([it], |it| {
                it.users().into_iter().filter(|it| it.is(Opcode::LLVMGetElementPtr)).collect()
            });
            let starts_here = |user: &Value| {
                inner.contains(user)
                    && user.called_function().is_some_and(|it| it.name().starts_with("llvm.lifetime.start"))
            };
            let is_own = |user: Value| inner.contains(&user) || addresses.contains(&user);
            it.users().iter().any(starts_here)
                || (addresses.iter().flat_map(|it| it.users()).all(is_own)
                    && !tie.graph.is_in_loop(tie.choice.block()))
        };
        let (mut pending, mut visited): (Vec<Value>, FxHashSet<Value>) =
            (used.into_iter().rev().collect(), FxHashSet::default());
        let mut pins = tied.iter().filter_map(|&it| tie.place_of(it)).collect::<Vec<_>>();
        pins.dedup();
        for address in pins {
            self.run("pin", &[take(self, address)]);
        }
        while let Some(&value) = pending.last() {
            let base = object_of(module, value).0;
            let is_own = base.is(Opcode::LLVMAlloca) && base.operand(0).is_constant() && is_scratch(base);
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

    fn shifted(&self, value: Value, address: Value, direction: Opcode) -> Value {
        let (builder, ty) = (&self.builder, value.ty());
        let shift = |lane: u32| {
            let place = builder.offset(address, u64::from(lane) * self.module.size_of(ty.scalar()));
            builder.float_cast(self.run("shift", &[place]), ty.scalar())
        };
        let add_lane = |all, lane: u32| builder.insert_lane(all, shift(lane), self.module.word(lane.into()));
        let shifts = if ty.is_vector() { (0..ty.lanes()).fold(ty.zero(), add_lane) } else { shift(0) };
        builder.binary(direction, value, shifts)
    }

    /// Returns the copies of the results, if the arms can get there.
    fn copy_arms(&mut self, tie: &Tie, meeting: Block, condition: Value) -> Option<Vec<Value>> {
        let [yes, no] = [0, 1].map(|index| self.block(tie.choice.successor(index)));
        self.builder.branch(condition, yes, no);
        self.ends.insert(tie.choice.block(), self.builder.block());
        self.copy_blocks(&tie.arms);
        let arrives = |arm: Block| {
            let onward = |block: Block| self.ends.contains_key(&block) && block != meeting;
            let reached = self.graph.within(arm, onward);
            reached.contains(&meeting)
        };
        let both_arrive = tie.choice.successors().all(arrives);
        let end = self.block(meeting);
        self.builder.move_to(end);
        tie.results.iter().for_each(|&phi| _ = self.copy(phi));
        both_arrive.then(|| tie.results.iter().map(|phi| self.values[phi]).collect())
    }

    fn block(&mut self, original: Block) -> Block {
        match self.graph.returns_from(original) {
            true => *self.starts.entry(original).or_insert_with(|| self.failure.function().add_block()),
            false => self.failure,
        }
    }

    /// Those that only follow a failure are left out.
    fn copy_blocks(&mut self, blocks: &[Block]) {
        for &block in blocks {
            let Some(&start) = self.starts.get(&block) else { continue };
            self.builder.move_to(start);
            if block.instructions().try_for_each(|step| self.copy(step)).is_some() {
                self.ends.insert(block, self.builder.block());
            } else {
                self.builder.jump(self.failure);
            }
        }
    }

    fn finish(&mut self) {
        for phi in std::mem::take(&mut self.phis) {
            for (from, value) in phi.incoming() {
                if let Some(&end) = self.ends.get(&from) {
                    let value = self.value(value);
                    self.values[&phi].add_incoming(end, value);
                }
            }
        }
        // Only a loop with several entries leaves one empty.
        for &block in self.starts.values().filter(|block| block.first().is_none()) {
            Builder::at_end(self.module, block).jump(self.failure);
        }
    }

    /// Returns how many numbers that is.
    fn report(&self, value: Value) -> Option<usize> {
        let (builder, ty, wide) = (&self.builder, value.ty(), self.module.float(FloatKind::X87));
        let (number, epsilon) = match ty.kind() {
            TypeKind::LLVMVectorTypeKind => {
                return (0..ty.lanes())
                    .map(|it| self.report(builder.extract_lane(value, self.module.word(it.into()))))
                    .sum();
            }
            TypeKind::LLVMStructTypeKind => {
                return (0..ty.field_count()).map(|it| self.report(builder.extract(value, it))).sum();
            }
            TypeKind::LLVMFloatTypeKind => (builder.float_cast(value, wide), f32::EPSILON.into()),
            TypeKind::LLVMDoubleTypeKind | TypeKind::LLVMX86_FP80TypeKind => {
                (builder.float_cast(value, wide), f64::EPSILON)
            }
            _ if ty.is_pointer() || (ty.is_integer() && ty.bits() <= 64) => {
                let word = builder.convert(builder.freeze(value), self.module.int(64), false);
                (builder.cast(Opcode::LLVMUIToFP, word, wide), 0.0)
            }
            _ => return None,
        };
        self.run("result", &[number, self.module.float(FloatKind::Double).real(2.0 * epsilon)]);
        Some(1)
    }

    fn repeat(&mut self, step: Value) -> Value {
        let copy = step.copy();
        for (index, operand) in (0..).zip(step.operands()) {
            copy.set_operand(index, self.value(operand));
        }
        self.builder.insert(copy)
    }

    /// Absent if the trial fails here.
    fn copy(&mut self, step: Value) -> Option<()> {
        use Opcode::*;
        let is_from_floats = |condition: Value| {
            let parts =
                |it: Value| if super::ties::is_logical(it) { it.operands().collect() } else { Vec::new() };
            nearest(vec![condition], parts).iter().any(|it| it.is(LLVMFCmp))
        };
        let is_doubtful = match step.opcode()? {
            LLVMFPToSI | LLVMFPToUI => true,
            LLVMBr => {
                step.is_conditional()
                    && is_from_floats(step.condition())
                    && self.graph.ends_a_loop(step.block())
            }
            _ => false,
        };
        if is_doubtful {
            self.require(self.run("is_trusted", &[]));
        }
        let copy = match step.opcode()? {
            LLVMPHI => {
                self.phis.push(step);
                self.builder.phi(step.ty())
            }
            LLVMLoad | LLVMStore if step.is_volatile() || step.is_atomic() => return None,
            LLVMLoad => self.load(step),
            LLVMStore => return self.store(step),
            LLVMCall | LLVMInvoke => {
                self.call(step)?;
                if step.is(LLVMInvoke) {
                    let next = self.block(step.successor(0));
                    self.builder.jump(next);
                }
                return Some(());
            }
            LLVMBr if step.is_conditional() => {
                let (condition, [yes, no]) =
                    (self.value(step.condition()), [0, 1].map(|it| self.block(step.successor(it))));
                self.builder.branch(condition, yes, no)
            }
            LLVMBr => {
                let next = self.block(step.successor(0));
                self.builder.jump(next)
            }
            LLVMSwitch => {
                let (value, default) = (self.value(step.operand(0)), self.block(step.successor(0)));
                let switch = self.builder.switch(value, default, 0);
                for (index, case) in (0..).zip(step.successors()).skip(1) {
                    switch.add_case(step.case(index), self.block(case));
                }
                switch
            }
            LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem => {
                let divisor = Some(self.value(step.operand(1))).filter(|it| it.ty().is_integer())?;
                self.require(self.builder.convert(divisor, self.module.int(1), false));
                self.repeat(step)
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMVAArg | LLVMLandingPad | LLVMCallBr
            | LLVMIndirectBr | LLVMResume | LLVMUnreachable => return None,
            _ => self.repeat(step),
        };
        self.values.insert(step, copy);
        Some(())
    }

    fn address(&mut self, original: Value) -> Value {
        let address = self.value(original);
        let base = object_of(self.module, original).0;
        let is_constant = base.is_variable() && base.is_read_only();
        if !self.is_own(original) && !is_constant {
            self.has_accesses = true;
            let number = self.builder.cast(Opcode::LLVMPtrToInt, address, self.module.int(64));
            self.require(self.builder.compare_ints(LLVMIntUGE, number, self.module.word(FIRST_ADDRESS)));
        }
        address
    }

    fn load(&mut self, load: Value) -> Value {
        let address = self.address(load.operand(0));
        let loaded = self.builder.load(load.ty(), address);
        loaded.set_align(load.align());
        let base = object_of(self.module, load.operand(0)).0;
        let shifts = load.ty().scalar().is_float() && !(base.is_variable() && base.is_read_only());
        if shifts { self.shifted(loaded, address, Opcode::LLVMFAdd) } else { loaded }
    }

    /// A store that changes nothing is left out, as most are in a skipped update.
    fn store(&mut self, store: Value) -> Option<()> {
        let (module, ty) = (self.module, store.operand(0).ty());
        let (size, count) = (module.size_of(ty.scalar()), if ty.is_vector() { ty.lanes() } else { 1 });
        let kind = match ty.scalar().kind() {
            TypeKind::LLVMFloatTypeKind => FloatKind::Single as u128,
            TypeKind::LLVMDoubleTypeKind => FloatKind::Double as u128,
            TypeKind::LLVMX86_FP80TypeKind => FloatKind::X87 as u128,
            _ if size <= 16 && module.size_of(ty) == size * u64::from(count) && !ty.scalar().is_float() => {
                NOT_A_FLOAT as u128
            }
            _ => return None,
        };
        let (mut value, address) = (self.value(store.operand(0)), self.address(store.operand(1)));
        let function = self.failure.function();
        let done = function.add_block();
        if ty.scalar().is_float() {
            let old = self.builder.load(ty, address);
            old.set_align(store.align());
            let same =
                self.builder.compare_floats(LLVMRealOEQ, self.shifted(old, address, Opcode::LLVMFAdd), value);
            let same = self.builder.cast(Opcode::LLVMBitCast, self.builder.freeze(same), module.int(count));
            let changes = function.add_block();
            let all = crate::binding::IntPredicate::LLVMIntEQ;
            self.builder.branch(
                self.builder.compare_ints(all, same, same.ty().int(u128::MAX)),
                done,
                changes,
            );
            self.builder.move_to(changes);
            value = self.shifted(value, address, Opcode::LLVMFSub);
        }
        let place = Builder::variable(module, self.failure.terminator(), ty);
        self.builder.store(value, place);
        for offset in (0..u64::from(count)).map(|lane| lane * size) {
            let [to, from] = [address, place].map(|it| self.builder.offset(it, offset));
            self.run("store", &[to, from, module.int(32).int(kind), module.int(32).int(size.into())]);
        }
        self.builder.jump(done);
        self.builder.move_to(done);
        Some(())
    }

    fn call(&mut self, call: Value) -> Option<()> {
        let preparer = self.preparer;
        let arguments: Vec<Value> = call.arguments().collect();
        let copy = match classify(call, preparer.annotations, preparer.options.mode) {
            _ if preparer.prepared.contains(&call.callee()) => {
                let callee = self.callee(call.callee())?;
                self.note_variables(callee.variables.into_iter());
                self.has_accesses |= callee.has_accesses;
                let arguments: Vec<Value> =
                    [self.trial].into_iter().chain(arguments.into_iter().map(|it| self.value(it))).collect();
                let result = self.builder.call(callee.function, &arguments);
                let has_failed = self.run("has_failed", &[]);
                self.require(self.builder.binary(Opcode::LLVMXor, has_failed, has_failed.ty().int(1)));
                result
            }
            calls::Callee::Ignored => return Some(()),
            _ if !call.is(Opcode::LLVMCall) => return None,
            calls::Callee::Math(_) => {
                self.avoid_pole(call);
                self.repeat(call)
            }
            calls::Callee::Op(Op::Copy(_) | Op::Fill, _) => {
                let is_own = |&it: &Value| {
                    self.is_own(it) || !it.ty().is_pointer() || it.is_variable() && it.is_read_only()
                };
                arguments.iter().all(is_own).then(|| self.repeat(call))?
            }
            calls::Callee::Op(Op::Cast(Cast::FloatToInt), _) => return None,
            calls::Callee::Op(..) | calls::Callee::External(Behaviour::Arithmetic) => self.repeat(call),
            _ => return None,
        };
        self.values.insert(call, copy);
        Some(())
    }

    /// Whether the address lies within a variable of the copy's.
    fn is_own(&self, address: Value) -> bool {
        let base = object_of(self.module, address).0;
        base.is(Opcode::LLVMAlloca) && self.values.get(&base).is_some_and(|it| it.is(Opcode::LLVMAlloca))
    }

    /// The test may well be there because the value is finite at the tie, and its derivative is not.
    fn avoid_pole(&mut self, call: Value) {
        let Some(math) = row_of(self.preparer, call).filter(|_| call.ty().is_float()) else { return };
        let operands: Vec<Value> = call.arguments().map(|it| self.value(it)).collect();
        let compare = |predicate, index: usize, number| {
            self.builder.compare_floats(predicate, operands[index], call.ty().real(number))
        };
        let both = |opcode, left, right| self.builder.binary(opcode, left, right);
        self.require(match math {
            Math::cbrt => compare(LLVMRealONE, 0, 0.0),
            Math::pow => both(Opcode::LLVMOr, compare(LLVMRealONE, 0, 0.0), compare(LLVMRealOGE, 1, 1.0)),
            Math::atan2 => both(Opcode::LLVMOr, compare(LLVMRealONE, 0, 0.0), compare(LLVMRealONE, 1, 0.0)),
            Math::asin | Math::acos | Math::acosh => {
                both(Opcode::LLVMAnd, compare(LLVMRealONE, 0, 1.0), compare(LLVMRealONE, 0, -1.0))
            }
            _ => return,
        });
    }

    fn callee(&mut self, original: Value) -> Option<Callee> {
        if let Some(known) = self.trials.0.get(&original) {
            return known.clone();
        }
        self.trials.0.insert(original, None);
        let (graph, entry, ty) = (Graph::of(original), original.first_block()?, original.value_type());
        graph.returns_from(entry).then_some(())?;
        let ty = ty.result().function(&[vec![self.trial.ty()], ty.parameters()].concat());
        let mut copier = Copier::new(self.preparer, self.trials, &graph, ty, original);
        let function = copier.failure.function();
        copier.values.extend(original.parameters().zip(function.parameters().skip(1)));
        copier.starts.insert(entry, copier.builder.block());
        copier.copy_blocks(&graph.between(entry, None));
        copier.finish();
        let returns = copier.ends.keys().any(|block| block.terminator().is(Opcode::LLVMRet));
        let callee = returns.then_some(Callee {
            function,
            variables: copier.variables,
            has_accesses: copier.has_accesses,
        });
        self.trials.0.insert(original, callee.clone());
        callee
    }
}
