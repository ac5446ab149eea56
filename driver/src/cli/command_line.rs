//! Clang's command line, understood just far enough. Whatever is not understood passes through.

use crate::cli::clang_options::{STOPS_EARLY, TAKES_VALUE};
use std::ffi::{OsStr, OsString};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
    /// LLVM IR, as text or as bitcode.
    Ir,
    Assembly,
    /// An object or a library.
    Linked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Input(OsString, Language),
    /// With its value, if that is a separate argument.
    Option(OsString, Option<OsString>),
}

#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    pub arguments: Vec<Argument>,
}

pub fn takes_value(option: &OsStr) -> bool {
    option
        .to_str()
        .is_some_and(|name| TAKES_VALUE.binary_search(&name).is_ok() || crate::cli::keys::takes_value(name))
}

impl Language {
    fn of_file(path: &OsStr) -> Language {
        match Path::new(path).extension().and_then(OsStr::to_str).unwrap_or_default() {
            "c" | "i" | "h" | "m" | "mi" => Language::C,
            "C" | "cc" | "CC" | "cp" | "cpp" | "CPP" | "cxx" | "CXX" | "c++" | "C++" | "ii" | "cppm"
            | "ccm" | "cxxm" | "pcm" | "mm" | "cu" | "hip" => Language::Cxx,
            "H" | "hh" | "hpp" | "hxx" => Language::Cxx,
            "f" | "for" | "ftn" | "fpp" | "f77" | "f90" | "f95" | "f03" | "f08" => Language::Fortran,
            "F" | "FOR" | "FTN" | "FPP" | "F77" | "F90" | "F95" | "F03" | "F08" => Language::Fortran,
            "ll" | "bc" => Language::Ir,
            "s" | "S" | "asm" => Language::Assembly,
            _ if path == "-" => Language::C,
            _ => Language::Linked,
        }
    }

    /// The language that `-x` names.
    fn named(name: &str) -> Option<Language> {
        match name {
            "none" => None,
            "ir" => Some(Language::Ir),
            _ if name.starts_with("f95") => Some(Language::Fortran),
            _ if name.starts_with("assembler") => Some(Language::Assembly),
            _ if name.contains("c++") || name.starts_with("cu") || name == "hip" => Some(Language::Cxx),
            _ => Some(Language::C),
        }
    }
}

impl Argument {
    pub fn flag(text: &str) -> Argument {
        Argument::Option(text.into(), None)
    }

    /// The option as text. One that is not UTF-8 is none that we act on.
    pub fn option(&self) -> Option<&str> {
        if let Argument::Option(name, _) = self { name.to_str() } else { None }
    }

    /// The value of an option that takes it joined or separate.
    pub fn value_of(&self, option: &str) -> Option<&OsStr> {
        use std::os::unix::ffi::OsStrExt;
        let Argument::Option(name, value) = self else { return None };
        let joined = name.as_bytes().strip_prefix(option.as_bytes())?;
        if joined.is_empty() { value.as_deref() } else { value.is_none().then(|| OsStr::from_bytes(joined)) }
    }

    /// The language that `-x` names.
    pub fn language(&self) -> Option<&OsStr> {
        ["-x", "--language=", "--language"].iter().find_map(|name| self.value_of(name))
    }

    /// The file that `-o` names.
    pub fn output(&self) -> Option<&OsStr> {
        let is_other =
            self.option().is_some_and(|name| name.starts_with("-objc") || name.starts_with("-object-"));
        ["-o", "--output=", "--output"].iter().find_map(|name| self.value_of(name)).filter(|_| !is_other)
    }

    pub fn is_source(&self) -> bool {
        matches!(self, Argument::Input(_, language) if *language != Language::Linked)
    }

    /// Whether it says what is made, or how the inputs are read.
    pub fn shapes_command(&self) -> bool {
        self.output().or(self.language()).is_some()
            || self.option().is_some_and(|option| option == "--" || STOPS_EARLY.contains(&option))
    }

    /// Whether its place among the linker's inputs matters.
    pub fn is_read_in_link_order(&self) -> bool {
        matches!(self, Argument::Input(..))
            || ["-l", "-L", "-Wl,", "-Xlinker"].iter().any(|option| self.value_of(option).is_some())
    }

    pub fn lacks_value(&self) -> bool {
        matches!(self, Argument::Option(name, None) if takes_value(name))
    }

    pub fn words(&self) -> impl Iterator<Item = &OsString> {
        let (Argument::Input(first, _) | Argument::Option(first, _)) = self;
        std::iter::once(first).chain(if let Argument::Option(_, value) = self {
            value.as_ref()
        } else {
            None
        })
    }
}

impl CommandLine {
    pub fn parse(words: Vec<OsString>) -> CommandLine {
        let mut arguments = Vec::new();
        let (mut words, mut forced, mut only_inputs) = (words.into_iter(), None, false);
        while let Some(word) = words.next() {
            if only_inputs || word == "-" || !word.as_encoded_bytes().starts_with(b"-") {
                let language = forced.unwrap_or_else(|| Language::of_file(&word));
                arguments.push(Argument::Input(word, language));
                continue;
            }
            only_inputs = word == "--";
            let value = takes_value(&word).then(|| words.next()).flatten();
            let option = Argument::Option(word, value);
            if let Some(name) = option.language() {
                forced = Language::named(&name.to_string_lossy());
            }
            arguments.push(option);
        }
        CommandLine { arguments }
    }

    /// Adds arguments after the other options. One that lacks its value must stay last, for clang to report.
    pub fn append(&mut self, arguments: Vec<Argument>) {
        let lacking = usize::from(self.arguments.last().is_some_and(Argument::lacks_value));
        let end = self.arguments.iter().position(|argument| argument.option() == Some("--"));
        let end = end.unwrap_or(self.arguments.len() - lacking);
        self.arguments.splice(end..end, arguments);
    }

    pub fn options(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.arguments.iter().filter_map(Argument::option)
    }

    pub fn has(&self, options: &[&str]) -> bool {
        self.options().any(|option| options.contains(&option))
    }

    /// Whether the last of some opposing options is among `yes`.
    pub fn switch(&self, yes: &[&str], no: &[&str]) -> Option<bool> {
        self.options()
            .rfind(|option| yes.contains(option) || no.contains(option))
            .map(|option| yes.contains(&option))
    }

    pub fn inputs(&self) -> impl Iterator<Item = (&OsStr, Language)> {
        self.arguments.iter().filter_map(|argument| {
            if let Argument::Input(path, language) = argument { Some((&**path, *language)) } else { None }
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = &OsStr> {
        self.inputs().filter(|input| input.1 != Language::Linked).map(|input| input.0)
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.arguments.iter().rev().find_map(Argument::output)
    }

    pub fn has_input_in(&self, languages: &[Language]) -> bool {
        self.inputs().any(|input| languages.contains(&input.1))
    }

    /// Whether a header or a module is precompiled.
    pub fn makes_interface(&self) -> bool {
        let extensions = ["h", "H", "hh", "hpp", "hxx", "cppm", "ccm", "cxxm", "pcm"];
        let is_interface =
            |path: &OsStr| extensions.iter().any(|known| Path::new(path).extension() == Some(known.as_ref()));
        let mut languages = self.arguments.iter().filter_map(|argument| argument.value_of("-x")?.to_str());
        self.inputs().any(|input| is_interface(input.0))
            || languages.any(|name| name.ends_with("header") || name.ends_with("module"))
    }

    pub fn links(&self) -> bool {
        !self.has(STOPS_EARLY) && self.inputs().next().is_some()
    }

    pub fn optimises(&self) -> bool {
        let mut levels = self
            .options()
            .filter_map(|option| option.strip_prefix("-O").or_else(|| option.strip_prefix("--optimize")));
        levels
            .rfind(|level| !level.starts_with("bjC"))
            .is_some_and(|level| level.trim_start_matches('=').parse() != Ok(0))
    }
}

#[cfg(test)]
pub mod tests {
    use super::{CommandLine, Language, OsString};

    pub fn line(text: &str) -> CommandLine {
        CommandLine::parse(text.split_whitespace().map(OsString::from).collect())
    }

    #[test]
    fn languages_come_from_names_and_from_x() {
        let parsed = line("a.c -o b.cpp c.cc -x c++ - d.txt -xnone e.ll -MF f.c g.S h.a -- -i.c");
        let inputs: Vec<_> =
            parsed.inputs().map(|(path, language)| (path.to_str().unwrap(), language)).collect();
        use Language::*;
        assert_eq!(
            inputs,
            [
                ("a.c", C),
                ("c.cc", Cxx),
                ("-", Cxx),
                ("d.txt", Cxx),
                ("e.ll", Ir),
                ("g.S", Assembly),
                ("h.a", Linked),
                ("-i.c", C)
            ]
        );
    }

    #[test]
    fn the_last_level_wins() {
        for (text, optimises) in [
            ("a.c", false),
            ("-O2 -O0", false),
            ("-O0 -Os", true),
            ("-O", true),
            ("-O1 -o -O0", true),
            ("-ObjC", false),
        ] {
            assert_eq!(line(text).optimises(), optimises, "{text}");
        }
    }
}
