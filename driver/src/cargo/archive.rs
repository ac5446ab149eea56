//! Finishes the archives that rustc writes without a linker.

use super::{Build, Crate, cannot, finish, link, objects, scratch_folder};
use crate::Result;
use crate::cli::response_files;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn finish_rlib(build: &Build, product: &Crate, archive: &Path) -> Result<()> {
    let scratch = scratch_folder()?;
    pack(build, archive, &compiled_members(build, product, archive, scratch.path())?, scratch.path())
}

/// It holds all its dependencies, so its derivatives can be made now, and any linker can take it.
/// Returns what the engine has printed.
pub fn finish_staticlib(build: &Build, product: &Crate, archive: &Path) -> Result<String> {
    let scratch = scratch_folder()?;
    let mut members = compiled_members(build, product, archive, scratch.path())?;
    let remarks = link::add_derivatives(build, product, &mut members, scratch.path())?;
    members.retain(|member| Path::new(member).is_absolute());
    pack(build, archive, &members, scratch.path()).map(|()| remarks)
}

fn compiled_members(build: &Build, product: &Crate, archive: &Path, scratch: &Path) -> Result<Vec<OsString>> {
    let mut members: Vec<PathBuf> =
        enzyme_cc_link::unpack(archive, scratch).map_err(cannot("unpack", archive))?;
    objects::compile_all(build, product, members.iter_mut().collect(), scratch)?;
    members
        .into_iter()
        .map(|member| std::path::absolute(&member).map(OsString::from).map_err(cannot("find", &member)))
        .collect()
}

fn pack(build: &Build, archive: &Path, members: &[OsString], scratch: &Path) -> Result<()> {
    let list = scratch.join("members");
    std::fs::write(&list, response_files::quote(members)).map_err(cannot("write", &list))?;
    std::fs::remove_file(archive).map_err(cannot("replace", archive))?;
    let list = OsString::from_iter(["@".as_ref(), list.as_os_str()]);
    finish(Command::new(&build.archiver).arg("qcsD").arg(archive).arg(list)).map(drop)
}
