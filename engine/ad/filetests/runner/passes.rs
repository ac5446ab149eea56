//! Differentiates a program, and catches its text after each pass from the engine's trace.

use crate::Outcome;
use enzyme_cc_ad::Derivative;
use enzyme_cc_ad::diagnose::refusal::Refusal;
use enzyme_cc_ad::ir::{Program, verify};
use enzyme_cc_ad::request::Request;
use std::cell::RefCell;

/// The name of each pass, with the program after it.
pub type Passes = Vec<(String, String)>;

thread_local! {
    static PASSES: RefCell<Passes> = const { RefCell::new(Vec::new()) };
}

struct Listener;

impl log::Log for Listener {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() == log::Level::Trace
    }

    fn log(&self, record: &log::Record) {
        PASSES.with_borrow_mut(|passes| passes.push((record.target().to_owned(), record.args().to_string())));
    }

    fn flush(&self) {}
}

pub fn listen() {
    log::set_logger(&Listener).expect("there is no other logger");
    log::set_max_level(log::LevelFilter::Trace);
}

pub fn differentiate(
    program: &Program,
    request: &Request,
) -> Outcome<(Result<Derivative, Vec<Refusal>>, Passes)> {
    PASSES.take();
    let result = enzyme_cc_ad::differentiate(program.clone(), request, &|_| ());
    let passes = PASSES.take();
    for (pass, text) in &passes {
        let parsed = text.parse::<Program>().map_err(|error| vec![format!("{error:?}")]);
        let checked = parsed.and_then(|program| verify(&program));
        checked
            .map_err(|problems| format!("the text after {pass} does not read back: {problems:?}\n{text}"))?;
    }
    Ok((result, passes))
}
