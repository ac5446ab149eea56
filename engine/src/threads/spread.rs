//! How integers and addresses differ between threads.

use crate::flow::{Dominators, Flow, Scope, inductions};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// The six indices that tell the threads of a launch apart.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Axes: u8 {
        const THREAD_X = 1;
        const THREADS = 7;
        const BLOCK_X = 8;
        const BLOCKS = 56;
    }
}

/// CUDA's `threadIdx`, `blockIdx`, `blockDim` and `gridDim`, each along one of three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Register {
    Thread(u8),
    Block(u8),
    BlockSize(u8),
    GridSize(u8),
}

impl Register {
    pub fn axis(self) -> Axes {
        Axes::from_bits_truncate(match self {
            Register::Thread(dimension) => 1 << dimension,
            Register::Block(dimension) => 8 << dimension,
            Register::BlockSize(_) | Register::GridSize(_) => 0,
        })
    }
}

/// A formula in the registers along x. What is *fixed* is the same for all threads, at all times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Formula {
    Number(i64),
    Block,
    BlockSize,
    GridSize,
    /// So many times the number of threads.
    AllThreads(i64),
    /// Multiples of `threadIdx` and of `blockIdx * blockDim`, plus something fixed.
    Line {
        thread: i64,
        block: i64,
    },
    /// A multiple of an index that no other thread ever has, plus something fixed.
    Own(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    /// Two threads may disagree on it if they differ along one of these.
    pub varies: Axes,
    /// Along these it rises or falls steadily.
    pub follows: Axes,
    formula: Option<Formula>,
}

impl Default for Spread {
    fn default() -> Spread {
        Spread::vague(Axes::all())
    }
}

impl Spread {
    pub const FIXED: Spread = Spread::exactly(Formula::Line { thread: 0, block: 0 });

    const fn exactly(formula: Formula) -> Spread {
        Spread { varies: Axes::empty(), follows: Axes::empty(), formula: Some(formula) }
    }

    fn vague(varies: Axes) -> Spread {
        Spread { varies, follows: Axes::empty(), formula: None }
    }

    pub(super) fn number(number: i64) -> Spread {
        Spread::exactly(Formula::Number(number))
    }

    fn of(register: Register) -> Spread {
        let formula = match register {
            Register::Thread(0) => Some(Formula::Line { thread: 1, block: 0 }),
            Register::Block(0) => Some(Formula::Block),
            Register::BlockSize(0) => Some(Formula::BlockSize),
            Register::GridSize(0) => Some(Formula::GridSize),
            Register::BlockSize(_) | Register::GridSize(_) => Spread::FIXED.formula,
            Register::Thread(_) | Register::Block(_) => None,
        };
        Spread { varies: register.axis(), follows: register.axis(), formula }
    }

    fn line(self) -> Option<(i64, i64)> {
        match self.formula? {
            Formula::Line { thread, block } => Some((thread, block)),
            Formula::Block | Formula::Own(_) => None,
            _ => Some((0, 0)),
        }
    }

    fn is_fixed(self) -> bool {
        self.line() == Some((0, 0))
    }

    /// How far it is at least from that of any other thread of the block, if the block is a row.
    pub(super) fn gap_in_block(self) -> Option<i64> {
        self.line().map(|line| line.0).or(self.gap_in_grid())
    }

    /// The same for any other thread of the launch.
    pub(super) fn gap_in_grid(self) -> Option<i64> {
        match self.formula? {
            Formula::Line { thread, block } if thread == block => Some(thread),
            Formula::Own(gap) => Some(gap),
            _ => None,
        }
    }

    fn combined(self, other: Spread, formula: Option<Formula>) -> Spread {
        let follows = (self.follows - other.varies) | (other.follows - self.varies);
        let formula = formula
            .or((self.is_fixed() && other.is_fixed()).then_some(Formula::Line { thread: 0, block: 0 }));
        Spread { varies: self.varies | other.varies, follows, formula }
    }

    pub(super) fn plus(self, other: Spread) -> Spread {
        let formula = match [self, other].map(|side| (side.formula, side.line())) {
            [(Some(Formula::Number(a)), _), (Some(Formula::Number(b)), _)] => {
                a.checked_add(b).map(Formula::Number)
            }
            [(own @ Some(Formula::Own(_)), _), (_, Some((0, 0)))]
            | [(_, Some((0, 0))), (own @ Some(Formula::Own(_)), _)] => own,
            [(_, Some(a)), (_, Some(b))] => {
                a.0.checked_add(b.0)
                    .zip(a.1.checked_add(b.1))
                    .map(|(thread, block)| Formula::Line { thread, block })
            }
            _ => None,
        };
        self.combined(other, formula)
    }

    pub(super) fn times(self, other: Spread) -> Spread {
        use Formula::*;
        let product = |left: Formula, right: Formula| {
            Some(match (left, right) {
                (Number(a), Number(b)) => Number(a.checked_mul(b)?),
                (Number(a), AllThreads(b)) => AllThreads(a.checked_mul(b)?),
                (Number(a), Own(b)) => Own(a.checked_mul(b)?),
                (Number(a), Line { thread, block }) => {
                    Line { thread: a.checked_mul(thread)?, block: a.checked_mul(block)? }
                }
                (Block, BlockSize) => Line { thread: 0, block: 1 },
                (GridSize, BlockSize) => AllThreads(1),
                _ => return None,
            })
        };
        let formula =
            self.formula.zip(other.formula).and_then(|(a, b)| product(a, b).or_else(|| product(b, a)));
        self.combined(other, formula)
    }

    /// After any number of steps.
    fn stepped(self, step: Spread) -> Spread {
        let gap = self.gap_in_grid().filter(|&gap| step.formula == Some(Formula::AllThreads(gap)));
        Spread { formula: gap.map(Formula::Own), ..self.combined(step, None) }
    }
}

/// The spread of each value of a function, among threads that are in the same iteration of its loops.
pub(super) struct Spreads<'f> {
    function: &'f Function,
    flow: &'f Flow,
    of: SecondaryMap<Value, Spread>,
    /// Along these axes threads may leave each loop at different times.
    partings: SecondaryMap<Scope, Axes>,
}

impl<'f> Spreads<'f> {
    /// `reads_common_memory` tells the loads that give two threads one value for one address.
    pub fn new(
        function: &'f Function,
        flow: &'f Flow,
        of_parameter: impl Fn(usize) -> Spread,
        reads_common_memory: impl Fn(Value) -> bool,
    ) -> Self {
        let of = SecondaryMap::with_default(Spread::FIXED);
        let mut spreads = Spreads { function, flow, of, partings: SecondaryMap::new() };
        for value in function.values.keys() {
            match (&function[value].op, function.signed_constant(value)) {
                (Op::Parameter(index), _) => spreads.of[value] = of_parameter(*index as usize),
                (_, Some(number)) => spreads.of[value] = Spread::number(number),
                _ => {}
            }
        }
        // Only what varies goes round loops, and that only grows.
        let (dominators, mut is_growing) = (Dominators::new(function), true);
        while std::mem::take(&mut is_growing) {
            for value in flow.instructions_in(function, Scope::BODY) {
                let mut spread = spreads.compute(value, &dominators, &reads_common_memory);
                spread.varies |= spreads.of[value].varies;
                is_growing |= spread.varies != spreads.of[value].varies;
                spreads.of[value] = spread;
            }
            for scope in flow.loops() {
                let parting = spreads.branching(flow.blocks_in(scope));
                is_growing |= std::mem::replace(&mut spreads.partings[scope], parting) != parting;
            }
        }
        spreads
    }

    /// A value as an instruction sees it, which may be after its loop.
    pub fn at(&self, user: Value, value: Value) -> Spread {
        let left = self.flow.loops_apart_from(self.flow.scope(value), self.flow.scope(user));
        left.fold(self.of[value], |spread, scope| Spread::vague(spread.varies | self.partings[scope]))
    }

    fn branching(&self, blocks: &[Block]) -> Axes {
        let conditions = blocks.iter().flat_map(|&block| self.function.blocks[block].exit.operands());
        conditions.map(|condition| self.of[condition].varies).collect()
    }

    fn compute(&self, value: Value, dominators: &Dominators, is_common: impl Fn(Value) -> bool) -> Spread {
        let (inst, block) = (&self.function[value], self.flow.block_of(value));
        let arg = |index: usize| self.at(value, inst.args[index]);
        let all = || (0..inst.args.len()).map(arg);
        let varies = all().map(|spread| spread.varies).collect();
        let is_wide = |value: Value| matches!(self.function[value].ty, Type::Int(32 | 64) | Type::Pointer(_));
        match &inst.op {
            Op::Register(register) => Spread::of(*register),
            Op::Phi(_) if let Some(scope) = self.flow.loop_headed_by(block) => {
                self.induction(value, scope).unwrap_or_else(|| {
                    let next = inst.incoming_from(self.flow.scopes[scope].latch);
                    Spread::vague(varies | self.of[next].varies)
                })
            }
            Op::Phi(_) => {
                let above = dominators.parent(block).map_or(0, |above| self.flow.index_of(above));
                Spread::vague(varies | self.branching(&self.flow.order[above..self.flow.index_of(block)]))
            }
            Op::Load(Access { ordered: false, .. }) if is_common(value) => Spread::vague(varies),
            // The only operand of a call without arguments is its callee.
            op if !op.is_pure() || (op.behaviour().is_some() && inst.args.len() == 1) => Spread::default(),
            Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend)
                if is_wide(value) && is_wide(inst.args[0]) =>
            {
                arg(0)
            }
            Op::Integer(IntegerOp::Add) => arg(0).plus(arg(1)),
            Op::Integer(IntegerOp::Sub) => arg(0).plus(arg(1).times(Spread::number(-1))),
            Op::Integer(IntegerOp::Mul) => arg(0).times(arg(1)),
            Op::Integer(IntegerOp::ShiftLeft)
                if let Some(by @ ..32) = self.function.int_constant(inst.args[1]) =>
            {
                arg(0).times(Spread::number(1 << by))
            }
            Op::Address(address) => address.terms.iter().fold(arg(0), |sum, term| {
                sum.plus(arg(term.operand as usize).times(Spread::number(term.scale)))
            }),
            _ if all().all(Spread::is_fixed) => Spread::FIXED,
            _ => Spread::vague(varies),
        }
    }

    fn induction(&self, phi: Value, scope: Scope) -> Option<Spread> {
        let found = inductions(self.function, self.flow, scope).into_iter().find(|found| found.phi == phi)?;
        let mut steps =
            self.function[found.next].args.iter().filter(|&&arg| arg != phi).map(|&arg| self.at(phi, arg));
        let step = match self.function[found.next].op {
            Op::Integer(_) => steps.next()?,
            _ => Spread::vague(steps.map(|step| step.varies).collect()),
        };
        Some(self.at(phi, found.start).stepped(step))
    }
}
