//! Carries the engine's edits of a lifted function over to the LLVM function itself.
//!
//! The function is the user's, and has much that the IR does not model: variables for a debugger, hints, and metadata.
//! Editing it in place keeps all that. This works for three kinds of edits, within blocks whose edges stay the same:
//! new instructions, instructions that become zero, and new conditions of branches. New functions are inlined.

use super::{Lowerer, Target, declare};
use crate::binding::{Block, Builder, Value};
use crate::inspect::handles::Handles;
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::{self, Program, Terminator};
use rustc_hash::{FxHashMap, FxHashSet};

/// `lifted` comes from [`lift_for_editing`](crate::lift::lift_for_editing), and only its root differs in `edited`.
pub fn apply_edits(lifted: &Program, edited: &Program, handles: &Handles, runtime: &Runtime) {
    let mut namesakes = FxHashMap::default();
    let functions = edited.functions.iter().map(|(id, function)| {
        if lifted.functions.is_valid(id) {
            handles.value(function.signature.origin.expect("it has been lifted"))
        } else {
            declare(function, handles, None, &mut namesakes)
        }
    });
    let target = Target::new(edited, handles, runtime, functions.collect());
    let added: Vec<_> = edited.functions.keys().skip(lifted.functions.len()).collect();
    for &id in &added {
        Lowerer::for_new_function(&target, id).lower_function();
    }

    let before = &lifted.functions[Program::root()];
    let function = target.functions[Program::root()];
    let first = function.instructions().next().expect("it has a body");
    let mut editor = Editor {
        before,
        lowerer: Lowerer::new(&target, Program::root(), Builder::before(handles.module, first)),
    };
    editor.edit_function();

    for function in added.into_iter().map(|id| target.functions[id]) {
        for call in function.users() {
            let is_inlined = call.inline();
            assert!(is_inlined, "a function of the engine's can be inlined");
        }
        function.delete();
    }
}

struct Editor<'e> {
    before: &'e ir::Function,
    lowerer: Lowerer<'e>,
}

impl Editor<'_> {
    /// The instruction that a value was lifted from.
    fn original(&self, value: ir::Value) -> Option<Value> {
        self.before[value].source.location.map(|handle| self.lowerer.handles.value(handle))
    }

    fn terminator(&self, block: ir::Block) -> Value {
        self.lowerer.handles.value(self.before.blocks[block].location.expect("the block has been lifted"))
    }

    fn block(&self, block: ir::Block) -> Block {
        self.terminator(block).block()
    }

    fn is_new(&self, value: ir::Value) -> bool {
        !self.before.values.is_valid(value)
    }

    fn edit_function(&mut self) {
        let (before, after) = (self.before, self.lowerer.source);
        let kept: FxHashSet<ir::Value> = after.instructions().collect();
        let mut removed = Vec::new();
        for value in before.instructions() {
            if kept.contains(&value) {
                self.lowerer.values[value] = self.original(value);
            } else {
                removed.extend(self.original(value));
            }
        }
        let blocks = after.reachable_blocks();
        for &block in &blocks {
            self.edit_block(block);
        }
        for &block in &blocks {
            for phi in after.phis(block) {
                if self.is_new(phi) {
                    for (from, value) in after[phi].incoming() {
                        let edge = (self.block(from), self.block(block));
                        self.lowerer.add_incoming(phi, value, edge);
                    }
                }
            }
        }
        // A call and its result have the same original.
        let mut seen = FxHashSet::default();
        for call in removed.into_iter().filter(|&call| seen.insert(call)) {
            call.discard_call();
        }
    }

    /// Each new instruction goes before the first of the old ones that has not been passed, even if that is removed.
    fn edit_block(&mut self, block: ir::Block) {
        let (before, after) = (&self.before.blocks[block], &self.lowerer.source.blocks[block]);
        let mut ahead = before.insts.iter().copied().peekable();
        for &value in &after.insts {
            if !self.is_new(value) {
                ahead.find(|&old| old == value).expect("the old instructions keep their order");
                continue;
            }
            let next = ahead.peek().and_then(|&old| self.original(old));
            self.insert(value, block, next.unwrap_or(self.terminator(block)));
        }
        if let Terminator::Branch(condition, ..) = after.terminator
            && after.terminator != before.terminator
        {
            let condition = self.lowerer.operand(condition);
            self.terminator(block).set_condition(condition);
        }
    }

    fn insert(&mut self, value: ir::Value, block: ir::Block, next: Value) {
        let lowerer = &mut self.lowerer;
        let location = lowerer.location(lowerer.source[value].source.location);
        lowerer.builder = Builder::before(lowerer.handles.module, next);
        lowerer.builder.locate(location.or(lowerer.function.relocate(None)));
        lowerer.values[value] = lowerer.instruction(value, block == lowerer.source.entry);
    }
}
