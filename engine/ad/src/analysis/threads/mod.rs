//! Derivatives that many threads run at once: those of a GPU, or of an OpenMP team.
//!
//! The primal is taken to be free of races, except that several threads may store the same value. Its
//! barriers are met again on the way back, so the reverse sweep can only race where threads add to the
//! adjoint of what they all have read. This phase marks each access with who else may touch its shadow.

mod audit;
mod gpu;
mod openmp;
mod phases;
mod teams;
mod uniformities;

pub(crate) use audit::unavailable_routines;
pub(crate) use openmp::Edge;
pub(crate) use teams::Teams;

use crate::analysis::activity::Activity;
use crate::analysis::memory::{Graph, Object, Origin, Regions};
use crate::diagnose::refusal::{Reason, TeamLimit};
use crate::flow::Flow;
use crate::ir::*;
use crate::request::Request;
use crate::request::uniformity::{Axes, Uniformity};

/// What the memory graph and the activity of a request say about its threads.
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
    /// Some access is only private if the launch has no extent along these.
    pub flat_axes: Axes,
    pub teams: Teams,
    marks: Vec<(Site, Sharing)>,
}

impl Verdict {
    pub fn mark(&self, program: &mut Program) {
        for &(site, sharing) in &self.marks {
            program.functions[site.function][site.value].effects.sharing = sharing;
        }
    }
}

impl Threads<'_> {
    pub fn judge(self) -> Verdict {
        let Some(kernel) = self.request.kernel else {
            let mut teams = Teams::find(self);
            let marks;
            (marks, teams.edges) = openmp::judge(self, &teams);
            return Verdict { faults: teams.audit(self), marks, teams, ..Verdict::default() };
        };
        let mut verdict = Verdict { faults: self.audit(kernel), ..Verdict::default() };
        self.program.functions.keys().for_each(|id| gpu::judge(self, kernel, id, &mut verdict));
        verdict
    }

    /// Whether no other thread can reach the object, or its shadow.
    fn is_local(&self, object: Object) -> bool {
        let data = &self.graph.objects[object];
        match data.origin {
            Origin::Stack(_) => true,
            Origin::Heap(_) => !data.exposed,
            Origin::Argument(index) => self.request.parameters[index].is_local,
            _ => false,
        }
    }

    /// The variable, if threads share it and its shadow is ours. That is a second variable of the same
    /// kind, which holds nothing until the primal is stored.
    pub fn twinned(&self, object: Object) -> Option<&Global> {
        let data = &self.graph.objects[object];
        let Origin::Global(id) = data.origin else { return None };
        let global = &self.program.globals[id];
        (global.users != Users::Request && data.duplicated_by.is_none() && self.activity.has_shadow(object))
            .then_some(global)
    }
}

/// How the operands of an instruction differ between threads.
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
