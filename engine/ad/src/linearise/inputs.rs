//! What linearisation works from, and the questions that it asks of several analyses at once.

use super::{Outcome, bits, tags};
use crate::analysis::activity::Activity;
use crate::analysis::classes::Classes;
use crate::analysis::marks::Marks;
use crate::analysis::memory::{Aliasing, Content, Graph, Object, Origin, Part, Regions, Taint};
use crate::analysis::threads::{Teams, Threads};
use crate::diagnose::refusal::Reason;
use crate::ir::{Cast, Op, Program, Region, Site};
use crate::request::uniformity::Axes;
use crate::request::{Mode, Request};

/// The primal program, with the results of all analyses.
#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub activity: &'a Activity,
    pub aliasing: &'a Aliasing,
    pub classes: &'a Classes,
    /// The axes along which a kernel's launch must have an extent of 1.
    pub flat_axes: Axes,
    pub teams: &'a Teams,
    pub marks: &'a Marks,
}

impl Analysis<'_> {
    pub fn is_reverse(&self) -> bool {
        self.request.mode == Mode::Reverse
    }

    pub(super) fn threads(&self) -> Threads<'_> {
        let Analysis { program, request, graph, regions, activity, .. } = *self;
        Threads { program, request, graph, regions, activity }
    }

    /// Whether the object's derivatives are meant to lie in a shadow of its own shape.
    pub(super) fn is_direct(&self, object: Object) -> bool {
        self.activity.has_shadow(object) && !self.classes.is_tagged(object)
    }

    pub fn is_tagged(&self, region: Option<Region>) -> bool {
        self.regions.objects(region).any(|object| self.classes.is_tagged(object))
    }

    pub(super) fn leads_to_tags(&self, pointer: Site) -> bool {
        self.graph.target_objects(pointer).any(|object| self.classes.is_tagged(object))
    }

    /// Whether writes to the object must keep a shadow or tags up to date.
    pub(super) fn has_shadow_or_tags(&self, object: Object) -> bool {
        self.activity.has_shadow(object) || self.classes.is_tagged(object)
    }

    /// Whether the object is direct, and the caller or the engine can really provide its shadow.
    fn has_own_shadow(&self, object: Object) -> bool {
        self.is_direct(object) && !self.graph.objects[object].is_unshadowable()
    }

    /// Whether a direct shadow could not hold the object's derivatives: it has none, or may be another object
    /// too.
    pub(super) fn defies_direct_shadow(&self, object: Object) -> bool {
        self.graph.objects[object].is_unshadowable() || self.aliasing.is_pooled(object)
    }

    /// Whether the value has a shadow: it is no float, and holds a pointer that may lead to direct memory.
    pub(super) fn has_shadow(&self, site: Site) -> bool {
        !self.program[site].ty.is_all_floats() && self.leads_to_shadow(site)
    }

    pub(super) fn leads_to_shadow(&self, site: Site) -> bool {
        self.graph.target_objects(site).any(|object| self.has_own_shadow(object))
    }

    /// Whether the caller can see what the instruction does to derivatives.
    pub(super) fn writes_callers_memory(&self, write: Site) -> bool {
        let mut written = self.regions.objects(self.program[write].effects.writes);
        written.any(|object| {
            self.activity.has_shadow(object) && self.graph.objects[object].duplicated_by.is_some()
        })
    }

    /// Fails if derivatives pass through memory in the region that would need tags, and has none.
    pub(super) fn expect_shadows(&self, region: Option<Region>) -> Outcome {
        if self
            .regions
            .objects(region)
            .any(|object| self.is_direct(object) && self.defies_direct_shadow(object))
        {
            return Err(Reason::StoredInConstant);
        }
        Ok(())
    }

    /// A value without tags must be made of whole floats, and of pointers whose shadows can be computed.
    pub(super) fn expect_regular(&self, site: Site) -> Outcome {
        let inst = &self.program[site];
        if self.classes.has_tags(site) {
            return Ok(());
        }
        if (inst.ty.is_pointer() || inst.op == Op::Cast(Cast::FloatToInt)) && self.is_lost(site) {
            return Err(Reason::AddressArithmetic);
        }
        // The steps of an expression on bits are judged together, at its end.
        let needs_parts =
            self.activity.is_active(site) && !inst.ty.is_all_floats() && !bits::is_bit_operation(inst);
        if needs_parts && self.request.can_tag() && self.has_mixed_bytes(site) {
            return Err(Reason::ConflictingTypes);
        }
        Ok(())
    }

    /// Whether some bytes of the value may have several types, or be those of a float that is not whole.
    pub(super) fn has_mixed_bytes(&self, site: Site) -> bool {
        self.graph.parts(self.program, site).iter().any(|part| part.content == Content::Mixed)
    }

    /// Whether the value may be the address of active memory, computed in a way that its shadow cannot
    /// follow.
    pub(super) fn is_lost(&self, site: Site) -> bool {
        self.graph.is_tainted(site, Taint::Lost)
            && self.activity.any_has_shadow(self.graph.target_objects(site))
    }

    /// Whether a pointer with a shadow may also lead to memory without one.
    pub(super) fn may_lack_shadow(&self, site: Site) -> bool {
        let caller_may_omit_shadow = |object: Object| match self.graph.objects[object].origin {
            // A pointer in the caller's shadow record may lead to the same memory as the primal's does.
            Origin::Behind(_) => true,
            Origin::Argument(_) => self.request.runtime_activity,
            _ => false,
        };
        self.graph
            .target_objects(site)
            .any(|object| !self.has_own_shadow(object) || caller_may_omit_shadow(object))
    }

    /// The parts of an active value that can have a tangent.
    pub(super) fn active_parts(&self, site: Site) -> Vec<Part> {
        if !self.activity.is_active(site) {
            return Vec::new();
        }
        if self.classes.has_tags(site) {
            return tags::float_parts(&self.program[site].ty);
        }
        let mut parts = self.graph.parts(self.program, site);
        parts.retain(|part| part.content.float_kind().is_some());
        parts
    }
}
