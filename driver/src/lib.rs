//! The command line of enzyme-cc: arguments and settings in, runs of clang out.
//!
//! To compile, the driver becomes clang, so exit codes, signals, standard streams and colours are
//! clang's own.
//!
//! | Module | Job |
//! |---|---|
//! | `cli` | Parses clang's command line, and lists our own keys |
//! | `process` | Runs child processes around one temporary folder |
//! | `install` | Finds clang, the plugin, and the files that users' projects consume |
//! | `config` | Merges the settings from flags, variables and `enzyme.toml` |
//! | `cuda` | Translates the options of nvcc and hipcc, and links device code |
//! | `compile` | Plans and runs the compiler and the linker |
//! | `tools` | `--enzyme-doctor`, and LLVM's tools under our names |
//! | `cargo` | `cargo enzyme` |

pub mod cargo;
mod cli;
mod compile;
mod config;
mod cuda;
mod install;
mod process;
mod tools;

pub use cli::response_files;
pub use compile::rehearsal::rehearse;

use cli::command_line::{Argument, CommandLine, Language};
use cli::keys::Key;
use compile::{dependencies, fortran, front_end, one_by_one, plan, request_scan, run};
use config::options::{self, Action, Options};
use config::{Config, enzyme_flags};
use install::toolchain::{self, Toolchain};
use install::{aliases, cmake};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use tools::{doctor, llvm_tools};

/// The error is a message for the user, without the `error:` before it.
type Result<T, E = String> = std::result::Result<T, E>;

#[derive(Debug)]
struct Error {
    /// The file, line and column at fault.
    place: Option<String>,
    message: String,
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error { place: None, message }
    }
}

/// What the driver is asked to do.
struct Invocation {
    /// Our own options are still in it.
    line: CommandLine,
    action: Option<Action>,
    /// One for each source, and at least one.
    configs: Vec<Config>,
}

pub fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let name = arguments.next().unwrap_or_default();
    let ended = match aliases::tool_called(&name) {
        Some(tool) => llvm_tools::run(tool, arguments.collect()),
        None => drive(&name, arguments.collect()),
    };
    ended.unwrap_or_else(|Error { place, message }| {
        eprintln!("{}: error: {message}", place.as_deref().unwrap_or("enzyme-cc"));
        ExitCode::FAILURE
    })
}

impl Invocation {
    fn read(arguments: Vec<OsString>) -> Result<Invocation, Error> {
        let mut line = CommandLine::parse(response_files::expand(arguments)?);
        if cuda::is_used(&line) {
            line = cuda::read(line.arguments.iter().flat_map(Argument::words).cloned().collect())?;
        }
        for warning in enzyme_flags::translate(&mut line) {
            eprintln!("enzyme-cc: warning: {warning}");
        }
        let Options { action, file, settings } = Options::of(&line)?;
        // These answers depend on no setting, and must be at hand when the file is broken.
        let configs = match action {
            Some(Action::Help | Action::PrintPlugin | Action::PrintCmakeDir) => vec![Config::default()],
            _ => config::resolve(&line, &file, &settings)?,
        };
        Ok(Invocation { line, action, configs })
    }

    /// Replaces our own options by the flags that the settings add.
    fn adapt_for_clang(line: &mut CommandLine, config: &Config) {
        line.arguments.retain(|argument| !options::is_ours(argument));
        config.add_flags_to(line);
    }
}

fn drive(name: &OsStr, arguments: Vec<OsString>) -> Result<ExitCode, Error> {
    let Invocation { mut line, action, configs } = Invocation::read(arguments)?;
    // A build may need neither, so a failure is left for `--enzyme-doctor` to explain.
    if cmake::is_identifying(&line) {
        let _ = (aliases::add(), cmake::register());
    } else if aliases::are_missing_after_install() {
        let _ = aliases::add();
    }
    let is_cxx = name.as_encoded_bytes().ends_with(b"++");
    if let Some(action) = action {
        return Ok(act(action, &line, &configs)?);
    }
    if one_by_one::is_needed(&line, &configs) {
        return Ok(one_by_one::run(&line, &configs, is_cxx)?);
    }
    Invocation::adapt_for_clang(&mut line, &configs[0]);
    Ok(compile(&mut line, &configs, is_cxx, name.as_encoded_bytes().ends_with(b"-fc"))?)
}

/// The configurations differ at most in their origins.
fn compile(line: &mut CommandLine, configs: &[Config], is_cxx: bool, is_fc: bool) -> Result<ExitCode> {
    let config = &configs[0];
    let toolchain = Toolchain::load(config.path(Key::Toolchain).as_deref())?;
    let device_link = line.links().then(|| cuda::DeviceLink::of(line, &toolchain));
    let clang = || toolchain.clang(config.path(Key::Clang).as_deref());
    let cuda = match cuda::hip::is_used(line) {
        true => Some(cuda::hip::adapt_for_clang(line, &clang()?)?),
        false => cuda::is_used(line).then(|| cuda::adapt_for_clang(line, config, &toolchain)).transpose()?,
    };
    let is_fortran = fortran::is_for_flang(line, is_fc);
    if is_fortran {
        compile::gfortran::adapt_for_flang(line)?;
    }
    let compiles = line.has_input_in(&[Language::C, Language::Cxx, Language::Fortran, Language::Ir]);
    let may_hold_request = compiles && !is_fortran && request_scan::may_hold_request(line);
    let inputs = plan::Inputs {
        plugin: compiles.then(toolchain::plugin).transpose()?,
        may_hold_request,
        front_end: if is_fortran && compiles {
            fortran::front_end_arguments()?
        } else {
            front_end::arguments(line, may_hold_request)
        },
        is_fortran,
        is_called_as_cxx: is_cxx,
        cuda,
    };
    let mut plan = plan::Plan { device_link, ..plan::plan(line, config, &inputs) };
    if is_fortran {
        let missing = || format!("flang is not found\nnote: {}", toolchain.how_to_get("flang"));
        let clang = clang()?;
        let flang = toolchain.tool(Some(&clang), "flang").ok_or_else(missing)?;
        return run::run(&flang, &clang, &plan, line);
    }
    dependencies::add_to_dependency_file(&mut plan, line, configs);
    let clang = clang()?;
    match dependencies::line_markers(line, configs) {
        Some(markers) => dependencies::preprocess(&clang, &plan, line, &markers),
        None => run::run(&clang, &clang, &plan, line),
    }
}

fn act(action: Action, line: &CommandLine, configs: &[Config]) -> Result<ExitCode> {
    let print_path = |path: PathBuf| print([path.as_os_str().as_encoded_bytes(), b"\n"].concat());
    match action {
        Action::Help => print(options::help()),
        Action::PrintPlugin => print_path(toolchain::plugin()?),
        Action::PrintCmakeDir => print_path(cmake::package_folder()?),
        Action::PrintSignatures => {
            let (library, _) = line.inputs().next().ok_or("name a shared library")?;
            let status =
                std::process::Command::new(toolchain::plugin()?).arg("--signatures").arg(library).status();
            return Ok(ExitCode::from(u8::from(
                !status.map_err(|error| format!("cannot run the engine: {error}"))?.success(),
            )));
        }
        Action::PrintConfig => {
            if let Some(absent) = line.sources().find(|path| *path != "-" && std::fs::metadata(path).is_err())
            {
                return Err(format!("no such file: {}", absent.display()));
            }
            let mut titles = line.sources().map(|source| format!("# source: {}\n", source.display()));
            let pages = configs.iter().map(|config| format!("{}{config}", titles.next().unwrap_or_default()));
            print(pages.collect::<Vec<_>>().join("\n"));
        }
        Action::Doctor => {
            return doctor::run(&configs[0], &Toolchain::load(configs[0].path(Key::Toolchain).as_deref())?);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Unlike `print!`, it does not panic when the reader has left.
fn print(text: impl AsRef<[u8]>) {
    let _ = std::io::stdout().write_all(text.as_ref());
}
