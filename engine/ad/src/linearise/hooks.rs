//! Calls of BLAS and of MPI, whose derivatives are made at run time.
//!
//! Such a call is accompanied by a *hook*: a runtime routine that repeats the call's linear steps on the
//! shadows. A hook of BLAS runs once before the call and once after it. A hook of MPI makes the call itself,
//! once for all directions.
//! In reverse mode a hook leaves its steps on the tape, and [`Linear::Retrace`] runs their transposes.
//!
//! A hook takes its phase, a text for messages, the call's operands, and an [`ArrayShadow`] for each array of
//! numbers.

use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::extent_of;
use crate::diagnose::refusal::Reason;
use crate::ir::abi::hook_phase;
use crate::ir::external::{Hook, Numbers};
use crate::ir::{FloatKind, IntegerOp, Linear, MemoryEffects, Op, Routine, Sharing, Site, Type, Value};

/// What a hook is told about one array, in the order of its operands.
struct ArrayShadow {
    /// Null if there is none. For tagged memory, the origin of the pointer.
    shadow: Value,
    /// Whether the primal stays as it is until the reverse sweep, so that the hook need not copy it.
    is_intact: Value,
    /// Whether other threads add to the shadow.
    is_shared: Value,
    /// Whether a derivative would be lost without a shadow.
    is_needed: Value,
    is_written: Value,
    /// Zero for direct memory, and the direction plus one for tagged memory.
    tagged_direction: Value,
    /// For a message: the size of the floats, if the memory holds nothing else, and that of the largest object.
    float_size: Value,
    room: Value,
}

impl ArrayShadow {
    fn operands(self) -> [Value; 8] {
        let ArrayShadow {
            shadow,
            is_intact,
            is_shared,
            is_needed,
            is_written,
            tagged_direction,
            float_size,
            room,
        } = self;
        [shadow, is_intact, is_shared, is_needed, is_written, tagged_direction, float_size, room]
    }
}

/// What the memory of a message holds.
#[derive(Clone, Copy, Default)]
struct Content {
    has_no_floats: bool,
    /// It holds such floats, and nothing else.
    kind: Option<FloatKind>,
    /// The size of the largest object.
    room: Option<u64>,
}

impl Analysis<'_> {
    /// A datatype may describe floats as mere bytes. Memory with a direct shadow must then have one type throughout.
    fn content_of_message(&self, call: Site, index: usize, numbers: Numbers) -> Result<Content, Reason> {
        let (graph, region) = (self.graph, self.regions.of_operand(call, index));
        let room =
            self.regions.objects(region).try_fold(0, |most, it| Some(graph.objects[it].size?.max(most)));
        if self.is_tagged(region) || !self.activity.any_has_shadow(self.regions.objects(region)) {
            return Ok(Content { room, ..Content::default() });
        }
        let length = extent_of(numbers).min(room.map_or(i64::MAX, |room| room.max(1) as i64));
        let spans = graph.spans(call.with(self.program[call].args[index]), length);
        let kind = numbers.kind.or_else(|| match graph.runs(&spans, length).ok()?[..] {
            [(run, content)] if run.size == run.period || run.size as i64 == length => content.float_kind(),
            _ => None,
        });
        let has_floats = kind.is_some()
            || match numbers.are_integers {
                true => numbers.size.is_some() && graph.are_used_as_floats(&spans),
                false => graph.may_hold_floats(&spans),
            };
        if has_floats && kind.is_none() && self.request.can_tag() {
            return Err(Reason::UnknownType);
        }
        Ok(Content { has_no_floats: !has_floats, kind, room })
    }

    /// A call on constants still clears the derivatives of what it overwrites.
    pub(super) fn needs_hook(&self, call: Site, hook: &Hook) -> bool {
        let written = hook.arrays().filter(|(_, numbers)| numbers.writes);
        let mut objects =
            written.flat_map(|(index, _)| self.regions.objects(self.regions.of_operand(call, index)));
        hook.communicates
            || self.marks.encloses(call)
            || objects.any(|object| self.has_shadow_or_tags(object))
    }
}

impl Lineariser<'_> {
    pub(super) fn apply_hook(&mut self, call: Value, name: &str, hook: &Hook) -> Outcome {
        let (analysis, inst, site) = (self.analysis, &self.primal()[call], self.site(call));
        if !analysis.request.can_call_hooks() && (!hook.communicates || analysis.marks.encloses(site)) {
            return Err(Reason::HookInInnerRequest(name.to_owned()));
        }
        let mut args = vec![self.builder.message(&format!("cannot differentiate this call of `{name}`: "))];
        args.extend(&inst.args[..hook.roles.len()]);
        for (index, numbers) in hook.arrays() {
            let content = if hook.communicates {
                analysis.content_of_message(site, index, numbers)?
            } else {
                Content::default()
            };
            args.extend(self.array_shadow(call, index, numbers, content).operands());
        }
        if hook.communicates {
            let status = self.call_hook(hook, 0, &args, inst.effects);
            if inst.ty == Type::Void {
                self.builder.stand_in_for(call);
            } else {
                self.builder.redefine(call, status);
            }
        } else {
            self.call_hook(hook, 0, &args, MemoryEffects::SHADOW);
            self.builder.place(call);
            self.call_hook(hook, hook_phase::AFTER, &args, MemoryEffects::SHADOW);
        }
        hook.arrays()
            .try_for_each(|(index, _)| analysis.expect_shadows(analysis.regions.of_operand(site, index)))
    }

    fn array_shadow(&mut self, call: Value, index: usize, numbers: Numbers, content: Content) -> ArrayShadow {
        let (analysis, inst, site) = (self.analysis, &self.primal()[call], self.site(call));
        let (pointer, region) = (inst.args[index], analysis.regions.of_operand(site, index));
        let is_tagged = analysis.is_tagged(region);
        let direct_shadow = self.shadow_behind(pointer).filter(|_| !content.has_no_floats);
        let shadow = if is_tagged {
            let origin = self.origin(pointer);
            self.builder.bits(origin, Type::POINTER)
        } else if let Some(shadow) = direct_shadow {
            self.builder.zero_unless(shadow.condition, shadow.start)
        } else {
            self.builder.zero(Type::POINTER)
        };
        let is_intact = if analysis.is_reverse() && !numbers.writes {
            // Reverse mode answers this with a constant, once it knows what is overwritten.
            let question = self.builder.emit(Op::Runtime(Routine::IsIntact), Type::BOOL, &[pointer]);
            self.builder.touching(question, MemoryEffects { reads: region, ..MemoryEffects::default() })
        } else {
            self.builder.zero(Type::BOOL)
        };
        let shares_cells = is_tagged && analysis.teams.run(self.id);
        let shares_input = !numbers.writes
            && inst.effects.sharing == Sharing::Shared
            && analysis.regions.objects(region).any(|object| analysis.teams.shared.contains(object));
        let mut flag = |holds: bool| self.builder.int(holds.into(), Type::BOOL);
        let is_shared = flag(analysis.is_reverse() && (shares_cells || shares_input));
        let is_needed = flag(numbers.writes && analysis.activity.needs_shadow_at_run_time(site));
        let is_written = flag(numbers.writes);
        let direction = if is_tagged { self.direction() } else { self.builder.word(u64::MAX) };
        let tagged_direction = self.builder.integer_by(IntegerOp::Add, direction, 1);
        let [float_size, room] =
            [content.kind.map(FloatKind::size), content.room].map(|it| self.builder.word(it.unwrap_or(0)));
        ArrayShadow {
            shadow,
            is_intact,
            is_shared,
            is_needed,
            is_written,
            tagged_direction,
            float_size,
            room,
        }
    }

    /// Returns the status of the call, if the hook has made it.
    fn call_hook(&mut self, hook: &Hook, phase: u64, args: &[Value], effects: MemoryEffects) -> Value {
        let is_reverse = self.analysis.is_reverse();
        let mode = if is_reverse { hook_phase::REVERSE } else { 0 };
        let outer = if self.analysis.request.is_under_reverse { hook_phase::UNDER_REVERSE } else { 0 };
        let args = [&[self.builder.word(mode + outer + phase)], args].concat();
        let routine = match hook.communicates {
            true => Routine::Message(hook.function, 2 + hook.roles.len() as u32),
            false => Routine::Hook(hook.function),
        };
        let status = self.builder.emit(Op::Runtime(routine), Type::Int(32), &args);
        if is_reverse {
            self.linear(Linear::Retrace, Type::Void, &[]);
        }
        self.builder.touching(status, effects)
    }
}
