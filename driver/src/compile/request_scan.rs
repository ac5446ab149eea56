//! Tells from the text alone whether a compilation may hold a derivative request.
//!
//! Type metadata for the engine costs clang much work at `-O0`, so other files are spared it. The scan follows `#include`
//! through the user's folders, ignoring conditions, and says "yes" when in doubt. A request that it misses, within a system
//! header, is still served, with types that come from their uses alone.

use crate::cli::command_line::{CommandLine, Language};
use memchr::memmem;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const TELLTALE: &[u8] = b"enzyme";
const VERSION_TELLTALE: &[u8] = b"ENZYME_VERSION_";
const FOLDER_OPTIONS: [&str; 7] = [
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-cxx-isystem",
    "--include-directory=",
    "--include-directory",
];
const FOLDER_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// How the options start that bring in text by other ways. A precompiled header or a module also
/// needs the same front-end flags wherever it is made and used.
const HIDING_OPTIONS: [&str; 12] = [
    "-include",
    "--include=",
    "-imacros",
    "-fmodule",
    "-fprebuilt-module",
    "--precompile",
    "-iprefix",
    "-ivfsoverlay",
    "-Xclang",
    "-Xpreprocessor",
    "-working-directory",
    "--config",
];

pub fn may_hold_request(line: &CommandLine) -> bool {
    let hides =
        |option: &str| HIDING_OPTIONS.iter().any(|start| option.starts_with(start)) || option == "--include";
    let mut definitions =
        line.arguments.iter().filter_map(|argument| argument.value_of("-D").or(argument.value_of("-Wp,")));
    line.options().any(hides)
        || line.makes_interface()
        || definitions.any(|text| memmem::find(text.as_bytes(), TELLTALE).is_some())
        || search(line, &[TELLTALE, VERSION_TELLTALE], true)
}

/// Whether a source names Enzyme's version macros. Doubt is not enough to change the predefined macros.
pub fn asks_for_version(line: &CommandLine) -> bool {
    search(line, &[VERSION_TELLTALE], false)
}

/// Whether a source, or a header that it includes, holds one of the words. `in_doubt` is the answer for
/// text that cannot be read.
fn search(line: &CommandLine, words: &[&[u8]], in_doubt: bool) -> bool {
    let named = line
        .arguments
        .iter()
        .filter_map(|argument| FOLDER_OPTIONS.iter().find_map(|option| argument.value_of(option)));
    let lists: Vec<_> = FOLDER_VARIABLES.iter().filter_map(std::env::var_os).collect();
    let folders: Vec<PathBuf> =
        named.map(PathBuf::from).chain(lists.iter().flat_map(std::env::split_paths)).collect();

    let sources = line.inputs().filter(|input| matches!(input.1, Language::C | Language::Cxx));
    let mut pending: Vec<PathBuf> = sources.map(|input| input.0.into()).collect();
    let (mut seen, mut searched) = (HashSet::new(), HashSet::new());
    while let Some(file) = pending.pop() {
        // Reading a pipe would take its text away from clang.
        let real = file.canonicalize().ok().filter(|real| real.is_file() && file != Path::new("-"));
        if real.clone().is_some_and(|real| !seen.insert(real)) {
            continue;
        }
        let text = real.and_then(|real| std::fs::read(real).ok());
        let names = text.as_deref().and_then(included_by);
        let has_word = |text: &[u8]| words.iter().any(|word| memmem::find(text, word).is_some());
        if (in_doubt && names.is_none()) || text.as_deref().is_some_and(has_word) {
            return true;
        }
        for name in names.into_iter().flatten() {
            let elsewhere = if searched.insert(name.to_owned()) { &folders[..] } else { &[] };
            let places = file.parent().into_iter().chain(elsewhere.iter().map(PathBuf::as_path));
            pending.extend(places.map(|folder| folder.join(name)).filter(|path| path.is_file()));
        }
    }
    false
}

/// The names of the included files, unless a macro gives one.
fn included_by(text: &[u8]) -> Option<Vec<&Path>> {
    let mut names = Vec::new();
    for at in memmem::find_iter(text, b"include") {
        let (start, end) = (memchr::memrchr(b'\n', &text[..at]), memchr::memchr(b'\n', &text[at..]));
        if text[start.unwrap_or(0)..at].trim_ascii().ends_with(b"#") {
            let rest = &text[at..end.map_or(text.len(), |end| at + end)];
            let name = rest.split(|byte| b"\"<>".contains(byte)).nth(1)?;
            names.push(Path::new(OsStr::from_bytes(name)));
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::{CommandLine, may_hold_request};

    fn scans(files: &[(&str, &str)], options: &[&str]) -> bool {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("sub")).unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let paths = [folder.path().join(files[0].0).into(), "-I".into(), folder.path().join("sub").into()];
        may_hold_request(&CommandLine::parse(
            paths.into_iter().chain(options.iter().map(Into::into)).collect(),
        ))
    }

    #[test]
    fn follows_includes_through_cycles_and_folders() {
        let files = |last| {
            [
                ("a.c", "#include <stdio.h>\n # include \"b.h\""),
                ("b.h", "#include \"a.c\"\n#include <c.h>"),
                ("sub/c.h", last),
            ]
        };
        assert!(scans(&files("void __enzyme_autodiff();"), &[]));
        assert!(!scans(&files("// These include nothing."), &[]));
    }

    #[test]
    fn says_yes_when_in_doubt() {
        assert!(scans(&[("a.c", "#include NAME\n")], &[]));
        assert!(scans(&[("a.h", "")], &[]));
        for options in [&["-DGRADIENT=__enzyme_autodiff"][..], &["-include", "b.h"], &["-x", "c", "-"]] {
            assert!(scans(&[("a.c", "")], options), "{options:?}");
        }
    }
}
