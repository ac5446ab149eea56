//! The life of the table of tags, from the start of the request to the end of its forward sweep, and of
//! tagged blocks.

use crate::analysis::memory::Part;
use crate::analysis::unanimous;
use crate::diagnose::refusal::{Code, Reason, Stop};
use crate::ir::external::Release;
use crate::ir::{FloatKind, GRANULE, Linear, Operands, Tagging, Type, Value};
use crate::linearise::{Analysis, Lineariser};
use crate::request;
use crate::request::Parameter;

const NO_PRIMAL: Stop = Stop(
    Code::NoShadow,
    "an `enzyme_dupnoneed` argument is null, but its memory is tagged, and found by its address",
    "pass real memory",
);

/// The floats of a record with more granules than this are not declared to the table.
const MOST_DECLARED: u64 = 512;

impl Lineariser<'_> {
    /// At the root's entry: makes the table, and gives the duplicated arguments their tags.
    pub fn open_tags(&mut self) {
        let Analysis { request, classes, .. } = self.analysis;
        if classes.are_all_direct() {
            return;
        }
        let is_forward = !self.analysis.is_reverse();
        let args = [request.width.into(), is_forward.into()].map(|number| self.builder.word(number));
        let table = self.tag_routine(Tagging::Open, &args);
        self.table = Some(table);
        if self.analysis.is_reverse() {
            // As the first linear operation, this runs last in the reverse sweep.
            self.linear(Linear::Tags(Tagging::Audit), Type::Void, &[table]);
        }
        for (parameter, value) in request.parameters.iter().zip(self.primal().parameters()) {
            if let Some(shadow) = self.shadows[value]
                && self.analysis.leads_to_tags(self.site(value))
            {
                self.open_tagged_argument(parameter, value, shadow);
            }
        }
    }

    fn open_tagged_argument(&mut self, parameter: &Parameter, argument: Value, shadow: Value) {
        if parameter.activity == request::Activity::ShadowOnly && !parameter.is_by_value {
            let is_null = self.builder.is_zero(argument);
            self.builder.fail_if(is_null, &NO_PRIMAL.text());
        }
        if self.analysis.is_reverse() {
            self.tag_routine(Tagging::Keep, &[shadow]);
        }
        let only_kind = unanimous(parameter.pointee.iter().map(Type::only_float_kind)).flatten();
        self.tags[argument] = self.tags_of_argument(argument, shadow, only_kind);
        if only_kind.is_some() {
            return;
        }
        // The origin can only name one kind for all the bytes, so the floats of a record are declared one by
        // one.
        let records = parameter.pointee.iter().filter(|ty| ty.size() <= MOST_DECLARED * GRANULE);
        for (offset, kind) in records.flat_map(declared_floats) {
            let address = self.builder.offset(argument, offset as i64);
            let kind = self.builder.word(kind as u64);
            self.tag_routine(Tagging::Declare, &[address, self.tags[argument][0], kind]);
        }
    }

    /// At the root's return: brings the caller's shadows up to date. The reverse sweep then starts from their
    /// seeds.
    pub fn close_tags(&mut self) {
        let Some(table) = self.table else { return };
        let message = self.stop_message(&Reason::Reinterpreted);
        self.tag_routine(Tagging::Close, &[message]);
        if self.analysis.is_reverse() {
            self.linear(Linear::Tags(Tagging::Seed), Type::Void, &[table]);
        }
    }

    /// In forward mode, poison must not reach the caller through a direct shadow either.
    pub fn inspect_output(&mut self, part: &Part, shadow: Value) {
        let Some(kind) = part.content.float_kind().filter(|_| self.scratch.is_some()) else { return };
        for (offset, _) in part.ty.scalars() {
            let args = [self.builder.offset(shadow, offset as i64), self.builder.word(kind as u64)];
            self.tag_routine(Tagging::Inspect, &args);
        }
    }

    /// Memory that begins its life may still have the tags of what was there before.
    pub fn clear_tags(&mut self, address: Value, size: Value) {
        self.tag_routine(Tagging::Clear, &[address, size]);
    }

    /// Tells the table of a new heap block, and of the call that made it.
    pub fn allocate_tagged(&mut self, call: Value, size: Value) {
        let (allocator, arguments) = self.primal()[call].args.split_last().expect("a call names its callee");
        let nothing = self.builder.zero(Type::WORD);
        let first_four = (0..4).map(|index| *arguments.get(index).unwrap_or(&nothing));
        let args: Operands = [call, size, *allocator].into_iter().chain(first_four).collect();
        self.tag_routine(Tagging::Allocate, &args);
    }

    /// A block that the request has not allocated stays until the request ends, and so does the caller's
    /// shadow of it.
    pub fn free_tagged(&mut self, call: Value, release: Release) {
        let block = self.primal()[call].args[0];
        if self.has_tags(block) {
            let origin = self.origin(block);
            let shadow = self.tag_routine(Tagging::OwnedShadow, &[block, origin]);
            self.builder.defer(call, shadow);
        }
        if release == Release::Deferred {
            self.builder.defer(call, block);
            self.builder.stand_in_for(call);
            return;
        }
        let can_free_now = self.tag_routine(Tagging::Free, &[block]);
        let null = self.builder.zero(self.builder.ty(block));
        let later = self.builder.select(can_free_now, null, block);
        self.builder.defer(call, later);
        self.builder.function[call].args[0] = self.builder.select(can_free_now, block, null);
        self.builder.place(call);
    }
}

/// The offset and the kind of each float that the type declares. A union declares none.
fn declared_floats(ty: &Type) -> Vec<(u64, FloatKind)> {
    match ty {
        Type::Struct(record) if record.overlaid => Vec::new(),
        Type::Struct(_) | Type::Array(..) => {
            let members = (0..).map_while(|index| ty.member(index));
            members
                .flat_map(|(start, member)| {
                    declared_floats(member).into_iter().map(move |(at, kind)| (start + at, kind))
                })
                .collect()
        }
        _ => ty.scalars().into_iter().filter_map(|(at, scalar)| Some((at, scalar.float_kind()?))).collect(),
    }
}
