//! Builds and runs the examples in the manual: see `common/manual.rs`. Those in CUDA are among the tests of CUDA.

mod links;

use crate::common::directives::Directives;
use crate::common::manual::{Block, blocks};
use crate::common::{DRIVER, Outcome, Scratch, in_repository};
use std::env;
use std::path::Path;

fn run_in_frame(example: &Block, page: &str, number: usize) {
    let scratch = Scratch::with(&[]);
    let frame = example.frame(&scratch, page, number);
    let mut build = scratch.command(DRIVER);
    build.arg("-I").arg(in_repository("tests/programs")).arg(&frame).args(Directives::of(&frame).flags());
    Outcome::of(build.arg("-lm")).succeeds().omits("warning");
    scratch.run("./a.out", &[]).succeeds();
}

/// Each command prints the lines after it and nothing else, and fails only if they show an error.
fn replay(session: &Block, scratch: &Scratch) {
    let tools = Path::new(DRIVER).parent().expect("the driver is in a folder");
    let path = format!("{}:{}", tools.display(), env::var("PATH").expect("there is a PATH"));
    for step in format!("\n{}", session.text.trim_end()).split("\n$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let ran = Outcome::of(scratch.command("bash").args(["-c", command]).env("PATH", &path));
        let printed = format!("{}{}", ran.stdout, ran.stderr);
        let printed: Vec<&str> = printed.lines().filter(|line| !line.starts_with("timeout: ")).collect();
        assert_eq!(printed.join("\n"), expected, "{ran}");
        assert_eq!(ran.status.success(), !expected.contains("error: "), "{ran}");
    }
}

/// The name that a session's commands give to a program.
fn file_name(session: &Block, extension: &str) -> String {
    let suffix = format!(".{extension}");
    let name = session.text.split_whitespace().find(|word| word.ends_with(&suffix));
    name.expect("a command names the program").to_owned()
}

fn read_settings(example: &Block) {
    let scratch = Scratch::with(&[("enzyme.toml", &example.text)]);
    scratch.cc(&["--enzyme-print-config"]).succeeds().says("# enzyme.toml:1");
}

/// Follows a page as its reader would, with all its whole programs in one folder.
fn check(page: &str) {
    let (blocks, scratch) = (blocks(page), Scratch::with(&[]));
    let mut examples = 0;
    let mut latest_program = None;
    for (index, block) in blocks.iter().enumerate() {
        if let Some(extension) = block.extension() {
            examples += 1;
            if let Some(session) = blocks.get(index + 1).filter(|next| next.language == "console") {
                let name = file_name(session, extension);
                scratch.write(&name, &block.text);
                latest_program = Some(name);
            } else {
                run_in_frame(block, page, examples);
            }
        } else if block.language == "toml" {
            examples += 1;
            read_settings(block);
        } else if block.language == "diff" {
            let name = latest_program.as_ref().expect("a change follows a program");
            scratch.write(name, &block.apply_to(&scratch.text(name)));
        } else if block.language == "console" && latest_program.is_some() {
            replay(block, &scratch);
        }
    }
    assert!(examples > 0, "{page} has no example");
}

macro_rules! pages {
    ($($page:ident)*) => {$(
        #[test]
        fn $page() {
            check(&stringify!($page).replace('_', "-"));
        }
    )*};
}

pages! {
    checkpoints configuration diagnostics faster fortran from_enzyme headers interface libraries limits modes
    sparsity tutorial
}
