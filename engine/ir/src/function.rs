//! Functions, blocks and instructions.

use super::{Block, Constant, FunctionId, Handle, Op, Region, Type, Value};
use crate::text::is_default;
use cranelift_entity::PrimaryMap;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

/// How a function comes by the request's context, which holds the tape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Context {
    #[default]
    None,
    /// From its caller.
    Borrowed,
    /// It makes the context, and releases it on every way out.
    Owned,
    /// From its caller, and it holds both sweeps of one iteration of a loop.
    Joint,
    /// From its caller, and it has nothing to reverse.
    Plain,
}

impl Context {
    pub fn is_passed(self) -> bool {
        !matches!(self, Context::None | Context::Owned)
    }

    pub fn has_both_sweeps(self) -> bool {
        matches!(self, Context::Owned | Context::Joint)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signature {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub parameters: Vec<Type>,
    #[serde(skip)]
    pub results: Vec<Type>,
    #[serde(skip_serializing_if = "is_default")]
    pub context: Context,
    /// The host's function whose code generation settings apply.
    #[serde(skip)]
    pub origin: Option<Handle>,
    /// It is built for another processor than the root, so the two may pass wide vectors differently.
    #[serde(skip_serializing_if = "is_default")]
    pub has_own_target: bool,
    /// It is one of the runtime routines on tags, which an inner derivative calls. They treat all memory alike.
    #[serde(skip_serializing_if = "is_default")]
    pub works_on_tags: bool,
    /// Present if a call runs it on each thread of a new team. The threads' results are summed.
    #[serde(skip_serializing_if = "is_default")]
    pub team: Option<Team>,
    /// The function whose reverse sweep this is.
    #[serde(skip_serializing_if = "is_default")]
    pub reverses: Option<FunctionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Team {
    Runs,
    /// Each thread fills a tape of its own.
    Records,
    /// The same threads read those tapes.
    Reverses,
    /// One thread runs it beside its caller, in either sweep.
    Job,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub signature: Signature,
    /// Has no predecessor.
    pub entry: Block,
    pub blocks: PrimaryMap<Block, BasicBlock>,
    pub values: PrimaryMap<Value, Inst>,
}

#[derive(Clone, Debug, Default)]
pub struct BasicBlock {
    /// Phis come first.
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// The host's instruction whose source position the terminator has.
    pub location: Option<Handle>,
}

pub type Operands = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Operands,
    pub source: Source,
    pub effects: MemoryEffects,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The host's instruction to clone, with our operands in place of its first ones.
    pub origin: Option<Handle>,
    /// The host's instruction whose source position this one has.
    pub location: Option<Handle>,
    /// It widens, compares or indexes by a narrow integer whose arithmetic may have wrapped around.
    pub may_wrap: bool,
}

/// The memory that an instruction touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryEffects {
    #[serde(skip_serializing_if = "is_default")]
    pub space: Space,
    #[serde(skip_serializing_if = "is_default")]
    pub reads: Option<Region>,
    #[serde(skip_serializing_if = "is_default")]
    pub writes: Option<Region>,
    /// Within a space, accesses of different classes never overlap.
    #[serde(skip_serializing_if = "is_default")]
    pub class: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub sharing: Sharing,
}

/// Whether other threads may touch an access's shadow while it is reversed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sharing {
    #[default]
    Private,
    /// A private store that happens once, and after which no other thread can look.
    Last,
    /// For an exchange: its lanes may ask for different patterns.
    Shared,
    /// Shared, and most likely with the neighbours in the warp.
    Uniform,
    /// All threads of a team read it, and none writes it. Each sums its adjoints apart.
    Common,
    /// Other threads of a team only read it near the ends of this one's share of a loop. The number says how near.
    Edge(u32),
}

impl MemoryEffects {
    /// Marks the allocation of a shadow, of which vector mode needs one for each direction.
    pub const SHADOW: MemoryEffects = MemoryEffects {
        space: Space::Shadow,
        reads: None,
        writes: None,
        class: None,
        sharing: Sharing::Private,
    };
}

/// The three kinds of memory, which never overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    #[default]
    Primal,
    Shadow,
    Tape,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    Jump(Block),
    Branch(Value, Block, Block),
    Switch {
        value: Value,
        cases: Vec<(u128, Block)>,
        default: Block,
    },
    /// A function has at most one. With `rethrow` = [flag, exception] it unwinds instead if the flag
    /// is set: to a handler within the request, so that this call is still reversed.
    Return {
        values: Vec<Value>,
        rethrow: Option<[Value; 2]>,
    },
    /// Unwinds out of the whole request.
    Unwind(Value),
    #[default]
    Unreachable,
}

impl Terminator {
    /// Each successor once.
    pub fn successors(&self) -> SmallVec<[Block; 2]> {
        let mut blocks: SmallVec<[Block; 2]> = match self {
            Terminator::Jump(target) => smallvec![*target],
            Terminator::Branch(_, yes, no) => smallvec![*yes, *no],
            Terminator::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Terminator::Return { .. } | Terminator::Unwind(_) | Terminator::Unreachable => smallvec![],
        };
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    pub fn targets_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let targets: SmallVec<[&mut Block; 2]> = match self {
            Terminator::Jump(target) => smallvec![target],
            Terminator::Branch(_, yes, no) => smallvec![yes, no],
            Terminator::Switch { cases, default, .. } => {
                cases.iter_mut().map(|case| &mut case.1).chain([default]).collect()
            }
            Terminator::Return { .. } | Terminator::Unwind(_) | Terminator::Unreachable => smallvec![],
        };
        targets.into_iter()
    }

    pub fn operands(&self) -> Operands {
        self.clone().operands_mut().map(|value| *value).collect()
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let operands: SmallVec<[&mut Value; 2]> = match self {
            Terminator::Branch(value, ..) | Terminator::Switch { value, .. } | Terminator::Unwind(value) => {
                smallvec![value]
            }
            Terminator::Return { values, rethrow } => {
                values.iter_mut().chain(rethrow.iter_mut().flatten()).collect()
            }
            Terminator::Jump(_) | Terminator::Unreachable => smallvec![],
        };
        operands.into_iter()
    }
}

impl Inst {
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Inst {
        Inst { op, ty, args: args.into(), source: Source::default(), effects: MemoryEffects::default() }
    }

    /// The condition of an access that does not always happen.
    pub fn condition(&self) -> Option<Value> {
        self.args.get(self.op.optional_condition()?).copied()
    }

    /// A phi's predecessors, each with its value.
    pub fn incoming(&self) -> impl Iterator<Item = (Block, Value)> {
        self.op.predecessors().into_iter().flatten().copied().zip(self.args.iter().copied())
    }

    pub fn incoming_from(&self, predecessor: Block) -> Value {
        let found = self.incoming().find(|(block, _)| *block == predecessor);
        found.expect("a phi lists every predecessor").1
    }
}

impl Function {
    pub fn new(signature: Signature) -> Function {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BasicBlock::default());
        Function { signature, entry, blocks, values: PrimaryMap::new() }
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BasicBlock::default())
    }

    /// Adds a value that stands in no block, or in none yet.
    pub fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.values.push(Inst::new(op, ty, args))
    }

    pub fn constant(&mut self, constant: Constant, ty: Type) -> Value {
        self.add(Op::Constant(constant), ty, &[])
    }

    pub fn add_parameter(&mut self, ty: Type) -> Value {
        self.signature.parameters.push(ty.clone());
        self.add(Op::Parameter(self.signature.parameters.len() as u32 - 1), ty, &[])
    }

    /// The parameters, which are the first values of a function that has not been transformed.
    pub fn parameters(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.signature.parameters.len() as u32).map(Value::from_u32)
    }

    /// The parameters, with those that a transformation has added.
    pub fn all_parameters(&self) -> impl Iterator<Item = Value> {
        self.values.keys().filter(|&value| matches!(self[value].op, Op::Parameter(_)))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.blocks[block].insts.iter().copied().take_while(|&value| self[value].op.predecessors().is_some())
    }

    pub fn return_block(&self) -> Option<Block> {
        self.blocks
            .iter()
            .find(|(_, block)| matches!(block.terminator, Terminator::Return { .. }))
            .map(|(block, _)| block)
    }

    /// The values that the function returns; none if it never does.
    pub fn returned(&self) -> &[Value] {
        match self.return_block().map(|block| &self.blocks[block].terminator) {
            Some(Terminator::Return { values, .. }) => values,
            _ => &[],
        }
    }

    /// The type that a store writes, or else the instruction's own.
    pub fn accessed_type<'i>(&'i self, inst: &'i Inst) -> &'i Type {
        match (&inst.op, inst.args.first()) {
            (Op::Store(_), Some(&stored)) => &self[stored].ty,
            _ => &inst.ty,
        }
    }

    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Constant(_))
    }

    pub fn int_constant(&self, value: Value) -> Option<u128> {
        match self[value].op {
            Op::Constant(Constant::Int(number)) => Some(number),
            Op::Constant(Constant::Zero) => Some(0),
            _ => None,
        }
    }

    pub fn signed_constant(&self, value: Value) -> Option<i64> {
        let Type::Int(bits @ ..=64) = self[value].ty else { return None };
        Some((self.int_constant(value)? as i64) << (64 - bits) >> (64 - bits))
    }

    /// The pointer from which an address was computed by indexing alone.
    pub fn base(&self, mut pointer: Value) -> Value {
        while let Op::Address(_) | Op::Identity = self[pointer].op {
            pointer = self[pointer].args[0];
        }
        pointer
    }

    /// Puts an empty block on the edge, and returns it.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let middle =
            self.blocks.push(BasicBlock { terminator: Terminator::Jump(to), ..BasicBlock::default() });
        self.redirect(from, to, middle);
        for phi in self.phis(to).collect::<Vec<_>>() {
            let predecessors = self[phi].op.predecessors_mut().into_iter().flatten();
            predecessors.filter(|block| **block == from).for_each(|block| *block = middle);
        }
        middle
    }

    /// Moves the instructions from this index on into a new block, which takes over the exit. Returns that block.
    pub fn split_block(&mut self, block: Block, index: usize) -> Block {
        let insts = self.blocks[block].insts.split_off(index);
        let tail = self.blocks.push(BasicBlock { insts, ..self.blocks[block].clone() });
        self.blocks[block].terminator = Terminator::Jump(tail);
        for successor in self.blocks[tail].terminator.successors() {
            for phi in self.phis(successor).collect::<Vec<_>>() {
                let predecessors = self[phi].op.predecessors_mut().into_iter().flatten();
                predecessors.filter(|from| **from == block).for_each(|from| *from = tail);
            }
        }
        tail
    }

    /// Changes where a block's exit leads, and leaves phis alone.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        self.blocks[from]
            .terminator
            .targets_mut()
            .filter(|target| **target == old)
            .for_each(|target| *target = new);
    }

    /// The blocks that can run, each after the blocks that dominate it.
    pub fn reachable_blocks(&self) -> Vec<Block> {
        let mut seen = cranelift_entity::EntitySet::new();
        seen.insert(self.entry);
        let mut order = vec![self.entry];
        let mut next = 0;
        while let Some(&block) = order.get(next) {
            order.extend(
                self.blocks[block].terminator.successors().into_iter().filter(|&target| seen.insert(target)),
            );
            next += 1;
        }
        order
    }
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl std::ops::IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}
