//! Loop canonicalisation: gives every cycle one header, one preheader and one latch.
//!
//! A cycle with several entries gets a new header that dispatches to them. That keeps SSA form: a
//! block of the cycle could not have dominated anything that one of the other entries reaches.

use super::{components, predecessors};
use crate::{BasicBlock, Block, Builder, Constant, Function, Op, Operands, Terminator, Type};
use cranelift_entity::SecondaryMap;

pub fn canonicalise(function: &mut Function) {
    let blocks = function.reachable_blocks();
    let predecessors = predecessors(function, &blocks);
    let entry = function.entry;
    Restructuring { function, predecessors }.scope(&blocks, entry);
}

/// Empties the blocks that cannot run, and takes them out of phis.
pub fn drop_unreachable(function: &mut Function) {
    let blocks = function.reachable_blocks();
    let predecessors = predecessors(function, &blocks);
    for block in function.blocks.keys() {
        if predecessors[block].is_empty() && block != function.entry {
            function.blocks[block] = BasicBlock::default();
        }
        for phi in function.phis(block).collect::<Vec<_>>() {
            let (sources, args) =
                function[phi].incoming().filter(|edge| predecessors[block].contains(&edge.0)).unzip();
            (*function[phi].op.predecessors_mut().expect("it is a phi"), function[phi].args) =
                (sources, args);
        }
    }
}

struct Restructuring<'f> {
    function: &'f mut Function,
    predecessors: SecondaryMap<Block, Vec<Block>>,
}

impl Restructuring<'_> {
    fn scope(&mut self, blocks: &[Block], header: Block) {
        for mut cycle in components(self.function, blocks, header).into_iter().filter(|found| found.cyclic) {
            let header = match cycle.entries(&self.predecessors)[..] {
                [only] => only,
                ref entries => self.add_dispatch(entries, &mut cycle.blocks),
            };
            let inside = cycle.members();
            let (latches, outside): (Vec<Block>, Vec<Block>) =
                self.predecessors[header].iter().partition(|block| inside.contains(block));
            if !matches!(outside[..], [only] if self.function.blocks[only].terminator == Terminator::Jump(header))
            {
                self.funnel(&outside, header);
            }
            if latches.len() > 1 {
                cycle.blocks.push(self.funnel(&latches, header));
            }
            self.scope(&cycle.blocks, header);
        }
    }

    /// Leads the edges from `sources` to `target` through one new block.
    fn funnel(&mut self, sources: &[Block], target: Block) -> Block {
        let hub = self.function.add_block();
        self.function.blocks[hub].terminator = Terminator::Jump(target);
        let edges: Vec<_> = sources.iter().map(|&source| (source, target)).collect();
        self.reroute(&edges, target, hub);
        hub
    }

    /// Leads every edge into the entries through a new header, which joins the cycle.
    fn add_dispatch(&mut self, entries: &[Block], cycle: &mut Vec<Block>) -> Block {
        let hub = self.function.add_block();
        let mut edges = Vec::new();
        let mut choices = Operands::new();
        for (choice, &entry) in entries.iter().enumerate() {
            for source in std::mem::take(&mut self.predecessors[entry]) {
                let middle = self.function.split_edge(source, entry);
                self.predecessors[middle].push(source);
                self.predecessors[entry].push(middle);
                if cycle.contains(&source) {
                    cycle.push(middle);
                }
                edges.push((middle, entry));
                choices.push(self.function.constant(Constant::Int(choice as u128), Type::Int(32)));
            }
        }
        for &entry in entries {
            self.reroute(&edges, entry, hub);
        }
        let sources = edges.iter().map(|edge| edge.0).collect();
        let mut builder = Builder::new(self.function, hub);
        let value = builder.emit(Op::Phi(sources), Type::Int(32), &choices);
        let cases = (0..).zip(entries.iter().copied()).skip(1).collect();
        builder.finish(Terminator::Switch { value, cases, default: entries[0] });
        cycle.push(hub);
        hub
    }

    /// Of all the edges that will enter the hub, moves those that lead to `target`, with its phis.
    fn reroute(&mut self, edges: &[(Block, Block)], target: Block, hub: Block) {
        let moved = |source: Block| edges.contains(&(source, target));
        for phi in self.function.phis(target).collect::<Vec<_>>() {
            let inst = self.function[phi].clone();
            let unused = self.function.constant(Constant::Undefined, inst.ty.clone());
            let value_on = |&(source, to): &(Block, Block)| {
                if to == target { inst.incoming_from(source) } else { unused }
            };
            let values: Operands = edges.iter().map(value_on).collect();
            let sources = edges.iter().map(|edge| edge.0).collect();
            let merged = Builder::new(self.function, hub).emit(Op::Phi(sources), inst.ty.clone(), &values);
            let (blocks, args) = inst.incoming().filter(|edge| !moved(edge.0)).chain([(hub, merged)]).unzip();
            (self.function[phi].op, self.function[phi].args) = (Op::Phi(blocks), args);
        }
        for &(source, _) in edges.iter().filter(|edge| edge.1 == target) {
            self.function.redirect(source, target, hub);
            self.predecessors[hub].push(source);
        }
        self.predecessors[target].retain(|&source| !moved(source));
        self.predecessors[target].push(hub);
    }
}
