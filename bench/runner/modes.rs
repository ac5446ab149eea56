//! The programs in `bench/modes`, each of which times one kind of request against a plainer computation.

use std::path::Path;

use crate::Result;
use crate::program::{Compiler, Group};

/// Runs each program once, because it repeats itself, and gives a Markdown table.
pub fn measure(names: &[String], compiler: &Compiler, folder: &Path) -> Result<String> {
    let width = names.iter().map(String::len).max().unwrap_or(0);
    let mut table = format!("| {:width$} | baseline ms | measured ms | ratio | peak MB |\n", "program");
    table += &format!("| {:-<width$} | ----------: | ----------: | ----: | ------: |\n", "");
    for name in names {
        eprintln!("timing {name}");
        let report = compiler.build(Group::Modes, name, folder.join(name))?.run("comparison")?;
        let [baseline, measured, peak] =
            ["baseline_ms", "measured_ms", "peak_mb"].map(|name| report.number(name));
        let (baseline, measured) = (baseline?, measured?);
        let ratio = measured / baseline;
        table +=
            &format!("| {name:width$} | {baseline:11.2} | {measured:11.2} | {ratio:5.2} | {:7.2} |\n", peak?);
    }
    Ok(table)
}
