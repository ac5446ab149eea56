//! What functions, variables and aliases have in common.

use crate::{Linkage, Module, Type, Value, c_string, forward, shim};
use llvm_sys::core::*;
use llvm_sys::{LLVMUnnamedAddr, LLVMVisibility};

// SAFETY, throughout: each function is called on the kind of global that it needs.
impl Value {
    forward! {
        /// The type of a global variable's contents, or of a function.
        fn value_type() -> Type = LLVMGlobalGetValueType;
        fn module() -> Module = LLVMGetGlobalParent;
        fn is_declaration() -> bool = LLVMIsDeclaration;
        fn is_interposable() -> bool = shim::ecc_is_interposable;
        /// No other executable or library can interpose it.
        fn binds_locally() -> bool = shim::ecc_binds_locally;
        /// Direct calls keep their callee.
        fn replace_address_with(other: Value) = shim::ecc_replace_address;
        /// Afterwards no instruction uses it by way of a constant.
        fn expose_uses() = shim::ecc_expose_uses;
        fn linkage() -> Linkage = LLVMGetLinkage;
        fn set_linkage(linkage: Linkage) = LLVMSetLinkage;
        fn initializer() -> Option<Value> = LLVMGetInitializer;
        fn set_initializer(value: Option<Value>) = LLVMSetInitializer;
        fn is_read_only() -> bool = LLVMIsGlobalConstant;
        fn is_thread_local() -> bool = LLVMIsThreadLocal;
        fn aliasee() -> Value = LLVMAliasGetAliasee;
        fn set_read_only(is_read_only: bool) = LLVMSetGlobalConstant;
        /// Returns the declaration, which is a new global if this was an alias.
        fn make_declaration() -> Value = shim::ecc_make_declaration;
    }

    /// No other file can name it.
    pub fn is_private(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    /// Nothing in this module uses it, and no other module can rely on this copy.
    pub fn is_dead(self) -> bool {
        !self.is_used() && (self.is_private() || self.linkage() == Linkage::LLVMLinkOnceODRLinkage)
    }

    /// Gives it this linkage, and keeps it within its executable or shared library.
    pub fn hide(self, linkage: Linkage) {
        self.set_linkage(linkage);
        unsafe { LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility) }
    }

    pub fn is_hidden(self) -> bool {
        unsafe { LLVMGetVisibility(self.0) == LLVMVisibility::LLVMHiddenVisibility }
    }

    pub fn add_local_alias(self, name: &str) -> Value {
        Value(unsafe { shim::ecc_add_local_alias(self.0, c_string(name).as_ptr()) })
    }

    pub fn address_as(self, integer: Type) -> Value {
        Value(unsafe { LLVMConstPtrToInt(self.0, integer.0) })
    }

    pub fn allow_copies(self) {
        unsafe { LLVMSetUnnamedAddress(self.0, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr) }
    }

    pub fn forbid_copies(self) {
        unsafe { LLVMSetUnnamedAddress(self.0, LLVMUnnamedAddr::LLVMNoUnnamedAddr) }
    }

    /// Whether a copy at another address would do as well.
    pub fn has_insignificant_address(self) -> bool {
        unsafe { LLVMGetUnnamedAddress(self.0) == LLVMUnnamedAddr::LLVMGlobalUnnamedAddr }
    }

    pub fn leave_comdat(self) {
        if !self.is_alias() {
            unsafe { llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut()) }
        }
    }

    pub fn is_in_section(self, name: &str) -> bool {
        let section = unsafe { LLVMGetSection(self.0) };
        !section.is_null() && unsafe { std::ffi::CStr::from_ptr(section) }.to_bytes() == name.as_bytes()
    }

    /// The contents of a variable that is an array of bytes.
    pub fn bytes(self) -> Option<Vec<u8>> {
        let array =
            self.initializer().filter(|value| !unsafe { LLVMIsAConstantDataArray(value.0) }.is_null())?;
        let mut size = 0;
        unsafe {
            let start = LLVMGetAsString(array.0, &mut size);
            Some(std::slice::from_raw_parts(start.cast(), size).to_vec())
        }
    }

    /// Erases a function or a variable that nothing uses.
    pub fn delete(self) {
        unsafe { if self.is_function() { LLVMDeleteFunction(self.0) } else { LLVMDeleteGlobal(self.0) } }
    }
}
