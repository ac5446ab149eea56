//! `enzyme-cc-engine INPUT -o OUTPUT`: serves the requests in a file of IR. The driver also runs it
//! before a link.

use crate::{guard, link};
use clap::Parser;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Replaces the derivative requests in LLVM IR by their derivatives.
#[derive(Parser)]
#[command(name = "enzyme-cc-engine", version)]
struct Options {
    /// Bitcode or text, best as the front end made it.
    #[arg(required_unless_present_any = ["link", "architecture", "signatures"], requires = "output")]
    input: Option<PathBuf>,
    /// Written as text if it ends in `.ll`, and else as bitcode.
    #[arg(short)]
    output: Option<PathBuf>,
    /// A file with the linker's arguments, which is rewritten.
    #[arg(long, hide = true, requires = "clang")]
    link: Option<PathBuf>,
    #[arg(long, hide = true)]
    clang: Option<PathBuf>,
    /// Merges the device code for this GPU, from files of frames.
    #[arg(long, hide = true, requires = "output")]
    architecture: Option<String>,
    #[arg(long, hide = true)]
    object: Vec<PathBuf>,
    #[arg(long, hide = true)]
    member: Vec<PathBuf>,
    #[arg(long, hide = true)]
    libdevice: Option<PathBuf>,
    /// Prints the signatures of this shared library's functions.
    #[arg(long, hide = true)]
    signatures: Option<PathBuf>,
}

pub fn main() -> ExitCode {
    let Options { input, output, link, clang, architecture, object, member, libdevice, signatures } =
        Options::parse();
    let (name, outcome) = if let (Some(architecture), Some(output)) = (architecture, &output) {
        ("enzyme-cc", guard::link(|| link::devices(&object, &member, &architecture, libdevice, output)))
    } else if let Some(library) = signatures {
        (
            "enzyme-cc",
            guard::link(|| {
                enzyme_cc_llvm::across::signatures::of_library(&library).map(|text| println!("{text}"))
            }),
        )
    } else if let (Some(input), Some(output)) = (input, output) {
        ("enzyme-cc-engine", run(&input, &output))
    } else if let (Some(arguments), Some(clang)) = (link, clang) {
        ("enzyme-cc", guard::link(|| link::prepare(&arguments, &clang)))
    } else {
        unreachable!("the parser requires one of these")
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("{name}: error: {problem}");
            ExitCode::FAILURE
        }
    }
}

/// A refused request ends the process, through LLVM's own handler, before anything is written.
fn run(input: &Path, output: &Path) -> Result<(), String> {
    let context = Context::create();
    let content = MemoryBuffer::create_from_file(input)
        .map_err(|error| format!("cannot read {}: {}", input.display(), error.to_string_lossy()))?;
    let module = context.create_module_from_ir(content).map_err(|error| error.to_string())?;
    module
        .verify()
        .map_err(|error| format!("{} is malformed: {}", input.display(), error.to_string_lossy()))?;
    guard::differentiate(&module);
    let written = if output.extension().is_some_and(|extension| extension == "ll") {
        module.print_to_file(output).map_err(|error| error.to_string())
    } else if module.write_bitcode_to_path(output) {
        Ok(())
    } else {
        Err("the file cannot be created".to_owned())
    };
    written.map_err(|problem| format!("cannot write {}: {problem}", output.display()))
}
