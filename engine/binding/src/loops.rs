//! The loops of a function, as LLVM finds them. Irreducible loops count too.

use crate::{Block, Value, shim};
use std::collections::HashSet;

pub struct Loop {
    /// Its entry, or one of them if it is irreducible.
    pub header: Block,
    /// In the function's order, with those of inner loops.
    pub blocks: Vec<Block>,
}

impl Loop {
    /// The last of the blocks that lead back to the header.
    pub fn last_latch(&self) -> Block {
        let is_latch = |block: &&Block| block.terminator().successors().any(|next| next == self.header);
        *self.blocks.iter().rfind(is_latch).expect("a loop has a back edge")
    }
}

impl Value {
    /// The loops of a function that lie in no other, in the order of their first blocks.
    pub fn outermost_loops(self) -> Vec<Loop> {
        let mut headers = vec![std::ptr::null_mut(); self.blocks().count()];
        if !headers.is_empty() {
            // SAFETY: it is a function with a body, and the array has an element for each block.
            unsafe { shim::ecc_outermost_headers(self.0, headers.as_mut_ptr()) };
        }
        let mut loops: Vec<Loop> = Vec::new();
        for (block, header) in self.blocks().zip(headers).filter(|(_, header)| !header.is_null()) {
            match loops.iter_mut().rfind(|known| known.header == Block(header)) {
                Some(known) => known.blocks.push(block),
                None => loops.push(Loop { header: Block(header), blocks: vec![block] }),
            }
        }
        loops
    }

    /// The blocks of a function that can run more than once in one call.
    pub fn blocks_in_loops(self) -> HashSet<Block> {
        self.outermost_loops().into_iter().flat_map(|outermost| outermost.blocks).collect()
    }
}
