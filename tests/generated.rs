//! Generated programs that between them use every rule of the grammar have the right derivatives.
//! `docs/testing.md` says how to run more.

mod common;

use common::{CLANG, DRIVER};
use enzyme_cc_generator::{Campaign, Selection, Toolchain, covering_seeds};
use std::path::Path;

fn check(writes_fortran: bool, seeds: impl FnOnce(&Selection) -> Vec<u64>) {
    let campaign = Campaign {
        toolchain: Toolchain::new(Path::new(DRIVER), Path::new(CLANG)).expect("the compilers run"),
        selection: Selection::all(),
        keep: None,
        shrinks: false,
        only_validates: false,
        writes_fortran,
    };
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let (seeds, mut failures) = (seeds(&campaign.selection).into_iter(), Vec::new());
    let summary = campaign.run(seeds, jobs, &mut failures).expect("each seed can be checked");
    assert!(summary.failures() == 0, "\n{}\n{summary}", String::from_utf8_lossy(&failures));
}

#[test]
fn generated_programs_agree_with_dual_numbers() {
    check(false, covering_seeds);
}

#[test]
fn generated_fortran_agrees_with_differences() {
    check(true, |_| (0..9).collect());
}
