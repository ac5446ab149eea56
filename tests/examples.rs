//! The programs in `integration/examples/`, and those in the manual, build without warnings and do what they say.

mod common;
mod manual;

use common::mpi::Mpi;
use common::{Outcome, Scratch, in_repository};

fn output_of(example: &str) -> String {
    let source = in_repository("integration/examples").join(example);
    let source = source.to_str().expect("the path is UTF-8");
    Scratch::with(&[]).output_of(&[
        "-O2",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-isystem/usr/include/eigen3",
        source,
        "-lm",
    ])
}

#[test]
fn the_first_gradient_is_right() {
    let read = |file| std::fs::read_to_string(in_repository(file)).expect("the file can be read");
    assert!(read("README.md").contains(&read("integration/examples/first_gradient.c")));
    assert_eq!(output_of("first_gradient.c"), "f(3) = 33, f'(3) = 29\n");
}

#[test]
fn newtons_method_brings_the_net_to_rest() {
    let output = output_of("hanging_net.cpp");
    assert!(output.contains("At rest"), "{output}");
    assert!(output.lines().count() < 30, "an exact Hessian converges sooner:\n{output}");
}

#[test]
fn ranks_that_swap_halos_get_the_serial_gradient() {
    let (scratch, source) = (Scratch::with(&[]), in_repository("integration/examples/halo_exchange.c"));
    Outcome::of(
        Mpi::Open.compiler(&scratch, &source).args(["-O2", "-Wall", "-Werror"]).arg(&source).arg("-lm"),
    )
    .succeeds();
    Outcome::of(Mpi::Open.launcher(&scratch, "4").arg("./a.out")).succeeds().says("On 4 ranks");
}

#[test]
fn the_seismic_inversion_finds_the_rock() {
    let (scratch, source) = (Scratch::with(&[]), in_repository("integration/examples/seismic_inversion.c"));
    let source = source.to_str().expect("the path is UTF-8");
    scratch.cc(&["-O3", "-fopenmp", "-Wall", "-Wextra", "-Werror", source, "-lm"]).succeeds();
    // Threads that spin would starve the other tests.
    Outcome::of(
        scratch
            .command("./a.out")
            .arg("rock.ppm")
            .env("OMP_WAIT_POLICY", "passive")
            .env("OMP_NUM_THREADS", "2"),
    )
    .succeeds()
    .says("After 20 steps, 15% of the error is left");
}

#[test]
fn the_demo_recovers_its_parameters() {
    let output = output_of("predator_prey.c");
    assert!(output.ends_with("Every rate is within 2% of the truth.\n"), "{output}");
}
