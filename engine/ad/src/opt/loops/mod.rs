//! Rewrites of loops that make their linear operations cheaper.
//!
//! Each rewrite keeps the meaning of the linearised program, and therefore that of its transpose. A rewrite that cannot prove its condition leaves the loop as it is.
//!
//! To add a rewrite, write its file and give it a row in [`REWRITES`]. Most rewrites are a function of one
//! [`simple_loop::SimpleLoop`], which [`for_each_loop`] calls on each loop of the program.

mod adjoint_windows;
mod argmin_replay;
mod loans;
mod row_pointers;
mod scalar_promotion;
pub mod simple_loop;
mod stencil_edges;
pub mod versioning;

use crate::linearise::Linearised;
use crate::request::Request;
use simple_loop::for_each_loop;

/// When a rewrite runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// After dead code elimination, in forward and in reverse mode.
    BothModes,
    /// In reverse mode, after loop outlining and before the tape is planned.
    ReverseMode,
}

struct Rewrite {
    /// The name of the pass, for the verifier and for tests.
    name: &'static str,
    stage: Stage,
    applies: fn(&Request, &Linearised) -> bool,
    run: fn(&mut Linearised),
}

/// In the order in which they run.
const REWRITES: &[Rewrite] = &[
    Rewrite {
        name: "argmin replay",
        stage: Stage::BothModes,
        applies: |_, _| true,
        run: |linear| for_each_loop(linear, argmin_replay::rewrite),
    },
    Rewrite {
        name: "loans",
        stage: Stage::ReverseMode,
        applies: |request, linear| {
            request.can_lend_shadows() && !linear.teams.are_present() && !linear.has_marked_loops
        },
        run: |linear| for_each_loop(linear, loans::rewrite),
    },
    Rewrite {
        name: "scalar promotion",
        stage: Stage::ReverseMode,
        applies: |request, _| request.can_rewrite_loops(),
        run: |linear| for_each_loop(linear, scalar_promotion::rewrite),
    },
    Rewrite {
        name: "row pointers",
        stage: Stage::ReverseMode,
        applies: |request, _| request.can_rewrite_loops(),
        run: |linear| for_each_loop(linear, row_pointers::rewrite),
    },
    Rewrite {
        name: "stencil edges",
        stage: Stage::ReverseMode,
        applies: |_, linear| linear.teams.are_present(),
        run: stencil_edges::rewrite,
    },
    Rewrite {
        name: "adjoint windows",
        stage: Stage::ReverseMode,
        applies: |_, linear| linear.teams.are_present(),
        run: |linear| for_each_loop(linear, adjoint_windows::rewrite),
    },
];

/// Runs the rewrites of one stage, and verifies the program after each.
pub fn rewrite(linear: &mut Linearised, request: &Request, stage: Stage) {
    for rewrite in REWRITES {
        if rewrite.stage == stage && (rewrite.applies)(request, linear) {
            (rewrite.run)(linear);
            crate::check(&linear.program, rewrite.name);
        }
    }
}
