//! The examples in the manual.
//!
//! A whole program is followed by a `console` block, whose commands are run. A `diff` block changes the page's latest
//! program, for the `console` blocks after it. Any other example has a *frame* in `tests/manual/`, which is named after
//! its page and its number there. The frame includes each paragraph of the example as `"1"`, `"2"` and so on, and checks
//! what it computes.

use super::{Scratch, in_repository};
use std::fs;
use std::path::PathBuf;

pub struct Block {
    pub language: String,
    pub text: String,
}

pub fn blocks(page: &str) -> Vec<Block> {
    let text = fs::read_to_string(in_repository(&format!("docs/{page}.md"))).expect("the page can be read");
    let block = |fenced: &str| {
        let (language, text) = fenced.split_once('\n').expect("a block has a line");
        Block { language: language.into(), text: format!("{text}\n") }
    };
    text.split("\n```").skip(1).step_by(2).map(block).collect()
}

impl Block {
    pub fn extension(&self) -> Option<&'static str> {
        let known = [("c", "c"), ("c++", "cpp"), ("cpp", "cpp"), ("fortran", "f90"), ("cuda", "cu")];
        known.into_iter().find(|row| row.0 == self.language).map(|row| row.1)
    }

    /// Applies a `diff` block. Empty lines divide its hunks, and each hunk's old lines must occur once in the program.
    pub fn apply_to(&self, program: &str) -> String {
        let mut program = program.to_owned();
        for hunk in self.text.split("\n\n") {
            let without = |mark: char| -> String {
                let lines = hunk.lines().filter(|line| !line.starts_with(mark));
                lines.map(|line| format!("{}\n", &line[1..])).collect()
            };
            let (old, new) = (without('+'), without('-'));
            assert_eq!(program.matches(&old).count(), 1, "this hunk does not fit:\n{hunk}");
            program = program.replace(&old, &new);
        }
        program
    }

    /// Writes the paragraphs and the frame, and returns the frame's path.
    pub fn frame(&self, scratch: &Scratch, page: &str, number: usize) -> PathBuf {
        let name = format!("{page}-{number}.{}", self.extension().expect("it is code"));
        let frame = fs::read_to_string(in_repository("tests/manual").join(&name))
            .unwrap_or_else(|_| panic!("tests/manual/{name} is missing, for:\n{}", self.text));
        for (paragraph, number) in self.text.split("\n\n").zip(1..) {
            assert!(frame.contains(&format!("include \"{number}\"")), "{name} leaves out:\n{paragraph}");
            scratch.write(&number.to_string(), &format!("{paragraph}\n"));
        }
        scratch.write(&name, &frame);
        scratch.path(name)
    }
}
