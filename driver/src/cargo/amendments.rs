//! Amends the few crates whose code a derivative cannot follow: pools of threads, and kernels in assembly.
//!
//! rustc gets a copy of such a crate, with a few more lines in it and a module `enzyme` from `integration/amendments/`.
//! The new lines only run within derivatives, and move no others. A release that they do not fit is
//! compiled as it is, and refused where a derivative needs it.

use super::{cannot, finish};
use crate::Result;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = "src/lib.rs";
const ALLOWED: &str = "warnings, missing_docs, missing_debug_implementations, unreachable_pub";
const IS_DERIVED: &str = "crate::enzyme::__enzyme_is_derived()";

enum Edit {
    /// Within a derivative, each function that starts with this text, and uses its parameters, returns that expression.
    Instead(&'static str, &'static str),
    /// Within a derivative, each use of this optional value before a brace finds it absent.
    Absent(&'static str),
}

struct Amendment {
    name: &'static str,
    modules: &'static [&'static str],
    /// Each after its files, in the folder of the crate's root.
    edits: &'static [(&'static str, Edit)],
}

macro_rules! modules {
    ($($name:literal),*) => {
        &[$(include_str!(concat!("../../../integration/amendments/", $name, ".rs"))),*]
    };
}

use Edit::{Absent, Instead};

const OF_MATRIXMULTIPLY: &str = "Real::update(Update { sizes: [m, n, k], alpha, a: Matrix(a, rsa, csa), \
    b: Matrix(b, rsb, csb), beta, c: Matrix(c, rsc, csc), part: Part::Whole })";
const OF_NANO_GEMM: &str = "Update { sizes: [m, n, k], alpha: beta, a: Matrix(lhs, lhs_rs, lhs_cs), \
    b: Matrix(rhs, rhs_rs, rhs_cs), beta: alpha, c: Matrix(dst, dst_rs, dst_cs), part: Part::Whole }\
    .of_any_type([conj_lhs, conj_rhs, false])";
const OF_GEMM: &str = "Update { sizes: [m, n, k], alpha: beta, a: Matrix(lhs, lhs_rs, lhs_cs), \
    b: Matrix(rhs, rhs_rs, rhs_cs), beta: if read_dst { alpha } else { core::mem::zeroed() }, \
    c: Matrix(dst, dst_rs, dst_cs), part: Part::Whole }.of_any_type([conj_lhs, conj_rhs, conj_dst])";
const OF_PRIVATE_GEMM: &str = "Call { sizes: [nrows, ncols, depth], alpha, matrices: [Matrix(lhs, lhs_rs, lhs_cs), \
    Matrix(rhs, rhs_rs, rhs_cs), Matrix(dst, dst_rs, dst_cs)], conjugates: [conj_lhs, conj_rhs, false], \
    diagonal: Matrix(real_diag, diag_stride, 0), indices: (itype, [dst_row_idx, dst_col_idx]), kind: dst_kind, beta }\
    .run(dtype)";
const EMPTY_PLANNER: &str = "Self { chosen_planner: ChosenFftPlanner::Scalar(FftPlannerScalar::new()) }";
const TRANSFORMS: &str = "common.rs algorithm/butterflies.rs avx/mod.rs avx/avx32_butterflies.rs \
    avx/avx64_butterflies.rs sse/sse_common.rs sse/sse_butterflies.rs";

const AMENDMENTS: [Amendment; 7] = [
    Amendment {
        name: "rayon_core",
        modules: modules!("common", "rayon_core"),
        edits: &[
            ("lib.rs", Instead("\npub fn current_num_threads(", "idle::pool_size()")),
            ("join/mod.rs", Instead("\npub fn join_context<", "join(oper_a, oper_b)")),
            ("scope/mod.rs", Instead("\npub fn scope<", "scope(op)")),
            ("scope/mod.rs", Instead("\npub(crate) fn do_in_place_scope<", "scope(op)")),
            ("scope/mod.rs", Instead("\n    pub fn spawn<", "spawn(self, body)")),
            ("thread_pool/mod.rs", Instead("\n    pub fn install<", "op()")),
        ],
    },
    Amendment {
        name: "matrixmultiply",
        modules: modules!("common", "products", "matrixmultiply"),
        edits: &[
            ("gemm.rs", Instead("pub unsafe fn sgemm(", OF_MATRIXMULTIPLY)),
            ("gemm.rs", Instead("pub unsafe fn dgemm(", OF_MATRIXMULTIPLY)),
        ],
    },
    Amendment {
        name: "nano_gemm",
        modules: modules!("common", "products", "nano_gemm"),
        edits: &[
            ("lib.rs", Instead("pub unsafe fn execute_f32(", OF_NANO_GEMM)),
            ("lib.rs", Instead("pub unsafe fn execute_f64(", OF_NANO_GEMM)),
            ("lib.rs", Instead("pub unsafe fn execute_c32(", OF_NANO_GEMM)),
            ("lib.rs", Instead("pub unsafe fn execute_c64(", OF_NANO_GEMM)),
        ],
    },
    Amendment {
        name: "gemm",
        modules: modules!("common", "products", "gemm"),
        edits: &[("gemm.rs", Instead("pub unsafe fn gemm<", OF_GEMM))],
    },
    Amendment {
        name: "private_gemm_x86",
        modules: modules!("common", "products", "private_gemm_x86"),
        edits: &[("lib.rs", Instead("\npub unsafe fn gemm(", OF_PRIVATE_GEMM))],
    },
    Amendment {
        name: "rustfft",
        modules: modules!("common", "rustfft"),
        edits: &[
            ("plan.rs", Instead("`FftPlanner` instance.", EMPTY_PLANNER)),
            ("plan.rs", Instead("pub fn plan_fft(", "lasting_plan(len, direction)")),
            ("lib.rs", Instead("fn process(", "in_place(self, buffer)")),
            (TRANSFORMS, Instead("fn process_with_scratch(", "in_place(self, buffer)")),
            (TRANSFORMS, Instead("fn process_outofplace_with_scratch(", "into(self, input, output)")),
            (TRANSFORMS, Instead("fn process_immutable_with_scratch(", "into(self, input, output)")),
        ],
    },
    // It jumps to assembly for a masked access, and uses an intrinsic if it has none.
    Amendment {
        name: "pulp",
        modules: modules!("common"),
        edits: &[("x86/v3.rs x86/v4.rs", Absent("mask.load")), ("x86/v3.rs x86/v4.rs", Absent("mask.store"))],
    },
];

impl Edit {
    fn apply(&self, text: &str) -> Option<String> {
        match self {
            Instead(start, result) => {
                let line =
                    format!(" if {IS_DERIVED} {{ #[allow(unused)] use crate::enzyme::*; return {result}; }}");
                let body = |(at, _)| {
                    let (head, _) = text[at..].split_once('{')?;
                    (!head.contains(';') && !head.contains(" _buffer") && !head.contains(" _input"))
                        .then_some(at + head.len() + 1)
                };
                let (mut amended, bodies) = (text.to_owned(), text.rmatch_indices(start).filter_map(body));
                bodies.for_each(|at| amended.insert_str(at, &line));
                (amended != text).then_some(amended)
            }
            Absent(value) => {
                let (old, new) = (format!("{value} {{"), format!("{value}.filter(|_| !{IS_DERIVED}) {{"));
                text.contains(&old).then(|| text.replace(&old, &new))
            }
        }
    }
}

/// Runs rustc on an amended copy of the crate. Returns false, and prints nothing, if the crate is to stay as it is.
pub fn compile(
    name: &str,
    words: &[&OsStr],
    scratch: &Path,
    dependencies: &Path,
    rustc: impl Fn(&[&OsStr]) -> Result<Command>,
) -> Result<bool> {
    let find = || {
        let amendment = AMENDMENTS.iter().find(|it| it.name == name)?;
        let index = words.iter().position(|word| Path::new(word).ends_with(ROOT))?;
        let package = std::path::absolute(words[index]).ok()?.ancestors().nth(2)?.to_owned();
        Some((index, amendment.texts(&package.join("src"))?, package))
    };
    let Some((index, texts, package)) = find() else { return Ok(false) };
    let copy = scratch.join("amended");
    mirror(&package, &copy, &texts).map_err(cannot("copy", &package))?;

    let (root, mut words) = (copy.join(ROOT), words.to_vec());
    words[index] = root.as_ref();
    let mut command = rustc(&words)?;
    command.arg("--remap-path-prefix").arg(OsString::from_iter([
        copy.as_ref(),
        "=".as_ref(),
        package.as_os_str(),
    ]));
    let Ok(messages) = finish(&mut command) else { return Ok(false) };
    if let Ok(list) = fs::read_to_string(dependencies) {
        let [copy, package] = [copy, package].map(|it| it.to_string_lossy().replace(' ', r"\ "));
        fs::write(dependencies, list.replace(&copy, &package)).map_err(cannot("write", dependencies))?;
    }
    eprint!("{messages}");
    Ok(true)
}

impl Amendment {
    fn texts(&self, sources: &Path) -> Option<BTreeMap<PathBuf, String>> {
        let mut texts = BTreeMap::new();
        let mut edit = |file: &str, change: &dyn Fn(&str) -> Option<String>| {
            let path = sources.join(file);
            let old = texts.remove(&path).or_else(|| fs::read_to_string(&path).ok())?;
            texts.insert(path, change(&old)?);
            Some(())
        };
        for (files, it) in self.edits {
            files.split(' ').try_for_each(|file| edit(file, &|text| it.apply(text)))?;
        }
        let module = self.modules.concat();
        edit("lib.rs", &|text| Some(format!("{text}\n#[allow({ALLOWED})]\nmod enzyme {{\n{module}}}\n")))?;
        Some(texts)
    }
}

/// Links to all that holds no amended file.
fn mirror(from: &Path, to: &Path, texts: &BTreeMap<PathBuf, String>) -> std::io::Result<()> {
    if let Some(text) = texts.get(from) {
        return fs::write(to, text);
    }
    if !texts.keys().any(|file| file.starts_with(from)) {
        return std::os::unix::fs::symlink(from, to);
    }
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        mirror(&from.join(&name), &to.join(&name), texts)
    })
}
