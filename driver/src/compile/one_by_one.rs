//! Serves a command whose sources have different settings or compilers: the driver runs once for each source, and
//! then once to link. Outputs get the names that clang would give them, and no other file is left.

use crate::Result;
use crate::cli::command_line::{Argument, CommandLine, Language};
use crate::cli::keys::Key;
use crate::config::options;
use crate::config::{Config, Origin, Value};
use crate::cuda;
use crate::install::toolchain;
use crate::process::{Children, Ending};
use enzyme_cc_protocol::Settings;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub fn is_needed(line: &CommandLine, configs: &[Config]) -> bool {
    // Clang refuses these in any case, and each step alone would hide the fault from it.
    let is_faulty = line.arguments.last().is_some_and(Argument::lacks_value)
        || (!line.links() && line.output().is_some() && !line.has(&["-fsyntax-only"]));
    (configs.windows(2).any(|pair| pair[0].meaning() != pair[1].meaning())
        || crate::compile::fortran::is_mixed(line))
        && !is_faulty
}

/// There is one configuration for each source.
pub fn run(line: &CommandLine, configs: &[Config], is_cxx: bool) -> Result<ExitCode> {
    let children = Children::new(&Settings::default())?;
    let ending = run_steps(&children, line, configs, is_cxx);
    children.finish();
    ending.map(Ending::code)
}

fn run_steps(children: &Children, line: &CommandLine, configs: &[Config], is_cxx: bool) -> Result<Ending> {
    let driver = toolchain::driver()?;
    let start = |as_cxx: bool| -> Vec<OsString> {
        [driver.clone().into()].into_iter().chain(as_cxx.then(|| "--driver-mode=g++".into())).collect()
    };
    let (mut objects, mut ending) = (Vec::new(), Ending::Success);
    // As clang does, go on after a failure, to show the errors of every file.
    for (number, source) in line.sources().enumerate() {
        let mut job = start(is_cxx);
        if line.links() {
            let object = empty_object(&children.folder().join(number.to_string()), source)
                .map_err(|error| format!("cannot write a temporary file: {error}"))?;
            job.extend(to_object(line, source, &object));
            objects.push(object);
        }
        job.extend(with_only_source(line, number));
        ending = ending.max(children.run(&job)?);
    }
    if ending != Ending::Success || !line.links() {
        return Ok(ending);
    }
    // The objects alone may not show that the program is C++.
    let as_cxx = is_cxx || line.has_input_in(&[Language::Cxx]);
    children.run(&[start(as_cxx), link(line, configs, objects)].concat())
}

/// The linker's messages name it, so it is named after the source. Under `-###` it stays empty.
fn empty_object(folder: &Path, source: &OsStr) -> std::io::Result<PathBuf> {
    let object = folder.join(Path::new(source).file_name().unwrap_or("source".as_ref())).with_extension("o");
    std::fs::create_dir(folder)?;
    std::fs::File::create(&object).map(|_| object)
}

fn with_only_source(line: &CommandLine, number: usize) -> Vec<OsString> {
    let mut sources = 0;
    let is_kept = |argument: &&Argument| match argument {
        Argument::Input(..) => {
            sources += usize::from(argument.is_source());
            argument.is_source() && sources == number + 1
        }
        Argument::Option(..) => argument.output().is_none(),
    };
    line.arguments.iter().filter(is_kept).flat_map(Argument::words).cloned().collect()
}

/// The options that compile one source of a link, with side files where the link would put them.
fn to_object(line: &CommandLine, source: &OsStr, object: &Path) -> Vec<OsString> {
    let lacks =
        |options: &[&str]| !line.options().any(|given| options.iter().any(|it| given.starts_with(it)));
    let mut arguments = vec!["-Qunused-arguments".into(), "-c".into(), "-o".into(), object.into()];
    if lacks(&["-dumpdir"]) && !line.has_input_in(&[Language::Fortran]) {
        arguments.extend([
            "-dumpdir".into(),
            [line.output().unwrap_or("a".as_ref()), "-".as_ref()].into_iter().collect(),
        ]);
    }
    if line.has(&["-MD", "-MMD"]) {
        let own = Path::new(Path::new(source).file_name().unwrap_or(source)).with_extension("o");
        let target = line.output().map_or(own, PathBuf::from);
        if lacks(&["-MF"]) {
            arguments.extend(["-MF".into(), target.with_extension("d").into()]);
        }
        if lacks(&["-MT", "-MQ"]) {
            arguments.extend(["-MQ".into(), target.into()]);
        }
    }
    arguments
}

/// It has the first source's settings, and the flags of all: any of them may need a runtime.
fn link(line: &CommandLine, configs: &[Config], objects: Vec<PathBuf>) -> Vec<OsString> {
    let mut config = configs[0].clone();
    for key in [Key::Flags, Key::LinkFlags] {
        let mut lists: Vec<Vec<String>> = Vec::new();
        for list in configs.iter().map(|config| config.list(key)) {
            if !lists.contains(&list) {
                lists.push(list);
            }
        }
        config.values.insert(key, (Value::List(lists.concat()), Origin::Flag));
    }
    let mut arguments = config.to_options();
    arguments.push("-Qunused-arguments".into());
    arguments.extend(cuda::hip::has_source(line).then(|| cuda::hip::MARKER.into()));
    arguments.extend((cuda::has_source(line) && cuda::is_used(line)).then(|| cuda::Marker::CUDA.into()));
    let mut objects = objects.into_iter();
    for argument in &line.arguments {
        if argument.is_source() {
            arguments.extend(objects.next().map(OsString::from));
        } else if !options::is_ours(argument) && argument.language().is_none() {
            arguments.extend(argument.words().cloned());
        }
    }
    arguments
}
