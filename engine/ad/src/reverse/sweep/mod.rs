//! Emits the reverse sweep, into new blocks of the linearised function.
//!
//! This file emits the control flow, as the [`Path`] describes it. Each visited block gets a *counterpart*,
//! which transposes its instructions from last to first, and then branches on the route by which it was entered.
//!
//! Every reversed loop has one way in, and counts down. If the forward loop could be left in several places,
//! then the last iteration may have ended in any of them. So each reversed iteration starts by branching on the
//! block at which its forward iteration ended, which keeps the reverse sweep's control flow reducible.
//!
//! | Module | Job |
//! |---|---|
//! | [`transposes`] | The transpose of each linear operation |
//! | [`threads`] | The transposes that depend on what other threads do |
//! | [`adjoints`] | The sums that those add to |
//! | [`rematerialise`] | The primal values that those read |

mod adjoints;
mod rematerialise;
mod threads;
mod transposes;

use super::ReverseFunctions;
use super::path::{Path, Route, Visit};
use super::tape::{self, Reservation, Slice, TapeLayout};
use crate::flow::{Flow, Scope};
use crate::ir::{Block, Builder, Context, Function, FunctionId, IntegerOp, Routine, Terminator, Type, Value};
use crate::linearise::TangentSignature;
use adjoints::Adjoints;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use threads::Redo;

/// What has been decided before the sweeps are emitted.
#[derive(Clone, Copy)]
pub struct Inputs<'f> {
    pub flow: &'f Flow,
    pub path: &'f Path,
    pub layout: &'f TapeLayout,
    pub tangents: &'f PrimaryMap<FunctionId, TangentSignature>,
    pub reverse_functions: &'f ReverseFunctions,
    /// The function is the root of a request that the threads of a GPU make together.
    pub ends_kernel_request: bool,
}

/// Returns the block at which the reverse sweep starts. Nothing leads there yet.
pub fn emit(function: &mut Function, id: FunctionId, inputs: Inputs) -> Block {
    let Inputs { flow, path, layout, tangents, reverse_functions, ends_kernel_request } = inputs;
    let return_block = function.return_block();
    let start = function.add_block();
    let adjoints = Adjoints::new(function, flow, &tangents[id]);
    // An outlined iteration returns its primal results, and then placeholders for the adjoints.
    let mut primal_results = Vec::new();
    if function.signature.context == Context::Joint {
        let returned = function.returned();
        primal_results.extend(&returned[..returned.len() - tangents[id].parameters.len()]);
    }
    let mut sweep = ReverseSweep {
        builder: Builder::new(function, start),
        flow,
        path,
        layout,
        tangents,
        reverse_functions,
        ends_kernel_request,
        primal_results,
        scope: Scope::BODY,
        loops: SecondaryMap::new(),
        counterparts: SecondaryMap::new(),
        record: None,
        rematerialised: FxHashMap::default(),
        adjoints,
        redos: Vec::new(),
    };
    if let Some(return_block) = return_block {
        sweep.run(return_block);
    }
    start
}

struct ReverseSweep<'f> {
    builder: Builder<'f>,
    flow: &'f Flow,
    path: &'f Path,
    layout: &'f TapeLayout,
    tangents: &'f PrimaryMap<FunctionId, TangentSignature>,
    reverse_functions: &'f ReverseFunctions,
    ends_kernel_request: bool,
    /// What the reverse sweep returns before the adjoints of the parameters.
    primal_results: Vec<Value>,
    /// The scope that the builder's block reverses.
    scope: Scope,
    /// The loops that have been opened.
    loops: SecondaryMap<Scope, Option<ReversedLoop>>,
    counterparts: SecondaryMap<Block, Option<Block>>,
    /// The address of the record of the function's body.
    record: Option<Value>,
    /// What stands for a value of the forward sweep, in a block of the reverse sweep.
    rematerialised: FxHashMap<(Block, Value), Value>,
    adjoints: Adjoints,
    redos: Vec<Redo>,
}

#[derive(Clone)]
struct ReversedLoop {
    /// What the loop needs from outside is rematerialised here, once.
    preheader: Block,
    header: Block,
    /// The forward iteration that is being reversed, and the last one.
    index: Value,
    last: Value,
    /// The address of that iteration's record.
    record: Option<Value>,
    /// How many iterations remain after this one, and the variable that the header reads that from.
    remaining: Value,
    remaining_variable: Value,
    /// The visited blocks at which a forward iteration may have ended, and the variable that holds an index
    /// into them.
    endings: Vec<Block>,
    ending_variable: Value,
}

impl ReverseSweep<'_> {
    fn run(&mut self, return_block: Block) {
        self.record = self.pop_record(Scope::BODY);
        self.go_to(return_block);
        for block in self.flow.returning_blocks().rev() {
            if let Some(visit) = &self.path.visits[block] {
                self.reverse_block(block, visit);
            }
        }
        // Outer loops come first, because branching to their endings may add endings to inner loops.
        for scope in self.flow.loops() {
            let Some(reversed) = self.loops[scope].clone() else { continue };
            self.move_to(reversed.header, scope);
            let ending = self.builder.get(reversed.ending_variable);
            self.switch(ending, reversed.endings.len(), |sweep, number| {
                sweep.go_to(reversed.endings[number])
            });
        }
    }

    fn reverse_block(&mut self, block: Block, visit: &Visit) {
        let (counterpart, scope) = (self.counterpart(block), self.flow.scope_of[block]);
        self.move_to(counterpart, scope);
        self.open_loop(scope);
        let phis: Vec<Value> = self.builder.function.phis(block).collect();
        let insts = self.builder.function.blocks[block].insts.clone();
        for &value in insts[phis.len()..].iter().rev() {
            self.transpose(value);
        }
        let phi_adjoints = self.adjoints.take_phis(&mut self.builder, &phis);

        if self.flow.scopes[scope].header != block {
            return self.leave_join(visit, &phi_adjoints);
        }
        if self.path.last_count(scope).is_none() {
            self.pop_slice(scope, None);
        }
        match visit.routes[..] {
            [to_preheader, to_latch] => self.leave_header(to_preheader, to_latch, &phi_adjoints),
            _ => self.leave_entry(),
        }
    }

    fn leave_join(&mut self, visit: &Visit, phi_adjoints: &[(Value, Value)]) {
        let selector = match visit.selector {
            Some(selector) => self.rematerialise(selector),
            None => self.builder.word(0),
        };
        self.switch(selector, visit.routes.len(), |sweep, number| {
            let route = visit.routes[number];
            sweep.adjoints.pass_to_predecessor(&mut sweep.builder, phi_adjoints, route.predecessor);
            sweep.go_to(route.resumes_at);
        });
    }

    /// Ends an iteration of the reversed loop.
    fn leave_header(&mut self, to_preheader: Route, to_latch: Route, phi_adjoints: &[(Value, Value)]) {
        let scope = self.scope;
        let ReversedLoop { header, last, remaining, remaining_variable, .. } = *self.reversed_loop(scope);
        // This is computed before the branch, so that the back edge is empty and the loop can become one block.
        let fewer = self.builder.integer_by(IntegerOp::Sub, remaining, 1);
        let is_done = self.builder.is_zero(remaining);
        let (back_edge, exit) = (self.builder.function.add_block(), self.builder.function.add_block());
        self.builder.finish(Terminator::Branch(is_done, exit, back_edge));

        self.builder.block = back_edge;
        self.adjoints.pass_to_predecessor(&mut self.builder, phi_adjoints, to_latch.predecessor);
        self.builder.set(remaining_variable, fewer);
        self.set_ending(scope, to_latch.resumes_at);
        self.builder.finish(Terminator::Jump(header));

        self.builder.block = exit;
        self.adjoints.pass_to_predecessor(&mut self.builder, phi_adjoints, to_preheader.predecessor);
        self.scope = self.flow.scopes[scope].parent;
        for nest in self.layout.frames[scope].nests.iter().rev() {
            self.pop_nest(nest.inner);
        }
        if self.path.last_count(scope).is_some() {
            self.pop_slice(scope, Some(last));
        }
        self.go_to(to_preheader.resumes_at);
    }

    /// Ends the whole sweep.
    fn leave_entry(&mut self) {
        if self.ends_kernel_request {
            self.leave_kernel();
        }
        let values = [&self.primal_results[..], &self.adjoints.of_parameters].concat();
        self.builder.finish(Terminator::Return { values, rethrow: None });
    }

    fn counterpart(&mut self, block: Block) -> Block {
        *self.counterparts[block].get_or_insert_with(|| self.builder.function.add_block())
    }

    /// Ends the block with a branch on the selector. `emit_case` fills the block for each number below `count`.
    fn switch(&mut self, selector: Value, count: usize, mut emit_case: impl FnMut(&mut Self, usize)) {
        if count == 1 {
            return emit_case(self, 0);
        }
        let blocks: Vec<Block> = (0..count).map(|_| self.builder.function.add_block()).collect();
        let terminator = match blocks[..] {
            [no, yes] if self.builder.ty(selector) == Type::BOOL => Terminator::Branch(selector, yes, no),
            _ => Terminator::Switch {
                value: selector,
                cases: (0..).zip(blocks.clone()).skip(1).collect(),
                default: blocks[0],
            },
        };
        self.builder.finish(terminator);
        let scope = self.scope;
        for (number, block) in blocks.into_iter().enumerate() {
            self.move_to(block, scope);
            emit_case(self, number);
        }
    }

    /// Ends the block by going on to reverse `block`, which lies in the current scope or in a loop within it.
    fn go_to(&mut self, block: Block) {
        let target = match self.flow.loops_apart_from(self.flow.scope_of[block], self.scope).last() {
            Some(inner) => {
                self.open_loop(inner);
                self.set_ending(inner, block);
                self.reversed_loop(inner).preheader
            }
            None => self.counterpart(block),
        };
        self.builder.finish(Terminator::Jump(target));
    }

    /// Tells the loop's header that the iteration which it reverses next ended at `block`.
    fn set_ending(&mut self, scope: Scope, block: Block) {
        let reversed = self.loops[scope].as_mut().expect("the loop is open");
        let number = reversed.endings.iter().position(|&ending| ending == block).unwrap_or_else(|| {
            reversed.endings.push(block);
            reversed.endings.len() - 1
        });
        let number = self.builder.int(number as u128, Type::Int(32));
        self.builder.set(reversed.ending_variable, number);
    }

    fn reversed_loop(&self, scope: Scope) -> &ReversedLoop {
        self.loops[scope].as_ref().expect("the loop is open")
    }

    /// Emits the preheader and the header of a reversed loop, and of those around it, unless that has been done.
    fn open_loop(&mut self, scope: Scope) {
        let Some(counting) = self.path.loops[scope] else { return };
        if self.loops[scope].is_some() {
            return;
        }
        let parent = self.flow.scopes[scope].parent;
        self.open_loop(parent);
        let (preheader, header) = (self.builder.function.add_block(), self.builder.function.add_block());
        let remaining_variable = self.builder.variable(Type::WORD);
        let ending_variable = self.builder.variable(Type::Int(32));
        let last = self.emit_in(preheader, parent, |sweep| {
            let last = match counting.last {
                Some(last) => sweep.rematerialise(last),
                None => sweep.pop_count(scope),
            };
            sweep.builder.set(remaining_variable, last);
            sweep.adjoints.keep_across_iterations(&mut sweep.builder, sweep.flow, scope);
            sweep.builder.finish(Terminator::Jump(header));
            last
        });
        let reversed = self.emit_in(header, scope, |sweep| {
            let remaining = sweep.builder.get(remaining_variable);
            let index = if counting.is_order_free {
                sweep.builder.integer(IntegerOp::Sub, last, remaining)
            } else {
                remaining
            };
            let record = sweep.pop_record(scope);
            let endings = Vec::new();
            ReversedLoop {
                preheader,
                header,
                index,
                last,
                record,
                remaining,
                remaining_variable,
                endings,
                ending_variable,
            }
        });
        self.loops[scope] = Some(reversed);
    }

    /// Returns the record's address, if the scope has one.
    fn pop_record(&mut self, scope: Scope) -> Option<Value> {
        let size = self.layout.frames[scope].record_size;
        if size == 0 {
            return None;
        }
        let size = self.builder.word(size);
        Some(self.builder.on_tape(Routine::Pop, size, Reservation::Record(scope)))
    }

    /// Returns the last value of an uncounted loop's counter.
    fn pop_count(&mut self, scope: Scope) -> Value {
        let size = self.builder.word(Type::WORD.size());
        let address = self.builder.on_tape(Routine::Pop, size, Reservation::Count(scope));
        tape::load(&mut self.builder, address, Type::WORD, None)
    }

    fn pop_slice(&mut self, scope: Scope, last: Option<Value>) {
        if let Some(slice @ Slice { rows: None, .. }) = self.layout.frames[scope].slice {
            let size = slice.size(&mut self.builder, last);
            self.builder.on_tape(Routine::Pop, size, Reservation::Slice(scope));
        }
    }

    fn pop_nest(&mut self, inner: Scope) {
        if let Some(slice @ Slice { rows: Some(rows), .. }) = self.layout.frames[inner].slice {
            let rows = self.rematerialise(rows);
            let size = slice.size_of_rows(&mut self.builder, rows);
            self.builder.on_tape(Routine::Pop, size, Reservation::Slice(inner));
        }
    }

    /// Goes on emitting at the end of a block that reverses `scope`.
    fn move_to(&mut self, block: Block, scope: Scope) {
        self.builder.block = block;
        self.scope = scope;
    }

    /// Emits something at the end of a block that reverses `scope`, and comes back.
    fn emit_in<T>(&mut self, block: Block, scope: Scope, emit: impl FnOnce(&mut Self) -> T) -> T {
        let (block_before, scope_before) = (self.builder.block, self.scope);
        self.move_to(block, scope);
        let result = emit(self);
        self.move_to(block_before, scope_before);
        result
    }
}
