//! What flang is given besides the user's own arguments.

use crate::Result;
use crate::cli::command_line::{CommandLine, Language};
use crate::install::resources;
use std::ffi::OsString;
use std::path::Path;

/// How flang's options start that clang reads alike, for the code that it compiles at link.
const CODE_FLAGS: [&str; 9] =
    ["-O", "-g", "-march=", "-mcpu=", "-mtune=", "-mcmodel=", "-fP", "-fpi", "--target="];

/// Whether flang runs the command. For a link of objects alone that depends on the driver's name.
pub fn is_for_flang(line: &CommandLine, is_called_so: bool) -> bool {
    line.has_input_in(&[Language::Fortran]) || (is_called_so && line.sources().next().is_none())
}

/// Whether neither compiler can take all the sources.
pub fn is_mixed(line: &CommandLine) -> bool {
    line.has_input_in(&[Language::Fortran])
        && line.has_input_in(&[Language::C, Language::Cxx, Language::Assembly])
}

/// They follow the user's arguments, whose own modules are then found first.
pub fn front_end_arguments() -> Result<Vec<OsString>> {
    Ok(vec![["-I".as_ref(), resources::prefix()?.join(resources::HEADERS).as_os_str()].into_iter().collect()])
}

pub fn code_flags(mut flags: Vec<String>) -> Vec<String> {
    flags.retain(|flag| CODE_FLAGS.iter().any(|start| flag.starts_with(start)));
    flags
}

/// What clang needs to link flang's objects. The runtime is installed with the rest of LLVM.
pub fn runtime(clang: &Path) -> [OsString; 3] {
    let folder = clang.canonicalize().unwrap_or_else(|_| clang.into()).with_file_name("../lib");
    [["-L".as_ref(), folder.as_os_str()].into_iter().collect(), "-lflang_rt.runtime".into(), "-lm".into()]
}
