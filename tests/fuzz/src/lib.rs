//! A target for each of our parsers. It takes any bytes, panics if the parser misbehaves, and returns
//! whether the input was accepted.

use enzyme_cc_ad::ir::{Program, verify};
use enzyme_cc_driver::{rehearse, response_files};
use enzyme_cc_protocol::{frame, payload};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

pub type Target = fn(&[u8]) -> bool;

/// Each name is also that of a folder in `seeds/`.
pub const TARGETS: [(&str, Target); 4] = [
    ("command-line", command_line),
    ("response-file", response_file),
    ("section", section),
    ("ir-text", ir_text),
];

/// An argument on each line, read as one for clang, for nvcc and for the linker.
fn command_line(input: &[u8]) -> bool {
    let lines = input.split(|byte| b"\n\0".contains(byte));
    let words: Vec<OsString> = lines.map(|word| OsString::from_vec(word.to_vec())).collect();
    assert!(enzyme_cc_link::Line::parse(words.clone()).start_of_inputs() <= words.len());
    let Ok(planned) = rehearse(words) else { return false };
    assert_eq!(response_files::split(&response_files::quote(&planned)), planned);
    true
}

/// The files `a`, `b` and `c`, with `|` between them. They lie in the working folder, and can name no others.
fn response_file(input: &[u8]) -> bool {
    let input: Vec<u8> = input.iter().map(|&byte| if byte == b'/' { b'_' } else { byte }).collect();
    let mut contents = input.splitn(3, |&byte| byte == b'|');
    for name in ["a", "b", "c"] {
        std::fs::write(name, contents.next().unwrap_or_default()).expect("the file can be written");
    }
    let Ok(expanded) = response_files::expand(vec!["@a".into()]) else { return false };
    assert!(!expanded.iter().any(|word| ["@a", "@b", "@c"].iter().any(|name| word == name)));
    assert_eq!(response_files::split(&response_files::quote(&expanded)), expanded);
    true
}

fn section(input: &[u8]) -> bool {
    let Ok(frames) = frame::read(input) else { return false };
    let written: Vec<u8> = frames.iter().flat_map(frame::Frame::to_bytes).collect();
    assert_eq!(frame::read(&written).as_ref(), Ok(&frames));
    let sizes = frames.iter().map(|frame| payload::unpack(frame.payload).map(|bitcode| bitcode.len() as u64));
    sizes.flatten().inspect(|&size| assert!(size <= payload::MOST_BYTES)).count() == frames.len()
}

/// What passes the verifier is printed as a text that gives the same again.
fn ir_text(input: &[u8]) -> bool {
    let Ok(program) = String::from_utf8_lossy(input).parse::<Program>() else { return false };
    if verify(&program).is_err() {
        return false;
    }
    let text = program.to_string();
    // The parser numbers values anew, so the text is settled once it has been read back.
    let reread = |text: &str| {
        text.parse::<Program>().unwrap_or_else(|error| panic!("{error:?} in\n{text}")).to_string()
    };
    let settled = reread(&text);
    assert_eq!(reread(&settled), settled);
    true
}
