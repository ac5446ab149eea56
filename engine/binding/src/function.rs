//! Functions and their blocks.

use crate::{Location, Opcode, Type, Value, forward, handle, shim};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

handle!(Block(LLVMBasicBlockRef));

/// The attributes that say how a function is compiled.
const INHERITED: &[&str] = &[
    "nounwind",
    "convergent",
    "uwtable",
    "mustprogress",
    "strictfp",
    "optsize",
    "minsize",
    "ssp",
    "sspstrong",
    "sspreq",
    "null_pointer_is_valid",
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_thread",
    "noredzone",
    "noimplicitfloat",
];

impl Block {
    forward! {
        fn function() -> Value = LLVMGetBasicBlockParent;
        fn terminator() -> Value = LLVMGetBasicBlockTerminator;
        fn first() -> Option<Value> = LLVMGetFirstInstruction;
        fn move_before(other: Block) = LLVMMoveBasicBlockBefore;
        fn next() -> Option<Block> = LLVMGetNextBasicBlock;
    }

    /// The instructions that lead here.
    pub fn users(self) -> Vec<Value> {
        // SAFETY: a block is a value.
        Value(unsafe { LLVMBasicBlockAsValue(self.0) }).users()
    }

    pub fn landing_pad(self) -> Value {
        self.instructions()
            .find(|instruction| instruction.is(Opcode::LLVMLandingPad))
            .expect("an invoke unwinds to a pad")
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first(), |instruction| instruction.next())
    }
}

impl Value {
    forward! {
        fn first_block() -> Option<Block> = LLVMGetFirstBasicBlock;
        fn parameter(index: u32) -> Value = LLVMGetParam;
        fn parameter_count() -> u32 = LLVMCountParams;
        fn calling_convention() -> u32 = LLVMGetFunctionCallConv;
        fn set_function_convention(convention: u32) = LLVMSetFunctionCallConv;
        fn has_personality() -> bool = LLVMHasPersonalityFn;
        fn personality() -> Value = LLVMGetPersonalityFn;
        fn set_personality(function: Value) = LLVMSetPersonalityFn;
        /// The copy is internal, and describes no variables to a debugger.
        fn clone_function() -> Value = shim::ecc_clone_function;
        /// Returns a function that takes a pointer in place of the variable arguments. This one is gone afterwards.
        fn replace_dots() -> Value = shim::ecc_replace_dots;
        /// Moves another function's block to its end. Records of variables for a debugger are dropped.
        fn take_block(block: Block) = shim::ecc_take_block;
        fn delete_body() = shim::ecc_delete_body;
        fn expose_unwinding() = shim::ecc_expose_unwinding;
        fn expand_constants() = shim::ecc_expand_constants;
        fn expand_computed_gotos() = shim::ecc_expand_computed_gotos;
        fn cut_long_blocks(longest: u32) = shim::ecc_cut_long_blocks;
        fn remove_unreachable_blocks() = shim::ecc_remove_unreachable_blocks;
        fn describe(near: Location) = shim::ecc_describe;
        fn relocate(location: Option<Location>) -> Option<Location> = shim::ecc_relocate;
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> + Clone {
        (0..self.parameter_count()).map(move |index| self.parameter(index))
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        std::iter::successors(self.first_block(), |block| block.next())
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The calls that it holds now, so that it can be changed while they are visited.
    pub fn calls(self) -> Vec<Value> {
        self.instructions().filter(|instruction| instruction.is_call()).collect()
    }

    pub fn add_block(self) -> Block {
        // SAFETY: it is a function.
        Block(unsafe { LLVMAppendBasicBlockInContext(LLVMGetValueContext(self.0), self.0, c"".as_ptr()) })
    }

    /// The type that a function or a call returns through its first argument, if it does.
    pub fn result_in_memory(self) -> Option<Type> {
        self.parameter_attributes(0).type_of("sret")
    }

    /// Gives a new function the code generation settings of an old one.
    pub fn inherit(self, from: Value) {
        self.attributes().copy_strings_from(from.attributes());
        self.attributes().copy_from(from.attributes(), INHERITED);
    }

    /// Makes a call pass its arguments as the function takes them.
    pub fn take_convention_of(self, function: Value) {
        self.set_calling_convention(function.calling_convention());
        for index in 0..function.parameter_count() {
            let names = ["byval", "sret", "align", "zeroext", "signext", "inreg", "nest"];
            self.parameter_attributes(index).copy_from(function.parameter_attributes(index), &names);
        }
    }

    pub fn is_malformed(self) -> bool {
        use llvm_sys::analysis::*;
        // SAFETY: it is a function.
        unsafe { LLVMVerifyFunction(self.0, LLVMVerifierFailureAction::LLVMPrintMessageAction) != 0 }
    }
}
