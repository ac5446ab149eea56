//! What is known of the primal program before it is differentiated.

pub mod activity;
pub mod classes;
pub mod memory;
pub mod stops;
pub mod threads;
