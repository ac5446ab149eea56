//! The values of settings. Each passes the same checks, whether it comes from a file, a flag or a variable.

use crate::Result;
use crate::cli::command_line::{Argument, CommandLine};
use crate::cli::keys::{Key, Kind};
use crate::config::enzyme_flags;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Switch(bool),
    Word(&'static str),
    Count(u32),
    Size(u64),
    List(Vec<String>),
    Path(PathBuf),
}

impl Key {
    /// Reads the text of a flag or a variable.
    pub fn parse(self, given: &OsStr) -> Result<Value> {
        let text = || given.to_str().ok_or("the value is not UTF-8");
        match self.kind() {
            Kind::Switch(_) => match text()?.to_ascii_lowercase().as_str() {
                "true" | "1" | "on" | "yes" => Ok(Value::Switch(true)),
                "false" | "0" | "off" | "no" => Ok(Value::Switch(false)),
                _ => Err(format!("expected true or false, found `{}`", given.display())),
            },
            Kind::Choice(words) => {
                match words.iter().find(|word| word.eq_ignore_ascii_case(given.to_string_lossy().trim())) {
                    Some(word) => Ok(Value::Word(word)),
                    None => Err(format!("expected {}, found `{}`", words.join(" or "), given.display())),
                }
            }
            Kind::Count(_) => match text()?.trim().parse() {
                Ok(count @ 1..) => Ok(Value::Count(count)),
                _ => Err(format!(
                    "expected a whole number from 1 to {}, found `{}`",
                    u32::MAX,
                    given.display()
                )),
            },
            Kind::Size => size(text()?)
                .map(Value::Size)
                .ok_or_else(|| format!("expected a size such as `500MB`, found `{}`", given.display())),
            Kind::Names => {
                let names = text()?.split(',').map(str::trim).filter(|name| !name.is_empty());
                self.list(names.map(str::to_owned).collect())
            }
            Kind::Words => self.list(shlex::split(text()?).ok_or("a quote is not closed")?),
            Kind::File | Kind::Program if given.is_empty() => Err("the path is empty".into()),
            Kind::File | Kind::Program => Ok(Value::Path(given.into())),
        }
    }

    /// The text that [`Self::parse`] reads as this value.
    pub fn spell(self, value: &Value) -> OsString {
        match value {
            Value::Switch(is_on) => is_on.to_string().into(),
            Value::Word(word) => word.into(),
            Value::Size(bytes) => format!("{bytes}B").into(),
            Value::Count(count) => count.to_string().into(),
            Value::List(names) if self.kind() == Kind::Names => names.join(",").into(),
            Value::List(words) => {
                shlex::try_join(words.iter().map(String::as_str)).expect("no word holds a NUL").into()
            }
            Value::Path(path) => path.into(),
        }
    }

    pub fn list(self, items: Vec<String>) -> Result<Value> {
        if items.iter().any(|item| item.trim().is_empty() || item.contains('\0')) {
            return Err("an item is empty, or holds a NUL".into());
        }
        match self {
            Key::Flags | Key::LinkFlags => check_flags(&items, self == Key::LinkFlags)?,
            Key::CudaArchitectures => items.iter().try_for_each(|item| check_architecture(item))?,
            Key::Checkpoints => items.iter().try_for_each(|item| checkpoint(item).map(drop))?,
            Key::SteadyStates => items.iter().try_for_each(|item| steady_state(item).map(drop))?,
            _ => {}
        }
        Ok(Value::List(items))
    }
}

/// Above zero. The unit is needed, since a bare number counts snapshots.
fn size(text: &str) -> Option<u64> {
    let has_unit = text.trim().ends_with(['b', 'B']);
    parse_size::parse_size(text.trim())
        .ok()
        .filter(|&bytes| has_unit && (1..=i64::MAX as u64).contains(&bytes))
}

fn named<T>(item: &str, parse: impl Fn(&str) -> Option<T>) -> Option<(String, T)> {
    let (name, value) = item.rsplit_once('=').filter(|(name, _)| !name.trim().is_empty())?;
    Some((name.trim().to_owned(), parse(value.trim())?))
}

pub enum Snapshots {
    Count(u32),
    Bytes(u64),
}

/// The function and its snapshots, in an item of `checkpoints`.
pub fn checkpoint(item: &str) -> Result<(String, Snapshots)> {
    let snapshots = |text: &str| match text.parse() {
        Ok(count) => (count > 0).then_some(Snapshots::Count(count)),
        Err(_) => size(text).map(Snapshots::Bytes),
    };
    named(item, snapshots).ok_or_else(|| {
        format!("expected FUNCTION=SNAPSHOTS, such as `simulate=100` or `simulate=2GB`, found `{item}`")
    })
}

/// The function and the tolerance in an item of `steady-states`.
pub fn steady_state(item: &str) -> Result<(String, f64)> {
    named(item, |text| text.parse().ok().filter(|tolerance| (0.0..1.0).contains(tolerance)))
        .ok_or_else(|| format!("expected FUNCTION=TOLERANCE, such as `relax=1e-10`, found `{item}`"))
}

/// Extra flags join every command, so they must not change what a command is.
fn check_flags(words: &[String], may_name_files: bool) -> Result<()> {
    let mut line = CommandLine::parse(words.iter().map(OsString::from).collect());
    if let Some(last) = line.arguments.last().filter(|last| last.lacks_value()) {
        return Err(format!("`{}` lacks its value", last.option().unwrap_or_default()));
    }
    if let Some(warning) = enzyme_flags::translate(&mut line).pop() {
        return Err(warning.trim_start_matches("ignoring the ").into());
    }
    line.arguments.iter().try_for_each(|argument| match (argument, argument.option().unwrap_or_default()) {
        (Argument::Input(word, _), _) if !may_name_files => {
            Err(format!("`{}` is not an option", word.display()))
        }
        (_, option) if option.starts_with("--enzyme-") => {
            let name = option.trim_start_matches("--enzyme-").trim_start_matches("no-");
            Err(format!("use the setting `{}` itself", name.split('=').next().unwrap_or(name)))
        }
        (_, option) if argument.shapes_command() => Err(format!("`{option}` belongs on the command line")),
        _ => Ok(()),
    })
}

pub fn check_architecture(name: &str) -> Result<()> {
    let number = name.strip_prefix("sm_").or(name.strip_prefix("compute_")).unwrap_or_default();
    let digits = number.strip_suffix(['a', 'f']).unwrap_or(number);
    let is_known = matches!(digits.len(), 2 | 3) && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_known || name == "native" {
        Ok(())
    } else {
        Err(format!("`{name}` is no architecture; write one as `sm_90`, `compute_80` or `native`"))
    }
}

/// As TOML.
impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Value::Switch(is_on) => is_on.fmt(out),
            Value::Word(word) => toml::Value::from(*word).fmt(out),
            Value::Size(bytes) => write!(out, "\"{bytes}B\""),
            Value::Count(count) => count.fmt(out),
            Value::List(items) => toml::Value::from(items.clone()).fmt(out),
            Value::Path(path) => toml::Value::from(&*path.to_string_lossy()).fmt(out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Key, Value};

    #[test]
    fn spelling_and_parsing_agree() {
        let words = ["-DA=\"b c\"", "-Wl,-z,now", "-D$(x)='#"].map(String::from).to_vec();
        for (key, value) in [
            (Key::Flags, Value::List(words)),
            (Key::InactiveGlobals, Value::List(vec!["a::b".into(), "c*".into()])),
            (Key::LinkFlags, Value::List(Vec::new())),
            (Key::Embed, Value::Switch(false)),
        ] {
            assert_eq!(key.parse(&key.spell(&value)), Ok(value));
        }
    }
}
