//! What a front end's unoptimised code shows, without being changed.

pub mod entries;
pub mod parameters;
pub mod source_types;
pub mod trace;
