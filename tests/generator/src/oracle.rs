//! Runs a program on dual numbers, built by plain clang, and gives its Jacobian at well-behaved inputs.

use crate::declarations;
use crate::print::{Numbers, Printed, Target, lay_out};
use crate::toolchain::{Compiler, Toolchain};
use crate::tree::{Language, Program};
use crate::verdict::{Failure, Verdict};
use anyhow::{Context, Result, ensure};
use std::fs;

/// The elements of the array into which `x` and `y` point.
pub const MEMORY: usize = 8;
/// The inputs are the memory and then `a`. The outputs are the memory and then the result.
pub const SIZE: usize = MEMORY + 1;
const CONSTANTS: usize = 4;

pub type Vector = [f64; SIZE];

/// Tangents of the inputs, or seeds of the memory. None is zero, which proves that adjoints accumulate.
pub const DIRECTION: Vector = [0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5];
/// The error allowed in second derivatives.
pub const CURVATURE_TOLERANCE: f64 = 1e-3;

#[derive(Clone)]
pub struct Truth {
    pub inputs: Vector,
    pub constants: [f64; CONSTANTS],
    pub n: f64,
    /// What one call adds to the global `effects`.
    pub effects: f64,
    pub outputs: Vector,
    /// For each input, the derivatives of all outputs.
    pub jacobian: [Vector; SIZE],
    /// The derivative of that along [`DIRECTION`], if differences give it well enough.
    pub curvature: Option<[Vector; SIZE]>,
}

pub enum Answer {
    Known(Box<Truth>),
    /// Every input that was tried came near a tie, overflowed, or was ill-conditioned.
    Wild,
    Invalid(Failure),
}

pub fn source(program: &Program) -> String {
    let Printed { files, target } = Printed::of(program, Numbers::Dual);
    let Target { locals, set_up, tear_down, .. } = &target;
    let run = format!(
        "real run(real *x, real *y, const real *c, real a, int n) {{
          {set_up}{locals}real result = {};
          {tear_down}return result;
        }}",
        target.call("x, y, c, a, n")
    );
    let text = files.concat() + &lay_out(&run, Numbers::Dual);
    let declarations = declarations::for_text(&text, program, Numbers::Dual);
    format!("{declarations}\n{text}")
}

pub fn ask(program: &Program, toolchain: &Toolchain) -> Result<Answer> {
    let folder = toolchain.folder()?;
    let source = source(program);
    fs::write(folder.path().join("oracle.cpp"), &source)?;
    let mut build = toolchain.compile(Compiler::Oracle, Language::Cxx, folder.path(), &source);
    if program.language == Language::C {
        // To link the C++ runtime takes as long as to compile the program.
        build.args(["-fno-exceptions", "-fno-threadsafe-statics", "-nostdlib++"]);
    }
    let built = build.args(["oracle.cpp", "-o", "oracle"]).arg(toolchain.oracle_runtime()).output()?;
    if !built.status.success() {
        return Ok(Answer::Invalid(Failure::of(Verdict::Invalid, &built)));
    }

    let precision = program.precision();
    let limits =
        [precision.tolerance, precision.noise, precision.margin, precision.bound, CURVATURE_TOLERANCE];
    let mut run = toolchain.run(folder.path(), "./oracle");
    run.args([program.seed.to_string(), program.offset.to_string()]);
    let ran = run.args(limits.iter().chain(&DIRECTION).map(f64::to_string)).output()?;
    Ok(match (ran.status.success(), ran.stdout.is_empty()) {
        (false, _) => Answer::Invalid(Failure::of(Verdict::Invalid, &ran)),
        (true, true) => Answer::Wild,
        (true, false) => {
            let truth = parse(&String::from_utf8_lossy(&ran.stdout)).context("cannot read the oracle")?;
            Answer::Known(Box::new(truth))
        }
    })
}

/// The numbers come in the order of the fields.
fn parse(text: &str) -> Result<Truth> {
    let numbers = text.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let extra = numbers.len().checked_sub(CONSTANTS + 2 + SIZE * (SIZE + 2));
    ensure!([Some(0), Some(SIZE * SIZE)].contains(&extra), "it printed {} numbers", numbers.len());
    let mut numbers = numbers.into_iter();
    let mut next = |_| numbers.next().expect("they were counted");
    Ok(Truth {
        inputs: std::array::from_fn(&mut next),
        constants: std::array::from_fn(&mut next),
        n: next(0),
        effects: next(0),
        outputs: std::array::from_fn(&mut next),
        jacobian: std::array::from_fn(|_| std::array::from_fn(&mut next)),
        curvature: (extra != Some(0)).then(|| std::array::from_fn(|_| std::array::from_fn(&mut next))),
    })
}
