//! Proves that a GPU's thread has a shadow to itself while it reverses an access.

use super::phases::Phases;
use super::uniformities::Uniformities;
use super::*;
use crate::flow::Scope;
use crate::flow::affine::{Affine, Atom, Forms};
use crate::ir::external::Behaviour;
use crate::request::Kernel;

struct Prover<'p> {
    threads: Threads<'p>,
    kernel: Kernel,
    id: FunctionId,
    forms: Forms<'p>,
    uniformities: Uniformities<'p>,
    phases: Phases<'p>,
    /// The instructions that read memory with a shadow, and the stores to it.
    reads: Vec<Value>,
    stores: Vec<Value>,
}

/// The bytes that one access covers over all iterations of its counted loops.
struct Window {
    /// The part of the address that those loops leave alone.
    anchor: Affine,
    bytes: std::ops::Range<i64>,
}

pub(super) fn judge(threads: Threads, kernel: Kernel, id: FunctionId, verdict: &mut Verdict) {
    let Threads { program, request, regions, activity, .. } = threads;
    let (function, is_root) = (&program.functions[id], id == Program::root());
    let flow = Flow::new(function);
    let of_parameter =
        |index: usize| if is_root { request.parameters[index].uniformity } else { Uniformity::default() };
    let is_common =
        |load: Value| !regions.objects(function[load].effects.reads).any(|object| threads.is_local(object));
    let has_shadow = |region| regions.objects(region).any(|object| activity.has_shadow(object));
    let all = || flow.instructions_in(function, Scope::BODY);
    let prover = Prover {
        threads,
        kernel,
        id,
        forms: Forms { function, flow: &flow },
        uniformities: Uniformities::new(function, &flow, of_parameter, is_common),
        phases: Phases::new(function),
        reads: all()
            .filter(|&value| {
                function[value].op.behaviour().is_none() && has_shadow(function[value].effects.reads)
            })
            .collect(),
        stores: all().filter(|&value| matches!(function[value].op, Op::Store(_))).collect(),
    };
    for value in all() {
        let sharing = match function[value].op {
            Op::Load(_) | Op::Store(_) if prover.objects(value).all(|object| threads.is_local(object)) => {
                continue;
            }
            Op::Load(_) if prover.reads.contains(&value) => prover.of_load(value, &mut verdict.flat_axes),
            Op::Store(_) => prover.of_store(value, &mut verdict.flat_axes),
            Op::Exchange(_) if !prover.is_uniform(value, &function[value].args[2..]) => Sharing::Shared,
            _ => continue,
        };
        verdict.marks.push((Site { function: id, value }, sharing));
    }
}

/// The address of a load or a store, and how many bytes it covers.
pub(super) fn place(function: &Function, access: Value) -> (Value, i64) {
    let Inst { op, args, .. } = &function[access];
    let (address, moved) = if let Op::Store(_) = op { (args[1], args[0]) } else { (args[0], access) };
    (address, function[moved].ty.size() as i64)
}

/// Whether the store replaces what the load has read. Another thread there would be in a race.
pub(super) fn is_update(forms: Forms, load: Value, store: Value) -> bool {
    let Forms { function, flow } = forms;
    let is_plain = |access: Value| {
        matches!(
            function[access].op,
            Op::Load(Access { ordered: false, .. }) | Op::Store(Access { ordered: false, .. })
        )
    };
    let form = |access: Value| (forms.of(place(function, access).0), place(function, access).1);
    let between = flow.position(load)..flow.position(store);
    let is_call_between = |value: Value| {
        between.contains(&flow.position(value))
            && matches!(function[value].op, Op::Call(_) | Op::External(_))
            && !function[value].op.is_pure()
    };
    !between.is_empty()
        && is_plain(load)
        && is_plain(store)
        && flow.scope(load) == flow.scope(store)
        && flow.always_leads(function, flow.block_of(load), flow.block_of(store))
        && form(load) == form(store)
        && !flow.instructions_in(function, flow.scope(load)).any(is_call_between)
}

impl Prover<'_> {
    fn objects(&self, access: Value) -> impl Iterator<Item = Object> + Clone {
        let effects = self.forms.function[access].effects;
        self.threads.regions.objects(effects.writes.or(effects.reads))
    }

    fn is_uniform(&self, user: Value, values: &[Value]) -> bool {
        values.iter().all(|&value| !self.uniformities.at(user, value).varies.intersects(Axes::THREADS))
    }

    /// The axes along which other threads can reach the memory.
    fn reach(&self, access: Value) -> Axes {
        let is_of_block = |object| match self.threads.graph.objects[object].origin {
            Origin::Global(id) => self.threads.program.globals[id].users == Users::Block,
            _ => false,
        };
        let has_own = |&object: &Object| self.threads.graph.objects[object].duplicated_by.is_none();
        if self.objects(access).all(|object| is_of_block(object) && has_own(&object)) {
            Axes::THREADS
        } else {
            Axes::all()
        }
    }

    /// Threads that store one value to one place must not each take its adjoint. An address that follows
    /// every index is not meant to be any other thread's.
    fn of_store(&self, store: Value, flat: &mut Axes) -> Sharing {
        let (Forms { function, flow }, reach) = (self.forms, self.reach(store));
        if !self.reads.iter().any(|&load| is_update(self.forms, load, store)) {
            if !self
                .uniformities
                .at(store, place(self.forms.function, store).0)
                .follows
                .contains(reach & self.kernel.axes)
            {
                return Sharing::Shared;
            }
            *flat |= reach - self.kernel.axes;
        }
        let is_synchronising = |value: Value| {
            flow.position(value) > flow.position(store)
                && matches!(function[value].op, Op::Call(_) | Op::External(_))
                && function[value].op.behaviour() != Some(&Behaviour::Arithmetic)
        };
        let is_last = self.id == Program::root()
            && !self.threads.request.is_nested
            && flow.scope(store) == Scope::BODY
            && !flow.returning_instructions(function).any(is_synchronising);
        if is_last { Sharing::Last } else { Sharing::Private }
    }

    fn of_load(&self, load: Value, flat: &mut Axes) -> Sharing {
        if self.is_updated(load) {
            return Sharing::Private;
        }
        let reach = self.reach(load);
        let is_row = ((reach & self.kernel.axes) - Axes::THREAD_X - Axes::BLOCK_X).is_empty();
        if is_row && self.is_apart(load).is_some() {
            *flat |= reach - self.kernel.axes;
            return Sharing::Private;
        }
        let varies = self.uniformities.at(load, place(self.forms.function, load).0).varies;
        if varies.contains(Axes::THREAD_X) { Sharing::Shared } else { Sharing::Uniform }
    }

    fn is_updated(&self, load: Value) -> bool {
        self.stores.iter().any(|&store| is_update(self.forms, load, store))
    }

    /// Present if all loads that can run at the time stay within one stretch for each thread.
    fn is_apart(&self, load: Value) -> Option<()> {
        let Threads { program, request, graph, .. } = self.threads;
        let (flow, object) = (self.forms.flow, self.objects(load).next()?);
        (program.functions.len() == 1 && self.objects(load).all(|other| other == object)).then_some(())?;
        let is_of_block = self.reach(load) == Axes::THREADS;
        let rivals: Vec<Value> = (self.reads.iter().copied())
            .filter(|&other| {
                self.threads
                    .regions
                    .objects(self.forms.function[other].effects.reads)
                    .any(|read| read == object)
                    && (!is_of_block || self.phases.may_overlap(load, other))
                    && !self.is_updated(other)
            })
            .collect();
        let windows = rivals.iter().map(|&rival| self.window(rival)).collect::<Option<Vec<_>>>()?;
        let anchor = &windows.first()?.anchor;
        windows.iter().all(|window| window.anchor == *anchor).then_some(())?;
        let span =
            windows.iter().map(|it| it.bytes.end).max()? - windows.iter().map(|it| it.bytes.start).min()?;

        let is_once = is_of_block && rivals.len() == 1 && !self.phases.repeats(flow.block_of(load), load);
        let is_common = |uniformity: Uniformity| !uniformity.varies.intersects(Axes::THREADS);
        let mut sum = Uniformity::FIXED;
        for (&atom, &multiple) in &anchor.terms {
            match atom {
                Atom::Counter(_) => is_once.then_some(())?,
                Atom::Value(value) => match self.uniformities.at(load, value) {
                    uniformity
                        if is_of_block
                            && is_common(uniformity)
                            && (is_once || flow.scope(value) == Scope::BODY) => {}
                    uniformity => sum = sum.plus(uniformity.times(Uniformity::number(multiple))),
                },
            }
        }
        let gap = match graph.objects[object].origin {
            _ if is_of_block => sum.gap_in_block(),
            Origin::Argument(index) if request.parameters[index].has_sole_shadow => sum.gap_in_grid(),
            _ => None,
        };
        (gap?.abs() >= span).then_some(())
    }

    fn window(&self, load: Value) -> Option<Window> {
        matches!(self.forms.function[load].op, Op::Load(_)).then_some(())?;
        let (address, size) = place(self.forms.function, load);
        let mut anchor = self.forms.of(address);
        let mut bytes = anchor.constant..anchor.constant + size;
        anchor.constant = 0;
        anchor.terms.retain(|&atom, &mut multiple| {
            let Atom::Counter(scope) = atom else { return true };
            let last = self.forms.last(scope).and_then(|last| last.as_number()?.checked_mul(multiple));
            last.inspect(|&last| bytes = bytes.start + last.min(0)..bytes.end + last.max(0)).is_none()
        });
        Some(Window { anchor, bytes })
    }
}
