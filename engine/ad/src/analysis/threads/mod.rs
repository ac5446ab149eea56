//! Race analysis for derivatives that many threads run at once: those of a GPU, or of an OpenMP team.
//!
//! Transposing turns a read into an addition to the adjoint. So threads that only read one element in the
//! primal would race in the reverse sweep. Atomic additions are always right, and slow. This analysis marks
//! each access with its [`Sharing`], which tells reverse mode where something cheaper is right too.
//!
//! # The assumption
//!
//! The primal is free of races, except that several threads may store the same value. The reverse sweep meets
//! the barriers again, and takes locks in the opposite order. So it can only race where the primal's threads
//! share a read, or such a store.
//!
//! # The algorithm
//!
//! There are two provers of privacy. Both compare the affine forms of the addresses of all loads that can run
//! between the same barriers, and both start from what `accesses` knows.
//!
//! - `openmp` proves that different iterations of a work-sharing loop read different bytes.
//! - `gpu` proves that different threads do, from the [`Uniformity`] of the address.
//!
//! # The invariant, and what is not known
//!
//! The adjoint of a load is only added without an atomic operation if no other thread can add to the same
//! bytes at that time. A load without such a proof is [`Sharing::Shared`]. Synchronisation that the reverse
//! sweep could not repeat, such as a fence, is a fault: `teams` and `device` find those.

mod accesses;
mod device;
mod gpu;
mod openmp;
mod phases;
mod teams;
mod uniformities;

pub(crate) use device::unavailable_routines;
pub(crate) use openmp::Edge;
pub(crate) use teams::Teams;

use crate::analysis::activity::Activity;
use crate::analysis::memory::{Graph, Object, Origin, Regions};
use crate::diagnose::refusal::Reason;
use crate::flow::Flow;
use crate::ir::{Function, Global, Op, Program, Sharing, Site, Users, Value};
use crate::request::Request;
use crate::request::uniformity::{Axes, Uniformity};

/// The results of the earlier analyses, from which this one works.
#[derive(Clone, Copy)]
pub(crate) struct Threads<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub activity: &'a Activity,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub faults: Vec<(Site, Reason)>,
    /// Some access is only private if the launch has an extent of 1 along these axes. The derivative checks
    /// that.
    pub flat_axes: Axes,
    pub teams: Teams,
    marks: Vec<(Site, Sharing)>,
}

impl Verdict {
    /// Sets the `sharing` of the accesses. Those without a mark stay private.
    pub fn mark(&self, program: &mut Program) {
        for &(site, sharing) in &self.marks {
            program.functions[site.function][site.value].effects.sharing = sharing;
        }
    }
}

impl Threads<'_> {
    pub fn judge(self) -> Verdict {
        let mut verdict = Verdict::default();
        if let Some(kernel) = self.request.kernel {
            verdict.faults = self.faults_on_device(kernel);
            for id in self.program.functions.keys() {
                gpu::judge(self, kernel, id, &mut verdict);
            }
        } else {
            let teams = Teams::find(self);
            let (marks, edges) = openmp::judge(self, &teams);
            verdict.faults = teams.faults(self);
            verdict.marks = marks;
            verdict.teams = Teams { edges, ..teams };
        }
        verdict
    }

    /// Whether no other thread of a GPU can reach the object, or its shadow.
    fn is_local(&self, object: Object) -> bool {
        let data = &self.graph.objects[object];
        match data.origin {
            Origin::Stack(_) => true,
            Origin::Heap(_) => !data.exposed,
            Origin::Argument(index) => self.request.parameters[index].is_local,
            _ => false,
        }
    }

    /// The `__shared__` or `__device__` variable that the object is, if the engine makes its shadow. That
    /// *shadow variable* is a second global of the same kind. Its bytes are undefined until the primal's are
    /// stored.
    pub fn with_shadow_variable(&self, object: Object) -> Option<&Global> {
        let data = &self.graph.objects[object];
        let Origin::Global(id) = data.origin else { return None };
        let global = &self.program.globals[id];
        let needs_shadow = data.duplicated_by.is_none() && self.activity.has_shadow(object);
        (global.users != Users::Request && needs_shadow).then_some(global)
    }

    /// Whether the instruction passes an active value between threads by a volatile or atomic access. The
    /// reverse sweep could not repeat the order of those. That of atomic additions does not matter.
    fn is_ordered_exchange(&self, site: Site, is_shared: impl Fn(Object) -> bool) -> bool {
        let inst = &self.program[site];
        matches!(&inst.op, Op::Load(access) | Op::Store(access) if access.ordered && !access.adds)
            && self.activity.is_active(site)
            && self.regions.accessed_objects(inst).any(is_shared)
    }
}

/// How the operands of an instruction differ between threads. Only a kernel's parameters are the same for
/// all.
pub fn uniformity_of_operands(
    function: &mut Function,
    instruction: Value,
    is_kernel: bool,
) -> Vec<Uniformity> {
    crate::flow::canonicalise(function);
    let flow = Flow::new(function);
    let of_parameter = |_| if is_kernel { Uniformity::FIXED } else { Uniformity::default() };
    let uniformities = uniformities::Uniformities::new(function, &flow, of_parameter, |_| false);
    function[instruction].args.iter().map(|&operand| uniformities.at(instruction, operand)).collect()
}
