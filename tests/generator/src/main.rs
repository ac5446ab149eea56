//! The command line. It exits with 0 if every program passes, 1 if one fails, and 2 if it cannot tell.

use anyhow::{Context, Result, bail};
use clap::Parser;
use enzyme_cc_generator::{Campaign, Selection, Toolchain, covering_seeds};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

/// Generates C, C++ and Fortran programs, and checks their derivatives.
#[derive(Parser)]
struct Options {
    /// The compiler under test
    #[arg(long, value_name = "PATH", default_value = "enzyme-cc")]
    cc: PathBuf,
    /// The plain clang that builds the oracle
    #[arg(long, value_name = "PATH", default_value = "clang-22")]
    clang: PathBuf,
    /// One seed, or those from A up to but not including B [default: a few that use every rule]
    #[arg(long, value_name = "A..B", value_parser = seeds)]
    seeds: Option<Range<u64>>,
    /// How many programs to check at once
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Write each failing case to this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Make each failing case small first
    #[arg(long, requires = "keep")]
    shrink: bool,
    /// Draw only from these features
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Never draw these features
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',')]
    without: Vec<String>,
    /// Check only that the programs are valid, with plain clang and its sanitizers
    #[arg(long)]
    validate: bool,
    /// Write Fortran, and check it against differences
    #[arg(long, requires = "seeds", conflicts_with_all = ["shrink", "only", "without", "validate", "print"])]
    fortran: bool,
    /// Print this seed's sources
    #[arg(long, value_name = "SEED")]
    print: Option<u64>,
    /// List the features
    #[arg(long)]
    list: bool,
}

fn seeds(text: &str) -> Result<Range<u64>> {
    if let Some((start, end)) = text.split_once("..") {
        let seeds = start.parse()?..end.parse()?;
        return Some(seeds).filter(|seeds| !seeds.is_empty()).context("the range is empty");
    }
    let seed: u64 = text.parse()?;
    Ok(seed..seed.checked_add(1).context("the seed is too large")?)
}

fn run(options: Options) -> Result<ExitCode> {
    let mut out = io::stdout();
    if options.list {
        for feature in Selection::all().features() {
            writeln!(out, "{:<22} {:?}", feature.name, feature.dialect)?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let needs_cc = options.print.is_none() && !options.validate;
    let campaign = Campaign {
        selection: Selection::new(&options.only, &options.without)?,
        toolchain: Toolchain::new(if needs_cc { &options.cc } else { &options.clang }, &options.clang)?,
        keep: options.keep,
        shrinks: options.shrink,
        only_validates: options.validate,
        writes_fortran: options.fortran,
    };
    if let Some(seed) = options.print {
        match campaign.case(seed)? {
            Ok(case) => {
                case.sources().iter().try_for_each(|(name, text)| writeln!(out, "// {name}\n{text}"))?
            }
            Err((_, failure)) => bail!("{failure}"),
        }
        return Ok(ExitCode::SUCCESS);
    }
    let seeds: Box<dyn Iterator<Item = u64> + Send> = match options.seeds {
        Some(range) => Box::new(range),
        None => Box::new(covering_seeds(&campaign.selection).into_iter()),
    };
    let summary = campaign.run(seeds, options.jobs.get(), &mut out)?;
    writeln!(out, "\n{summary}")?;
    Ok(ExitCode::from(u8::from(summary.failures() > 0)))
}

fn main() -> ExitCode {
    run(Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
