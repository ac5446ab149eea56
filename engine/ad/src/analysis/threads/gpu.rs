//! The prover of privacy for GPUs: whether a thread has a shadow to itself while it reverses an access.
//!
//! The *footprint* of a load is an anchor, which is an affine form, and a constant interval of bytes around
//! that, over all its counted loops. A load is compared with its *rivals*: the reads of the same object, the
//! load itself included. In shared memory, only those between the same barriers count. If all rivals have the
//! same anchor, and uniformity analysis shows that the anchors of two threads are at least as far apart as
//! the intervals are wide, the load is private. So is a load whose thread overwrites the same bytes, and one that a
//! single thread makes, without a rival.
//!
//! Any other load is added to atomically. If its address does not vary with `threadIdx.x`, the warp sums
//! first.
//!
//! Several threads may store one value to one place, and then only one of them may take the adjoint. So a
//! store is only private if it updates what its thread has loaded, or if its address follows every index that
//! the kernel reads and that no test has pinned.
//!
//! A proof may assume that the launch has an extent of 1 along the axes whose indices the kernel never reads.
//! Those go into [`Verdict::flat_axes`], and the derivative checks them at run time.

use super::accesses::Accesses;
use super::uniformities::Uniformities;
use super::{Threads, Verdict};
use crate::analysis::memory::{Object, Origin};
use crate::analysis::unanimous;
use crate::flow::affine::{Affine, Atom, Forms};
use crate::flow::{Flow, Scope};
use crate::ir::external::Behaviour;
use crate::ir::{
    Block, Dominators, FunctionId, Op, Predicate, Program, Sharing, Site, Terminator, Users, Value,
};
use crate::request::Kernel;
use crate::request::uniformity::{Axes, Uniformity};
use std::ops::Range;

struct Prover<'p> {
    threads: Threads<'p>,
    kernel: Kernel,
    id: FunctionId,
    accesses: Accesses<'p>,
    uniformities: Uniformities<'p>,
    dominators: Dominators,
    /// The loads and copies that read memory with a shadow.
    reads: Vec<Value>,
}

/// The bytes that a load covers over all iterations of its counted loops.
struct Footprint {
    /// The part of the address that those loops leave alone.
    anchor: Affine,
    /// Relative to the anchor.
    bytes: Range<i64>,
}

/// Adds the marks of one function to the verdict.
pub(super) fn judge(threads: Threads, kernel: Kernel, id: FunctionId, verdict: &mut Verdict) {
    let Threads { program, request, regions, activity, .. } = threads;
    let function = &program.functions[id];
    let flow = Flow::new(function);
    let of_parameter = |index: usize| {
        if id == Program::root() { request.parameters[index].uniformity } else { Uniformity::default() }
    };
    let objects_read_by = |value: Value| regions.objects(function[value].effects.reads);
    let reads_common_memory = |load: Value| !objects_read_by(load).any(|object| threads.is_local(object));
    let reads_shadow = |&value: &Value| {
        function[value].op.behaviour().is_none() && activity.any_has_shadow(objects_read_by(value))
    };
    let prover = Prover {
        threads,
        kernel,
        id,
        accesses: Accesses::new(function, &flow),
        uniformities: Uniformities::new(function, &flow, of_parameter, reads_common_memory),
        dominators: Dominators::new(function),
        reads: flow.instructions_in(function, Scope::BODY).filter(reads_shadow).collect(),
    };
    for value in flow.instructions_in(function, Scope::BODY) {
        let sharing = match function[value].op {
            Op::Load(_) | Op::Store(_) if prover.objects(value).all(|object| threads.is_local(object)) => {
                continue;
            }
            Op::Load(_) if prover.reads.contains(&value) => {
                prover.sharing_of_load(value, &mut verdict.flat_axes)
            }
            Op::Store(_) => prover.sharing_of_store(value, &mut verdict.flat_axes),
            Op::Exchange(_) if !prover.has_uniform_pattern(value) => Sharing::Shared,
            _ => continue,
        };
        verdict.marks.push((Site { function: id, value }, sharing));
    }
}

impl Prover<'_> {
    fn objects(&self, access: Value) -> impl Iterator<Item = Object> + Clone {
        self.threads.regions.accessed_objects(&self.accesses.forms.function[access])
    }

    fn uniformity_of_address(&self, access: Value) -> Uniformity {
        self.uniformities.at(access, self.accesses.address(access))
    }

    /// Whether all lanes of a warp shuffle pass the same lane and bounds.
    fn has_uniform_pattern(&self, exchange: Value) -> bool {
        let pattern = &self.accesses.forms.function[exchange].args[2..];
        pattern.iter().all(|&operand| is_uniform_in_block(self.uniformities.at(exchange, operand)))
    }

    /// Whether the access goes to shared memory whose shadow is the block's own too.
    fn is_within_block(&self, access: Value) -> bool {
        self.objects(access).all(|object| {
            let data = &self.threads.graph.objects[object];
            let Origin::Global(id) = data.origin else { return false };
            self.threads.program.globals[id].users == Users::Block && data.duplicated_by.is_none()
        })
    }

    /// The axes along which other threads can reach the access's shadow.
    fn sharing_axes(&self, access: Value) -> Axes {
        if self.is_within_block(access) { Axes::THREADS } else { Axes::all() }
    }

    /// The axes along which only one index passes the tests before the access, as in `if (threadIdx.x == 0)`.
    fn pinned_axes(&self, access: Value) -> Axes {
        let Forms { function, flow } = self.accesses.forms;
        let pinned_on_entry = |block: Block| {
            let [from] = flow.predecessors[block][..] else { return None };
            let Terminator::Branch(test, yes, no) = function.blocks[from].terminator else { return None };
            let wanted = if block == yes { Predicate::Equal } else { Predicate::NotEqual };
            let test = Some(&function[test]).filter(|test| yes != no && test.op == Op::Compare(wanted))?;
            let [(Atom::Value(tested), 1)] = Vec::from_iter(self.accesses.forms.of(test.args[0]).terms)[..]
            else {
                return None;
            };
            let Op::Register(register) = function[tested].op else { return None };
            function.is_constant(test.args[1]).then(|| Axes::of(register))
        };
        let above =
            std::iter::successors(Some(flow.block_of(access)), |&block| self.dominators.parent(block));
        above.filter_map(pinned_on_entry).collect()
    }

    fn sharing_of_store(&self, store: Value, flat_axes: &mut Axes) -> Sharing {
        if !self.reads.iter().any(|&load| self.accesses.is_update(load, store)) {
            // An address that follows every index is not meant to be any other thread's.
            let axes = self.sharing_axes(store);
            if !self
                .uniformity_of_address(store)
                .follows
                .contains((axes & self.kernel.axes) - self.pinned_axes(store))
            {
                return Sharing::Shared;
            }
            *flat_axes |= axes - self.kernel.axes;
        }
        if self.is_last(store) { Sharing::Last } else { Sharing::Private }
    }

    /// Whether the store happens once, and nothing after it could let another thread look.
    fn is_last(&self, store: Value) -> bool {
        let Forms { function, flow } = self.accesses.forms;
        let may_synchronise_later = |value: Value| {
            flow.position(value) > flow.position(store)
                && matches!(function[value].op, Op::Call(_) | Op::External(_))
                && function[value].op.behaviour() != Some(&Behaviour::Arithmetic)
        };
        self.id == Program::root()
            && self.threads.request.ends_with_its_root()
            && flow.scope(store) == Scope::BODY
            && !flow.returning_instructions(function).any(may_synchronise_later)
    }

    fn sharing_of_load(&self, load: Value, flat_axes: &mut Axes) -> Sharing {
        if self.accesses.is_updated(load) {
            return Sharing::Private;
        }
        let axes = self.sharing_axes(load);
        let is_one_dimensional = (Axes::THREAD_X | Axes::BLOCK_X).contains(axes & self.kernel.axes);
        let is_of_one_thread = self.pinned_axes(load).contains(axes & self.kernel.axes);
        if is_of_one_thread && self.rivals(load).is_some_and(|(_, rivals)| rivals == [load])
            || is_one_dimensional && self.is_apart_from_other_threads(load)
        {
            *flat_axes |= axes - self.kernel.axes;
            return Sharing::Private;
        }
        if self.uniformity_of_address(load).varies.contains(Axes::THREAD_X) {
            Sharing::Shared
        } else {
            Sharing::Uniform
        }
    }

    /// Whether the load and all its rivals stay within an interval of each thread's own.
    fn is_apart_from_other_threads(&self, load: Value) -> bool {
        let Some((object, rivals)) = self.rivals(load) else { return false };
        let Some(Footprint { anchor, bytes }) = self.joint_footprint(&rivals) else { return false };
        let gap = self.gap_between_threads(load, object, &anchor, &rivals);
        gap.is_some_and(|gap| gap.abs() >= bytes.end - bytes.start)
    }

    /// With their object. Rivals in other functions, or in other objects, are not looked for.
    fn rivals(&self, load: Value) -> Option<(Object, Vec<Value>)> {
        let object = unanimous(self.objects(load)).filter(|_| self.threads.program.functions.len() == 1)?;
        let Accesses { forms, phases, .. } = &self.accesses;
        // A barrier only orders the threads of one block.
        let is_within_block = self.is_within_block(load);
        let is_rival = |&other: &Value| {
            self.threads.regions.objects(forms.function[other].effects.reads).any(|read| read == object)
                && (!is_within_block || phases.may_overlap(load, other))
                && !self.accesses.is_updated(other)
        };
        Some((object, self.reads.iter().copied().filter(is_rival).collect()))
    }

    /// The least distance between the anchors of two threads that share the object's shadow, if it is known.
    fn gap_between_threads(
        &self,
        load: Value,
        object: Object,
        anchor: &Affine,
        rivals: &[Value],
    ) -> Option<i64> {
        let Threads { request, graph, .. } = self.threads;
        let flow = self.accesses.forms.flow;
        let is_within_block = self.is_within_block(load);
        // Then all threads are in the same iteration of every loop, and a term that they agree on cancels
        // out.
        let is_alone_in_phase =
            is_within_block && rivals.len() == 1 && !self.accesses.phases.repeats(flow.block_of(load), load);
        let mut sum = Uniformity::FIXED;
        for (&atom, &multiple) in &anchor.terms {
            match atom {
                Atom::Counter(_) if is_alone_in_phase => {}
                Atom::Counter(_) => return None,
                Atom::Value(value) => {
                    let uniformity = self.uniformities.at(load, value);
                    let cancels_out = is_within_block
                        && is_uniform_in_block(uniformity)
                        && (is_alone_in_phase || flow.scope(value) == Scope::BODY);
                    if !cancels_out {
                        sum = sum.plus(uniformity.times(Uniformity::number(multiple)));
                    }
                }
            }
        }
        if is_within_block {
            return sum.gap_in_block();
        }
        match graph.objects[object].origin {
            Origin::Argument(index) if request.parameters[index].has_sole_shadow => sum.gap_in_grid(),
            _ => None,
        }
    }

    /// One footprint that covers those of all the reads, if they have the same anchor.
    fn joint_footprint(&self, reads: &[Value]) -> Option<Footprint> {
        let (&first, others) = reads.split_first()?;
        let mut joint = self.footprint(first)?;
        for &read in others {
            let Footprint { anchor, bytes } = self.footprint(read)?;
            if anchor != joint.anchor {
                return None;
            }
            joint.bytes = joint.bytes.start.min(bytes.start)..joint.bytes.end.max(bytes.end);
        }
        Some(joint)
    }

    fn footprint(&self, read: Value) -> Option<Footprint> {
        let (address, size) = self.accesses.extent_of_load(read)?;
        let mut bytes = address.constant..address.constant + size;
        let mut anchor = Affine::default();
        for (atom, multiple) in address.terms {
            if let Atom::Counter(scope) = atom
                && let Some(last) = self.accesses.forms.last(scope).and_then(|last| last.as_number())
                && let Some(travel) = last.checked_mul(multiple)
            {
                bytes = bytes.start + travel.min(0)..bytes.end + travel.max(0);
            } else {
                anchor.terms.insert(atom, multiple);
            }
        }
        Some(Footprint { anchor, bytes })
    }
}

fn is_uniform_in_block(uniformity: Uniformity) -> bool {
    !uniformity.varies.intersects(Axes::THREADS)
}
