//! Our own options, all of which start with `--enzyme-`.

use crate::Result;
use crate::command_line::{Argument, CommandLine};
use clap::{ArgAction, Parser};
use std::path::PathBuf;

/// Compiles C and C++ as clang does, and turns calls of __enzyme_autodiff and __enzyme_fwddiff into
/// exact derivatives. Every option but these goes to clang: see --help for those, and -### for the plan.
#[derive(Debug, Default, Parser)]
#[command(name = "enzyme-cc", override_usage = "enzyme-cc [OPTIONS] [CLANG OPTIONS] FILE...")]
#[command(disable_help_flag = true, args_override_self = true)]
pub struct Options {
    /// Make zero times anything zero in every product of a derivative, at some cost in speed
    #[arg(long)]
    pub enzyme_strong_zero: bool,
    /// Let no derivative flow through a global variable
    #[arg(long)]
    pub enzyme_globals_inactive: bool,
    /// Let no derivative flow through a function whose body is not visible
    #[arg(long)]
    pub enzyme_undefined_inactive: bool,
    /// Print the LLVM IR of each derivative
    #[arg(long)]
    pub enzyme_print: bool,
    /// Print what the engine finds out about activity, types and pointers
    #[arg(long)]
    pub enzyme_print_analysis: bool,
    /// Print the path of the pass plugin, and stop
    #[arg(long)]
    pub enzyme_print_plugin: bool,
    /// Run this clang
    #[arg(long, env = "ENZYME_CC_CLANG", value_name = "PATH", hide_env_values = true)]
    pub enzyme_clang: Option<PathBuf>,
    /// Use this file in place of the built-in toolchain.toml
    #[arg(long, env = "ENZYME_CC_TOOLCHAIN", value_name = "FILE", hide_env_values = true)]
    pub enzyme_toolchain: Option<PathBuf>,
    /// Print this help
    #[arg(long, action = ArgAction::Help)]
    enzyme_help: Option<bool>,
}

impl Options {
    /// Prints the help and exits if that is asked for.
    pub fn take_from(line: &mut CommandLine) -> Result<Options> {
        let is_ours = |argument: &mut Argument| match argument {
            Argument::Option(name, _) => name.as_encoded_bytes().starts_with(b"--enzyme-"),
            Argument::Input(..) => false,
        };
        let ours: Vec<Argument> = line.arguments.extract_if(.., is_ours).collect();
        let words = ours.iter().flat_map(Argument::words).cloned();
        Options::try_parse_from(["enzyme-cc".into()].into_iter().chain(words)).map_err(|error| {
            if !error.use_stderr() {
                error.exit();
            }
            let text = error.to_string();
            let explanation = text.split("\n\nUsage:").next().unwrap_or(&text);
            explanation.trim_start_matches("error: ").trim_end().replace("\n\n", "\n")
        })
    }
}
