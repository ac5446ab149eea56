//! CUDA: makes a command line for nvcc one for clang, with the toolkit and its runtime.

mod device_link;
pub mod hip;
mod nvcc;
mod toolkit;

pub use device_link::DeviceLink;
pub use nvcc::{Marker, translate};
pub use toolkit::Toolkit;

use crate::Result;
use crate::cli::command_line::{Argument, CommandLine};
use crate::cli::keys::Key;
use crate::cli::response_files;
use crate::config::Config;
use crate::install::resources;
use crate::install::toolchain::Toolchain;
use crate::process::{Children, Ending};
use enzyme_cc_protocol::cuda::{Cuda, RUN_AGAIN};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// As for nvcc 12.
const DEFAULT_ARCHITECTURE: &str = "sm_52";
const NAMES_ARCHITECTURE: [&str; 2] = ["--offload-arch=", "--cuda-gpu-arch="];

/// With one of these the user has chosen clang's own format for device code, which nvlink cannot read.
const OWN_FORMAT: [&str; 3] = ["--offload-new-driver", "-foffload-lto", "-foffload-via-llvm"];

fn joined(start: &str, path: &Path) -> OsString {
    [start.as_ref(), path.as_os_str()].into_iter().collect()
}

pub fn has_source(line: &CommandLine) -> bool {
    line.sources().any(|path| Path::new(path).extension() == Some("cu".as_ref()))
        || line.arguments.iter().filter_map(Argument::language).any(|name| name == "cu" || name == "cuda")
}

pub fn is_used(line: &CommandLine) -> bool {
    !hip::is_used(line) && (line.has(&[Marker::CUDA]) || has_source(line))
}

/// Reads the words of a command for which [`is_used`] holds.
pub fn read(words: Vec<OsString>) -> Result<CommandLine> {
    let translate = |words| {
        let (words, warnings) = nvcc::translate(words)?;
        warnings.iter().for_each(|warning| eprintln!("enzyme-cc: warning: {warning}"));
        Ok::<_, String>(words)
    };
    let mut words = translate(words)?;
    // nvcc's own option for a response file has become one.
    if words.iter().any(|word| word.as_encoded_bytes().starts_with(b"@")) {
        words = translate(response_files::expand(words)?)?;
    }
    Ok(CommandLine::parse(words))
}

fn last_value<'l>(line: &'l CommandLine, start: &str) -> Option<&'l OsStr> {
    line.arguments.iter().rev().find_map(|argument| argument.value_of(start))
}

fn architectures(line: &CommandLine) -> Vec<String> {
    let lists = line
        .options()
        .filter_map(|option| NAMES_ARCHITECTURE.iter().find_map(|start| option.strip_prefix(start)));
    let names: std::collections::BTreeSet<&str> = lists.flat_map(|list| list.split(',')).collect();
    names.into_iter().map(String::from).collect()
}

/// Gives the line all that clang needs for CUDA, in place of our markers. Returns what the engine must know.
pub fn adapt_for_clang(line: &mut CommandLine, config: &Config, toolchain: &Toolchain) -> Result<Cuda> {
    let (mut added, given) =
        (vec![OsString::from("-Qunused-arguments")], last_value(line, "--cuda-path=").map(Path::new));
    let can_do_without = line.has(&["-nocudainc", "-nogpuinc"]) || line.inputs().next().is_none();
    let toolkit = match Toolkit::find(given, toolchain) {
        Err(_) if can_do_without => None,
        found => Some(found?),
    };
    added.extend(toolkit.iter().flat_map(Toolkit::options));
    if toolkit
        .as_ref()
        .is_some_and(|toolkit| !toolkit.target.join("include").join(resources::CURAND_HEADER).exists())
    {
        added.push(joined("-idirafter", &resources::prefix()?.join(resources::STAND_INS)));
    }
    if toolkit.is_some() && !line.has(&["-nocudainc", "-nogpuinc"]) {
        added.extend(["-include".into(), resources::prefix()?.join(resources::NVCC_HEADER).into()]);
    }
    let has_exact_root = line.switch(&[Marker::EXACT_ROOT], &[Marker::APPROXIMATE_ROOT]) != Some(false);
    if has_exact_root && has_source(line) {
        added.extend(["-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"].map(OsString::from));
    }
    if !line.options().any(|option| OWN_FORMAT.iter().any(|start| option.starts_with(start))) {
        added.push("--no-offload-new-driver".into());
    }
    if architectures(line).is_empty() && has_source(line) {
        let mut names = config.list(Key::CudaArchitectures);
        if names.is_empty() {
            names.push(DEFAULT_ARCHITECTURE.into());
        }
        for name in names {
            added.extend(nvcc::architecture(&name)?.into_iter().map(OsString::from));
        }
    }
    let level = device_level(line);
    added.extend(level.iter().flat_map(|option| ["-Xarch_device", option]).map(OsString::from));
    added.extend(default_output(line).map(|path| joined("-o", &path)));
    if let Some(toolkit) = toolkit.as_ref().filter(|_| line.links()) {
        added.push(joined("-L", &toolkit.libraries()));
        added.extend(runtime(line, toolkit));
    }
    let cuda = Cuda {
        libdevice: toolkit.and_then(|it| it.libdevice()).filter(|_| !line.has(&["-nocudalib", "-nogpulib"])),
        is_relocatable: line.switch(&["-fgpu-rdc", "-fcuda-rdc"], &["-fno-gpu-rdc"]) == Some(true),
        has_exact_root,
        has_own_level: level == ["-O3"],
        keep: last_value(line, Marker::KEEP).map(PathBuf::from),
        ..Cuda::default()
    };
    let is_marker = |argument: &Argument| {
        Marker::ALL.iter().any(|&name| {
            argument.option() == Some(name) || (name.ends_with('=') && argument.value_of(name).is_some())
        })
    };
    line.arguments.retain(|argument| !is_marker(argument));
    line.append(CommandLine::parse(added).arguments);
    Ok(cuda)
}

/// As nvcc does, `--cuda` optimises device code unless it is told not to.
fn device_level(line: &CommandLine) -> &'static [&'static str] {
    if line.has(&[Marker::DEVICE_DEBUG]) {
        &["-O0", "-g"]
    } else if line.has(&[Marker::CUDA]) && (line.optimises() || !line.has(&["-O0"])) {
        &["-O3"]
    } else {
        &[]
    }
}

/// nvcc's name for an output that clang would name otherwise.
fn default_output(line: &CommandLine) -> Option<PathBuf> {
    match (line.output(), last_value(line, Marker::EXTENSION), &line.sources().collect::<Vec<_>>()[..]) {
        (None, Some(extension), [source]) => {
            Some(Path::new(Path::new(source).file_name()?).with_extension(extension))
        }
        (None, ..) if line.has(&[Marker::DEVICE_LINK]) => Some("a_dlink.o".into()),
        _ => None,
    }
}

fn runtime(line: &CommandLine, toolkit: &Toolkit) -> Vec<OsString> {
    let is_named = line
        .arguments
        .iter()
        .filter_map(|it| it.value_of("-l"))
        .any(|name| name == "cudart" || name == "cudart_static");
    let own = match last_value(line, Marker::RUNTIME).and_then(OsStr::to_str) {
        Some("none") => return Vec::new(),
        _ if is_named => vec![],
        Some("shared") => vec!["-lcudart".into(), joined("-Wl,-rpath,", &toolkit.libraries())],
        _ => vec!["-lcudart_static".into()],
    };
    own.into_iter().chain(["-lcudadevrt", "-ldl", "-lrt", "-lpthread", "-lm"].map(OsString::from)).collect()
}

/// Compiles, and does so once more if the host's code has asked for kernels that the device's lacks.
pub fn compile_with_wanted_kernels(
    children: &Children,
    compile: impl Fn(bool) -> Result<Ending>,
) -> Result<Ending> {
    match compile(false)? {
        Ending::Success if children.folder().join(RUN_AGAIN).exists() => compile(true),
        ending => Ok(ending),
    }
}
