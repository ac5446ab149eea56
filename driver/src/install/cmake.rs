//! Lets `find_package(Enzyme)` succeed in a project that has only been given our compiler.

use crate::Result;
use crate::cli::command_line::CommandLine;
use crate::install::resources;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Whether CMake is finding out which compiler we are, as it does once for each new build folder.
pub fn is_identifying(line: &CommandLine) -> bool {
    let is_probe = |stem: &std::ffi::OsStr| {
        ["C", "CXX", "CUDA", "Fortran"].iter().any(|language| *stem == *format!("CMake{language}CompilerId"))
    };
    line.sources().any(|source| Path::new(source).file_stem().is_some_and(is_probe))
}

pub fn package_folder() -> Result<PathBuf> {
    Ok(resources::prefix()?.join("lib/cmake/Enzyme"))
}

/// Enters the package in CMake's user package registry, unless it is installed where CMake looks. The
/// entry does no harm to other builds: the package declines those that use another compiler.
pub fn register() -> Result<PathBuf> {
    let folder = package_folder()?;
    if resources::installed().is_some_and(|prefix| prefix == Path::new("/usr")) {
        return Ok(folder);
    }
    let entry =
        resources::folder_in("HOME").ok_or("HOME is not set")?.join(".cmake/packages/Enzyme/enzyme-cc");
    resources::put(&entry, &[folder.as_os_str().as_bytes(), b"\n"].concat())
        .map_err(|error| format!("cannot write {}: {error}", entry.display()))?;
    Ok(folder)
}
