//! What each front end and parallel model needs before its code is prepared like any other.

pub mod fortran;
pub mod gpu;
pub mod jobs;
pub mod level;
pub mod openmp;
pub mod rust;
