//! Loads and stores of direct memory.
//!
//! Each access is mirrored on the shadow, part by part. A float's shadow holds its derivative, and a
//! pointer's holds the shadow pointer. Integers are only repeated in the caller's shadows, so that a shadow
//! container keeps its size.
//!
//! That is exact if each byte has one type and all the memory has a shadow. Otherwise the access is a fault.

use super::shadows::Shadow;
use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::{Content, Part};
use crate::diagnose::refusal::Reason;
use crate::ir::{Access, Linear, MemoryEffects, Operands, POINTER_BYTES, Type, Value};

/// A shadow is only as aligned as its scalars, whatever the primal is.
fn shadow_align(access: &Access, part: &Part) -> u32 {
    let natural = part.ty.element().stride().min(8) as u32;
    natural.min(access.align).min(1 << part.offset.trailing_zeros().min(3))
}

impl Lineariser<'_> {
    /// Emits a linear operation on the shadow of what `value` accesses. It only happens if that shadow
    /// exists.
    fn on_shadow(&mut self, value: Value, op: Linear, ty: Type, args: &[Value], shadow: Shadow) -> Value {
        let args: Operands = args.iter().copied().chain(shadow.condition).collect();
        let access = self.linear(op, ty, &args);
        let effects = self.shadow_effects(value);
        // A steady loop watches the derivatives that it writes to kept memory.
        let writes = effects.writes.filter(|_| self.analysis.marks.is_steady_at(self.site(value)));
        self.builder.touching(access, MemoryEffects { reads: None, writes, ..effects })
    }

    /// An access of a float or a pointer must not meet bytes that another access takes for something else.
    fn expect_one_type(&self, access: Value, operand: usize, ty: &Type) -> Outcome {
        let Analysis { program, graph, .. } = self.analysis;
        let mut spans = graph.spans_of(program, self.site(access), operand);
        spans.retain(|span| self.analysis.is_direct(span.object));
        if graph.conflicts_with(&spans, ty) { Err(Reason::ConflictingTypes) } else { Ok(()) }
    }

    pub(super) fn load(&mut self, value: Value, access: &Access) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(value), &self.primal()[value]);
        self.builder.place(value);
        let parts = analysis.active_parts(site);
        if analysis.activity.is_active(site) {
            analysis.expect_shadows(inst.effects.reads)?;
        }
        if !parts.is_empty() && inst.ty.float_kind().is_some() && analysis.request.can_tag() {
            self.expect_one_type(value, 0, &inst.ty)?;
        }
        if parts.is_empty() && !analysis.has_shadow(site) {
            return Ok(());
        }
        let Some(shadow) = self.shadow_behind(inst.args[0]) else { return Ok(()) };
        for part in parts {
            let address = self.builder.offset(shadow.start, part.offset as i64);
            let op = Linear::Load { align: shadow_align(access, &part) };
            let tangent = self.on_shadow(value, op, part.ty.clone(), &[address], shadow);
            self.tangents[value].push((part, tangent));
        }
        if analysis.has_shadow(site) {
            self.shadows[value] = Some(self.load_shadow_pointer(value, shadow, access));
        }
        Ok(())
    }

    fn load_shadow_pointer(&mut self, value: Value, shadow: Shadow, access: &Access) -> Value {
        let (analysis, ty) = (self.analysis, &self.primal()[value].ty);
        let mut effects = self.shadow_effects(value);
        if !analysis.request.can_reread_callers_memory() {
            // A load without a region is never repeated.
            effects.reads = None;
        }
        let mut loaded = self.builder.load(shadow.start, ty.clone(), access.align.min(8));
        self.builder.touching(loaded, effects);
        if analysis.may_lack_shadow(self.site(value)) && !ty.is_aggregate() && ty.size() >= POINTER_BYTES {
            // A null in a shadow says that the primal's pointer leads to constant data, or is none.
            let absent = self.builder.is_zero(loaded);
            loaded = self.builder.select(absent, value, loaded);
        }
        shadow.condition.map_or(loaded, |present| self.builder.select(present, loaded, value))
    }

    pub(super) fn store(&mut self, store: Value, access: &Access) -> Outcome {
        let (inst, site) = (&self.primal()[store], self.site(store));
        let (value, pointer) = (inst.args[0], inst.args[1]);
        let mut outcome = Ok(());
        if let Some(shadow) = self.shadow_of_destination(store, pointer) {
            if !access.adds {
                self.zero_shadow_variable(store, shadow);
            }
            outcome = self.store_in_shadow(store, value, shadow, access);
        }
        self.builder.place(store);
        if self.analysis.activity.is_active(site) || self.analysis.has_shadow(site.with(value)) {
            self.analysis.expect_shadows(inst.effects.writes)?;
        }
        self.expect_no_address(value).and(outcome)
    }

    fn store_in_shadow(&mut self, store: Value, value: Value, shadow: Shadow, access: &Access) -> Outcome {
        let analysis = self.analysis;
        let is_visible = analysis.writes_callers_memory(self.site(store));
        let parts = analysis.graph.parts(analysis.program, self.site(value));
        let floats: Vec<Part> =
            parts.iter().filter(|part| part.content.float_kind().is_some()).cloned().collect();
        let tangent = self.tangent_as(value, &floats)?;
        for part in parts {
            let address = self.builder.offset(shadow.start, part.offset as i64);
            let align = shadow_align(access, &part);
            let mirrored = match part.content {
                // Without tags, a constant of mixed type is taken to clear the derivatives that it
                // overwrites.
                Content::Mixed
                    if analysis.request.can_tag()
                        || analysis.activity.is_active(self.site(value))
                        || part.ty.is_pointer() =>
                {
                    return Err(Reason::ConflictingTypes);
                }
                Content::Untyped { input: true } if is_visible => return Err(Reason::UnknownType),
                Content::Plain | Content::Untyped { .. } if !is_visible => continue,
                Content::Float(_) | Content::Mixed | Content::Untyped { .. } => {
                    let derivative = self.part_or_zero(&tangent, &part);
                    let op = if access.adds { Linear::Accumulate { align } } else { Linear::Store { align } };
                    self.on_shadow(store, op, Type::Void, &[derivative, address], shadow);
                    if is_visible {
                        self.inspect_output(&part, address);
                    }
                    continue;
                }
                Content::Plain => self.builder.bytes_of(value, part.offset, part.ty.clone()),
                Content::Pointer => {
                    // The same bytes of a shadow cannot hold a pointer and an adjoint.
                    if analysis.is_reverse() && self.primal()[value].ty.is_pointer() {
                        self.expect_one_type(store, 1, &part.ty)?;
                    }
                    let whole = self.shadow(value);
                    self.builder.bytes_of(whole, part.offset, part.ty.clone())
                }
            };
            let mirror = self.builder.store(mirrored, address, align, shadow.condition);
            self.builder.touching(mirror, self.shadow_effects(store));
        }
        Ok(())
    }
}
