//! The Rust ports in `bench/rust`, each against its twin in C.

use std::path::Path;
use std::process::Command;

use crate::program::{Compiler, Executable, Group, stdout_of};
use crate::{AGREEMENT, Result};

/// Gives a Markdown table. The twins take turns, and the fastest round counts.
pub fn measure(names: &[String], compiler: &Compiler, rounds: u32, folder: &Path) -> Result<String> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ports");
    let mut cargo = Command::new(env!("CARGO_BIN_EXE_cargo-enzyme"));
    cargo
        .args(["build", "--release", "--locked"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/bench/rust"));
    cargo.env("CARGO_TARGET_DIR", &target).env("RUSTFLAGS", "-Ctarget-cpu=native");
    stdout_of(cargo).map_err(|why| format!("cannot build the Rust ports: {why}"))?;

    let mut table = "| program    | Rust primal ms | Rust gradient ms | gradient/primal | the same in C | Rust/C |\n\
                     | ---------- | -------------: | ---------------: | --------------: | ------------: | -----: |\n"
        .to_owned();
    for name in names {
        eprintln!("timing {name} in Rust");
        let port = Executable {
            path: target.join("enzyme/release").join(name),
            label: format!("{name} in Rust"),
            is_peers: false,
        };
        let twins = [port, compiler.build(Group::Gradients, name, folder.join(name))?];
        let (mut fastest, mut derivatives) = ([[f64::INFINITY; 2]; 2], [0.0; 2]);
        for (side, twin) in (0..rounds).flat_map(|_| twins.iter().enumerate()) {
            let reports = [twin.run("primal")?, twin.run("gradient")?];
            derivatives[side] = reports[1].derivative()?;
            for (best, report) in fastest[side].iter_mut().zip(reports) {
                *best = best.min(report.number("fastest_ms")?);
            }
        }
        let [rust, c] = derivatives;
        if !rust.is_finite() || (rust - c).abs() > AGREEMENT * c.abs() {
            return Err(format!("{name}: the gradients disagree: Rust's gives {rust}, and C's {c}"));
        }
        let ([primal, gradient], [rust, c]) =
            (fastest[0], fastest.map(|[primal, gradient]| gradient / primal));
        table += &format!(
            "| {name:10} | {primal:14.2} | {gradient:16.2} | {rust:15.2} | {c:13.2} | {:6.2} |\n",
            rust / c
        );
    }
    Ok(table)
}
