//! A program with its requests and their right answers: sources that exit with 0 if the compiler is right.

use crate::catalogue::ESCAPING_EXCEPTIONS;
use crate::declarations;
use crate::oracle::Truth;
use crate::print::{Numbers, Printed, Target, lay_out};
use crate::request::{self, Call, PRIMAL, Request, list};
use crate::toolchain::{Build, Compiler, Toolchain};
use crate::tree::Program;
use crate::verdict::{Failure, Verdict};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

const HARNESS: &str = include_str!("../../programs/shrunk.h");

#[derive(Clone)]
pub struct Case {
    pub program: Program,
    pub(crate) truth: Truth,
    pub(crate) requests: Vec<Request>,
}

impl Case {
    pub(crate) fn new(program: Program, truth: Truth) -> Case {
        Case { requests: request::chosen_for(&program, &truth), program, truth }
    }

    /// Each file's name and text. The first has the requests and `main`.
    pub fn sources(&self) -> Vec<(String, String)> {
        let Printed { mut files, target } = Printed::of(&self.program, Numbers::Double);
        files[0] = format!("{}\n\n{}", files[0].trim_end(), self.harness(target));
        let language = self.program.language;
        let complete = |(position, text): (usize, &String)| {
            let stem = if position == 0 { "main".to_owned() } else { format!("part{position}") };
            let declarations = declarations::for_text(text, &self.program, Numbers::Double);
            (format!("{stem}.{}", language.extension()), format!("{declarations}\n{text}"))
        };
        files.iter().enumerate().map(complete).collect()
    }

    /// The inputs are mutable globals, so that the optimiser knows nothing about them.
    fn harness(&self, target: Target) -> String {
        let call = Call {
            target,
            offset: self.program.offset,
            wants_value: !self.program.seed.is_multiple_of(3),
            tolerance: self.program.precision().tolerance,
            also_fails: self.program.uses(ESCAPING_EXCEPTIONS),
        };
        let checks: String = self.requests.iter().map(|request| request.source(&call, &self.truth)).collect();
        let invocations: String = self.requests.iter().map(|request| request.invocation(&call)).collect();
        let (inputs, constants) = (list(&self.truth.inputs), list(&self.truth.constants));
        let count = self.truth.n;
        let text = format!(
            r#"double inputs[] = {inputs}, constants[] = {constants};
            int count = {count}, effects;
            {checks}
            int main(void) {{
              {invocations}
              return wrong != 0;
            }}"#
        );
        format!("{HARNESS}\n{}", lay_out(&text, Numbers::Double))
    }

    /// Builds and runs it with the compiler under test.
    pub(crate) fn check(&self, toolchain: &Toolchain, build: Build) -> Result<Option<Failure>> {
        let failure = self.build_and_run(toolchain, Compiler::Tested(build))?;
        Ok(failure.map(|failure| Failure { build: Some(build), ..failure }))
    }

    /// Finds the generator's own faults: plain clang must accept the program, the sanitizers must find
    /// nothing in it, and its values must be the oracle's.
    pub(crate) fn validate(&self, toolchain: &Toolchain) -> Result<Option<Failure>> {
        let primal = Case { requests: vec![PRIMAL], ..self.clone() };
        let failure = primal.build_and_run(toolchain, Compiler::Validator)?;
        Ok(failure.map(|failure| Failure { verdict: Verdict::Invalid, ..failure }))
    }

    fn build_and_run(&self, toolchain: &Toolchain, compiler: Compiler) -> Result<Option<Failure>> {
        let folder = toolchain.folder()?;
        let folder = folder.path();
        let (mut inputs, texts): (Vec<_>, Vec<_>) = self.sources().into_iter().unzip();
        inputs.iter().zip(&texts).try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        let compile = || toolchain.compile(compiler, self.program.language, folder, &texts.concat());

        if self.program.archived && inputs.len() > 1 {
            let parts = inputs.split_off(1);
            if let Some(failure) = Failure::of_build(&compile().arg("-c").args(&parts).output()?) {
                return Ok(Some(failure));
            }
            let objects = parts.iter().map(|part| Path::new(part).with_extension("o"));
            let archived = toolchain.run(folder, "ar").args(["rcs", "libparts.a"]).args(objects).output()?;
            ensure!(archived.status.success(), "ar failed: {}", String::from_utf8_lossy(&archived.stderr));
            inputs.push("libparts.a".to_owned());
        }
        let built = compile().args(inputs).args(["-lm", "-o", "program"]).output()?;
        match Failure::of_build(&built) {
            Some(failure) => Ok(Some(failure)),
            None => Ok(Failure::of_run(&toolchain.run(folder, "./program").output()?)),
        }
    }

    /// Writes it in the form of `tests/programs`: one file, or a folder if it has several. Gives that path.
    pub fn save(&self, failure: &Failure, folder: &Path) -> Result<PathBuf> {
        let mut sources = self.sources();
        let mut heading = format!("// Generated from seed {}. {failure}\n", self.program.seed);
        if self.program.archived && sources.len() > 1 {
            heading += "// The other files were linked from an archive.\n";
        }
        let flags = failure.build.map(Build::flags).unwrap_or_default();
        if !flags.is_empty() {
            heading += &format!("// flags: {}\n", flags.join(" "));
        }
        sources[0].1.insert_str(0, &heading);

        let mut path = folder.join(format!("seed_{}", self.program.seed));
        if let [(_, text)] = &sources[..] {
            fs::create_dir_all(folder)?;
            path.set_extension(self.program.language.extension());
            fs::write(&path, text.replace(HARNESS, "#include \"shrunk.h\"\n"))?;
        } else {
            fs::create_dir_all(&path)?;
            sources.iter().try_for_each(|(name, text)| fs::write(path.join(name), text))?;
        }
        Ok(path)
    }
}
