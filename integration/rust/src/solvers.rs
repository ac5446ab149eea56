//! Derivatives of solvers and of long simulations.

use crate::{Output, Real, inactive, jacobian};
use std::hint::black_box;

// The compiler knows these functions by their names.

/// Within the body of a time loop: reverse it from this many snapshots.
#[inline(never)]
pub fn __enzyme_checkpoint(snapshots: usize) {
    black_box(snapshots);
}

/// Within the body of a time loop: reverse it from as many snapshots as fit into so many bytes.
#[inline(never)]
pub fn __enzyme_checkpoint_within(bytes: usize) {
    black_box(bytes);
}

/// Within the body of a loop that iterates to a fixed point: differentiate that point, to this relative tolerance.
#[inline(never)]
pub fn __enzyme_steady_state(tolerance: f64) {
    black_box(tolerance);
}

/// Its argument, plus the number of requests that are differentiating the call.
#[inline(never)]
pub(crate) fn __enzyme_order(order: i32) -> i32 {
    black_box(order)
}

/// What `solve` returns: a number, an array or a `Vec` at which `residual` is zero. Its derivative is the one that this
/// equation implies, by all that `residual` captures. `solve` runs without derivatives.
///
/// ```
/// let square_root = |x: &[f64]| enzyme_autodiff::root(|y: &f64| y * y - x[0], || x[0].sqrt());
/// assert_eq!(enzyme_autodiff::gradient(square_root, &[4.0]), [0.25]);
/// ```
///
/// # Panics
/// Within a request, if the residual differs from the root in length, or if its Jacobian is singular there.
pub fn root<T: Real, X: Output<T>>(residual: impl Fn(&X) -> X, solve: impl FnOnce() -> X) -> X {
    let mut x = inactive(solve);
    let order = __enzyme_order(0);
    if order == 0 {
        return x;
    }
    x.numbers().iter_mut().for_each(|number| *number = detached(*number));
    let solution = x.clone();
    let at_numbers = |numbers: &[T]| {
        let mut point = solution.clone();
        point.numbers().copy_from_slice(numbers);
        residual(&point)
    };
    let rows = jacobian(at_numbers, x.numbers());
    assert_eq!(rows.len(), x.numbers().len(), "the residual and the root differ in length");
    let factors = Factors::of(rows.iter().flatten().map(|&entry| detached(entry)).collect(), rows.len());
    // Newton steps whose values are zero. Each makes one more order of derivative exact.
    for _ in 0..order {
        let slope: Vec<T> = residual(&x).numbers().iter().map(|&value| value - detached(value)).collect();
        for (number, change) in x.numbers().iter_mut().zip(factors.solve(&slope)) {
            *number = *number - change;
        }
    }
    x
}

pub(crate) fn detached<T: Real>(value: T) -> T {
    inactive(move || value)
}

/// A matrix, in its factors from Gaussian elimination with partial pivoting.
struct Factors<T> {
    entries: Vec<T>,
    rows: Vec<usize>,
}

impl<T: Real> Factors<T> {
    fn of(mut entries: Vec<T>, n: usize) -> Self {
        let (mut rows, zero): (Vec<usize>, T) = ((0..n).collect(), T::from(0));
        for k in 0..n {
            let size = |i: usize| {
                if entries[i * n + k] < zero { zero - entries[i * n + k] } else { entries[i * n + k] }
            };
            let pivot = (k..n).fold(k, |best, i| if size(i) > size(best) { i } else { best });
            assert!(size(pivot) > zero, "the Jacobian of the residual is singular at the root");
            rows.swap(k, pivot);
            (0..n).for_each(|j| entries.swap(k * n + j, pivot * n + j));
            for i in k + 1..n {
                entries[i * n + k] = entries[i * n + k] / entries[k * n + k];
                for j in k + 1..n {
                    entries[i * n + j] = entries[i * n + j] - entries[i * n + k] * entries[k * n + j];
                }
            }
        }
        Factors { entries, rows }
    }

    fn solve(&self, b: &[T]) -> Vec<T> {
        let (n, mut y): (usize, Vec<T>) = (b.len(), self.rows.iter().map(|&row| b[row]).collect());
        for i in 0..n {
            y[i] = (0..i).fold(y[i], |rest, j| rest - self.entries[i * n + j] * y[j]);
        }
        for i in (0..n).rev() {
            y[i] = (i + 1..n).fold(y[i], |rest, j| rest - self.entries[i * n + j] * y[j])
                / self.entries[i * n + i];
        }
        y
    }
}
