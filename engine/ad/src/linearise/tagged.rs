//! Accesses to tagged memory, its lifetimes, and the table of tags from the request's start to its turn.

use super::tags::{Tags, chunks, granules};
use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::{Content, Object, Origin, Part, length_of};
use crate::diagnose::refusal::{Code, Reason, Stop};
use crate::ir::abi::FileHandle;
use crate::ir::external::{File, Writes};
use crate::ir::{
    Access, FloatKind, Function, GRANULE, Hint, IntegerOp, Linear, Op, Operands, POINTER_SORT, Predicate,
    Region, Routine, SORT_BIT, Site, TAG_PAYLOAD, Tagging, Type, Value,
};
use crate::request::Activity;

const NO_PRIMAL: Stop = Stop(
    Code::NoShadow,
    "an `enzyme_dupnoneed` argument is null, but its memory is tagged, and found by its address",
    "pass real memory",
);

/// A record with more floats than this is not declared to the table one by one.
const MOST_DECLARED: u64 = 512;

impl Analysis<'_> {
    pub(super) fn is_tagged(&self, region: Option<Region>) -> bool {
        self.regions.objects(region).any(|object| self.classes.is_tagged(object))
    }

    pub(super) fn leads_to_tags(&self, pointer: Site) -> bool {
        self.graph.targets(pointer).any(|target| self.classes.is_tagged(target.object))
    }
}

impl Lineariser<'_> {
    pub(super) fn open_tags(&mut self) {
        let Analysis { request, classes, .. } = self.analysis;
        if classes.are_all_direct() {
            return;
        }
        let args = [request.width.into(), u64::from(!self.analysis.is_reverse())]
            .map(|number| self.builder.word(number));
        let table = self.tagging(Tagging::Open, &args);
        self.table = Some(table);
        if self.analysis.is_reverse() {
            self.linear(Linear::Tags(Tagging::Audit), Type::Void, &[table]);
        }
        for (parameter, value) in request.parameters.iter().zip(self.primal().parameters()) {
            let Some(shadow) = self.shadows[value].filter(|_| self.analysis.leads_to_tags(self.site(value)))
            else {
                continue;
            };
            if parameter.activity == Activity::ShadowOnly && !parameter.is_by_value {
                let is_null = self.builder.is_zero(value);
                self.builder.fail_if(is_null, &NO_PRIMAL.text());
            }
            if self.analysis.is_reverse() {
                self.tagging(Tagging::Keep, &[shadow]);
            }
            let mut kinds = parameter.pointee.iter().map(Type::only_float_kind);
            let kind = kinds.next().filter(|&first| kinds.all(|kind| kind == first)).flatten();
            self.tags[value] = self.tags_of_argument(value, shadow, kind);
            let is_short = |ty: &&Type| kind.is_none() && ty.size() <= MOST_DECLARED * GRANULE;
            for (offset, ty) in parameter.pointee.iter().filter(is_short).flat_map(declared_floats) {
                let args = [
                    self.builder.offset(value, offset as i64),
                    self.tags[value][0],
                    self.builder.word(ty as u64),
                ];
                self.tagging(Tagging::Declare, &args);
            }
        }
    }

    pub(super) fn close_tags(&mut self) {
        let Some(table) = self.table else { return };
        let message = self.stop_message(&Reason::Reinterpreted);
        self.tagging(Tagging::Close, &[message]);
        if self.analysis.is_reverse() {
            self.linear(Linear::Tags(Tagging::Seed), Type::Void, &[table]);
        }
    }

    /// In forward mode, poison must not reach the caller through a direct shadow either.
    pub(super) fn inspect_output(&mut self, part: &Part, shadow: Value) {
        let Some(kind) = part.content.float_kind().filter(|_| self.scratch.is_some()) else { return };
        for (offset, _) in part.ty.scalars() {
            let args = [self.builder.offset(shadow, offset as i64), self.builder.word(kind as u64)];
            self.tagging(Tagging::Inspect, &args);
        }
    }

    pub(super) fn origin(&mut self, pointer: Value) -> Value {
        if self.has_tags(pointer) { self.tags_of(pointer)[0] } else { self.builder.zero(Type::WORD) }
    }

    /// The kind of floats that so many bytes behind a pointer are declared or proved to be.
    fn floats_behind(&self, pointer: Value, size: i64) -> Option<FloatKind> {
        let graph = self.analysis.graph;
        let of_member = || {
            let Op::Address(address) = &self.primal()[pointer].op else { return None };
            let Some(Type::Struct(record)) = address.record.as_ref().filter(|_| address.terms.is_empty())
            else {
                return None;
            };
            let (_, member) =
                record.fields.iter().find(|field| field.0 as i64 == address.offset && !record.overlaid)?;
            member.only_float_kind().filter(|_| size <= member.size() as i64)
        };
        let mut kinds =
            graph.targets(self.site(pointer)).map(|target| graph.objects[target.object].only_floats());
        let of_objects = kinds.next().filter(|&first| kinds.all(|kind| kind == first)).flatten();
        of_objects.or_else(of_member)
    }

    /// The origin of an access of so many bytes, which says that they are floats if that is known.
    fn typed_origin(&mut self, pointer: Value, size: i64) -> Value {
        let origin = self.origin(pointer);
        match self.floats_behind(pointer, size).filter(|_| self.has_tags(pointer)) {
            Some(kind) => {
                let untyped = self.builder.integer_by(IntegerOp::And, origin, !Hint::KIND_FIELD);
                self.builder.integer_by(IntegerOp::Or, untyped, Hint::Float(kind).word())
            }
            None => origin,
        }
    }

    pub(super) fn place(&mut self, pointer: Value, offset: u64, origin: Value) -> [Value; 3] {
        [self.lane(), self.builder.offset(pointer, offset as i64), origin]
    }

    fn load_tags(&mut self, pointer: Value, origin: Value, size: u64) -> Tags {
        let mut tags = Tags::new();
        for (offset, size) in chunks(size) {
            let args = [&self.place(pointer, offset, origin)[..], &[self.builder.word(size)]].concat();
            tags.extend_from_slice(&self.pair(Tagging::Load, &args)[..granules(size)]);
        }
        tags
    }

    fn store_tags(
        &mut self,
        pointer: Value,
        origin: Value,
        (start, size): (u64, u64),
        tags: &Tags,
        hint: Hint,
    ) {
        for ((offset, size), tags) in chunks(size).zip(tags.chunks(2)) {
            let [size, hint] = [size, hint.word()].map(|number| self.builder.word(number));
            let args =
                [&self.place(pointer, start + offset, origin)[..], &[size], &Self::both(tags), &[hint]]
                    .concat();
            self.tagging(Tagging::Store, &args);
        }
    }

    pub(super) fn load_from_tagged(&mut self, load: Value, access: &Access) {
        let (pointer, ty) = (self.primal()[load].args[0], &self.primal()[load].ty);
        self.builder.place(load);
        if !self.has_tags(load) {
            return;
        }
        // Any other use of the caller's floats is noted in the table, unless the graph has seen them all.
        let origin = match ty.has_floats() && self.analysis.graph.is_coarse {
            true => self.origin(pointer),
            false => self.typed_origin(pointer, ty.size() as i64),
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
            self.define_tags_from(load, tags, Some([pointer, origin]));
        }
    }

    /// Whether it loads floats that nothing in the request writes. Their tags are as the caller left them.
    fn reads_an_input(&self, load: Value) -> bool {
        let inst = &self.primal()[load];
        let kind = self.floats_behind(inst.args[0], inst.ty.size() as i64);
        kind.is_some()
            && kind == inst.ty.float_kind()
            && self.analysis.regions.is_never_written(inst.effects.reads)
    }

    /// The origin alone says where their shadow is, so the reverse sweep can find it again without the tape.
    fn load_from_input(&mut self, load: Value) {
        let origin = self.origin(self.primal()[load].args[0]);
        self.tagging(Tagging::Expect, &[origin]);
        let sort = self.builder.integer_by(IntegerOp::ShiftRight, origin, SORT_BIT);
        let distance = self.builder.integer_by(IntegerOp::And, origin, TAG_PAYLOAD);
        let [of_pointers, zero] = [POINTER_SORT, 0].map(|number| self.builder.word(number));
        let is_pointer = self.builder.compare(Predicate::Equal, sort, of_pointers);
        let is_apart = self.builder.compare(Predicate::NotEqual, distance, zero);
        let has_shadow = self.builder.integer(IntegerOp::And, is_pointer, is_apart);
        let shadow = self.moved_by(self.primal()[load].args[0], origin);
        for part in self.analysis.active_parts(self.site(load)) {
            let address = self.builder.offset(shadow, part.offset as i64);
            let tangent = self.tangent_at(part.ty.clone(), &[address, has_shadow]);
            self.tangents[load].push((part, tangent));
        }
    }

    /// Adds an origin's distance to the pointer's base, so that LLVM still sees how the address is indexed.
    fn moved_by(&mut self, pointer: Value, origin: Value) -> Value {
        let inst = &self.primal()[pointer];
        if matches!(inst.op, Op::Address(_)) && self.tags[inst.args[0]].first() == Some(&origin) {
            let mut args = inst.args.clone();
            args[0] = self.moved_by(args[0], origin);
            return self.builder.repeat(pointer, &args);
        }
        let address = self.builder.bits(pointer, Type::WORD);
        let sum = self.builder.integer(IntegerOp::Add, address, origin);
        let shadow = self.builder.integer_by(IntegerOp::And, sum, TAG_PAYLOAD);
        self.builder.bits(shadow, Type::POINTER)
    }

    pub(super) fn store_to_tagged(&mut self, store: Value, access: &Access) -> Outcome {
        let (value, pointer) = (self.primal()[store].args[0], self.primal()[store].args[1]);
        let (graph, ty) = (self.analysis.graph, &self.primal()[value].ty);
        self.builder.place(store);
        self.expect_typed_output(store)?;
        let origin = self.typed_origin(pointer, ty.size() as i64);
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
                (_, Hint::None) if is_integer || (graph.is_coarse && is_counted(self.primal(), value)) => {
                    Hint::Mirrored
                }
                (_, hint) => hint,
            };
            let piece = self.piece(&tags, offset, leaf.size());
            self.store_tags(pointer, origin, (offset, leaf.size()), &piece, hint);
        }
        Ok(())
    }

    /// Each term makes a new cell from the last, so the threads take turns, and keep to those on the way back.
    fn add_to_tagged(&mut self, term: Value, pointer: Value, origin: Value) {
        let Some(&(_, tangent)) = self.tangents[term].first() else { return };
        let (ty, is_shared) = (self.builder.ty(term), self.analysis.teams.run(self.id));
        if is_shared {
            self.builder.call_routine(Routine::LockAtomics { is_taken: true }, &[]);
            self.draw_ticket(true);
        }
        let (tags, before) = (self.load_tags(pointer, origin, ty.size()), self.builder.zero(ty.clone()));
        let before = self.tangent_of_tags(before, &tags, None);
        let sum = self.linear(Linear::Add, ty.clone(), &[before, tangent]);
        let tags = self.tags_of_float(sum);
        self.store_tags(pointer, origin, (0, ty.size()), &tags, Hint::None);
        if is_shared {
            self.draw_ticket(false);
            self.builder.call_routine(Routine::LockAtomics { is_taken: false }, &[]);
        }
    }

    /// Bytes that go from an input to an output, and of which nothing says what they are, may well be floats.
    fn expect_typed_output(&self, write: Value) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(write), &self.primal()[write]);
        let is_untyped = |content: Content| content == Content::Untyped { input: true };
        let is_blank = |object: Object| {
            let data = &analysis.graph.objects[object];
            matches!(data.origin, Origin::Argument(_)) && data.duplicated_by.is_some() && !data.has_any_type()
        };
        if !analysis.is_reverse() || !analysis.regions.objects(inst.effects.writes).all(is_blank) {
            return Ok(());
        }
        let has_untyped = match inst.op {
            Op::Copy(_) => {
                analysis.runs(site, &[0, 1]).is_ok_and(|runs| runs.iter().all(|run| is_untyped(run.1)))
            }
            _ => {
                let parts = analysis.graph.parts(analysis.program, self.site(inst.args[0]));
                !parts.is_empty() && parts.iter().all(|part| is_untyped(part.content))
            }
        };
        if has_untyped { Err(Reason::UnknownType) } else { Ok(()) }
    }

    pub(super) fn write_to_tagged(&mut self, write: Value) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(write), &self.primal()[write]);
        let (to, from, size) = (inst.args[0], inst.args[1], length_of(self.primal(), inst.args[2]));
        self.builder.place(write);
        let (origin, length) = (self.typed_origin(to, size), self.length_if(inst.args[2], None));
        let place = self.place(to, 0, origin);
        let mut spans = analysis.graph.spans_of(analysis.program, site, 0);
        let mut record = None;
        if let Op::Copy(copied) = &inst.op {
            self.expect_typed_output(write)?;
            record = copied.record.as_ref();
            spans.extend(analysis.graph.spans_of(analysis.program, site, 1));
        }
        if inst.op != Op::Fill && analysis.is_tagged(inst.effects.reads) {
            let source = [from, self.typed_origin(from, size), length];
            self.tagging(Tagging::Copy, &[place, source].concat());
        } else {
            let byte = [from];
            let tag = self.spoilt(if inst.op == Op::Fill { &byte } else { &[] }, &Reason::BitArithmetic);
            self.tagging(Tagging::Fill, &[&place[..], &[length, tag]].concat());
        }
        if self.storage.has_tagged_outputs && self.primal().int_constant(from) != Some(0) {
            for (run, hint) in analysis.graph.hints(&spans, size, record) {
                let hint = self.builder.word(hint.word());
                self.builder.call_routine_on_runs(
                    Routine::Tags(Tagging::Hint),
                    &[place[0], to, length],
                    run,
                    &[hint],
                );
            }
        }
        Ok(())
    }

    /// Memory that begins its life may still have the tags of what was there before.
    pub(super) fn clear_tags(&mut self, address: Value, size: Value) {
        self.tagging(Tagging::Clear, &[address, size]);
    }

    pub(super) fn allocate_tagged(&mut self, call: Value, size: Value) {
        let (allocator, arguments) = self.primal()[call].args.split_last().expect("a call names its callee");
        let nothing = self.builder.zero(Type::WORD);
        let first_four = (0..4).map(|index| *arguments.get(index).unwrap_or(&nothing));
        let args: Operands = [call, size, *allocator].into_iter().chain(first_four).collect();
        self.tagging(Tagging::Allocate, &args);
    }

    /// A block that the request has not allocated stays until the request ends, and so does the caller's shadow of it.
    pub(super) fn free_tagged(&mut self, call: Value, is_put_off: bool) {
        let block = self.primal()[call].args[0];
        if self.has_tags(block) {
            let origin = self.origin(block);
            let shadow = self.tagging(Tagging::OwnedShadow, &[block, origin]);
            self.builder.defer(call, shadow);
        }
        if is_put_off {
            self.builder.defer(call, block);
            return self.builder.stand_in_for(call);
        }
        let is_ours = self.tagging(Tagging::Free, &[block]);
        let nothing = self.builder.zero(self.builder.ty(block));
        let later = self.builder.select(is_ours, nothing, block);
        self.builder.defer(call, later);
        self.builder.function[call].args[0] = self.builder.select(is_ours, block, nothing);
        self.builder.place(call);
    }

    /// The file that a call names, and how it does.
    fn file(&mut self, call: Value, file: File) -> [Value; 2] {
        let args = &self.primal()[call].args;
        match file {
            File::Descriptor(index) => {
                [args[index as usize], self.builder.word(FileHandle::Descriptor as u64)]
            }
            File::Stream(index) => [args[index as usize], self.builder.word(FileHandle::Stream as u64)],
            File::Unknown => [self.builder.word(0), self.builder.word(FileHandle::Unknown as u64)],
        }
    }

    /// The tag of what a call reads from a file.
    fn tag_of_input(&mut self, call: Value, file: File) -> Value {
        if !self.analysis.activity.is_active(self.site(call)) {
            return self.builder.zero(Type::WORD);
        }
        let ([file, how], message) = (self.file(call, file), self.stop_message(&Reason::ThroughFile));
        self.tagging(Tagging::Read, &[file, how, message])
    }

    /// What a library's call does to tags, once it has been made.
    pub(super) fn follow_library(&mut self, call: Value, writes: Writes) {
        let (analysis, site, inst) = (self.analysis, self.site(call), &self.primal()[call]);
        let is_tagged = |pointer: Value| analysis.leads_to_tags(site.with(pointer));
        match writes {
            Writes::Items { buffer, .. } | Writes::Bytes { buffer, .. }
                if is_tagged(inst.args[buffer as usize]) =>
            {
                let (pointer, length) = (inst.args[buffer as usize], self.length_of_input(call, writes));
                let origin = self.origin(pointer);
                let tag = match writes {
                    Writes::Items { file, .. } => self.tag_of_input(call, file),
                    _ => self.builder.word(0),
                };
                let args = [&self.place(pointer, 0, origin)[..], &[length, tag]].concat();
                self.tagging(Tagging::Fill, &args);
            }
            Writes::Character(file) if self.has_tags(call) => {
                self.tags[call] = Tags::from_elem(self.tag_of_input(call, file), granules(inst.ty.size()));
            }
            Writes::Values(first, last) => {
                let written = inst.args[..inst.args.len() - 1].iter().take((last as usize).saturating_add(1));
                for &pointer in written.skip(first as usize).filter(|&&pointer| is_tagged(pointer)) {
                    let kind = analysis.kind_of_number(site.with(pointer));
                    let (origin, hint) = (
                        self.origin(pointer),
                        self.builder.word(kind.map_or(Hint::None, Hint::Float).word()),
                    );
                    let args = [&self.place(pointer, 0, origin)[..], &[hint]].concat();
                    self.tagging(Tagging::Overwrite, &args);
                }
            }
            Writes::Integer(size @ ..=8)
                if analysis.activity.is_active(site) && analysis.is_tagged(inst.effects.writes) =>
            {
                let (origin, operand) =
                    (self.origin(inst.args[0]), self.spoilt(&inst.args[1..], &Reason::BitArithmetic));
                let rest = [self.builder.word(size), operand, self.stop_message(&Reason::BitArithmetic)];
                let args = [self.place(inst.args[0], 0, origin), rest].concat();
                self.tags[call] =
                    Tags::from_elem(self.tagging(Tagging::Count, &args), granules(inst.ty.size()));
            }
            Writes::File { source, factors, file }
                if analysis.activity.is_active(site) && !analysis.classes.are_all_direct() =>
            {
                let (source, file) = (inst.args[source as usize], self.file(call, file));
                let factors: Operands =
                    factors.iter().flatten().map(|&index| inst.args[index as usize]).collect();
                match factors.into_iter().reduce(|a, b| self.builder.integer(IntegerOp::Mul, a, b)) {
                    Some(length) if is_tagged(source) => {
                        let origin = self.typed_origin(source, crate::analysis::memory::FAR);
                        let args = [&self.place(source, 0, origin)[..], &[length], &file].concat();
                        self.tagging(Tagging::Write, &args);
                    }
                    _ => _ = self.tagging(Tagging::Spill, &file),
                }
            }
            _ => {}
        }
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

/// Whether the integer is the result of a sum or a product, or too small a constant to be a float's bits.
fn is_counted(function: &Function, value: Value) -> bool {
    matches!(
        function[value].op,
        Op::Integer(IntegerOp::Add | IntegerOp::Sub | IntegerOp::Mul | IntegerOp::Divide)
    ) || function.signed_constant(value).is_some_and(|number| number.unsigned_abs() < 1 << 20)
}
