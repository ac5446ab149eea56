//! Small edits of blocks and loops that several passes make. None updates a [`Flow`].

use crate::flow::{Flow, Scope};
use crate::ir::{
    BasicBlock, Block, Builder, Constant, Function, Inst, IntegerOp, Linear, Op, Operands, Source, Type,
    Value,
};

/// The three blocks that every loop has in canonical form.
#[derive(Clone, Copy)]
pub struct LoopBlocks {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
}

impl LoopBlocks {
    pub fn of(flow: &Flow, scope: Scope) -> LoopBlocks {
        let data = &flow.scopes[scope];
        LoopBlocks { preheader: data.preheader, header: data.header, latch: data.latch }
    }

    /// The value with which a phi of the header starts, and the value that it has in the next iteration.
    pub fn start_and_next(self, phi: &Inst) -> (Value, Value) {
        (phi.incoming_from(self.preheader), phi.incoming_from(self.latch))
    }

    /// Adds a phi to the top of the header. `advance` emits its next value, at the end of the latch.
    pub fn add_phi(
        self,
        function: &mut Function,
        start: Value,
        advance: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> Value {
        let ty = function[start].ty.clone();
        let phi = function.add(Op::Phi(vec![self.preheader, self.latch]), ty, &[start]);
        function.blocks[self.header].insts.insert(0, phi);
        let next = advance(&mut Builder::new(function, self.latch), phi);
        function[phi].args.push(next);
        phi
    }

    /// Adds a phi that numbers the iterations from zero.
    pub fn add_counter(self, function: &mut Function) -> Value {
        let zero = function.constant(Constant::Int(0), Type::WORD);
        self.add_phi(function, zero, |builder, counter| builder.integer_by(IntegerOp::Add, counter, 1))
    }

    /// Adds a pointer that moves by `stride` bytes in each iteration.
    pub fn add_pointer(self, function: &mut Function, start: Value, stride: i64) -> Value {
        self.add_phi(function, start, |builder, pointer| builder.offset(pointer, stride))
    }

    /// Removes the instruction that says how often the loop repeats.
    pub fn remove_trip_count(self, function: &mut Function) {
        remove_instructions(function, &[self.preheader], |_, inst| inst.op == Op::Repeats(self.header));
    }
}

/// Takes the chosen instructions out of the blocks. Their values keep their numbers, and may be placed again.
pub fn remove_instructions(
    function: &mut Function,
    blocks: &[Block],
    is_removed: impl Fn(Value, &Inst) -> bool,
) {
    for &block in blocks {
        function.blocks[block].insts.retain(|&value| !is_removed(value, &function.values[value]));
    }
}

/// Has each user of one of the engine's own `Identity` instructions use its operand instead.
pub fn bypass_identities(function: &mut Function) {
    for user in function.instructions().collect::<Vec<_>>() {
        for index in 0..function[user].args.len() {
            while let Inst { op: Op::Identity, args, source: Source { origin: None, .. }, .. } =
                &function[function[user].args[index]]
            {
                function[user].args[index] = args[0];
            }
        }
    }
}

/// Empties the blocks, and takes their successors away.
pub fn clear_blocks(function: &mut Function, blocks: &[Block]) {
    for &block in blocks {
        function.blocks[block] = BasicBlock::default();
    }
}

/// Emits instructions right after a block's phis.
pub fn emit_after_phis<T>(function: &mut Function, block: Block, emit: impl FnOnce(&mut Builder) -> T) -> T {
    let phis = function.phis(block).count();
    let rest = function.blocks[block].insts.split_off(phis);
    let result = emit(&mut Builder::new(function, block));
    function.blocks[block].insts.extend(rest);
    result
}

/// Turns a value that stands in no block into a phi of `block`, which must hold nothing but phis.
/// The value's users need not change.
pub fn redefine_as_phi(function: &mut Function, block: Block, value: Value, incoming: [(Block, Value); 2]) {
    let (blocks, args): (Vec<Block>, Operands) = incoming.into_iter().unzip();
    let inst = &mut function[value];
    let op = if inst.op.is_linear() { Op::Linear(Linear::Phi(blocks)) } else { Op::Phi(blocks) };
    *inst = Inst::new(op, inst.ty.clone(), &args);
    function.blocks[block].insts.push(value);
}
