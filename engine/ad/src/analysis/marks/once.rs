//! The effects of marked loops that must happen once, such as output and drawing random numbers.
//!
//! A step that runs again skips such a call. If the step needs what the call has yielded, that is *transcribed* the
//! first time: its result, and the bytes that it has written.
//!
//! Most calls do not say how many bytes they write. Their memory is then *foreign*. It is not restored, so each load from
//! it is transcribed instead. A store is skipped if it may go to memory that the library owns, such as a string's text,
//! because that may be gone. Any other bytes that it may write become foreign too.

use super::{Inputs, MarkedLoop, Marks};
use crate::analysis::memory::{Object, Origin, Regions, Span};
use crate::diagnose::refusal::Obstacle;
use crate::ir::external::{Behaviour, Writes};
use crate::ir::{Inst, Op, Region, Site};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Once {
    /// A call of which the step needs nothing.
    Output,
    /// Any other call. Its result is transcribed if that is used.
    Call,
    /// A load or a copy from foreign memory, or a load that another thread may answer.
    Read,
    /// A write to foreign memory.
    Write,
    /// An exception is thrown or caught, and the request may go on. A step that runs again could not do likewise, so the
    /// program stops if that happens.
    Exception,
}

#[derive(Default)]
pub struct Effects {
    pub sites: BTreeMap<Site, Once>,
    /// The calls whose results a step needs.
    pub needed: FxHashSet<Site>,
    /// For each object, its foreign spans, each with the call to blame.
    foreign: SecondaryMap<Object, Vec<(Span, Site)>>,
}

pub fn has_known_extent(writes: Writes) -> bool {
    matches!(writes, Writes::Items { .. } | Writes::Bytes { .. } | Writes::Integer(_))
}

fn writes_known_extent(inst: &Inst) -> bool {
    matches!(inst.op.behaviour(), Some(Behaviour::Passive(writes)) if has_known_extent(*writes))
}

fn is_opaque(inst: &Inst) -> bool {
    matches!(inst.op.behaviour(), Some(Behaviour::Passive(_) | Behaviour::Unknown { .. }))
}

impl Effects {
    pub(super) fn find(inputs: Inputs, marks: &Marks) -> Effects {
        let Inputs { program, regions, teams, .. } = inputs;
        let mut within: Vec<Site> = marks.within.iter().copied().collect();
        within.sort();
        let mut effects = Effects::default();
        loop {
            let count = effects.sites.len();
            for &site in &within {
                let inst = &program[site];
                let reader = effects.blame_for(regions, inst.effects.reads);
                let (once, blamed) = match &inst.op {
                    _ if effects.sites.get(&site).is_some_and(|&once| once != Once::Read) => continue,
                    Op::External(external) if matches!(external.behaviour, Behaviour::Exception { .. }) => {
                        (Once::Exception, None)
                    }
                    Op::External(external) if is_opaque(inst) => {
                        let is_harmless = (external.is_repeatable || !external.side_effects)
                            && (writes_known_extent(inst)
                                || !marks.keeps_any(regions.objects(inst.effects.writes)));
                        if is_harmless && (reader.is_none() || teams.run(site.function)) {
                            continue;
                        }
                        (Once::Output, Some(site).filter(|_| !writes_known_extent(inst)))
                    }
                    Op::Store(_) | Op::Copy(_) | Op::Fill
                        if effects.is_librarys(regions, inst.effects.writes) =>
                    {
                        (Once::Write, effects.blame_for(regions, inst.effects.writes))
                    }
                    Op::Load(access) if access.ordered && !teams.run(site.function) => (Once::Read, None),
                    Op::Load(_) | Op::Copy(_) if reader.is_some() => (Once::Read, None),
                    _ => continue,
                };
                effects.sites.insert(site, once);
                for span in
                    regions.spans(inst.effects.writes).iter().filter(|span| span.object != Object::UNKNOWN)
                {
                    effects.foreign[span.object].extend(blamed.map(|blamed| (*span, blamed)));
                }
            }
            if effects.sites.len() == count {
                break;
            }
        }
        effects.find_needed_calls(inputs);
        effects
    }

    /// Whether a write to the region is skipped, and so is not reported.
    pub fn is_librarys(&self, regions: &Regions, written: Option<Region>) -> bool {
        regions.objects(written).any(|object| object == Object::UNKNOWN)
            && self.blame_for(regions, written).is_some()
    }

    /// A call that makes some of the region foreign.
    pub fn blame_for(&self, regions: &Regions, region: Option<Region>) -> Option<Site> {
        let blame =
            |span: &Span| self.foreign[span.object].iter().find(|(foreign, _)| foreign.overlaps(span));
        regions.spans(region).iter().find_map(blame).map(|&(_, site)| site)
    }

    /// A call is no mere output if anything else uses its result, or reads an object that it writes. A global stream is
    /// the exception: it can be asked about whether or not it has been written to.
    fn find_needed_calls(&mut self, Inputs { program, graph, regions, .. }: Inputs) {
        let mut users: FxHashMap<Site, Vec<Option<Site>>> = FxHashMap::default();
        for (function, body) in program.functions.iter().filter(|_| !self.sites.is_empty()) {
            let uses = body.instructions().filter(|&user| !matches!(body[user].op, Op::Threw | Op::Caught));
            let uses = uses.flat_map(|user| body[user].args.iter().map(move |&arg| (arg, Some(user))));
            let tests =
                body.blocks.values().flat_map(|block| block.terminator.operands()).map(|arg| (arg, None));
            for (value, user) in uses.chain(tests).filter(|&(value, _)| is_opaque(&body[value])) {
                users
                    .entry(Site { function, value })
                    .or_default()
                    .push(user.map(|value| Site { function, value }));
            }
        }
        let is_private =
            |&object: &Object| !matches!(graph.objects[object].origin, Origin::Global(_) | Origin::Unknown);
        loop {
            let is_output = |site: &Site| self.sites.get(site) == Some(&Once::Output);
            let is_used = |site: &Site| {
                users
                    .get(site)
                    .is_some_and(|users| users.iter().any(|user| !user.as_ref().is_some_and(is_output)))
                    || writes_known_extent(&program[*site])
            };
            let readers = self.sites.keys().filter(|site| !is_output(site));
            let read: FxHashSet<Object> = readers
                .flat_map(|&site| regions.objects(program[site].effects.reads))
                .filter(is_private)
                .collect();
            let is_read =
                |site: &Site| regions.objects(program[*site].effects.writes).any(|it| read.contains(&it));
            let found: Vec<Site> = self
                .sites
                .keys()
                .copied()
                .filter(|site| is_output(site) && (is_used(site) || is_read(site)))
                .collect();
            if found.is_empty() {
                self.needed = self.sites.keys().copied().filter(is_used).collect();
                return;
            }
            self.sites.extend(found.into_iter().map(|site| (site, Once::Call)));
        }
    }

    pub(super) fn obstacle(&self, inputs: Inputs, site: Site, within: &MarkedLoop) -> Option<Obstacle> {
        let Inputs { program, graph, regions, activity, teams, .. } = inputs;
        let (inst, once) = (&program[site], self.sites.get(&site));
        let overwrites = |blamed: Site| match &program[blamed].op {
            Op::External(external) => Obstacle::Overwrites(external.name.clone()),
            _ => unreachable!("only a call makes memory foreign"),
        };
        let read_unseen: Vec<Object> = match inst.op.behaviour() {
            Some(Behaviour::Passive(Writes::Items { .. } | Writes::Character(_)))
                if activity.is_active(site) =>
            {
                return Some(Obstacle::File);
            }
            Some(Behaviour::Rule(_)) => graph.reachable_from(site, &inst.args),
            Some(Behaviour::Hooked(hook)) => hook
                .arrays()
                .flat_map(|(index, _)| regions.objects(regions.of_operand(site, index)))
                .collect(),
            // To transcribe an active array would take as much memory as to tape it.
            _ if once == Some(&Once::Read) && activity.is_active(site) => {
                let is_array =
                    |&object: &Object| graph.objects[object].only_floats().is_some() || graph.is_coarse;
                regions.objects(inst.effects.reads).filter(is_array).collect()
            }
            _ => Vec::new(),
        };
        if let Some(&(_, blamed)) = read_unseen.into_iter().find_map(|object| self.foreign[object].first()) {
            return Some(overwrites(blamed));
        }
        let is_transcribed = once == Some(&Once::Read) || self.needed.contains(&site);
        (is_transcribed && teams.run(site.function) && !within.is_steady()).then_some(Obstacle::EffectInTeam)
    }
}
