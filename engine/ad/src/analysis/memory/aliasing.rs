//! Which objects may be one piece of memory under two names.
//!
//! The graph gives each way into the caller's memory an object of its own. That is harmless where both ways have
//! shadows, which then overlap as their primals do. Objects without one form *pools*: what is written to one member
//! may be read from any other, so if a derivative passes through a pool, all of it is tagged.

use super::*;
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

/// Beyond this many comparisons of a pointer with a global, the globals join the pool instead.
const MOST_GUARDS: usize = 2000;

#[derive(Default)]
pub struct Aliasing {
    /// Each has several members.
    pub pools: Vec<Vec<Object>>,
    pooled: EntitySet<Object>,
    /// What is written to the first, which has no shadow, may be read from the second, which the caller duplicates.
    pub leaks: Vec<[Object; 2]>,
    /// The pointers to floats of which nothing says where they lead, and the globals that they are not known to lead
    /// to. If such a global has a shadow, the program checks that they do not.
    pub unplaced: FxHashSet<Site>,
    pub guarded: Vec<GlobalId>,
}

/// Objects with different names are apart, unless one may be anything.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Anything,
    Given(Identity),
    Own(Object),
}

impl Aliasing {
    pub fn is_pooled(&self, object: Object) -> bool {
        self.pooled.contains(object)
    }

    pub fn find(program: &Program, request: &Request, graph: &Graph, regions: &Regions) -> Aliasing {
        let [mut accessed, mut read, mut written] = [(); 3].map(|()| EntitySet::new());
        for (_, inst) in program.instructions().filter(|(_, inst)| is_access(inst)) {
            accessed.extend(regions.objects(inst.effects.reads).chain(regions.objects(inst.effects.writes)));
            read.extend(regions.objects(inst.effects.reads));
            written.extend(regions.objects(inst.effects.writes));
        }
        let name = |object: Object| match graph.objects[object].origin {
            Origin::Argument(index) if request.parameters[index].identity != Identity::Unknown => {
                match request.parameters[index].identity {
                    Identity::Global(id, _) => Name::Given(Identity::Global(id, 0)),
                    Identity::Unique => Name::Own(object),
                    identity => Name::Given(identity),
                }
            }
            Origin::Global(id) => Name::Given(Identity::Global(id, 0)),
            Origin::Unknown | Origin::Behind(_) | Origin::Argument(_) => Name::Anything,
            Origin::Stack(_) | Origin::Heap(_) | Origin::Thrown => Name::Own(object),
        };
        let is_open = |object: Object| {
            graph.objects[object].is_aliased && accessed.contains(object) && name(object) == Name::Anything
        };

        let mut aliasing = Aliasing::default();
        let leads_to_floats = |site: &Site| {
            let is_open_to_floats = |object| is_open(object) && graph.objects[object].may_be_used_as_floats();
            program[*site].ty.is_pointer()
                && graph.targets(*site).any(|target| is_open_to_floats(target.object))
        };
        let loads =
            program.instructions().filter(|(_, inst)| matches!(inst.op, Op::Load(_))).map(|(site, _)| site);
        let parameters = program.functions[Program::root()]
            .parameters()
            .map(|value| Site { function: Program::root(), value });
        aliasing.unplaced = parameters.chain(loads).filter(leads_to_floats).collect();
        let is_unseen = |&id: &GlobalId| {
            let data = &graph.objects[graph.global(id)];
            written.contains(graph.global(id))
                && !data.is_aliased
                && data.duplicated_by.is_none()
                && data.may_be_used_as_floats()
        };
        aliasing.guarded = program.globals.keys().filter(|id| request.can_tag() && is_unseen(id)).collect();
        let mut members: Vec<Object> =
            graph.objects.keys().filter(|&object| graph.objects[object].is_aliased).collect();
        if aliasing.unplaced.len() * aliasing.guarded.len() > MOST_GUARDS {
            members.extend(aliasing.guarded.drain(..).map(|id| graph.global(id)));
        }
        // A constant argument may be known to be a global, or memory that is written through a duplicated one.
        let names: Vec<Name> = members
            .iter()
            .map(|&object| name(object))
            .filter(|name| matches!(name, Name::Given(_)))
            .collect();
        let is_named = |&object: &Object| {
            written.contains(object) && !graph.objects[object].is_aliased && names.contains(&name(object))
        };
        let named: Vec<Object> = graph.objects.keys().filter(is_named).collect();
        members.extend(named);
        members.retain(|&object| accessed.contains(object) || graph.is_coarse);

        let is_one = members.iter().any(|&object| name(object) == Name::Anything);
        let mut pools: FxHashMap<Name, usize> = FxHashMap::default();
        for object in members {
            let is_private = matches!(graph.objects[object].origin, Origin::Argument(_) | Origin::Thrown)
                && name(object) == Name::Own(object);
            let key = if is_one && !is_private { Name::Anything } else { name(object) };
            let next = aliasing.pools.len();
            let pool = *pools.entry(key).or_insert(next);
            aliasing.pools.resize_with(next.max(pool + 1), Vec::new);
            aliasing.pools[pool].push(object);
        }
        for pool in &aliasing.pools {
            let is_source =
                |object: &&Object| written.contains(**object) && graph.objects[**object].is_unshadowable();
            let source = pool.iter().filter(is_source).max_by_key(|&&object| name(object) == Name::Anything);
            for &source in
                source.iter().copied().filter(|&&object| object != Object::UNKNOWN && request.can_tag())
            {
                let may_be_it = |&object: &Object| {
                    graph.objects[object].duplicated_by.is_some()
                        && read.contains(object)
                        && graph.may_alias(request, Space::Primal, [source, object])
                };
                aliasing.leaks.extend(graph.objects.keys().filter(may_be_it).map(|sink| [source, sink]));
            }
        }
        aliasing.pools.retain(|pool| pool.len() > 1);
        aliasing.pooled.extend(aliasing.pools.iter().flatten().copied());
        aliasing
    }
}

/// Whether it moves the user's own data.
fn is_access(inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Copy(_) | Op::Fill)
        || matches!(inst.op.behaviour(), Some(external::Behaviour::Hooked(_)))
}
