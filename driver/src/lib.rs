//! The command line of enzyme-cc: arguments in, one run of clang out.
//!
//! The driver becomes that clang, so exit codes, signals, standard streams and colours are clang's own.

mod children;
mod code_flags;
mod command_line;
mod cxx_runtime;
mod enzyme_flags;
mod jobs;
mod options;
mod plan;
mod request_scan;
mod response_files;
mod run;
mod toolchain;

use command_line::{CommandLine, Language};
use options::Options;
use std::ffi::OsString;
use std::process::ExitCode;
use toolchain::Toolchain;

/// A message for the user, without the `error:` before it.
type Result<T> = std::result::Result<T, String>;

pub fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let is_cxx = arguments.next().is_some_and(|name| name.as_encoded_bytes().ends_with(b"++"));
    drive(arguments.collect(), is_cxx).unwrap_or_else(|problem| {
        eprintln!("enzyme-cc: error: {problem}");
        ExitCode::FAILURE
    })
}

fn drive(arguments: Vec<OsString>, is_cxx: bool) -> Result<ExitCode> {
    let mut line = CommandLine::parse(response_files::expand(arguments)?);
    for warning in enzyme_flags::translate(&mut line) {
        eprintln!("enzyme-cc: warning: {warning}");
    }
    let options = Options::take_from(&mut line)?;
    let toolchain = Toolchain::load(options.enzyme_toolchain.as_deref())?;
    if options.enzyme_print_plugin {
        println!("{}", toolchain::plugin()?.display());
        return Ok(ExitCode::SUCCESS);
    }
    let compiles = line.has_input_in(&[Language::C, Language::Cxx, Language::Ir]);
    let inputs = plan::Inputs {
        plugin: compiles.then(toolchain::plugin).transpose()?,
        may_hold_request: compiles && request_scan::may_hold_request(&line),
        are_cxx: is_cxx,
        need_cxx_runtime: !is_cxx && cxx_runtime::is_needed(&line),
    };
    let plan = plan::plan(&line, &options, &inputs);
    run::run(&toolchain.clang(options.enzyme_clang.as_deref())?, &plan, &line)
}
