//! Emits the control flow of the reverse sweep.
//!
//! Every reversed loop has one way in, and counts down. If the forward loop could be left in several
//! places, the reversed one starts each iteration by asking where that iteration ended.

use super::Reversals;
use super::adjoints::Adjoints;
use super::path::{Path, Step, Way};
use super::tape::{self, Kept, Layout};
use crate::flow::{Flow, Scope};
use crate::ir::*;
use crate::linearise::TangentSignature;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

pub enum Reversal {
    /// In a function with both sweeps: its return block and the block where its reverse sweep starts, unless it never returns.
    Within(Option<(Block, Block)>),
    Apart(Box<Function>),
}

/// The reverse sweep of one scope.
#[derive(Clone)]
pub(super) struct Reversed {
    /// Runs once. What the loop needs from outside is recalled here.
    pub entry: Block,
    /// Starts each iteration.
    top: Block,
    /// The forward iteration that is being reversed, the last one, and the address of its record.
    pub index: Value,
    pub last: Value,
    pub record: Option<Value>,
    /// How many iterations remain after this one, and the variable that says so.
    remaining: Value,
    next_remaining: Value,
    /// The blocks at which an iteration may have ended, and the variable that says which it was.
    endings: Vec<Block>,
    ending: Value,
}

pub(super) struct Sweep<'f> {
    pub builder: Builder<'f>,
    pub flow: &'f Flow,
    pub path: &'f Path,
    pub layout: &'f Layout,
    pub tangents: &'f PrimaryMap<FunctionId, TangentSignature>,
    pub reversals: &'f Reversals,
    /// The scope that the builder's block reverses.
    pub scope: Scope,
    pub scopes: SecondaryMap<Scope, Option<Reversed>>,
    /// The address of a callee's own record.
    pub record: Option<Value>,
    pub recalled: FxHashMap<(Block, Value), Value>,
    pub adjoints: Adjoints,
    blocks: SecondaryMap<Block, Option<Block>>,
    /// What the forward sweep returns.
    returned: Vec<Value>,
}

pub fn emit(
    function: &mut Function,
    flow: &Flow,
    path: &Path,
    layout: &Layout,
    tangents: &PrimaryMap<FunctionId, TangentSignature>,
    id: FunctionId,
    reversals: &Reversals,
) -> Reversal {
    let (return_block, start) = (function.return_block(), function.add_block());
    let adjoints = Adjoints::new(function, flow, &tangents[id]);
    let mut sweep = Sweep {
        returned: function.returned().to_vec(),
        builder: Builder::new(function, start),
        flow,
        path,
        layout,
        tangents,
        reversals,
        scope: Scope::BODY,
        scopes: SecondaryMap::new(),
        record: None,
        recalled: FxHashMap::default(),
        adjoints,
        blocks: SecondaryMap::new(),
    };
    if let Some(last) = return_block {
        sweep.run(last);
    }
    if function.signature.context.has_both_sweeps() {
        return Reversal::Within(return_block.map(|last| (last, start)));
    }
    let mut reversal = function.clone();
    reversal.entry = start;
    flow.order.iter().for_each(|&block| reversal.blocks[block] = BasicBlock::default());
    reversal.signature.name += ".reverse";
    reversal.signature.reverses = Some(id);
    reversal.signature.team = reversal.signature.team.map(|_| Team::Reverses);
    (reversal.signature.parameters, reversal.signature.results) =
        (tangents[id].results.clone(), tangents[id].parameters.clone());
    Reversal::Apart(Box::new(reversal))
}

impl Sweep<'_> {
    fn run(&mut self, last: Block) {
        self.record = self.pop_record(Scope::BODY);
        self.go_to(last);
        for block in self.flow.returning_blocks().rev() {
            if let Some(step) = &self.path.steps[block] {
                self.reverse_block(block, step);
            }
        }
        // Outer loops come first, because they may add endings to inner ones.
        for scope in self.flow.loops() {
            if let Some(reversed) = self.scopes[scope].clone() {
                (self.builder.block, self.scope) = (reversed.top, scope);
                let ending = self.builder.get(reversed.ending);
                self.choose(ending, reversed.endings.len(), |sweep, number| {
                    sweep.go_to(reversed.endings[number])
                });
            }
        }
    }

    fn counterpart(&mut self, block: Block) -> Block {
        *self.blocks[block].get_or_insert_with(|| self.builder.function.add_block())
    }

    fn reverse_block(&mut self, block: Block, step: &Step) {
        (self.builder.block, self.scope) = (self.counterpart(block), self.flow.scope_of[block]);
        self.open(self.scope);
        let phis: Vec<Value> = self.builder.function.phis(block).collect();
        let insts = self.builder.function.blocks[block].insts.clone();
        insts[phis.len()..].iter().rev().for_each(|&value| self.transpose(value));
        let merged = self.take_phi_adjoints(&phis);
        let follow = |sweep: &mut Self, way: &Way| sweep.pass_to_predecessor(&merged, way.predecessor);

        if self.flow.scopes[self.scope].header != block {
            let selector = match step.selector {
                Some(selector) => self.recall(selector),
                None => self.builder.word(0),
            };
            return self.choose(selector, step.ways.len(), |sweep, number| {
                follow(sweep, &step.ways[number]);
                sweep.go_to(step.ways[number].resumes_at);
            });
        }
        let (scope, slice) = (self.scope, self.layout.frames[self.scope].slice);
        let is_counted = self.path.last_count(scope).is_some();
        if let Some(slice) = slice.filter(|_| !is_counted) {
            let size = slice.size(&mut self.builder, None);
            self.builder.on_tape(Routine::Pop, size, Kept::Slice(scope));
        }
        let Some(reversed) = self.scopes[scope].clone() else {
            if self.path.ends_in_kernel {
                self.leave_kernel();
            }
            let function = &*self.builder.function;
            let is_step = function.signature.context == Context::Joint;
            let count = if is_step { self.returned.len() - self.adjoints.parameters.len() } else { 0 };
            let primal = &self.returned[..count];
            let values = [primal, &self.adjoints_of_parameters()].concat();
            return self.builder.finish(Terminator::Return { values, rethrow: None });
        };
        // With nothing left to compute on the way round, the loop can become a single block.
        let previous = self.builder.integer_by(IntegerOp::Sub, reversed.remaining, 1);
        let is_first = self.builder.is_zero(reversed.remaining);
        self.choose(is_first, 2, |sweep, is_first| {
            let way = &step.ways[1 - is_first];
            follow(sweep, way);
            if is_first == 0 {
                sweep.builder.set(reversed.next_remaining, previous);
                sweep.set_ending(scope, way.resumes_at);
                return sweep.builder.finish(Terminator::Jump(reversed.top));
            }
            if let Some(slice) = slice.filter(|_| is_counted) {
                let size = slice.size(&mut sweep.builder, Some(reversed.last));
                sweep.builder.on_tape(Routine::Pop, size, Kept::Slice(scope));
            }
            sweep.scope = sweep.flow.scopes[scope].parent;
            sweep.go_to(way.resumes_at);
        });
    }

    /// Ends the block with a choice, and lets `case` fill a block for each number.
    fn choose(&mut self, selector: Value, count: usize, mut case: impl FnMut(&mut Self, usize)) {
        if count == 1 {
            return case(self, 0);
        }
        let blocks: Vec<Block> = (0..count).map(|_| self.builder.function.add_block()).collect();
        let exit = match blocks[..] {
            [no, yes] if self.builder.ty(selector) == Type::BOOL => Terminator::Branch(selector, yes, no),
            _ => Terminator::Switch {
                value: selector,
                cases: (0..).zip(blocks.clone()).skip(1).collect(),
                default: blocks[0],
            },
        };
        self.builder.finish(exit);
        let scope = self.scope;
        for (number, block) in blocks.into_iter().enumerate() {
            (self.builder.block, self.scope) = (block, scope);
            case(self, number);
        }
    }

    /// Ends the block by going to the reverse of a block of this scope, or of a loop within it.
    fn go_to(&mut self, block: Block) {
        let target = match self.flow.loops_apart_from(self.flow.scope_of[block], self.scope).last() {
            Some(inner) => {
                self.open(inner);
                self.set_ending(inner, block).entry
            }
            None => self.counterpart(block),
        };
        self.builder.finish(Terminator::Jump(target));
    }

    fn set_ending(&mut self, scope: Scope, block: Block) -> &Reversed {
        let reversed = self.scopes[scope].as_mut().expect("the loop is open");
        let number = reversed.endings.iter().position(|&ending| ending == block).unwrap_or_else(|| {
            reversed.endings.push(block);
            reversed.endings.len() - 1
        });
        let number = self.builder.int(number as u128, Type::Int(32));
        self.builder.set(reversed.ending, number);
        reversed
    }

    /// Starts the reverse of a loop and of those around it, unless that has been done.
    fn open(&mut self, scope: Scope) {
        let Some(counting) = self.path.loops[scope].filter(|_| self.scopes[scope].is_none()) else { return };
        let parent = self.flow.scopes[scope].parent;
        self.open(parent);
        let [entry, top] = [(); 2].map(|()| self.builder.function.add_block());
        let (next_remaining, ending) =
            (self.builder.variable(Type::WORD), self.builder.variable(Type::Int(32)));
        let last = self.at(entry, parent, |sweep| {
            let last = match counting.last {
                Some(last) => sweep.recall(last),
                None => {
                    let size = sweep.builder.word(Type::WORD.size());
                    let address = sweep.builder.on_tape(Routine::Pop, size, Kept::Count(scope));
                    tape::load(&mut sweep.builder, address, Type::WORD, None)
                }
            };
            sweep.builder.set(next_remaining, last);
            sweep.carry_adjoints_around(scope);
            sweep.builder.finish(Terminator::Jump(top));
            last
        });
        let (remaining, index, record) = self.at(top, scope, |sweep| {
            let remaining = sweep.builder.get(next_remaining);
            let index = if counting.is_order_free {
                sweep.builder.integer(IntegerOp::Sub, last, remaining)
            } else {
                remaining
            };
            (remaining, index, sweep.pop_record(scope))
        });
        self.scopes[scope] = Some(Reversed {
            entry,
            top,
            index,
            last,
            record,
            remaining,
            next_remaining,
            endings: Vec::new(),
            ending,
        });
    }

    fn pop_record(&mut self, scope: Scope) -> Option<Value> {
        let size = Some(self.layout.frames[scope].record_size).filter(|&size| size > 0)?;
        let size = self.builder.word(size);
        Some(self.builder.on_tape(Routine::Pop, size, Kept::Record(scope)))
    }

    /// Emits something at the end of another block, which reverses `scope`.
    pub fn at<T>(&mut self, block: Block, scope: Scope, emit: impl FnOnce(&mut Self) -> T) -> T {
        let here = (self.builder.block, self.scope);
        (self.builder.block, self.scope) = (block, scope);
        let result = emit(self);
        (self.builder.block, self.scope) = here;
        result
    }
}
