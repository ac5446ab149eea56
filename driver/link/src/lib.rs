//! Reads a link as the linker would: which objects take part, and whose definitions prevail.
//!
//! It knows nothing of LLVM, so the driver can ask it cheaply whether a link has derivatives to make.
//! Whatever is wrong with the link itself, such as a missing file, is left for the linker to report.
//!
//! A *frame* is the record in which an object carries the bitcode of one source file, and a *unit* is a frame that has
//! been read. [`Scanner`] answers the cheap question, [`Program`] resolves the symbols, and [`Edit`] changes the link.

mod archive;
mod devices;
mod edit;
mod keep;
mod line;
mod object_file;
mod program;
mod scan;
mod script;
mod shared;

pub use archive::unpack;
pub use devices::{DeviceInput, DeviceObject, device_inputs};
pub use edit::Edit;
pub use keep::keep_frames;
pub use line::Line;
pub use object_file::{Contents, Strength, Symbol};
pub use program::{ObjectId, Program, Unit};
pub use scan::{Needs, Scanner};
pub use shared::{Library, Place};

/// A message for the user, without the `error:` before it.
pub type Result<T> = std::result::Result<T, String>;

/// The section of frames in a shared library. It is empty if the library has none.
pub fn frames_in_library(path: &std::path::Path) -> Result<Vec<u8>> {
    let source = object_file::Source::whole(path).ok_or_else(|| format!("cannot read {}", path.display()))?;
    Ok(source.section(enzyme_cc_protocol::frame::LIBRARY_SECTION).unwrap_or_default())
}
