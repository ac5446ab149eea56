//! The tags of values: how they start from tangents, move between registers, and become tangents again.
//!
//! A value with tags has one for each granule of four bytes. Its floats, if its type has any, have tangents as well.
//! Tags are ordinary words to all later phases. Only a *cell*, which holds the derivative of one float, is linear.

use super::Lineariser;
use crate::analysis::classes::can_have_tags;
use crate::analysis::memory::{Content, Part, Taint};
use crate::diagnose::refusal::Reason;
use crate::ir::external::Behaviour;
use crate::ir::{
    Address, Cast, Constant, External, FloatKind, GRANULE, Guard, Hint, Inst, IntegerOp, Linear,
    MemoryEffects, Move, Op, Operands, Predicate, Routine, Sharing, TAG_PAYLOAD, Tagging, Type, Value,
};
use crate::rules::Math;

/// The most bytes that one call of a support routine takes the tags of.
pub(super) const CHUNK: u64 = 2 * GRANULE;

pub(super) type Tags = Operands;

pub(super) fn granules(size: u64) -> usize {
    size.div_ceil(GRANULE) as usize
}

/// The offset and the size of each chunk of so many bytes.
pub(super) fn chunks(size: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..size).step_by(CHUNK as usize).map(move |offset| (offset, CHUNK.min(size - offset)))
}

impl Lineariser<'_> {
    pub(super) fn has_tags(&self, value: Value) -> bool {
        self.analysis.classes.has_tags(self.site(value))
    }

    pub(super) fn tagging(&mut self, routine: Tagging, args: &[Value]) -> Value {
        self.builder.call_routine(Routine::Tags(routine), args)
    }

    /// For a routine that returns two tags.
    pub(super) fn pair(&mut self, routine: Tagging, args: &[Value]) -> [Value; 2] {
        let both = self.tagging(routine, args);
        [0, 1].map(|index| self.builder.emit(Op::Extract(vec![index]), Type::WORD, &[both]))
    }

    /// The two tags of a chunk. A short one has the same twice.
    pub(super) fn both(tags: &[Value]) -> [Value; 2] {
        [tags[0], tags[tags.len() - 1]]
    }

    pub(super) fn plain(&mut self, size: u64) -> Tags {
        Tags::from_elem(self.builder.zero(Type::WORD), granules(size))
    }

    fn is_plain(&self, tag: Value) -> bool {
        self.builder.function.int_constant(tag) == Some(0)
    }

    pub(super) fn stop_message(&mut self, reason: &Reason) -> Value {
        self.builder.message(&reason.at_run_time())
    }

    /// The tags of any value. One without its own gets a new cell for each float that has a tangent.
    pub(super) fn tags_of(&mut self, value: Value) -> Tags {
        let inst = &self.primal()[value];
        if !self.tags[value].is_empty() {
            return self.tags[value].clone();
        } else if let Op::Constant(Constant::Global(global)) = inst.op
            && self.has_tags(value)
            && self.analysis.graph.objects[self.analysis.graph.global(global)].duplicated_by.is_some()
        {
            let (shadow, ty) = (self.shadow_of_global(global), &self.analysis.program.globals[global].ty);
            return self.tags_of_argument(value, shadow, ty.only_float_kind());
        }
        let (mut pieces, mut moves) = (Vec::new(), Vec::new());
        for (part, tangent) in self.tangents[value].clone() {
            for (offset, ty) in part.ty.scalars() {
                let step = Move { operand: 0, from: offset, to: 0, size: ty.size() };
                let scalar = match ty == part.ty {
                    true => tangent,
                    false => self.linear(Linear::Rearrange(vec![step]), ty.clone(), &[tangent]),
                };
                moves.push(Move { operand: pieces.len() as u32, from: 0, to: part.offset + offset, ..step });
                pieces.push(self.tags_of_float(scalar));
            }
        }
        self.moved(&pieces, &moves, inst.ty.size())
    }

    pub(super) fn tags_of_argument(
        &mut self,
        pointer: Value,
        shadow: Value,
        kind: Option<FloatKind>,
    ) -> Tags {
        let hint = self.builder.word(kind.map_or(Hint::None, Hint::Float).word());
        self.pair(Tagging::Argument, &[pointer, shadow, hint])[..].into()
    }

    /// The place through which forward mode passes a tangent to the support routines, and gets one from them.
    pub(super) fn open_scratch(&mut self) {
        if !self.analysis.is_reverse() && !self.analysis.classes.are_all_direct() {
            let (element, one) = (Type::Array(2, Type::WORD.into()), self.builder.word(1));
            let scratch = self.builder.emit(Op::Alloca { element, align: 16 }, Type::POINTER, &[one]);
            self.scratch = Some(self.builder.touching(scratch, MemoryEffects::SHADOW));
        }
    }

    pub(super) fn tags_of_float(&mut self, tangent: Value) -> Tags {
        let ty = self.builder.ty(tangent);
        let kind = ty.float_kind().expect("a tangent is a float");
        let (routine, place) = match self.scratch {
            Some(scratch) => {
                let store = self.linear(Linear::Store { align: 8 }, Type::Void, &[tangent, scratch]);
                self.builder.touching(store, MemoryEffects::SHADOW);
                (Tagging::OfTangent, scratch)
            }
            None => {
                let (size, zero) = (self.builder.word(kind.stride().max(8)), self.builder.zero(ty));
                let mark = self.builder.mark_for(self.builder.function.values.len());
                let cell = self.builder.call_routine(Routine::Scratch, &[size, mark]);
                let clear = self.builder.store(zero, cell, 8, None);
                for access in [cell, clear] {
                    self.builder.touching(access, MemoryEffects::SHADOW);
                }
                self.linear(Linear::Cell, Type::Void, &[tangent, size, mark]);
                (Tagging::OfCell, cell)
            }
        };
        let number = self.builder.word(kind as u64);
        let tag = |offset| {
            let offset = self.builder.word(offset);
            self.tagging(routine, &[place, number, offset])
        };
        (0..kind.size()).step_by(GRANULE as usize).map(tag).collect()
    }

    /// The tangent of a scalar float that has these tags.
    /// `place` says where it has just been loaded from.
    pub(super) fn tangent_of_tags(
        &mut self,
        float: Value,
        tags: &[Value],
        place: Option<[Value; 3]>,
    ) -> Value {
        let ty = self.builder.ty(float);
        let kind = ty.float_kind().expect("it is a float");
        let top = self.builder.bytes_of(float, kind.size() - 2, Type::Int(16));
        let rest = [self.builder.word(kind as u64), top, self.stop_message(&Reason::Reinterpreted)];
        let found = match (kind, self.scratch) {
            (FloatKind::Single | FloatKind::Double, Some(scratch)) => {
                self.tagging(Tagging::Tangent, &[&Self::both(tags)[..], &rest, &[scratch]].concat())
            }
            (FloatKind::Single | FloatKind::Double, None) => match place {
                Some(place) => self.tagging(Tagging::CellAt, &[place, rest].concat()),
                None => self.tagging(Tagging::Cell, &[&Self::both(tags)[..], &rest].concat()),
            },
            (_, scratch) => {
                let nothing = self.builder.zero(Type::WORD);
                let four: Tags = (0..4).map(|index| *tags.get(index).unwrap_or(&nothing)).collect();
                self.tagging(Tagging::UnboxAny, &[&four[..], &rest, &[scratch.unwrap_or(nothing)]].concat())
            }
        };
        let has_slope = self.scratch.is_none() && self.storage.alters_bits;
        let address =
            if has_slope { self.builder.integer_by(IntegerOp::And, found, TAG_PAYLOAD) } else { found };
        let address = self.builder.bits(address, Type::POINTER);
        let tangent = self.tangent_at(ty.clone(), &[address]);
        if !has_slope {
            return tangent;
        }
        let difference = self.builder.integer_by(IntegerOp::And, found, 0xfff << 52);
        let bits = self.builder.integer_by(IntegerOp::Xor, difference, 1f64.to_bits());
        let slope = self.builder.bits(bits, Type::Float(FloatKind::Double));
        let slope = self.builder.math(Math::detach, Type::Float(FloatKind::Double), &[slope]);
        let slope = self.builder.cast(Cast::Float, slope, ty.clone());
        self.linear(Linear::Scale { guard: Guard::None }, ty, &[tangent, slope])
    }

    /// Loads from a cell or a shadow: the operands are its address, and perhaps whether there is one.
    pub(super) fn tangent_at(&mut self, ty: Type, operands: &[Value]) -> Value {
        let is_shared = self.analysis.is_reverse() && self.analysis.teams.run(self.id);
        let sharing = if is_shared { Sharing::Shared } else { Sharing::Private };
        let tangent = self.linear(Linear::Load { align: 1 }, ty, operands);
        self.builder.touching(tangent, MemoryEffects { sharing, ..MemoryEffects::SHADOW })
    }

    /// Gives a value its tags, and its floats their tangents.
    pub(super) fn define_tags(&mut self, value: Value, tags: Tags) {
        self.define_tags_from(value, tags, None);
    }

    /// `source` has the pointer and the origin through which the value has just been loaded.
    pub(super) fn define_tags_from(&mut self, value: Value, tags: Tags, source: Option<[Value; 2]>) {
        for part in self.analysis.active_parts(self.site(value)) {
            let (mut lanes, mut moves) = (Operands::new(), Vec::new());
            for (offset, ty) in part.ty.scalars() {
                let own = self.piece(&tags, part.offset + offset, ty.size());
                if own.iter().any(|&tag| !self.is_plain(tag)) {
                    moves.push(Move { operand: lanes.len() as u32, from: 0, to: offset, size: ty.size() });
                    let float = self.builder.bytes_of(value, part.offset + offset, ty);
                    let place =
                        source.map(|[pointer, origin]| self.place(pointer, part.offset + offset, origin));
                    lanes.push(self.tangent_of_tags(float, &own, place));
                }
            }
            let tangent = match lanes[..] {
                [] => continue,
                [only] if part.ty.lanes() == 1 && part.ty.element() == &part.ty => only,
                _ => self.linear(Linear::Rearrange(moves), part.ty.clone(), &lanes),
            };
            self.tangents[value].push((part, tangent));
        }
        self.tags[value] = tags;
    }

    /// The tags of so many bytes, which the moves bring together.
    pub(super) fn moved(&mut self, operands: &[Tags], moves: &[Move], size: u64) -> Tags {
        let mut tags = self.plain(size);
        for step in moves {
            let mut done = 0;
            while done < step.size {
                let (from, to) = (step.from + done, step.to + done);
                let count = (step.size - done).min(GRANULE - from % GRANULE).min(GRANULE - to % GRANULE);
                let (source, index) =
                    (operands[step.operand as usize][(from / GRANULE) as usize], (to / GRANULE) as usize);
                let in_use = GRANULE.min(size - to / GRANULE * GRANULE);
                if from % GRANULE == 0 && count == in_use {
                    tags[index] = source;
                } else if !self.is_plain(source) || !self.is_plain(tags[index]) {
                    let numbers =
                        [to % GRANULE, from % GRANULE, count, in_use].map(|it| self.builder.word(it));
                    tags[index] =
                        self.tagging(Tagging::Splice, &[&[tags[index], source][..], &numbers].concat());
                }
                done += count;
            }
        }
        tags
    }

    pub(super) fn piece(&mut self, tags: &Tags, from: u64, size: u64) -> Tags {
        self.moved(std::slice::from_ref(tags), &[Move { operand: 0, from, to: 0, size }], size)
    }

    /// The tags of a value whose pieces, of this size each, get theirs one by one.
    fn piece_by_piece(
        &mut self,
        size: u64,
        each: u64,
        mut piece: impl FnMut(&mut Self, u64, u64) -> Tags,
    ) -> Tags {
        let (mut pieces, mut moves) = (Vec::new(), Vec::new());
        for (operand, to) in (0..).zip((0..size).step_by(each as usize)) {
            moves.push(Move { operand, from: 0, to, size: each.min(size - to) });
            pieces.push(piece(self, to, each.min(size - to)));
        }
        self.moved(&pieces, &moves, size)
    }

    fn select_tags(&mut self, condition: Value, yes: &Tags, no: &Tags) -> Tags {
        yes.iter().zip(no).map(|(&yes, &no)| self.builder.select(condition, yes, no)).collect()
    }

    /// The tag of whatever is computed from the operands in a way that has no rule.
    pub(super) fn spoilt(&mut self, operands: &[Value], reason: &Reason) -> Value {
        let (mut tag, message) = (self.builder.zero(Type::WORD), self.stop_message(reason));
        for &operand in operands {
            let ty = &self.primal()[operand].ty;
            let tags = if can_have_tags(ty) { self.tags_of(operand) } else { continue };
            for ((_, size), tags) in chunks(ty.size()).zip(tags.chunks(2)) {
                if tags.iter().any(|&tag| !self.is_plain(tag)) {
                    let ([low, high], size) = (Self::both(tags), self.builder.word(size));
                    tag = self.tagging(Tagging::Spoil, &[tag, low, high, size, message]);
                }
            }
        }
        tag
    }

    /// The first tag of a pointer.
    pub(super) fn as_pointer(&mut self, value: Value, tags: &Tags, pointee: Option<FloatKind>) -> Tags {
        let hint = self.builder.word(pointee.map_or(Hint::None, Hint::Float).word());
        self.pair(Tagging::Pointer, &[tags[0], tags[1], value, hint])[..].into()
    }

    /// An instruction that touches no memory, and whose result has tags.
    pub(super) fn tagged_computation(&mut self, value: Value) {
        let (site, inst) = (self.site(value), &self.primal()[value]);
        let (size, movement) = (inst.ty.size(), self.analysis.graph.movement(site));
        self.note_if_singular(value);
        let is_fixed_lane = inst.args.last().is_some_and(|&lane| self.primal().is_constant(lane));
        let tags = match (&inst.op, movement) {
            (Op::Address(address), _) => self.tags_of_address(value, address),
            (Op::Select, _) => self.tags_of_choice(inst),
            (Op::Cast(Cast::FloatToInt), _) => {
                let message = self.stop_message(&Reason::AddressArithmetic);
                Tags::from_elem(self.tagging(Tagging::Lost, &[message]), granules(size))
            }
            (Op::ExtractLane | Op::InsertLane, _) if !is_fixed_lane => self.tags_of_any_lane(inst),
            (Op::Integer(op), None) => self.tags_of_arithmetic(value, *op),
            (Op::Integer(op), Some(movement)) if size <= CHUNK || !movement.sign_bytes.is_empty() => {
                self.tags_of_arithmetic(value, *op)
            }
            (_, Some(movement)) => {
                let is_moved =
                    |index: usize| movement.moves.iter().any(|step| step.operand as usize == index);
                let tags_if_moved = |(index, &arg): (usize, &Value)| {
                    if is_moved(index) { self.tags_of(arg) } else { Tags::new() }
                };
                let operands: Vec<Tags> = inst.args.iter().enumerate().map(tags_if_moved).collect();
                let tags = self.moved(&operands, &movement.moves, size);
                let is_new_pointer = inst.ty.is_pointer() && !self.primal()[inst.args[0]].ty.is_pointer();
                if is_new_pointer { self.as_pointer(value, &tags, None) } else { tags }
            }
            (Op::External(external), _) if is_extreme(external) => {
                let [left, right] = [0, 1].map(|index| self.tags_of(inst.args[index]));
                let is_left = self.builder.compare(Predicate::Equal, value, inst.args[0]);
                self.tags_by_lane(is_left, &inst.ty, &left, &right)
            }
            _ => {
                let integers: Operands =
                    inst.args.iter().copied().filter(|&arg| !self.primal()[arg].ty.has_floats()).collect();
                Tags::from_elem(self.spoilt(&integers, &Reason::BitArithmetic), granules(size))
            }
        };
        self.define_tags(value, tags);
    }

    fn tags_of_address(&mut self, value: Value, address: &Address) -> Tags {
        let (graph, args) = (self.analysis.graph, &self.primal()[value].args);
        let mut tags = self.tags_of(args[0]);
        let may_cross = graph.is_coarse || graph.is_tainted(self.site(value), Taint::Lost);
        for term in address.terms.iter().filter(|term| may_cross && term.scale == 1) {
            let offset = args[term.operand as usize];
            if self.has_tags(offset) && self.primal()[offset].ty == Type::WORD {
                let offset = self.tags_of_offset(value, offset)[0];
                tags = self.pair(Tagging::Offset, &[tags[0], tags[1], offset])[..].into();
            }
        }
        tags
    }

    /// The shadow of one of the caller's integers only counts if that is known to be the distance to another object.
    fn tags_of_offset(&mut self, sum: Value, offset: Value) -> Tags {
        let (graph, tags) = (self.analysis.graph, self.tags_of(offset));
        let is_distance =
            graph.is_tainted(self.site(sum), Taint::Lost) && graph.is_distance(self.site(offset));
        if is_distance && self.primal()[offset].ty == Type::WORD {
            self.as_pointer(offset, &tags, None)
        } else {
            tags
        }
    }

    fn tags_of_choice(&mut self, select: &Inst) -> Tags {
        let [yes, no] = [1, 2].map(|index| self.tags_of(select.args[index]));
        self.tags_by_lane(select.args[0], &select.ty, &yes, &no)
    }

    fn tags_by_lane(&mut self, condition: Value, ty: &Type, yes: &Tags, no: &Tags) -> Tags {
        if self.builder.ty(condition) == Type::BOOL {
            return self.select_tags(condition, yes, no);
        }
        self.piece_by_piece(ty.size(), ty.element().size(), |this, offset, size| {
            let lane = this.builder.word(offset / size);
            let condition = this.builder.emit(Op::ExtractLane, Type::BOOL, &[condition, lane]);
            let [yes, no] = [yes, no].map(|tags| this.piece(tags, offset, size));
            this.select_tags(condition, &yes, &no)
        })
    }

    /// Reads or writes a lane that is chosen at run time, by trying each.
    fn tags_of_any_lane(&mut self, inst: &Inst) -> Tags {
        let (ty, index) = (&self.primal()[inst.args[0]].ty, inst.args[inst.args.len() - 1]);
        let (vector, each) = (self.tags_of(inst.args[0]), ty.element().size());
        let choose = |this: &mut Self, offset: u64, if_chosen: Option<&Tags>, otherwise: Option<&Tags>| {
            let number = this.builder.int((offset / each).into(), this.builder.ty(index));
            let (is_chosen, lane) =
                (this.builder.compare(Predicate::Equal, index, number), this.piece(&vector, offset, each));
            this.select_tags(is_chosen, if_chosen.unwrap_or(&lane), otherwise.unwrap_or(&lane))
        };
        if inst.op == Op::InsertLane {
            let element = self.tags_of(inst.args[1]);
            return self.piece_by_piece(ty.size(), each, |this, offset, _| {
                choose(this, offset, Some(&element), None)
            });
        }
        let start = self.plain(each);
        (0..ty.size())
            .step_by(each as usize)
            .fold(start, |found, offset| choose(self, offset, None, Some(&found)))
    }

    fn tags_of_arithmetic(&mut self, value: Value, op: IntegerOp) -> Tags {
        let inst = &self.primal()[value];
        let size = inst.ty.size();
        let is_bitwise = matches!(op, IntegerOp::And | IntegerOp::Or | IntegerOp::Xor);
        let each = if is_bitwise { CHUNK } else { inst.ty.element().size() };
        if each > CHUNK || matches!(inst.ty.element(), Type::Int(bits) if bits % 8 != 0) {
            return Tags::from_elem(self.spoilt(&inst.args, &Reason::BitArithmetic), granules(size));
        }
        let (operands, message) = (
            [0, 1].map(|index| self.tags_of_offset(value, inst.args[index])),
            self.stop_message(&Reason::BitArithmetic),
        );
        self.piece_by_piece(size, each, |this, offset, size| {
            let tags = operands.each_ref().map(|tags| Self::both(&this.piece(tags, offset, size)));
            if tags.as_flattened().iter().all(|&tag| this.is_plain(tag)) {
                return this.plain(size);
            }
            let values =
                [0, 1].map(|index| this.builder.bytes_of(inst.args[index], offset, Type::of_bytes(size)));
            let head = [op as u64, size].map(|number| this.builder.word(number));
            this.pair(Tagging::Combine, &[&head[..], tags.as_flattened(), &values, &[message]].concat())
                [..granules(size)]
                .into()
        })
    }

    /// A call without a body has returned a value with tags.
    pub(super) fn tags_of_result(&mut self, call: Value, external: &External) {
        let (primal, size) = (self.primal(), self.primal()[call].ty.size());
        let mut tags = self.plain(size);
        if matches!(external.behaviour, Behaviour::Unknown { .. })
            && self.analysis.activity.is_active(self.site(call))
        {
            let message = self.stop_message(&Reason::Unseen(external.name.clone()));
            tags = Tags::from_elem(self.tagging(Tagging::Poison, &[message]), granules(size));
        } else if primal[call].ty.is_pointer()
            && matches!(external.behaviour, Behaviour::Passive(_) | Behaviour::Unknown { .. })
        {
            // A library function may return its argument, as a stream's `<<` does.
            for &argument in primal[call].args.iter().filter(|&&arg| primal[arg].ty == primal[call].ty) {
                if self.has_tags(argument) {
                    let (is_returned, own) =
                        (self.builder.compare(Predicate::Equal, call, argument), self.tags_of(argument));
                    tags = self.select_tags(is_returned, &own, &tags);
                }
            }
        }
        self.tags[call] = tags;
    }
}

/// Whether it is the minimum or the maximum of two integers, and so one of them.
fn is_extreme(external: &External) -> bool {
    ["llvm.umin", "llvm.umax", "llvm.smin", "llvm.smax"].iter().any(|name| external.name.starts_with(name))
}

/// The parts of a value with tags that also have tangents.
pub(super) fn float_parts(ty: &Type) -> Vec<Part> {
    let part =
        |(offset, ty): (u64, Type)| Some(Part { offset, content: Content::Float(ty.float_kind()?), ty });
    ty.leaves().into_iter().filter_map(part).collect()
}
