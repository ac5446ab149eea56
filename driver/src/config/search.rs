//! Finds the `enzyme.toml` that governs a source: the nearest one above it.

use crate::Result;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const NAME: &str = "enzyme.toml";

/// A file that is compiled.
pub struct Source {
    /// Absolute, with no symbolic link among its folders.
    pub real: PathBuf,
    pub was_absolute: bool,
}

impl Source {
    /// There is none for standard input, a pipe or a missing file.
    pub fn at(path: &Path) -> Option<Source> {
        if path == Path::new("-") || path.starts_with("/dev/fd") || path == "/dev/stdin" || !path.is_file() {
            return None;
        }
        let original = original_of(path);
        let path = original.as_deref().unwrap_or(path);
        Some(Source { real: folder_of(path).ok()?.join(path.file_name()?), was_absolute: path.is_absolute() })
    }
}

/// Preprocessed text names its source in its first line. Compiler caches compile it far from there.
fn original_of(path: &Path) -> Option<PathBuf> {
    path.extension().filter(|extension| *extension == "i" || *extension == "ii")?;
    let mut line = Vec::new();
    BufReader::new(std::fs::File::open(path).ok()?.take(8192)).read_until(b'\n', &mut line).ok()?;
    let name = line.strip_prefix(b"# 1 \"")?.trim_ascii_end().strip_suffix(b"\"")?;
    Some(PathBuf::from(OsStr::from_bytes(name))).filter(|original| original.is_file())
}

pub fn folder_of(file: &Path) -> std::io::Result<PathBuf> {
    Path::new(".").join(file).parent().unwrap_or(Path::new("/")).canonicalize()
}

/// Searches upwards from the source, or else from the working folder. The result is relative unless the
/// source was absolute, so that a dependency file from a cache is true of any checkout.
pub fn find(source: Option<&Source>) -> Result<Option<PathBuf>> {
    let working = std::env::current_dir().ok();
    let start = source.map_or(working.as_deref(), |source| source.real.parent());
    let mut candidates = start.into_iter().flat_map(Path::ancestors).map(|folder| folder.join(NAME));
    let Some((path, entry)) =
        candidates.find_map(|path| path.symlink_metadata().ok().map(|entry| (path, entry)))
    else {
        return Ok(None);
    };
    let folder_mode =
        path.parent().and_then(|folder| folder.metadata().ok()).map_or(0, |folder| folder.mode());
    if is_planted(entry.uid(), folder_mode, rustix::process::geteuid().as_raw()) {
        return Err(format!(
            "{} belongs to another user, in a folder where anyone may write\n\
             note: name it with --enzyme-config=FILE to trust it, or ignore it with --enzyme-no-config",
            path.display()
        ));
    } else if !path.is_file() {
        return Err(format!("{} is not a file", path.display()));
    }
    let base = working.filter(|_| !source.is_some_and(|source| source.was_absolute));
    Ok(Some(base.and_then(|base| pathdiff::diff_paths(&path, base)).unwrap_or(path)))
}

/// The file can name a program to run, and a stranger's in `/tmp` would govern every build below.
fn is_planted(owner: u32, folder_mode: u32, user: u32) -> bool {
    const SHARED: u32 = 0o1002;
    folder_mode & SHARED == SHARED && owner != user && owner != 0
}

#[cfg(test)]
mod tests {
    use super::is_planted;

    #[test]
    fn only_a_strangers_file_in_a_shared_folder_is_distrusted() {
        assert!(is_planted(1001, 0o1777, 1000));
        assert!(!is_planted(1000, 0o1777, 1000));
        assert!(!is_planted(0, 0o1777, 1000));
        assert!(!is_planted(1001, 0o755, 1000));
    }
}
