//! Response files (`@file`), quoted as clang quotes them on Unix.

use crate::Result;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Files that each name the next several times would otherwise never end.
const MOST_FILES: usize = 10_000;

pub fn expand(arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    expand_into(arguments, &mut Vec::new(), &mut 0, &mut expanded)?;
    Ok(expanded)
}

fn expand_into(
    arguments: Vec<OsString>,
    open: &mut Vec<PathBuf>,
    read: &mut usize,
    expanded: &mut Vec<OsString>,
) -> Result<()> {
    for argument in arguments {
        // As in clang, a name that leads to no file is an ordinary argument.
        let Some(path) = argument
            .as_bytes()
            .strip_prefix(b"@")
            .map(|name| Path::new(OsStr::from_bytes(name)))
            .filter(|path| path.exists())
        else {
            expanded.push(argument);
            continue;
        };
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        *read += 1;
        if open.contains(&identity) {
            return Err(format!("the response file {} includes itself", path.display()));
        } else if *read > MOST_FILES {
            return Err(format!("more than {MOST_FILES} response files are included"));
        }
        let content = std::fs::read(path)
            .map_err(|error| format!("cannot read the response file {}: {error}", path.display()))?;
        open.push(identity);
        expand_into(split(content.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&content)), open, read, expanded)?;
        open.pop();
    }
    Ok(())
}

/// Unlike in a shell, a backslash escapes within either kind of quotes, and `#` starts no comment.
pub fn split(content: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let (mut word, mut quote): (Option<Vec<u8>>, Option<u8>) = (None, None);
    let mut bytes = content.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => (word, quote) = (word.or(Some(Vec::new())), Some(byte)),
            (b' ' | b'\t' | b'\r' | b'\n' | 0, None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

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
