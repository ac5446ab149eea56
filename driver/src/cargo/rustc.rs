//! Wraps rustc and rustdoc, and has them stop at unoptimised bitcode.

use super::{Build, Crate, Tools, amendments, archive, cannot, scratch_folder, to_text};
use crate::Result;
use crate::install::toolchain;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

/// They come last, and so prevail.
const AS_FRONT_END: [&str; 6] = [
    "--cfg=cargo_enzyme",
    "-Clinker-plugin-lto",
    "-Cno-prepopulate-passes",
    "-Clto=off",
    "-Cembed-bitcode=yes",
    "-Csplit-debuginfo=off",
];

/// The crates whose functions have rules.
const KNOWN_BY_NAME: [&str; 2] = ["libm", "statrs"];

/// Each unit costs a run of clang.
const UNITS_WHEN_UNOPTIMISED: u32 = 16;

impl Crate {
    fn of(line: &Line) -> Crate {
        let level = line.codegen("opt-level").or(line.has("-O").then_some("3")).unwrap_or("0");
        let is_fixed = line.codegen("relocation-model") == Some("static");
        let flags = [
            &*format!("-O{level}"),
            if is_fixed { "-fno-pic" } else { "-fPIC" },
            "-ffunction-sections",
            "-fdata-sections",
        ];
        let profile = |key: &str| match line.codegen(key) {
            Some(path) => Some(format!("-f{key}={path}")),
            None => line.values("-C").any(|it| it == key).then(|| format!("-f{key}")),
        };
        let profiles = ["profile-generate", "profile-use"].into_iter().filter_map(profile);
        Crate {
            code_flags: flags.map(String::from).into_iter().chain(profiles).collect(),
            is_debugged: line
                .codegen("debuginfo")
                .map_or(line.has("-g"), |level| !matches!(level, "0" | "none")),
            linker: line.codegen("linker").unwrap_or("cc").into(),
            cache: None,
            report: None,
        }
    }

    /// Only full debug information has the layouts of types. Messages need lines in any case.
    fn add_to(&self, command: &mut Command, needs_layouts: bool) -> Result<()> {
        command
            .args(AS_FRONT_END)
            .arg("-C")
            .arg(OsString::from_iter(["linker=".into(), toolchain::driver()?.into_os_string()]));
        // Units are optimised apart, so more than one would hinder inlining.
        let units = if self.code_flags[0] == "-O0" { UNITS_WHEN_UNOPTIMISED } else { 1 };
        command.arg(format!("-Ccodegen-units={units}")).env(Crate::VARIABLE, to_text(self)?);
        if needs_layouts {
            command.arg("-Cdebuginfo=2");
        } else if !self.is_debugged {
            command.arg("-Cdebuginfo=line-tables-only");
        }
        Ok(())
    }
}

/// rustc's arguments.
struct Line<'a>(&'a [OsString]);

impl Line<'_> {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(index, word)| {
            match word.to_str()?.strip_prefix(option)? {
                "" => self.0.get(index + 1)?.to_str(),
                joined if option.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined),
            }
        })
    }

    fn lists(&self, option: &str, item: &str) -> bool {
        self.values(option).flat_map(|list| list.split(',')).any(|listed| listed == item)
    }

    fn codegen(&self, key: &str) -> Option<&str> {
        let pairs = self.values("-C").chain(self.values("--codegen")).filter_map(|pair| pair.split_once('='));
        pairs.filter(|(name, _)| name.replace('_', "-") == key).last().map(|pair| pair.1)
    }
}

/// The first argument is rustc, or what stands for it.
pub fn compile(build: &Build, tools: &Tools, arguments: &[OsString]) -> Result<ExitCode> {
    let mut words: Vec<&OsStr> = tools
        .rustc_wrapper
        .iter()
        .map(|it| it.as_os_str())
        .chain(arguments.iter().map(|word| &**word))
        .collect();
    let program = words.remove(0);
    let line = Line(arguments);
    let place = line.values("--crate-name").next().zip(line.values("--out-dir").next());
    let Some((name, folder)) = place.filter(|_| line.lists("--emit", "link")) else {
        return Err(cannot("run", program)(Command::new(program).args(words).exec()));
    };
    let is_native = |target: &&str| target.starts_with(std::env::consts::ARCH) && target.contains("-linux-");
    if let Some(target) = line.values("--target").find(|target| !is_native(target)) {
        return Err(format!(
            "cannot build for {target}\nnote: derivatives are only made for Linux on {}",
            std::env::consts::ARCH
        ));
    }
    let extra = line.codegen("extra-filename").unwrap_or_default();
    let output =
        |prefix: &str, suffix: &str| Path::new(folder).join(format!("{prefix}{name}{extra}{suffix}"));
    let scratch = scratch_folder()?;
    let cache = line.codegen("incremental").map(|_| output("", ".objects"));
    let product = Crate { cache, report: Some(scratch.path().join("report")), ..Crate::of(&line) };

    // Cargo caps the lints of other people's crates, which seldom hold requests.
    let may_request =
        !line.has("--cap-lints") || line.values("--extern").any(|it| it.contains("enzyme_autodiff"));
    let file = &build.settings.file;
    let named = [
        file.inactive_functions.len(),
        file.checkpoints.len(),
        file.checkpoint_budgets.len(),
        file.steady_states.len(),
    ];
    let rustc = |words: &[&OsStr]| -> Result<Command> {
        let mut command = Command::new(program);
        product.add_to(command.args(words), may_request)?;
        // rustc inlines before we see the code, unless it compiles incrementally.
        if product.cache.is_none() && (named != [0; 4] || KNOWN_BY_NAME.contains(&name)) {
            command.arg("-C").arg(OsString::from_iter(["incremental=".as_ref(), scratch.path().as_os_str()]));
        }
        Ok(command)
    };
    let status = match amendments::compile(name, &words, scratch.path(), &output("", ".d"), rustc)? {
        true => ExitStatus::default(),
        false => rustc(&words)?.status().map_err(cannot("run", program))?,
    };
    if !status.success() {
        return Ok(status.code().map_or(ExitCode::FAILURE, |code| (code as u8).into()));
    }

    let finish = || {
        let report = product.report.iter().find_map(|path| std::fs::read(path).ok());
        let linked: Option<Result<String>> = report.and_then(|report| serde_json::from_slice(&report).ok());
        let mut remarks = linked.unwrap_or(Ok(String::new()))?;
        if line.lists("--crate-type", "lib") || line.lists("--crate-type", "rlib") {
            archive::finish_rlib(build, &product, &output("lib", ".rlib"))?;
        }
        if line.lists("--crate-type", "staticlib") {
            remarks += &archive::finish_staticlib(build, &product, &output("lib", ".a"))?;
        }
        depend_on_settings(build, &output("", ".d")).map(|()| remarks)
    };
    let outcome = finish();
    if outcome.is_err() {
        for (prefix, suffix) in [("", ""), ("lib", ".so"), ("lib", ".rlib"), ("lib", ".a")] {
            let _ = std::fs::remove_file(output(prefix, suffix));
        }
    }
    Ok(report(outcome, line.lists("--error-format", "json")))
}

/// Cargo reads this file after us, and builds the crate again when the variable has another value.
fn depend_on_settings(build: &Build, file: &Path) -> Result<()> {
    let Ok(mut list) = std::fs::File::options().append(true).open(file) else { return Ok(()) };
    writeln!(list, "# env-dep:{}={}", Build::VARIABLE, to_text(build)?.replace('\\', r"\\"))
        .map_err(cannot("write", file))
}

/// Cargo and editors take a failure as one of rustc's own diagnostics.
fn report(outcome: Result<String>, as_json: bool) -> ExitCode {
    match &outcome {
        Err(text) if as_json => {
            let (message, rendered) = (text.lines().next(), format!("{}\n\n", text.trim_end()));
            let diagnostic = serde_json::json!({
                "$message_type": "diagnostic", "level": "error", "message": message, "rendered": rendered,
                "code": null, "spans": [], "children": [],
            });
            eprintln!("{diagnostic}");
        }
        Ok(text) | Err(text) => eprint!("{text}"),
    }
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// rustdoc compiles its tests without asking cargo's wrapper.
pub fn document(tools: &Tools, arguments: &[OsString]) -> Result<ExitCode> {
    let (mut command, line) = (Command::new(&tools.rustdoc), Line(arguments));
    command.args(arguments);
    if line.has("--test") {
        Crate::of(&line).add_to(&mut command, true)?;
    }
    Err(cannot("run", &tools.rustdoc)(command.exec()))
}
