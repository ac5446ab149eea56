//! Finds the clang to run, the plugin to give it, and the tools around them.

use crate::Result;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const BUILT_IN: &str = include_str!("../../../toolchain.toml");
const FORMAT: u32 = 1;
pub const PLUGIN: &str = "enzyme-cc-engine";
/// These pose as compilers, through links. Behind us, they would not see our settings or the plugin's.
const CACHES: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Toolchain {
    format: u32,
    llvm: Llvm,
    #[serde(default)]
    tools: BTreeMap<String, Tool>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    names: Vec<String>,
    #[serde(default)]
    folders: Vec<PathBuf>,
    get: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Llvm {
    version: u32,
    clang: Vec<String>,
    folders: Vec<PathBuf>,
    debian_package: String,
}

impl Toolchain {
    pub fn load(file: Option<&Path>) -> Result<Toolchain> {
        let name = file.unwrap_or(Path::new("toolchain.toml")).display();
        let text = file
            .map_or(Ok(BUILT_IN.into()), std::fs::read_to_string)
            .map_err(|error| format!("cannot read {name}: {error}"))?;
        let mut toolchain: Toolchain = toml::from_str(&text).map_err(|error| format!("{name}: {error}"))?;
        if toolchain.format != FORMAT {
            return Err(format!(
                "{name} has format {}, and this enzyme-cc reads format {FORMAT}",
                toolchain.format
            ));
        }
        if file.is_some() {
            toolchain.tools = Toolchain::load(None)?.tools.into_iter().chain(toolchain.tools).collect();
        }
        Ok(toolchain)
    }

    pub fn clang(&self, chosen: Option<&Path>) -> Result<PathBuf> {
        let Llvm { version, clang: names, folders, debian_package } = &self.llvm;
        let places = |name: &String| {
            which::which_all(name.clone())
                .into_iter()
                .flatten()
                .chain(folders.iter().map(|folder| folder.join(name)).collect::<Vec<_>>())
        };
        let candidates: Box<dyn Iterator<Item = PathBuf>> = match chosen {
            Some(chosen) => Box::new(which::which_all(chosen).into_iter().flatten()),
            None => Box::new(names.iter().flat_map(places)),
        };
        let mut found =
            chosen.map_or(String::new(), |chosen| format!(", and {} cannot be run", chosen.display()));
        for candidate in candidates {
            if is_cache(&candidate) {
                found = format!(
                    ", but {} is a compiler cache, which belongs in front of enzyme-cc",
                    candidate.display()
                );
                continue;
            }
            match self.version_of(&candidate) {
                Some(other) if other != *version => {
                    found = format!(", but {} is clang {other}", candidate.display())
                }
                Some(_) => return Ok(candidate),
                None => {}
            }
        }
        Err(format!(
            "clang {version} is needed{found}\n\
             note: on Debian or Ubuntu, install it with `apt-get install {debian_package}`; \
             or name it with --enzyme-clang=PATH"
        ))
    }

    /// One of the `[tools]` of the built-in file.
    pub fn tool(&self, clang: Option<&Path>, name: &str) -> Option<PathBuf> {
        let Tool { names, folders, .. } = &self.tools[name];
        let clang = clang.and_then(|clang| clang.canonicalize().ok());
        let beside = names.iter().filter_map(|name| Some(clang.as_ref()?.with_file_name(name)));
        let elsewhere = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        let mut places = beside.chain(names.iter().map(PathBuf::from)).chain(elsewhere);
        places.find_map(|place| which::which(place).ok())
    }

    pub fn llvm_version(&self) -> u32 {
        self.llvm.version
    }

    pub fn how_to_get(&self, name: &str) -> String {
        format!("to get it: {}", self.tools[name].get)
    }

    /// Asking costs as much as a small compilation, so a clang in one of the known folders is trusted.
    fn version_of(&self, clang: &Path) -> Option<u32> {
        let real = clang.canonicalize().ok()?;
        if self.llvm.folders.iter().any(|folder| real.starts_with(folder)) {
            return Some(self.llvm.version);
        }
        if std::env::current_exe().is_ok_and(|ours| ours == real) {
            return None;
        }
        let answer = Command::new(clang).arg("--version").stdin(Stdio::null()).output().ok()?;
        let text = String::from_utf8_lossy(&answer.stdout);
        text.split_once("clang version ")?.1.split('.').next()?.parse().ok()
    }
}

fn is_cache(program: &Path) -> bool {
    program.canonicalize().is_ok_and(|real| CACHES.iter().any(|cache| real.ends_with(cache)))
}

pub fn driver() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| format!("cannot find the driver's own file: {error}"))
}

/// The plugin is installed beside the driver.
pub fn plugin() -> Result<PathBuf> {
    let plugin = driver()?.with_file_name(PLUGIN);
    if plugin.exists() {
        Ok(plugin)
    } else {
        Err(format!(
            "{} is missing\nnote: it is built with enzyme-cc, and must stay beside it",
            plugin.display()
        ))
    }
}
