//! Appends instructions to a block.

use super::external::{Behaviour, Release};
use crate::rules::Math;
use crate::{
    Access, Address, Block, Cast, Constant, Function, Handle, Index, Inst, IntegerOp, Looping, MemoryEffects,
    Op, Operands, Predicate, Routine, Run, Source, Terminator, Type, Value,
};
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

/// Every reservation on the tape has this alignment.
pub const TAPE_ALIGN: u64 = 8;

pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub block: Block,
    /// The source position given to new instructions.
    pub location: Option<Handle>,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Builder { function, block, location: None }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty.clone()
    }

    /// Empties a block and moves there, so that its instructions can be put back among new ones.
    pub fn reopen(&mut self, block: Block) -> Vec<Value> {
        self.block = block;
        std::mem::take(&mut self.function.blocks[block].insts)
    }

    pub fn place(&mut self, value: Value) -> Value {
        self.function.blocks[self.block].insts.push(value);
        value
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add(op, ty, args);
        self.function[value].source.location = self.location;
        self.place(value)
    }

    /// Emits an instruction again, on other operands.
    pub fn repeat(&mut self, value: Value, args: &[Value]) -> Value {
        let inst = Inst { args: args.into(), ..self.function[value].clone() };
        let copy = self.function.values.push(inst);
        self.place(copy)
    }

    /// Says which memory the value's instruction touches.
    pub fn touching(&mut self, value: Value, effects: MemoryEffects) -> Value {
        self.function[value].effects = effects;
        value
    }

    /// Makes a value that stands in no block stand here, as another name for `replacement`.
    pub fn redefine(&mut self, value: Value, replacement: Value) {
        let inst = &mut self.function[value];
        *inst = Inst {
            source: Source { origin: None, ..inst.source },
            ..Inst::new(Op::Identity, inst.ty.clone(), &[replacement])
        };
        self.place(value);
    }

    pub fn finish(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.location) = (terminator, self.location);
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.function.constant(Constant::Zero, ty)
    }

    pub fn int(&mut self, number: u128, ty: Type) -> Value {
        self.function.constant(Constant::Int(number), ty)
    }

    pub fn word(&mut self, number: u64) -> Value {
        self.int(number.into(), Type::WORD)
    }

    pub fn float(&mut self, number: f64, ty: Type) -> Value {
        self.function.constant(Constant::Float(number), ty)
    }

    pub fn message(&mut self, text: &str) -> Value {
        let message = self.function.constant(Constant::Message(text.to_owned()), Type::POINTER);
        self.function[message].source.location = self.location;
        message
    }

    pub fn variable(&mut self, ty: Type) -> Value {
        self.function.add(Op::Variable(ty), Type::POINTER, &[])
    }

    pub fn get(&mut self, variable: Value) -> Value {
        let Op::Variable(ty) = self.function[variable].op.clone() else { unreachable!("not a variable") };
        self.load(variable, ty, 1)
    }

    pub fn set(&mut self, variable: Value, value: Value) {
        self.store(value, variable, 1, None);
    }

    pub fn math(&mut self, math: Math, ty: Type, args: &[Value]) -> Value {
        self.emit(Op::Math(math), ty, args)
    }

    pub fn integer(&mut self, op: IntegerOp, left: Value, right: Value) -> Value {
        self.emit(Op::Integer(op), self.ty(left), &[left, right])
    }

    /// An integer operation whose right operand is a constant.
    pub fn integer_by(&mut self, op: IntegerOp, left: Value, right: u64) -> Value {
        let right = self.int(right.into(), self.ty(left));
        self.integer(op, left, right)
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.emit(Op::Compare(predicate), self.ty(left).with_element(Type::BOOL), &[left, right])
    }

    pub fn is_zero(&mut self, value: Value) -> Value {
        let zero = self.zero(self.ty(value));
        self.compare(Predicate::Equal, value, zero)
    }

    pub fn not(&mut self, condition: Value) -> Value {
        self.integer_by(IntegerOp::Xor, condition, 1)
    }

    /// Whether each condition has the value beside it.
    pub fn all_are(&mut self, conditions: &[(Value, bool)]) -> Value {
        let mut all = self.int(1, Type::BOOL);
        for &(condition, holds) in conditions {
            let test = if holds { condition } else { self.not(condition) };
            all = self.integer(IntegerOp::And, all, test);
        }
        all
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// The value if there is no condition or it holds, and else zero.
    pub fn zero_unless(&mut self, condition: Option<Value>, value: Value) -> Value {
        let Some(condition) = condition else { return value };
        let zero = self.zero(self.ty(value));
        self.select(condition, value, zero)
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.function[value].ty == ty { value } else { self.emit(Op::Cast(cast), ty, &[value]) }
    }

    pub fn bits(&mut self, value: Value, ty: Type) -> Value {
        self.cast(Cast::Bits, value, ty)
    }

    /// The bytes of a value from `offset` on, as a `ty`. They lie within one of its leaves.
    pub fn bytes_of(&mut self, value: Value, offset: u64, ty: Type) -> Value {
        let whole = self.ty(value);
        if whole.is_aggregate() {
            let members = (0..).map_while(|index| Some((index, whole.member(index)?)));
            let (index, (start, member)) = members.filter(|(_, at)| at.0 <= offset).last().expect("a member");
            let inner = self.emit(Op::Extract(vec![index]), member.clone(), &[value]);
            return self.bytes_of(inner, offset - start, ty);
        }
        let element = whole.element().clone();
        if whole.lanes() > 1 && element.size() == ty.size() && offset.is_multiple_of(element.size()) {
            let lane = self.word(offset / element.size());
            let scalar = self.emit(Op::ExtractLane, element, &[value, lane]);
            return self.bits(scalar, ty);
        }
        if offset == 0 {
            return self.bits(value, ty);
        }
        let all = self.bits(value, Type::of_bytes(whole.size()));
        let shifted = self.integer_by(IntegerOp::ShiftRight, all, 8 * offset);
        self.bits(shifted, ty)
    }

    /// The address `scale` times `index` bytes after `base`.
    pub fn index(&mut self, base: Value, index: Value, scale: i64) -> Value {
        let term = Index { operand: 1, scale, least: i64::MIN, most: i64::MAX, multiple: 1 };
        let address = Address { terms: vec![term], ..Address::default() };
        self.emit(Op::Address(Rc::new(address)), self.ty(base), &[base, index])
    }

    pub fn offset(&mut self, base: Value, offset: i64) -> Value {
        if offset == 0 {
            return base;
        }
        self.emit(Op::Address(Rc::new(Address { offset, ..Address::default() })), self.ty(base), &[base])
    }

    pub fn load(&mut self, address: Value, ty: Type, align: u32) -> Value {
        self.load_if(None, address, ty, align)
    }

    pub fn load_if(&mut self, condition: Option<Value>, address: Value, ty: Type, align: u32) -> Value {
        let args: Operands = [address].into_iter().chain(condition).collect();
        self.emit(Op::Load(Access { align, ..Access::default() }), ty, &args)
    }

    pub fn store(&mut self, value: Value, address: Value, align: u32, condition: Option<Value>) -> Value {
        let args: Operands = [value, address].into_iter().chain(condition).collect();
        self.emit(Op::Store(Access { align, ..Access::default() }), Type::Void, &args)
    }

    pub fn fill_with_zeros(&mut self, address: Value, length: Value) -> Value {
        let zero = self.zero(Type::BYTE);
        self.emit(Op::Fill, Type::Void, &[address, zero, length])
    }

    pub fn call_routine(&mut self, routine: Routine, args: &[Value]) -> Value {
        let ty = match routine {
            Routine::Push
            | Routine::Pop
            | Routine::Scratch
            | Routine::Temporary(_)
            | Routine::Acquire { .. }
            | Routine::GlobalShadow
            | Routine::ThreadShadow
            | Routine::SpareShadow => Type::POINTER,
            Routine::Tags(tagging) => tagging.result(),
            Routine::Loop(looping) => looping.result(),
            Routine::Position | Routine::SharedShadow => Type::POINTER,
            Routine::Exchange(_) | Routine::Collect(_) => self.ty(args[1]),
            Routine::Window(_) => Type::POINTER,
            Routine::Lane => Type::WORD,
            Routine::Company | Routine::Ticket => Type::WORD,
            Routine::AddTerm | Routine::ScaleTerms | Routine::NextTerm | Routine::ReadTerm => Type::WORD,
            _ => Type::Void,
        };
        self.emit(Op::Runtime(routine), ty, args)
    }

    pub fn looping(&mut self, looping: Looping, args: &[Value]) -> Value {
        self.call_routine(Routine::Loop(looping), args)
    }

    /// Calls a routine that takes a run between its other arguments.
    pub fn call_routine_on_runs(
        &mut self,
        routine: Routine,
        before: &[Value],
        run: Run,
        after: &[Value],
    ) -> Value {
        let run = [run.period, run.offset, run.size].map(|number| self.word(number));
        self.call_routine(routine, &[before, &run, after].concat())
    }

    pub fn fail_if(&mut self, condition: Value, text: &str) {
        let message = self.message(text);
        self.call_routine(Routine::FailIf, &[condition, message]);
    }

    /// Calls the deallocator of this `free` on a block, when the request ends.
    pub fn defer(&mut self, free: Value, block: Value) {
        self.free_by(Routine::Defer, free, block);
    }

    /// Hands a block and the deallocator of this `free` to the routine.
    pub fn free_by(&mut self, routine: Routine, free: Value, block: Value) {
        let Inst { op, args, .. } = self.function[free].clone();
        let (callee, args) = args.split_last().expect("a call names its callee");
        let deallocator = match op.behaviour() {
            Some(Behaviour::Free(Release::Deferred)) => &args[3],
            _ => callee,
        };
        let extra = [1, 2].map(|index| match args.get(index) {
            Some(&arg) => self.bits(arg, Type::WORD),
            None => self.word(0),
        });
        self.call_routine(routine, &[block, extra[0], extra[1], *deallocator]);
    }

    /// A number that stands for something within this function, and most likely for nothing else.
    pub fn mark_for(&mut self, what: impl Hash) -> Value {
        let mark = FxBuildHasher.hash_one((&self.function.signature.name, what));
        // It is odd, so that the host can put an address in its place.
        self.word(mark | 1)
    }

    /// A `Push` or a `Pop`, of what the two of a pair agree on.
    pub fn on_tape(&mut self, routine: Routine, size: Value, what: impl Hash) -> Value {
        let mark = self.mark_for(what);
        self.call_routine(routine, &[size, mark])
    }

    /// Reserves bytes that are given back when the reverse sweep passes this place.
    pub fn push(&mut self, size: Value) -> Value {
        self.on_tape(Routine::Push, size, self.function.values.len())
    }

    /// Reserves `size` bytes on the tape, at a multiple of `align`, and after `lead` bytes that are reserved too.
    pub fn push_aligned(&mut self, size: Value, align: Value, lead: u64) -> Value {
        if self.function.int_constant(align).is_some_and(|align| align <= TAPE_ALIGN.into()) {
            let total = self.tape_size(size, lead + 1);
            let start = self.push(total);
            return self.offset(start, lead as i64);
        }
        let padded = self.integer(IntegerOp::Add, size, align);
        let total = self.tape_size(padded, lead);
        let start = self.push(total);
        let start = self.offset(start, lead as i64);
        let address = self.bits(start, Type::WORD);
        let zero = self.word(0);
        let negated = self.integer(IntegerOp::Sub, zero, address);
        let mask = self.integer_by(IntegerOp::Sub, align, 1);
        let padding = self.integer(IntegerOp::And, negated, mask);
        self.index(start, padding, 1)
    }

    /// Keeps the name of a call that has been replaced, because `Threw` may ask about it.
    pub fn stand_in_for(&mut self, value: Value) {
        let ty = Some(self.ty(value)).filter(|ty| *ty != Type::Void).unwrap_or(Type::BOOL);
        self.function[value].ty = ty.clone();
        let nothing = self.zero(ty);
        self.redefine(value, nothing);
    }

    pub fn least(&mut self, left: Value, right: Value) -> Value {
        let is_less = self.compare(Predicate::Less, left, right);
        self.select(is_less, left, right)
    }

    /// Rounds a size up to one that the tape accepts, leaving at least `spare` more bytes.
    pub fn tape_size(&mut self, size: Value, spare: u64) -> Value {
        let padded = self.integer_by(IntegerOp::Add, size, spare + 7);
        self.integer_by(IntegerOp::And, padded, !7)
    }
}
