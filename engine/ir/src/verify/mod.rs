//! The verifier. It runs after every pass, in every build, and checks that:
//!
//! - the blocks, values, globals and functions that are named exist, and nothing jumps to the entry;
//! - an instruction stands in one block, and a floating value in none;
//! - phis come first, and list each predecessor exactly once;
//! - a definition dominates its uses;
//! - each operation has the operands and the result that [`signatures`] states for it;
//! - tangents feed only linear operations;
//! - a function returns in at most one place, with the types of its signature;
//! - each loop has one header, one way in and one latch.
//!
//! Blocks that cannot run are not checked.

mod signatures;

use crate::{Block, Constant, Dominators, Function, Linear, Op, Program, Terminator, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// Returns a line for each violation. The loops must have the form that [`crate::flow::canonicalise`] gives them.
pub fn verify(program: &Program) -> Result<(), Vec<String>> {
    collect(program, true)
}

/// The same, for a program whose loops have any form.
pub fn verify_as_written(program: &Program) -> Result<(), Vec<String>> {
    collect(program, false)
}

fn collect(program: &Program, has_canonical_loops: bool) -> Result<(), Vec<String>> {
    let mut problems = Vec::new();
    for function in program.functions.values() {
        let found = if names_exist(program, function) {
            Verifier::new(program, function).run(has_canonical_loops)
        } else {
            vec!["it names a block, a value, a global or a function that does not exist".to_owned()]
        };
        problems.extend(found.iter().map(|problem| format!("{}: {problem}", function.signature.name)));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

fn names_exist(program: &Program, function: &Function) -> bool {
    let value_exists = |&value: &Value| match function.values.get(value).map(|inst| &inst.op) {
        Some(Op::Constant(Constant::Global(global))) => program.globals.is_valid(*global),
        found => found.is_some(),
    };
    let terminators_are_valid = function.blocks.values().all(|block| {
        block.terminator.operands().iter().all(value_exists)
            && block.terminator.successors().iter().all(|&target| function.blocks.is_valid(target))
    });
    let is_valid = |value: Value| {
        let inst = &function[value];
        let callee_exists = match inst.op {
            Op::Call(callee) | Op::Linear(Linear::Replay(callee)) => program.functions.is_valid(callee),
            _ => true,
        };
        callee_exists && inst.args.iter().all(value_exists)
    };
    terminators_are_valid && function.instructions().all(is_valid)
}

/// Beyond the last instruction of a block.
const END: usize = usize::MAX;

struct Verifier<'v> {
    program: &'v Program,
    function: &'v Function,
    blocks: Vec<Block>,
    dominators: Dominators,
    /// Each list is sorted.
    predecessors: SecondaryMap<Block, Vec<Block>>,
    /// The block of each instruction, and its index there.
    places: SecondaryMap<Value, Option<(Block, usize)>>,
    problems: Vec<String>,
}

impl<'v> Verifier<'v> {
    fn new(program: &'v Program, function: &'v Function) -> Self {
        let mut blocks = function.reachable_blocks();
        blocks.sort_unstable();
        let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        let (mut places, mut problems) = (SecondaryMap::<Value, Option<_>>::new(), Vec::new());
        for &block in &blocks {
            for target in function.blocks[block].terminator.successors() {
                predecessors[target].push(block);
            }
            for (index, &value) in function.blocks[block].insts.iter().enumerate() {
                if places[value].replace((block, index)).is_some() || function[value].op.is_floating() {
                    problems.push(format!("{value} may not stand in {block}"));
                }
            }
        }
        Verifier {
            program,
            function,
            blocks,
            dominators: Dominators::new(function),
            predecessors,
            places,
            problems,
        }
    }

    fn run(mut self, has_canonical_loops: bool) -> Vec<String> {
        let function = self.function;
        if !self.predecessors[function.entry].is_empty() {
            self.problems.push("the entry has a predecessor".to_owned());
        }
        let returns =
            |block: &&Block| matches!(function.blocks[**block].terminator, Terminator::Return { .. });
        if let Some(second) = self.blocks.iter().filter(returns).nth(1) {
            self.problems.push(format!("the return in {second} is a second one"));
        }
        for block in self.blocks.clone() {
            let phis = function.phis(block).count();
            for (index, &value) in function.blocks[block].insts.iter().enumerate() {
                if let Err(problem) = self.instruction(value, block, index, index < phis) {
                    self.problems.push(format!("{value}, {:?}, {problem}", function[value].op));
                }
            }
            if let Err(problem) = self.terminator(block) {
                self.problems.push(format!("the terminator of {block} {problem}"));
            }
        }
        if has_canonical_loops {
            self.loops();
        }
        self.problems
    }

    fn is_available(&self, value: Value, block: Block, index: usize) -> bool {
        match self.places[value] {
            Some((home, at)) if home == block => at < index,
            Some((home, _)) => self.dominators.dominates(home, block),
            None => self.function[value].op.is_floating(),
        }
    }

    fn instruction(
        &self,
        value: Value,
        block: Block,
        index: usize,
        is_among_phis: bool,
    ) -> Result<(), String> {
        let inst = &self.function[value];
        let is_dominated = match inst.op.predecessors() {
            Some(listed) => {
                let mut listed = listed.clone();
                listed.sort_unstable();
                if !is_among_phis || listed != self.predecessors[block] || listed.len() != inst.args.len() {
                    return Err(format!("is a phi that does not fit {block}"));
                }
                inst.incoming().all(|(from, arg)| self.is_available(arg, from, END))
            }
            None => inst.args.iter().all(|&arg| self.is_available(arg, block, index)),
        };
        if !is_dominated {
            return Err("has an operand that does not dominate it".to_owned());
        }
        if !inst.op.is_linear() && inst.args.iter().any(|&arg| self.function[arg].op.is_linear()) {
            return Err("is not linear, but takes a tangent".to_owned());
        }
        if !signatures::fits(self.program, self.function, inst) {
            let types: Vec<String> = inst.args.iter().map(|&arg| self.function[arg].ty.to_string()).collect();
            return Err(format!("cannot take ({}) and give {}", types.join(", "), inst.ty));
        }
        Ok(())
    }

    fn terminator(&self, block: Block) -> Result<(), &'static str> {
        let terminator = &self.function.blocks[block].terminator;
        if !terminator.operands().iter().all(|&operand| self.is_available(operand, block, END)) {
            return Err("has an operand that does not dominate it");
        }
        let ty = |value: &Value| &self.function[*value].ty;
        let is_well_typed = match terminator {
            Terminator::Jump(_) | Terminator::Unwind(_) | Terminator::Unreachable => true,
            Terminator::Branch(condition, ..) => *ty(condition) == Type::BOOL,
            Terminator::Switch { value, .. } => matches!(ty(value), Type::Int(_)),
            Terminator::Return { values, rethrow } => {
                values.iter().map(ty).eq(&self.function.signature.results)
                    && rethrow.is_none_or(|[flag, _]| *ty(&flag) == Type::BOOL)
            }
        };
        if is_well_typed { Ok(()) } else { Err("has operands of the wrong types") }
    }

    /// Without the edges that lead back to a dominator, a graph whose loops each have one header is acyclic.
    fn loops(&mut self) {
        let is_back_edge = |from: Block, to: Block| self.dominators.dominates(to, from);
        let mut waiting: SecondaryMap<Block, usize> = SecondaryMap::new();
        for &block in &self.blocks {
            let latches = self.predecessors[block].iter().filter(|&&from| is_back_edge(from, block)).count();
            waiting[block] = self.predecessors[block].len() - latches;
            if latches > 1 || (latches == 1 && waiting[block] != 1) {
                self.problems.push(format!("the loop at {block} has several latches, or several ways in"));
            }
        }
        let (mut ready, mut sorted) = (vec![self.function.entry], EntitySet::new());
        while let Some(block) = ready.pop() {
            sorted.insert(block);
            for next in self.function.blocks[block].terminator.successors() {
                if !is_back_edge(block, next) {
                    waiting[next] -= 1;
                    ready.extend((waiting[next] == 0).then_some(next));
                }
            }
        }
        if let Some(block) = self.blocks.iter().find(|&&block| !sorted.contains(block)) {
            self.problems.push(format!("{block} lies in or behind a loop with several headers"));
        }
    }
}
