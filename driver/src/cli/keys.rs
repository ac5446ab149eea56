//! The one table of settings. A row gives a key of `enzyme.toml`, the flag `--enzyme-KEY` and the
//! variable `ENZYME_CC_KEY`.

pub const PREFIX: &str = "--enzyme-";

macro_rules! settings {
    ($($key:ident, $name:literal, $kind:expr, $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Key { $($key),* }

        const TABLE: &[(Key, &str, Kind, &str)] = &[$((Key::$key, $name, $kind, $help)),*];
    };
}

settings! {
    StrongZero, "strong-zero", Kind::Switch(false),
        "Make zero times anything zero in every product of a derivative";
    Shadows, "shadows", Kind::Choice(&["auto", "tagged"]),
        "Tag only the memory that nothing is proved about, or all of it";
    AutoSparsity, "auto-sparsity", Kind::Switch(false),
        "Make loops over the columns of a Jacobian or Hessian follow its non-zeros";
    GlobalsInactive, "globals-inactive", Kind::Switch(false),
        "Let no derivative flow through a global variable";
    UndefinedInactive, "undefined-inactive", Kind::Switch(false),
        "Let no derivative flow through a function without a visible body";
    InactiveFunctions, "inactive-functions", Kind::Names,
        "Let no derivative flow through these functions";
    InactiveGlobals, "inactive-globals", Kind::Names,
        "Let no derivative flow through these global variables";
    Checkpoints, "checkpoints", Kind::Names,
        "Reverse the time loop of each FUNCTION=N from N snapshots, or from a size such as 2GB";
    TapeBudget, "tape-budget", Kind::Size,
        "If no loop is marked, reverse the one that tapes most from snapshots of this size in all";
    SnapshotFolder, "snapshot-folder", Kind::File,
        "Keep the snapshots that do not fit their size in this folder";
    SteadyStates, "steady-states", Kind::Names,
        "Differentiate the main loop of each FUNCTION=TOLERANCE at its fixed point";
    Embed, "embed", Kind::Switch(true),
        "Store bitcode in objects, for derivatives across files";
    Cache, "cache", Kind::Switch(true),
        "Keep the derivatives that a link compiles, for later links";
    CacheFolder, "cache-folder", Kind::File,
        "Keep them in this folder, in place of ~/.cache/enzyme-cc";
    CacheMegabytes, "cache-megabytes", Kind::Count(1024),
        "Keep no more of them than this";
    Flags, "flags", Kind::Words,
        "Give clang these options, before the command line's own";
    LinkFlags, "link-flags", Kind::Words,
        "Give clang these options and libraries when it links";
    CudaArchitectures, "cuda-architectures", Kind::Names,
        "Compile CUDA for these GPUs, unless the command line names some";
    Clang, "clang", Kind::Program,
        "Run this clang";
    Toolchain, "toolchain", Kind::File,
        "Use this file in place of the built-in toolchain.toml";
    Check, "check", Kind::Switch(false),
        "Have each request test itself against finite differences";
    TrapNan, "trap-nan", Kind::Switch(false),
        "Stop at the first derivative that is NaN or infinite while its value is finite";
    Report, "report", Kind::File,
        "Write a page of HTML that shows what is active, taped, recomputed and fused";
    TimeReport, "time-report", Kind::Switch(false),
        "Print the time that each phase of differentiating takes";
    Print, "print", Kind::Switch(false),
        "Print the LLVM IR of each derivative";
    PrintAnalysis, "print-analysis", Kind::Switch(false),
        "Print what the engine finds out about activity, types and pointers";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// With its default.
    Switch(bool),
    /// One of these words, of which the first is the default.
    Choice(&'static [&'static str]),
    /// A whole number above zero, with its default.
    Count(u32),
    /// Bytes with a unit, such as `500MB`.
    Size,
    /// A list, which commas divide in a flag or a variable.
    Names,
    /// A list, which is quoted as for a shell in a flag or a variable. No shell sees it.
    Words,
    File,
    /// Without a slash, it is looked for on `PATH`.
    Program,
}

impl Key {
    pub fn all() -> impl Iterator<Item = Key> {
        TABLE.iter().map(|row| row.0)
    }

    pub fn named(name: &str) -> Option<Key> {
        Key::all().find(|key| key.name() == name)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn kind(self) -> Kind {
        TABLE[self as usize].2
    }

    pub fn help(self) -> &'static str {
        TABLE[self as usize].3
    }

    pub fn variable(self) -> String {
        format!("ENZYME_CC_{}", self.name().to_ascii_uppercase().replace('-', "_"))
    }
}

/// Whether this option of ours takes the next argument as its value.
pub fn takes_value(option: &str) -> bool {
    option.strip_prefix(PREFIX).is_some_and(|name| {
        name == "config" || Key::named(name).is_some_and(|key| !matches!(key.kind(), Kind::Switch(_)))
    })
}

/// The candidate that is spelled most like `wrong`.
pub fn nearest<S: AsRef<str>>(wrong: &str, candidates: impl Iterator<Item = S>) -> S {
    let wrong = wrong.to_ascii_lowercase().replace('_', "-");
    // Pairs of letters find a part of a name, and the edit distance finds a slip in a short one.
    let likeness = |name: &S| {
        strsim::sorensen_dice(&wrong, name.as_ref())
            + strsim::normalized_damerau_levenshtein(&wrong, name.as_ref())
    };
    candidates.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).expect("there are candidates")
}

#[cfg(test)]
mod tests {
    use super::{Key, nearest};

    #[test]
    fn slips_and_parts_lead_to_their_keys() {
        for (wrong, right) in [
            ("Strong_Zero", "strong-zero"),
            ("sparsity", "auto-sparsity"),
            ("functions", "inactive-functions"),
            ("cflags", "flags"),
            ("embde", "embed"),
            ("cuda-arch", "cuda-architectures"),
        ] {
            assert_eq!(nearest(wrong, Key::all().map(Key::name)), right);
        }
    }
}
