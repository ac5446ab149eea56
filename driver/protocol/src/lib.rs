//! What the driver, the plugin and the link step hand to each other: settings, in the environment, and
//! frames and symbols, in objects.
//!
//! Objects outlive the release that made them. A field of a frame may be added, with a default, but
//! its key in the JSON must never change, nor its meaning.

pub mod arguments;
pub mod cuda;
pub mod frame;
#[cfg(feature = "payload")]
pub mod payload;
mod settings;
pub mod symbols;

pub use settings::{CacheSettings, FileSettings, Settings};
