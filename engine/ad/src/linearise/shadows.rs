//! How an instruction finds the shadow of a pointer, and whether that shadow exists.

use super::{Analysis, Lineariser};
use crate::diagnose::refusal::{Code, Reason, Stop};
use crate::ir::{
    Constant, GlobalId, IntegerOp, MemoryEffects, Op, Predicate, Routine, Space, Tagging, Type, Value,
};

const NO_SHADOW: Stop = Stop(
    Code::NoShadow,
    "an active value is stored through a pointer that has no shadow",
    "give that memory a zeroed shadow of its own",
);

/// The shadow of the memory behind a pointer.
#[derive(Clone, Copy)]
pub struct Shadow {
    pub start: Value,
    /// Whether the shadow exists, unless that is certain.
    pub condition: Option<Value>,
}

impl Lineariser<'_> {
    /// The shadow of a value. A value without one is its own.
    pub(super) fn shadow(&mut self, value: Value) -> Value {
        let inst = &self.primal()[value];
        if self.has_tags(value) && inst.ty.is_pointer() {
            let origin = self.origin(value);
            return self.tag_routine(Tagging::Shadow, &[value, origin]);
        }
        if let Op::Constant(Constant::Global(global)) = inst.op
            && self.analysis.has_shadow(self.site(value))
        {
            return self.shadow_variable(value).unwrap_or_else(|| self.shadow_of_global(global));
        }
        self.shadows[value].unwrap_or(value)
    }

    pub(super) fn shadow_of_global(&mut self, global: GlobalId) -> Value {
        let (index, data) = (self.index_of_global(global), &self.analysis.program.globals[global]);
        if !data.is_thread_local || !self.analysis.teams.run(self.id) {
            return self.builder.call_routine(Routine::GlobalShadow, &[index]);
        }
        let size = self.builder.word(data.ty.size());
        self.builder.call_routine(Routine::ThreadShadow, &[index, size])
    }

    /// The number of the direction. In vector mode that is a placeholder, which widening replaces in each
    /// copy.
    pub(super) fn direction(&mut self) -> Value {
        if self.analysis.request.width > 1 {
            self.builder.call_routine(Routine::Lane, &[])
        } else {
            self.builder.word(0)
        }
    }

    /// The global's index in the table of the shadows of globals.
    pub(super) fn index_of_global(&mut self, global: GlobalId) -> Value {
        let direction = self.direction();
        let first = global.as_u32() * self.analysis.request.width;
        self.builder.integer_by(IntegerOp::Add, direction, first.into())
    }

    /// The test of whether a pointer has a shadow, unless it certainly has one.
    pub(super) fn shadow_condition(&mut self, pointer: Value) -> Option<Value> {
        if !self.analysis.may_lack_shadow(self.site(pointer)) {
            return None;
        }
        // A pointer that steps through an array is tested at its start, which keeps the test out of loops.
        let primal = self.primal();
        let mut base = primal.base(pointer);
        while let (Op::Phi(_), &[first, second]) = (&primal[base].op, &primal[base].args[..]) {
            base = match [first, second].map(|arg| primal.base(arg)) {
                [start, again] | [again, start] if again == base && start != base => start,
                _ => break,
            };
        }
        let shadow = self.shadow(base);
        Some(self.builder.compare(Predicate::NotEqual, shadow, base))
    }

    /// `None` if none of the memory that the pointer may lead to has a direct shadow.
    pub(super) fn shadow_behind(&mut self, pointer: Value) -> Option<Shadow> {
        let has_shadow = self.analysis.has_shadow(self.site(pointer));
        has_shadow.then(|| Shadow { start: self.shadow(pointer), condition: self.shadow_condition(pointer) })
    }

    /// The shadow that a write goes to. If a derivative depends on that shadow, the program stops where it is
    /// missing.
    pub(super) fn shadow_of_destination(&mut self, write: Value, pointer: Value) -> Option<Shadow> {
        let shadow = self.shadow_behind(pointer)?;
        if let Some(is_present) = shadow.condition
            && self.analysis.activity.needs_shadow_at_run_time(self.site(write))
        {
            let is_absent = self.builder.not(is_present);
            self.builder.fail_if(is_absent, &NO_SHADOW.text());
            return Some(Shadow { condition: None, ..shadow });
        }
        Some(shadow)
    }

    /// The effects of an instruction, moved to the shadow of the same bytes.
    pub(super) fn shadow_effects(&self, value: Value) -> MemoryEffects {
        self.analysis.regions.in_space(self.primal()[value].effects, Space::Shadow)
    }

    /// Checks at run time what [`Aliasing`](crate::analysis::memory::Aliasing) has assumed: that a pointer of
    /// the caller's leads to no active global.
    pub(super) fn check_not_global(&mut self, pointer: Value) {
        let Analysis { program, graph, activity, aliasing, .. } = self.analysis;
        if !aliasing.checked_pointers.contains(&self.site(pointer)) {
            return;
        }
        for &id in aliasing.checked_globals.iter().filter(|&&id| activity.holds_varied(graph.global(id))) {
            let global = &program.globals[id];
            let start = self.builder.function.constant(Constant::Global(id), Type::POINTER);
            let [address, start] = [pointer, start].map(|pointer| self.builder.bits(pointer, Type::WORD));
            let offset = self.builder.integer(IntegerOp::Sub, address, start);
            let size = self.builder.word(global.ty.size());
            let is_within = self.builder.compare(Predicate::Less, offset, size);
            self.builder.fail_if(is_within, &Reason::GlobalThroughPointer(global.name.clone()).at_run_time());
        }
    }
}
