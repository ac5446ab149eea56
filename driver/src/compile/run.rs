//! Carries out the plan.

use crate::Result;
use crate::cli::command_line::CommandLine;
use crate::cli::response_files;
use crate::compile::jobs;
use crate::compile::plan::Plan;
use crate::cuda;
use crate::process::{Children, Ending};
use enzyme_cc_protocol::Settings;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

/// The compiler is clang or flang. Derivatives that are made at link are always compiled by clang.
pub fn run(compiler: &Path, clang: &Path, plan: &Plan, line: &CommandLine) -> Result<ExitCode> {
    let failed = |error: std::io::Error| format!("cannot run {}: {error}", compiler.display());
    let settings = plan.engine.to_text();
    let command = || {
        let mut command = Command::new(compiler);
        command.env(Settings::VARIABLE, &settings);
        command
    };
    if line.has(&["-###"]) {
        let arguments = response_files::quote(&plan.arguments);
        eprintln!(
            "enzyme-cc runs: {}={settings} {} {}",
            Settings::VARIABLE,
            compiler.display(),
            String::from_utf8_lossy(&arguments)
        );
    }
    if line.has(&["--version"]) {
        // Build systems take the first version that they see for the compiler's.
        let status = command().args(&plan.arguments).status().map_err(failed)?;
        let _ = writeln!(std::io::stdout(), "enzyme-cc {}", env!("CARGO_PKG_VERSION"));
        return Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    if line.links()
        && !line.has(&["-###", "-fdriver-only"])
        && let Some(code) = jobs::link(compiler, clang, plan, line)?
    {
        return Ok(code);
    }
    if plan.engine.cuda.is_some() {
        return compile_cuda(clang, plan, line);
    }
    let error = command().args(&plan.arguments).exec();
    if error.kind() != std::io::ErrorKind::ArgumentListTooLong {
        return Err(failed(error));
    }
    let file =
        nameless_response_file(plan).map_err(|error| format!("cannot write a response file: {error}"))?;
    Err(failed(command().arg(format!("@/dev/fd/{}", file.as_raw_fd())).exec()))
}

/// Clang's jobs leave each other notes, in a folder that the driver must outlast.
fn compile_cuda(clang: &Path, plan: &Plan, line: &CommandLine) -> Result<ExitCode> {
    let children = Children::new(&plan.engine)?;
    let ending = cuda::compile_with_wanted_kernels(&children, |is_repeat| {
        let start = [clang.into()].into_iter().chain(is_repeat.then(|| "-w".into()));
        children.run(&start.chain(plan.arguments.iter().cloned()).collect::<Vec<_>>())
    });
    // The first of two runs may have left an output.
    if ending != Ok(Ending::Success)
        && let Some(output) = line.output()
        && Path::new(output).is_file()
    {
        let _ = std::fs::remove_file(output);
    }
    children.finish();
    ending.map(Ending::code)
}

/// It has no name, so nothing is left behind however clang ends.
fn nameless_response_file(plan: &Plan) -> std::io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(&response_files::quote(&plan.arguments))?;
    file.rewind()?;
    rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::empty())?;
    Ok(file)
}
