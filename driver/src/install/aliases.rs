//! The driver's other names, which are symbolic links beside it.
//!
//! Cargo can install no link, and no executable with `+` in its name, so the driver makes them. CMake
//! takes `enzyme-` for a cross compiler's prefix, and looks for LLVM's tools under that prefix.

use crate::Result;
use crate::install::toolchain;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;

pub const CXX: &str = "enzyme-c++";
pub const FORTRAN: &str = "enzyme-fc";
pub const SCANNER: &str = "enzyme-clang-scan-deps";
const TOOLS: [&str; 3] = ["enzyme-llvm-ar", "enzyme-llvm-ranlib", SCANNER];

/// LLVM's name for the tool that the driver is called as.
pub fn tool_called(name: &OsStr) -> Option<&'static str> {
    let name = Path::new(name).file_name()?;
    TOOLS.iter().find(|tool| name == **tool)?.strip_prefix("enzyme-")
}

/// Makes those that are missing, and replaces nothing.
pub fn add() -> Result<()> {
    let driver = toolchain::driver()?;
    TOOLS.iter().chain(&[CXX, FORTRAN]).map(|name| driver.with_file_name(name)).try_for_each(|link| {
        match std::os::unix::fs::symlink(driver.file_name().unwrap_or_default(), &link) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(format!("cannot make the link {}: {error}", link.display()))
            }
            _ => Ok(()),
        }
    })
}

/// Whether `cargo install` has put the driver in its place, and the links are still to be made.
pub fn are_missing_after_install() -> bool {
    toolchain::driver().is_ok_and(|driver| {
        !driver.with_file_name(FORTRAN).exists() && driver.with_file_name("../.crates.toml").exists()
    })
}
