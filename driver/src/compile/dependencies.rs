//! Makes the settings visible to build tools, so that none keeps an object that they would now change.
//!
//! make, Ninja and ccache's depend mode read dependency files. ccache's other modes read the
//! preprocessor's output: the direct mode watches the files that its line markers name, and the
//! preprocessor mode hashes all of it.

use crate::Result;
use crate::cli::command_line::CommandLine;
use crate::cli::keys::Key;
use crate::compile::plan::Plan;
use crate::config::{Config, Origin};
use crate::process::{Children, Ending};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const WRITES_DEPENDENCIES: [&str; 8] = [
    "-M",
    "-MM",
    "-MD",
    "-MMD",
    "--dependencies",
    "--user-dependencies",
    "--write-dependencies",
    "--write-user-dependencies",
];
const OMITS_MARKERS: [&str; 7] =
    ["-P", "--no-line-commands", "-dM", "-M", "-MM", "--dependencies", "--user-dependencies"];

fn files_of(configs: &[Config]) -> BTreeSet<PathBuf> {
    let named = configs.iter().flat_map(|config| [config.file.clone(), config.path(Key::Toolchain)]);
    named.flatten().filter(|path| path.is_file()).collect()
}

/// Whether one of these reaches the preprocessor, by any way.
fn asks_for(line: &CommandLine, options: &[&str]) -> bool {
    let passed = line.arguments.iter().filter_map(|argument| {
        ["-Wp,", "-Xpreprocessor", "-Xclang"].iter().find_map(|option| argument.value_of(option))?.to_str()
    });
    line.has(options) || passed.flat_map(|list| list.split(',')).any(|word| options.contains(&word))
}

/// It changes the finished plan, because a user's `-Xclang` would make the plan more cautious.
pub fn add_to_dependency_file(plan: &mut Plan, line: &CommandLine, configs: &[Config]) {
    if !asks_for(line, &WRITES_DEPENDENCIES) {
        return;
    }
    for file in files_of(configs) {
        let entry = OsString::from_iter([OsStr::new("-fdepfile-entry="), file.as_ref()]);
        let [start, pass, end] =
            ["--start-no-unused-arguments", "-Xclang", "--end-no-unused-arguments"].map(OsString::from);
        plan.arguments.splice(..0, [start, pass, entry, end]);
    }
}

/// The lines to append to the preprocessor's output, if it has markers and lacks something. They name
/// the files of settings, and their line numbers are a digest of the settings.
pub fn line_markers(line: &CommandLine, configs: &[Config]) -> Option<Vec<u8>> {
    if !line.has(&["-E", "--preprocess"]) || line.has(&["-###"]) || asks_for(line, &OMITS_MARKERS) {
        return None;
    }
    let files = files_of(configs);
    let is_variable = |entry: &(_, Origin)| matches!(entry.1, Origin::Variable);
    if line.sources().next().is_none() || (files.is_empty() && !configs[0].values.values().any(is_variable)) {
        return None;
    }
    let mut hasher = DefaultHasher::new();
    configs[0].meaning().hash(&mut hasher);
    let digest = hasher.finish();
    let mut text = Vec::new();
    // A line number has 31 bits.
    for half in [digest >> 33, digest & 0x7fff_ffff] {
        text.extend(format!("# {half} \"<enzyme-cc settings>\"\n").bytes());
    }
    for file in files {
        text.extend(b"# 1 \"");
        for &byte in file.as_os_str().as_bytes() {
            match byte {
                b'"' | b'\\' | ..b' ' => text.extend(format!("\\{byte:03o}").bytes()),
                _ => text.push(byte),
            }
        }
        text.extend(b"\"\n");
    }
    Some(text)
}

pub fn preprocess(clang: &Path, plan: &Plan, line: &CommandLine, markers: &[u8]) -> Result<ExitCode> {
    let children = Children::new(&plan.engine)?;
    let ending = children.run(&[&[clang.into()], &plan.arguments[..]].concat());
    children.finish();
    if ending == Ok(Ending::Success) {
        let output = line.output().filter(|output| *output != "-").map(Path::new);
        let written = match output {
            None => std::io::stdout().write_all(markers),
            Some(file) if file.is_file() => {
                std::fs::File::options().append(true).open(file).and_then(|mut file| file.write_all(markers))
            }
            Some(_) => Ok(()),
        };
        if let Some(error) = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            if let Some(file) = output {
                let _ = std::fs::remove_file(file);
            }
            return Err(format!("cannot write the preprocessed text: {error}"));
        }
    }
    ending.map(Ending::code)
}
