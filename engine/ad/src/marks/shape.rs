//! Gives each marked loop the shape that outlining needs: on a way to the function's return, it is left only at its latch.
//!
//! Each exit gets a number, and leads to a new latch, after which a switch goes on to where the exit led.
//!
//! A steady loop must also be able to go on from where it wanted to end. The host has put a [`Mark::Test`] around each
//! condition that decides that. Such a test becomes an exit, and a new header can resume after it. The code from the test
//! to the true exit, such as the destructors of a `break`, is cloned to follow the loop.
//!
//! Values whose definitions no longer dominate their uses pass through variables, which are then promoted.

use super::own_blocks;
use crate::analysis::marks::is_heeded;
use crate::flow::{ClonedBlocks, Flow, Scope, canonicalise, drop_unreachable};
use crate::ir::abi::OTHER_EXIT;
use crate::ir::external::{Behaviour, Mark};
use crate::ir::{
    Block, Builder, Constant, Dominators, External, Function, Inst, IntegerOp, Op, Predicate, Program,
    Terminator, Type, Value,
};
use crate::opt::edit::{LoopBlocks, bypass_identities, emit_after_phis, remove_instructions};
use crate::opt::mem2reg;
use crate::request::Request;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// Each heeded mark gets a second operand: the most steps that its loop takes, or zero if that is not known.
pub fn give_shape(program: &mut Program, request: &Request) {
    for function in program.functions.values_mut() {
        let mut done = FxHashSet::default();
        let kind_of = |inst: &Inst| inst.op.mark().filter(|&mark| is_heeded(mark, request));
        while function.instructions().any(|it| kind_of(&function[it]).is_some() && !done.contains(&it)) {
            drop_unreachable(function);
            canonicalise(function);
            let flow = Flow::new(function);
            let marks =
                function.instructions().filter(|it| kind_of(&function[*it]).is_some() && !done.contains(it));
            // Outer loops come first, because their clones have marks of their own.
            let mark = marks.min_by_key(|&it| (flow.scope(it), function[it].op.mark() != Some(Mark::Steady)));
            let Some(mark) = mark else { break };
            done.insert(mark);
            let scope = flow.scope(mark);
            let blocks =
                if scope == Scope::BODY { vec![flow.block_of(mark)] } else { own_blocks(&flow, scope) };
            let is_idle = scope == Scope::BODY || !flow.returns_from(flow.scopes[scope].header);
            let is_redundant =
                |value, inst: &Inst| if value == mark { is_idle } else { kind_of(inst).is_some() };
            remove_instructions(function, &blocks, is_redundant);
            if !is_idle {
                shape_loop(function, &Flow::new(function), scope, mark);
            }
        }
    }
}

pub fn emit_mark(builder: &mut Builder, mark: Mark, ty: Type, args: &[Value]) -> Value {
    let external = External {
        name: format!("{mark:?}"),
        behaviour: Behaviour::Mark(mark),
        side_effects: true,
        is_repeatable: true,
    };
    builder.emit(Op::External(Rc::new(external)), ty, args)
}

fn shape_loop(function: &mut Function, flow: &Flow, scope: Scope, mark: Value) {
    let ends = LoopBlocks::of(flow, scope);
    let preheader = &function.blocks[ends.preheader].insts;
    let last = preheader
        .iter()
        .find(|&&it| function[it].op == Op::Repeats(ends.header))
        .map(|&it| function[it].args[0]);
    let builder = &mut Builder::new(function, ends.preheader);
    let steps = match last {
        Some(last) => builder.integer_by(IntegerOp::Add, last, 1),
        None => builder.word(0),
    };
    function[mark].args = [function[mark].args[0], steps][..].into();
    let is_steady = function[mark].op.mark() == Some(Mark::Steady);
    if !is_steady && flow.only_exit(function, scope).is_some() {
        return;
    }
    ends.remove_trip_count(function);
    let own = own_blocks(flow, scope).into_iter().flat_map(|block| function.blocks[block].insts.clone());
    let tests: Vec<Value> =
        own.filter(|&it| is_steady && function[it].op.mark() == Some(Mark::Test)).collect();
    // Later tests come first, so that each is still in the block that the flow knows.
    let split = |&test: &Value| {
        let head = flow.block_of(test);
        let index = function.blocks[head].insts.iter().position(|&it| it == test).expect("it stands there");
        function.split_block(head, index)
    };
    let tails: Vec<Block> = tests.iter().rev().map(split).collect();
    let flow = &Flow::new(function);
    let scope = flow.loop_headed_by(ends.header).expect("it is still a loop");
    Surgery::new(function, flow, scope).run(&tails, mark);
}

struct Surgery<'f> {
    function: &'f mut Function,
    flow: &'f Flow,
    scope: Scope,
    ends: LoopBlocks,
    /// Holds the number of the exit, or zero.
    exit: Value,
    latch: Block,
    /// Where each exit goes on after the loop.
    sequels: Vec<(u128, Block)>,
    /// For each value of the loop and of its clones, the original.
    originals: FxHashMap<Value, Value>,
    /// The blocks of the loop and of its clones.
    family: FxHashSet<Block>,
}

impl<'f> Surgery<'f> {
    fn new(function: &'f mut Function, flow: &'f Flow, scope: Scope) -> Self {
        let ends = LoopBlocks::of(flow, scope);
        let builder = &mut Builder::new(function, ends.preheader);
        let (exit, zero) = (builder.variable(Type::WORD), builder.word(0));
        builder.set(exit, zero);
        let originals = flow.instructions_in(function, scope).map(|value| (value, value)).collect();
        let (latch, family) = (function.add_block(), flow.blocks_in(scope).iter().copied().collect());
        Surgery { function, flow, scope, ends, exit, latch, sequels: Vec::new(), originals, family }
    }

    /// Each of `tails` starts with a test.
    fn run(mut self, tails: &[Block], mark: Value) {
        let exits = self.flow.exits(self.function, self.scope);
        for (number, &tail) in (1..).zip(tails) {
            let sequel = self.clone_from(tail, mark);
            self.sequels.push((number, sequel));
        }
        for (number, (from, to)) in (OTHER_EXIT..).zip(exits) {
            let (sequel, edge) = (self.function.split_edge(from, to), self.edge_to_latch(number));
            self.function.redirect(from, sequel, edge);
            self.sequels.push((number.into(), sequel));
        }
        for (number, &tail) in (1..).zip(tails) {
            self.stop_at_test(number, tail);
        }
        self.close_loop(tails, self.function[mark].op.mark() == Some(Mark::Steady));
        drop_unreachable(self.function);
        self.repair_uses();
        canonicalise(self.function);
        mem2reg::promote(self.function);
        bypass_identities(self.function);
    }

    fn edge_to_latch(&mut self, number: u64) -> Block {
        let block = self.function.add_block();
        let builder = &mut Builder::new(self.function, block);
        let number = builder.word(number);
        builder.set(self.exit, number);
        builder.finish(Terminator::Jump(self.latch));
        block
    }

    /// Returns where the clone starts. There the test has said that the loop ends.
    fn clone_from(&mut self, tail: Block, mark: Value) -> Block {
        let (function, blocks) = (&mut *self.function, self.flow.blocks_in(self.scope));
        let clone = ClonedBlocks::of(function, blocks);
        for &block in blocks {
            self.family.insert(clone.block(block));
            self.originals
                .extend(function.blocks[block].insts.iter().map(|&value| (clone.value(value), value)));
            let outside =
                function.blocks[block].terminator.successors().into_iter().filter(|to| !blocks.contains(to));
            for phi in outside.flat_map(|to| function.phis(to)).collect::<Vec<_>>() {
                let incoming = clone.value(function[phi].incoming_from(block));
                function[phi].op.predecessors_mut().expect("it is a phi").push(clone.block(block));
                function[phi].args.push(incoming);
            }
        }
        remove_instructions(function, &[clone.block(self.flow.block_of(mark))], |value, _| {
            value == clone.value(mark)
        });
        answer_test(function, clone.block(tail), true);
        clone.block(tail)
    }

    fn stop_at_test(&mut self, number: u64, tail: Block) {
        let (head, edge) = (self.flow.predecessors[tail][0], self.edge_to_latch(number));
        let wants_to_end = self.function[self.function.blocks[tail].insts[0]].args[0];
        let builder = &mut Builder::new(self.function, head);
        let (target, number) = (emit_mark(builder, Mark::Target, Type::WORD, &[]), builder.word(number));
        let (is_free, is_target) =
            (builder.is_zero(target), builder.compare(Predicate::Equal, target, number));
        let stops = builder.select(is_free, wants_to_end, is_target);
        self.function.blocks[head].terminator = Terminator::Branch(stops, edge, tail);
        answer_test(self.function, tail, false);
    }

    /// Adds the new header and the new latch. The old header's phis become variables.
    fn close_loop(&mut self, tails: &[Block], is_steady: bool) {
        let LoopBlocks { preheader, header: old_header, latch: old_latch } = self.ends;
        let [header, after] = [(); 2].map(|()| self.function.add_block());
        let (back_edge, location) = (self.edge_to_latch(0), self.function.blocks[old_latch].location);
        self.family.insert(back_edge);
        self.function.redirect(old_latch, old_header, back_edge);
        self.function.redirect(preheader, old_header, header);
        for phi in self.function.phis(old_header).collect::<Vec<_>>() {
            let (start, next) = self.ends.start_and_next(&self.function[phi]);
            let builder = &mut Builder::new(self.function, preheader);
            let variable = builder.variable(builder.ty(phi));
            builder.set(variable, start);
            builder.block = back_edge;
            builder.set(variable, next);
            let ty = builder.ty(phi);
            self.function[phi] = Inst::new(Op::Load(Default::default()), ty, &[variable]);
        }

        let builder = &mut Builder::new(self.function, header);
        builder.location = location;
        if is_steady {
            let value = builder.get(self.exit);
            builder.finish(Terminator::Switch {
                value,
                cases: (1..).zip(tails.to_vec()).collect(),
                default: old_header,
            });
        } else {
            builder.finish(Terminator::Jump(old_header));
        }
        builder.block = self.latch;
        let exit = builder.get(self.exit);
        let goes_on = if is_steady {
            emit_mark(builder, Mark::EndStep, Type::BOOL, &[exit])
        } else {
            builder.is_zero(exit)
        };
        builder.finish(Terminator::Branch(goes_on, header, after));
        builder.block = after;
        let (_, default) = self.sequels.pop().expect("the loop has an exit");
        builder.finish(Terminator::Switch { value: exit, cases: self.sequels.clone(), default });
    }

    fn repair_uses(&mut self) {
        let dominators = Dominators::new(self.function);
        let function = &mut *self.function;
        let blocks = function.reachable_blocks();
        let homes =
            blocks.iter().flat_map(|&block| function.blocks[block].insts.iter().map(move |&it| (it, block)));
        let homes: FxHashMap<Value, Block> = homes.collect();
        let mut variables: FxHashMap<Value, Value> = FxHashMap::default();
        // A load stands at the end of a block for a phi, and otherwise at its start.
        let mut loads: Vec<(Block, bool, Value)> = Vec::new();
        let mut repaired = |function: &mut Function, value: Value, block: Block, is_at_end: bool| {
            let is_in_reach = homes.get(&value).is_some_and(|&home| dominators.dominates(home, block));
            let Some(&original) =
                self.originals.get(&value).filter(|_| !is_in_reach || !self.family.contains(&block))
            else {
                return value;
            };
            let ty = function[value].ty.clone();
            let variable = *variables
                .entry(original)
                .or_insert_with(|| function.add(Op::Variable(ty.clone()), Type::POINTER, &[]));
            let load = function.add(Op::Load(Default::default()), ty, &[variable]);
            loads.push((block, is_at_end, load));
            load
        };
        for &block in &blocks {
            for user in function.blocks[block].insts.clone() {
                for (index, arg) in function[user].args.clone().into_iter().enumerate() {
                    let from = function[user].op.predecessors().map(|predecessors| predecessors[index]);
                    function[user].args[index] =
                        repaired(function, arg, from.unwrap_or(block), from.is_some());
                }
            }
            let mut terminator = function.blocks[block].terminator.clone();
            terminator.operands_mut().for_each(|value| *value = repaired(function, *value, block, false));
            function.blocks[block].terminator = terminator;
        }
        for &block in &blocks {
            for value in function.blocks[block].insts.clone() {
                if let Some(&variable) =
                    self.originals.get(&value).and_then(|original| variables.get(original))
                {
                    Builder::new(function, block).set(variable, value);
                }
            }
        }
        for &variable in variables.values().collect::<std::collections::BTreeSet<_>>() {
            let Op::Variable(ty) = function[variable].op.clone() else { unreachable!("it is a variable") };
            let builder = &mut Builder::new(function, self.ends.preheader);
            let zero = builder.zero(ty);
            builder.set(variable, zero);
        }
        for (block, is_at_end, load) in loads {
            match is_at_end {
                true => function.blocks[block].insts.push(load),
                false => _ = emit_after_phis(function, block, |builder| builder.place(load)),
            }
        }
    }
}

/// Replaces the test at the start of the block by its answer, and a branch on that by a jump.
fn answer_test(function: &mut Function, block: Block, answer: bool) {
    let test = function.blocks[block].insts[0];
    let constant = function.constant(Constant::Int(answer.into()), Type::BOOL);
    function[test] = Inst::new(Op::Identity, Type::BOOL, &[constant]);
    if let Terminator::Branch(condition, yes, no) = function.blocks[block].terminator
        && condition == test
    {
        function.blocks[block].terminator = Terminator::Jump(if answer { yes } else { no });
    }
}
