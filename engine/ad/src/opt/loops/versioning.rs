//! Loop versioning: a test at run time chooses between two clones of a loop, so that one may assume what was tested.

use super::simple_loop::SimpleLoop;
use crate::flow::ClonedBlocks;
use crate::ir::{Block, Builder, Function, Op, Terminator, Type, Value};
use crate::opt::edit::{LoopBlocks, clear_blocks, redefine_as_phi};

/// A clone of a loop.
pub struct Version {
    pub clone: ClonedBlocks,
    pub ends: LoopBlocks,
    pub exit: Block,
}

/// Replaces the loop by two clones, of which the first runs if the condition holds. `last` is its counter's last value.
///
/// The values that leave the loop become phis, so the caller must have read all that it needs of the loop's instructions.
pub fn version_loop(
    function: &mut Function,
    at: &SimpleLoop,
    condition: Value,
    last: Value,
) -> (Version, Version) {
    let LoopBlocks { preheader, header, latch } = at.ends;
    let clones = [ClonedBlocks::of(function, at.blocks()), ClonedBlocks::of(function, at.blocks())];
    clear_blocks(function, at.blocks());
    at.ends.remove_trip_count(function);
    function.blocks[preheader].terminator =
        Terminator::Branch(condition, clones[0].block(header), clones[1].block(header));
    // The clones meet in the old latch, which the phis of the exit already name.
    let join = latch;
    let [version, fallback] = clones.map(|clone| {
        let (header, latch) = (clone.block(header), clone.block(latch));
        let preheader = function.split_edge(preheader, header);
        Builder::new(function, preheader).emit(Op::Repeats(header), Type::Void, &[last]);
        function.redirect(latch, at.exit, join);
        Version { clone, ends: LoopBlocks { preheader, header, latch }, exit: join }
    });
    for &output in &at.outputs {
        let incoming = [&version, &fallback].map(|side| (side.ends.latch, side.clone.value(output)));
        redefine_as_phi(function, join, output, incoming);
    }
    function.blocks[join].terminator = Terminator::Jump(at.exit);
    (version, fallback)
}
