//! The module, with its context and its data layout.

use crate::{FromC, Linkage, Type, Value, array, c_string, forward, handle, shim, text};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use std::borrow::Cow;

handle!(Module(LLVMModuleRef));

// SAFETY: the thread that lends the module waits until it comes back.
unsafe impl Send for Module {}

// SAFETY, throughout: strings and arrays are as long as their counts say, and LLVM copies them.
impl Module {
    forward! {
        fn forget_positions() = shim::ecc_forget_positions;
        /// The host prints those of `-Rpass=enzyme`.
        fn wants_remarks() -> bool = shim::ecc_wants_remarks;
        /// It is for a GPU.
        fn is_device() -> bool = shim::ecc_is_device;
        fn is_amd() -> bool = shim::ecc_is_amd;
        /// Has a module for AMD keep its variables in the flat address space, until `use_own_memory`. Others stay as they are.
        fn use_flat_memory() = shim::ecc_use_flat_memory;
        fn use_own_memory() = shim::ecc_use_own_memory;
    }

    pub fn borrow(module: &inkwell::module::Module) -> Module {
        Module(module.as_mut_ptr())
    }

    /// Has the host report an error without a place, and fail.
    pub fn fail(self, message: &str) {
        unsafe { shim::ecc_fail(self.0, c_string(message).as_ptr()) }
    }

    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetModuleContext(self.0) }
    }

    fn layout(self) -> LLVMTargetDataRef {
        unsafe { LLVMGetModuleDataLayout(self.0) }
    }

    /// The distance between neighbours in an array.
    pub fn size_of(self, ty: Type) -> u64 {
        if ty.is_sized() { unsafe { LLVMABISizeOfType(self.layout(), ty.0) } } else { 0 }
    }

    pub fn align_of(self, ty: Type) -> u64 {
        unsafe { LLVMABIAlignmentOfType(self.layout(), ty.0) }.into()
    }

    pub fn offset_of(self, record: Type, field: u32) -> u64 {
        unsafe { LLVMOffsetOfElement(self.layout(), record.0, field) }
    }

    pub fn void(self) -> Type {
        Type(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    pub fn int(self, bits: u32) -> Type {
        Type(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    pub fn word(self, number: u64) -> Value {
        self.int(64).int(number.into())
    }

    pub fn pointer(self, address_space: u32) -> Type {
        Type(unsafe { LLVMPointerTypeInContext(self.context(), address_space) })
    }

    pub fn float(self, kind: enzyme_cc_ir::FloatKind) -> Type {
        use enzyme_cc_ir::FloatKind::*;
        let make = match kind {
            Half => LLVMHalfTypeInContext,
            BFloat => LLVMBFloatTypeInContext,
            Single => LLVMFloatTypeInContext,
            Double => LLVMDoubleTypeInContext,
            X87 => LLVMX86FP80TypeInContext,
            Quad => LLVMFP128TypeInContext,
        };
        Type(unsafe { make(self.context()) })
    }

    pub fn record(self, fields: &[Type]) -> Type {
        self.record_with(fields, false)
    }

    pub fn record_with(self, fields: &[Type], is_packed: bool) -> Type {
        let (fields, count) = array(fields);
        Type(unsafe { LLVMStructTypeInContext(self.context(), fields, count, is_packed.into()) })
    }

    /// A union whose storage is so many words.
    pub fn union_of_words(self, count: u64) -> Type {
        let name = c_string(&format!("union.words{count}"));
        let known = FromC::from_c(unsafe { LLVMGetTypeByName2(self.context(), name.as_ptr()) });
        Option::unwrap_or_else(known, || unsafe {
            let union = LLVMStructCreateNamed(self.context(), name.as_ptr());
            LLVMStructSetBody(union, &mut self.int(64).array(count).0, 1, 0);
            Type(union)
        })
    }

    pub fn functions(self) -> impl Iterator<Item = Value> {
        let first = FromC::from_c(unsafe { LLVMGetFirstFunction(self.0) });
        std::iter::successors(first, |function: &Value| {
            FromC::from_c(unsafe { LLVMGetNextFunction(function.0) })
        })
    }

    pub fn variables(self) -> impl Iterator<Item = Value> {
        let first = FromC::from_c(unsafe { LLVMGetFirstGlobal(self.0) });
        std::iter::successors(first, |variable: &Value| {
            FromC::from_c(unsafe { LLVMGetNextGlobal(variable.0) })
        })
    }

    /// Functions, variables and aliases.
    pub fn globals(self) -> impl Iterator<Item = Value> {
        let first = FromC::from_c(unsafe { LLVMGetFirstGlobalAlias(self.0) });
        let aliases = std::iter::successors(first, |alias: &Value| {
            FromC::from_c(unsafe { LLVMGetNextGlobalAlias(alias.0) })
        });
        self.functions().chain(self.variables()).chain(aliases)
    }

    pub fn global(self, name: &str) -> Option<Value> {
        let alias =
            || FromC::from_c(unsafe { LLVMGetNamedGlobalAlias(self.0, name.as_ptr().cast(), name.len()) });
        self.function(name).or_else(|| self.variable(name)).or_else(alias)
    }

    pub fn function(self, name: &str) -> Option<Value> {
        FromC::from_c(unsafe { LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len()) })
    }

    pub fn variable(self, name: &str) -> Option<Value> {
        FromC::from_c(unsafe { LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len()) })
    }

    pub fn add_function(self, name: &str, ty: Type, linkage: Linkage) -> Value {
        let function = Value(unsafe { LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0) });
        function.set_linkage(linkage);
        function
    }

    /// The library's function of this name. A private one of the user's gives way.
    pub fn declare(self, name: &str, ty: Type) -> Value {
        match self.function(name).or_else(|| self.variable(name)) {
            Some(private) if private.linkage() == Linkage::LLVMInternalLinkage => {
                private.set_name(&format!("{name}.own"))
            }
            Some(existing) => return existing,
            None => {}
        }
        self.add_function(name, ty, Linkage::LLVMExternalLinkage)
    }

    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Value {
        let (overloads, count) = array(overloads);
        unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert!(id != 0, "LLVM has no {name}");
            Value(LLVMGetIntrinsicDeclaration(self.0, id, overloads, count as usize))
        }
    }

    /// It starts out private.
    pub fn add_constant(self, name: &str, content: Value) -> Value {
        let variable = Value(unsafe { LLVMAddGlobal(self.0, content.ty().0, c_string(name).as_ptr()) });
        variable.set_initializer(Some(content));
        variable.set_linkage(Linkage::LLVMPrivateLinkage);
        variable.set_read_only(true);
        variable
    }

    /// A private variable of the same type and address space, without contents.
    pub fn add_variable_like(self, model: Value, role: &str) -> Value {
        let (ty, name) = (model.value_type(), format!("{}.{role}", model.name()));
        let variable = self.add_variable_in(model.ty().address_space(), &name, ty);
        variable.set_initializer(Some(ty.undefined()));
        variable.set_linkage(Linkage::LLVMInternalLinkage);
        variable.set_align(model.align());
        variable
    }

    /// A declaration.
    pub fn add_variable_in(self, address_space: u32, name: &str, ty: Type) -> Value {
        Value(unsafe { LLVMAddGlobalInAddressSpace(self.0, ty.0, c_string(name).as_ptr(), address_space) })
    }

    /// Zero if the module has no such flag.
    pub fn flag(self, name: &str) -> u64 {
        unsafe { shim::ecc_flag(self.0, c_string(name).as_ptr()) }
    }

    pub fn source_name(self) -> Cow<'static, str> {
        let mut size = 0;
        unsafe { text(LLVMGetSourceFileName(self.0, &mut size), size) }
    }

    pub fn set_source_name(self, name: &str) {
        unsafe { LLVMSetSourceFileName(self.0, name.as_ptr().cast(), name.len()) }
    }

    /// A private variable that starts as zeros.
    pub fn add_variable(self, name: &str, ty: Type) -> Value {
        let variable = self.add_constant(name, ty.zero());
        variable.set_read_only(false);
        variable
    }

    /// No pass may remove these globals, or change their types or their parameters.
    pub fn keep(self, globals: &[Value]) {
        let (start, count) = array(globals);
        if count > 0 {
            unsafe { shim::ecc_keep(self.0, start, count) }
        }
    }

    /// Its code is made for a shared library.
    pub fn is_for_library(self) -> bool {
        self.flag("PIC Level") > 0 && self.flag("PIE Level") == 0
    }

    /// The array of its bytes, with a zero after them.
    pub fn text(self, content: &str) -> Value {
        Value(unsafe { LLVMConstStringInContext2(self.context(), content.as_ptr().cast(), content.len(), 0) })
    }

    pub fn string(self, content: &str) -> Value {
        let variable = self.add_constant("enzyme.message", self.text(content));
        variable.allow_copies();
        variable
    }

    pub fn metadata_kind(self, name: &str) -> u32 {
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    pub fn metadata_string(self, text: &str) -> Value {
        unsafe {
            Value(LLVMMetadataAsValue(
                self.context(),
                LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len()),
            ))
        }
    }

    pub fn constant_record(self, members: &[Value]) -> Value {
        let (members, count) = array(members);
        Value(unsafe { LLVMConstStructInContext(self.context(), members, count, 0) })
    }

    pub fn metadata_node(self, nodes: &[Value]) -> Value {
        unsafe {
            let mut nodes: Vec<_> = nodes.iter().map(|node| LLVMValueAsMetadata(node.0)).collect();
            Value(LLVMMetadataAsValue(
                self.context(),
                LLVMMDNodeInContext2(self.context(), nodes.as_mut_ptr(), nodes.len()),
            ))
        }
    }

    /// A node that is unlike any other, because it starts with itself.
    pub fn distinct_metadata_node(self, nodes: &[Value]) -> Value {
        use llvm_sys::debuginfo::*;
        unsafe {
            let itself = LLVMTemporaryMDNode(self.context(), std::ptr::null_mut(), 0);
            let mut nodes: Vec<_> =
                [itself].into_iter().chain(nodes.iter().map(|node| LLVMValueAsMetadata(node.0))).collect();
            let node = LLVMMDNodeInContext2(self.context(), nodes.as_mut_ptr(), nodes.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            Value(LLVMMetadataAsValue(self.context(), node))
        }
    }

    /// Returns whether the bitcode could be read.
    pub fn link_library(self, bitcode: &[u8]) -> bool {
        unsafe { shim::ecc_link_library(self.0, bitcode.as_ptr(), bitcode.len()) }
    }

    /// Returns whether the bitcode is for the module's architecture.
    pub fn link_runtime(self, bitcode: &[u8]) -> bool {
        unsafe { shim::ecc_link_runtime(self.0, bitcode.as_ptr(), bitcode.len()) }
    }
}
