//! Linearisation with tags: the fallback that needs no proof about types or pointers.
//!
//! The method is dynamic taint tracking with shadow memory. Each *granule* of four bytes has a *tag*, a word
//! that says where its derivative is. A value's tags are in registers, and those of memory are in a table
//! that is found by address. The tag zero says that the bytes are passive. A pointer's first tag is its
//! *origin*, which knows the distance to the caller's shadow of that memory.
//!
//! Whatever only moves bytes moves their tags, by ordinary code that has no transpose. Linear operations are
//! only needed where the tangent of a computed float becomes tags, and where tags become the tangent of a
//! float that enters arithmetic. `cells` emits those, and all later passes see tags as plain words.
//!
//! Invariant: the tags of a value or of memory describe the bytes that are there now. The floats in the type
//! of an active value with tags have tangents as well.
//!
//! An operation without a rule gives *poison* if its operands are active. That is harmless in a hash or an
//! index. The program stops if a derivative ever needs the poison, and names the line that made it.

mod accesses;
mod cells;
mod computations;
mod library;
mod lifetime;

use super::Lineariser;
use crate::analysis::classes::can_have_tags;
use crate::analysis::memory::{Content, Part};
use crate::diagnose::refusal::Reason;
use crate::ir::{
    Constant, FloatKind, GRANULE, Hint, Linear, Move, Op, Operands, Routine, Tagging, Type, Value,
};

/// The most bytes that one call of a runtime routine takes the tags of.
const CHUNK: u64 = 2 * GRANULE;

/// One tag for each granule of a value.
pub type Tags = Operands;

/// Names some tagged memory to a runtime routine.
#[derive(Clone, Copy)]
struct Place {
    direction: Value,
    address: Value,
    origin: Value,
}

impl Place {
    /// The operands of a routine that takes this place, and then some others.
    fn followed_by(self, others: &[Value]) -> Vec<Value> {
        [&[self.direction, self.address, self.origin], others].concat()
    }
}

/// The two tags that a routine takes for a chunk. A chunk of one granule gives its tag twice.
fn as_pair(tags: &[Value]) -> [Value; 2] {
    [tags[0], tags[tags.len() - 1]]
}

pub fn granules(size: u64) -> usize {
    size.div_ceil(GRANULE) as usize
}

/// The offset and the size of each chunk of so many bytes.
fn chunks(size: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..size).step_by(CHUNK as usize).map(move |offset| (offset, CHUNK.min(size - offset)))
}

impl Lineariser<'_> {
    pub fn has_tags(&self, value: Value) -> bool {
        self.analysis.classes.has_tags(self.site(value))
    }

    pub fn tag_routine(&mut self, routine: Tagging, args: &[Value]) -> Value {
        self.builder.call_routine(Routine::Tags(routine), args)
    }

    /// Calls a routine that returns two tags.
    fn tag_pair_routine(&mut self, routine: Tagging, args: &[Value]) -> [Value; 2] {
        let both = self.tag_routine(routine, args);
        [0, 1].map(|index| self.builder.emit(Op::Extract(vec![index]), Type::WORD, &[both]))
    }

    fn passive_tags(&mut self, size: u64) -> Tags {
        Tags::from_elem(self.builder.zero(Type::WORD), granules(size))
    }

    /// Whether the tag is known to be zero before the program runs.
    fn is_passive(&self, tag: Value) -> bool {
        self.builder.function.int_constant(tag) == Some(0)
    }

    /// The tags of any value. One without its own gets a new cell for each float that has a tangent.
    pub fn tags_of(&mut self, value: Value) -> Tags {
        let inst = &self.primal()[value];
        if !self.tags[value].is_empty() {
            return self.tags[value].clone();
        }
        if let Op::Constant(Constant::Global(global)) = inst.op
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
                let scalar = if ty == part.ty {
                    tangent
                } else {
                    self.linear(Linear::Rearrange(vec![step]), ty.clone(), &[tangent])
                };
                moves.push(Move { operand: pieces.len() as u32, from: 0, to: part.offset + offset, ..step });
                pieces.push(self.tags_of_float(scalar));
            }
        }
        self.move_tags(&pieces, &moves, inst.ty.size())
    }

    /// The first tag of a pointer, or zero if it has none.
    pub fn origin(&mut self, pointer: Value) -> Value {
        if self.has_tags(pointer) { self.tags_of(pointer)[0] } else { self.builder.zero(Type::WORD) }
    }

    fn tag_place(&mut self, pointer: Value, offset: u64, origin: Value) -> Place {
        let direction = self.direction();
        Place { direction, address: self.builder.offset(pointer, offset as i64), origin }
    }

    /// The hint that some bytes are floats of this kind, if one is known.
    fn float_hint(&mut self, kind: Option<FloatKind>) -> Value {
        self.builder.word(kind.map_or(Hint::None, Hint::Float).word())
    }

    /// The tags of a pointer that the caller gives with its shadow. `kind` is that of the floats behind the
    /// pointer.
    fn tags_of_argument(&mut self, pointer: Value, shadow: Value, kind: Option<FloatKind>) -> Tags {
        let hint = self.float_hint(kind);
        self.tag_pair_routine(Tagging::Argument, &[pointer, shadow, hint])[..].into()
    }

    /// The tags of `size` bytes that the moves bring together. A move of part of a granule is spliced in at
    /// run time.
    fn move_tags(&mut self, operands: &[Tags], moves: &[Move], size: u64) -> Tags {
        let mut tags = self.passive_tags(size);
        for step in moves {
            let mut done = 0;
            while done < step.size {
                let (from, to) = (step.from + done, step.to + done);
                let count = (step.size - done).min(GRANULE - from % GRANULE).min(GRANULE - to % GRANULE);
                let source = operands[step.operand as usize][(from / GRANULE) as usize];
                let index = (to / GRANULE) as usize;
                let in_use = GRANULE.min(size - to / GRANULE * GRANULE);
                if from % GRANULE == 0 && count == in_use {
                    tags[index] = source;
                } else if !self.is_passive(source) || !self.is_passive(tags[index]) {
                    let numbers =
                        [to % GRANULE, from % GRANULE, count, in_use].map(|number| self.builder.word(number));
                    tags[index] =
                        self.tag_routine(Tagging::Splice, &[&[tags[index], source][..], &numbers].concat());
                }
                done += count;
            }
        }
        tags
    }

    /// The tags of `size` bytes of a value, from the offset `from`.
    fn slice_tags(&mut self, tags: &Tags, from: u64, size: u64) -> Tags {
        self.move_tags(std::slice::from_ref(tags), &[Move { operand: 0, from, to: 0, size }], size)
    }

    fn select_tags(&mut self, condition: Value, yes: &Tags, no: &Tags) -> Tags {
        yes.iter().zip(no).map(|(&yes, &no)| self.builder.select(condition, yes, no)).collect()
    }

    /// The tag of what is computed from the operands without a rule: poison, unless they turn out to be
    /// passive.
    fn poison_if_active(&mut self, operands: &[Value], reason: &Reason) -> Value {
        let (mut tag, message) = (self.builder.zero(Type::WORD), self.stop_message(reason));
        for &operand in operands {
            let ty = &self.primal()[operand].ty;
            if !can_have_tags(ty) {
                continue;
            }
            let tags = self.tags_of(operand);
            for ((_, size), tags) in chunks(ty.size()).zip(tags.chunks(2)) {
                if tags.iter().any(|&tag| !self.is_passive(tag)) {
                    let ([low, high], size) = (as_pair(tags), self.builder.word(size));
                    tag = self.tag_routine(Tagging::Spoil, &[tag, low, high, size, message]);
                }
            }
        }
        tag
    }

    /// Converts the tags of an address to the form that they have in a pointer, whose first is its origin.
    fn as_pointer(&mut self, value: Value, tags: &Tags, pointee: Option<FloatKind>) -> Tags {
        let hint = self.float_hint(pointee);
        self.tag_pair_routine(Tagging::Pointer, &[tags[0], tags[1], value, hint])[..].into()
    }
}

/// The parts of a value with tags that also have tangents.
pub fn float_parts(ty: &Type) -> Vec<Part> {
    let part =
        |(offset, ty): (u64, Type)| Some(Part { offset, content: Content::Float(ty.float_kind()?), ty });
    ty.leaves().into_iter().filter_map(part).collect()
}
