//! Checks every row of the rule table against finite differences, in both modes and at every width.
//!
//! The table becomes a header of `ROW`s, so a new row of libm needs no edit here. `check.c` takes
//! their derivatives, and `oracle.c`, which plain clang compiles, gives the values to difference.

#[path = "../common/mod.rs"]
mod common;

use common::Scratch;
use enzyme_cc_ad::rules::{Home, Math};

struct Width {
    ty: &'static str,
    suffix: &'static str,
    /// Relative to the expected value, or to 1 if that is larger. The oracle is good for twelve digits.
    tolerance: f64,
}

const HALF: Width = Width { ty: "_Float16", suffix: "f16", tolerance: 4e-3 };
const FLOAT: Width = Width { ty: "float", suffix: "f", tolerance: 2e-6 };
const DOUBLE: Width = Width { ty: "double", suffix: "", tolerance: 1e-12 };
const LONG_DOUBLE: Width = Width { ty: "long double", suffix: "l", tolerance: 1e-12 };

const SUPPORT_PREFIX: &str = "__enzyme_cc_";

const AS_CALLS: [&str; 2] = ["-O0", "-fno-builtin"];
const AS_INTRINSICS: [&str; 2] = ["-O2", "-fno-math-errno"];

/// libm has no functions for `_Float16`.
const BUILDS: [(Width, [&str; 2]); 7] = [
    (HALF, AS_INTRINSICS),
    (FLOAT, AS_CALLS),
    (FLOAT, AS_INTRINSICS),
    (DOUBLE, AS_CALLS),
    (DOUBLE, AS_INTRINSICS),
    (LONG_DOUBLE, AS_CALLS),
    (LONG_DOUBLE, AS_INTRINSICS),
];

fn operator(math: Math) -> Option<&'static str> {
    Some(match math {
        Math::fadd => "x[0] + x[1]",
        Math::fsub => "x[0] - x[1]",
        Math::fmul => "x[0] * x[1]",
        Math::fdiv => "x[0] / x[1]",
        Math::fneg => "-x[0]",
        Math::fmuladd => "x[0] * x[1] + x[2]",
        _ => return None,
    })
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// `ROW(name, expression, kinds, samples...)`. The expression takes floats from `x` and integers from
/// `n`, and `kinds` has one of those letters for each argument.
fn row(math: Math, width: &Width) -> String {
    let (rule, is_half) = (math.rule(), width.ty == HALF.ty);
    let kinds: String = rule.integers.iter().map(|&is_integer| if is_integer { 'n' } else { 'x' }).collect();
    let samples = listed(
        rule.samples.iter().map(|sample| format!("{{{}}}", listed(sample.iter().map(f64::to_string)))),
    );
    let line = |expression: &str| format!("ROW({}, {expression}, \"{kinds}\", {samples})\n", rule.name);
    if let Some(expression) = operator(math) {
        return line(expression);
    }
    let prefix = match math.home() {
        Home::Libm if !is_half => "",
        Home::Runtime => SUPPORT_PREFIX,
        _ => "__builtin_",
    };
    let function = format!("{prefix}{}{}", rule.name, width.suffix);
    let arguments = listed(kinds.char_indices().map(|(index, kind)| format!("{kind}[{index}]")));
    let call = line(&format!("{function}({arguments})"));
    if is_half { format!("#if __has_builtin({function})\n{call}#endif\n") } else { call }
}

/// No header of the system declares the runtime routines.
fn prototype(math: Math, Width { ty, suffix, .. }: &Width) -> String {
    let rule = math.rule();
    let parameters = rule.integers.iter().map(|&is_integer| if is_integer { "int" } else { ty }.to_owned());
    format!("{ty} {SUPPORT_PREFIX}{}{suffix}({});\n", rule.name, listed(parameters))
}

/// The functions that only a device has are left to the CUDA tests.
fn host_rules() -> impl Iterator<Item = Math> {
    Math::ALL.iter().copied().filter(|math| math.home() != Home::Device && !math.rule().samples.is_empty())
}

fn write_headers(scratch: &Scratch, width: &Width) {
    scratch.write("rows.h", &host_rules().map(|math| row(math, width)).collect::<String>());
    let support = Math::ALL.iter().filter(|math| math.home() == Home::Runtime);
    scratch.write("support.h", &support.map(|&math| prototype(math, width)).collect::<String>());
}

#[test]
fn every_rule_matches_finite_differences() {
    let scratch =
        Scratch::with(&[("check.c", include_str!("check.c")), ("oracle.c", include_str!("oracle.c"))]);
    write_headers(&scratch, &LONG_DOUBLE);
    scratch.clang(&["-fno-builtin", "-c", "oracle.c"]).succeeds();

    let mut failures = String::new();
    for (width, flags) in BUILDS {
        write_headers(&scratch, &width);
        let real = format!("-DREAL={}", width.ty);
        let tolerance = format!("-DTOLERANCE={:e}", width.tolerance);
        let report =
            scratch.output_of(&[flags[0], flags[1], &real, &tolerance, "check.c", "oracle.o", "-lm"]);

        let (checked, wrong): (Vec<_>, Vec<_>) =
            report.lines().partition(|line| line.starts_with("checked "));
        failures.extend(wrong.iter().map(|line| format!("{} {}: {line}\n", width.ty, flags.join(" "))));
        let must_exist = |math: Math| width.ty != HALF.ty || operator(math).is_some() || math == Math::sin;
        for name in host_rules().filter(|&math| must_exist(math)).map(|math| math.rule().name) {
            assert!(
                checked.contains(&&*format!("checked {name}")),
                "{name} was not checked for {}",
                width.ty
            );
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}
