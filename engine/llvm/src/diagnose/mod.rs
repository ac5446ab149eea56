//! What the user is told: errors, remarks, the report and timings.

pub mod explain;
pub mod report;
pub mod rust;
pub mod stopwatch;
