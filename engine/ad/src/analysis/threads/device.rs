//! Finds what cannot be differentiated on a GPU.

use super::Threads;
use crate::analysis::memory::{Object, Origin};
use crate::diagnose::refusal::{DeviceLimit, Reason};
use crate::ir::external::{ATOMIC_EXCHANGE, Behaviour, Opacity};
use crate::ir::{Access, Inst, Op, Program, Routine, Site, Users};
use crate::request::{Kernel, Mode, Request};

impl Threads<'_> {
    pub(super) fn faults_on_device(&self, kernel: Kernel) -> Vec<(Site, Reason)> {
        let mut faults = Vec::new();
        for (site, inst) in self.program.instructions() {
            let mut limit = self.check_order(site).or_else(|| self.check_shadow_variable(inst));
            if limit.is_none() && kernel.is_replayed {
                limit = self.check_replay(site);
            }
            if let Some(limit) = limit {
                faults.push((site, Reason::OnDevice(limit)));
            }
        }
        faults
    }

    /// Of all the ways to order threads, only barriers can be reversed.
    fn check_order(&self, site: Site) -> Option<DeviceLimit> {
        let is_shared = |object| !self.is_local(object) && self.activity.has_shadow(object);
        match self.program[site].op.behaviour() {
            Some(Behaviour::Unknown { why: Opacity::Fence, .. }) => Some(DeviceLimit::Order),
            Some(Behaviour::Unknown { why: Opacity::Departure, .. }) => Some(DeviceLimit::Departure),
            _ => self.is_ordered_exchange(site, is_shared).then_some(DeviceLimit::Order),
        }
    }

    /// The bytes of a shadow variable are undefined until a store of the request sets them.
    fn check_shadow_variable(&self, write: &Inst) -> Option<DeviceLimit> {
        let mut written = self.regions.objects(write.effects.writes);
        let global = written.clone().find_map(|object| self.with_shadow_variable(object))?;
        let is_forward = self.request.mode == Mode::Forward;
        let adds = matches!(write.op, Op::Store(Access { adds: true, .. }));
        let may_read_undefined = global.is_used_outside && (adds || is_forward);
        let has_no_room = global.ty.size() == 0 && !self.request.can_shadow_dynamic_shared_memory();
        // In reverse mode the write zeroes its shadow, which must then not be one that holds the caller's
        // seeds.
        let has_seeds =
            |object| self.activity.has_shadow(object) && self.graph.objects[object].duplicated_by.is_some();
        let may_zero_seeds = !is_forward && written.any(has_seeds);
        (may_read_undefined || has_no_room || may_zero_seeds)
            .then(|| DeviceLimit::SharedVariable(global.name.clone()))
    }

    /// The gradient of a launch runs on copies of what the kernel's own arguments point at, and of nothing
    /// else.
    fn check_replay(&self, site: Site) -> Option<DeviceLimit> {
        let (inst, function) = (&self.program[site], &self.program.functions[site.function]);
        let origin = |object: Object| self.graph.objects[object].origin;
        let is_device_variable = |object| match origin(object) {
            Origin::Global(id) => self.program.globals[id].users == Users::Grid,
            _ => false,
        };
        let is_not_copied =
            |object| matches!(origin(object), Origin::Behind(_)) || is_device_variable(object);
        let why = match &inst.op {
            Op::Store(_) | Op::Copy(_) | Op::Fill | Op::External(_)
                if self.regions.objects(inst.effects.writes).any(is_device_variable) =>
            {
                "it writes a `__device__` variable"
            }
            Op::Load(_)
                if inst.ty.is_pointer() && self.regions.objects(inst.effects.reads).any(is_not_copied) =>
            {
                "it follows a pointer that is kept in device memory"
            }
            Op::External(external) if external.name == "vprintf" => "it prints",
            Op::External(external)
                if ["atomic", ATOMIC_EXCHANGE].contains(&&*external.name)
                    && function.instructions().any(|user| function[user].args.contains(&site.value)) =>
            {
                "it uses what an atomic exchange returns"
            }
            _ => return None,
        };
        Some(DeviceLimit::Replay(why))
    }
}

/// The places where a finished derivative calls a runtime routine that a GPU lacks.
pub fn unavailable_routines(program: &Program, request: &Request) -> Vec<(Site, Reason)> {
    if request.kernel.is_none() {
        return Vec::new();
    }
    let fault = |(site, inst): (Site, &Inst)| match inst.op {
        Op::Runtime(Routine::Defer) => Some((site, Reason::OnDevice(DeviceLimit::Free))),
        _ => None,
    };
    program.instructions().filter_map(fault).collect()
}
