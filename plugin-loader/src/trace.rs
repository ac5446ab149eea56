//! Prints the engine's trace to standard error, as far as `ENZYME_CC_TRACE` asks for it.

use std::io::Write;

pub fn start() {
    let filter = env_logger::Env::new().filter_or("ENZYME_CC_TRACE", "off");
    let mut logger = env_logger::Builder::from_env(filter);
    logger.format(|out, record| writeln!(out, "; {}: {}", record.target(), record.args()));
    // One process may compile several modules, and keeps its first logger.
    logger.try_init().ok();
}
