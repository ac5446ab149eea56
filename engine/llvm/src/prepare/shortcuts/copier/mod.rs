//! Copies the arms of a tie, and what they call, for a trial.
//!
//! A copy *fails* where it would do what cannot be undone, or what may be unsafe at the tie: an unknown call, an access
//! through a null pointer, an address or a trip count that comes from a float.
//!
//! `inputs` hands in what the arms use from before the tie, `accesses` copies loads and stores, and `callees` calls.

mod accesses;
mod callees;
mod inputs;

use super::graph::Graph;
use super::ties::{Tie, parts_of};
use super::{Preparer, Trials};
use crate::binding::{Block, Builder, Module, Opcode, Type, TypeKind, Value};
use crate::inspect::trace::named_in;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_runtime::abi::MOST_RESULTS;
use rustc_hash::FxHashMap;

pub struct Arms {
    /// It takes the trial, the condition, and the address of a record of the inputs.
    pub function: Value,
    pub inputs: Vec<Value>,
    pub record: Type,
    pub has_accesses: bool,
}

/// The copy of a function that the arms call. It takes the trial first.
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
    let results = match tie.join {
        Some(join) => copier.copy_arms(tie, join, function.parameter(1)),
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

/// Whether it is an instruction or a parameter, and so needs a copy.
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
            if !self.variables.contains(&variable) {
                self.variables.push(variable);
            }
        }
    }

    /// The trial fails unless the condition holds.
    fn require(&self, condition: Value) {
        let onward = self.failure.function().add_block();
        self.builder.branch(condition, onward, self.failure);
        self.builder.move_to(onward);
    }

    /// Returns the copies of the results, if the arms can get there.
    fn copy_arms(&mut self, tie: &Tie, join: Block, condition: Value) -> Option<Vec<Value>> {
        let [yes, no] = [0, 1].map(|index| self.block(tie.choice.successor(index)));
        self.builder.branch(condition, yes, no);
        self.ends.insert(tie.choice.block(), self.builder.block());
        self.copy_blocks(&tie.arms);
        let arrives = |arm: Block| {
            let onward = |block: Block| self.ends.contains_key(&block) && block != join;
            let reached = self.graph.within(arm, onward);
            reached.contains(&join)
        };
        let both_arrive = tie.choice.successors().all(arrives);
        let end = self.block(join);
        self.builder.move_to(end);
        for &phi in &tie.results {
            self.copy(phi);
        }
        both_arrive.then(|| tie.results.iter().map(|phi| self.values[phi]).collect())
    }

    fn block(&mut self, original: Block) -> Block {
        if self.graph.returns_from(original) {
            *self.starts.entry(original).or_insert_with(|| self.failure.function().add_block())
        } else {
            self.failure
        }
    }

    /// Those that only follow a failure are left out.
    fn copy_blocks(&mut self, blocks: &[Block]) {
        for &block in blocks {
            let Some(&start) = self.starts.get(&block) else { continue };
            self.builder.move_to(start);
            if block.instructions().try_for_each(|instruction| self.copy(instruction)).is_some() {
                self.ends.insert(block, self.builder.block());
            } else {
                self.builder.jump(self.failure);
            }
        }
    }

    /// Completes the phis, once all their predecessors are copied.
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

    /// Hands a result to the runtime, and returns how many numbers that is. Absent if its type cannot be compared.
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

    /// Emits the instruction again, on the copies of its operands.
    fn repeat(&mut self, instruction: Value) -> Value {
        let copy = instruction.copy();
        for (index, operand) in (0..).zip(instruction.operands()) {
            copy.set_operand(index, self.value(operand));
        }
        self.builder.insert(copy)
    }

    /// Absent if the trial fails here.
    fn copy(&mut self, instruction: Value) -> Option<()> {
        use Opcode::*;
        let is_from_floats = |condition: Value| parts_of(condition).iter().any(|part| part.is(LLVMFCmp));
        let makes_index_or_count = match instruction.opcode()? {
            LLVMFPToSI | LLVMFPToUI => true,
            LLVMBr => {
                instruction.is_conditional()
                    && is_from_floats(instruction.condition())
                    && self.graph.ends_a_loop(instruction.block())
            }
            _ => false,
        };
        if makes_index_or_count {
            self.require(self.run("is_trusted", &[]));
        }
        let copy = match instruction.opcode()? {
            LLVMPHI => {
                self.phis.push(instruction);
                self.builder.phi(instruction.ty())
            }
            LLVMLoad | LLVMStore if instruction.is_volatile() || instruction.is_atomic() => return None,
            LLVMLoad => self.load(instruction),
            LLVMStore => return self.store(instruction),
            LLVMCall | LLVMInvoke => {
                self.call(instruction)?;
                if instruction.is(LLVMInvoke) {
                    let next = self.block(instruction.successor(0));
                    self.builder.jump(next);
                }
                return Some(());
            }
            LLVMBr if instruction.is_conditional() => {
                let (condition, [yes, no]) = (
                    self.value(instruction.condition()),
                    [0, 1].map(|it| self.block(instruction.successor(it))),
                );
                self.builder.branch(condition, yes, no)
            }
            LLVMBr => {
                let next = self.block(instruction.successor(0));
                self.builder.jump(next)
            }
            LLVMSwitch => {
                let (value, default) =
                    (self.value(instruction.operand(0)), self.block(instruction.successor(0)));
                let switch = self.builder.switch(value, default, 0);
                for (index, case) in (0..).zip(instruction.successors()).skip(1) {
                    switch.add_case(instruction.case(index), self.block(case));
                }
                switch
            }
            LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem => {
                let divisor = Some(self.value(instruction.operand(1))).filter(|it| it.ty().is_integer())?;
                self.require(self.builder.convert(divisor, self.module.int(1), false));
                self.repeat(instruction)
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMVAArg | LLVMLandingPad | LLVMCallBr
            | LLVMIndirectBr | LLVMResume | LLVMUnreachable => return None,
            _ => self.repeat(instruction),
        };
        self.values.insert(instruction, copy);
        Some(())
    }
}
