//! Code that only runs: a loop, a step and their callees, without their linear operations.

use super::cover::cover;
use super::effects::Effects;
use super::*;
use cranelift_entity::SecondaryMap;

pub struct Plain<'p> {
    rounds: &'p Analysis<'p>,
    effects: &'p Effects,
    /// It reports what it is about to overwrite to the checkpoints.
    covers: bool,
    copies: SecondaryMap<FunctionId, Option<FunctionId>>,
}

impl<'p> Plain<'p> {
    pub fn new(rounds: &'p Analysis, effects: &'p Effects, covers: bool) -> Self {
        Plain { rounds, effects, covers, copies: SecondaryMap::new() }
    }

    /// A copy of a whole function.
    pub fn function(&mut self, linear: &mut Linearised, id: FunctionId) -> FunctionId {
        if let Some(copy) = self.copies[id] {
            return copy;
        }
        let mut function = linear.program.functions[id].clone();
        function.signature.context = Context::Plain;
        function.signature.name += if self.covers { ".first" } else { ".again" };
        let blocks = function.reachable_blocks();
        let copy = *self.copies[id].insert(add_function(linear, function, TangentSignature::default()));
        self.blocks(linear, copy, &blocks);
        copy
    }

    /// The root's loop itself. What an iteration takes from the tape is given back as it ends.
    pub fn in_place(&mut self, linear: &mut Linearised, round: &Round) {
        self.blocks(linear, Program::root(), round.blocks());
        if self.effects.local.iter().next().is_some() {
            let [preheader, _, latch] = round.ends();
            let builder = &mut Builder::new(&mut linear.program.functions[Program::root()], preheader);
            let position = builder.call_routine(Routine::Position, &[]);
            builder.block = latch;
            builder.call_routine(Routine::Rewind, &[position]);
        }
    }

    fn blocks(&mut self, linear: &mut Linearised, id: FunctionId, blocks: &[Block]) {
        let Function { blocks: all, values, .. } = &mut linear.program.functions[id];
        blocks.iter().for_each(|&block| all[block].insts.retain(|&value| !values[value].op.is_linear()));
        let insts: Vec<Value> = blocks.iter().flat_map(|&block| all[block].insts.clone()).collect();
        for &value in &insts {
            let op = match linear.program.functions[id][value].op {
                Op::Runtime(Routine::Push) => Op::Runtime(Routine::Scratch),
                Op::Call(callee)
                    if self.covers || linear.program.functions[callee].signature.context != Context::None =>
                {
                    Op::Call(self.function(linear, callee))
                }
                _ => continue,
            };
            linear.program.functions[id][value].op = op;
        }
        let function = &mut linear.program.functions[id];
        drop_unused_shadows(function, blocks, &insts);
        if self.covers {
            let is_lasting = |inst: &Inst| {
                self.rounds
                    .regions
                    .objects(inst.effects.writes)
                    .any(|object| !self.effects.local.contains(object))
            };
            cover(function, blocks, is_lasting);
        }
    }
}

/// A shadow that is only ever cleared need not be.
fn drop_unused_shadows(function: &mut Function, blocks: &[Block], insts: &[Value]) {
    let is_clearing = |inst: &Inst| {
        inst.op == Op::Fill
            && inst.source.origin.is_none()
            && function[inst.args[0]].effects == MemoryEffects::SHADOW
    };
    let has_effect =
        |inst: &Inst| !inst.op.is_pure() && inst.op.predecessors().is_none() && !is_clearing(inst);
    let mut pending: Vec<Value> = insts
        .iter()
        .copied()
        .filter(|&value| has_effect(&function[value]))
        .flat_map(|value| function[value].args.clone())
        .collect();
    pending.extend(blocks.iter().flat_map(|&block| function.blocks[block].terminator.operands()));
    let mut used = cranelift_entity::EntitySet::new();
    while let Some(value) = pending.pop() {
        if used.insert(value) {
            pending.extend(&function[value].args);
        }
    }
    let dropped: Vec<Value> = insts
        .iter()
        .copied()
        .filter(|&value| is_clearing(&function[value]) && !used.contains(function[value].args[0]))
        .collect();
    blocks.iter().for_each(|&block| function.blocks[block].insts.retain(|value| !dropped.contains(value)));
}
