//! A phi gets further phis for its shadow, its tags and each part of its tangent.

use super::tags::granules;
use super::{Lineariser, Outcome};
use crate::analysis::memory::Part;
use crate::ir::{Block, Linear, Op, Type, Value};

impl Lineariser<'_> {
    /// Makes the further phis. Their operands come later, when every block has been visited.
    pub(super) fn open_phi(&mut self, phi: Value, predecessors: &[Block]) {
        self.builder.place(phi);
        self.note_if_singular(phi);
        if self.analysis.has_shadow(self.site(phi)) {
            self.shadows[phi] = Some(self.builder.repeat(phi, &[]));
        }
        if self.has_tags(phi) {
            for _ in 0..granules(self.primal()[phi].ty.size()) {
                let tag = self.builder.emit(Op::Phi(predecessors.to_vec()), Type::WORD, &[]);
                self.tags[phi].push(tag);
            }
        }
        for part in self.analysis.active_parts(self.site(phi)) {
            let tangent = self.linear(Linear::Phi(predecessors.to_vec()), part.ty.clone(), &[]);
            self.tangents[phi].push((part, tangent));
        }
    }

    /// Gives the further phis their operands, which are computed at the end of each predecessor.
    pub(super) fn complete_phi(&mut self, phi: Value) -> Outcome {
        let (parts, phis): (Vec<Part>, Vec<Value>) = self.tangents[phi].iter().cloned().unzip();
        self.builder.location = self.primal()[phi].source.location;
        for (predecessor, incoming) in self.primal()[phi].incoming() {
            self.builder.block = predecessor;
            if let Some(shadow_phi) = self.shadows[phi] {
                let shadow = self.shadow(incoming);
                self.builder.function[shadow_phi].args.push(shadow);
            }
            if self.has_tags(phi) {
                for (tag, &tag_phi) in self.tags_of(incoming).into_iter().zip(&self.tags[phi]) {
                    self.builder.function[tag_phi].args.push(tag);
                }
            }
            let tangent = self.tangent_as(incoming, &parts)?;
            for (part, &tangent_phi) in parts.iter().zip(&phis) {
                let operand = self.part_or_zero(&tangent, part);
                self.builder.function[tangent_phi].args.push(operand);
            }
        }
        Ok(())
    }
}
