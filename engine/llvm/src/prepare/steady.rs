//! Finds the tests that end a steady loop, so that the engine can make the loop go on at its solution.
//!
//! Such a test need not be the branch that leaves the loop. A `break` first runs destructors, and a test may only set a
//! flag and skip the update. To go on after those would take a step that does nothing. So a *test* is any branch of the loop
//! itself, of which one way is bound to leave and the other is not. That is found by following each way with what is
//! known about its conditions.
//!
//! Each test's condition passes through a call that no pass may copy. So the loop is not rotated either, and is entered even if
//! it has nothing to do.

use super::marks::call_mark;
use crate::binding::IntPredicate::{self, LLVMIntEQ, LLVMIntNE};
use crate::binding::{Block, Builder, Module, Opcode, Value};
use crate::inspect::trace::closure;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many blocks are followed from one branch.
const MOST_FOLLOWED: usize = 2000;

/// In order: a way that may stay outweighs all others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Fails,
    Leaves,
    MayStay,
}

/// Returns whether the loop around the mark has a test.
pub fn mark_tests(module: Module, mark: Value) -> bool {
    let Some((header, blocks)) = innermost_loop(mark.block()) else { return true };
    let function = header.function();
    let is_own = |&block: &Block| {
        blocks.contains(&block) && (block == header || cycle_through(block, &blocks, Some(header)).is_empty())
    };
    let mut tests = Vec::new();
    for branch in function.blocks().filter(is_own).map(Block::terminator) {
        if !branch.is(Opcode::LLVMBr) || branch.successors().count() != 2 || branch.operand(0).is_constant() {
            continue;
        }
        let fate_if = |holds: bool| {
            let mut walk = Walk { blocks: &blocks, start: branch.block(), budget: MOST_FOLLOWED };
            walk.branch(branch, holds, Path::default())
        };
        match [fate_if(true), fate_if(false)] {
            [Fate::Leaves, Fate::MayStay] => tests.push((branch, true)),
            [Fate::MayStay, Fate::Leaves] => tests.push((branch, false)),
            _ => {}
        }
    }
    for &(branch, leaves_if) in &tests {
        let (builder, flag) = (Builder::before(module, branch), module.int(1));
        let leaves = builder.binary(Opcode::LLVMXor, branch.operand(0), flag.int((!leaves_if).into()));
        let test = call_mark(module, &builder, "__enzyme_steady_test", flag, &[leaves]);
        test.attributes().add(&["noduplicate", "convergent"]);
        let [stays, ends] = [leaves_if, !leaves_if].map(|index| branch.successor(index.into()));
        builder.branch(test, ends, stays);
        branch.erase();
    }
    mark.attributes().add(&["noduplicate", "convergent"]);
    !tests.is_empty()
}

/// The blocks that lie on a cycle through this one, which stays within `blocks` and avoids `avoided`.
fn cycle_through(block: Block, blocks: &FxHashSet<Block>, avoided: Option<Block>) -> FxHashSet<Block> {
    let is_allowed = |it: &Block| blocks.contains(it) && Some(*it) != avoided;
    let after = |it: Block| it.terminator().successors().filter(is_allowed).collect::<Vec<_>>();
    let before = |it: Block| predecessors(it).filter(is_allowed).collect::<Vec<_>>();
    let earlier = closure(before(block), before);
    closure(after(block), after).into_iter().filter(|it| earlier.contains(it)).collect()
}

fn predecessors(block: Block) -> impl Iterator<Item = Block> {
    block.users().into_iter().filter(|user| user.opcode().is_some()).map(Value::block)
}

/// Its header and its blocks.
fn innermost_loop(block: Block) -> Option<(Block, FxHashSet<Block>)> {
    let function = block.function();
    let mut found: Option<(Block, FxHashSet<Block>)> = None;
    loop {
        let (header, around) =
            found.clone().map_or((None, function.blocks().collect()), |it| (Some(it.0), it.1));
        let blocks =
            if header == Some(block) { FxHashSet::default() } else { cycle_through(block, &around, header) };
        let is_entry =
            |it: &Block| blocks.contains(it) && predecessors(*it).any(|from| !blocks.contains(&from));
        let Some(entry) = function.blocks().find(is_entry) else { return found };
        found = Some((entry, blocks));
    }
}

/// What is known on one way through the loop.
#[derive(Clone, Default)]
struct Path {
    known: FxHashMap<Value, u128>,
    visits: FxHashMap<Block, u8>,
}

struct Walk<'w> {
    blocks: &'w FxHashSet<Block>,
    start: Block,
    budget: usize,
}

impl Walk<'_> {
    fn branch(&mut self, branch: Value, holds: bool, mut path: Path) -> Fate {
        path.learn(branch.operand(0), holds.into());
        self.enter(branch.block(), branch.successor((!holds).into()), path)
    }

    fn enter(&mut self, from: Block, block: Block, mut path: Path) -> Fate {
        if !self.blocks.contains(&block) {
            let reached = closure([block], |it| normal_successors(it.terminator()).collect());
            let returns = reached.iter().any(|it| it.terminator().is(Opcode::LLVMRet));
            return if returns { Fate::Leaves } else { Fate::Fails };
        }
        if block == self.start || self.budget == 0 {
            return Fate::MayStay;
        }
        // An inner loop ends at some time, which another way shows. Its second round knows nothing of its counter.
        let visits = path.visits.entry(block).or_default();
        *visits += 1;
        if *visits > 2 {
            return Fate::Fails;
        }
        self.budget -= 1;
        path.run(from, block);
        let last = block.terminator();
        if !last.is(Opcode::LLVMBr) || last.successors().count() != 2 {
            let fates = normal_successors(last).map(|next| self.enter(block, next, path.clone()));
            return fates.max().unwrap_or(Fate::Fails);
        }
        let answer = path.value(last.operand(0));
        let mut fate = Fate::Fails;
        for holds in [true, false].into_iter().filter(|&it| answer.is_none_or(|answer| answer == it.into())) {
            if fate != Fate::MayStay {
                fate = fate.max(self.branch(last, holds, path.clone()));
            }
        }
        fate
    }
}

fn normal_successors(terminator: Value) -> impl Iterator<Item = Block> {
    terminator.successors().take(if terminator.is(Opcode::LLVMInvoke) { 1 } else { usize::MAX })
}

impl Path {
    fn value(&self, value: Value) -> Option<u128> {
        value.as_int().or_else(|| self.known.get(&value).copied())
    }

    /// Also learns the flags from which the value has been made.
    fn learn(&mut self, value: Value, number: u128) {
        self.known.insert(value, number);
        let is_flag = |it: Value| it.is(Opcode::LLVMZExt) && it.operand(0).ty().bits() == 1;
        let source = match value.opcode() {
            Some(Opcode::LLVMZExt) => Some(number),
            Some(Opcode::LLVMTrunc) if is_flag(value.operand(0)) => Some(number),
            Some(Opcode::LLVMXor) => self.value(value.operand(1)).map(|mask| number ^ mask),
            Some(Opcode::LLVMICmp)
                if is_flag(value.operand(0)) && self.value(value.operand(1)) == Some(0) =>
            {
                match value.int_predicate() {
                    LLVMIntNE => Some(number),
                    LLVMIntEQ => Some(1 - number),
                    _ => None,
                }
            }
            _ => None,
        };
        if let Some(source) = source {
            self.learn(value.operand(0), source);
        }
    }

    fn run(&mut self, from: Block, block: Block) {
        let before = self.clone();
        for instruction in block.instructions() {
            let result = match instruction.is(Opcode::LLVMPHI) {
                true => instruction.incoming().find(|it| it.0 == from).and_then(|it| before.value(it.1)),
                false => self.evaluate(instruction),
            };
            match result {
                Some(number) => self.known.insert(instruction, number),
                None => self.known.remove(&instruction),
            };
        }
    }

    fn evaluate(&self, instruction: Value) -> Option<u128> {
        if !instruction.ty().is_integer() {
            return None;
        }
        let operand = |index: u32| self.value(instruction.operand(index));
        let ones = u128::MAX >> (128 - instruction.ty().bits().min(128));
        let either_is = |number| (operand(0) == Some(number) || operand(1) == Some(number)).then_some(number);
        match instruction.opcode()? {
            Opcode::LLVMZExt | Opcode::LLVMTrunc | Opcode::LLVMFreeze => Some(operand(0)? & ones),
            Opcode::LLVMXor => Some(operand(0)? ^ operand(1)?),
            Opcode::LLVMAnd => either_is(0).or_else(|| Some(operand(0)? & operand(1)?)),
            Opcode::LLVMOr => either_is(ones).or_else(|| Some(operand(0)? | operand(1)?)),
            Opcode::LLVMSelect => operand(2 - operand(0)? as u32),
            Opcode::LLVMICmp => {
                compare(instruction.int_predicate(), operand(0)?, operand(1)?).map(u128::from)
            }
            _ => None,
        }
    }
}

/// Flags and the numbers of a cleanup's exits are small, so signs do not matter.
fn compare(predicate: IntPredicate, left: u128, right: u128) -> Option<bool> {
    use IntPredicate::*;
    match predicate {
        LLVMIntEQ => Some(left == right),
        LLVMIntNE => Some(left != right),
        _ if left.max(right) > i8::MAX as u128 => None,
        LLVMIntSLT | LLVMIntULT => Some(left < right),
        LLVMIntSLE | LLVMIntULE => Some(left <= right),
        LLVMIntSGT | LLVMIntUGT => Some(left > right),
        LLVMIntSGE | LLVMIntUGE => Some(left >= right),
    }
}
