//! Loads, stores, copies and fills of tagged memory. Each does to the table of tags what it does to the
//! bytes.
//!
//! The caller's shadows are brought up to date when the forward sweep ends, and that takes the type of each
//! byte that was written. So every access passes on what is known about types, as a [`Hint`].

use super::cells::LoadedFrom;
use super::{Tags, as_pair, chunks, granules};
use crate::analysis::memory::{Content, Object, Origin, length_of};
use crate::analysis::unanimous;
use crate::diagnose::refusal::Reason;
use crate::ir::{
    Access, FloatKind, Function, Hint, IntegerOp, Linear, Op, POINTER_SORT, Predicate, Routine, SORT_BIT,
    TAG_PAYLOAD, Tagging, Type, Value,
};
use crate::linearise::shadows::Shadow;
use crate::linearise::{Lineariser, Outcome};
use std::ops::Range;

impl Lineariser<'_> {
    /// The kind of floats that so many bytes behind a pointer are declared or proved to be.
    fn floats_behind(&self, pointer: Value, size: i64) -> Option<FloatKind> {
        let graph = self.analysis.graph;
        let of_member = || {
            let Op::Address(address) = &self.primal()[pointer].op else { return None };
            let Some(Type::Struct(record)) = &address.record else { return None };
            if record.overlaid || !address.terms.is_empty() {
                return None;
            }
            let (_, member) = record.fields.iter().find(|&&(offset, _)| offset as i64 == address.offset)?;
            member.only_float_kind().filter(|_| size <= member.size() as i64)
        };
        let kinds =
            graph.target_objects(self.site(pointer)).map(|object| graph.objects[object].only_floats());
        unanimous(kinds).flatten().or_else(of_member)
    }

    /// The origin for an access of so many bytes, with a hint that they are floats if that is known.
    pub(super) fn origin_with_type(&mut self, pointer: Value, size: i64) -> Value {
        let origin = self.origin(pointer);
        if !self.has_tags(pointer) {
            return origin;
        }
        let Some(kind) = self.floats_behind(pointer, size) else { return origin };
        let untyped = self.builder.integer_by(IntegerOp::And, origin, !Hint::KIND_FIELD);
        self.builder.integer_by(IntegerOp::Or, untyped, Hint::Float(kind).word())
    }

    fn load_tags(&mut self, pointer: Value, origin: Value, size: u64) -> Tags {
        let mut tags = Tags::new();
        for (offset, size) in chunks(size) {
            let args = self.tag_place(pointer, offset, origin).followed_by(&[self.builder.word(size)]);
            tags.extend_from_slice(&self.tag_pair_routine(Tagging::Load, &args)[..granules(size)]);
        }
        tags
    }

    fn store_tags(&mut self, pointer: Value, origin: Value, bytes: Range<u64>, tags: &Tags, hint: Hint) {
        for ((offset, size), tags) in chunks(bytes.end - bytes.start).zip(tags.chunks(2)) {
            let [size, hint] = [size, hint.word()].map(|number| self.builder.word(number));
            let [low, high] = as_pair(tags);
            let place = self.tag_place(pointer, bytes.start + offset, origin);
            self.tag_routine(Tagging::Store, &place.followed_by(&[size, low, high, hint]));
        }
    }

    pub fn load_from_tagged(&mut self, load: Value, access: &Access) {
        let (pointer, ty) = (self.primal()[load].args[0], &self.primal()[load].ty);
        self.builder.place(load);
        if !self.has_tags(load) {
            return;
        }
        // With a coarse graph the origin stays untyped, so that the table notes this use of the bytes as
        // floats.
        let origin = if ty.has_floats() && self.analysis.graph.is_coarse {
            self.origin(pointer)
        } else {
            self.origin_with_type(pointer, ty.size() as i64)
        };
        let mut tags = self.load_tags(pointer, origin, ty.size());
        if ty.is_pointer() {
            let pointee = access.source.as_ref().and_then(|source| source.pointee.as_ref()?.float_kind());
            tags = self.as_pointer(load, &tags, pointee);
        }
        if self.reads_an_input(load) {
            self.load_from_input(load);
            self.tags[load] = tags;
        } else {
            self.define_tags(load, tags, Some(LoadedFrom { pointer, origin }));
        }
    }

    /// Whether the load is of floats that nothing in the request writes. Their tags are as the caller left
    /// them.
    fn reads_an_input(&self, load: Value) -> bool {
        let inst = &self.primal()[load];
        let kind = self.floats_behind(inst.args[0], inst.ty.size() as i64);
        kind.is_some()
            && kind == inst.ty.float_kind()
            && self.analysis.regions.is_never_written(inst.effects.reads)
    }

    /// The origin alone says where an input's shadow is, so the reverse sweep can find it again without the
    /// tape.
    fn load_from_input(&mut self, load: Value) {
        let origin = self.origin(self.primal()[load].args[0]);
        self.tag_routine(Tagging::Expect, &[origin]);
        let sort = self.builder.integer_by(IntegerOp::ShiftRight, origin, SORT_BIT);
        let distance = self.builder.integer_by(IntegerOp::And, origin, TAG_PAYLOAD);
        let [of_pointers, zero] = [POINTER_SORT, 0].map(|number| self.builder.word(number));
        let is_pointer = self.builder.compare(Predicate::Equal, sort, of_pointers);
        let is_apart = self.builder.compare(Predicate::NotEqual, distance, zero);
        let has_shadow = self.builder.integer(IntegerOp::And, is_pointer, is_apart);
        let shadow = self.shadow_by_distance(self.primal()[load].args[0], origin);
        for part in self.analysis.active_parts(self.site(load)) {
            let address = self.builder.offset(shadow, part.offset as i64);
            let tangent =
                self.tangent_at(part.ty.clone(), Shadow { start: address, condition: Some(has_shadow) });
            self.tangents[load].push((part, tangent));
        }
    }

    /// Adds an origin's distance to the pointer's base, so that LLVM still sees how the address is indexed.
    fn shadow_by_distance(&mut self, pointer: Value, origin: Value) -> Value {
        let inst = &self.primal()[pointer];
        if matches!(inst.op, Op::Address(_)) && self.tags[inst.args[0]].first() == Some(&origin) {
            let mut args = inst.args.clone();
            args[0] = self.shadow_by_distance(args[0], origin);
            return self.builder.repeat(pointer, &args);
        }
        let address = self.builder.bits(pointer, Type::WORD);
        let sum = self.builder.integer(IntegerOp::Add, address, origin);
        let shadow = self.builder.integer_by(IntegerOp::And, sum, TAG_PAYLOAD);
        self.builder.bits(shadow, Type::POINTER)
    }

    pub fn store_to_tagged(&mut self, store: Value, access: &Access) -> Outcome {
        let (value, pointer) = (self.primal()[store].args[0], self.primal()[store].args[1]);
        let (graph, ty) = (self.analysis.graph, &self.primal()[value].ty);
        self.builder.place(store);
        self.expect_typed_output(store)?;
        let origin = self.origin_with_type(pointer, ty.size() as i64);
        if access.adds {
            self.add_to_tagged(value, pointer, origin);
            return Ok(());
        }
        let tags = self.tags_of(value);
        let is_integer = access.source.as_ref().is_some_and(|source| matches!(source.scalar, Type::Int(_)));
        for (offset, leaf) in ty.leaves() {
            let hint = match (leaf.element(), graph.hint(self.site(value))) {
                (Type::Float(kind), _) => Hint::Float(*kind),
                (Type::Pointer(_), _) => Hint::Mirrored,
                _ if ty.is_aggregate() => Hint::Mirrored,
                (_, Hint::None)
                    if is_integer || (graph.is_coarse && looks_like_count(self.primal(), value)) =>
                {
                    Hint::Mirrored
                }
                (_, hint) => hint,
            };
            let piece = self.slice_tags(&tags, offset, leaf.size());
            self.store_tags(pointer, origin, offset..offset + leaf.size(), &piece, hint);
        }
        Ok(())
    }

    /// An atomic addition makes a new cell from the old one. So the threads of a team take turns under a
    /// lock, and the reverse sweep keeps to those turns.
    fn add_to_tagged(&mut self, term: Value, pointer: Value, origin: Value) {
        let Some(tangent) = self.tangent_of_float(term) else { return };
        let (ty, is_shared) = (self.builder.ty(term), self.analysis.teams.run(self.id));
        if is_shared {
            self.builder.call_routine(Routine::LockAtomics { is_taken: true }, &[]);
            self.draw_ticket(true);
        }
        let tags = self.load_tags(pointer, origin, ty.size());
        // The old value is not at hand, so a zero stands in for it.
        let old = self.builder.zero(ty.clone());
        let before = self.tangent_of_tags(old, &tags, None);
        let sum = self.linear(Linear::Add, ty.clone(), &[before, tangent]);
        let tags = self.tags_of_float(sum);
        self.store_tags(pointer, origin, 0..ty.size(), &tags, Hint::None);
        if is_shared {
            self.draw_ticket(false);
            self.builder.call_routine(Routine::LockAtomics { is_taken: false }, &[]);
        }
    }

    /// Bytes that go from an input to an output without ever having a type may well be floats. Reverse mode
    /// would have to know their kind to add their adjoints, so even tags cannot help.
    fn expect_typed_output(&self, write: Value) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(write), &self.primal()[write]);
        let is_untyped = |content: Content| content == Content::Untyped { input: true };
        let is_untyped_argument = |object: Object| {
            let data = &analysis.graph.objects[object];
            matches!(data.origin, Origin::Argument(_)) && data.duplicated_by.is_some() && !data.has_any_type()
        };
        if !analysis.is_reverse() || !analysis.regions.objects(inst.effects.writes).all(is_untyped_argument) {
            return Ok(());
        }
        let has_untyped = match inst.op {
            Op::Copy(_) => analysis
                .runs(site, &[0, 1])
                .is_ok_and(|runs| runs.iter().all(|&(_, content)| is_untyped(content))),
            _ => {
                let parts = analysis.graph.parts(analysis.program, self.site(inst.args[0]));
                !parts.is_empty() && parts.iter().all(|part| is_untyped(part.content))
            }
        };
        if has_untyped { Err(Reason::UnknownType) } else { Ok(()) }
    }

    /// A copy or a fill.
    pub fn write_to_tagged(&mut self, write: Value) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(write), &self.primal()[write]);
        let (to, from, size) = (inst.args[0], inst.args[1], length_of(self.primal(), inst.args[2]));
        self.builder.place(write);
        let origin = self.origin_with_type(to, size);
        let length = self.length_if(inst.args[2], None);
        let place = self.tag_place(to, 0, origin);
        let mut spans = analysis.graph.spans_of(analysis.program, site, 0);
        let mut record = None;
        if let Op::Copy(copied) = &inst.op {
            self.expect_typed_output(write)?;
            record = copied.record.as_ref();
            spans.extend(analysis.graph.spans_of(analysis.program, site, 1));
        }
        if inst.op != Op::Fill && analysis.is_tagged(inst.effects.reads) {
            let source = [from, self.origin_with_type(from, size), length];
            self.tag_routine(Tagging::Copy, &place.followed_by(&source));
        } else {
            // A copy from memory without tags is passive. So is a fill, unless its byte comes from a float.
            let operands = if inst.op == Op::Fill { &inst.args[1..2] } else { &[] };
            let tag = self.poison_if_active(operands, &Reason::BitArithmetic);
            self.tag_routine(Tagging::Fill, &place.followed_by(&[length, tag]));
        }
        if self.storage.has_tagged_outputs && self.primal().int_constant(from) != Some(0) {
            for (run, hint) in analysis.graph.hints(&spans, size, record) {
                let hint = self.builder.word(hint.word());
                self.builder.call_routine_on_runs(
                    Routine::Tags(Tagging::Hint),
                    &[place.direction, to, length],
                    run,
                    &[hint],
                );
            }
        }
        Ok(())
    }
}

/// Whether the integer is the result of a sum or a product, or too small a constant to be a float's bits.
fn looks_like_count(function: &Function, value: Value) -> bool {
    matches!(
        function[value].op,
        Op::Integer(IntegerOp::Add | IntegerOp::Sub | IntegerOp::Mul | IntegerOp::Divide)
    ) || function.signed_constant(value).is_some_and(|number| number.unsigned_abs() < 1 << 20)
}
