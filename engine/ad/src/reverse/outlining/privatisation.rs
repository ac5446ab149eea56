//! Proves that no iteration of a loop reads what an earlier one has written to a scratch buffer.
//!
//! A write *defines* if it touches the same bytes in every iteration, before anything reads the buffer.
//! The buffer is private if every write either defines, or stays within what such a write covers.

use super::effects::{Effects, reached};
use super::*;
use crate::analysis::memory::{Object, Origin};
use crate::flow::affine::{Affine, Atom, Forms};
use crate::flow::repeats;
use std::collections::BTreeMap;

struct Prover<'p> {
    forms: Forms<'p>,
    dominators: Dominators,
    scope: Scope,
}

/// The address that a write starts at, and how many bytes it covers.
struct Write {
    value: Value,
    address: Affine,
    size: Affine,
}

impl Analysis<'_> {
    /// How many scratch buffers there are, if the loop writes nothing else.
    pub(super) fn private_buffers(&self, header: Block, effects: &Effects) -> Option<usize> {
        let (program, root) = (self.primal, &self.primal.functions[Program::root()]);
        let flow = Flow::new(root);
        let scope = flow.loop_headed_by(header)?;
        let mut buffers: BTreeMap<Object, [Vec<Value>; 2]> = BTreeMap::new();
        for value in flow.instructions_in(root, scope) {
            for site in reached(program, [value].into_iter()) {
                let MemoryEffects { reads, writes, .. } = program[site].effects;
                for (side, region) in [reads, writes].into_iter().enumerate() {
                    let lasting =
                        self.regions.objects(region).filter(|&object| !effects.local.contains(object));
                    lasting.for_each(|object| buffers.entry(object).or_default()[side].push(value));
                }
            }
        }
        buffers.retain(|_, [_, writes]| !writes.is_empty());

        let later = flow
            .returning_instructions(root)
            .filter(|&value| flow.position(value) >= flow.scopes[scope].positions.end);
        let mut read_later = reached(program, later)
            .into_iter()
            .flat_map(|site| self.regions.objects(program[site].effects.reads));
        let prover =
            Prover { forms: Forms { function: root, flow: &flow }, dominators: Dominators::new(root), scope };
        let is_private = |(&object, [reads, writes]): (&Object, &[Vec<Value>; 2])| {
            let data = &self.graph.objects[object];
            match data.origin {
                // Each thread only knows what it covers itself.
                Origin::Global(id) if program.globals[id].users == Users::Block => {
                    let defines =
                        |&write: &Value| prover.write(write).is_some_and(|it| prover.defines(&it, reads));
                    data.duplicated_by.is_none()
                        && !program.globals[id].is_used_outside
                        && writes.iter().all(defines)
                }
                _ => !data.exposed && prover.is_private(reads, writes),
            }
        };
        (!read_later.any(|object| buffers.contains_key(&object)) && buffers.iter().all(is_private))
            .then_some(buffers.len())
    }
}

impl Prover<'_> {
    fn write(&self, value: Value) -> Option<Write> {
        let Inst { op, args, .. } = &self.forms.function[value];
        let (address, size) = match op {
            Op::Store(Access { adds: false, .. }) => {
                (args[1], Affine::number(self.forms.function[args[0]].ty.size() as i64))
            }
            Op::Copy(_) | Op::Fill => (args[0], self.forms.of(args[2])),
            _ => return None,
        };
        Some(Write { value, address: self.forms.of(address), size })
    }

    fn is_private(&self, reads: &[Value], writes: &[Value]) -> bool {
        let Some(writes) = writes.iter().map(|&value| self.write(value)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let (defining, others): (Vec<_>, Vec<_>) =
            writes.iter().partition(|write| self.defines(write, reads));
        others
            .iter()
            .all(|write| defining.iter().any(|definition| self.lies_within(write, definition) == Some(true)))
    }

    fn defines(&self, write: &Write, reads: &[Value]) -> bool {
        let Forms { function, flow } = self.forms;
        let has_no_reads = |inner: Scope| reads.iter().all(|&read| !flow.encloses(inner, flow.scope(read)));
        let is_repeatable = |form: &Affine| {
            form.terms.keys().all(|&atom| {
                self.forms.is_fixed(atom, self.scope)
                    || matches!(atom, Atom::Counter(inner) if inner != self.scope && has_no_reads(inner))
            })
        };
        let mut block = flow.block_of(write.value);
        while block != flow.scopes[self.scope].header {
            let Some(above) = self.dominators.parent(block) else { return false };
            let is_certain = match (flow.loop_headed_by(block), &function.blocks[above].terminator) {
                (Some(inner), _)
                    if !flow.encloses(inner, flow.scope(write.value)) || !has_no_reads(inner) =>
                {
                    true
                }
                (Some(inner), _) => self.forms.last(inner).is_some_and(|last| is_repeatable(&last)),
                _ if flow.always_leads(function, above, block) => true,
                (_, &Terminator::Branch(condition, ..)) => {
                    flow.predecessors[block] == [above]
                        && self.forms.is_fixed(Atom::Value(condition), self.scope)
                }
                _ => false,
            };
            if !is_certain {
                return false;
            }
            block = above;
        }
        is_repeatable(&write.address)
            && is_repeatable(&write.size)
            && reads.iter().all(|&read| flow.position(read) > flow.position(write.value))
    }

    fn lies_within(&self, write: &Write, definition: &Write) -> Option<bool> {
        let Forms { function, flow } = self.forms;
        let (inner, mut block) = (flow.scope(definition.value), flow.block_of(definition.value));
        let (mut start, mut size) = (definition.address.clone(), definition.size.clone());
        if start.stride(inner) != 0 && inner != self.scope {
            let (stride, data) = (start.stride(inner), &flow.scopes[inner]);
            (size.as_number() == Some(stride) && flow.always_leads(function, data.header, block))
                .then_some(())?;
            (start, size, block) =
                (start.start(inner), size.plus(stride, &self.forms.last(inner)?), data.preheader);
            // If the other write is within bounds, those are not empty, and so this test was passed.
            block = self.test_of_count(inner).unwrap_or(block);
        }
        let before = start.clone().plus(-1, &write.address);
        let beyond = write.address.clone().plus(1, &write.size).plus(-1, &start).plus(-1, &size);
        let never_positive = |form: Affine| Some(self.forms.greatest(form, self.scope)?.as_number()? <= 0);
        let is_whole =
            start.terms.keys().chain(size.terms.keys()).all(|&atom| self.forms.is_fixed(atom, self.scope));
        Some(
            is_whole
                && self.dominators.dominates(block, flow.block_of(write.value))
                && never_positive(before)?
                && never_positive(beyond)?,
        )
    }

    /// The block that skips a loop exactly if its count is not positive.
    fn test_of_count(&self, scope: Scope) -> Option<Block> {
        let Forms { function, flow } = self.forms;
        let preheader = flow.scopes[scope].preheader;
        let &[test] = &flow.predecessors[preheader][..] else { return None };
        let Terminator::Branch(condition, if_true, _) = function.blocks[test].terminator else { return None };
        let &[left, right] = &function[condition].args[..] else { return None };
        let excess = match (&function[condition].op, if_true == preheader) {
            (Op::Compare(Predicate::Below), true) => self.forms.of(right).plus(-1, &self.forms.of(left)),
            (Op::Compare(Predicate::Above | Predicate::NotEqual), true)
            | (Op::Compare(Predicate::Equal), false) => self.forms.of(left).plus(-1, &self.forms.of(right)),
            _ => return None,
        };
        (excess.plus(-1, &self.forms.of(repeats(function, flow, scope)?)).as_number() == Some(1))
            .then_some(test)
    }
}
