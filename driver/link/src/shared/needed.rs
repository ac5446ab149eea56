//! Finds the libraries that a shared library needs, as the linker does.

use crate::line::Line;
use object::read::elf::{Dyn, FileHeader};
use object::{Endianness, ReadCache, elf};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Found {
    pub path: PathBuf,
    /// The loader finds it for any program, so a link may name it.
    pub is_of_system: bool,
}

/// Those that cannot be found are left out.
pub fn needed_by(library: &Path, line: &Line) -> Vec<Found> {
    let (names, own_paths) = dynamic_entries(library).unwrap_or_default();
    let folders_in = |list: &OsStr, user: &Path| -> Vec<PathBuf> {
        let origin = user.parent().unwrap_or(Path::new("/"));
        let placed = |folder: PathBuf| {
            let rest = ["$ORIGIN", "${ORIGIN}"].iter().find_map(|start| folder.strip_prefix(start).ok());
            rest.map_or(folder.clone(), |rest| origin.join(rest))
        };
        std::env::split_paths(list).map(placed).collect()
    };
    let output = line.output.as_deref().unwrap_or(Path::new("a.out"));
    let mut folders = folders_in(&std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default(), output);
    folders.retain(|folder| !folder.as_os_str().is_empty());
    folders.extend(own_paths.iter().flat_map(|list| folders_in(list.as_os_str(), library)));
    folders.extend(line.run_paths.iter().flat_map(|list| folders_in(list, output)));
    let private_count = folders.len();
    folders.extend(line.folders.iter().cloned());

    let find = |name: &PathBuf| {
        let (index, folder) = folders.iter().enumerate().find(|(_, folder)| folder.join(name).is_file())?;
        let real = folder.canonicalize().ok()?;
        let is_standard =
            ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|root| real.starts_with(root));
        Some(Found { path: folder.join(name), is_of_system: index >= private_count && is_standard })
    };
    names.iter().filter_map(find).collect()
}

/// The names of the libraries that it needs, and its lists of folders to look in.
fn dynamic_entries(library: &Path) -> Option<(Vec<PathBuf>, Vec<PathBuf>)> {
    let data = &ReadCache::new(File::open(library).ok()?);
    let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, data).ok()?;
    let (entries, strings) = sections.dynamic(endian, data).ok()??;
    let strings = sections.strings(endian, data, strings).ok()?;
    let texts = |tags: &[_]| {
        let wanted = entries.iter().filter(|entry| tags.contains(&entry.tag(endian)));
        wanted
            .filter_map(|entry| Some(OsStr::from_bytes(entry.string(endian, strings).ok()?).into()))
            .collect()
    };
    Some((texts(&[elf::DT_NEEDED]), texts(&[elf::DT_RUNPATH, elf::DT_RPATH])))
}
