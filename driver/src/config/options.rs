//! Our own options, all of which start with `--enzyme-`, and the variables that stand for them.

use crate::Result;
use crate::cli::command_line::{Argument, CommandLine};
use crate::cli::keys::{Key, Kind, PREFIX, nearest};
use crate::config::{FileChoice, Layer, Origin, Value};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

const CONFIG_VARIABLE: &str = "ENZYME_CC_CONFIG";

const ABOUT: &str = "\
Compiles C, C++, CUDA, HIP and Fortran, and turns calls of __enzyme_autodiff and __enzyme_fwddiff into exact
derivatives. Every option but these goes to clang or flang: see --help for those, and -### for the plan.

Usage: enzyme-cc [OPTIONS] [CLANG OPTIONS] FILE...

Each setting is also a key of enzyme.toml, such as strong-zero, and a variable, such as
ENZYME_CC_STRONG_ZERO. A switch is turned off by --enzyme-no-KEY or --enzyme-KEY=false.
";

/// What the driver does in place of compiling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    PrintConfig,
    PrintPlugin,
    PrintCmakeDir,
    PrintSignatures,
    Doctor,
    Help,
}

const ACTIONS: [(&str, Action, &str); 6] = [
    ("print-config", Action::PrintConfig, "Print each setting and its origin, for the given sources"),
    ("print-plugin", Action::PrintPlugin, "Print the path of the pass plugin"),
    ("print-cmake-dir", Action::PrintCmakeDir, "Print the folder of the CMake package"),
    (
        "print-signatures",
        Action::PrintSignatures,
        "Print the functions of a shared library that was built with -g, as JSON",
    ),
    ("doctor", Action::Doctor, "List the tools that are found, and try a gradient with each"),
    ("help", Action::Help, "Print this help"),
];

#[derive(Debug, Default)]
pub struct Options {
    pub action: Option<Action>,
    pub file: FileChoice,
    /// From flags and variables.
    pub settings: Layer,
}

pub fn is_ours(argument: &Argument) -> bool {
    matches!(argument, Argument::Option(name, _) if name.as_bytes().starts_with(PREFIX.as_bytes()))
}

impl Options {
    pub fn of(line: &CommandLine) -> Result<Options> {
        let variable = |name: &str| std::env::var_os(name).filter(|text| !text.is_empty());
        let file =
            variable(CONFIG_VARIABLE).map_or(FileChoice::Search, |path| FileChoice::Named(path.into()));
        let mut options = Options { file, ..Options::default() };
        for argument in line.arguments.iter().filter(|argument| is_ours(argument)) {
            let mut words = argument.words();
            let rest = words.next().map_or(&[][..], |word| &word.as_bytes()[PREFIX.len()..]);
            let mut parts = rest.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            let name = parts.next().unwrap_or_default().to_string_lossy();
            let value = parts.next().or(words.next().map(|word| &**word));
            options.take(&name, value).map_err(|problem| format!("{PREFIX}{name}: {problem}"))?;
        }
        for key in Key::all() {
            let name = key.variable();
            if let Some(text) = variable(&name).filter(|_| !options.settings.contains_key(&key)) {
                let value = key.parse(&text).map_err(|problem| format!("{name}: {problem}"))?;
                options.settings.insert(key, (value, Origin::Variable));
            }
        }
        Ok(options)
    }

    fn take(&mut self, name: &str, value: Option<&OsStr>) -> Result<()> {
        let no_value = || value.map_or(Ok(()), |_| Err("this option takes no value"));
        let some_value = || value.ok_or("this option needs a value");
        let is_switch = |key: &Key| matches!(key.kind(), Kind::Switch(_));
        if let Some(key) = Key::named(name) {
            let text = if is_switch(&key) { value.unwrap_or("true".as_ref()) } else { some_value()? };
            self.set(key, key.parse(text)?);
        } else if let Some(key) = name.strip_prefix("no-").and_then(Key::named).filter(is_switch) {
            no_value()?;
            self.set(key, Value::Switch(false));
        } else if let Some(row) = ACTIONS.iter().find(|row| row.0 == name) {
            no_value()?;
            self.action = Some(row.1);
        } else if name == "config" {
            let path = some_value()?;
            if path.is_empty() {
                return Err("the path is empty".into());
            }
            self.file = FileChoice::Named(path.into());
        } else if name == "no-config" {
            no_value()?;
            self.file = FileChoice::Ignore;
        } else {
            let negations = Key::all().filter(is_switch).map(|key| format!("no-{}", key.name()));
            let others =
                Key::all().map(Key::name).chain(ACTIONS.map(|row| row.0)).chain(["config", "no-config"]);
            let right = nearest(name, others.map(String::from).chain(negations));
            return Err(format!("unknown option; the nearest is {PREFIX}{right}"));
        }
        Ok(())
    }

    /// A list that is given twice grows. Of other values, the last wins.
    fn set(&mut self, key: Key, value: Value) {
        match (self.settings.get_mut(&key), value) {
            (Some((Value::List(earlier), _)), Value::List(items)) => earlier.extend(items),
            (_, value) => {
                self.settings.insert(key, (value, Origin::Flag));
            }
        }
    }
}

pub fn help() -> String {
    let row = |name: &str, help: &str| format!("  {PREFIX}{name:28} {help}\n");
    let setting = |key: Key| {
        let value = match key.kind() {
            Kind::Switch(_) => "",
            Kind::Choice(words) => &format!("={}", words.join("|")),
            Kind::Count(_) => "=N",
            Kind::Size => "=SIZE",
            Kind::Names => "=NAME,...",
            Kind::Words => "='WORD ...'",
            Kind::File | Kind::Program => "=PATH",
        };
        let default = if key.kind() == Kind::Switch(true) { " (the default)" } else { "" };
        row(&format!("{}{value}", key.name()), &format!("{}{default}", key.help()))
    };
    format!(
        "{ABOUT}\nSettings:\n{}\nThe file of settings:\n{}{}\nIn place of compiling:\n{}",
        Key::all().map(setting).collect::<String>(),
        row("config=PATH", &format!("Read this file in place of enzyme.toml; also {CONFIG_VARIABLE}")),
        row("no-config", "Read no enzyme.toml"),
        ACTIONS.map(|(name, _, help)| row(name, help)).concat()
    )
}
