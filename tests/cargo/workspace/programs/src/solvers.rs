use crate::{assert_close, check};
use enzyme_autodiff::{checkpoint, checkpoint_within, gradient, jvp, root, steady_state};

fn pendulums<const HAS_BUDGET: bool>(x: &[f64]) -> f64 {
    let mut state = x.to_vec();
    for _ in 0..300 {
        if HAS_BUDGET {
            checkpoint_within(1 << 20);
        } else {
            checkpoint(5);
        }
        state = state.chunks(2).flat_map(|s| [s[0] + 0.01 * s[1], s[1] - 0.01 * s[0].sin()]).collect();
    }
    state.iter().enumerate().map(|(i, s)| s * (i + 1) as f64).sum()
}

#[test]
fn checkpoints_around_a_vector_that_each_step_replaces() {
    check(pendulums::<false>);
    check(pendulums::<true>);
}

#[test]
fn a_steady_state_that_starts_at_its_solution() {
    let square_root = |x: &[f64]| {
        let mut y = 3.0;
        while (y * y - x[0]).abs() > 1e-14 {
            steady_state(1e-12);
            y = 0.5 * (y + x[0] / y);
        }
        y
    };
    assert_close(&gradient(square_root, &[9.0]), &[1.0 / 6.0]);
    assert_close(&[jvp(square_root, &[9.0], &[1.0]).1], &[1.0 / 6.0]);
}

fn bisection(f: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (-10.0, 10.0);
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        *(if f(middle) < 0.0 { &mut low } else { &mut high }) = middle;
    }
    low
}

#[test]
fn the_root_that_a_bisection_finds() {
    check(|x| {
        let cubic = |y: f64| y * y * y + x[0] * y + x[1];
        x[2] * root(|&y: &f64| cubic(y), || bisection(cubic))
    });
}

#[test]
fn the_root_of_a_system() {
    check(|x| {
        let image = |y: &[f64; 2]| [x[0] + 0.3 * y[1].sin(), x[1] * x[3] * (0.5 * y[0]).cos()];
        let residual = |y: &[f64; 2]| [y[0] - image(y)[0], y[1] - image(y)[1]];
        let y = root(residual, || (0..100).fold([0.0; 2], |y, _| image(&y)));
        y[0] * y[1]
    });
}
