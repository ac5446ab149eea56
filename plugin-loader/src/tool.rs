//! `enzyme-cc-engine INPUT -o OUTPUT`: serves the requests in a file of IR, and does nothing else.

use clap::Parser;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use std::path::PathBuf;
use std::process::ExitCode;

/// Replaces the derivative requests in LLVM IR by their derivatives.
#[derive(Parser)]
#[command(name = "enzyme-cc-engine", version)]
struct Options {
    /// Bitcode or text, best as the front end made it.
    input: PathBuf,
    /// Written as text if it ends in `.ll`, and else as bitcode.
    #[arg(short)]
    output: PathBuf,
}

pub fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("enzyme-cc-engine: error: {problem}");
            ExitCode::FAILURE
        }
    }
}

/// A refused request ends the process, through LLVM's own handler, before anything is written.
fn run(Options { input, output }: &Options) -> Result<(), String> {
    let context = Context::create();
    let content = MemoryBuffer::create_from_file(input)
        .map_err(|error| format!("cannot read {}: {}", input.display(), error.to_string_lossy()))?;
    let module = context.create_module_from_ir(content).map_err(|error| error.to_string())?;
    module
        .verify()
        .map_err(|error| format!("{} is malformed: {}", input.display(), error.to_string_lossy()))?;
    crate::guard::differentiate(&module);
    let written = match output.extension().is_some_and(|extension| extension == "ll") {
        true => module.print_to_file(output).map_err(|error| error.to_string()),
        false => module
            .write_bitcode_to_path(output)
            .then_some(())
            .ok_or_else(|| "the file cannot be created".to_owned()),
    };
    written.map_err(|problem| format!("cannot write {}: {problem}", output.display()))
}
