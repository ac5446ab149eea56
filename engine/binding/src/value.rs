//! Values: constants, globals, instructions and metadata.

use crate::{Block, Location, Opcode, Type, array, forward, handle, shim, take_message, text};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use std::borrow::Cow;

handle!(Value(LLVMValueRef));

impl Value {
    forward! {
        fn ty() -> Type = LLVMTypeOf;
        fn replace_with(other: Value) = LLVMReplaceAllUsesWith;
        fn operand(index: u32) -> Value = LLVMGetOperand;
        fn set_operand(index: u32, value: Value) = LLVMSetOperand;

        fn is_constant() -> bool = LLVMIsAConstant;
        fn is_function() -> bool = LLVMIsAFunction;
        fn is_variable() -> bool = LLVMIsAGlobalVariable;
        fn is_alias() -> bool = LLVMIsAGlobalAlias;
        fn is_global() -> bool = LLVMIsAGlobalValue;
        fn is_instruction() -> bool = LLVMIsAInstruction;
        fn is_assembly() -> bool = LLVMIsAInlineAsm;
        fn is_undefined() -> bool = LLVMIsAUndefValue;
        fn is_zero() -> bool = LLVMIsNull;
        fn is_metadata_node() -> bool = LLVMIsAMDNode;
        fn aggregate_element(index: u32) -> Option<Value> = LLVMGetAggregateElement;
        fn drop_dead_constant_users() = shim::ecc_drop_dead_constant_users;

        fn block() -> Block = LLVMGetInstructionParent;
        fn next() -> Option<Value> = LLVMGetNextInstruction;
        fn previous() -> Option<Value> = LLVMGetPreviousInstruction;
        fn erase() = LLVMInstructionEraseFromParent;
        /// The copy stands in no block.
        fn copy() -> Value = LLVMInstructionClone;
        fn location() -> Option<Location> = llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
        fn set_location(location: Option<Location>) = llvm_sys::debuginfo::LLVMInstructionSetDebugLoc;
        fn metadata(kind: u32) -> Option<Value> = LLVMGetMetadata;
        fn set_metadata(kind: u32, node: Option<Value>) = LLVMSetMetadata;
        fn may_read() -> bool = shim::ecc_may_read;
        fn may_write() -> bool = shim::ecc_may_write;
        fn has_side_effects() -> bool = shim::ecc_has_side_effects;
        fn align() -> u32 = LLVMGetAlignment;
        fn set_align(bytes: u32) = LLVMSetAlignment;
        fn has_no_signed_wrap() -> bool = LLVMGetNSW;
        fn has_no_unsigned_wrap() -> bool = LLVMGetNUW;
        fn is_never_negative() -> bool = LLVMGetNNeg;
        fn is_volatile() -> bool = LLVMGetVolatile;
        fn is_atomic() -> bool = LLVMIsAtomic;
        fn atomic_operation() -> llvm_sys::LLVMAtomicRMWBinOp = LLVMGetAtomicRMWBinOp;
        fn allocated_type() -> Type = LLVMGetAllocatedType;
        fn indexed_type() -> Type = LLVMGetGEPSourceElementType;
        fn set_wrap_flags(flags: u32) = LLVMGEPSetNoWrapFlags;
        fn float_predicate() -> llvm_sys::LLVMRealPredicate = LLVMGetFCmpPredicate;
        fn int_predicate() -> llvm_sys::LLVMIntPredicate = LLVMGetICmpPredicate;
        fn set_fast_math(flags: u32) = LLVMSetFastMathFlags;
        fn clause_count() -> u32 = LLVMGetNumClauses;
        fn is_conditional() -> bool = LLVMIsConditional;
        fn condition() -> Value = LLVMGetCondition;
        fn set_condition(condition: Value) = LLVMSetCondition;
        /// Moves it and all that follows to a new block, to which the old one jumps.
        fn split_before() -> Block = shim::ecc_split_before;
        fn successor(index: u32) -> Block = LLVMGetSuccessor;
        fn set_successor(index: u32, block: Block) = LLVMSetSuccessor;
        /// The value that leads to a switch's successor, from the second on.
        fn case(successor: u32) -> Value = LLVMGetSwitchCaseValue;
        fn add_case(value: Value, target: Block) = LLVMAddCase;

        fn callee() -> Value = LLVMGetCalledValue;
        fn called_type() -> Type = LLVMGetCalledFunctionType;
        fn argument_count() -> u32 = LLVMGetNumArgOperands;
        fn set_callee(function: Value) = shim::ecc_set_callee;
        fn set_tail_call(is_tail: bool) = LLVMSetTailCall;
        fn set_calling_convention(convention: u32) = LLVMSetInstructionCallConv;
        /// Returns the plain call that takes the place of an `invoke`.
        fn without_unwinding() -> Value = shim::ecc_without_unwinding;
        /// Where the condition holds, calls that function in place of the pointer, with one more argument.
        fn call_instead(condition: Value, function: Value, last: Value) = shim::ecc_call_instead;
        /// The instruction that runs first once the call has returned, and only then.
        fn continuation() -> Value = shim::ecc_continuation;
        fn call_directly_if_callee_is(function: Value) = shim::ecc_promote_call;
        fn inline() -> bool = shim::ecc_inline;
    }

    pub fn name(self) -> Cow<'static, str> {
        let mut size = 0;
        // SAFETY: the name lives as long as the value does.
        unsafe { text(LLVMGetValueName2(self.0, &mut size), size) }
    }

    pub fn set_name(self, name: &str) {
        // SAFETY: LLVM copies the bytes.
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn print(self) -> String {
        // SAFETY: LLVM allocates the string for us.
        unsafe { take_message(LLVMPrintValueToString(self.0)) }
    }

    /// The text and the constraints of inline assembly.
    pub fn assembly(self) -> [Cow<'static, str>; 2] {
        [LLVMGetInlineAsmAsmString, LLVMGetInlineAsmConstraintString].map(|part| {
            let mut size = 0;
            // SAFETY: it is inline assembly, whose strings the context owns.
            unsafe { text(part(self.0, &mut size), size) }
        })
    }

    pub fn is_in_intel_syntax(self) -> bool {
        // SAFETY: it is inline assembly.
        unsafe {
            LLVMGetInlineAsmDialect(self.0) == llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectIntel
        }
    }

    /// That of an instruction or of a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        // SAFETY: each function is called on the kind that it needs.
        unsafe {
            if self.is_instruction() {
                Some(LLVMGetInstructionOpcode(self.0))
            } else {
                (!LLVMIsAConstantExpr(self.0).is_null()).then(|| LLVMGetConstOpcode(self.0))
            }
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke))
    }

    /// The function that a call names, through any alias that cannot be replaced.
    pub fn called_function(self) -> Option<Value> {
        let mut callee = self.is_call().then(|| self.callee())?;
        while callee.is_alias() && !callee.is_interposable() {
            callee = callee.aliasee();
        }
        callee.is_function().then_some(callee)
    }

    /// Whether it calls a function whose name starts so.
    pub fn calls_name_starting(self, start: &str) -> bool {
        self.called_function().is_some_and(|callee| callee.name().starts_with(start))
    }

    pub fn operands(self) -> impl Iterator<Item = Value> + Clone {
        // SAFETY: it is a user or a metadata node.
        (0..unsafe { LLVMGetNumOperands(self.0) } as u32).map(move |index| self.operand(index))
    }

    pub fn arguments(self) -> impl Iterator<Item = Value> + Clone {
        self.operands().take(self.argument_count() as usize)
    }

    pub fn users(self) -> Vec<Value> {
        // SAFETY: the list is not changed while it is read.
        unsafe {
            let non_null = |used: llvm_sys::prelude::LLVMUseRef| (!used.is_null()).then_some(used);
            let uses = std::iter::successors(non_null(LLVMGetFirstUse(self.0)), |&used| {
                non_null(LLVMGetNextUse(used))
            });
            uses.map(|used| Value(LLVMGetUser(used))).collect()
        }
    }

    /// The first instruction that can use its result.
    pub fn follower(self) -> Value {
        if self.is_call() {
            return self.continuation();
        }
        let mut later = std::iter::successors(self.next(), |it| it.next());
        later
            .find(|it| !it.is(Opcode::LLVMPHI) && !it.is(Opcode::LLVMLandingPad))
            .expect("a block ends in a terminator")
    }

    /// Gives its users what `make` computes from it.
    pub fn wrap(self, make: impl FnOnce() -> Value) {
        let users = self.users();
        let wrapped = make();
        for user in users {
            for (index, _) in (0..).zip(user.operands()).filter(|(_, operand)| *operand == self) {
                user.set_operand(index, wrapped);
            }
        }
    }

    pub fn is_used(self) -> bool {
        // SAFETY: see the crate's comment.
        !unsafe { LLVMGetFirstUse(self.0) }.is_null()
    }

    /// The value of an integer constant of at most 128 bits.
    pub fn as_int(self) -> Option<u128> {
        // SAFETY: each function is called on an integer constant, and of at most 64 bits where it needs that.
        unsafe {
            if LLVMIsAConstantInt(self.0).is_null() || !self.ty().is_integer() {
                return None;
            }
            if self.ty().bits() <= 64 {
                return Some(LLVMConstIntGetZExtValue(self.0).into());
            }
        }
        let digits = self.print();
        let number = digits.rsplit(' ').next()?.parse::<i128>().ok().filter(|_| self.ty().bits() <= 128)?;
        Some(number as u128 & (u128::MAX >> (128 - self.ty().bits())))
    }

    pub fn as_signed(self) -> Option<i64> {
        let unused = 128_u32.checked_sub(self.as_int().map(|_| self.ty().bits())?)?;
        Some(((self.as_int()? << unused) as i128 >> unused) as i64)
    }

    /// The value of a scalar float constant that a double holds exactly.
    pub fn as_float(self) -> Option<f64> {
        let mut inexact = 0;
        // SAFETY: it is checked to be a float constant.
        let number = unsafe {
            (!LLVMIsAConstantFP(self.0).is_null() && self.ty().is_float())
                .then(|| LLVMConstRealGetDouble(self.0, &mut inexact))
        };
        number.filter(|number| inexact == 0 && !number.is_nan())
    }

    pub fn as_metadata_string(self) -> Option<Cow<'static, str>> {
        let mut size = 0;
        // SAFETY: LLVM answers null for anything else, and the context owns the string.
        unsafe {
            Some(LLVMGetMDString(self.0, &mut size))
                .filter(|start| !start.is_null())
                .map(|start| text(start, size as usize))
        }
    }

    pub fn vector(lanes: &[Value]) -> Value {
        let (lanes, count) = array(lanes);
        // SAFETY: the array is as long as its count says.
        Value(unsafe { LLVMConstVector(lanes, count) })
    }

    pub fn successors(self) -> impl Iterator<Item = Block> {
        // SAFETY: it is a terminator.
        (0..unsafe { LLVMGetNumSuccessors(self.0) }).map(move |index| self.successor(index))
    }

    pub fn incoming(self) -> impl Iterator<Item = (Block, Value)> {
        // SAFETY: it is a phi.
        unsafe {
            (0..LLVMCountIncoming(self.0))
                .map(move |index| (Block(LLVMGetIncomingBlock(self.0, index)), self.operand(index)))
        }
    }

    /// For a load or a store. It orders nothing.
    pub fn make_volatile_and_atomic(self) {
        // SAFETY: see the crate's comment.
        unsafe {
            LLVMSetVolatile(self.0, 1);
            LLVMSetOrdering(self.0, llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic);
        }
    }

    pub fn array_of(element: Type, members: &[Value]) -> Value {
        let (members, count) = array(members);
        // SAFETY: the array is as long as its count says.
        Value(unsafe { LLVMConstArray2(element.0, members, count.into()) })
    }

    pub fn add_incoming(self, mut block: Block, mut value: Value) {
        // SAFETY: it is a phi, and each array has one element.
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut block.0, 1) }
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    pub fn path(self) -> Vec<u32> {
        // SAFETY: the array is as long as its count says.
        unsafe {
            std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize).to_vec()
        }
    }

    pub fn shuffle_mask(self) -> Vec<Option<u32>> {
        // SAFETY: it is a shuffle.
        unsafe {
            (0..LLVMGetNumMaskElements(self.0))
                .map(|lane| u32::try_from(LLVMGetMaskValue(self.0, lane)).ok())
                .collect()
        }
    }

    /// Sums of derivatives may be taken in any order and fused with products, and the sign of their zeros
    /// means nothing.
    pub fn relaxed(self) -> Value {
        use llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReassoc, LLVMFastMathNoSignedZeros};
        let reorder = if self.is(Opcode::LLVMFAdd) { LLVMFastMathAllowReassoc } else { 0 };
        if self.is_instruction() {
            self.set_fast_math(reorder | LLVMFastMathNoSignedZeros | LLVMFastMathAllowContract);
        }
        self
    }

    /// Erases an instruction, and gives its users, if it has any, the other value.
    pub fn erase_in_favour_of(self, other: Value) {
        if self.is_used() {
            self.replace_with(other);
        }
        self.erase();
    }

    pub fn erase_call(self) {
        self.without_unwinding().erase();
    }

    /// Erases a call, and leaves zero for its result.
    pub fn discard_call(self) {
        if !self.ty().is_void() {
            self.replace_with(self.ty().zero());
        }
        self.erase_call();
    }

    /// Whether the instruction is an atomic one that is more than relaxed, or a fence.
    pub fn orders_threads(self) -> bool {
        use llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
        let ordering = match self.is(Opcode::LLVMAtomicCmpXchg) {
            true => LLVMGetCmpXchgSuccessOrdering,
            false => LLVMGetOrdering,
        };
        // SAFETY: each atomic instruction has the ordering that is asked for.
        self.is_atomic() && unsafe { ordering(self.0) } as u32 > LLVMAtomicOrderingMonotonic as u32
    }
}
