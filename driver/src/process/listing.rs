//! Reads the list of jobs that clang prints under `-###`, and prints a job as clang does under `-v`.

use crate::Result;
use crate::cli::response_files;
use crate::process::Children;
use std::ffi::OsString;

pub struct Jobs {
    pub compilations: Vec<Vec<OsString>>,
    pub link: Vec<OsString>,
    /// All else that clang printed.
    pub remarks: Vec<u8>,
}

/// Absent if the command fails, or does not end in a link. `meanwhile` runs while clang does.
pub fn list(children: &Children, command: &[OsString], meanwhile: impl FnOnce()) -> Result<Option<Jobs>> {
    let Some(listing) =
        children.errors_of(&[&command[..1], &["-###".into()], &command[1..]].concat(), meanwhile)?
    else {
        return Ok(None);
    };
    let (mut compilations, remarks) = parse(&listing);
    let is_compiler = |job: &Vec<OsString>| {
        job.get(1).is_some_and(|mode| mode == "-cc1" || mode == "-cc1as" || mode == "-fc1")
    };
    Ok(compilations.pop().filter(|job| !is_compiler(job)).map(|link| Jobs { compilations, link, remarks }))
}

/// Whether the line is one that `-###` prints about clang itself.
pub fn is_banner(line: &str) -> bool {
    let starts = ["Target: ", "Thread model: ", "InstalledDir: ", "Build config: "];
    line.contains("lang version ") || starts.iter().any(|start| line.starts_with(start))
}

/// Splits what `-###` prints into the jobs and all else. A job's words are quoted, and may hold newlines.
pub fn parse(listing: &[u8]) -> (Vec<Vec<OsString>>, Vec<u8>) {
    let (mut jobs, mut remarks, mut rest) = (Vec::new(), Vec::new(), listing);
    while !rest.is_empty() {
        let is_job = rest.starts_with(b" \"");
        let (mut is_quoted, mut is_escaped) = (false, false);
        let end = rest.iter().position(|&byte| {
            is_quoted ^= is_job && byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            byte == b'\n' && !is_quoted
        });
        let (text, after) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
        if is_job {
            jobs.push(response_files::split(text));
        } else {
            remarks.extend(text);
        }
        rest = after;
    }
    (jobs, remarks)
}

/// As `-v` prints a job. CMake and libtool read the libraries from it.
pub fn show(job: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for (index, word) in job.iter().enumerate() {
        let is_plain = index > 0 && !word.as_encoded_bytes().iter().any(|byte| b" \"\\$".contains(byte));
        let quoted = response_files::quote(std::slice::from_ref(word));
        text.push(b' ');
        text.extend(if is_plain { word.as_encoded_bytes() } else { quoted.trim_ascii_end() });
    }
    text.push(b'\n');
    text
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn jobs_are_told_from_remarks() {
        let (jobs, remarks) = parse(b"a \"warning\n \"cc\" \"-DX=\\\"1\n\\\\\"\n \"ld\" \"\\$x\"\nend");
        assert_eq!(jobs, [vec!["cc", "-DX=\"1\n\\"], vec!["ld", "$x"]]);
        assert_eq!(remarks, b"a \"warning\nend");
    }
}
