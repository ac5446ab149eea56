//! Each example in `docs/rust.md` is a program, followed by a command and all that this prints.

use crate::common::manual::blocks;
use crate::common::{Outcome, Scratch, in_repository};
use crate::{cargo, package, run};

#[test]
fn examples_print_what_the_page_says() {
    let blocks = blocks("rust");
    let examples: Vec<_> = blocks.windows(2).filter(|pair| pair[0].language == "rust").collect();
    assert_eq!(examples.len(), blocks.iter().filter(|block| block.language == "console").count());
    for (number, pair) in examples.into_iter().enumerate() {
        let (command, expected) = pair[1].text.split_once('\n').expect("it has a command");
        let scratch = package(&format!("manual{number}"), &pair[0].text);
        let ran = run(&scratch, command.strip_prefix("$ cargo ").expect("it is cargo's"));
        assert_eq!(format!("{}{}", ran.stdout, ran.stderr), expected, "{ran}");
    }
}

#[test]
fn the_examples_of_the_crate_run() {
    let scratch = Scratch::with(&[]);
    let mut test = cargo(&scratch, "enzyme test --doc --manifest-path");
    Outcome::of(test.arg(in_repository("integration/rust/Cargo.toml"))).succeeds().says("gradients::hessian");
}
