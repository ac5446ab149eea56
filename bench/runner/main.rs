//! Times the gradients of the programs in `bench/programs`, optionally against a peer's, and then the
//! other modes, the Rust ports and sparse Hessians.

mod chart;
mod modes;
mod program;
mod rust;
mod sparse;
mod table;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use program::{Compiler, Executable, Group, Timing};

/// A value, or a message for the person who runs the benchmarks.
type Result<T> = std::result::Result<T, String>;

/// How far apart, relatively, two compilers' derivatives may be. They differ only by rounding.
const AGREEMENT: f64 = 1e-8;

/// Times each benchmark program and its gradient, checks the gradient, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "gradients", bin_name = "cargo bench --bench gradients --")]
struct Options {
    /// A compiler to compare with, such as "clang-19 -fplugin=ClangEnzyme-19.so" (split on white space)
    #[arg(long, value_name = "COMMAND", value_parser = Compiler::peer)]
    peer: Option<Compiler>,

    /// The compiler to use in place of the enzyme-cc just built
    #[arg(long, value_name = "PATH")]
    compiler: Option<PathBuf>,

    /// How many times to run each executable; the fastest counts
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,

    /// Where to write a chart of the speed-ups, as SVG
    #[arg(long, value_name = "FILE", requires = "peer")]
    chart: Option<PathBuf>,

    /// The programs to run [default: all]
    programs: Vec<String>,

    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// The best that one compiler did on one program.
#[derive(Clone, Copy)]
struct Score {
    primal: Timing,
    gradient: Timing,
}

/// Everything measured on one program.
struct Outcome {
    name: String,
    ours: Score,
    peer: Option<Score>,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<()> {
    let ours = Compiler::at(options.compiler.unwrap_or_else(|| env!("CARGO_BIN_EXE_enzyme-cc").into()));
    let compilers: Vec<Compiler> = [ours].into_iter().chain(options.peer).collect();
    let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;

    let mut outcomes = Vec::new();
    let [gradients, modes, sparse, ports] = program::select(&options.programs)?;
    for name in gradients {
        eprintln!("timing {name}");
        let scores = measure(&name, &compilers, options.rounds, folder.path()).or_else(|why| {
            // If the fault is the peer's, the program still has our figures.
            let alone = measure(&name, &compilers[..1], options.rounds, folder.path())?;
            eprintln!("warning: {why}");
            Ok::<_, String>(alone)
        })?;
        outcomes.push(Outcome { name, ours: scores[0], peer: scores.get(1).copied() });
    }
    if !outcomes.is_empty() {
        println!("{}", table::render(&outcomes));
    }
    if let Some((path, svg)) = options.chart.zip(chart::render(&outcomes)) {
        std::fs::write(&path, svg).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    if !modes.is_empty() {
        println!("{}", modes::measure(&modes, &compilers[0], folder.path())?);
    }
    if !ports.is_empty() {
        println!("{}", rust::measure(&ports, &compilers[0], options.rounds, folder.path())?);
    }
    if !sparse.is_empty() {
        print!("{}", sparse::measure(&sparse, &compilers[0], compilers.get(1), folder.path())?);
    }
    Ok(())
}

/// Scores each compiler on one program. They take turns, so that a busy spell slows them all alike.
fn measure(name: &str, compilers: &[Compiler], rounds: u32, folder: &Path) -> Result<Vec<Score>> {
    let executables: Vec<Executable> = compilers
        .iter()
        .enumerate()
        .map(|(index, compiler)| {
            compiler.build(Group::Gradients, name, folder.join(format!("{name}-{index}")))
        })
        .collect::<Result<_>>()?;

    let mut scores = vec![Score { primal: Timing::WORST, gradient: Timing::WORST }; executables.len()];
    for _ in 0..rounds {
        for (executable, score) in executables.iter().zip(&mut scores) {
            score.primal.keep_best(executable.run("primal")?.timing()?);
        }
        let mut derivatives = Vec::new();
        for (executable, score) in executables.iter().zip(&mut scores) {
            let report = executable.run("gradient")?;
            score.gradient.keep_best(report.timing()?);
            derivatives.push(report.derivative()?);
        }
        if let [ours, peer] = derivatives[..]
            && (ours - peer).abs() > AGREEMENT * peer.abs()
        {
            return Err(format!("{name}: the gradients disagree: ours gives {ours}, the peer's {peer}"));
        }
    }
    Ok(scores)
}
