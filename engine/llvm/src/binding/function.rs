//! Functions, blocks, attributes, and the passes and analyses that we run ourselves.

use super::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::c_void;

handle!(Block(LLVMBasicBlockRef));
handle!(Attribute(LLVMAttributeRef));

impl Block {
    forward! {
        fn function() -> Value = LLVMGetBasicBlockParent;
        fn terminator() -> Value = LLVMGetBasicBlockTerminator;
        fn first() -> Option<Value> = LLVMGetFirstInstruction;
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
        /// The function is gone afterwards.
        fn replace_dots() -> Value = shim::ecc_replace_dots;
        /// No pass may change its parameters, or remove it.
        fn keep_signature() = shim::ecc_keep_signature;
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

    /// The attributes of a function or a call as a whole.
    pub fn attributes(self) -> AttributeSite {
        AttributeSite { owner: self, index: llvm_sys::LLVMAttributeFunctionIndex }
    }

    pub fn result_attributes(self) -> AttributeSite {
        AttributeSite { owner: self, index: llvm_sys::LLVMAttributeReturnIndex }
    }

    pub fn parameter_attributes(self, index: u32) -> AttributeSite {
        AttributeSite { owner: self, index: index + 1 }
    }

    /// The type that a function or a call returns through its first argument, if it does.
    pub fn result_in_memory(self) -> Option<Type> {
        self.parameter_attributes(0).type_of("sret")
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

/// A place where a function or a call has attributes.
#[derive(Clone, Copy)]
pub struct AttributeSite {
    owner: Value,
    index: u32,
}

fn attribute_kind(name: &str) -> u32 {
    // SAFETY: LLVM only reads the bytes.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

// SAFETY, throughout: each function is called on the kind of owner and of attribute that it needs.
impl AttributeSite {
    fn get(self, name: &str) -> Option<Attribute> {
        let get =
            if self.owner.is_function() { LLVMGetEnumAttributeAtIndex } else { LLVMGetCallSiteEnumAttribute };
        FromC::from_c(unsafe { get(self.owner.0, self.index, attribute_kind(name)) })
    }

    fn insert(self, attribute: Attribute) {
        let add = if self.owner.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        unsafe { add(self.owner.0, self.index, attribute.0) }
    }

    pub fn has(self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The type that `byval` or `sret` names.
    pub fn type_of(self, name: &str) -> Option<Type> {
        self.get(name).map(|attribute| Type(unsafe { LLVMGetTypeAttributeValue(attribute.0) }))
    }

    /// The value of a string attribute.
    pub fn string(self, key: &str) -> Option<Cow<'static, str>> {
        let get = if self.owner.is_function() {
            LLVMGetStringAttributeAtIndex
        } else {
            LLVMGetCallSiteStringAttribute
        };
        let mut size = 0;
        unsafe {
            let attribute = get(self.owner.0, self.index, key.as_ptr().cast(), key.len() as u32);
            (!attribute.is_null())
                .then(|| text(LLVMGetStringAttributeValue(attribute, &mut size), size as usize))
        }
    }

    pub fn set_string(self, key: &str, value: &str) {
        let [(key, key_size), (value, size)] =
            [key, value].map(|text| (text.as_ptr().cast(), text.len() as u32));
        self.insert(Attribute(unsafe {
            LLVMCreateStringAttribute(LLVMGetValueContext(self.owner.0), key, key_size, value, size)
        }));
    }

    /// Adds attributes whose number is zero or absent. That makes `memory` say "none".
    pub fn add(self, names: &[&str]) {
        names.iter().for_each(|name| self.add_with(name, 0));
    }

    /// `memory(inaccessiblemem: readwrite)`: a call stays where it is, but hinders no other access.
    pub fn touch_only_hidden_memory(self) {
        self.add_with("memory", 0b1100);
    }

    fn add_with(self, name: &str, number: u64) {
        self.insert(Attribute(unsafe {
            LLVMCreateEnumAttribute(LLVMGetValueContext(self.owner.0), attribute_kind(name), number)
        }));
    }

    pub fn remove(self, names: &[&str]) {
        let remove = if self.owner.is_function() {
            LLVMRemoveEnumAttributeAtIndex
        } else {
            LLVMRemoveCallSiteEnumAttribute
        };
        names.iter().for_each(|name| unsafe { remove(self.owner.0, self.index, attribute_kind(name)) });
    }

    pub fn copy_from(self, other: AttributeSite, names: &[&str]) {
        names.iter().filter_map(|name| other.get(name)).for_each(|attribute| self.insert(attribute));
    }

    /// Copies all of a function's string attributes but those that describe an allocator.
    pub fn copy_strings_from(self, other: AttributeSite) {
        unsafe {
            let mut all =
                vec![std::ptr::null_mut(); LLVMGetAttributeCountAtIndex(other.owner.0, other.index) as usize];
            LLVMGetAttributesAtIndex(other.owner.0, other.index, all.as_mut_ptr());
            for attribute in all.into_iter().filter(|&attribute| LLVMIsStringAttribute(attribute) != 0) {
                let mut size = 0;
                if text(LLVMGetStringAttributeKind(attribute, &mut size), size as usize) != "alloc-family" {
                    self.insert(Attribute(attribute));
                }
            }
        }
    }
}

/// A pass manager of our own, so that neither the user's level nor the host's cached analyses matter.
pub struct Workshop(*mut c_void);

pub struct CountedLoop {
    pub preheader: Block,
    pub header: Block,
    pub repeats: Value,
}

// SAFETY, throughout: the shim's object lives until `drop`, and its analyses are forgotten before a
// function changes in any way but those that they are told of.
impl Workshop {
    pub fn new(strict_aliasing: bool) -> Workshop {
        Workshop(unsafe { shim::ecc_workshop_new(strict_aliasing) })
    }

    pub fn run(&self, function: Value, pipeline: &str) {
        unsafe { shim::ecc_run_passes(self.0, function.0, c_string(pipeline).as_ptr()) }
    }

    /// Asks for short loops to be unrolled, or only those that index a local array. Returns whether there are any.
    pub fn mark_short_loops(&self, function: Value, only_over_variables: bool) -> bool {
        unsafe { shim::ecc_mark_short_loops(self.0, function.0, only_over_variables) }
    }

    /// Emits the counts of loops into their preheaders. Call `forget` before the function changes.
    pub fn count_loops(&self, function: Value) -> Vec<CountedLoop> {
        unsafe extern "C" fn found(
            state: *mut c_void,
            preheader: LLVMBasicBlockRef,
            header: LLVMBasicBlockRef,
            count: LLVMValueRef,
        ) {
            let found =
                CountedLoop { preheader: Block(preheader), header: Block(header), repeats: Value(count) };
            unsafe { (*state.cast::<Vec<CountedLoop>>()).push(found) }
        }
        let mut loops = Vec::new();
        unsafe { shim::ecc_count_loops(self.0, function.0, (&raw mut loops).cast(), found) };
        loops
    }

    /// The least and the greatest value of an integer, and a number that it is a multiple of.
    pub fn range(&self, function: Value, integer: Value) -> [i64; 3] {
        let mut range = [0; 3];
        unsafe { shim::ecc_range(self.0, function.0, integer.0, range.as_mut_ptr()) };
        range
    }

    /// The greatest value of an integer, if it is never negative.
    pub fn greatest(&self, function: Value, integer: Value) -> Option<u64> {
        let [least, most, _] = self.range(function, integer);
        self.forget(function);
        (least >= 0).then_some(most as u64)
    }

    /// How often an instruction can run in one call of its function.
    pub fn most_runs(&self, instruction: Value) -> Option<u64> {
        Some(unsafe { shim::ecc_most_runs(self.0, instruction.0) }).filter(|&runs| runs > 0)
    }

    /// Call `forget` before the function changes.
    pub fn is_in_innermost_loop(&self, instruction: Value) -> bool {
        unsafe { shim::ecc_is_in_innermost_loop(self.0, instruction.0) }
    }

    pub fn forget(&self, function: Value) {
        unsafe { shim::ecc_forget_analyses(self.0, function.0) }
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        unsafe { shim::ecc_workshop_free(self.0) }
    }
}
