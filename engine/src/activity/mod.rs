//! Which values and objects carry a derivative, and which pointers need a shadow.
//!
//! A value is *varied* if it may depend on an input, and *useful* if an output may depend on it.
//! It is *active* if both hold. Whatever is active and cannot be differentiated is a fault.

mod audit;
mod dependence;
mod selection;

use crate::flow::Flow;
use crate::ir::*;
use crate::memory::{Graph, Object, Regions};
use crate::refusal::Reason;
use crate::request::Request;
use audit::Audit;
use cranelift_entity::EntitySet;
use dependence::{Dependence, Node};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Activity {
    active: SiteMap<bool>,
    /// Values that may be computed and then not selected, so that their adjoint is exactly zero.
    unselected: SiteMap<bool>,
    shadowed: EntitySet<Object>,
    /// Writes whose value is needed later, and that may turn out to go to memory without a shadow.
    doubtful: FxHashSet<Site>,
}

impl Activity {
    pub fn is_active(&self, site: Site) -> bool {
        self.active[site]
    }

    pub fn may_go_unselected(&self, site: Site) -> bool {
        self.unselected[site]
    }

    pub fn has_shadow(&self, object: Object) -> bool {
        self.shadowed.contains(object)
    }

    pub fn needs_shadow_at_run_time(&self, write: Site) -> bool {
        self.doubtful.contains(&write)
    }
}

/// Also returns the faults.
pub fn analyse(
    program: &Program,
    request: &Request,
    graph: &Graph,
    regions: &Regions,
) -> (Activity, Vec<(Site, Reason)>) {
    let mut dependence = Dependence::new(program, graph, regions);
    let mut choices = Vec::new();
    for (id, function) in &program.functions {
        let flow = Flow::new(function);
        dependence.add_function(id, &flow);
        let sometimes = selection::sometimes_unused(function, &flow);
        choices.extend(sometimes.into_iter().map(|value| Node::Value(Site { function: id, value })));
    }

    let interface = dependence.interface();
    let (varied, useful) = (dependence.downstream(&interface), dependence.upstream(&interface));
    let active = &varied & &useful;
    choices.retain(|choice| active.contains(choice));

    let mut activity = Activity::default();
    for &node in &active {
        match node {
            Node::Value(site) => activity.active[site] = true,
            Node::Object(object) => _ = activity.shadowed.insert(object),
            Node::Written(_) => {}
        }
    }
    dependence.shadow_holders(&mut activity.shadowed);
    for node in dependence.upstream(&choices) {
        if let Node::Value(site) = node {
            activity.unselected[site] = true;
        }
    }
    let faults =
        Audit { program, request, graph, regions, varied: &varied, useful: &useful, activity: &mut activity }
            .run();
    (activity, faults)
}
