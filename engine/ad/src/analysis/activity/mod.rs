//! Activity analysis: which values and objects carry a derivative.
//!
//! A value is *varied* if it may depend on an input, and *useful* if an output may depend on it. It is
//! *active* if both hold. The inputs and the outputs are one set, the *interface*: the memory that the caller
//! duplicates, what that leads to, and the calls that exchange messages with other processes. So the result
//! serves both modes.
//!
//! # The algorithm
//!
//! `dependence` builds one graph for the whole request, over SSA values and the objects of the memory graph.
//! The varied nodes are those that a forward search from the interface reaches, and the useful ones those
//! that a backward search reaches. Like the memory graph, the analysis is neither flow-sensitive nor
//! context-sensitive.
//!
//! Two more backward searches only follow the uses that always happen, which `selection` finds. They give
//! each active value its [`Usage`], from which linearisation decides whether a product needs a guard against
//! `0 * inf`.
//!
//! An object has a shadow if it is active, if the request owns it and an active value is written there, or if
//! it holds a pointer to an object with a shadow.
//!
//! # The invariant
//!
//! A value that is not active has a tangent or an adjoint that is zero in every run. Calling a value active
//! in error only costs time, or causes a needless refusal.
//!
//! # What is not known
//!
//! A call without a body depends on all that it may read, and all that it may write depends on the call.
//! Bytes without a type may be floats. `audit` then reports what is active but cannot be differentiated.

mod audit;
mod dependence;
mod selection;

use crate::analysis::memory::{Aliasing, Graph, Object, ObjectData, Origin, Regions};
use crate::diagnose::refusal::Reason;
use crate::flow::Flow;
use crate::ir::external::Behaviour;
use crate::ir::{Inst, Program, Site, SiteMap, Users};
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
    /// The value may be computed and then not selected.
    Optional,
    /// The value always reaches memory, though nothing may read it there, or its seed may be zero.
    InMemory,
    /// The value always reaches the function's result.
    InResult,
}

#[derive(Default)]
pub struct Activity {
    usage: SiteMap<Usage>,
    shadowed: EntitySet<Object>,
    /// The writes of varied values that a useful instruction may read back.
    needed_writes: FxHashSet<Site>,
    varied: FxHashSet<Node>,
    /// A varied value goes where the graph cannot follow its bytes: into a file, into unknown code, or into
    /// memory with other names. The analysis must then run again, with [`Graph::has_unseen_floats`] set.
    pub is_out_of_sight: bool,
}

impl Activity {
    pub fn is_active(&self, site: Site) -> bool {
        self.usage[site] != Usage::Inactive
    }

    /// Whether the value may depend on an input, or points at memory that may.
    pub fn is_or_leads_to_varied(&self, graph: &Graph, site: Site) -> bool {
        self.varied.contains(&Node::Value(site))
            || graph.target_objects(site).any(|object| self.varied.contains(&Node::Object(object)))
    }

    /// Whether the object may hold a value that depends on an input, even if no load is seen to need that.
    pub fn holds_varied(&self, object: Object) -> bool {
        self.varied.contains(&Node::Object(object))
    }

    pub fn usage(&self, site: Site) -> Usage {
        self.usage[site]
    }

    /// Whether derivatives are kept for the object: in a direct shadow, or else in tags.
    pub fn has_shadow(&self, object: Object) -> bool {
        self.shadowed.contains(object)
    }

    pub fn any_has_shadow(&self, objects: impl IntoIterator<Item = Object>) -> bool {
        objects.into_iter().any(|object| self.has_shadow(object))
    }

    /// Whether a derivative would be lost if this write turned out to go to memory without a shadow.
    pub fn needs_shadow_at_run_time(&self, write: Site) -> bool {
        self.needed_writes.contains(&write)
    }
}

/// Returns the activity, and the faults.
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
    let varied = dependence.downstream(&interface);
    let useful = dependence.upstream(&interface);
    let always_used =
        dependence.upstream_by(&interface, |user, inputs| selection.always_used_by(user, inputs));
    let results: Vec<Node> =
        interface.iter().copied().filter(|&node| is_result(request, graph, node)).collect();
    let always_in_result = dependence.upstream_by(&results, |user, inputs| match user {
        Node::Object(_) if !results.contains(&user) => Vec::new(),
        // One call of a function may reach the result while another does not.
        Node::Value(site) if site.function != Program::root() => Vec::new(),
        _ => selection.always_used_by(user, inputs),
    });

    let mut activity = Activity::default();
    for node in varied.intersection(&useful) {
        match *node {
            Node::Value(site) => {
                activity.usage[site] = if site.function == Program::root() && always_in_result.contains(node)
                {
                    Usage::InResult
                } else if always_used.contains(node) {
                    Usage::InMemory
                } else {
                    Usage::Optional
                };
            }
            Node::Object(object) => {
                activity.shadowed.insert(object);
            }
            Node::Pool(_) | Node::Library | Node::Files | Node::Strings => {}
        }
    }
    // An active write is then sure to find a shadow in all the request's own memory, even if that is never
    // read.
    for (site, inst) in program.instructions() {
        if activity.is_active(site) && !is_unknown_call(inst) {
            let written = regions.objects(inst.effects.writes);
            activity
                .shadowed
                .extend(written.filter(|&object| can_make_shadow(program, &graph.objects[object])));
        }
    }
    dependence.add_holders(&mut activity.shadowed);
    activity.is_out_of_sight = varied.iter().any(|&node| is_out_of_sight(program, graph, node));
    activity.varied = varied;

    let audit = Audit {
        program,
        request,
        graph,
        regions,
        dependence: &dependence,
        useful: &useful,
        activity: &activity,
    };
    let (faults, needed_writes) = (audit.faults(), audit.needed_writes());
    (Activity { needed_writes, ..activity }, faults)
}

/// Whether the host itself provides the shadow, as it does for the result, which it seeds with 1.
fn is_result(request: &Request, graph: &Graph, node: Node) -> bool {
    let Node::Object(object) = node else { return false };
    let Origin::Argument(index) = graph.objects[object].origin else { return false };
    request.parameters[index].shadow_identity == Identity::Unique
}

fn is_unknown_call(inst: &Inst) -> bool {
    matches!(inst.op.behaviour(), Some(Behaviour::Unknown { .. }))
}

fn can_make_shadow(program: &Program, data: &ObjectData) -> bool {
    let Origin::Global(id) = data.origin else { return data.is_internal() };
    let global = &program.globals[id];
    // A GPU's dynamic shared memory gets its size from the launch.
    let has_size = global.ty.size() > 0 || global.users == Users::Block;
    has_size && !global.inactive && !global.constant
}

/// Whether bytes that reach the node may come back with
/// [`Taint::Unseen`](crate::analysis::memory::Taint::Unseen).
fn is_out_of_sight(program: &Program, graph: &Graph, node: Node) -> bool {
    match node {
        Node::Files | Node::Pool(_) | Node::Library => true,
        Node::Object(object) => graph.objects[object].is_unshadowable(),
        Node::Value(site) => is_unknown_call(&program[site]),
        Node::Strings => false,
    }
}
