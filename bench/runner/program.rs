//! Finding, building and running the benchmark programs. `harness.h` is the other side of the conversation.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

const FLAGS: [&str; 2] = ["-O3", "-march=native"];
/// Makes glibc keep the pages that are freed, as our tape does. Otherwise the peer would fault them in on every call.
const KEEP_PAGES: &str =
    "glibc.malloc.trim_threshold=4000000000:glibc.malloc.mmap_max=0:glibc.malloc.top_pad=67108864";
const SOURCES: [&str; 3] = ["c", "f90", "rs"];

#[derive(Clone, Copy)]
pub enum Group {
    Gradients,
    Modes,
    Sparse,
    /// Ports of some of the first group.
    Rust,
}

impl Group {
    fn folder(self) -> PathBuf {
        let name = match self {
            Group::Gradients => "programs",
            Group::Modes => "modes",
            Group::Sparse => "sparse",
            Group::Rust => "rust/src/bin",
        };
        Path::new(env!("CARGO_MANIFEST_DIR")).join("bench").join(name)
    }

    fn names(self) -> Result<Vec<String>> {
        let mut names: Vec<String> = fs::read_dir(self.folder())
            .map_err(|error| format!("cannot read {}: {error}", self.folder().display()))?
            .filter_map(|entry| {
                let path = entry.ok()?.path();
                SOURCES
                    .contains(&path.extension()?.to_str()?)
                    .then_some(path.file_stem()?.to_str()?.to_owned())
            })
            .collect();
        names.sort();
        Ok(names)
    }
}

/// The names of the programs to run in each group: those wanted, or all if none is.
pub fn select(wanted: &[String]) -> Result<[Vec<String>; 4]> {
    let mut groups =
        [Group::Gradients.names()?, Group::Modes.names()?, Group::Sparse.names()?, Group::Rust.names()?];
    let known = groups[..3].concat();
    if let Some(name) = wanted.iter().find(|name| !known.contains(name)) {
        return Err(format!("there is no program `{name}`; choose from {}", known.join(", ")));
    }
    groups.iter_mut().for_each(|names| names.retain(|name| wanted.is_empty() || wanted.contains(name)));
    Ok(groups)
}

/// A C compiler that understands `__enzyme_autodiff`.
#[derive(Clone)]
pub struct Compiler {
    path: PathBuf,
    arguments: Vec<String>,
    is_peer: bool,
}

impl Compiler {
    pub fn at(path: PathBuf) -> Self {
        Self { path, arguments: Vec::new(), is_peer: false }
    }

    pub fn peer(line: &str) -> Result<Self> {
        let mut words = line.split_whitespace();
        let path = words.next().ok_or("the command is empty")?.into();
        Ok(Self { path, arguments: words.map(String::from).collect(), is_peer: true })
    }

    pub fn build(&self, group: Group, name: &str, output: PathBuf) -> Result<Executable> {
        let [c, fortran, _] = SOURCES.map(|extension| group.folder().join(name).with_extension(extension));
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).args(FLAGS);
        match c.exists() {
            true => command.arg("-fno-math-errno").arg(&c).args(own_flags(&c)),
            false => command.arg("-J").arg(output.with_file_name("")).arg(fortran),
        };
        command.args(["-lm", "-o"]).arg(&output);
        if let Group::Sparse = group {
            command.args(["-mllvm", "-enzyme-auto-sparsity=1"]);
        }
        let compiler = self.path.display();
        stdout_of(command).map_err(|why| format!("cannot build {name} with {compiler}: {why}"))?;
        Ok(Executable {
            path: output,
            label: format!("{name}, built with {compiler}"),
            is_peers: self.is_peer,
        })
    }
}

/// Those in a comment `// flags: ...`.
fn own_flags(source: &Path) -> Vec<String> {
    let text = fs::read_to_string(source).unwrap_or_default();
    text.lines()
        .filter_map(|line| line.strip_prefix("// flags: "))
        .flat_map(str::split_whitespace)
        .map(String::from)
        .collect()
}

/// One program, built by one compiler.
pub struct Executable {
    pub path: PathBuf,
    pub label: String,
    pub is_peers: bool,
}

impl Executable {
    /// `mode` says what to time. Fails if the program does, as when its gradient is wrong.
    pub fn run(&self, mode: &str) -> Result<Report> {
        let mut command = Command::new(&self.path);
        command.arg(mode);
        if self.is_peers {
            command.env("GLIBC_TUNABLES", KEEP_PAGES);
        }
        let origin = format!("the {mode} of {}", self.label);
        let text = stdout_of(command).map_err(|why| format!("{origin}, failed: {why}"))?;
        Ok(Report { origin, text })
    }
}

/// What one run printed: a name and a number on each line.
pub struct Report {
    origin: String,
    text: String,
}

impl Report {
    pub fn timing(&self) -> Result<Timing> {
        Ok(Timing {
            fastest_ms: self.number("fastest_ms")?,
            first_ms: self.number("first_ms")?,
            peak_mb: self.number("peak_mb")?,
        })
    }

    /// The derivative along the harness's fixed direction.
    pub fn derivative(&self) -> Result<f64> {
        self.number("derivative")
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.text
            .lines()
            .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
            .ok_or_else(|| format!("{}, printed no `{name}`:\n{}", self.origin, self.text))
    }
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub fastest_ms: f64,
    /// The first call in a process also pays for the memory that later calls reuse.
    pub first_ms: f64,
    pub peak_mb: f64,
}

impl Timing {
    pub const WORST: Self =
        Self { fastest_ms: f64::INFINITY, first_ms: f64::INFINITY, peak_mb: f64::INFINITY };

    pub fn keep_best(&mut self, other: Self) {
        self.fastest_ms = self.fastest_ms.min(other.fastest_ms);
        self.first_ms = self.first_ms.min(other.first_ms);
        self.peak_mb = self.peak_mb.min(other.peak_mb);
    }
}

/// What the command prints if it succeeds; otherwise how it ended, and its complaints.
pub fn stdout_of(mut command: Command) -> Result<String> {
    let output = command.output().map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim_end()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
