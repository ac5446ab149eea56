//! `cargo enzyme`: runs cargo in a target folder of its own, with this program around rustc, rustdoc and the linker.
//!
//! rustc is only a front end here. Each of its code-generation units leaves it as unoptimised bitcode, and
//! becomes an object like those of C: machine code, with that bitcode beside it. Derivatives are made at link.

mod amendments;
mod archive;
mod command;
mod link;
mod objects;
mod rustc;

use crate::{Error, Result};
use enzyme_cc_protocol::Settings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// What the subcommand tells the runs of itself that cargo starts. When it changes, all is built again.
#[derive(Serialize, Deserialize)]
struct Build {
    settings: Settings,
    link_flags: Vec<String>,
    clang: PathBuf,
    archiver: PathBuf,
    engine: PathBuf,
    /// Tells one installation of the engine from the next.
    engine_date: Option<std::time::SystemTime>,
}

impl Build {
    const VARIABLE: &str = "CARGO_ENZYME_BUILD";
}

/// What is to become of one crate's bitcode.
#[derive(Serialize, Deserialize)]
struct Crate {
    code_flags: Vec<String>,
    /// The user wants debug information in the output.
    is_debugged: bool,
    /// The user's.
    linker: PathBuf,
    /// Where objects are kept for the next build.
    cache: Option<PathBuf>,
    /// Where the link leaves what it has to say, which rustc would bury in its own message.
    report: Option<PathBuf>,
}

impl Crate {
    const VARIABLE: &str = "CARGO_ENZYME_CRATE";
}

/// The user's own tools, in whose places we stand.
#[derive(Serialize, Deserialize)]
struct Tools {
    rustc_wrapper: Option<PathBuf>,
    rustdoc: PathBuf,
}

impl Tools {
    const VARIABLE: &str = "CARGO_ENZYME_TOOLS";
}

pub fn main() -> ExitCode {
    act(std::env::args_os().skip(1).collect()).unwrap_or_else(|Error { place, message }| {
        eprintln!("{}: error: {message}", place.as_deref().unwrap_or("cargo enzyme"));
        ExitCode::FAILURE
    })
}

/// Our own variables and the first argument tell in whose place we are called.
fn act(arguments: Vec<OsString>) -> Result<ExitCode, Error> {
    let first = arguments.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    let Some((build, tools)) =
        received(Build::VARIABLE).zip(received::<Tools>(Tools::VARIABLE)).filter(|_| first != "enzyme")
    else {
        return command::run(&arguments[usize::from(first == "enzyme")..]);
    };
    // Cargo passes a wrapper the path of rustc first.
    if !first.starts_with(['-', '@']) {
        return Ok(rustc::compile(&build, &tools, &arguments)?);
    }
    Ok(match received(Crate::VARIABLE) {
        Some(product) => link::link(&build, &product, arguments)?,
        None => rustc::document(&tools, &arguments)?,
    })
}

/// What an outer run of this program has left in a variable.
fn received<T: DeserializeOwned>(variable: &str) -> Option<T> {
    serde_json::from_str(&std::env::var(variable).ok()?).ok()
}

fn to_text(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| format!("cannot pass a setting on: {error}"))
}

fn cannot<'a>(verb: &'a str, path: &'a (impl AsRef<Path> + ?Sized)) -> impl Fn(std::io::Error) -> String {
    move |error| format!("cannot {verb} {}: {error}", path.as_ref().display())
}

/// Runs a tool to its end. Returns what it printed as errors, which on failure is the error.
fn finish(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(cannot("run", command.get_program()))?;
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Ok(text),
        Some(_) if !text.is_empty() => Err(text),
        _ => Err(format!("{text}{} ended with {}", command.get_program().display(), output.status)),
    }
}

fn scratch_folder() -> Result<tempfile::TempDir> {
    tempfile::TempDir::with_prefix("cargo-enzyme-")
        .map_err(|error| format!("cannot make a temporary folder: {error}"))
}
