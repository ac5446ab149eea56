//! The settings of one run of the engine.

use serde::{Deserialize, Serialize};

/// Without the driver, all are off.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Settings {
    pub file: FileSettings,
    /// The object carries its bitcode, and a request that needs another file is left to the link.
    pub embed: bool,
    pub print: bool,
    pub print_analysis: bool,
    /// The path of a page of HTML, which need not be UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<std::ffi::OsString>,
    /// A link prints its remarks. When compiling, that is for the compiler to say.
    pub remarks: bool,
    pub colour: bool,
    pub time_report: bool,
    /// Where a link keeps the objects that it has compiled.
    pub cache: Option<CacheSettings>,
    /// The compiler is flang.
    pub is_fortran: bool,
    /// The module comes from rustc.
    pub is_rust: bool,
    pub cuda: Option<crate::cuda::Cuda>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CacheSettings {
    pub folder: std::ffi::OsString,
    pub most_bytes: u64,
}

/// Those that decide what is made of a file. They travel with its bitcode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct FileSettings {
    /// The user asked for `-O0`. The front end ran as for `-O1`, only to give us its type metadata.
    pub unoptimised: bool,
    /// Type metadata is there for us alone: a hint about types, never a licence to optimise.
    pub types_are_hints: bool,
    /// Source positions are tracked for us alone.
    pub positions_are_ours: bool,
    pub strong_zero: bool,
    /// All memory is tagged, and not only what nothing is proved about.
    pub tagged: bool,
    pub auto_sparsity: bool,
    pub check: bool,
    pub trap_nan: bool,
    pub globals_inactive: bool,
    pub undefined_inactive: bool,
    /// Symbols, or names as the source has them, with their namespaces. `*` stands for any text.
    pub inactive_functions: Vec<String>,
    pub inactive_globals: Vec<String>,
    /// Such names, each with the number of snapshots for that function's time loop.
    pub checkpoints: Vec<(String, u32)>,
    /// The same, with bytes in place of the number.
    pub checkpoint_budgets: Vec<(String, u64)>,
    /// Such names, each with the bits of the tolerance for that function's steady loop.
    pub steady_states: Vec<(String, u64)>,
    /// In bytes.
    pub tape_budget: Option<u64>,
    pub snapshot_folder: Option<String>,
    /// The options with which clang turns the bitcode into the same kind of code again.
    pub code_flags: Vec<String>,
}

impl Settings {
    pub const VARIABLE: &str = "ENZYME_CC_ENGINE";

    pub fn from_environment() -> Settings {
        std::env::var(Self::VARIABLE)
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default()
    }

    /// Those for a file's device code.
    pub fn of_device(mut self) -> Settings {
        self.file.unoptimised &= !self.cuda.as_ref().is_some_and(|cuda| cuda.has_own_level);
        self
    }

    /// The value for [`Self::VARIABLE`].
    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("the fields are plain data")
    }
}
