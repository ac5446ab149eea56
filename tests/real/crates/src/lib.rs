//! Compares a gradient with a central difference, and its time with the function's.

use std::hint::black_box;
use std::time::Instant;

fn fastest(mut run: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64()
    };
    (0..30).map(timed).fold(f64::MAX, f64::min)
}

/// Prints a row of the table.
pub fn check(title: &str, inputs: usize, f: impl Fn(&[f64]) -> f64) {
    check_by_step(title, inputs, 1e-5, f);
}

/// # Panics
/// If the gradient's error is above ten steps.
pub fn check_by_step(title: &str, inputs: usize, step: f64, f: impl Fn(&[f64]) -> f64) {
    let at: Vec<f64> = (0..inputs).map(|i| 0.3 + 0.25 * (0.37 * (i * i) as f64).sin()).collect();
    let direction: Vec<f64> = (0..inputs).map(|i| (1.3 * i as f64).cos()).collect();
    let moved = |by: f64| f(&at.iter().zip(&direction).map(|(x, d)| x + by * d).collect::<Vec<_>>());
    let difference = (moved(step) - moved(-step)) / (2.0 * step);

    let mut gradient = Vec::new();
    let gradient_time = fastest(|| gradient = enzyme_autodiff::gradient(&f, black_box(&at)));
    let primal_time = fastest(|| _ = black_box(f(black_box(&at))));
    let slope: f64 = gradient.iter().zip(&direction).map(|(g, d)| g * d).sum();
    let error = (slope / difference - 1.0).abs();
    println!("| {title} | {:.1} | {error:.0e} |", gradient_time / primal_time);
    assert!(error <= 10.0 * step, "{slope} is not {difference}");
}
