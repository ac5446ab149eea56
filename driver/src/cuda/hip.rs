//! HIP: makes a command line for hipcc one for clang, which finds ROCm by itself.

use super::architectures;
use crate::Result;
use crate::cli::command_line::{Argument, CommandLine, Language};
use crate::install::resources;
use crate::process::listing;
use enzyme_cc_protocol::cuda::Cuda;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const MARKER: &str = "--hip";
const DEFAULT_ARCHITECTURES: &str = "--offload-arch=gfx90a,gfx942";

pub fn has_source(line: &CommandLine) -> bool {
    line.sources().any(|path| Path::new(path).extension() == Some("hip".as_ref()))
        || line.arguments.iter().filter_map(Argument::language).any(|name| name == "hip")
}

pub fn is_used(line: &CommandLine) -> bool {
    line.has(&[MARKER]) || has_source(line)
}

/// As hipcc does, `--hip` takes C++ and CUDA files for HIP, and optimises unless it is told not to.
fn translate(line: &CommandLine) -> Vec<OsString> {
    let is_hipcc = line.has(&[MARKER]);
    let guesses = is_hipcc && line.arguments.iter().all(|it| it.language().is_none());
    let has_level = line.options().any(|option| option.starts_with("-O"));
    let words = |argument: &Argument| match (argument, argument.value_of("--amdgpu-target=")) {
        (_, Some(names)) => vec![super::joined("--offload-arch=", names.as_ref())],
        (Argument::Input(path, language), _) if guesses => {
            vec![if *language == Language::Cxx { "-xhip" } else { "-xnone" }.into(), path.clone()]
        }
        _ => match argument.option() {
            Some(MARKER | "--keep") => Vec::new(),
            Some("--genco") => vec!["--offload-device-only".into(), "-c".into()],
            Some("-use_fast_math" | "--use_fast_math") => {
                vec!["-ffast-math".into(), "-DHIP_FAST_MATH".into()]
            }
            _ => argument.words().cloned().collect(),
        },
    };
    (is_hipcc && !has_level)
        .then(|| "-O3".into())
        .into_iter()
        .chain(line.arguments.iter().flat_map(words))
        .collect()
}

/// Gives the line all that clang needs for HIP. Returns what the engine must know.
pub fn adapt_for_clang(line: &mut CommandLine, clang: &Path) -> Result<Cuda> {
    let keep = line.has(&["--keep"]).then(|| ".".into());
    *line = CommandLine::parse(translate(line));
    let mut added: Vec<OsString> = vec!["-Qunused-arguments".into(), "--no-offload-new-driver".into()];
    added.extend(["-include".into(), resources::prefix()?.join(resources::HIPCC_HEADER).into()]);
    added.extend(architectures(line).is_empty().then(|| DEFAULT_ARCHITECTURES.into()));
    added.extend(line.links().then(|| "--hip-link".into()));
    line.append(CommandLine::parse(added).arguments);
    let amd_libraries = libraries(line, clang)?;
    match amd_libraries.keys().find(|name| !name.starts_with("gfx9")) {
        Some(name) => Err(format!(
            "`{name}` is not supported\nnote: name a GPU with wavefronts of 64, such as --offload-arch=gfx90a"
        )),
        None => Ok(Cuda { amd_libraries, keep, ..Cuda::default() }),
    }
}

/// Asks clang which libraries it links for each GPU. If it fails, it says why when it compiles.
fn libraries(line: &CommandLine, clang: &Path) -> Result<BTreeMap<String, Vec<PathBuf>>> {
    let listed =
        Command::new(clang).arg("-###").args(line.arguments.iter().flat_map(Argument::words)).output();
    let listed = listed.map_err(|error| format!("cannot run {}: {error}", clang.display()))?;
    let of_job = |job: Vec<OsString>| {
        let values =
            |option: &'static str| job.windows(2).filter(move |pair| pair[0] == option).map(|pair| &pair[1]);
        let name =
            values("-target-cpu").next().filter(|_| job.iter().any(|word| word == "-fcuda-is-device"))?;
        Some((
            name.to_string_lossy().into_owned(),
            values("-mlink-builtin-bitcode").map(PathBuf::from).collect(),
        ))
    };
    Ok(listing::parse(&listed.stderr).0.into_iter().filter_map(of_job).collect())
}
