//! Uniformity analysis, also known as divergence analysis: how each value of a function differs between
//! threads.
//!
//! It is a forward dataflow analysis, iterated until the sets of axes stop growing. A value varies along the
//! axes of its operands. A phi also varies along those of the branches that decide between its predecessors,
//! and a value that is used after its loop along those of the loop's branches.
//!
//! Invariant: two threads that are in the same iteration of each loop, and whose indices agree along
//! `varies`, compute the same value. The result of a call, or of a load from a thread's own memory, varies
//! along every axis.

use crate::flow::{Flow, Scope, inductions};
use crate::ir::{Access, Block, Cast, Dominators, Function, IntegerOp, Op, Type, Value};
use crate::request::uniformity::{Axes, Uniformity};
use cranelift_entity::SecondaryMap;

/// The uniformity of each value of a function, among threads that are in the same iteration of its loops.
pub(super) struct Uniformities<'f> {
    function: &'f Function,
    flow: &'f Flow,
    of: SecondaryMap<Value, Uniformity>,
    /// Along these axes threads may leave each loop at different times.
    divergent_exits: SecondaryMap<Scope, Axes>,
}

impl<'f> Uniformities<'f> {
    /// `reads_common_memory` tells the loads that give two threads one value for one address.
    pub fn new(
        function: &'f Function,
        flow: &'f Flow,
        of_parameter: impl Fn(usize) -> Uniformity,
        reads_common_memory: impl Fn(Value) -> bool,
    ) -> Self {
        let of = SecondaryMap::with_default(Uniformity::FIXED);
        let mut uniformities = Uniformities { function, flow, of, divergent_exits: SecondaryMap::new() };
        for value in function.values.keys() {
            match (&function[value].op, function.signed_constant(value)) {
                (Op::Parameter(index), _) => uniformities.of[value] = of_parameter(*index as usize),
                (_, Some(number)) => uniformities.of[value] = Uniformity::number(number),
                _ => {}
            }
        }
        let dominators = Dominators::new(function);
        while uniformities.update_all(&dominators, &reads_common_memory) {}
        uniformities
    }

    /// One pass over the function. Returns whether some set of axes has grown; nothing else is carried around
    /// loops.
    fn update_all(&mut self, dominators: &Dominators, reads_common_memory: impl Fn(Value) -> bool) -> bool {
        let mut has_grown = false;
        for value in self.flow.instructions_in(self.function, Scope::BODY) {
            let mut uniformity = self.compute(value, dominators, &reads_common_memory);
            uniformity.varies |= self.of[value].varies;
            has_grown |= uniformity.varies != self.of[value].varies;
            self.of[value] = uniformity;
        }
        for scope in self.flow.loops() {
            let axes = self.axes_of_branches(self.flow.blocks_in(scope));
            has_grown |= axes != self.divergent_exits[scope];
            self.divergent_exits[scope] = axes;
        }
        has_grown
    }

    /// The uniformity of a value as an instruction sees it, which may stand after the value's loop.
    pub fn at(&self, user: Value, value: Value) -> Uniformity {
        let left = self.flow.loops_apart_from(self.flow.scope(value), self.flow.scope(user));
        left.fold(self.of[value], |uniformity, scope| {
            Uniformity::varying(uniformity.varies | self.divergent_exits[scope])
        })
    }

    fn axes_of_branches(&self, blocks: &[Block]) -> Axes {
        let conditions = blocks.iter().flat_map(|&block| self.function.blocks[block].terminator.operands());
        conditions.map(|condition| self.of[condition].varies).collect()
    }

    fn compute(
        &self,
        value: Value,
        dominators: &Dominators,
        reads_common_memory: impl Fn(Value) -> bool,
    ) -> Uniformity {
        let (inst, block) = (&self.function[value], self.flow.block_of(value));
        let arg = |index: usize| self.at(value, inst.args[index]);
        let all = || (0..inst.args.len()).map(arg);
        let varies = all().map(|uniformity| uniformity.varies).collect();
        let is_wide = |value: Value| matches!(self.function[value].ty, Type::Int(32 | 64) | Type::Pointer(_));
        match &inst.op {
            Op::Register(register) => Uniformity::of(*register),
            Op::Phi(_) if let Some(scope) = self.flow.loop_headed_by(block) => {
                self.induction(value, scope).unwrap_or_else(|| {
                    let next = inst.incoming_from(self.flow.scopes[scope].latch);
                    Uniformity::varying(varies | self.of[next].varies)
                })
            }
            Op::Phi(_) => {
                let above = dominators.parent(block).map_or(0, |above| self.flow.index_of(above));
                Uniformity::varying(
                    varies | self.axes_of_branches(&self.flow.order[above..self.flow.index_of(block)]),
                )
            }
            Op::Load(Access { ordered: false, .. }) if reads_common_memory(value) => {
                Uniformity::varying(varies)
            }
            // The only operand of a call without arguments is its callee.
            op if !op.is_pure() || (op.behaviour().is_some() && inst.args.len() == 1) => {
                Uniformity::default()
            }
            Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend)
                if is_wide(value) && is_wide(inst.args[0]) =>
            {
                arg(0)
            }
            Op::Integer(IntegerOp::Add) => arg(0).plus(arg(1)),
            Op::Integer(IntegerOp::Sub) => arg(0).plus(arg(1).times(Uniformity::number(-1))),
            Op::Integer(IntegerOp::Mul) => arg(0).times(arg(1)),
            Op::Integer(IntegerOp::ShiftLeft)
                if let Some(by @ ..32) = self.function.int_constant(inst.args[1]) =>
            {
                arg(0).times(Uniformity::number(1 << by))
            }
            Op::Address(address) => address.terms.iter().fold(arg(0), |sum, term| {
                sum.plus(arg(term.operand as usize).times(Uniformity::number(term.scale)))
            }),
            _ if all().all(Uniformity::is_fixed) => Uniformity::FIXED,
            _ => Uniformity::varying(varies),
        }
    }

    fn induction(&self, phi: Value, scope: Scope) -> Option<Uniformity> {
        let found = inductions(self.function, self.flow, scope).into_iter().find(|found| found.phi == phi)?;
        let mut steps =
            self.function[found.next].args.iter().filter(|&&arg| arg != phi).map(|&arg| self.at(phi, arg));
        let step = match self.function[found.next].op {
            Op::Integer(_) => steps.next()?,
            _ => Uniformity::varying(steps.map(|step| step.varies).collect()),
        };
        Some(self.at(phi, found.start).stepped(step))
    }
}
