//! Fortran programs. They have a grammar of their own, and check themselves against differences of the plain function.

use crate::grammar::{self, Feature};
use crate::print::{Numbers, Printed};
use crate::random::Random;
use crate::toolchain::{Build, Compiler, Toolchain};
use crate::tree::{Language, Program};
use crate::verdict::Failure;
use anyhow::Result;
use std::fs;
use std::sync::LazyLock;

const HARNESS: &str = include_str!("../oracle/check.f90");

/// The first is the core.
static FEATURES: LazyLock<Vec<Feature>> =
    LazyLock::new(|| grammar::parse(include_str!("../features/fortran.txt")));

pub fn grow(seed: u64) -> Program {
    let mut random = Random::new(seed, 0);
    let features = FEATURES[..1].iter().chain(FEATURES[1..].iter().filter(|_| random.percent(45))).collect();
    Program::from_features(seed, 0, grammar::Dialect::Fortran, features)
}

pub fn source(program: &Program) -> String {
    let module = Printed::of(program, Numbers::Double).files.concat();
    format!("module generated\nimplicit none\n{module}end module\n\n{HARNESS}")
}

pub fn check(program: &Program, toolchain: &Toolchain, build: Build) -> Result<Option<Failure>> {
    let folder = toolchain.folder()?;
    fs::write(folder.path().join("main.f90"), source(program))?;
    let mut compile = toolchain.compile(Compiler::Tested(build), Language::Fortran, folder.path(), "");
    let failure = match Failure::of_build(&compile.args(["main.f90", "-o", "program"]).output()?) {
        None => Failure::of_run(&toolchain.run(folder.path(), "./program").output()?),
        failure => failure,
    };
    Ok(failure.map(|failure| Failure { build: Some(build), ..failure }))
}
