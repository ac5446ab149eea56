//! Finds what cannot be differentiated among threads, or on a GPU.

use super::*;
use crate::diagnose::refusal::DeviceLimit;
use crate::ir::external::{Behaviour, Opacity};
use crate::request::{Kernel, Mode};

impl Threads<'_> {
    pub(super) fn audit(&self, kernel: Kernel) -> Vec<(Site, Reason)> {
        let fault = |(site, inst): (Site, &Inst)| {
            let limit = self.of_order(site, inst).or_else(|| self.of_twins(inst));
            Some((
                site,
                Reason::OnDevice(limit.or_else(|| self.of_replay(inst).filter(|_| kernel.is_replayed))?),
            ))
        };
        self.program.instructions().filter_map(fault).collect()
    }

    /// Only barriers can be reversed.
    fn of_order(&self, site: Site, inst: &Inst) -> Option<DeviceLimit> {
        let mut objects = self.regions.objects(inst.effects.writes.or(inst.effects.reads));
        let is_shared = |object| !self.is_local(object) && self.activity.has_shadow(object);
        match &inst.op {
            Op::Load(access) | Op::Store(access) if access.ordered && !access.adds => {
                (self.activity.is_active(site) && objects.any(is_shared)).then_some(DeviceLimit::Order)
            }
            op => matches!(op.behaviour(), Some(Behaviour::Unknown { why: Opacity::Fence, .. }))
                .then_some(DeviceLimit::Order),
        }
    }

    /// A twin holds nothing until it is stored to, so no derivative may be read from it before.
    fn of_twins(&self, inst: &Inst) -> Option<DeviceLimit> {
        let objects = self.regions.objects(inst.effects.writes);
        let global = objects.clone().find_map(|object| self.twinned(object))?;
        let adds = matches!(inst.op, Op::Store(Access { adds: true, .. }));
        let is_read_unwritten = (adds || self.request.mode == Mode::Forward) && global.is_used_outside;
        let has_seeds =
            |object| self.activity.has_shadow(object) && self.graph.objects[object].duplicated_by.is_some();
        let is_twice_dynamic = self.request.is_nested && global.ty.size() == 0;
        (is_read_unwritten
            || is_twice_dynamic
            || (self.request.mode == Mode::Reverse && objects.clone().any(has_seeds)))
        .then(|| DeviceLimit::SharedVariable(global.name.clone()))
    }

    /// The gradient runs on copies of what the kernel's own arguments point at, and of nothing else.
    fn of_replay(&self, inst: &Inst) -> Option<DeviceLimit> {
        let origin = |object: Object| self.graph.objects[object].origin;
        let is_of_grid = |object| matches!(origin(object), Origin::Global(id) if self.program.globals[id].users == Users::Grid);
        let is_outside = |object| matches!(origin(object), Origin::Behind(_)) || is_of_grid(object);
        match &inst.op {
            Op::Store(_) | Op::Copy(_) | Op::Fill | Op::External(_)
                if self.regions.objects(inst.effects.writes).any(is_of_grid) =>
            {
                Some(DeviceLimit::Replay("it writes a `__device__` variable"))
            }
            Op::Load(_)
                if inst.ty.is_pointer() && self.regions.objects(inst.effects.reads).any(is_outside) =>
            {
                Some(DeviceLimit::Replay("it follows a pointer that is kept in device memory"))
            }
            Op::External(external) if external.name == "vprintf" => Some(DeviceLimit::Replay("it prints")),
            _ => None,
        }
    }
}

/// The places where a finished derivative calls a support routine that a GPU lacks.
pub fn unavailable_routines(program: &Program, request: &Request) -> Vec<(Site, Reason)> {
    use Routine::*;
    if request.kernel.is_none() {
        return Vec::new();
    }
    let fault = |(site, inst): (Site, &Inst)| {
        let Op::Runtime(routine) = inst.op else { return None };
        let reason = match routine {
            Defer => Reason::OnDevice(DeviceLimit::Free),
            OpenCheckpoints => Reason::Checkpoint(crate::diagnose::refusal::Obstacle::Device),
            _ => return None,
        };
        Some((site, reason))
    };
    program.instructions().filter_map(fault).collect()
}
