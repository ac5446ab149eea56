//! Control flow: the loop nesting forest, and the canonical form that the reverse sweep needs.
//!
//! Loops are found as strongly connected components, recursively, after the edges to each header are cut. [`Flow`] needs
//! the form that [`canonicalise`] gives, which every pass keeps and the verifier checks. A query that gives up, such as
//! [`Flow::always_leads`] on a long stretch of blocks, answers no.

pub mod affine;
mod canonical;
mod cloning;
mod induction;
mod lcssa;

pub use canonical::{canonicalise, drop_unreachable};
pub use cloning::ClonedBlocks;
pub use induction::{Induction, inductions, repeats};
pub use lcssa::close_loops;

use crate::{Block, Function, Terminator, Value, entity};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use petgraph::graphmap::DiGraphMap;
use std::ops::Range;

/// How many blocks a search looks at before it gives up.
const FARTHEST: usize = 48;

entity!(/** The body of a function or of one of its loops. */ Scope, "scope");

impl Scope {
    pub const BODY: Scope = Scope(0);
}

impl Default for Scope {
    fn default() -> Scope {
        Scope::BODY
    }
}

pub struct ScopeData {
    /// For the function's body, the entry; it is also its own preheader, latch and parent.
    pub header: Block,
    pub preheader: Block,
    pub latch: Block,
    pub parent: Scope,
    /// The scope's blocks, nested ones included, as a stretch of [`Flow::order`].
    pub blocks: Range<usize>,
    /// The positions of its instructions, likewise.
    pub positions: Range<u32>,
}

/// For each value that is used outside its innermost loop, the outermost loop that it leaves.
pub type Leaving = SecondaryMap<Value, Option<Scope>>;

/// The shape of a function in canonical form.
pub struct Flow {
    /// Every edge but a loop's back edge leads forwards, and each loop is contiguous.
    pub order: Vec<Block>,
    pub predecessors: SecondaryMap<Block, Vec<Block>>,
    /// Parents come before their children.
    pub scopes: PrimaryMap<Scope, ScopeData>,
    pub scope_of: SecondaryMap<Block, Scope>,
    /// Blocks from which the function can return. The others are never reversed.
    returning: EntitySet<Block>,
    /// Where each instruction stands. Floating values have position 0, in the entry.
    places: SecondaryMap<Value, Option<(Block, u32)>>,
    /// Each block's index in `order`, and the position of its first instruction.
    starts: SecondaryMap<Block, (usize, u32)>,
}

impl Flow {
    pub fn new(function: &Function) -> Flow {
        let blocks = function.reachable_blocks();
        let mut flow = Flow {
            order: Vec::new(),
            predecessors: predecessors(function, &blocks),
            scopes: PrimaryMap::new(),
            scope_of: SecondaryMap::new(),
            returning: EntitySet::new(),
            places: SecondaryMap::new(),
            starts: SecondaryMap::new(),
        };
        flow.add_scope(function, &blocks, [function.entry; 3], Scope::BODY, &mut 1);
        let returns = blocks
            .iter()
            .filter(|&&block| matches!(function.blocks[block].terminator, Terminator::Return { .. }));
        let mut pending: Vec<Block> = returns.copied().collect();
        while let Some(block) = pending.pop() {
            if flow.returning.insert(block) {
                pending.extend(&flow.predecessors[block]);
            }
        }
        flow
    }

    fn add_scope(
        &mut self,
        function: &Function,
        blocks: &[Block],
        ends: [Block; 3],
        parent: Scope,
        next: &mut u32,
    ) {
        let [header, preheader, latch] = ends;
        let (first, start) = (self.order.len(), *next);
        let scope =
            self.scopes.push(ScopeData { header, preheader, latch, parent, blocks: 0..0, positions: 0..0 });
        for component in components(function, blocks, header) {
            if component.cyclic {
                let inside = component.members();
                let header = component.entries(&self.predecessors)[0];
                let find =
                    |within| self.predecessors[header].iter().find(|block| inside.contains(block) == within);
                let ends = [header, *find(false).expect("a preheader"), *find(true).expect("a latch")];
                self.add_scope(function, &component.blocks, ends, scope, next);
                continue;
            }
            let block = component.blocks[0];
            self.order.push(block);
            self.scope_of[block] = scope;
            self.starts[block] = (self.order.len() - 1, *next);
            for &value in &function.blocks[block].insts {
                self.places[value] = Some((block, *next));
                *next += 1;
            }
        }
        self.scopes[scope].blocks = first..self.order.len();
        self.scopes[scope].positions = start..*next;
    }

    pub fn returns_from(&self, block: Block) -> bool {
        self.returning.contains(block)
    }

    /// The blocks from which the function can return, in order.
    pub fn returning_blocks(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.order.iter().copied().filter(|&block| self.returns_from(block))
    }

    /// The instructions of those blocks, in order.
    pub fn returning_instructions(&self, function: &Function) -> impl DoubleEndedIterator<Item = Value> {
        self.returning_blocks().flat_map(|block| function.blocks[block].insts.iter().copied())
    }

    pub fn block_of(&self, value: Value) -> Block {
        self.places[value].map_or(self.order[0], |(block, _)| block)
    }

    /// Rises along `order`.
    pub fn position(&self, value: Value) -> u32 {
        self.places[value].map_or(0, |(_, position)| position)
    }

    /// The position of the block's first instruction.
    pub fn start_of(&self, block: Block) -> u32 {
        self.starts[block].1
    }

    pub fn index_of(&self, block: Block) -> usize {
        self.starts[block].0
    }

    pub fn scope(&self, value: Value) -> Scope {
        self.scope_of[self.block_of(value)]
    }

    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Scope> + use<> {
        self.scopes.keys().skip(1)
    }

    pub fn blocks_in(&self, scope: Scope) -> &[Block] {
        &self.order[self.scopes[scope].blocks.clone()]
    }

    /// The loop that the block heads.
    pub fn loop_headed_by(&self, block: Block) -> Option<Scope> {
        let scope = self.scope_of[block];
        (scope != Scope::BODY && self.scopes[scope].header == block).then_some(scope)
    }

    /// Whether `inner` is `outer` or lies within it.
    pub fn encloses(&self, outer: Scope, inner: Scope) -> bool {
        outer <= inner && self.scopes[outer].blocks.contains(&self.scopes[inner].blocks.start)
    }

    /// The loops that hold `inner` but not `other`, from the inside out.
    pub fn loops_apart_from(&self, inner: Scope, other: Scope) -> impl Iterator<Item = Scope> {
        std::iter::successors(Some(inner), |&scope| Some(self.scopes[scope].parent))
            .take_while(move |&scope| !self.encloses(scope, other))
    }

    pub fn instructions_in(&self, function: &Function, scope: Scope) -> impl Iterator<Item = Value> {
        self.blocks_in(scope).iter().flat_map(|&block| function.blocks[block].insts.iter().copied())
    }

    pub fn has_inner_loops(&self, scope: Scope) -> bool {
        self.blocks_in(scope).iter().any(|&block| self.scope_of[block] != scope)
    }

    /// The successors that lie ahead, on a way to the function's return, by their indices in `order`.
    pub fn onward(&self, function: &Function, block: Block) -> impl Iterator<Item = usize> {
        let returning = function.blocks[block]
            .terminator
            .successors()
            .into_iter()
            .filter(|&next| self.returns_from(next));
        returning.map(|next| self.index_of(next)).filter(move |&next| next > self.index_of(block))
    }

    /// Whether `to` runs whenever `from` has: no block between them jumps beyond it.
    pub fn always_leads(&self, function: &Function, from: Block, to: Block) -> bool {
        let between = self
            .order
            .get(self.index_of(from)..self.index_of(to))
            .filter(|between| between.len() <= FARTHEST);
        let stays = |&block: &Block| self.onward(function, block).all(|next| next <= self.index_of(to));
        between.is_some_and(|between| between.iter().all(stays))
    }

    pub fn leaving_values(&self, function: &Function) -> Leaving {
        let mut leaving = Leaving::new();
        for block in self.returning_blocks() {
            let data = &function.blocks[block];
            let used = data.insts.iter().flat_map(|&user| function[user].args.iter().copied());
            for value in used.chain(data.terminator.operands()) {
                let left = self.loops_apart_from(self.scope(value), self.scope_of[block]).last();
                leaving[value] = left.into_iter().chain(leaving[value]).min();
            }
        }
        leaving
    }

    /// Where a loop goes on, if it can only be left at its latch on a way to the function's return.
    pub fn only_exit(&self, function: &Function, scope: Scope) -> Option<Block> {
        match self.exits(function, scope)[..] {
            [(from, to)]
                if from == self.scopes[scope].latch
                    && matches!(function.blocks[from].terminator, Terminator::Branch(..)) =>
            {
                Some(to)
            }
            _ => None,
        }
    }

    /// The edges that leave a loop and from which the function can return.
    pub fn exits(&self, function: &Function, scope: Scope) -> Vec<(Block, Block)> {
        let edges = self.blocks_in(scope).iter().flat_map(|&from| {
            function.blocks[from].terminator.successors().into_iter().map(move |to| (from, to))
        });
        edges.filter(|&(_, to)| self.returns_from(to) && !self.encloses(scope, self.scope_of[to])).collect()
    }
}

fn predecessors(function: &Function, blocks: &[Block]) -> SecondaryMap<Block, Vec<Block>> {
    let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    for &block in blocks {
        function.blocks[block]
            .terminator
            .successors()
            .into_iter()
            .for_each(|target| predecessors[target].push(block));
    }
    predecessors
}

/// Blocks that can all reach each other.
struct Component {
    blocks: Vec<Block>,
    cyclic: bool,
}

impl Component {
    fn members(&self) -> rustc_hash::FxHashSet<Block> {
        self.blocks.iter().copied().collect()
    }

    fn entries(&self, predecessors: &SecondaryMap<Block, Vec<Block>>) -> Vec<Block> {
        let inside = self.members();
        let entered = |block: &Block| predecessors[*block].iter().any(|from| !inside.contains(from));
        self.blocks.iter().copied().filter(entered).collect()
    }
}

/// The strongly connected components of some blocks, in topological order, ignoring edges to `header`.
fn components(function: &Function, blocks: &[Block], header: Block) -> Vec<Component> {
    let mut graph = DiGraphMap::<Block, (), rustc_hash::FxBuildHasher>::default();
    for &block in blocks {
        graph.add_node(block);
    }
    for &block in blocks {
        for target in function.blocks[block].terminator.successors() {
            if target != header && graph.contains_node(target) {
                graph.add_edge(block, target, ());
            }
        }
    }
    let cyclic = |blocks: &[Block]| blocks.len() > 1 || graph.contains_edge(blocks[0], blocks[0]);
    let components = petgraph::algo::kosaraju_scc(&graph).into_iter().rev();
    components.map(|blocks| Component { cyclic: cyclic(&blocks), blocks }).collect()
}
