//! The command line of a GNU-style linker, understood as far as it decides what is linked.

use enzyme_cc_protocol::frame::Symbolic;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The options whose value may be the next argument, without their dashes.
const TAKE_VALUES: &str = "
    F L R T Map O auxiliary b call-graph-ordering-file dT default-script defsym dependency-file dynamic-linker
    dynamic-list e entry exclude-libs export-dynamic-symbol export-dynamic-symbol-list f filter fini format h
    hash-style init just-symbols l library library-path m mllvm o out-implib output plugin plugin-opt
    require-defined retain-symbols-file rpath rpath-link script soname symbol-ordering-file sysroot
    trace-symbol u undefined version-script wrap y z";

/// What the options so far say about the inputs that follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mode {
    pub only_archives: bool,
    pub whole_archive: bool,
    /// An object stands between `--start-lib` and `--end-lib`, and is linked only if it is needed.
    pub is_lazy: bool,
    /// The archives of a group are searched again and again.
    pub group: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    File(PathBuf),
    /// What follows `-l`.
    Library(OsString),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Input {
    pub name: Name,
    pub mode: Mode,
    /// The arguments that name it, or the script that does.
    pub arguments: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Line {
    /// The first is the linker itself.
    pub(crate) arguments: Vec<OsString>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) folders: Vec<PathBuf>,
    /// Where the libraries are that shared libraries need: `-rpath` and `-rpath-link`.
    pub(crate) run_paths: Vec<OsString>,
    /// Symbols that are wanted though no object refers to them.
    pub(crate) roots: Vec<String>,
    pub(crate) wrapped: Vec<String>,
    /// Symbols that `--defsym` defines.
    pub(crate) assigned: Vec<String>,
    pub(crate) is_relocatable: bool,
    pub(crate) is_shared: bool,
    /// The output loses its debug information, its local symbols, or the id that tells it from other builds.
    pub(crate) strips: bool,
    pub(crate) has_build_id: bool,
    pub(crate) symbolic: Symbolic,
    pub output: Option<PathBuf>,
}

/// The option's name and its value, which may come from `rest`.
fn split<'a>(word: &'a [u8], rest: &mut impl Iterator<Item = &'a OsString>) -> (&'a [u8], Option<&'a OsStr>) {
    let option = word.strip_prefix(b"--").unwrap_or(&word[1..]);
    let takes_value =
        |name: &[u8]| TAKE_VALUES.split_ascii_whitespace().any(|known| known.as_bytes() == name);
    if takes_value(option) {
        return (option, rest.next().map(OsString::as_os_str));
    }
    if let Some(at) = memchr::memchr(b'=', option) {
        let name = &option[..at];
        if name.len() > 1 && (takes_value(name) || name == b"build-id") {
            return (name, Some(OsStr::from_bytes(&option[at + 1..])));
        }
    }
    // These take their values joined, as in `-lm`.
    if matches!(word, [b'-', b'l' | b'L' | b'T' | b'u', _, ..]) {
        return (&option[..1], Some(OsStr::from_bytes(&option[1..])));
    }
    (option, None)
}

impl Line {
    /// Response files must have been expanded.
    pub fn parse(arguments: Vec<OsString>) -> Line {
        let mut line = Line::default();
        let (mut mode, mut saved) = (Mode::default(), Vec::new());
        let mut rest = arguments[1..].iter();
        while let Some(word) = rest.next() {
            let start = arguments.len() - rest.len() - 1;
            let (option, value) = match word.as_bytes() {
                word @ [b'-', _, ..] => split(word, &mut rest),
                _ => (&b""[..], Some(&**word)),
            };
            let mut add =
                |name| line.inputs.push(Input { name, mode, arguments: start..arguments.len() - rest.len() });
            let symbol =
                |text: &OsStr| text.to_string_lossy().split('=').next().unwrap_or_default().to_owned();
            match (option, value) {
                (b"" | b"T" | b"script", Some(path)) => add(Name::File(path.into())),
                (b"l" | b"library", Some(name)) => add(Name::Library(name.into())),
                (b"L" | b"library-path", Some(folder)) => line.folders.push(folder.into()),
                (b"o" | b"output", Some(path)) => line.output = Some(path.into()),
                (b"u" | b"undefined" | b"require-defined" | b"e" | b"entry", Some(name)) => {
                    line.roots.push(symbol(name))
                }
                (b"wrap", Some(name)) => line.wrapped.push(symbol(name)),
                (b"defsym", Some(assignment)) => line.assigned.push(symbol(assignment)),
                (b"r" | b"i" | b"relocatable", _) => line.is_relocatable = true,
                (b"shared" | b"Bshareable", _) => line.is_shared = true,
                (b"s" | b"strip-all" | b"S" | b"strip-debug" | b"x" | b"discard-all", _) => {
                    line.strips = true
                }
                (b"build-id", style) => {
                    let is_fixed = |style: &OsStr| style == "none" || style.as_bytes().starts_with(b"0x");
                    line.has_build_id = true;
                    line.strips |= style.is_some_and(is_fixed);
                }
                (b"Bsymbolic" | b"dynamic-list", _) => line.symbolic = Symbolic::All,
                (b"Bsymbolic-functions" | b"Bsymbolic-non-weak-functions", _) => {
                    line.symbolic = Symbolic::Functions
                }
                (b"rpath" | b"rpath-link" | b"R", Some(folders)) => line.run_paths.push(folders.into()),
                (b"Bstatic" | b"static" | b"dn" | b"non_shared", _) => mode.only_archives = true,
                (b"Bdynamic" | b"dy" | b"call_shared", _) => mode.only_archives = false,
                (b"whole-archive" | b"no-whole-archive", _) => mode.whole_archive = option[0] == b'w',
                (b"start-lib" | b"end-lib", _) => mode.is_lazy = option[0] == b's',
                (b"start-group" | b"(", _) => mode.group = Some(start),
                (b"end-group" | b")", _) => mode.group = None,
                (b"push-state", _) => saved.push(mode),
                (b"pop-state", _) => mode = Mode { group: mode.group, ..saved.pop().unwrap_or(mode) },
                _ => {}
            }
        }
        Line { arguments, ..line }
    }

    /// The place before the first input but for the C runtime's, from where an object can draw on any archive.
    pub fn start_of_inputs(&self) -> usize {
        let is_runtime = |input: &&Input| match &input.name {
            Name::File(path) => path.file_name().is_some_and(|name| name.to_string_lossy().contains("crt")),
            Name::Library(_) => false,
        };
        self.inputs
            .iter()
            .find(|input| !is_runtime(input))
            .map_or(self.arguments.len(), |input| input.arguments.start)
    }

    /// lld and mold take a member from an archive that they have already passed. GNU's linkers do not.
    pub(crate) fn looks_back(&self) -> bool {
        let linker = Path::new(&self.arguments[0]);
        let real = linker.canonicalize().unwrap_or_else(|_| linker.into());
        real.file_name()
            .is_some_and(|name| ["lld", "mold"].iter().any(|known| name.to_string_lossy().contains(known)))
    }

    pub(crate) fn find(&self, input: &Input) -> Option<PathBuf> {
        let files: Vec<OsString> = match &input.name {
            Name::File(path) => return Some(path.clone()),
            Name::Library(name) => match name.as_bytes().strip_prefix(b":") {
                Some(exact) => vec![OsStr::from_bytes(exact).into()],
                None => [".so", ".a"][usize::from(input.mode.only_archives)..]
                    .iter()
                    .map(|suffix| ["lib".as_ref(), &**name, suffix.as_ref()].into_iter().collect())
                    .collect(),
            },
        };
        self.folders
            .iter()
            .flat_map(|folder| files.iter().map(|file| folder.join(file)))
            .find(|path| path.is_file())
    }
}

#[cfg(test)]
mod tests {
    use super::{Line, Mode, Name, OsString};

    #[test]
    fn inputs_are_told_from_values_and_keep_their_modes() {
        let text = "ld -o a.o -soname b.so c.o --push-state -Bstatic --whole-archive -l d --pop-state \
                    -( -le --library=f -) -uroot --wrap=g --defsym h=i";
        let line = Line::parse(text.split(' ').map(OsString::from).collect());
        let (plain, library) = (Mode::default(), |name: &str| Name::Library(name.into()));
        let inputs: Vec<_> =
            line.inputs.into_iter().map(|input| (input.name, input.mode, input.arguments)).collect();
        assert_eq!(
            inputs,
            [
                (Name::File("c.o".into()), plain, 5..6),
                (library("d"), Mode { only_archives: true, whole_archive: true, ..plain }, 9..11),
                (library("e"), Mode { group: Some(12), ..plain }, 13..14),
                (library("f"), Mode { group: Some(12), ..plain }, 14..15),
            ]
        );
        assert_eq!([line.roots, line.wrapped, line.assigned], [["root"], ["g"], ["h"]]);
    }
}
