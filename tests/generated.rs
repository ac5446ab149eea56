//! Generated programs that between them use every rule of the grammar have the right derivatives.
//! `docs/testing.md` says how to run more.

mod common;

use common::{CLANG, DRIVER};
use enzyme_cc_generator::{Campaign, Selection, Toolchain, covering_seeds};
use std::path::Path;

#[test]
fn generated_programs_agree_with_dual_numbers() {
    let campaign = Campaign {
        toolchain: Toolchain::new(Path::new(DRIVER), Path::new(CLANG)).expect("the compilers run"),
        selection: Selection::all(),
        keep: None,
        shrinks: false,
        only_validates: false,
    };
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let seeds = covering_seeds(&campaign.selection).into_iter();
    let mut failures = Vec::new();
    let summary = campaign.run(seeds, jobs, &mut failures).expect("each seed can be checked");
    assert!(summary.failures() == 0, "\n{}\n{summary}", String::from_utf8_lossy(&failures));
}
