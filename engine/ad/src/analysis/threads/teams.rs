//! The teams of an OpenMP program: which functions they run, and which memory their threads share.

use super::*;
use crate::ir::external::{Behaviour, Opacity};
use cranelift_entity::EntitySet;

#[derive(Clone, Default)]
pub struct Teams {
    /// Each function that all threads of a team start in, with all that it calls and itself.
    pub(super) regions: Vec<(FunctionId, EntitySet<FunctionId>)>,
    pub shared: EntitySet<Object>,
    /// The regions with locks. What one thread reads there, another may overwrite from an earlier line.
    pub interleaved: Vec<FunctionId>,
    pub edges: Vec<Edge>,
}

impl Teams {
    pub(super) fn find(Threads { program, request, graph, .. }: Threads) -> Teams {
        let is_start = |&id: &FunctionId| {
            program.functions[id].signature.team.is_some() || (id == Program::root() && request.is_in_team)
        };
        let regions: Vec<_> =
            program.functions.keys().filter(is_start).map(|id| (id, called(program, id))).collect();
        if regions.is_empty() {
            return Teams::default();
        }
        let captured = program.instructions().flat_map(|(site, inst)| match inst.op {
            Op::Call(callee) if is_start(&callee) => graph.reachable_from(site, &inst.args),
            _ => Vec::new(),
        });
        let outside = graph.objects.iter().filter(|(_, data)| match data.origin {
            Origin::Argument(index) => !request.parameters[index].is_local,
            _ => data.escaped || !data.is_internal(),
        });
        let mut shared = EntitySet::new();
        shared.extend(graph.reachable(captured.chain(outside.map(|object| object.0))));
        let has_locks = |members: &EntitySet<FunctionId>| {
            instructions(program, members)
                .any(|(_, inst)| matches!(inst.op.behaviour(), Some(Behaviour::Lock { .. })))
        };
        let interleaved =
            regions.iter().filter(|region| has_locks(&region.1)).map(|region| region.0).collect();
        Teams { regions, shared, interleaved, edges: Vec::new() }
    }

    pub fn are_present(&self) -> bool {
        !self.regions.is_empty()
    }

    /// Whether several threads may run the function at once.
    pub fn run(&self, function: FunctionId) -> bool {
        self.regions.iter().any(|region| region.1.contains(function))
    }

    /// What a team's reverse sweep could not retrace, whether or not it touches a derivative itself.
    pub(super) fn audit(&self, Threads { program, regions, activity, .. }: Threads) -> Vec<(Site, Reason)> {
        let fault = |(site, inst): (Site, &Inst)| {
            let mut objects = regions.objects(inst.effects.writes.or(inst.effects.reads));
            let reason = match &inst.op {
                Op::Load(access) | Op::Store(access)
                    if access.ordered && !access.adds && activity.is_active(site) =>
                {
                    objects
                        .any(|object| self.shared.contains(object))
                        .then_some(Reason::InTeam(TeamLimit::Order))?
                }
                Op::External(external) => match &external.behaviour {
                    &Behaviour::Unknown { why: why @ Opacity::Threads, .. } => {
                        Reason::Opaque { name: external.name.clone(), why }
                    }
                    Behaviour::Hooked(hook) if hook.communicates => Reason::InTeam(TeamLimit::Message),
                    Behaviour::Rule(rule) if rule.has_pointers && activity.is_active(site) => {
                        Reason::InTeam(TeamLimit::Rule)
                    }
                    _ => return None,
                },
                _ => return None,
            };
            Some((site, reason))
        };
        let is_active = |region: &&(FunctionId, EntitySet<FunctionId>)| {
            region.0 != Program::root()
                && instructions(program, &region.1).any(|(site, _)| activity.is_active(site))
        };
        let all = self.regions.iter().filter(is_active).flat_map(|region| instructions(program, &region.1));
        all.filter_map(fault).collect()
    }
}

pub(super) fn instructions<'p>(
    program: &'p Program,
    functions: &EntitySet<FunctionId>,
) -> impl Iterator<Item = (Site, &'p Inst)> {
    functions.iter().flat_map(move |function| {
        let body = &program.functions[function];
        body.instructions().map(move |value| (Site { function, value }, &body[value]))
    })
}

fn called(program: &Program, start: FunctionId) -> EntitySet<FunctionId> {
    let (mut pending, mut reached) = (vec![start], EntitySet::new());
    while let Some(id) = pending.pop() {
        let function = &program.functions[id];
        let callee = |value| if let Op::Call(callee) = function[value].op { Some(callee) } else { None };
        if reached.insert(id) {
            pending.extend(function.instructions().filter_map(callee));
        }
    }
    reached
}
