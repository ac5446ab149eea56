//! Derivatives of closures over slices, with any number of outputs.

use crate::Real;
use crate::request::{WIDTH, apart, forward, forward_in_lanes, reads, reverse, tangent, writes, zero};

/// The value of `f` at a point and its derivative along a direction, in forward mode.
///
/// ```
/// let (value, slope) = enzyme_autodiff::jvp(|x| [x[0] * x[1], x[1]], &[2.0, 3.0], &[1.0, 0.0]);
/// assert_eq!((value, slope), ([6.0, 3.0], [3.0, 0.0]));
/// ```
///
/// # Panics
/// If the direction and the point differ in length.
#[track_caller]
pub fn jvp<T: Real, Y: Output<T>>(f: impl Fn(&[T]) -> Y, at: &[T], direction: &[T]) -> (Y, Y) {
    let mut value = Y::blank(|| f(at));
    let mut derivative = value.clone();
    push_forward(&f, at, direction, value.numbers(), derivative.numbers());
    (value, derivative)
}

/// The value of `f` at a point, and the gradient of the sum of its outputs, each times its weight.
///
/// ```
/// let (value, gradient) = enzyme_autodiff::vjp(|x| [x[0] * x[1], x[1]], &[2.0, 3.0], &[1.0, 10.0]);
/// assert_eq!((value, gradient), ([6.0, 3.0], vec![3.0, 12.0]));
/// ```
///
/// # Panics
/// Unless there is one weight for each output.
pub fn vjp<T: Real, Y: Output<T>>(f: impl FnOnce(&[T]) -> Y, at: &[T], weights: &[T]) -> (Y, Vec<T>) {
    let (mut value, mut seeds) = (Y::with_length(weights.len()), weights.to_vec());
    let mut gradient = vec![T::from(0); at.len()];
    reverse((reads("at", at, &mut gradient), writes("weights", value.numbers(), &mut seeds)), |(x, y)| {
        y.copy_from_slice(f(x).numbers())
    });
    (value, gradient)
}

/// The Jacobian of `f` at a point, with a row for each output. It takes one forward run for every eight inputs.
///
/// ```
/// assert_eq!(enzyme_autodiff::jacobian(|x| [x[0] * x[1], x[1]], &[2.0, 3.0]), [[3.0, 2.0], [0.0, 1.0]]);
/// ```
pub fn jacobian<T: Real, Y: Output<T>>(f: impl Fn(&[T]) -> Y, at: &[T]) -> Vec<Vec<T>> {
    let mut lanes = Lanes::new(&f, at);
    let mut rows = vec![Vec::with_capacity(at.len()); lanes.outputs.len()];
    for first in (0..at.len()).step_by(WIDTH) {
        let count = WIDTH.min(at.len() - first);
        (0..count).for_each(|lane| lanes.seeds[lane][first + lane] = T::from(1));
        lanes.run(&f, at);
        (0..count).for_each(|lane| lanes.seeds[lane][first + lane] = T::from(0));
        for (index, row) in rows.iter_mut().enumerate() {
            row.extend(lanes.tangents[..count].iter().map(|column| column[index]));
        }
    }
    rows
}

/// The memory for forward runs in several directions.
pub(crate) struct Lanes<T> {
    pub outputs: Vec<T>,
    pub seeds: [Vec<T>; WIDTH],
    pub tangents: [Vec<T>; WIDTH],
}

impl<T: Real> Lanes<T> {
    pub fn new<Y: Output<T>>(f: &impl Fn(&[T]) -> Y, at: &[T]) -> Self {
        let outputs = Y::blank(|| f(at)).numbers().to_vec();
        let zeros = |count| std::array::from_fn(|_| vec![T::from(0); count]);
        Lanes { seeds: zeros(at.len()), tangents: zeros(outputs.len()), outputs }
    }

    pub fn run<Y: Output<T>>(&mut self, f: &impl Fn(&[T]) -> Y, at: &[T]) {
        forward_in_lanes(at, &self.seeds, &mut self.outputs, &mut self.tangents, |x, y| {
            y.copy_from_slice(f(x).numbers())
        });
    }
}

#[track_caller]
pub(crate) fn push_forward<T: Real, Y: Output<T>>(
    f: &impl Fn(&[T]) -> Y,
    x: &[T],
    dx: &[T],
    y: &mut [T],
    dy: &mut [T],
) {
    forward((tangent("at", x, &apart(x, dx)), writes("f", y, dy)), |(x, y)| {
        y.copy_from_slice(f(x).numbers())
    });
}

/// What the function of [`jvp`], [`vjp`] or [`jacobian`] may return: a number, an array or a `Vec`.
///
/// In forward mode, one that returns a `Vec` is run once more, to learn the length.
pub trait Output<T>: Clone {
    /// Any value with as many numbers as `run` returns.
    fn blank(run: impl FnOnce() -> Self) -> Self;

    /// Any value, with that many numbers if the type leaves their count open.
    fn with_length(length: usize) -> Self;

    /// Its numbers, in order.
    fn numbers(&mut self) -> &mut [T];
}

impl<T: Real> Output<T> for T {
    fn blank(_: impl FnOnce() -> T) -> T {
        zero()
    }

    fn with_length(_: usize) -> Self {
        zero()
    }

    fn numbers(&mut self) -> &mut [T] {
        std::slice::from_mut(self)
    }
}

impl<T: Real, const N: usize> Output<T> for [T; N] {
    fn blank(_: impl FnOnce() -> Self) -> Self {
        zero()
    }

    fn with_length(_: usize) -> Self {
        zero()
    }

    fn numbers(&mut self) -> &mut [T] {
        self
    }
}

impl<T: Real> Output<T> for Vec<T> {
    fn blank(run: impl FnOnce() -> Self) -> Self {
        run()
    }

    fn with_length(length: usize) -> Self {
        vec![T::from(0); length]
    }

    fn numbers(&mut self) -> &mut [T] {
        self
    }
}
