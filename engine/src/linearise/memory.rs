//! Loads and stores.

use super::*;
use crate::memory::Content;

const NO_SHADOW: &str = "an active value is stored through a pointer that has no shadow; \
                         give that memory a zeroed shadow of its own";

/// A shadow is only as aligned as its scalars, whatever the primal is.
fn shadow_align(access: &Access, part: &Part) -> u32 {
    let natural = part.ty.element().stride().min(8) as u32;
    natural.min(access.align).min(1 << part.offset.trailing_zeros().min(3))
}

impl Lineariser<'_> {
    /// The shadow of the bytes that an instruction touches.
    pub(super) fn shadow_touch(&self, value: Value) -> Touch {
        self.analysis.regions.in_space(self.primal()[value].touch, Space::Shadow)
    }

    /// Emits a linear operation on the shadow of what an instruction touches.
    fn on_shadow(
        &mut self,
        value: Value,
        op: Linear,
        ty: Type,
        args: &[Value],
        condition: Option<Value>,
    ) -> Value {
        let args: Operands = args.iter().copied().chain(condition).collect();
        let access = self.linear(op, ty, &args);
        self.builder.touching(access, Touch { reads: None, writes: None, ..self.shadow_touch(value) })
    }

    pub(super) fn load(&mut self, value: Value, access: &Access) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(value), &self.primal()[value]);
        let pointer = inst.args[0];
        self.builder.place(value);
        let parts = analysis.active_parts(site)?;
        if !analysis.has_shadow(site.with(pointer)) || (parts.is_empty() && !analysis.has_shadow(site)) {
            return Ok(());
        }
        let (shadow, condition) = (self.shadow(pointer), self.shadow_condition(pointer));
        for part in parts {
            let within = match part.content {
                Content::Loose(kind) if analysis.is_reverse() => analysis
                    .graph
                    .floats_around(&analysis.graph.spans(site.with(pointer), inst.ty.size() as i64), kind)?,
                _ => None,
            };
            let address = self.builder.offset(shadow, part.offset as i64);
            let op = Linear::Load { align: shadow_align(access, &part), within };
            let tangent = self.on_shadow(value, op, part.ty.clone(), &[address], condition);
            self.tangents[value].push((part, tangent));
        }
        if analysis.has_shadow(site) {
            let mut touch = self.shadow_touch(value);
            if analysis.regions.objects(touch.reads).any(|object| self.storage.reused.contains(object)) {
                touch.reads = None;
            }
            let mut loaded = self.builder.load(shadow, inst.ty.clone(), access.align.min(8));
            self.builder.touching(loaded, touch);
            if analysis.may_lack_shadow(site) && !inst.ty.is_aggregate() {
                // A null in a shadow says that the primal's pointer leads to constant data.
                let absent = self.builder.is_zero(loaded);
                loaded = self.builder.select(absent, value, loaded);
            }
            self.shadows[value] =
                Some(condition.map_or(loaded, |present| self.builder.select(present, loaded, value)));
        }
        Ok(())
    }

    /// The destination's shadow and the condition for having it, checked if a derivative depends on it.
    pub(super) fn destination(&mut self, write: Value, pointer: Value) -> (Value, Option<Value>) {
        let (shadow, condition) = (self.shadow(pointer), self.shadow_condition(pointer));
        let Some(present) =
            condition.filter(|_| self.analysis.activity.needs_shadow_at_run_time(self.site(write)))
        else {
            return (shadow, condition);
        };
        let absent = self.builder.not(present);
        self.builder.fail_if(absent, NO_SHADOW);
        (shadow, None)
    }

    pub(super) fn writes_to(
        &self,
        write: Value,
        wanted: impl Fn(&crate::memory::ObjectData) -> bool,
    ) -> bool {
        let written = self.analysis.regions.objects(self.primal()[write].touch.writes);
        written
            .filter(|&object| self.analysis.activity.has_shadow(object))
            .any(|object| wanted(&self.analysis.graph.objects[object]))
    }

    pub(super) fn store(&mut self, store: Value, access: &Access) -> Outcome {
        let (value, pointer) = (self.primal()[store].args[0], self.primal()[store].args[1]);
        if self.analysis.has_shadow(self.site(pointer)) {
            self.store_in_shadow(store, value, pointer, access)?;
        }
        self.builder.place(store);
        Ok(())
    }

    fn store_in_shadow(&mut self, store: Value, value: Value, pointer: Value, access: &Access) -> Outcome {
        let analysis = self.analysis;
        let (shadow, condition) = self.destination(store, pointer);
        let parts = analysis.graph.parts(analysis.program, self.site(value))?;
        let floats: Vec<Part> = parts.iter().filter(|part| part.content.has_tangent()).cloned().collect();
        let tangent = self.tangent_as(value, &floats)?;
        let is_visible = self.writes_to(store, |object| object.duplicated_by.is_some());
        let spans = analysis.graph.spans(self.site(pointer), self.primal()[value].ty.size() as i64);
        // An adjoint must start from zero, even in bytes that also hold a shadow pointer at other times.
        let is_reused = spans
            .iter()
            .any(|span| self.storage.reused.contains(span.object) && analysis.graph.is_reused(span, false));
        for part in parts {
            let (address, align) =
                (self.builder.offset(shadow, part.offset as i64), shadow_align(access, &part));
            let (mirrored, linear) = match part.content {
                Content::Float(_) | Content::Loose(_) => {
                    (is_reused.then(|| self.builder.zero(part.ty.clone())), true)
                }
                Content::Pointer
                    if is_visible
                        && analysis.is_reverse()
                        && spans.iter().any(|span| analysis.graph.is_reused(span, true)) =>
                {
                    return Err(Reason::ConflictingTypes);
                }
                Content::Pointer => {
                    let whole = self.shadow(value);
                    (Some(self.builder.bytes_of(whole, part.offset, part.ty.clone())), is_reused)
                }
                Content::Plain => {
                    (is_visible.then(|| self.builder.bytes_of(value, part.offset, part.ty.clone())), false)
                }
                Content::Untyped { input: true } if is_visible => return Err(Reason::UnknownType),
                Content::Untyped { .. } => (None, is_visible),
            };
            if linear {
                let derivative = self.part_or_zero(&tangent, &part);
                self.on_shadow(store, Linear::Store { align }, Type::Void, &[derivative, address], condition);
            }
            if let Some(bytes) = mirrored {
                let mirror = self.builder.store(bytes, address, align, condition);
                self.builder.touching(mirror, self.shadow_touch(store));
            }
        }
        Ok(())
    }
}
