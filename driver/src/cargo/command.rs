//! The subcommand itself: checks the toolchain, reads the settings, and becomes cargo.

use super::{Build, Crate, Tools, cannot, received, to_text};
use crate::Error;
use crate::Invocation;
use crate::Result;
use crate::cli::keys;
use crate::cli::keys::Key;
use crate::compile::plan;
use crate::config::Config;
use crate::install::resources;
use crate::install::toolchain::{self, Toolchain};
use serde::Deserialize;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

const HELP: &str = "\
Runs cargo, and makes the derivatives that the crate enzyme-autodiff asks for.

Usage: cargo enzyme build | run | test | bench | clean | ... [--enzyme-KEY[=VALUE]] [CARGO OPTIONS]
       cargo enzyme --print-crate

What it builds is in target/enzyme. Settings come from enzyme.toml: see `enzyme-cc --enzyme-help`.
To use the crate: cargo add enzyme-autodiff --path \"$(cargo enzyme --print-crate)\"
";

/// Within the user's target folder.
const FOLDER: &str = "enzyme";

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

pub fn run(arguments: &[OsString]) -> Result<ExitCode, Error> {
    match arguments.first().and_then(|word| word.to_str()) {
        None | Some("-h" | "--help") => crate::print(HELP),
        Some("-V" | "--version") => crate::print(concat!("cargo-enzyme ", env!("CARGO_PKG_VERSION"), "\n")),
        Some("--print-crate") => crate::print(
            [resources::prefix()?.join(resources::RUST_CRATE).as_os_str().as_bytes(), b"\n"].concat(),
        ),
        _ => return become_cargo(arguments),
    }
    Ok(ExitCode::SUCCESS)
}

fn become_cargo(arguments: &[OsString]) -> Result<ExitCode, Error> {
    let (options, rest) =
        arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
    let (ours, mut options): (Vec<_>, Vec<_>) =
        options.iter().cloned().partition(|word| word.as_bytes().starts_with(keys::PREFIX.as_bytes()));
    let given = |name: &str| take(&mut options.clone(), name).pop().map(PathBuf::from);
    let installs = options.iter().any(|word| word == "install");
    let manifest =
        given("--manifest-path").or(given("--path").filter(|_| installs).map(|it| it.join("Cargo.toml")));
    let config = settings(ours, manifest.as_deref())?;
    let toolchain = Toolchain::load(config.path(Key::Toolchain).as_deref())?;
    let users = cargo_config2::Config::load()
        .map_err(|error| format!("cannot read cargo's configuration: {error}"))?;
    check_llvm(users.build.rustc.as_deref().unwrap_or("rustc".as_ref()), &toolchain)?;

    let program = std::env::var_os("CARGO").unwrap_or("cargo".into());
    let (mut cargo, mut query) = (Command::new(&program), Command::new(&program));
    query.args(["metadata", "--no-deps", "--format-version=1", "--quiet"]);
    query.args(manifest.iter().flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]));
    query.args(
        take(&mut options.clone(), "--config").into_iter().flat_map(|value| ["--config".into(), value]),
    );
    // A package from a registry is built in a temporary folder.
    if manifest.is_some() || !installs {
        query.envs(take(&mut options, "--target-dir").pop().map(|folder| ("CARGO_TARGET_DIR", folder)));
        let Some(Metadata { target_directory, build_directory }) = metadata(query)? else {
            return Ok(ExitCode::from(101));
        };
        cargo.env("CARGO_TARGET_DIR", target_directory.join(FOLDER));
        cargo.envs(build_directory.map(|folder| ("CARGO_BUILD_BUILD_DIR", folder.join(FOLDER))));
    }

    // A program that `cargo enzyme` runs may run it again.
    let tools = received(Tools::VARIABLE).unwrap_or_else(|| Tools {
        rustc_wrapper: users.build.rustc_wrapper.clone(),
        rustdoc: users.build.rustdoc.clone().unwrap_or("rustdoc".into()),
    });
    let own = toolchain::driver()?;
    cargo.env(Build::VARIABLE, to_text(&build(&config, &toolchain)?)?).env(Tools::VARIABLE, to_text(&tools)?);
    cargo.env("RUSTC_WRAPPER", &own).env("RUSTDOC", &own).env_remove(Crate::VARIABLE);
    let is_unset = |name: &&str| std::env::var_os(name).is_none() && !users.env.contains_key(*name);
    cargo
        .envs(["CC", "CXX"].into_iter().filter(is_unset).map(|name| (name, own.with_file_name("enzyme-cc"))));
    Err(cannot("run", &program)(cargo.args(options).args(rest).exec()).into())
}

/// Removes each use of an option, and returns the values.
fn take(options: &mut Vec<OsString>, name: &str) -> Vec<OsString> {
    let (mut words, mut values) = (std::mem::take(options).into_iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        match word.as_bytes().strip_prefix(name.as_bytes()) {
            Some([]) if words.peek().is_some() => values.extend(words.next()),
            Some([b'=', value @ ..]) => values.push(OsStr::from_bytes(value).into()),
            _ => options.push(word),
        }
    }
    values
}

/// One `enzyme.toml` governs all the crates: that of the manifest, or else of the working folder.
fn settings(options: Vec<OsString>, manifest: Option<&Path>) -> Result<Config, Error> {
    let source = manifest.into_iter().flat_map(|path| ["-xc".into(), path.into()]);
    let Invocation { action, mut configs, .. } =
        Invocation::read(options.into_iter().chain(source).collect())?;
    match action {
        Some(_) => Err("that option is for `enzyme-cc`; here, only settings can be given".to_owned().into()),
        None => Ok(configs.remove(0)),
    }
}

fn build(config: &Config, toolchain: &Toolchain) -> Result<Build> {
    let (clang, engine) = (toolchain.clang(config.path(Key::Clang).as_deref())?, toolchain::plugin()?);
    let missing = || format!("llvm-ar is not found\nnote: {}", toolchain.how_to_get("llvm-ar"));
    // Each crate is built in its own folder.
    let report = config
        .path(Key::Report)
        .map(|path| std::path::absolute(&path).map_err(cannot("find", &path)))
        .transpose()?;
    Ok(Build {
        settings: enzyme_cc_protocol::Settings {
            embed: true,
            is_rust: true,
            report: report.map(PathBuf::into_os_string),
            ..plan::settings(config, Default::default())
        },
        link_flags: config.list(Key::LinkFlags),
        archiver: toolchain.tool(Some(&clang), "llvm-ar").ok_or_else(missing)?,
        engine_date: engine.metadata().and_then(|file| file.modified()).ok(),
        clang,
        engine,
    })
}

/// LLVM reads no bitcode of a later release.
fn check_llvm(rustc: &Path, toolchain: &Toolchain) -> Result<()> {
    let answer =
        Command::new(rustc).arg("-vV").stderr(Stdio::inherit()).output().map_err(cannot("run", rustc))?;
    let text = String::from_utf8_lossy(&answer.stdout);
    let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
    let theirs = field("LLVM version: ").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    let (ours, release, fitting) =
        (toolchain.llvm_version(), field("release: ").unwrap_or("?"), env!("CARGO_PKG_RUST_VERSION"));
    let problem = match theirs {
        Some(theirs) if theirs <= ours => return Ok(()),
        Some(theirs) => {
            format!("rustc {release} uses LLVM {theirs}, and this enzyme-cc reads none after {ours}")
        }
        None => format!("`{} -vV` names no version of LLVM", rustc.display()),
    };
    Err(format!(
        "{problem}\nnote: Rust {fitting} works: run `rustup toolchain install {fitting}`, then `cargo +{fitting} enzyme`"
    ))
}

/// Absent if cargo has said what is wrong.
fn metadata(mut query: Command) -> Result<Option<Metadata>> {
    let answer = query.stderr(Stdio::inherit()).output().map_err(cannot("run", query.get_program()))?;
    let read = answer.status.success().then(|| serde_json::from_slice(&answer.stdout));
    read.transpose().map_err(|error| format!("cannot read what `cargo metadata` says: {error}"))
}
