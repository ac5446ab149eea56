//! What a loop and its callees do, and whether they could do it again later.

use super::*;
use crate::analysis::memory::Object;
use crate::reverse::undo::make_reversible;
use cranelift_entity::EntitySet;

pub type Hindrance = (Site, Obstacle);

pub struct Effects {
    /// The instructions of the loop and of all that it calls, less those on a way to failure.
    pub sites: Vec<Site>,
    /// The objects that each iteration allocates for itself.
    pub local: EntitySet<Object>,
}

/// The instructions of some of the root's blocks, and of all that those call.
pub fn reached(program: &Program, from: impl Iterator<Item = Value>) -> Vec<Site> {
    let mut sites: Vec<Site> = from.map(|value| Site { function: Program::root(), value }).collect();
    let (mut seen, mut next) = (EntitySet::new(), 0);
    while let Some(&site) = sites.get(next) {
        if let Op::Call(function) = program[site].op
            && seen.insert(function)
        {
            let callee = &program.functions[function];
            sites.extend(
                Flow::new(callee).returning_instructions(callee).map(|value| Site { function, value }),
            );
        }
        next += 1;
    }
    sites
}

fn obstacle(program: &Program, inst: &Inst) -> Option<Obstacle> {
    use Routine::*;
    match &inst.op {
        Op::Load(access) | Op::Store(access) if access.ordered => {
            Some(Obstacle::Effect("a volatile or atomic access".into()))
        }
        Op::Call(callee) if program.functions[*callee].signature.team.is_some() => {
            Some(Obstacle::Effect("a parallel region".into()))
        }
        Op::External(external) => match external.behaviour {
            Behaviour::Barrier { .. }
            | Behaviour::Arithmetic
            | Behaviour::Allocate { .. }
            | Behaviour::Free(_)
            | Behaviour::Declare(_) => None,
            _ if !external.side_effects && inst.effects.writes.is_none() => None,
            _ => Some(Obstacle::Effect(format!("`{}`", external.name))),
        },
        Op::Runtime(Push | FailIf | GlobalShadow | Twin | CopyRuns | ClearRuns) => None,
        Op::Runtime(Defer) => Some(Obstacle::Lifetime),
        Op::Runtime(Host(_) | SpareShadow) => Some(Obstacle::Effect("a custom rule".into())),
        Op::Runtime(Hook(_) | IsIntact) => Some(Obstacle::Effect("a call of BLAS or MPI".into())),
        Op::Runtime(Company | Ticket) => Some(Obstacle::Effect("a barrier or a lock".into())),
        Op::Runtime(_) => Some(Obstacle::Untyped),
        _ => None,
    }
}

impl Analysis<'_> {
    pub(super) fn effects(&self, program: &Program, round: &Round) -> Result<Effects, Hindrance> {
        let root = &program.functions[Program::root()];
        let sites = reached(program, round.flow.instructions_in(root, round.scope));
        if let Some(hindrance) =
            sites.iter().find_map(|&site| Some((site, obstacle(program, &program[site])?)))
        {
            return Err(hindrance);
        }
        if let Some(site) = program.change_of_rounding() {
            return Err((site, Obstacle::Rounding));
        }
        let mut local = EntitySet::new();
        local.extend(sites.iter().filter_map(|&site| self.graph.allocated_at(site)));

        let around = round
            .carried
            .iter()
            .map(|carried| carried.next)
            .chain(round.inputs.iter().chain(&round.outputs).copied());
        let named = around
            .flat_map(|value| self.graph.targets(Site { function: Program::root(), value }))
            .map(|target| target.object);
        let others =
            self.graph.objects.iter().filter(|(object, data)| data.exposed || !local.contains(*object));
        let mut lasting = EntitySet::new();
        lasting.extend(self.graph.reachable(named.chain(others.map(|other| other.0))));
        let crosses = |&site: &Site| {
            let frees = program[site].op.frees();
            let mut blocks = self
                .regions
                .objects(program[site].effects.writes.filter(|_| frees))
                .chain(self.graph.allocated_at(site));
            blocks.any(|block| lasting.contains(block))
        };
        match sites.iter().copied().find(crosses) {
            Some(site) => Err((site, Obstacle::Lifetime)),
            None => Ok(Effects { sites, local }),
        }
    }

    /// The root's later writes that must be undone for the loop to find its inputs again.
    pub(super) fn later_writes(
        &self,
        linear: &Linearised,
        round: &Round,
        effects: &Effects,
    ) -> Result<Vec<Value>, Hindrance> {
        let (program, clobbers) = (&linear.program, self.clobbers(linear));
        let mut reads = Vec::new();
        for &site in &effects.sites {
            let Inst { op, effects: own, .. } = &program[site];
            let mut objects =
                self.regions.objects(own.reads).filter(|&object| !effects.local.contains(object));
            if (matches!(op, Op::Load(_)) && own.reads.is_none())
                || objects.clone().any(|object| clobbers.is_transient(object))
            {
                return Err((site, Obstacle::Vanishes));
            }
            reads.extend(
                objects
                    .next()
                    .map(|_| MemoryEffects { writes: None, class: None, ..*own })
                    .filter(|effects| !reads.contains(effects)),
            );
        }
        let root = &program.functions[Program::root()];
        let mut writes = Vec::new();
        for value in round
            .later(root)
            .filter(|&value| reads.iter().any(|&read| clobbers.overwrites(&root[value], read)))
        {
            if !clobbers.can_undo(&root[value]) {
                return Err((Site { function: Program::root(), value }, Obstacle::Overwrites));
            }
            writes.push(value);
        }
        Ok(writes)
    }

    pub(super) fn undo(&self, linear: &mut Linearised, round: &Round, writes: &[Value]) {
        let clobbers = self.clobbers(linear);
        make_reversible(&mut linear.program.functions[Program::root()], &round.flow, writes, &clobbers);
    }
}

impl Round {
    /// The root's instructions that may run after the loop.
    pub fn later(&self, root: &Function) -> impl Iterator<Item = Value> {
        let end = self.flow.scopes[self.scope].positions.end;
        self.flow.returning_instructions(root).filter(move |&value| self.flow.position(value) >= end)
    }
}
