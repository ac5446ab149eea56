//! The files that users' projects consume. They are compiled in, because `cargo install` installs only
//! executables, and unpacked when they are asked for.
//!
//! Each file appears whole or not at all, so any number of drivers may unpack at once. The folder is
//! named after its content, so no release sees another's files.

use crate::Result;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Each file's place below the prefix, and its text, in which `@VERSION@` stands for ours.
const FILES: &[(&str, &str)] = &[
    ("lib/cmake/Enzyme/EnzymeCompiler.cmake", include_str!("../../integration/cmake/EnzymeCompiler.cmake")),
    ("lib/cmake/Enzyme/EnzymeConfig.cmake", include_str!("../../integration/cmake/EnzymeConfig.cmake")),
    (
        "lib/cmake/Enzyme/EnzymeConfigVersion.cmake",
        include_str!("../../integration/cmake/EnzymeConfigVersion.cmake"),
    ),
];
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn files() -> impl Iterator<Item = (&'static str, String)> {
    FILES.iter().map(|(name, text)| (*name, text.replace("@VERSION@", VERSION)))
}

fn holds(path: &Path, text: &[u8]) -> bool {
    std::fs::read(path).is_ok_and(|present| present == text)
}

/// The prefix under which a package has installed the files, beside the driver's `bin`.
pub fn installed() -> Option<PathBuf> {
    let prefix = crate::toolchain::driver().ok()?.parent()?.parent()?.to_owned();
    files().all(|(name, text)| holds(&prefix.join(name), text.as_bytes())).then_some(prefix)
}

/// A prefix that holds all the files.
pub fn prefix() -> Result<PathBuf> {
    if let Some(prefix) = installed() {
        return Ok(prefix);
    }
    let cache = folder_in("XDG_CACHE_HOME").or_else(|| Some(folder_in("HOME")?.join(".cache")));
    cache
        .and_then(|cache| unpack(&cache.join("enzyme-cc")).ok())
        .map_or_else(|| unpack(&private_folder()?), Ok)
        .map_err(|error| {
            format!("cannot unpack enzyme-cc's files: {error}\nnote: set XDG_CACHE_HOME to a writable folder")
        })
}

pub fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
}

fn unpack(cache: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    let prefix = cache.join(format!("{VERSION}-{:016x}", hasher.finish()));
    files().try_for_each(|(name, text)| put(&prefix.join(name), text.as_bytes()))?;
    Ok(prefix)
}

/// Gives the file this content, in one step. One that has it already is not touched.
pub fn put(path: &Path, content: &[u8]) -> io::Result<()> {
    if holds(path, content) {
        return Ok(());
    }
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    let mut file =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(folder)?;
    file.write_all(content)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Builds run what it holds, so nobody else may have made it or be able to write there.
fn private_folder() -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = std::path::absolute(std::env::temp_dir())?.join(format!("enzyme-cc-{user}"));
    let made = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let entry = folder.symlink_metadata().map_err(|error| made.err().unwrap_or(error))?;
    if entry.is_dir() && entry.uid() == user && entry.mode() & 0o022 == 0 {
        Ok(folder)
    } else {
        Err(io::Error::other(format!("{} is not a private folder", folder.display())))
    }
}
