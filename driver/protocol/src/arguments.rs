//! A command line in a file, with a zero after each argument. It may be too long to pass in any other way.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn write(file: &Path, arguments: &[OsString]) -> Result<(), String> {
    let bytes: Vec<u8> =
        arguments.iter().flat_map(|argument| argument.as_bytes().iter().chain(&[0])).copied().collect();
    std::fs::write(file, bytes).map_err(|error| format!("cannot write {}: {error}", file.display()))
}

/// There is at least one.
pub fn read(file: &Path) -> Result<Vec<OsString>, String> {
    let bytes = std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let arguments = bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0);
    Ok(arguments.map(|argument| OsStr::from_bytes(argument).into()).collect())
}
