//! Reads what a front end's unoptimised code shows: requests, annotations, names, parameters and source types.

pub mod annotations;
pub mod entries;
pub mod handles;
pub mod names;
pub mod parameters;
pub mod source_types;
pub mod trace;
