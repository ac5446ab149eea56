//! Function cloning for code that runs without being reversed: an outlined loop that stays in the forward sweep,
//! or an iteration that only advances the state.
//!
//! Such code loses its linear operations, and calls clones of its callees that have lost theirs. It keeps its
//! shadow pointers, because a later iteration that is reversed may load them. What it reserves on the tape is
//! scratch space, which no reverse sweep pops, so the tape is rewound after each iteration.

use super::add_function;
use crate::diagnose::refusal::Obstacle;
use crate::flow::Flow;
use crate::ir::external::Mark;
use crate::ir::{
    Block, Constant, Context, Function, FunctionId, Inst, MemoryEffects, Op, Routine, Type, Value,
};
use crate::linearise::{Linearised, TangentSignature};
use crate::marks::reports::Reporter;
use crate::opt::edit::remove_instructions;
use crate::opt::interface::OutlinedLoop;
use crate::opt::liveness;
use crate::reverse::temporaries;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct PrimalCloner<'a> {
    /// Present for the first pass of a marked loop.
    reporter: Option<&'a Reporter<'a>>,
    clones: SecondaryMap<FunctionId, Option<FunctionId>>,
}

impl<'a> PrimalCloner<'a> {
    pub fn reporting(reporter: &'a Reporter<'a>) -> Self {
        PrimalCloner { reporter: Some(reporter), clones: SecondaryMap::new() }
    }

    pub fn clone_function(
        &mut self,
        linear: &mut Linearised,
        id: FunctionId,
    ) -> Result<FunctionId, Obstacle> {
        if let Some(clone) = self.clones[id] {
            return Ok(clone);
        }
        let mut function = linear.program.functions[id].clone();
        function.signature.context = Context::Plain;
        function.signature.name += if self.reporter.is_some() { ".first" } else { ".again" };
        let (blocks, returning): (_, Vec<_>) =
            (function.reachable_blocks(), Flow::new(&function).returning_blocks().collect());
        let clone = add_function(linear, function, TangentSignature::default());
        // A recursive call must find the clone.
        self.clones[id] = Some(clone);
        self.strip_blocks(linear, clone, &blocks, &returning)?;
        Ok(clone)
    }

    /// Makes the loop itself run without being reversed.
    pub fn strip_loop(&mut self, linear: &mut Linearised, outlined: &OutlinedLoop) -> Result<(), Obstacle> {
        self.strip_blocks(linear, outlined.function, outlined.blocks(), outlined.blocks())
    }

    /// `returning` are those of the blocks that are on no way to failure.
    fn strip_blocks(
        &mut self,
        linear: &mut Linearised,
        id: FunctionId,
        blocks: &[Block],
        returning: &[Block],
    ) -> Result<(), Obstacle> {
        let function = &mut linear.program.functions[id];
        if let Some(reporter) = self.reporter {
            reporter.report(function, returning)?;
        }
        remove_instructions(function, blocks, |_, inst| {
            inst.op.is_linear() || inst.op == Op::Runtime(Routine::Release)
        });
        temporaries::put_on_tape(function, blocks);
        let insts: Vec<Value> =
            blocks.iter().flat_map(|&block| function.blocks[block].insts.clone()).collect();
        for &value in &insts {
            match linear.program.functions[id][value].op.clone() {
                Op::Runtime(Routine::Push) => {
                    linear.program.functions[id][value].op = Op::Runtime(Routine::Scratch)
                }
                // A hook need not copy what no reverse sweep will read.
                op if op == Op::Runtime(Routine::IsIntact) || op.mark() == Some(Mark::IsAdvancing) => {
                    let function = &mut linear.program.functions[id];
                    let yes = function.constant(Constant::Int(1), Type::BOOL);
                    function[value] = Inst::new(Op::Identity, Type::BOOL, &[yes]);
                }
                Op::Call(callee) if self.needs_clone(&linear.program.functions[callee]) => {
                    linear.program.functions[id][value].op = Op::Call(self.clone_function(linear, callee)?);
                }
                _ => {}
            }
        }
        remove_dead_clearings(&mut linear.program.functions[id], blocks, &insts);
        Ok(())
    }

    /// The clones of an inner marked loop already report all that this one needs.
    fn needs_clone(&self, callee: &Function) -> bool {
        match callee.signature.context {
            Context::Plain => false,
            Context::None => self.reporter.is_some(),
            _ => true,
        }
    }
}

/// Removes the fills that zero a new shadow, if nothing else uses that shadow. `insts` are those of the blocks.
fn remove_dead_clearings(function: &mut Function, blocks: &[Block], insts: &[Value]) {
    let is_clearing = |inst: &Inst| {
        inst.op == Op::Fill
            && inst.source.origin.is_none()
            && function[inst.args[0]].effects == MemoryEffects::SHADOW
    };
    let mut roots: Vec<Value> = liveness::terminator_operands(function, blocks.iter().copied()).collect();
    for inst in insts.iter().map(|&value| &function[value]) {
        // The roots are operands, because the allocation of a shadow must not count as a use of it.
        if !inst.op.is_pure() && inst.op.predecessors().is_none() && !is_clearing(inst) {
            roots.extend(&inst.args);
        }
    }
    let live = liveness::through_operands(function, roots);
    let is_dead = |&value: &Value| is_clearing(&function[value]) && !live.contains(&function[value].args[0]);
    let dead: FxHashSet<Value> = insts.iter().copied().filter(is_dead).collect();
    remove_instructions(function, blocks, |value, _| dead.contains(&value));
}
