//! What the [kept memory](crate::analysis::marks) of marked loops needs.
//!
//! A step that runs again must get its kept blocks at the same addresses, and their shadows with the adjoints that later
//! steps have left there. So they come from the runtime, and a shadow is cleared by the reverse of its allocation
//! instead of by the allocation. No kept block is freed before the request ends.

use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::{Content, FAR, Span};
use crate::diagnose::refusal::{Obstacle, Reason};
use crate::ir::abi::report;
use crate::ir::external::Behaviour;
use crate::ir::{Linear, Looping, MemoryEffects, Op, Routine, Run, Site, Space, Tagging, Type, Value};

impl Analysis<'_> {
    pub(super) fn frees_kept(&self, call: Site) -> bool {
        (self.is_reverse() || self.marks.encloses(call))
            && self.marks.keeps_any(self.regions.objects(self.program[call].effects.writes))
    }

    /// Whether the instruction's function needs the request's context for the sake of a marked loop.
    pub(super) fn concerns_marked_loop(&self, site: Site) -> bool {
        let (marks, inst) = (self.marks, &self.program[site]);
        let mut changed = self.regions.objects(inst.effects.writes).chain(self.graph.allocated_at(site));
        let is_plain_write = matches!(inst.op, Op::Store(_) | Op::Copy(_) | Op::Fill);
        match inst.op.behaviour() {
            Some(Behaviour::Cover) => true,
            Some(Behaviour::Mark(_)) => marks.loops.iter().any(|it| it.mark == site),
            Some(Behaviour::Free(_)) => self.frees_kept(site),
            _ if marks.effects.sites.contains_key(&site) => true,
            // Reverse mode reports writes in a clone.
            _ => {
                marks.encloses(site)
                    && !(is_plain_write && self.is_reverse())
                    && marks.keeps_any(&mut changed)
            }
        }
    }
}

impl Lineariser<'_> {
    pub(super) fn allocate_kept(&mut self, call: Value, size: Value, zeroed: bool) {
        let analysis = self.analysis;
        let object = analysis.graph.allocated_at(self.site(call)).expect("it allocates");
        let (&allocator, args) = self.primal()[call].args.split_last().expect("a call names its callee");
        let [first, second] = [0, 1].map(|index| match args.get(index) {
            Some(&arg) => self.builder.bits(arg, Type::WORD),
            None => self.builder.word(0),
        });
        let operands = [size, self.builder.word(2 * u64::from(object.as_u32())), allocator, first, second];
        let block = self.builder.looping(Looping::Allocate { is_shadow: false }, &operands);
        self.builder.redefine(call, block);
        if zeroed {
            self.builder.fill_with_zeros(call, size);
        }
        if self.allocates_tagged(call) {
            return self.allocate_tagged(call, size);
        }
        if !analysis.is_direct(object) {
            return;
        }
        let shadow = self.builder.looping(Looping::Allocate { is_shadow: true }, &operands);
        self.shadows[call] = Some(self.builder.touching(shadow, MemoryEffects::SHADOW));
        if !analysis.is_reverse() {
            self.builder.fill_with_zeros(shadow, size);
            return;
        }
        let runs = analysis.graph.runs(&[Span::whole(object)], FAR);
        for (run, content) in runs.unwrap_or_else(|_| vec![(Run::EVERY_BYTE, Content::Mixed)]) {
            match content {
                Content::Pointer if zeroed => {
                    self.builder.call_routine_on_runs(Routine::ClearRuns, &[shadow, size], run, &[]);
                }
                Content::Pointer | Content::Plain => {}
                _ => _ = self.linear(Linear::Clear(run), Type::Void, &[shadow, size]),
            }
        }
    }

    pub(super) fn free_kept(&mut self, call: Value) {
        let (inst, free) = (&self.primal()[call], Routine::Loop(Looping::Free));
        let block = inst.args[0];
        if self.analysis.is_tagged(inst.effects.writes) {
            if self.has_tags(block) {
                let origin = self.origin(block);
                let shadow = self.tag_routine(Tagging::OwnedShadow, &[block, origin]);
                self.builder.free_by(free, call, shadow);
            }
            self.tag_routine(Tagging::Free, &[block]);
        } else if self.analysis.has_shadow(self.site(block)) {
            let shadow = self.shadow_to_free(block);
            self.builder.free_by(free, call, shadow);
        }
        self.builder.free_by(free, call, block);
        self.builder.stand_in_for(call);
    }

    /// An inner derivative's marked loop must save and restore the tangents of its state too, and watch them converge.
    pub(super) fn inner_report(&mut self, call: Value) -> Outcome {
        let (analysis, primal) = (self.analysis, self.primal());
        let (address, args) = (primal[call].args[1], &primal[call].args);
        let inner = primal.int_constant(args[3]).ok_or(Reason::Checkpoint(Obstacle::Unforeseen))? as u64;
        let [own, of_tangents] = report::of_outer_request(inner);
        self.builder.function[call].args[3] = self.builder.word(own);
        self.builder.place(call);
        // The inner request could not see that this one would reach it through a pointer.
        if analysis.is_reverse() || inner & report::IS_SEALED != 0 {
            return Err(Reason::Checkpoint(Obstacle::Unforeseen));
        }
        if analysis.leads_to_tags(self.site(address)) {
            return Err(Reason::Checkpoint(Obstacle::Tags));
        }
        let Some(shadow) = self.shadow_behind(address) else { return Ok(()) };
        let mut args = args.clone();
        (args[1], args[2]) = (shadow.start, self.length_if(args[2], shadow.condition));
        let mut reports = vec![if own == inner { inner } else { of_tangents }];
        if own == inner && inner & report::IS_READ == 0 {
            // The bytes between the floats of a record hardly differ from zero as floats, and do not change.
            let runs =
                analysis.graph.runs(&analysis.graph.spans(self.site(address), FAR), FAR).unwrap_or_default();
            let kind =
                runs.iter().filter_map(|(_, content)| content.float_kind()).max_by_key(|kind| kind.size());
            reports.extend(kind.map(|kind| inner | report::of_derivatives(kind)));
        }
        for what in reports {
            args[3] = self.builder.word(what);
            let report = self.builder.repeat(call, &args);
            self.builder.touching(report, MemoryEffects { space: Space::Shadow, ..MemoryEffects::default() });
        }
        Ok(())
    }
}
