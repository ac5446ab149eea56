//! Converts between tangents and tags.
//!
//! In reverse mode a computed float gets a *cell* on the tape for its adjoint, and its tags hold the cell's
//! address. A float that comes from tags loads its tangent from the cell that they name, and the transpose of
//! that load adds to the cell. In forward mode the tags hold the bytes of the tangent itself, which pass
//! through a scratch slot.

use super::{Place, Tags, as_pair};
use crate::diagnose::refusal::Reason;
use crate::ir::{
    Cast, FloatKind, GRANULE, Guard, IntegerOp, Linear, MemoryEffects, Move, Op, Operands, Routine, Sharing,
    TAG_PAYLOAD, Tagging, Type, Value,
};
use crate::linearise::Lineariser;
use crate::linearise::shadows::Shadow;
use crate::rules::Math;

/// The sign and the exponent of a double.
const SIGN_AND_EXPONENT: u64 = 0xfff << 52;

/// The pointer through which a value has just been loaded.
#[derive(Clone, Copy)]
pub(super) struct LoadedFrom {
    pub pointer: Value,
    pub origin: Value,
}

impl Lineariser<'_> {
    /// In forward mode, makes the slot through which tangents pass to and from the runtime routines.
    pub fn open_scratch(&mut self) {
        if !self.analysis.is_reverse() && !self.analysis.classes.are_all_direct() {
            let (element, one) = (Type::Array(2, Type::WORD.into()), self.builder.word(1));
            let scratch = self.builder.emit(Op::Alloca { element, align: 16 }, Type::POINTER, &[one]);
            self.scratch = Some(self.builder.touching(scratch, MemoryEffects::SHADOW));
        }
    }

    /// The tags of a scalar float that has this tangent.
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
            self.tag_routine(routine, &[place, number, offset])
        };
        (0..kind.size()).step_by(GRANULE as usize).map(tag).collect()
    }

    /// The tangent of a scalar float that has these tags. `place` is where the float has just been loaded
    /// from.
    pub(super) fn tangent_of_tags(&mut self, float: Value, tags: &[Value], place: Option<Place>) -> Value {
        let ty = self.builder.ty(float);
        let found = self.find_derivative(float, tags, place);
        // After arithmetic on a float's sign or exponent, the address of its cell comes with a slope.
        let has_slope = self.analysis.is_reverse() && self.storage.alters_bits;
        let address =
            if has_slope { self.builder.integer_by(IntegerOp::And, found, TAG_PAYLOAD) } else { found };
        let start = self.builder.bits(address, Type::POINTER);
        let tangent = self.tangent_at(ty.clone(), Shadow { start, condition: None });
        if !has_slope {
            return tangent;
        }
        // The slope is a signed power of two. The top bits say how it differs from 1.0.
        let difference = self.builder.integer_by(IntegerOp::And, found, SIGN_AND_EXPONENT);
        let bits = self.builder.integer_by(IntegerOp::Xor, difference, 1f64.to_bits());
        let slope = self.builder.bits(bits, Type::Float(FloatKind::Double));
        let slope = self.builder.math(Math::detach, Type::Float(FloatKind::Double), &[slope]);
        let slope = self.builder.cast(Cast::Float, slope, ty.clone());
        self.linear(Linear::Scale { guard: Guard::None }, ty, &[tangent, slope])
    }

    /// Asks the runtime for the address of a float's derivative.
    fn find_derivative(&mut self, float: Value, tags: &[Value], place: Option<Place>) -> Value {
        let kind = self.builder.ty(float).float_kind().expect("only a float has a tangent");
        let top_bytes = self.builder.bytes_of(float, kind.size() - 2, Type::Int(16));
        let about = [self.builder.word(kind as u64), top_bytes, self.stop_message(&Reason::Reinterpreted)];
        if !matches!(kind, FloatKind::Single | FloatKind::Double) {
            let nothing = self.builder.zero(Type::WORD);
            let mut four = tags.to_vec();
            four.resize(4, nothing);
            return self.tag_routine(
                Tagging::UnboxAny,
                &[&four[..], &about, &[self.scratch.unwrap_or(nothing)]].concat(),
            );
        }
        match (self.scratch, place) {
            (Some(scratch), _) => {
                self.tag_routine(Tagging::Tangent, &[&as_pair(tags)[..], &about, &[scratch]].concat())
            }
            (None, Some(place)) => self.tag_routine(Tagging::CellAt, &place.followed_by(&about)),
            (None, None) => self.tag_routine(Tagging::Cell, &[&as_pair(tags)[..], &about].concat()),
        }
    }

    /// Loads a tangent from a cell, or from a shadow of the caller's. Any thread of a team may hold the same
    /// tags.
    pub(super) fn tangent_at(&mut self, ty: Type, shadow: Shadow) -> Value {
        let operands: Operands = [shadow.start].into_iter().chain(shadow.condition).collect();
        let is_shared = self.analysis.is_reverse() && self.analysis.teams.run(self.id);
        let sharing = if is_shared { Sharing::Shared } else { Sharing::Private };
        let tangent = self.linear(Linear::Load { align: 1 }, ty, &operands);
        self.builder.touching(tangent, MemoryEffects { sharing, ..MemoryEffects::SHADOW })
    }

    /// Gives a value its tags, and its floats their tangents.
    pub(super) fn define_tags(&mut self, value: Value, tags: Tags, source: Option<LoadedFrom>) {
        for part in self.analysis.active_parts(self.site(value)) {
            let (mut lanes, mut moves) = (Operands::new(), Vec::new());
            for (offset, ty) in part.ty.scalars() {
                let own = self.slice_tags(&tags, part.offset + offset, ty.size());
                if own.iter().any(|&tag| !self.is_passive(tag)) {
                    moves.push(Move { operand: lanes.len() as u32, from: 0, to: offset, size: ty.size() });
                    let float = self.builder.bytes_of(value, part.offset + offset, ty);
                    let place = source.map(|LoadedFrom { pointer, origin }| {
                        self.tag_place(pointer, part.offset + offset, origin)
                    });
                    lanes.push(self.tangent_of_tags(float, &own, place));
                }
            }
            let tangent = match lanes[..] {
                [] => continue,
                [only] if part.ty.element() == &part.ty => only,
                _ => self.linear(Linear::Rearrange(moves), part.ty.clone(), &lanes),
            };
            self.tangents[value].push((part, tangent));
        }
        self.tags[value] = tags;
    }
}
