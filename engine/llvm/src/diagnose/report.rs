//! Diagnostics, in the compiler's own format: where, why, the calls that lead there, and a remedy.

use crate::binding::{Location, Value};
use crate::diagnose::rust::{is_in_standard_library, keep_users_calls};
use crate::inspect::names::{bare_name, function_at};
use enzyme_cc_ad::diagnose::refusal::{Code, HELP};
use rustc_hash::FxHashSet;

/// Longer chains of calls lose their middle.
const MOST_CALLS: usize = 12;
const RED: &str = "\x1b[0;1;31m";
const MAGENTA: &str = "\x1b[0;1;35m";
const CYAN: &str = "\x1b[0;1;36m";

/// What is wrong with a request itself.
#[derive(Clone, Debug)]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>, remedy: impl Into<String>) -> Problem {
        Problem { code, message: message.into(), remedy: remedy.into() }
    }
}

pub struct Reporter {
    colour: bool,
    /// At link there is no compiler around us, to print errors and to fail.
    has_host: bool,
    /// A wrapper's request is copied into each caller, and must be reported only once.
    reported: FxHashSet<String>,
}

/// The user cannot edit such a file.
fn is_in_system_header(place: Location) -> bool {
    let file = place.file();
    let is_of_compiler = ["/lib/gcc/", "/lib/clang/", "/include/c++/"]
        .iter()
        .any(|part| file.to_string_lossy().contains(part));
    is_of_compiler
        || ["/usr/include", "/usr/local/include", "/usr/lib"].iter().any(|root| file.starts_with(root))
}

/// The innermost line of the user's among a position and the calls that were inlined on the way there.
pub fn users_place(location: Option<Location>) -> Option<Location> {
    let mut all =
        location.into_iter().flat_map(Location::with_callers).filter(|place| place.line() > 0).peekable();
    let first = all.peek().copied();
    all.find(|&place| is_users(place)).or(first)
}

pub fn is_users(place: Location) -> bool {
    place.line() > 0 && !is_in_system_header(place) && !is_in_standard_library(place)
}

/// Where a remedy applies, and what it is. `chain` has the fault and the calls that lead to it.
fn help(chain: &[Location], code: Code, remedy: &str) -> (Option<Location>, String) {
    let needs_edit = matches!(
        code,
        Code::Variadic
            | Code::Mismatched
            | Code::NoRule
            | Code::ThrownPointer
            | Code::Jump
            | Code::Threads
            | Code::File
            | Code::Bits
            | Code::UnknownType
            | Code::LostShadow
    );
    let inside = chain.iter().take_while(|&&place| is_in_system_header(place)).count();
    if inside == 0 {
        return (chain.first().copied(), remedy.into());
    }
    let (place, callee) = (chain.get(inside).or(chain.first()).copied(), function_at(chain[inside - 1]));
    let own = format!(
        "the fault lies in a system header, within `{callee}`: replace that call, or register a derivative for a \
         function around it; or, if no derivative flows through it, pass `--enzyme-inactive-functions='*{}'`",
        bare_name(&callee)
    );
    (place, if needs_edit { own } else { remedy.into() })
}

/// The text with which a program stops.
pub fn at_run_time(location: Option<Location>, text: &str) -> String {
    at_run_time_within(location, None, text)
}

/// The same within a function that `users_call` leads to. That call is named if no other line is the user's.
pub fn at_run_time_within(location: Option<Location>, users_call: Option<Location>, text: &str) -> String {
    let inlined = || location.into_iter().flat_map(Location::with_callers).filter(|place| place.line() > 0);
    let all = inlined().chain(users_call.filter(|_| !inlined().any(is_users)));
    let (standard, others): (Vec<_>, Vec<_>) = all.partition(|&place| is_in_standard_library(place));
    let chain = if others.is_empty() { standard } else { others };
    let at = |place: Option<Location>| place.map(|place| format!("{place}: ")).unwrap_or_default();
    let (message, remedy) = text.split_once(HELP).unzip();
    let mut lines = vec![format!("{}error: {}", at(chain.first().copied()), message.unwrap_or(text))];
    lines.extend(
        chain.iter().skip(1).take(MOST_CALLS).map(|place| format!("{place}: note: called from here")),
    );
    let code =
        Code::ALL.iter().find(|code| message.is_some_and(|message| message.ends_with(&code.after(""))));
    if let Some((&code, remedy)) = code.zip(remedy) {
        let (place, remedy) = help(&chain, code, remedy);
        lines.push(format!("{}note: help: {remedy}", at(place)));
    }
    lines.join("\n")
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
        let mut chain: Vec<Location> = trail
            .iter()
            .filter_map(|instruction| instruction.location())
            .flat_map(Location::with_callers)
            .collect();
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
            request.block().function().report_error(place, &problem.code.after(&problem.message));
        } else {
            self.print(place, "error", RED, &problem.code.after(&problem.message));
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
        let (at, remedy) = help(&chain, problem.code, &problem.remedy);
        self.note(at.or(place), &format!("help: {remedy}"));
    }

    /// It names a line of the user's, if it can, rather than one of a system header.
    pub fn warning(&self, at: Value, text: &str) {
        let onward = at
            .block()
            .function()
            .instructions()
            .skip_while(|&instruction| instruction != at)
            .filter_map(Value::location);
        let mut places = onward.flat_map(Location::with_callers).filter(|place| place.line() > 0).peekable();
        let first = places.peek().copied();
        let place = places.find(|&place| !is_in_system_header(place)).or(first);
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
