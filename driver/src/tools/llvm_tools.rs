//! Becomes one of LLVM's tools, of the same release as our clang. Another release's archiver could not
//! read the objects of `-flto`.

use crate::Error;
use crate::Invocation;
use crate::cli::keys::Key;
use crate::compile::front_end;
use crate::compile::request_scan;
use crate::install::aliases;
use crate::install::toolchain::Toolchain;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

pub fn run(tool: &str, mut arguments: Vec<OsString>) -> Result<ExitCode, Error> {
    // The scanner of C++ modules ends with a compiler's command, which it reads as clang would.
    let start = arguments.iter().position(|word| word == "--").filter(|_| aliases::SCANNER.ends_with(tool));
    let command = start.map_or(Vec::new(), |start| arguments.split_off(start + 1));
    let Invocation { mut line, configs, .. } = Invocation::read(command.iter().skip(1).cloned().collect())?;
    let toolchain = Toolchain::load(configs[0].path(Key::Toolchain).as_deref())?;
    let clang = toolchain.clang(configs[0].path(Key::Clang).as_deref())?;
    if !command.is_empty() {
        Invocation::adapt_for_clang(&mut line, &configs[0]);
        arguments.push(clang.canonicalize().unwrap_or_else(|_| clang.clone()).into());
        arguments.extend(line.arguments.iter().flat_map(|argument| argument.words()).cloned());
        arguments.extend(front_end::arguments(&line, request_scan::may_hold_request(&line)));
    }
    let path = toolchain
        .tool(Some(&clang), tool)
        .ok_or_else(|| format!("{tool} is not found\nnote: {}", toolchain.how_to_get(tool)))?;
    Err(format!("cannot run {}: {}", path.display(), Command::new(&path).args(arguments).exec()).into())
}
