//! Reads a command line as the driver does, but opens no file and runs nothing.

use crate::Invocation;
use crate::Result;
use crate::cli::command_line::{Argument, CommandLine};
use crate::compile::plan;
use crate::config::Config;
use crate::config::enzyme_flags;
use crate::config::options::Options;
use crate::cuda;
use std::ffi::OsString;

/// What clang would be given, by the flags and the variables alone. Response files are left as they are.
pub fn rehearse(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut line = CommandLine::parse(words);
    if cuda::is_used(&line) {
        let words = line.arguments.iter().flat_map(Argument::words).cloned().collect();
        line = CommandLine::parse(cuda::translate(words)?.0);
    }
    enzyme_flags::translate(&mut line);
    let config = Config { values: Options::of(&line)?.settings, file: None };
    Invocation::adapt_for_clang(&mut line, &config);
    let inputs = plan::Inputs { plugin: Some("plugin".into()), may_hold_request: true, ..Default::default() };
    Ok(plan::plan(&line, &config, &inputs).arguments)
}
