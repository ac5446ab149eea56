//! Lets flang run a command line that was written for gfortran.

use crate::Result;
use crate::cli::command_line::{Argument, CommandLine};
use crate::install::modules;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

/// How options start that flang does not know, each with its equivalent. An empty one is flang's behaviour anyway.
const EQUIVALENTS: [(&str, &str); 23] = [
    ("-std=legacy", ""),
    ("-std=gnu", ""),
    ("-std=f95", "-std=f2018"),
    ("-std=f2003", "-std=f2018"),
    ("-std=f2008", "-std=f2018"),
    ("-fallow-", ""),
    ("-ffree-line-length-", ""),
    ("-fbacktrace", ""),
    ("-fno-range-check", ""),
    ("-frecursive", ""),
    ("-fno-second-underscore", ""),
    ("-fdollar-ok", ""),
    ("-fcray-pointer", ""),
    ("-fprotect-parens", ""),
    ("-fno-protect-parens", ""),
    ("-fno-strict-aliasing", ""),
    ("-fmax-errors=", ""),
    ("-ffpe-summary=", ""),
    ("-pipe", ""),
    // Debian's wrappers of MPI pass on the flags of its own builds.
    ("-ffile-prefix-map=", ""),
    ("-fstack-protector", ""),
    ("-fstack-clash-protection", ""),
    ("-ggdb", "-g"),
];

/// These would change what the program does, and flang has nothing like them.
const WITHOUT_EQUIVALENT: [&str; 9] = [
    "-fcheck",
    "-fbounds-check",
    "-ffpe-trap",
    "-finit-real",
    "-finit-integer",
    "-finit-local-zero",
    "-finit-derived",
    "-fexternal-blas",
    "-fno-sign-zero",
];

const DEPENDENCY_FLAGS: [&str; 3] = ["-MD", "-MMD", "-MP"];

pub fn adapt_for_flang(line: &mut CommandLine) -> Result<()> {
    let folders: Vec<PathBuf> = values(line, "-I").chain(values(line, "-J")).map(PathBuf::from).collect();
    if line.has(&DEPENDENCY_FLAGS[..2]) {
        write_dependencies(line, &folders)?;
    }
    let translate = |argument: Argument| {
        let Some(option) = argument.option() else { return Some(argument) };
        let is_warning = option.starts_with("-W")
            && !["-Wl,", "-Wa,", "-Wp,", "-Werror"].iter().any(|it| option.starts_with(it));
        if WITHOUT_EQUIVALENT.iter().any(|start| option.starts_with(start)) {
            eprintln!("enzyme-cc: warning: flang has nothing like `{option}`, so it is left out");
            return None;
        }
        match EQUIVALENTS.iter().find(|row| option.starts_with(row.0)) {
            Some((_, own)) => (!own.is_empty()).then(|| Argument::flag(own)),
            None if DEPENDENCY_FLAGS.contains(&option)
                || ["-MF", "-MT"].iter().any(|it| option.starts_with(it)) =>
            {
                None
            }
            None if is_warning && is_gfortrans_warning(option) => None,
            None => Some(argument),
        }
    };
    line.arguments = std::mem::take(&mut line.arguments).into_iter().filter_map(translate).collect();
    if let Some(own) = modules::for_mpi(folders.iter().map(PathBuf::as_path))? {
        line.arguments.splice(..0, CommandLine::parse(vec!["-I".into(), own.into()]).arguments);
    }
    Ok(())
}

fn is_gfortrans_warning(option: &str) -> bool {
    [
        "-Wall",
        "-Wextra",
        "-Wimplicit-interface",
        "-Wimplicit-procedure",
        "-Wconversion",
        "-Wsurprising",
        "-Wuninitialized",
    ]
    .contains(&option)
}

fn values<'l>(line: &'l CommandLine, option: &'l str) -> impl Iterator<Item = &'l OsStr> {
    line.arguments.iter().filter_map(move |argument| argument.value_of(option))
}

/// The files that a source includes or uses, as far as they are in the folders.
fn add_prerequisites(source: &Path, folders: &[PathBuf], found: &mut Vec<PathBuf>) {
    found.push(source.into());
    for line in String::from_utf8_lossy(&fs::read(source).unwrap_or_default()).lines() {
        let mut words = line.split([' ', '\t', ',', ':', '\'', '"']).filter(|word| !word.is_empty());
        let name = match (words.next().map(str::to_lowercase).as_deref(), words.next()) {
            (Some("include" | "#include"), Some(name)) => name.to_owned(),
            (Some("use"), Some(name)) => name.to_lowercase() + ".mod",
            _ => continue,
        };
        let near = source.parent().into_iter().chain([Path::new("")]);
        match near
            .chain(folders.iter().map(PathBuf::as_path))
            .map(|it| it.join(&name))
            .find(|it| it.is_file())
        {
            Some(file) if found.contains(&file) => {}
            Some(file) if name.ends_with(".mod") => found.push(file),
            Some(file) => add_prerequisites(&file, folders, found),
            None => {}
        }
    }
}

fn write_dependencies(line: &CommandLine, folders: &[PathBuf]) -> Result<()> {
    let quoted =
        |path: &Path| path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
    for source in line.sources().map(Path::new) {
        let object = line.output().map_or_else(
            || Path::new(source.file_name().unwrap_or_default()).with_extension("o"),
            PathBuf::from,
        );
        let file = values(line, "-MF").last().map_or_else(|| object.with_extension("d"), PathBuf::from);
        let target =
            values(line, "-MT").last().map_or_else(|| quoted(&object), |it| it.to_string_lossy().into());
        let mut found = Vec::new();
        add_prerequisites(source, folders, &mut found);
        let names: Vec<String> = found.iter().map(|it| quoted(it)).collect();
        let phony: String =
            names[1..].iter().filter(|_| line.has(&["-MP"])).map(|name| format!("{name}:\n")).collect();
        fs::write(&file, format!("{target}: {}\n{phony}", names.join(" ")))
            .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    }
    Ok(())
}
