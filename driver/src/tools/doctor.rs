//! `--enzyme-doctor`: what is installed, whether it gives right gradients, and how to get the rest.
//!
//! It fails only if C or C++ cannot be differentiated with the default linker.

use crate::Result;
use crate::cli::keys::Key;
use crate::config::Config;
use crate::cuda::Toolkit;
use crate::install::aliases;
use crate::install::cmake;
use crate::install::toolchain::{self, Toolchain};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

const REQUEST: &str = "double __enzyme_autodiff(void *, ...);
int main(void) { return __enzyme_autodiff((void *)cube, 2.0) != 12; }
";
const CUBE: &str = "double cube(double x) { return x * x * x; }\n";
const CUBE_DECLARATION: &str = "double cube(double);\n";
const CUBE_IN_CXX: &str = "#include <vector>
double cube(double x) { std::vector<double> v(3, x); return v[0] * v[1] * v[2]; }
";

const CUBE_IN_FORTRAN: &str = "subroutine cube(x, y)
  y = x**3
end
use enzyme
external cube
dx = 0; dy = 1
call enzyme_autodiff(cube, 2.0, dx, y, dy)
if (dx /= 12) error stop
end
";

pub fn run(config: &Config, toolchain: &Toolchain) -> Result<ExitCode> {
    let shown = |path: &PathBuf| path.display().to_string();
    say(&format!("enzyme-cc {}\n\nRequired", env!("CARGO_PKG_VERSION")));
    let clang = toolchain.clang(config.path(Key::Clang).as_deref());
    let is_complete = report("clang", clang.as_ref().map(|clang| described(clang)).map_err(String::clone))
        & report("engine", toolchain::plugin().map(|path| shown(&path)));

    say("\nOptional");
    let find = |name| {
        let found = toolchain.tool(clang.as_deref().ok(), name);
        found.map(|path| described(&path)).ok_or_else(|| format!("not found\n{}", toolchain.how_to_get(name)))
    };
    let has_lld = report("lld", find("lld"));
    report("llvm-ar", find("llvm-ar"));
    let has_flang = report("flang", find("flang"));
    report("rustc", find("rustc"));
    let toolkit = Toolkit::find(None, toolchain);
    report("CUDA", toolkit.map(|toolkit| described(&toolkit.programs.join("ptxas"))));
    report(
        aliases::CXX,
        aliases::add().and(toolchain::driver()).map(|it| shown(&it.with_file_name(aliases::CXX))),
    );
    let advice =
        |problem| format!("{problem}\ngive CMake -DEnzyme_DIR=$(enzyme-cc --enzyme-print-cmake-dir)");
    report("CMake package", cmake::register().map(|folder| shown(&folder)).map_err(advice));

    let works = is_complete && try_gradients(config, has_lld, has_flang)?;
    say(if works { "\nenzyme-cc works." } else { "\nenzyme-cc does not work: see above." });
    Ok(if works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn try_gradients(config: &Config, has_lld: bool, has_flang: bool) -> Result<bool> {
    say("\nGradients");
    let unwritable = |error| format!("cannot write a temporary file: {error}");
    let folder = tempfile::tempdir().map_err(unwritable)?;
    for (name, text) in [
        ("one.c", [CUBE, REQUEST]),
        ("one.cpp", [CUBE_IN_CXX, REQUEST]),
        ("one.f90", [CUBE_IN_FORTRAN, ""]),
        ("cube.c", [CUBE, ""]),
        ("main.c", [CUBE_DECLARATION, REQUEST]),
    ] {
        std::fs::write(folder.path().join(name), text.concat()).map_err(unwritable)?;
    }
    // The tools are on trial, not the project's other settings.
    let mut tools = config.clone();
    tools.values.retain(|key, _| matches!(key, Key::Clang | Key::Toolchain));
    let mut works = true;
    for (linker, flag) in
        [("GNU ld", "-fuse-ld=bfd")].into_iter().chain(has_lld.then_some(("lld", "-fuse-ld=lld")))
    {
        let required = [
            ("C", "enzyme-cc", &["one.c"][..]),
            ("C++", aliases::CXX, &["one.cpp"]),
            ("two files", "enzyme-cc", &["main.c", "cube.c"]),
        ];
        let fortran = has_flang.then_some(("Fortran", aliases::FORTRAN, &["one.f90"][..]));
        for (title, name, sources) in required.into_iter().chain(fortran) {
            let program = folder.path().join("program");
            let mut build = Command::new(toolchain::driver()?);
            for key in Key::all() {
                build.env_remove(key.variable());
            }
            build.arg0(name).args(tools.to_options()).args(["-O1", flag, "-o"]).arg(&program);
            build.args(sources.iter().map(|source| folder.path().join(source)));
            let outcome =
                output_of(&mut build).map_err(|problem| format!("the build failed\n{problem}")).and_then(
                    |_| output_of(&mut Command::new(&program)).map_err(|problem| format!("wrong: {problem}")),
                );
            let is_right = report(&format!("{title}, {linker}"), outcome.map(|_| "right".into()));
            let is_optional = linker == "lld" || title == "Fortran";
            works &= is_right || is_optional;
        }
    }
    Ok(works)
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(format!("{}{}", String::from_utf8_lossy(&output.stderr), output.status))
    }
}

/// The path, and the first line that holds a version.
fn described(tool: &Path) -> String {
    // rustup would otherwise download the toolchain that the working folder asks for.
    let answer =
        output_of(Command::new(tool).arg("--version").env("RUSTUP_AUTO_INSTALL", "0")).unwrap_or_default();
    let has_version = |line: &&str| {
        line.as_bytes().windows(3).any(|it| it[0].is_ascii_digit() && it[1] == b'.' && it[2].is_ascii_digit())
    };
    let version = answer.lines().find(has_version).unwrap_or("its version is unknown");
    format!("{}: {}", tool.display(), version.trim())
}

fn report(title: &str, finding: Result<String>) -> bool {
    let (Ok(text) | Err(text)) = &finding;
    let verdict = if finding.is_ok() { "yes" } else { "no" };
    say(&format!("  {verdict:4} {title:18} {}", text.replace('\n', &format!("\n{:26}", ""))));
    finding.is_ok()
}

fn say(text: &str) {
    crate::print(format!("{text}\n"));
}
