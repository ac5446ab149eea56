//! Finds the branches and the selects that a *tie* decides: a test of floats for equality that the program itself makes.
//!
//! A choice is left out if its arms are large, do not meet again, or end a loop, or if the test plainly guards a pole.

use super::graph::Graph;
use super::{Preparer, TIE};
use crate::binding::{Block, Opcode, Value};
use crate::calls::{Callee, classify};
use enzyme_cc_ad::rules::Math;
use std::rc::Rc;

/// In instructions, without what they call.
const LARGEST_ARMS: usize = 1500;
/// How many values of an expression are followed.
const LARGEST_EXPRESSION: usize = 32;

pub struct Tie {
    /// The branch or the select.
    pub choice: Value,
    /// The comparisons within its condition.
    pub tests: Vec<Value>,
    /// The blocks of both arms, and the one where they meet. A select has none.
    pub arms: Vec<Block>,
    pub join: Option<Block>,
    /// The phis where they meet, or the select itself. Scalar floats come first.
    pub results: Vec<Value>,
    pub graph: Rc<Graph>,
}

/// Whether it combines truth values.
pub fn is_logical(value: Value) -> bool {
    use Opcode::*;
    matches!(value.opcode(), Some(LLVMAnd | LLVMOr | LLVMXor | LLVMSelect))
        && value.ty().is_integer()
        && value.ty().bits() == 1
}

/// The roots, and the nearest values that `onward` leads to.
pub fn nearest(roots: Vec<Value>, onward: impl Fn(Value) -> Vec<Value>) -> Vec<Value> {
    let mut found = roots;
    for next in 0..LARGEST_EXPRESSION {
        let Some(&value) = found.get(next) else { break };
        for operand in onward(value) {
            if !found.contains(&operand) {
                found.push(operand);
            }
        }
    }
    found
}

/// A condition, and the truth values that it combines.
pub fn parts_of(condition: Value) -> Vec<Value> {
    nearest(vec![condition], |part| if is_logical(part) { part.operands().collect() } else { Vec::new() })
}

pub fn find(preparer: &Preparer, function: Value) -> Vec<Tie> {
    let kind = preparer.module.metadata_kind(TIE);
    let is_test = |value: &Value| {
        value.is(Opcode::LLVMFCmp)
            && value.metadata(kind).is_some()
            && value.operand(0).ty().libm_suffix().is_some()
            && value.operand(0) != value.operand(1)
            && !value.operands().any(|side| side.as_float().is_some_and(f64::is_infinite))
    };
    if preparer.module.is_device() || !function.instructions().any(|it| is_test(&it)) {
        return Vec::new();
    }
    let graph = Rc::new(Graph::of(function));
    let is_choice = |instruction: &Value| match instruction.opcode() {
        Some(Opcode::LLVMBr) => instruction.is_conditional(),
        Some(Opcode::LLVMSelect) => instruction.ty().libm_suffix().is_some() || instruction.ty().is_vector(),
        _ => false,
    };
    let tie_at = |choice: Value| {
        let tests: Vec<Value> = parts_of(choice.operand(0)).into_iter().filter(is_test).collect();
        let tie =
            Tie { choice, tests, arms: Vec::new(), join: None, results: vec![choice], graph: graph.clone() };
        if tie.tests.is_empty() {
            None
        } else if choice.is(Opcode::LLVMSelect) {
            Some(tie)
        } else {
            tie.with_arms()
        }
    };
    function
        .instructions()
        .filter(is_choice)
        .filter_map(tie_at)
        .filter(|tie| tie.may_be_shortcut(preparer))
        .collect()
}

/// The operands of an instruction that only computes a float.
pub fn inputs_of_formula(preparer: &Preparer, value: Value) -> Option<Vec<Value>> {
    use Opcode::*;
    match value.opcode().filter(|_| value.is_instruction() && value.ty().scalar().is_float())? {
        LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFNeg | LLVMFPExt | LLVMFPTrunc | LLVMSelect
        | LLVMFreeze | LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector => {
            Some(value.operands().collect())
        }
        LLVMCall => row_of(preparer, value).map(|_| value.arguments().collect()),
        _ => None,
    }
}

pub fn row_of(preparer: &Preparer, call: Value) -> Option<Math> {
    match call.is_call().then(|| classify(call, preparer.annotations, preparer.options.mode))? {
        Callee::Math(math) => Some(math),
        _ => None,
    }
}

impl Tie {
    fn with_arms(self) -> Option<Tie> {
        let (graph, block) = (&self.graph, self.choice.block());
        let join = graph.join_of(block)?;
        if !self.choice.successors().all(|arm| graph.returns_from(arm)) || graph.ends_a_loop(block) {
            return None;
        }
        let arms = graph.between(block, Some(join)).split_off(1);
        let mut results: Vec<Value> = join.instructions().take_while(|it| it.is(Opcode::LLVMPHI)).collect();
        results.sort_by_key(|phi| phi.ty().libm_suffix().is_none());
        let is_small = arms.iter().flat_map(|block| block.instructions()).nth(LARGEST_ARMS).is_none();
        // Otherwise one arm could use what the other computed in an earlier round of a loop.
        let comes_first = !arms.iter().any(|&arm| graph.dominates(arm, block));
        (is_small && comes_first).then_some(Tie { arms, join: Some(join), results, ..self })
    }

    /// Returns whether any is left.
    pub fn keep_tests(&mut self, is_kept: impl Fn(Value) -> bool) -> bool {
        self.tests.retain(|&test| is_kept(test));
        !self.tests.is_empty()
    }

    /// The results that keep the special arm's value exactly.
    pub fn exact_results(&self) -> impl Iterator<Item = Value> {
        self.results.iter().copied().filter(|result| result.ty().libm_suffix().is_some())
    }

    /// The values that a phi takes from the branch or from its arms.
    pub fn incoming_from_arms(&self, phi: Value) -> Vec<Value> {
        let is_of_arms = |from: Block| from == self.choice.block() || self.arms.contains(&from);
        phi.incoming().filter(|&(from, _)| is_of_arms(from)).map(|(_, value)| value).collect()
    }

    /// Those of both arms.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.arms.iter().flat_map(|block| block.instructions())
    }

    /// The sides of the tests, and what those are computed from.
    pub fn tied_values(&self, preparer: &Preparer) -> Vec<Value> {
        let sides = self.tests.iter().flat_map(|test| test.operands()).collect();
        nearest(sides, |it| inputs_of_formula(preparer, it).unwrap_or_default())
    }

    /// The address that a float was loaded from before the tie, or stored to.
    pub fn place_of(&self, value: Value) -> Option<Value> {
        if value.is(Opcode::LLVMLoad) {
            return Some(value.operand(0));
        }
        let block = self.choice.block();
        let is_earlier = |store: Value| {
            if store.block() == block {
                block.instructions().take_while(|&it| it != self.choice).any(|it| it == store)
            } else {
                self.graph.dominates(store.block(), block)
            }
        };
        let users = if value.is_constant() { Vec::new() } else { value.users() };
        let is_store =
            |&user: &Value| user.is(Opcode::LLVMStore) && user.operand(0) == value && is_earlier(user);
        users.into_iter().find(is_store).map(|store| store.operand(1))
    }

    /// Whether an arm stores one side of a test where the other was loaded from.
    pub fn fills_cache(&self) -> bool {
        let remembers = |store: Value, [new, old]: [Value; 2]| {
            let is_new = |it: Value| {
                it == new
                    || [it, new].iter().all(|load| load.is(Opcode::LLVMLoad))
                        && it.operand(0) == new.operand(0)
            };
            old.is(Opcode::LLVMLoad)
                && !new.is_constant()
                && is_new(store.operand(0))
                && store.operand(1) == old.operand(0)
        };
        let sides =
            self.tests.iter().flat_map(|test| [[0, 1], [1, 0]].map(|order| order.map(|it| test.operand(it))));
        let stores: Vec<Value> =
            self.instructions().filter(|instruction| instruction.is(Opcode::LLVMStore)).collect();
        sides.into_iter().any(|sides| stores.iter().any(|&store| remembers(store, sides)))
    }

    /// Most such tests guard a division or a logarithm, and a trial would only slow their loops.
    fn may_be_shortcut(&self, preparer: &Preparer) -> bool {
        let is_computed = |result: &Value| {
            result.operands().skip(usize::from(self.join.is_none())).any(|it| !it.is_constant())
        };
        let has_floats = self
            .results
            .iter()
            .any(|it| !it.ty().scalar().is_integer() && !it.ty().is_pointer() && is_computed(it))
            || self.instructions().any(|instruction| {
                instruction.is_call()
                    || (instruction.is(Opcode::LLVMStore) && instruction.operand(0).ty().scalar().is_float())
            });
        let [test] = self.tests[..] else { return has_floats };
        let Some(zero) = test.operands().position(|side| side.as_float() == Some(0.0)) else {
            return has_floats;
        };
        let keeps_zero = |user: &Value| {
            user.is(Opcode::LLVMFMul)
                || user.is(Opcode::LLVMFNeg)
                || user.is(Opcode::LLVMFPExt)
                || matches!(row_of(preparer, *user), Some(Math::sqrt | Math::fabs))
        };
        let tied = test.operand(1 - zero as u32);
        if tied.is_constant() {
            return false;
        }
        let zeros = nearest(vec![tied], |it| it.users().into_iter().filter(keeps_zero).collect());
        let is_pole = |instruction: Value| {
            if instruction.is(Opcode::LLVMFDiv) {
                zeros.contains(&instruction.operand(1))
            } else {
                row_of(preparer, instruction) == Some(Math::log) && zeros.contains(&instruction.operand(0))
            }
        };
        let certain = match self.join {
            None => nearest(self.choice.operands().skip(1).collect(), |it| {
                inputs_of_formula(preparer, it).filter(|_| !it.is(Opcode::LLVMSelect)).unwrap_or_default()
            }),
            Some(join) => {
                self.choice.successors().filter(|&it| it != join).flat_map(Block::instructions).collect()
            }
        };
        has_floats && !certain.into_iter().any(is_pole)
    }
}
