//! Response files (`@file`), quoted as clang quotes them on Unix.

use crate::Result;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Files that each name the next several times would otherwise never end, and nor would `/dev/zero`.
const MOST_FILES: usize = 10_000;
const DEEPEST: usize = 200;
const MOST_MEBIBYTES: usize = 64;
const MOST_ARGUMENTS: usize = 1_000_000;

pub fn expand(arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut expansion = Expansion::default();
    arguments.into_iter().try_for_each(|argument| expansion.add(argument))?;
    Ok(expansion.arguments)
}

#[derive(Default)]
struct Expansion {
    arguments: Vec<OsString>,
    open: Vec<PathBuf>,
    /// How many have been read.
    files: usize,
    bytes: usize,
}

impl Expansion {
    fn add(&mut self, argument: OsString) -> Result<()> {
        let named = argument.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)));
        // As in clang, a name that leads to no file is an ordinary argument.
        match named.filter(|path| path.exists()) {
            Some(path) => return self.include(path),
            None if self.arguments.len() < MOST_ARGUMENTS => self.arguments.push(argument),
            None => return Err(format!("the command has more than {MOST_ARGUMENTS} arguments")),
        }
        Ok(())
    }

    fn include(&mut self, path: &Path) -> Result<()> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.files += 1;
        if self.open.contains(&identity) {
            return Err(format!("the response file {} includes itself", path.display()));
        } else if self.files > MOST_FILES {
            return Err(format!("more than {MOST_FILES} response files are included"));
        } else if self.open.len() == DEEPEST {
            return Err(format!("response files nest more than {DEEPEST} deep, at {}", path.display()));
        }
        let (mut content, room) = (Vec::new(), (MOST_MEBIBYTES << 20) - self.bytes);
        let size = File::open(path)
            .and_then(|file| file.take(room as u64 + 1).read_to_end(&mut content))
            .map_err(|error| format!("cannot read the response file {}: {error}", path.display()))?;
        if size > room {
            return Err(format!(
                "response files hold more than {MOST_MEBIBYTES} MiB, with {}",
                path.display()
            ));
        }
        self.bytes += size;
        self.open.push(identity);
        words(content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&content))
            .try_for_each(|word| self.add(word))?;
        self.open.pop();
        Ok(())
    }
}

pub fn split(content: &[u8]) -> Vec<OsString> {
    words(content).collect()
}

/// Unlike in a shell, a backslash escapes within either kind of quotes, and `#` starts no comment.
fn words(content: &[u8]) -> impl Iterator<Item = OsString> {
    let mut bytes = content.iter().copied();
    std::iter::from_fn(move || {
        let (mut word, mut quote): (Option<Vec<u8>>, Option<u8>) = (None, None);
        while let Some(byte) = bytes.next() {
            match (byte, quote) {
                (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
                (_, Some(open)) if byte == open => quote = None,
                (b'"' | b'\'', None) => (word, quote) = (word.or(Some(Vec::new())), Some(byte)),
                (b' ' | b'\t' | b'\r' | b'\n' | 0, None) if word.is_some() => break,
                (b' ' | b'\t' | b'\r' | b'\n' | 0, None) => {}
                _ => word.get_or_insert_default().push(byte),
            }
        }
        word.map(OsString::from_vec)
    })
}

/// The text that [`expand`] and clang read back as these arguments.
pub fn quote(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]));
        }
        text.extend(b"\" ");
    }
    text
}

/// Calls `start` on the arguments. If the system finds them too long, it passes them in a response file in the folder.
pub fn with_fallback<T>(
    arguments: &[OsString],
    folder: &Path,
    start: impl Fn(&[OsString]) -> std::io::Result<T>,
) -> std::io::Result<T> {
    match start(arguments) {
        Err(error) if error.kind() == std::io::ErrorKind::ArgumentListTooLong => {
            let file = folder.join("arguments");
            std::fs::write(&file, quote(arguments))?;
            start(&[OsString::from_iter(["@".as_ref(), file.as_os_str()])])
        }
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use super::{OsString, quote, split};
    use std::os::unix::ffi::OsStringExt;

    #[test]
    fn quotes_and_escapes_are_clangs() {
        assert_eq!(
            split(b"-c  'a b.c'\r\n\"-DX=\\\"1\\\"\" a\\ b #c ''"),
            ["-c", "a b.c", "-DX=\"1\"", "a b", "#c", ""]
        );
    }

    #[test]
    fn quoting_survives_any_bytes() {
        let arguments =
            [b"it's \"x\"\\".to_vec(), b"\xff\n$(x)".to_vec(), Vec::new()].map(OsString::from_vec);
        assert_eq!(split(&quote(&arguments)), arguments);
    }
}
