//! Thin handles on LLVM's objects. The engine has no `unsafe` outside this crate.
//!
//! inkwell owns the module, but its typed values cannot express "any instruction, whatever its
//! type", which is what lifting and lowering handle. These handles can. They are valid while the
//! module lives and their object has not been erased, and a method that names a kind of value
//! must only be called on that kind.

#![allow(unsafe_code, reason = "this is the binding")]

mod attributes;
mod bitcode;
mod builder;
mod debug_type;
mod function;
mod global;
mod host;
mod location;
mod loops;
mod module;
mod passes;
mod shim;
mod types;
mod value;

pub use bitcode::{Context, Merger};
pub use builder::Builder;
pub use debug_type::{DebugKind, DebugType};
pub use function::Block;
pub use host::{allow_optimisations, generate_unoptimised_code, register_pass, stop_host};
pub use inkwell::module::Module as HostModule;
pub use llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate, LLVMLinkage as Linkage,
    LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate, LLVMTypeKind as TypeKind,
};
pub use location::Location;
pub use loops::Loop;
pub use module::Module;
pub use passes::{CountedLoop, PassManager};
pub use types::Type;
pub use value::Value;

use std::borrow::Cow;
use std::ffi::{CString, c_char};

/// Declares methods that pass the handle and their arguments to one C function.
macro_rules! forward {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)? = $function:path;)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $arg: $type)*) $(-> $result)? {
            // SAFETY: see the crate's comment.
            $crate::FromC::from_c(unsafe { $function(self.0 $(, $crate::ToC::to_c($arg))*) })
        }
    )*};
}
pub(crate) use forward;

/// Declares a handle, which converts to and from its pointer.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub(crate) $raw);

        impl $crate::ToC<$raw> for $name {
            fn to_c(self) -> $raw {
                self.0
            }
        }

        impl $crate::ToC<$raw> for Option<$name> {
            fn to_c(self) -> $raw {
                self.map_or(std::ptr::null_mut(), |handle| handle.0)
            }
        }

        impl $crate::FromC<$raw> for $name {
            fn from_c(raw: $raw) -> Self {
                assert!(!raw.is_null(), concat!("LLVM gave no ", stringify!($name)));
                $name(raw)
            }
        }

        impl $crate::FromC<$raw> for Option<$name> {
            fn from_c(raw: $raw) -> Self {
                (!raw.is_null()).then_some($name(raw))
            }
        }
    };
}
pub(crate) use handle;

trait ToC<Raw> {
    fn to_c(self) -> Raw;
}

trait FromC<Raw> {
    fn from_c(raw: Raw) -> Self;
}

impl<T> ToC<T> for T {
    fn to_c(self) -> T {
        self
    }
}

impl<T> FromC<T> for T {
    fn from_c(raw: T) -> T {
        raw
    }
}

impl ToC<i32> for bool {
    fn to_c(self) -> i32 {
        self.into()
    }
}

impl FromC<i32> for bool {
    fn from_c(raw: i32) -> bool {
        raw != 0
    }
}

/// The result of one of LLVM's `IsA` tests.
impl FromC<llvm_sys::prelude::LLVMValueRef> for bool {
    fn from_c(raw: llvm_sys::prelude::LLVMValueRef) -> bool {
        !raw.is_null()
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).expect("the zeros are gone")
}

/// # Safety
/// `start` is null or points at `size` bytes that outlive the result.
unsafe fn text<'a>(start: *const c_char, size: usize) -> Cow<'a, str> {
    if start.is_null() {
        "".into()
    } else {
        String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), size) })
    }
}

/// # Safety
/// LLVM allocated the string for the caller.
unsafe fn take_message(message: *mut c_char) -> String {
    unsafe {
        let copy = std::ffi::CStr::from_ptr(message).to_string_lossy().into_owned();
        llvm_sys::core::LLVMDisposeMessage(message);
        copy
    }
}

/// A slice of handles, as the array and the count that LLVM takes. It does not write to them.
fn array<Handle, Raw>(handles: &[Handle]) -> (*mut Raw, u32) {
    (handles.as_ptr().cast_mut().cast(), handles.len() as u32)
}

/// Any other symbol comes back as it is.
pub fn demangle_cxx(symbol: &str) -> String {
    // SAFETY: the shim returns a string of its own making.
    unsafe { take_message(shim::ecc_demangle(c_string(symbol).as_ptr())) }
}
