//! The file of the report. Any number of compilations may share it, each with a section of its own.

use super::page::{FOOT, HEAD};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

/// A section starts with this, its key, and a newline. Escaped text never holds it.
const START: &str = "<!--section ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part<'p> {
    Host,
    Device,
    /// For the module of this name.
    Link(&'p str),
}

/// Replaces one section, under a lock and by a rename, so that the file is whole at all times.
pub fn replace(report: &Path, source: &Path, part: Part, section: &str) -> std::io::Result<()> {
    let report = report.canonicalize().or_else(|_| std::path::absolute(report))?;
    let (Some(folder), false) = (report.parent(), report.exists() && !report.is_file()) else {
        return fs::write(report, [HEAD, section, FOOT].concat());
    };
    let lock = File::open(folder)?;
    lock.lock()?;

    let old = fs::read(&report).unwrap_or_default();
    let old = String::from_utf8_lossy(&old);
    if !old.is_empty() && !old.starts_with("<!DOCTYPE html>") {
        return Err(std::io::Error::other("a file of that name exists, and is not a report"));
    }
    let body = old.strip_suffix(FOOT).unwrap_or_default();
    let mut sections: BTreeMap<_, _> =
        body.split(START).skip(1).filter_map(|it| it.split_once("-->\n")).collect();
    let source = source.canonicalize().unwrap_or_else(|_| source.into());
    let source = format!("{:016x}", xxh3_64(source.as_os_str().as_encoded_bytes()));
    let key = match part {
        Part::Host => format!("{source} host"),
        Part::Device => format!("{source} device"),
        Part::Link(module) => format!("{source} link {:016x}", xxh3_64(module.as_bytes())),
    };
    // What a link made of the source is out of date once that is compiled again.
    sections.retain(|known, _| part != Part::Host || !known.starts_with(&format!("{source} link")));
    sections.insert(&key, section);

    let sections = sections.iter().filter(|(_, text)| !text.is_empty());
    let body: String = sections.map(|(key, text)| format!("{START}{key}-->\n{text}")).collect();
    let temporary = report.with_added_extension(format!("{}.tmp", std::process::id()));
    let written =
        fs::write(&temporary, [HEAD, &body, FOOT].concat()).and_then(|()| fs::rename(&temporary, &report));
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written
}
