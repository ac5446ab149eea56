//! Memory that the request can only know by its addresses.
//!
//! The caller gives no shadow for a constant argument, for what a global points at, or for an exception,
//! and nobody knows how large those are. If active values pass through such memory, its shadow is
//! *borrowed*: each access looks it up by the primal's address, in pages that belong to the request.
//! That is slower than a shadow of the same shape, but right however the memory is reached.

use crate::ir::*;
use crate::memory::{Graph, Object, Origin};
use crate::request::{Identity, Request};
use cranelift_entity::EntitySet;

#[derive(Clone, Default)]
pub struct Borrowing {
    /// The objects whose shadows are borrowed, if they need any.
    pub objects: EntitySet<Object>,
    /// Pairs of them that may be the same memory.
    pub aliases: Vec<[Object; 2]>,
}

impl Borrowing {
    pub fn find(program: &Program, request: &Request, graph: &Graph) -> Borrowing {
        let is_inactive = |object: Object| matches!(graph.objects[object].origin, Origin::Global(id) if program.globals[id].inactive);
        let is_global = |object: Object| matches!(graph.objects[object].origin, Origin::Global(_));
        let (given, constant): (Vec<_>, Vec<_>) =
            graph.objects.iter().partition(|(_, data)| data.duplicated_by.is_some());
        let mut found = Borrowing::default();
        let mut behind_globals = Vec::new();
        for &(object, data) in &constant {
            let same = match data.origin {
                Origin::Thrown => None,
                Origin::Behind(root) if is_inactive(root) => continue,
                // A vector's start and its end are two objects.
                Origin::Behind(root) => {
                    behind_globals
                        .extend((is_global(root) && data.may_be_used_as_floats()).then_some(object));
                    constant.iter().find(|other| other.1.origin == data.origin).map(|first| first.0)
                }
                Origin::Argument(index) => match request.parameters[index].identity {
                    Identity::Global(id, _) if program.globals[id].inactive => continue,
                    Identity::Global(id, _) => {
                        Some(graph.global(id)).filter(|&global| can_change(program, graph, global))
                    }
                    identity @ Identity::Object(_) => {
                        let is_same = |origin| matches!(origin, Origin::Argument(other) if request.parameters[other].identity == identity);
                        constant.iter().find(|other| is_same(other.1.origin)).map(|first| first.0)
                    }
                    Identity::Unique | Identity::Unknown => None,
                },
                _ => continue,
            };
            found.objects.insert(object);
            found.join(object, same);
        }
        for (id, _) in program.globals.iter().filter(|(_, global)| global.address_stored) {
            let global = graph.global(id);
            if can_change(program, graph, global) && graph.objects[global].may_be_used_as_floats() {
                behind_globals.iter().for_each(|&pointee| found.join(pointee, Some(global)));
            }
        }

        // A block that outlives the request there would leave its shadow behind.
        let outside = constant.iter().filter(|(_, data)| !data.is_internal()).map(|object| object.0);
        let mut has_owner = EntitySet::new();
        has_owner.extend(graph.reachable(given.iter().map(|object| object.0)));
        let is_kept = |&object: &Object| {
            matches!(graph.objects[object].origin, Origin::Heap(_)) && !has_owner.contains(object)
        };
        found.objects.extend(graph.reachable(outside).into_iter().filter(is_kept));
        found
    }

    fn join(&mut self, object: Object, other: Option<Object>) {
        if let Some(other) = other.filter(|&other| other != object) {
            self.objects.insert(other);
            self.aliases.push([object, other]);
        }
    }
}

/// Whether it is a global that may take active values, and for which the caller gives no shadow.
fn can_change(program: &Program, graph: &Graph, object: Object) -> bool {
    let data = &graph.objects[object];
    data.duplicated_by.is_none()
        && matches!(data.origin, Origin::Global(id) if !program.globals[id].constant && !program.globals[id].inactive)
}
