//! Diagnostics, in the compiler's own format: where, why, the calls that lead there, and a remedy.

use crate::binding::{Location, Value};
use crate::names::function_at;
use crate::rust::messages::{is_in_standard_library, keep_users_calls};
use rustc_hash::FxHashSet;

/// Longer chains of calls lose their middle.
const MOST_CALLS: usize = 12;
const RED: &str = "\x1b[0;1;31m";
const MAGENTA: &str = "\x1b[0;1;35m";
const CYAN: &str = "\x1b[0;1;36m";

/// What is wrong with a request itself.
#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(message: impl Into<String>, remedy: impl Into<String>) -> Problem {
        Problem { message: message.into(), remedy: remedy.into() }
    }
}

pub struct Reporter {
    colour: bool,
    /// At link there is no compiler around us, to print errors and to fail.
    has_host: bool,
    /// A wrapper's request is copied into each caller, and must be reported only once.
    reported: FxHashSet<String>,
}

/// The text with which a program stops.
pub fn at_run_time(location: Option<Location>, text: &str) -> String {
    let all = location.into_iter().flat_map(Location::with_callers).filter(|place| place.line() > 0);
    let (standard, others): (Vec<_>, Vec<_>) = all.partition(|&place| is_in_standard_library(place));
    let mut places = if others.is_empty() { standard } else { others }.into_iter();
    let first = places.next().map(|place| format!("{place}: ")).unwrap_or_default();
    places.take(MOST_CALLS).fold(format!("{first}error: {text}"), |text, place| {
        format!("{text}\n{place}: note: called from here")
    })
}

impl Reporter {
    pub fn new(colour: bool, has_host: bool) -> Reporter {
        Reporter { colour, has_host, reported: FxHashSet::default() }
    }

    pub fn has_reported(&self) -> bool {
        !self.reported.is_empty()
    }

    /// `trail` holds the instruction at fault and the calls that lead to it, the last of them in the
    /// request's root. It is empty if the request itself is at fault.
    pub fn error(&mut self, request: Value, trail: &[Value], problem: &Problem) {
        let mut chain: Vec<Location> =
            trail.iter().filter_map(|step| step.location()).flat_map(Location::with_callers).collect();
        chain.pop();
        chain.retain(|place| place.line() > 0);
        let asked_at = keep_users_calls(request, &mut chain);
        let place = chain.first().copied().or(request.location());
        let describe = |place: Option<Location>| place.map(|place| place.to_string()).unwrap_or_default();
        if !self
            .reported
            .insert([describe(place), describe(request.location()), problem.message.clone()].concat())
        {
            return;
        }
        if self.has_host {
            request.block().function().report_error(place, &problem.message);
        } else {
            self.print(place, "error", RED, &problem.message);
        }
        let calls = chain.len().saturating_sub(1);
        for (index, pair) in chain.windows(2).enumerate() {
            if index < MOST_CALLS / 2 || calls - index <= MOST_CALLS / 2 {
                self.note(Some(pair[1]), &format!("`{}` is called here", function_at(pair[0])));
            } else if index == MOST_CALLS / 2 {
                self.note(None, &format!("{} more calls lie between", calls - MOST_CALLS));
            }
        }
        if let Some(last) = chain.last() {
            self.note(asked_at, &format!("the derivative of `{}` is requested here", function_at(*last)));
        }
        self.note(place, &format!("help: {}", problem.remedy));
    }

    /// It names a line of the user's, if it can, rather than one of a system header.
    pub fn warning(&self, at: Value, text: &str) {
        let onward =
            at.block().function().instructions().skip_while(|&step| step != at).filter_map(Value::location);
        let mut places = onward.flat_map(Location::with_callers).filter(|place| place.line() > 0).peekable();
        let first = places.peek().copied();
        let place = places.find(|place| !place.to_string().starts_with("/usr/")).or(first);
        if self.has_host {
            at.block().function().report_warning(place, text);
        } else {
            self.print(place, "warning", MAGENTA, text);
        }
    }

    /// The host's interface has no notes with a position, so these are printed directly.
    fn note(&self, place: Option<Location>, text: &str) {
        self.print(place, "note", CYAN, text);
    }

    fn print(&self, place: Option<Location>, kind: &str, colour: &str, text: &str) {
        let place = place.map(|place| format!("{place}: ")).unwrap_or_default();
        let [bold, colour, plain] = if self.colour { ["\x1b[1m", colour, "\x1b[0m"] } else { [""; 3] };
        eprintln!("{bold}{place}{colour}{kind}: {plain}{text}");
    }
}
