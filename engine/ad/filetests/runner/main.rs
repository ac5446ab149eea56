//! Runs each `.ir` file in the folders beside this one. `directives` says how to write one.
//!
//! Whatever a file asks for, the IR is verified after each pass and must survive printing and parsing. Each `run` is
//! differentiated in both modes, and compared with finite differences.

mod directives;
mod manual;
mod passes;
mod runs;

use directives::{Expectation, Test};
use enzyme_cc_ad::diagnose::remarks::Remark;
use enzyme_cc_ad::ir::{Program, verify_as_written};
use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The error says what is not as the file expects.
type Outcome<T = ()> = Result<T, String>;

fn main() -> ExitCode {
    passes::listen();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests");
    let mut files: Vec<PathBuf> =
        entries(&root).filter(|path| path.is_dir()).flat_map(|path| entries(&path)).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "ir"));
    files.sort();
    let trial = |file: PathBuf| {
        let name = file.strip_prefix(&root).expect("it lies there").display().to_string();
        Trial::test(name, move || Ok(check(&fs::read_to_string(file)?).map(drop)?))
    };
    let manual = Trial::test("docs/architecture.md", || Ok(manual::check()?));
    libtest_mimic::run(&Arguments::from_args(), files.into_iter().map(trial).chain([manual]).collect())
        .exit_code()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).expect("the folder can be read").map(|entry| entry.expect("it can be read").path())
}

fn check(text: &str) -> Outcome<passes::Passes> {
    let program: Program = text.parse().map_err(|error| format!("{error:?}"))?;
    verify_as_written(&program).map_err(|problems| problems.join("\n"))?;
    let test = Test::read(text)?;
    let (result, passes) = passes::differentiate(&program, &test.request)?;

    // All that the engine says about each line. A line of zero stands for the whole request.
    let mut said: Vec<(u32, String)> = Vec::new();
    for (line, finding) in enzyme_cc_ad::findings(program.clone(), &test.request) {
        said.push((line.as_u32(), finding));
    }
    match &result {
        Ok(derivative) => {
            for Remark { location, text, .. } in &derivative.remarks {
                said.push((location.map_or(0, |line| line.as_u32()), text.clone()));
            }
        }
        Err(refusals) => {
            for refusal in refusals {
                let message = refusal.reason.wording(&test.request.absences).message;
                let text = format!("refused: {message} [{}]", refusal.reason.code());
                if !test.remarks.iter().any(|(_, it)| it.is_wanted && it.text.starts_with("refused")) {
                    return Err(text);
                }
                said.push((refusal.trail[0].as_u32(), text));
            }
        }
    }
    for (line, expectation) in &test.remarks {
        let own = said.iter().filter(|(at, _)| at == line || *line == 0).map(|(_, text)| format!("{text}\n"));
        expectation.check(&own.collect::<String>()).map_err(|problem| format!("line {line}: {problem}"))?;
    }
    for (pass, expectation) in &test.texts {
        let text =
            passes.iter().rfind(|(name, _)| name == pass).ok_or(format!("there was no pass `{pass}`"))?;
        expectation.check(&text.1).map_err(|problem| format!("after {pass}: {problem}"))?;
    }
    for run in &test.runs {
        run.check(&program, &test).map_err(|problem| format!("the run in line {}: {problem}", run.line))?;
    }
    Ok(passes)
}

impl Expectation {
    fn check(&self, text: &str) -> Outcome {
        let count = text.matches(&self.text).count();
        let holds = match self.count {
            Some(wanted) => count == wanted,
            None => (count > 0) == self.is_wanted,
        };
        if holds { Ok(()) } else { Err(format!("`{}` occurs {count} times in:\n{text}", self.text)) }
    }
}
