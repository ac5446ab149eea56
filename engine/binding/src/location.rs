//! Source positions, and the host's diagnostics.

use crate::{ToC, Value, c_string, forward, handle, shim, text};
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::LLVMMetadataRef;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

handle!(Location(LLVMMetadataRef));

// SAFETY, throughout: the context owns metadata and its strings.
impl Location {
    forward! {
        fn line() -> u32 = LLVMDILocationGetLine;
        fn column() -> u32 = LLVMDILocationGetColumn;
        /// The call that was inlined to bring this position here.
        fn inlined_at() -> Option<Location> = LLVMDILocationGetInlinedAt;
    }

    /// This position, and then each call that was inlined on the way to it.
    pub fn with_callers(self) -> impl Iterator<Item = Location> {
        std::iter::successors(Some(self), |inner| inner.inlined_at())
    }

    /// The name and the symbol of the function that it is in.
    pub fn function(self) -> [Cow<'static, str>; 2] {
        let mut size = 0;
        [shim::ecc_function_at, shim::ecc_symbol_at]
            .map(|part| unsafe { text(part(self.0, &mut size), size) })
    }

    /// Clang splits a path where it parts from the working folder's.
    pub fn file(self) -> PathBuf {
        let file = unsafe { LLVMDIScopeGetFile(LLVMDILocationGetScope(self.0)) };
        if file.is_null() {
            return "<unknown>".into();
        }
        let [folder, name] = [LLVMDIFileGetDirectory, LLVMDIFileGetFilename].map(|part| {
            let mut size = 0;
            unsafe { text(part(file, &mut size), size as usize) }
        });
        let is_here = Path::new(&*folder).canonicalize().ok() == std::env::current_dir().ok();
        Path::new(if is_here { "" } else { &folder }).join(&*name)
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}:{}", self.file().display(), self.line(), self.column())
    }
}

impl Value {
    pub fn report_warning(self, location: Option<Location>, message: &str) {
        // SAFETY: it is a function, and the host copies the message.
        unsafe { shim::ecc_warning(self.0, location.to_c(), c_string(message).as_ptr()) }
    }

    /// Has the host report an error in this function, in its own format, and fail.
    pub fn report_error(self, location: Option<Location>, message: &str) {
        // SAFETY: it is a function, and the host copies the message.
        unsafe { shim::ecc_error(self.0, location.to_c(), c_string(message).as_ptr()) }
    }

    /// Printed under `-Rpass=enzyme`.
    pub fn report_remark(self, location: Option<Location>, message: &str) {
        // SAFETY: it is a function with a body, and the host copies the message.
        unsafe { shim::ecc_remark(self.0, location.to_c(), c_string(message).as_ptr()) }
    }
}
