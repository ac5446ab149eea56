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

/// Below the prefix. It is no folder that clang searches by itself, which keeps the order of those.
pub const HEADERS: &str = "lib/enzyme-cc/include";
pub const ATTRIBUTE_PLUGIN: &str = "lib/enzyme-cc/attributes.so";
pub const RUST_CRATE: &str = "lib/enzyme-cc/rust";

/// Clang includes this header of cuRAND in all CUDA code. An empty one stands in for it where that is not installed.
pub const CURAND_HEADER: &str = "curand_mtgp32_kernel.h";
pub const STAND_INS: &str = "lib/enzyme-cc/stand-ins";
/// What nvcc declares, and clang does not.
pub const NVCC_HEADER: &str = "lib/enzyme-cc/nvcc.h";
/// The same for hipcc.
pub const HIPCC_HEADER: &str = "lib/enzyme-cc/hipcc.h";

/// Names files of a folder in `integration`, each with its text.
macro_rules! texts {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../integration/", $folder, "/", $name)))),*]
    };
}

/// In these, `@VERSION@` stands for ours.
const CMAKE_FILES: &[(&str, &str)] =
    texts!("cmake": "EnzymeCompiler.cmake", "EnzymeConfig.cmake", "EnzymeConfigVersion.cmake");
const HEADER_FILES: &[(&str, &str)] = texts!("include":
    "enzyme/enzyme",
    "enzyme/enzyme.h",
    "enzyme/sparse",
    "enzyme/detail/activity.h",
    "enzyme/detail/autodiff.h",
    "enzyme/detail/derivatives.h",
    "enzyme/detail/points.h",
    "enzyme/detail/request.h",
    "enzyme/detail/root.h",
    "enzyme/detail/sparse_derivatives.h",
    "enzyme/detail/sparse_matrix.h",
    "enzyme/detail/tuple.h",
);
const RUST_FILES: &[(&str, &str)] = texts!("rust":
    "Cargo.toml",
    "src/gradients.rs",
    "src/jacobians.rs",
    "src/lib.rs",
    "src/other_crates.rs",
    "src/request.rs",
    "src/rules.rs",
    "src/shadow.rs",
    "src/solvers.rs",
    "src/sparse.rs",
    "src/threads.rs",
    "macros/Cargo.toml",
    "macros/src/derivative.rs",
    "macros/src/lib.rs",
    "macros/src/shadow.rs",
);
const PLUGIN_FILE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/attributes.so"));
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each file's place below the prefix, and its content.
fn files() -> impl Iterator<Item = (String, Vec<u8>)> {
    let cmake = CMAKE_FILES
        .iter()
        .map(|(name, text)| (format!("lib/cmake/Enzyme/{name}"), text.replace("@VERSION@", VERSION).into()));
    let headers = HEADER_FILES.iter().map(|&(name, text)| (format!("{HEADERS}/{name}"), text.into()));
    let rust = RUST_FILES.iter().map(|&(name, text)| (format!("{RUST_CRATE}/{name}"), text.into()));
    cmake.chain(headers).chain(rust).chain([
        (ATTRIBUTE_PLUGIN.into(), PLUGIN_FILE.into()),
        (format!("{STAND_INS}/{CURAND_HEADER}"), Vec::new()),
        (HIPCC_HEADER.into(), include_bytes!("../../../integration/cuda/hipcc.h").into()),
        (NVCC_HEADER.into(), include_bytes!("../../../integration/cuda/nvcc.h").into()),
        (format!("{HEADERS}/enzyme.mod"), super::modules::enzyme()),
    ])
}

fn holds(path: &Path, text: &[u8]) -> bool {
    std::fs::read(path).is_ok_and(|present| present == text)
}

/// The prefix under which a package has installed the files, beside the driver's `bin`.
pub fn installed() -> Option<PathBuf> {
    let prefix = crate::install::toolchain::driver().ok()?.parent()?.parent()?.to_owned();
    files().all(|(name, content)| holds(&prefix.join(name), &content)).then_some(prefix)
}

/// A prefix that holds all the files.
pub fn prefix() -> Result<PathBuf> {
    if let Some(prefix) = installed() {
        return Ok(prefix);
    }
    in_cache(unpack)
}

/// A folder in the cache that holds these files.
pub fn cached(name: &str, files: &[(&str, Vec<u8>)]) -> Result<PathBuf> {
    in_cache(|cache| {
        files.iter().try_for_each(|(file, content)| put(&cache.join(name).join(file), content))?;
        Ok(cache.join(name))
    })
}

fn in_cache(unpack: impl Fn(&Path) -> io::Result<PathBuf>) -> Result<PathBuf> {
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
    (CMAKE_FILES, HEADER_FILES, RUST_FILES, PLUGIN_FILE, super::modules::enzyme()).hash(&mut hasher);
    let prefix = cache.join(format!("{VERSION}-{:016x}", hasher.finish()));
    files().try_for_each(|(name, content)| put(&prefix.join(name), &content))?;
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
