//! Which values and objects carry a derivative, and which pointers need a shadow.
//!
//! A value is *varied* if it may depend on an input, and *useful* if an output may depend on it.
//! It is *active* if both hold. Whatever is active and cannot be differentiated is a fault.

mod audit;
mod dependence;
mod selection;

use crate::analysis::memory::{Aliasing, Graph, Object, Origin, Regions};
use crate::diagnose::refusal::Reason;
use crate::flow::Flow;
use crate::ir::*;
use crate::request::{Identity, Request};
use audit::Audit;
use cranelift_entity::EntitySet;
use dependence::{Dependence, Node};
use rustc_hash::FxHashSet;
use selection::Selection;

/// How surely a value reaches an output.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Usage {
    #[default]
    Inactive,
    /// It may be computed and then not selected.
    Optional,
    /// It always reaches memory, though nothing may read it there, or its seed may be zero.
    InMemory,
    /// It always reaches the function's result.
    InResult,
}

#[derive(Default)]
pub struct Activity {
    usage: SiteMap<Usage>,
    /// All that is not passive.
    shadowed: EntitySet<Object>,
    /// Writes whose value is needed later, and that may turn out to go to memory without a shadow.
    doubtful: FxHashSet<Site>,
    varied: FxHashSet<Node>,
    /// A varied value goes into a file, into unknown code that returns an integer, or into memory with other names.
    pub is_out_of_sight: bool,
}

impl Activity {
    pub fn is_active(&self, site: Site) -> bool {
        self.usage[site] != Usage::Inactive
    }

    /// Whether the value may depend on an input, or points at memory that may.
    pub fn is_or_leads_to_varied(&self, graph: &Graph, site: Site) -> bool {
        self.varied.contains(&Node::Value(site))
            || graph.targets(site).any(|target| self.varied.contains(&Node::Object(target.object)))
    }

    pub fn usage(&self, site: Site) -> Usage {
        self.usage[site]
    }

    /// Whether derivatives are kept for it: in a shadow, or else in tags.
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
    aliasing: &Aliasing,
) -> (Activity, Vec<(Site, Reason)>) {
    let mut dependence = Dependence::new(program, request, graph, regions, aliasing);
    let mut selection = Selection::default();
    for (id, function) in &program.functions {
        let flow = Flow::new(function);
        dependence.add_function(id, &flow);
        selection.add_function(program, id, &flow);
    }

    let interface = dependence.interface();
    let (varied, useful) = (dependence.downstream(&interface), dependence.upstream(&interface));
    let active = &varied & &useful;
    let always = dependence.upstream_by(&interface, |user, inputs| selection.always_used_by(user, inputs));
    let results: Vec<Node> =
        interface.iter().copied().filter(|&node| is_result(request, graph, node)).collect();
    let directly = dependence.upstream_by(&results, |user, inputs| match user {
        Node::Object(_) if !results.contains(&user) => Vec::new(),
        // One call of a function may reach the result while another does not.
        Node::Value(site) if site.function != Program::root() => Vec::new(),
        _ => selection.always_used_by(user, inputs),
    });

    let is_out_of_sight = varied.iter().any(|&node| match node {
        Node::Files | Node::Pool(_) | Node::Library => true,
        Node::Object(object) => graph.objects[object].is_unshadowable(),
        Node::Value(site) => {
            matches!(program[site].op.behaviour(), Some(external::Behaviour::Unknown { .. }))
        }
        Node::Strings => false,
    });
    let mut activity = Activity { is_out_of_sight, ..Activity::default() };
    for &node in &active {
        match node {
            Node::Value(site) if directly.contains(&node) && site.function == Program::root() => {
                activity.usage[site] = Usage::InResult
            }
            Node::Value(site) if always.contains(&node) => activity.usage[site] = Usage::InMemory,
            Node::Value(site) => activity.usage[site] = Usage::Optional,
            Node::Object(object) => _ = activity.shadowed.insert(object),
            Node::Pool(_) | Node::Library | Node::Files | Node::Strings => {}
        }
    }
    // A write is then sure to find a shadow in all memory of ours, whether or not that is read again.
    let is_active_write = |(site, inst): &(Site, &Inst)| {
        active.contains(&Node::Value(*site))
            && !matches!(inst.op.behaviour(), Some(external::Behaviour::Unknown { .. }))
    };
    for (_, write) in program.instructions().filter(is_active_write) {
        let written = regions.objects(write.effects.writes);
        let is_ours = |&object: &Object| match graph.objects[object].origin {
            Origin::Global(id) => {
                let global = &program.globals[id];
                !global.inactive && !global.constant && (global.ty.size() > 0 || global.users == Users::Block)
            }
            _ => graph.objects[object].is_internal(),
        };
        activity.shadowed.extend(written.filter(is_ours));
    }
    dependence.shadow_holders(&mut activity.shadowed);
    let faults = Audit {
        program,
        request,
        graph,
        regions,
        dependence: &dependence,
        varied: &varied,
        useful: &useful,
        activity: &mut activity,
    }
    .run();
    activity.varied = varied;
    (activity, faults)
}

/// Whether the host itself provides the shadow, as it does for the result, which it seeds with 1.
fn is_result(request: &Request, graph: &Graph, node: Node) -> bool {
    let Node::Object(object) = node else { return false };
    matches!(graph.objects[object].origin, Origin::Argument(index) if request.parameters[index].shadow_identity == Identity::Unique)
}
