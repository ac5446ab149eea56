//! Gives clang's front end what Enzyme's plugin gives it: the headers, the attributes and the version.
//!
//! Only a compilation that may mention Enzyme gets any of it.

use crate::cli::command_line::{Argument, CommandLine};
use crate::compile::request_scan;
use crate::install::resources;
use std::ffi::{OsStr, OsString};
use std::path::Path;

/// Where the Debian package installs the files. Debug information names the headers there, so that an
/// object does not depend on whose cache they were read from.
const USUAL_PREFIX: &str = "/usr";

const VERSION_MACROS: [&str; 3] = [
    concat!("-DENZYME_VERSION_MAJOR=", env!("CARGO_PKG_VERSION_MAJOR")),
    concat!("-DENZYME_VERSION_MINOR=", env!("CARGO_PKG_VERSION_MINOR")),
    concat!("-DENZYME_VERSION_PATCH=", env!("CARGO_PKG_VERSION_PATCH")),
];

/// They follow the user's arguments, whose own folders of headers are then searched first.
pub fn arguments(line: &CommandLine, may_hold_request: bool) -> Vec<OsString> {
    if !may_hold_request {
        return Vec::new();
    }
    let mut arguments = vec![OsString::from("--start-no-unused-arguments")];
    match resources::prefix() {
        Ok(prefix) => arguments.extend(files_under(&prefix)),
        // Most programs need none of the files, and clang names what the others lack.
        Err(error) => eprintln!("enzyme-cc: warning: {error}"),
    }
    let is_defined = |argument: &Argument| {
        argument.value_of("-D").is_some_and(|text| text.as_encoded_bytes().starts_with(b"ENZYME_VERSION_"))
    };
    if request_scan::asks_for_version(line) && !line.arguments.iter().any(is_defined) {
        arguments.extend(VERSION_MACROS.map(OsString::from));
    }
    arguments.push("--end-no-unused-arguments".into());
    arguments
}

fn files_under(prefix: &Path) -> [OsString; 3] {
    let (headers, plugin) = (prefix.join(resources::HEADERS), prefix.join(resources::ATTRIBUTE_PLUGIN));
    let usual = Path::new(USUAL_PREFIX).join(resources::HEADERS);
    [
        OsString::from_iter([OsStr::new("-isystem"), headers.as_ref()]),
        OsString::from_iter([
            OsStr::new("-ffile-prefix-map="),
            headers.as_ref(),
            "=".as_ref(),
            usual.as_ref(),
        ]),
        OsString::from_iter([OsStr::new("-fplugin="), plugin.as_ref()]),
    ]
}
