//! The settings in force for a source. Flags beat the environment, which beats `enzyme.toml`, and the
//! winner's value is taken whole.

pub mod enzyme_flags;
mod file;
pub mod options;
mod search;
mod values;

pub use values::{Snapshots, Value, check_architecture, checkpoint, steady_state};

use crate::Error;
use crate::cli::command_line::{Argument, CommandLine, Language};
use crate::cli::keys::{Key, Kind};
use file::File;
use search::Source;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

/// The settings from one place, which override those of the layers below.
pub type Layer = BTreeMap<Key, (Value, Origin)>;

#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf, usize),
    Variable,
    Flag,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum FileChoice {
    #[default]
    Search,
    Named(PathBuf),
    Ignore,
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Those that are not left to their defaults.
    pub values: Layer,
    pub file: Option<PathBuf>,
}

/// One configuration for each source of the command, in order, or else one for the working folder.
pub fn resolve(line: &CommandLine, choice: &FileChoice, given: &Layer) -> Result<Vec<Config>, Error> {
    let mut sources: Vec<_> = line.sources().map(|path| Source::at(Path::new(path))).collect();
    if sources.is_empty() {
        sources.push(None);
    }
    let mut files: BTreeMap<PathBuf, File> = BTreeMap::new();
    let mut resolve = |source: Option<&Source>| {
        let file = match choice {
            FileChoice::Search => search::find(source)?,
            FileChoice::Named(path) => Some(path.clone()),
            FileChoice::Ignore => None,
        };
        let real = source.map(|source| &*source.real);
        let mut values = match file.clone().map(|path| files.entry(path)) {
            None => Layer::new(),
            Some(Entry::Occupied(known)) => known.get().layer_for(real),
            Some(Entry::Vacant(new)) => {
                let read = File::read(new.key())?;
                new.insert(read).layer_for(real)
            }
        };
        values.extend(given.clone());
        Ok(Config { values, file })
    };
    sources.iter().map(|source| resolve(source.as_ref())).collect()
}

impl Config {
    pub fn is_on(&self, key: Key) -> bool {
        self.value(key) == Some(Value::Switch(true))
    }

    pub fn is(&self, key: Key, word: &'static str) -> bool {
        self.value(key) == Some(Value::Word(word))
    }

    pub fn count(&self, key: Key) -> u32 {
        if let Some(Value::Count(count)) = self.value(key) { count } else { 0 }
    }

    pub fn size(&self, key: Key) -> Option<u64> {
        if let Some(Value::Size(bytes)) = self.value(key) { Some(bytes) } else { None }
    }

    pub fn list(&self, key: Key) -> Vec<String> {
        if let Some(Value::List(items)) = self.value(key) { items } else { Vec::new() }
    }

    pub fn path(&self, key: Key) -> Option<PathBuf> {
        if let Some(Value::Path(path)) = self.value(key) { Some(path) } else { None }
    }

    fn value(&self, key: Key) -> Option<Value> {
        self.values.get(&key).map(|entry| entry.0.clone()).or(match key.kind() {
            Kind::Switch(default) => Some(Value::Switch(default)),
            Kind::Choice(words) => Some(Value::Word(words[0])),
            Kind::Count(default) => Some(Value::Count(default)),
            Kind::Names | Kind::Words => Some(Value::List(Vec::new())),
            Kind::Size | Kind::File | Kind::Program => None,
        })
    }

    /// All that the settings mean, whatever their origins.
    pub fn meaning(&self) -> Vec<Option<Value>> {
        Key::all().map(|key| self.value(key)).collect()
    }

    /// The options that give another run of the driver these settings.
    pub fn to_options(&self) -> Vec<OsString> {
        let option = |(key, (value, _)): (&Key, &(Value, Origin))| {
            [OsStr::new("--enzyme-"), key.name().as_ref(), "=".as_ref(), &key.spell(value)]
                .into_iter()
                .collect()
        };
        self.values.iter().map(option).chain(["--enzyme-no-config".into()]).collect()
    }

    /// Adds `flags` and `link-flags`. Options go first, so that the command line's own win, and what
    /// the linker reads in order goes last.
    pub fn add_flags_to(&self, line: &mut CommandLine) {
        if line.inputs().next().is_none() {
            return;
        }
        let parse = |key| {
            let mut extra = CommandLine::parse(self.list(key).into_iter().map(OsString::from).collect());
            enzyme_flags::translate(&mut extra);
            extra.arguments
        };
        let for_link = if line.links() { parse(Key::LinkFlags) } else { Vec::new() };
        let (mut last, first): (Vec<_>, Vec<_>) =
            parse(Key::Flags).into_iter().chain(for_link).partition(Argument::is_read_in_link_order);
        if line.links() && !last.is_empty() {
            if !line.has(&["--"]) && line.arguments.iter().any(|argument| argument.language().is_some()) {
                last.insert(0, Argument::flag("-xnone"));
            }
            line.append(last);
        }
        if line.has_input_in(&[Language::Fortran]) {
            // flang has no options with which to excuse unused ones.
            line.arguments.splice(..0, first);
        } else if !first.is_empty() {
            let [start, end] =
                ["--start-no-unused-arguments", "--end-no-unused-arguments"].map(Argument::flag);
            line.arguments.splice(..0, [start].into_iter().chain(first).chain([end]));
        }
    }
}

/// As an `enzyme.toml`, with each value's origin in a comment.
impl Display for Config {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.file {
            Some(file) => writeln!(out, "# file: {}", file.display())?,
            None => writeln!(out, "# file: none")?,
        }
        Key::all().try_for_each(|key| {
            let name = key.name();
            let setting =
                self.value(key).map_or(format!("# {name} is not set"), |it| format!("{name} = {it}"));
            let origin = match self.values.get(&key).map(|entry| &entry.1) {
                None => "default".into(),
                Some(Origin::File(path, line)) => format!("{}:{line}", path.display()),
                Some(Origin::Variable) => format!("variable {}", key.variable()),
                Some(Origin::Flag) => format!("flag --enzyme-{name}"),
            };
            writeln!(out, "{setting:39} # {origin}")
        })
    }
}
