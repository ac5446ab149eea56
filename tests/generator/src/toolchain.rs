//! The compilers' command lines, and what is built once for a whole run: the oracle's runtime and
//! precompiled headers. Every command has a time limit, and works in a folder that is removed afterwards.

use crate::declarations;
use crate::tree::Language;
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt::{self, Display, Formatter};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use tempfile::TempDir;

/// Only a guard against hangs: far more than anything needs on a busy machine.
const TIME_LIMIT: &str = "120s";

const ORACLE_FILES: [(&str, &str); 4] = [
    ("dual.h", include_str!("../oracle/dual.h")),
    ("cplx.h", include_str!("../oracle/cplx.h")),
    ("lanes.h", include_str!("../oracle/lanes.h")),
    ("runtime.cpp", include_str!("../oracle/runtime.cpp")),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Build {
    pub level: &'static str,
    /// The flag of a sanitizer.
    pub sanitizer: Option<&'static str>,
    pub has_openmp: bool,
    /// All memory has tagged shadows, whatever the compiler would choose.
    pub tagged: bool,
}

impl Build {
    /// The compiler's arguments, apart from the level.
    pub(crate) fn flags(self) -> Vec<&'static str> {
        let flags = [self.has_openmp.then_some("-fopenmp"), self.tagged.then_some("--enzyme-shadows=tagged")];
        self.sanitizer.into_iter().chain(flags.into_iter().flatten()).collect()
    }
}

impl Display for Build {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}", self.level)?;
        self.flags().iter().try_for_each(|flag| write!(out, " {flag}"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Compiler {
    Tested(Build),
    /// Plain clang.
    Oracle,
    /// Plain clang with the sanitizers.
    Validator,
}

pub struct Toolchain {
    tested: PathBuf,
    clang: PathBuf,
    has_lld: bool,
    home: TempDir,
    /// None where the compiler cannot make one.
    precompiled: Mutex<HashMap<Compiler, Option<PathBuf>>>,
}

impl Toolchain {
    /// Each compiler is a path, or a name to look for in `PATH`.
    pub fn new(tested: &Path, clang: &Path) -> Result<Toolchain> {
        let locate = |program: &Path| match program.components().count() {
            1 => Ok(program.to_owned()),
            _ => std::path::absolute(program),
        };
        let mut toolchain = Toolchain {
            tested: locate(tested)?,
            clang: locate(clang)?,
            has_lld: false,
            home: TempDir::new()?,
            precompiled: Mutex::default(),
        };
        let home = toolchain.home.path();
        for (name, text) in ORACLE_FILES {
            fs::write(home.join(name), text)?;
        }
        fs::write(home.join("library.h"), declarations::whole_library())?;
        succeed(toolchain.run(home, &toolchain.tested).arg("--version"))?;
        succeed(toolchain.run(home, &toolchain.clang).args(["-O1", "-fno-exceptions", "-c", "runtime.cpp"]))?;
        let lld = succeed(toolchain.run(home, &toolchain.clang).args(["-fuse-ld=lld", "-Wl,--version"]));
        toolchain.has_lld = lld.is_ok();
        Ok(toolchain)
    }

    pub(crate) fn folder(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(&self.home)?)
    }

    pub(crate) fn oracle_runtime(&self) -> PathBuf {
        self.home.path().join("runtime.o")
    }

    /// `timeout` ends the program's children too, and passes on its exit code or signal.
    pub(crate) fn run(&self, folder: &Path, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--verbose", "--kill-after=10s", TIME_LIMIT]).arg(program);
        command.current_dir(folder).stdin(Stdio::null());
        command.env("TMPDIR", folder).env("ASAN_OPTIONS", "detect_leaks=1:symbolize=0");
        command
    }

    /// A command that lacks only its files. `source` is all that they hold.
    pub(crate) fn compile(
        &self,
        compiler: Compiler,
        language: Language,
        folder: &Path,
        source: &str,
    ) -> Command {
        let mut command = self.compiler(compiler, language, folder);
        if compiler == Compiler::Validator {
            command.args(["-D__enzyme_checkpoint(count)=", "-D__enzyme_steady_state(tolerance)="]);
        }
        // lld refuses the executable stack that flang needs for an internal procedure.
        if self.has_lld && language != Language::Fortran {
            command.args(["-fuse-ld=lld", "-Wl,--threads=1"]);
        }
        // The validator does without, so that it notices a missing `#include`.
        if declarations::uses_library(source)
            && compiler != Compiler::Validator
            && let Some(header) = self.precompiled_library(compiler)
        {
            command.arg("-include-pch").arg(header);
        }
        command
    }

    fn compiler(&self, compiler: Compiler, language: Language, folder: &Path) -> Command {
        let is_tested = matches!(compiler, Compiler::Tested(_));
        let mut command = self.run(folder, if is_tested { &self.tested } else { &self.clang });
        if !is_tested && language == Language::Cxx {
            command.arg("--driver-mode=g++");
        }
        match compiler {
            Compiler::Tested(build) => command.arg(build.level).args(build.flags()),
            Compiler::Oracle => command.arg("-iquote").arg(self.home.path()),
            Compiler::Validator => {
                command.args(["-fsanitize=address,undefined", "-fno-sanitize-recover=all"])
            }
        };
        command.arg("-w");
        command
    }

    fn precompiled_library(&self, compiler: Compiler) -> Option<PathBuf> {
        // The kind of shadows means nothing to a header, so both builds share one.
        let compiler = match compiler {
            Compiler::Tested(build) => Compiler::Tested(Build { tagged: false, ..build }),
            plain => plain,
        };
        let mut made = self.precompiled.lock().expect("no thread panics while it holds the lock");
        let path = self.home.path().join(format!("library{}.pch", made.len()));
        let make = || {
            let mut command = self.compiler(compiler, Language::Cxx, self.home.path());
            command.args(["-fpch-instantiate-templates", "-x", "c++-header", "library.h", "-o"]).arg(&path);
            succeed(&mut command).ok().map(|()| path)
        };
        made.entry(compiler).or_insert_with(make).clone()
    }
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
