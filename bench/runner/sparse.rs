//! The programs in `bench/sparse`, each of which lists a Hessian's entries by hand and through views.

use std::path::Path;

use crate::Result;
use crate::program::{Compiler, Executable, Group};

const SIZES: [&str; 3] = ["10000", "100000", "1000000"];

/// Gives a Markdown table of times for each element. The peer may well fail to build a program.
pub fn measure(names: &[String], ours: &Compiler, peer: Option<&Compiler>, folder: &Path) -> Result<String> {
    let mut table = "| program | elements | by hand ns | automatic ns | ratio | peer's ns |\n".to_owned();
    table += "|---|--:|--:|--:|--:|--:|\n";
    for name in names {
        eprintln!("timing {name}");
        let own = ours.build(Group::Sparse, name, folder.join(name))?;
        let other = peer.map(|peer| peer.build(Group::Sparse, name, folder.join("peer")));
        for size in SIZES {
            let report = own.run(size)?;
            let (by_hand, automatic) = (report.number("by_hand_ns")?, report.number("automatic_ns")?);
            let time = |built: &Executable| built.run(size)?.number("automatic_ns");
            let theirs = match &other {
                None => String::new(),
                Some(Err(_)) => "not built".to_owned(),
                Some(Ok(built)) => time(built).map_or("failed".to_owned(), |time| format!("{time:.1}")),
            };
            let ratio = automatic / by_hand;
            table +=
                &format!("| {name} | {size} | {by_hand:.1} | {automatic:.1} | {ratio:.2} | {theirs} |\n");
        }
    }
    Ok(table)
}
