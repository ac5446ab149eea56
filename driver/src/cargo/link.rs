//! Stands in for the linker: compiles the crate's own bitcode, adds the derivatives, and runs the user's linker.

use super::{Build, Crate, cannot, finish, objects, scratch_folder, to_text};
use crate::Result;
use crate::cli::response_files;
use enzyme_cc_protocol::{Settings, arguments};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// The linker's own options that the engine reads or writes. rustc runs a C compiler, which wants `-Wl,`.
const FOR_THE_LINKER: &str = "
    -Bstatic -Bdynamic --whole-archive --no-whole-archive --start-group --end-group --push-state --pop-state --as-needed";

pub fn link(build: &Build, product: &Crate, arguments: Vec<OsString>) -> Result<ExitCode> {
    let scratch = scratch_folder()?;
    let mut arguments = response_files::expand(arguments)?;
    arguments.retain(|word| !word.as_bytes().starts_with(b"-Wl,-plugin-opt"));
    arguments.extend(build.link_flags.iter().map(OsString::from));
    let outcome = complete(build, product, &mut arguments, scratch.path());
    match (&product.report, &outcome) {
        (Some(report), _) => std::fs::write(report, to_text(&outcome)?).map_err(cannot("write", report))?,
        (None, Ok(text) | Err(text)) => eprint!("{text}"),
    }
    if outcome.is_err() {
        return Ok(if product.report.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let run = |arguments: &[OsString]| Command::new(&product.linker).args(arguments).status();
    let status = response_files::with_fallback(&arguments, scratch.path(), run);
    Ok(if status.map_err(cannot("run", &product.linker))?.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Returns what the engine has printed.
fn complete(build: &Build, product: &Crate, arguments: &mut Vec<OsString>, scratch: &Path) -> Result<String> {
    let mut words: Vec<PathBuf> = arguments.drain(..).map(PathBuf::from).collect();
    let units = words.iter_mut().filter(|word| word.as_os_str().as_bytes().ends_with(b".rcgu.o"));
    objects::compile_all(build, product, units.collect(), scratch)?;

    let is_for_linker = |word: &&str| FOR_THE_LINKER.split_ascii_whitespace().any(|known| known == *word);
    arguments.extend(words.iter().map(|word| {
        word.to_str()
            .and_then(|word| word.strip_prefix("-Wl,"))
            .filter(is_for_linker)
            .map_or(word.into(), OsString::from)
    }));
    let count = arguments.len();
    let remarks = add_derivatives(build, product, arguments, scratch)?;
    // A derivative may need a function that its primal does not.
    if arguments.len() > count {
        let has = |option: &&str| words.iter().any(|word| word.as_os_str() == *option);
        let is_static = ["-static", "-static-pie"].iter().any(has);
        let libraries = ["-lm", "-lc", "-lgcc_eh", "-lgcc"].into_iter().filter(has);
        let opening = is_static.then_some("-Bstatic").into_iter().chain(["--start-group"]);
        arguments.extend(opening.chain(libraries).chain(["--end-group"]).map(OsString::from));
    }
    for word in arguments {
        if let Some(option) = word.to_str().filter(is_for_linker) {
            *word = format!("-Wl,{option}").into();
        }
    }
    Ok(remarks)
}

/// Edits a linker's arguments. New objects go to `scratch`. Returns what the engine has printed.
pub fn add_derivatives(
    build: &Build,
    product: &Crate,
    inputs: &mut Vec<OsString>,
    scratch: &Path,
) -> Result<String> {
    let file = std::path::absolute(scratch.join("link")).map_err(cannot("find", scratch))?;
    inputs.insert(0, "ld.lld".into());
    arguments::write(&file, inputs)?;
    let mut engine = Command::new(&build.engine);
    engine.arg("--link").arg(&file).arg("--clang").arg(&build.clang);
    let remarks = finish(engine.env(Settings::VARIABLE, objects::settings(build, product)))?;
    *inputs = arguments::read(&file)?.split_off(1);
    Ok(remarks)
}
