//! Types as debug information describes them.

use crate::{FromC, Value, forward, handle, shim, text};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::LLVMMetadataRef;
use std::borrow::Cow;

handle!(DebugType(LLVMMetadataRef));

pub enum DebugKind {
    Basic,
    Pointer,
    Array,
    Struct,
    Member,
    Reference,
    Constant,
    /// Another name for its base, an enumeration, or a qualifier other than `const`.
    Alias,
    Other,
}

// SAFETY, throughout: the context owns metadata and its strings.
impl DebugType {
    forward! {
        /// That of a pointer's target, an array's elements or a member.
        fn base() -> Option<DebugType> = shim::ecc_debug_base;
        /// DWARF's encoding of a basic type, or zero.
        fn encoding() -> u32 = shim::ecc_debug_encoding;
        /// The rank of a Fortran array whose descriptor gives its shape, or zero.
        fn described_rank() -> u32 = shim::ecc_debug_described_rank;
    }

    /// By DWARF's tags.
    pub fn kind(self) -> DebugKind {
        match unsafe { LLVMGetDINodeTag(self.0) } {
            0x24 => DebugKind::Basic,
            0x0f => DebugKind::Pointer,
            0x01 => DebugKind::Array,
            0x13 => DebugKind::Struct,
            0x0d => DebugKind::Member,
            0x10 => DebugKind::Reference,
            0x26 => DebugKind::Constant,
            0x04 | 0x16 | 0x35 | 0x37 => DebugKind::Alias,
            _ => DebugKind::Other,
        }
    }

    pub fn name(self) -> Cow<'static, str> {
        let mut size = 0;
        unsafe { text(LLVMDITypeGetName(self.0, &mut size), size) }
    }

    /// In bytes, as is the next.
    pub fn size(self) -> u64 {
        (unsafe { LLVMDITypeGetSizeInBits(self.0) }) / 8
    }

    pub fn offset(self) -> u64 {
        (unsafe { LLVMDITypeGetOffsetInBits(self.0) }) / 8
    }

    /// Those of a struct, without any that belong to an enum's variants.
    pub fn members(self) -> Vec<DebugType> {
        parts(self.0, 0).filter(|part| matches!(part.kind(), DebugKind::Member)).collect()
    }
}

fn parts(node: LLVMMetadataRef, first: u32) -> impl Iterator<Item = DebugType> {
    (first..).map_while(move |index| FromC::from_c(unsafe { shim::ecc_debug_part(node, index) }))
}

impl Value {
    /// The types of a function's parameters, if it has full debug information.
    pub fn debug_parameters(self) -> Vec<DebugType> {
        parts(unsafe { LLVMGetSubprogram(self.0) }, 1).collect()
    }

    /// Absent for `void`.
    pub fn debug_result(self) -> Option<DebugType> {
        parts(unsafe { LLVMGetSubprogram(self.0) }, 0).next()
    }

    /// It counts from one.
    pub fn debug_parameter_name(self, number: u32) -> String {
        let name = unsafe { shim::ecc_debug_parameter_name(self.0, number) };
        let owned = unsafe { std::ffi::CStr::from_ptr(name) }.to_string_lossy().into_owned();
        unsafe { LLVMDisposeMessage(name) };
        owned
    }

    pub fn set_global_metadata(self, kind: u32, node: Value) {
        unsafe { LLVMGlobalSetMetadata(self.0, kind, LLVMValueAsMetadata(node.0)) }
    }

    forward! {
        fn global_metadata(kind: u32) -> Option<Value> = shim::ecc_global_metadata;
    }
}
