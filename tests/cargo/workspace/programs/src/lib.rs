//! Each test is a program whose derivatives are compared with finite differences, or with a formula.

#![cfg(test)]
#![allow(clippy::useless_vec, reason = "the heap is under test")]

mod attributes;
mod collections;
mod dependencies;
mod interface;
mod language;
mod panics;
mod slices;
mod solvers;
mod threads;

use enzyme_autodiff::{jvp, value_and_gradient};

const POINT: [f64; 6] = [0.7, -1.3, 2.1, 0.4, -0.6, 1.7];

/// By the central difference of five points.
fn differences(f: impl Fn(&[f64]) -> f64, at: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-4;
    let partial = |index: usize| {
        let moved = |steps: f64| {
            let mut x = at.to_vec();
            x[index] += steps * STEP;
            f(&x)
        };
        (8.0 * (moved(1.0) - moved(-1.0)) - (moved(2.0) - moved(-2.0))) / (12.0 * STEP)
    };
    (0..at.len()).map(partial).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_within(1e-8, found, expected);
}

#[track_caller]
fn assert_within(tolerance: f64, found: &[f64], expected: &[f64]) {
    let scale = expected.iter().fold(0.0, |most, it| it.abs().max(most));
    let is_close = |(found, expected): (&f64, &f64)| (found - expected).abs() <= tolerance * scale;
    assert!(scale > 0.0, "the test has no derivative to compare");
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{found:?} is not {expected:?}"
    );
}

/// Checks the value and both modes.
#[track_caller]
fn check(f: impl Fn(&[f64]) -> f64) {
    let (expected, direction) = (differences(&f, &POINT), [0.3, -0.5, 0.9, 1.1, 0.2, -0.7]);
    let (value, gradient) = value_and_gradient(&f, &POINT);
    assert_close(&gradient, &expected);
    let (again, tangent) = jvp(&f, &POINT, &direction);
    assert_close(&[tangent], &[expected.iter().zip(direction).map(|(a, b)| a * b).sum()]);
    assert_close(&[value, again], &[f(&POINT); 2]);
}
