//! May-alias analysis for the caller's memory: which objects may be one block under two names.
//!
//! The graph gives each route into the caller's memory an object of its own, such as one for each argument.
//! That is harmless where both routes have shadows, which then overlap as their primals do. It is not where a
//! route has no shadow: a derivative that is stored by one route would be lost to a load by the other. Three
//! things prevent that.
//!
//! - Objects without a shadow that may be each other form a *pool*. What is written to one member may be read
//!   from any other, so if a derivative passes through a pool, all of it is tagged.
//! - A [`Leak`] leads from such an object to a duplicated one that it may be.
//! - Any pointer of the caller's might lead to any global. Pooling them would tag most programs that keep
//!   floats in a global, so a global whose address the host has not seen escape stays out of the pools. The
//!   derivative checks at run time that no such pointer leads there.
//!
//! Two objects are only kept apart if their [`Name`]s prove it. One member that may be anything merges all
//! the pools, except for the memory that no other pointer reaches.

use super::{Graph, Object, Origin, Regions};
use crate::ir::external::Behaviour;
use crate::ir::{GlobalId, Inst, Op, Program, Site, Space};
use crate::request::{Identity, Request};
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

/// If more comparisons of a pointer with a global than this would be needed, the globals join the pool
/// instead.
const MOST_CHECKS: usize = 2000;

#[derive(Default)]
pub struct Aliasing {
    /// Each pool has at least two members.
    pub pools: Vec<Vec<Object>>,
    pooled: EntitySet<Object>,
    pub leaks: Vec<Leak>,
    /// The root's parameters and the loaded pointers that may lead to floats anywhere.
    pub checked_pointers: FxHashSet<Site>,
    /// The globals that those pointers are assumed not to lead to. The derivative checks that for each one
    /// that has a shadow.
    pub checked_globals: Vec<GlobalId>,
}

/// What is written to `from`, which has no shadow, may be read from `to`, which the caller duplicates.
#[derive(Clone, Copy)]
pub struct Leak {
    pub from: Object,
    pub to: Object,
}

/// Objects with different names are different memory, unless one may be anything.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Anything,
    /// The host knows which variable or block the object lies in.
    Known(Identity),
    /// No other object has this name.
    Unique(Object),
}

impl Aliasing {
    pub fn is_pooled(&self, object: Object) -> bool {
        self.pooled.contains(object)
    }

    pub fn find(program: &Program, request: &Request, graph: &Graph, regions: &Regions) -> Aliasing {
        let mut finder =
            Finder { program, request, graph, read: EntitySet::new(), written: EntitySet::new() };
        for (_, inst) in program.instructions().filter(|(_, inst)| moves_data(inst)) {
            finder.read.extend(regions.objects(inst.effects.reads));
            finder.written.extend(regions.objects(inst.effects.writes));
        }

        let checked_pointers = finder.pointers_to_floats_anywhere();
        let mut checked_globals =
            if request.can_tag() { finder.written_globals_of_floats() } else { Vec::new() };
        let mut members: Vec<Object> =
            graph.objects.keys().filter(|&object| graph.objects[object].is_aliased).collect();
        if checked_pointers.len() * checked_globals.len() > MOST_CHECKS {
            members.extend(checked_globals.drain(..).map(|id| graph.global(id)));
        }
        members.extend(finder.written_namesakes(&members));
        members.retain(|&object| finder.is_accessed(object) || graph.is_coarse);

        let mut pools = finder.group_by_name(members);
        let leaks = pools.iter().flat_map(|pool| finder.leaks_from(pool)).collect();
        pools.retain(|pool| pool.len() > 1);
        let mut pooled = EntitySet::new();
        pooled.extend(pools.iter().flatten().copied());
        Aliasing { pools, pooled, leaks, checked_pointers, checked_globals }
    }
}

struct Finder<'a> {
    program: &'a Program,
    request: &'a Request,
    graph: &'a Graph,
    read: EntitySet<Object>,
    written: EntitySet<Object>,
}

impl Finder<'_> {
    fn is_accessed(&self, object: Object) -> bool {
        self.read.contains(object) || self.written.contains(object)
    }

    fn name(&self, object: Object) -> Name {
        match self.graph.objects[object].origin {
            Origin::Argument(index) => match self.request.parameters[index].identity {
                Identity::Unknown => Name::Anything,
                Identity::Unique => Name::Unique(object),
                Identity::Global(id, _) => Name::Known(Identity::Global(id, 0)),
                identity @ Identity::Object(_) => Name::Known(identity),
            },
            Origin::Global(id) => Name::Known(Identity::Global(id, 0)),
            Origin::Unknown | Origin::Behind(_) => Name::Anything,
            Origin::Stack(_) | Origin::Heap(_) | Origin::Thrown => Name::Unique(object),
        }
    }

    fn may_be_anything(&self, object: Object) -> bool {
        self.name(object) == Name::Anything
    }

    fn pointers_to_floats_anywhere(&self) -> FxHashSet<Site> {
        let Finder { program, graph, .. } = *self;
        let may_be_any_floats = |object: Object| {
            let data = &graph.objects[object];
            data.is_aliased
                && self.is_accessed(object)
                && self.may_be_anything(object)
                && data.may_be_used_as_floats()
        };
        let root = Program::root();
        let parameters = program.functions[root].parameters().map(|value| Site { function: root, value });
        let loads =
            program.instructions().filter(|(_, inst)| matches!(inst.op, Op::Load(_))).map(|(site, _)| site);
        let pointers = parameters.chain(loads).filter(|&site| program[site].ty.is_pointer());
        pointers.filter(|&site| graph.target_objects(site).any(may_be_any_floats)).collect()
    }

    /// The globals that the request writes floats to, and that no pointer of the caller's is known to reach.
    fn written_globals_of_floats(&self) -> Vec<GlobalId> {
        let is_chosen = |&id: &GlobalId| {
            let object = self.graph.global(id);
            let data = &self.graph.objects[object];
            self.written.contains(object)
                && !data.is_aliased
                && data.duplicated_by.is_none()
                && data.may_be_used_as_floats()
        };
        self.program.globals.keys().filter(is_chosen).collect()
    }

    /// The written objects that have the name of a member. A constant argument may be known to be a global,
    /// or to be the memory behind a duplicated argument.
    fn written_namesakes(&self, members: &[Object]) -> Vec<Object> {
        let names = members.iter().map(|&member| self.name(member));
        let names: FxHashSet<Name> = names.filter(|name| matches!(name, Name::Known(_))).collect();
        let is_namesake = |&object: &Object| {
            self.written.contains(object)
                && !self.graph.objects[object].is_aliased
                && names.contains(&self.name(object))
        };
        self.graph.objects.keys().filter(is_namesake).collect()
    }

    fn group_by_name(&self, members: Vec<Object>) -> Vec<Vec<Object>> {
        let merges_all = members.iter().any(|&member| self.may_be_anything(member));
        let mut pools: Vec<Vec<Object>> = Vec::new();
        let mut pool_of: FxHashMap<Name, usize> = FxHashMap::default();
        for member in members {
            let name = self.name(member);
            // An allocation is only a member because its address has escaped, so its unique name does not
            // protect it.
            let is_private = name == Name::Unique(member) && !self.graph.objects[member].is_internal();
            let key = if merges_all && !is_private { Name::Anything } else { name };
            let index = *pool_of.entry(key).or_insert(pools.len());
            if index == pools.len() {
                pools.push(Vec::new());
            }
            pools[index].push(member);
        }
        pools
    }

    /// The members of a pool depend on each other, so the one that may alias the most stands for them all.
    fn leaks_from(&self, pool: &[Object]) -> Vec<Leak> {
        let Finder { request, graph, .. } = *self;
        let is_source =
            |&object: &Object| self.written.contains(object) && graph.objects[object].is_unshadowable();
        let sources = pool.iter().copied().filter(is_source);
        let Some(from) = sources.max_by_key(|&object| self.may_be_anything(object)) else {
            return Vec::new();
        };
        if from == Object::UNKNOWN || !request.can_tag() {
            return Vec::new();
        }
        let may_be_source = |&object: &Object| {
            graph.objects[object].duplicated_by.is_some()
                && self.read.contains(object)
                && graph.may_alias(request, Space::Primal, [from, object])
        };
        graph.objects.keys().filter(may_be_source).map(|to| Leak { from, to }).collect()
    }
}

/// Whether the instruction moves the user's own data, and not just a library's.
fn moves_data(inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Copy(_) | Op::Fill)
        || matches!(inst.op.behaviour(), Some(Behaviour::Hooked(_)))
}
