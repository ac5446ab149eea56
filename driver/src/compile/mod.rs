//! Turns a command line and its settings into runs of clang and of the linker.

pub mod dependencies;
pub mod fortran;
pub mod front_end;
pub mod gfortran;
pub mod jobs;
pub mod object_runs;
pub mod one_by_one;
pub mod plan;
pub mod rehearsal;
pub mod request_scan;
pub mod run;
