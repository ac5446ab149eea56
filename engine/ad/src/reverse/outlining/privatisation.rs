//! Array privatisation: proves that no iteration of a loop reads what an earlier one has written to a buffer.
//!
//! Such a buffer is scratch space, and does not tie the iterations to an order. The proof does not need to know
//! which bytes are read. It shows that each iteration first overwrites every byte that any iteration writes:
//!
//! - A write *kills* if it touches the same bytes in every iteration, and comes before every read of the buffer.
//! - A buffer is *private* if each of its writes either kills, or lies within what one killing write covers.
//!
//! A byte that no iteration writes is the same for all of them. The caller must not see the buffer, and no code
//! after the loop may read it.
//!
//! Addresses and sizes are affine forms in the loops' counters, and are taken from the program before linearising.
//! A buffer is not private if a callee writes it, or if a form cannot be compared with another. One such buffer
//! keeps the whole loop from being fused.

use super::effects::LoopEffects;
use crate::analysis::marks::with_callees;
use crate::analysis::memory::{Object, Origin};
use crate::flow::affine::{Affine, Atom, Forms};
use crate::flow::{Flow, Scope};
use crate::ir::{Access, Block, Dominators, Op, Predicate, Program, Terminator, Users, Value};
use crate::opt::interface::instructions_after;
use crate::opt::writes::{Length, Write};
use crate::reverse::Analysis;
use std::collections::BTreeMap;

/// The instructions of the loop that access one object. A call stands for the accesses of its callee.
#[derive(Default)]
struct Accesses {
    reads: Vec<Value>,
    writes: Vec<Value>,
}

/// How many private buffers the loop writes. Absent if it writes any other object that outlives an iteration.
pub fn count_private_buffers(analysis: &Analysis, header: Block, effects: &LoopEffects) -> Option<usize> {
    let Analysis { primal: program, graph, regions, .. } = *analysis;
    let root = &program.functions[Program::root()];
    let flow = &Flow::new(root);
    let scope = flow.loop_headed_by(header)?;

    let outliving = |region| regions.objects(region).filter(|&object| !effects.local.contains(object));
    let mut buffers: BTreeMap<Object, Accesses> = BTreeMap::new();
    for value in flow.instructions_in(root, scope) {
        for site in with_callees(program, Program::root(), [value]) {
            for object in outliving(program[site].effects.reads) {
                buffers.entry(object).or_default().reads.push(value);
            }
            for object in outliving(program[site].effects.writes) {
                buffers.entry(object).or_default().writes.push(value);
            }
        }
    }
    buffers.retain(|_, accesses| !accesses.writes.is_empty());

    for site in with_callees(program, Program::root(), instructions_after(root, flow, scope)) {
        if regions.objects(program[site].effects.reads).any(|object| buffers.contains_key(&object)) {
            return None;
        }
    }
    let prover = Prover { forms: Forms { function: root, flow }, dominators: Dominators::new(root), scope };
    for (&object, accesses) in &buffers {
        let data = &graph.objects[object];
        let is_private = match data.origin {
            // In a GPU's shared memory, one thread's killing write says nothing of the bytes that others write.
            Origin::Global(id) if program.globals[id].users == Users::Block => {
                data.duplicated_by.is_none()
                    && !program.globals[id].is_used_outside
                    && prover.all_kill(accesses)
            }
            _ => !data.exposed && prover.is_private(accesses),
        };
        if !is_private {
            return None;
        }
    }
    Some(buffers.len())
}

/// The bytes that a write covers, each time that it runs.
struct Footprint {
    write: Value,
    address: Affine,
    size: Affine,
}

/// Bytes that are the same in every iteration, and have all been written wherever `block` dominates.
struct Killed {
    start: Affine,
    size: Affine,
    block: Block,
}

struct Prover<'p> {
    forms: Forms<'p>,
    dominators: Dominators,
    /// The loop whose iterations are to be independent.
    scope: Scope,
}

impl Prover<'_> {
    /// Absent unless the instruction replaces the bytes that it writes.
    fn footprint(&self, write: Value) -> Option<Footprint> {
        if let Op::Store(Access { adds: true, .. }) = self.forms.function[write].op {
            return None;
        }
        let Write { address, length } = Write::of(self.forms.function, write)?;
        let size = match length {
            Length::Static(bytes) => Affine::number(bytes as i64),
            Length::Operand(bytes) => self.forms.of(bytes),
        };
        Some(Footprint { write, address: self.forms.of(address), size })
    }

    fn all_kill(&self, Accesses { reads, writes }: &Accesses) -> bool {
        writes
            .iter()
            .all(|&write| self.footprint(write).is_some_and(|footprint| self.kills(&footprint, reads)))
    }

    fn is_private(&self, Accesses { reads, writes }: &Accesses) -> bool {
        let (mut killed, mut others) = (Vec::new(), Vec::new());
        for &write in writes {
            let Some(footprint) = self.footprint(write) else { return false };
            if self.kills(&footprint, reads) {
                killed.extend(self.killed_range(footprint));
            } else {
                others.push(footprint);
            }
        }
        others.iter().all(|footprint| killed.iter().any(|range| self.lies_within(footprint, range)))
    }

    fn kills(&self, footprint: &Footprint, reads: &[Value]) -> bool {
        let flow = self.forms.flow;
        reads.iter().all(|&read| flow.position(read) > flow.position(footprint.write))
            && self.is_same_in_each_iteration(&footprint.address, reads)
            && self.is_same_in_each_iteration(&footprint.size, reads)
            && self.runs_alike_in_each_iteration(footprint.write, reads)
    }

    fn has_no_reads(&self, inner: Scope, reads: &[Value]) -> bool {
        let flow = self.forms.flow;
        reads.iter().all(|&read| !flow.encloses(inner, flow.scope(read)))
    }

    /// The form may use the counter of an inner loop, if that loop has ended before the first read.
    fn is_same_in_each_iteration(&self, form: &Affine, reads: &[Value]) -> bool {
        form.terms.keys().all(|&atom| {
            self.forms.is_fixed(atom, self.scope)
                || matches!(atom, Atom::Counter(inner) if inner != self.scope && self.has_no_reads(inner, reads))
        })
    }

    /// Whether every branch and every trip count on which the write depends is the same in each iteration.
    fn runs_alike_in_each_iteration(&self, write: Value, reads: &[Value]) -> bool {
        let Forms { function, flow } = self.forms;
        let mut block = flow.block_of(write);
        while block != flow.scopes[self.scope].header {
            let Some(dominator) = self.dominators.parent(block) else { return false };
            let is_alike = if let Some(inner) = flow.loop_headed_by(block) {
                // A loop always runs once. Its count only matters if the write may use its counter.
                let may_use_counter =
                    flow.encloses(inner, flow.scope(write)) && self.has_no_reads(inner, reads);
                !may_use_counter
                    || self.forms.last(inner).is_some_and(|last| self.is_same_in_each_iteration(&last, reads))
            } else if flow.always_leads(function, dominator, block) {
                true
            } else if let Terminator::Branch(condition, ..) = function.blocks[dominator].terminator {
                flow.predecessors[block] == [dominator]
                    && self.forms.is_fixed(Atom::Value(condition), self.scope)
            } else {
                false
            };
            if !is_alike {
                return false;
            }
            block = dominator;
        }
        true
    }

    /// The one range that a killing write covers: by itself, or over all iterations of the loop that holds it.
    /// Absent if what it covers has gaps, or moves with a loop further out.
    fn killed_range(&self, Footprint { write, address, size }: Footprint) -> Option<Killed> {
        let Forms { function, flow } = self.forms;
        let (inner, block) = (flow.scope(write), flow.block_of(write));
        let stride = address.stride(inner);
        let killed = if stride == 0 || inner == self.scope {
            Killed { start: address, size, block }
        } else {
            let data = &flow.scopes[inner];
            if size.as_number() != Some(stride) || !flow.always_leads(function, data.header, block) {
                return None;
            }
            // A write that lies within the range shows that the range is not empty, so the guard has let the loop run.
            let block = self.guard_of(inner).unwrap_or(data.preheader);
            Killed { start: address.start(inner), size: size.plus(stride, &self.forms.last(inner)?), block }
        };
        let is_fixed = |form: &Affine| form.terms.keys().all(|&atom| self.forms.is_fixed(atom, self.scope));
        (is_fixed(&killed.start) && is_fixed(&killed.size)).then_some(killed)
    }

    fn lies_within(&self, footprint: &Footprint, killed: &Killed) -> bool {
        let end = footprint.address.clone().plus(1, &footprint.size);
        let bytes_before = killed.start.clone().plus(-1, &footprint.address);
        let bytes_beyond = end.plus(-1, &killed.start).plus(-1, &killed.size);
        self.dominators.dominates(killed.block, self.forms.flow.block_of(footprint.write))
            && self.is_never_positive(bytes_before)
            && self.is_never_positive(bytes_beyond)
    }

    fn is_never_positive(&self, form: Affine) -> bool {
        let greatest = self.forms.greatest(form, self.scope).and_then(|greatest| greatest.as_number());
        greatest.is_some_and(|number| number <= 0)
    }

    /// The loop's guard: the block that skips the loop exactly if its number of iterations is not positive.
    fn guard_of(&self, scope: Scope) -> Option<Block> {
        let Forms { function, flow } = self.forms;
        let preheader = flow.scopes[scope].preheader;
        let [guard] = flow.predecessors[preheader][..] else { return None };
        let Terminator::Branch(condition, if_true, _) = function.blocks[guard].terminator else {
            return None;
        };
        let [left, right] = function[condition].args[..] else { return None };
        let (greater, lesser) = match (&function[condition].op, if_true == preheader) {
            (Op::Compare(Predicate::Less | Predicate::Below), true) => (right, left),
            (Op::Compare(Predicate::Greater | Predicate::Above | Predicate::NotEqual), true)
            | (Op::Compare(Predicate::Equal), false) => (left, right),
            _ => return None,
        };
        let iterations = self.forms.last(scope)?.plus(1, &Affine::number(1));
        (self.forms.of(greater).plus(-1, &self.forms.of(lesser)) == iterations).then_some(guard)
    }
}
