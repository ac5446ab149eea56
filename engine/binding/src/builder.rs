//! Emits instructions.

use crate::{Block, FromC, Linkage, Location, Module, Opcode, ToC, Type, Value, array};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMBuilderRef;
use llvm_sys::{LLVMIntPredicate, LLVMRealPredicate};
use std::ffi::c_char;

pub struct Builder(LLVMBuilderRef);

const UNNAMED: *const c_char = c"".as_ptr();

/// Declares methods that emit one instruction. Those marked `named` take a name, which is left empty.
macro_rules! emit {
    ($($($named:ident)? : fn $name:ident($($arg:ident: $type:ty),*) = $function:path;)*) => {$(
        pub fn $name(&self $(, $arg: $type)*) -> Value {
            Value(unsafe { $function(self.0 $(, ToC::to_c($arg))* $(, emit!(@$named))?) })
        }
    )*};
    (@named) => { UNNAMED };
}

// SAFETY, throughout: see the crate's comment. Arrays are as long as their counts say.
impl Builder {
    pub fn at_end(module: Module, block: Block) -> Builder {
        let builder = Builder(unsafe { LLVMCreateBuilderInContext(module.context()) });
        builder.move_to(block);
        builder
    }

    /// Adds an internal function that is compiled as `like` is, and starts its body.
    pub fn function(module: Module, name: &str, ty: Type, like: Value) -> (Value, Builder) {
        let function = module.add_function(name, ty, Linkage::LLVMInternalLinkage);
        function.inherit(like);
        (function, Builder::at_end(module, function.add_block()))
    }

    /// Gives a new function, and what is emitted into it, this position in the source.
    pub fn stand_at(&self, position: Option<Location>) {
        if let Some(start) = position {
            let function = self.block().function();
            function.describe(start);
            self.locate(function.relocate(position));
        }
    }

    /// New instructions take the position of the old one.
    pub fn before(module: Module, instruction: Value) -> Builder {
        let builder = Builder::at_end(module, instruction.block());
        builder.move_before(instruction);
        builder.locate(instruction.location());
        builder
    }

    /// Emits what runs once the instruction has, at its position.
    pub fn after(module: Module, instruction: Value) -> Builder {
        let builder = Builder::before(module, instruction.follower());
        builder.locate(instruction.location());
        builder
    }

    /// A variable of the function that holds the instruction.
    pub fn variable(module: Module, instruction: Value, ty: Type) -> Value {
        Builder::at_entry(module, instruction.block().function()).alloca(ty)
    }

    /// Stands before the first instruction of a function with a body.
    pub fn at_entry(module: Module, function: Value) -> Builder {
        Builder::before(module, function.instructions().next().expect("the function has a body"))
    }

    /// Returns what the call returns, which may be nothing.
    pub fn ret_result_of(&self, call: Value) {
        self.ret(if call.ty().is_void() { None } else { Some(call) });
    }

    pub fn move_to(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.0, block.0) }
    }

    fn move_before(&self, instruction: Value) {
        let location = unsafe { LLVMGetCurrentDebugLocation2(self.0) };
        unsafe { LLVMPositionBuilderBefore(self.0, instruction.0) };
        unsafe { LLVMSetCurrentDebugLocation2(self.0, location) };
    }

    pub fn block(&self) -> Block {
        Block(unsafe { LLVMGetInsertBlock(self.0) })
    }

    pub fn locate(&self, location: Option<Location>) {
        unsafe { LLVMSetCurrentDebugLocation2(self.0, location.to_c()) }
    }

    /// Places a copy of an instruction, at the builder's source position.
    pub fn insert(&self, instruction: Value) -> Value {
        unsafe {
            LLVMInsertIntoBuilder(self.0, instruction.0);
            instruction.set_location(FromC::from_c(LLVMGetCurrentDebugLocation2(self.0)));
        }
        instruction
    }

    emit! {
        named: fn binary(opcode: Opcode, left: Value, right: Value) = LLVMBuildBinOp;
        named: fn negate(value: Value) = LLVMBuildFNeg;
        named: fn freeze(value: Value) = LLVMBuildFreeze;
        named: fn cast(opcode: Opcode, value: Value, ty: Type) = LLVMBuildCast;
        named: fn float_cast(value: Value, ty: Type) = LLVMBuildFPCast;
        named: fn int_cast(value: Value, ty: Type, is_signed: bool) = LLVMBuildIntCast2;
        named: fn compare_ints(predicate: LLVMIntPredicate, left: Value, right: Value) = LLVMBuildICmp;
        named: fn compare_floats(predicate: LLVMRealPredicate, left: Value, right: Value) = LLVMBuildFCmp;
        named: fn select(condition: Value, yes: Value, no: Value) = LLVMBuildSelect;
        named: fn phi(ty: Type) = LLVMBuildPhi;
        named: fn extract(aggregate: Value, index: u32) = LLVMBuildExtractValue;
        named: fn insert_member(aggregate: Value, member: Value, index: u32) = LLVMBuildInsertValue;
        named: fn extract_lane(vector: Value, lane: Value) = LLVMBuildExtractElement;
        named: fn insert_lane(vector: Value, element: Value, lane: Value) = LLVMBuildInsertElement;
        named: fn alloca(ty: Type) = LLVMBuildAlloca;
        named: fn load(ty: Type, address: Value) = LLVMBuildLoad2;
        : fn store(value: Value, address: Value) = LLVMBuildStore;
        : fn copy(to: Value, to_align: u32, from: Value, from_align: u32, size: Value) = LLVMBuildMemMove;
        : fn fill(to: Value, byte: Value, size: Value, align: u32) = LLVMBuildMemSet;
        : fn jump(target: Block) = LLVMBuildBr;
        : fn branch(condition: Value, yes: Block, no: Block) = LLVMBuildCondBr;
        : fn switch(value: Value, default: Block, cases: u32) = LLVMBuildSwitch;
        : fn ret(value: Option<Value>) = LLVMBuildRet;
        : fn resume(exception: Value) = LLVMBuildResume;
        : fn unreachable() = LLVMBuildUnreachable;
    }

    pub fn add_atomically(&self, address: Value, term: Value) -> Value {
        let (add, order) = (
            llvm_sys::LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpFAdd,
            llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic,
        );
        Value(unsafe { LLVMBuildAtomicRMW(self.0, add, address.0, term.0, order, 0) })
    }

    /// Between floats, or between integers and pointers.
    pub fn convert(&self, value: Value, ty: Type, is_signed: bool) -> Value {
        match value.ty() {
            given if given == ty => value,
            given if given.is_float() => self.float_cast(value, ty),
            given if given.is_integer() && ty.is_integer() && ty.bits() == 1 => {
                self.compare_ints(LLVMIntPredicate::LLVMIntNE, value, given.zero())
            }
            given if given.is_integer() && ty.is_integer() => self.int_cast(value, ty, is_signed),
            given if given.is_integer() => self.cast(Opcode::LLVMIntToPtr, value, ty),
            _ if ty.is_integer() => self.cast(Opcode::LLVMPtrToInt, value, ty),
            _ => self.cast(Opcode::LLVMAddrSpaceCast, value, ty),
        }
    }

    /// Cuts the block before `next`, and moves to the end of its open first half. Returns the second.
    pub fn open_before(&self, next: Value) -> Block {
        let (first, second) = (next.block(), next.split_before());
        first.terminator().erase();
        self.move_to(first);
        second
    }

    /// Emits code before `next` that only runs under the condition.
    pub fn only_if(&self, next: Value, condition: Value, emit: impl FnOnce()) {
        let (after, body) = (self.open_before(next), self.block().function().add_block());
        self.branch(condition, body, after);
        self.move_to(body);
        emit();
        self.jump(after);
        self.move_before(next);
    }

    /// Emits `for (at = start; more(at); at = step(at))` before `next`.
    pub fn repeat_before(
        &self,
        next: Value,
        start: Value,
        more: impl FnOnce(Value) -> Value,
        step: impl FnOnce(Value) -> Value,
    ) {
        let (after, before) = (self.open_before(next), self.block());
        let [header, body] = [(); 2].map(|()| before.function().add_block());
        self.jump(header);
        self.move_to(header);
        let at = self.phi(start.ty());
        at.add_incoming(before, start);
        self.branch(more(at), body, after);
        self.move_to(body);
        at.add_incoming(body, step(at));
        self.jump(header);
        self.move_before(next);
    }

    pub fn merge(&self, incoming: [(Block, Value); 2]) -> Value {
        let phi = self.phi(incoming[0].1.ty());
        incoming.into_iter().for_each(|(block, value)| phi.add_incoming(block, value));
        phi
    }

    /// The address `index` elements after `base`, within the same object.
    pub fn index(&self, element: Type, base: Value, mut index: Value) -> Value {
        Value(unsafe { LLVMBuildInBoundsGEP2(self.0, element.0, base.0, &mut index.0, 1, UNNAMED) })
    }

    pub fn offset(&self, base: Value, bytes: u64) -> Value {
        let [byte, word] =
            [8, 64].map(|bits| Type(unsafe { LLVMIntTypeInContext(LLVMGetValueContext(base.0), bits) }));
        self.index(byte, base, word.int(bytes.into()))
    }

    pub fn call_as(&self, ty: Type, callee: Value, arguments: &[Value]) -> Value {
        let (arguments, count) = array(arguments);
        Value(unsafe { LLVMBuildCall2(self.0, ty.0, callee.0, arguments, count, UNNAMED) })
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        self.call_as(function.value_type(), function, arguments)
    }

    pub fn invoke(&self, function: Value, arguments: &[Value], normal: Block, pad: Block) -> Value {
        let (arguments, count) = array(arguments);
        Value(unsafe {
            LLVMBuildInvoke2(
                self.0,
                function.value_type().0,
                function.0,
                arguments,
                count,
                normal.0,
                pad.0,
                UNNAMED,
            )
        })
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.0) }
    }
}
