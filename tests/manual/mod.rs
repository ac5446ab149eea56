//! Builds and runs the examples in the manual: see `common/manual.rs`. Those in CUDA are among the tests of CUDA.

use crate::common::directives::Directives;
use crate::common::manual::{Block, blocks};
use crate::common::{DRIVER, Outcome, Scratch, in_repository};

fn run_in_frame(example: &Block, page: &str, number: usize) {
    let scratch = Scratch::with(&[]);
    let frame = example.frame(&scratch, page, number);
    let mut build = scratch.command(DRIVER);
    build.arg("-I").arg(in_repository("tests/programs")).arg(&frame).args(Directives::of(&frame).flags());
    Outcome::of(build.arg("-lm")).succeeds().omits("warning");
    scratch.run("./a.out", &[]).succeeds();
}

/// Each command prints the lines after it, and nothing else.
fn replay(program: &Block, session: &Block) {
    let suffix = format!(".{}", program.extension().expect("it is code"));
    let source = session.text.split_whitespace().find(|word| word.ends_with(&suffix)).expect("it is named");
    let scratch = Scratch::with(&[(source, &program.text)]);
    for step in format!("\n{}", session.text.trim_end()).split("\n$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let words: Vec<&str> = command.split(' ').collect();
        let ran = scratch.run(if words[0] == "enzyme-cc" { DRIVER } else { words[0] }, &words[1..]);
        let printed = format!("{}{}", ran.stdout, ran.stderr);
        let printed: Vec<&str> = printed.lines().filter(|line| !line.starts_with("timeout: ")).collect();
        assert_eq!(printed.join("\n"), expected, "{ran}");
    }
}

fn read_settings(example: &Block) {
    let scratch = Scratch::with(&[("enzyme.toml", &example.text)]);
    scratch.cc(&["--enzyme-print-config"]).succeeds().says("# enzyme.toml:1");
}

fn check(page: &str) {
    let (mut blocks, mut number) = (blocks(page).into_iter().peekable(), 0);
    while let Some(block) = blocks.next() {
        if block.extension().is_none() && block.language != "toml" {
            continue;
        }
        number += 1;
        match blocks.next_if(|next| block.text.contains("int main(") && next.language == "console") {
            Some(session) => replay(&block, &session),
            None if block.language == "toml" => read_settings(&block),
            None => run_in_frame(&block, page, number),
        }
    }
    assert!(number > 0, "{page} has no example");
}

macro_rules! pages {
    ($($page:ident)*) => {$(
        #[test]
        fn $page() {
            check(&stringify!($page).replace('_', "-"));
        }
    )*};
}

pages! { checkpoints configuration diagnostics fortran from_enzyme headers interface modes sparsity }
