//! What the engine tells its user: why it refuses, and what it has decided.

pub mod refusal;
pub mod remarks;
pub mod trace;
