//! Derivatives of closures over slices. What a closure captures is constant.

use crate::Shadow;
use crate::request::{apart, forward, reads, reverse, tangent, unneeded, writes, zero};
use std::ops::{Div, Mul, Sub};

/// `f32` or `f64`.
pub trait Real:
    Shadow + Copy + From<u8> + PartialOrd + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
}

impl Real for f32 {}
impl Real for f64 {}

/// The gradient of `f` at a point, in reverse mode.
pub fn gradient<T: Real>(f: impl FnOnce(&[T]) -> T, at: &[T]) -> Vec<T> {
    let (mut gradient, mut value, mut seed) = (vec![T::from(0); at.len()], T::from(0), T::from(1));
    reverse((reads("at", at, &mut gradient), unneeded(&mut value, &mut seed)), |(x, y)| *y.0 = f(x));
    gradient
}

/// The value of `f` at a point and its gradient there, from one run.
pub fn value_and_gradient<T: Real>(f: impl FnOnce(&[T]) -> T, at: &[T]) -> (T, Vec<T>) {
    let (mut gradient, mut value, mut seed) = (vec![T::from(0); at.len()], T::from(0), T::from(1));
    reverse((reads("at", at, &mut gradient), writes("f", &mut value, &mut seed)), |(x, y)| *y = f(x));
    (value, gradient)
}

/// The value of `f` at a point and its derivative along a direction, in forward mode.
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

/// The Jacobian of `f` at a point, with a row for each output. It takes one forward run for each input.
pub fn jacobian<T: Real, Y: Output<T>>(f: impl Fn(&[T]) -> Y, at: &[T]) -> Vec<Vec<T>> {
    let mut value = Y::blank(|| f(at));
    let mut column = value.numbers().to_vec();
    let mut rows = vec![Vec::with_capacity(at.len()); column.len()];
    let mut unit = vec![T::from(0); at.len()];
    for input in 0..at.len() {
        unit[input] = T::from(1);
        push_forward(&f, at, &unit, value.numbers(), &mut column);
        unit[input] = T::from(0);
        rows.iter_mut().zip(&column).for_each(|(row, &entry)| row.push(entry));
    }
    rows
}

#[track_caller]
fn push_forward<T: Real, Y: Output<T>>(f: &impl Fn(&[T]) -> Y, x: &[T], dx: &[T], y: &mut [T], dy: &mut [T]) {
    forward((tangent("at", x, &apart(x, dx)), writes("f", y, dy)), |(x, y)| {
        y.copy_from_slice(f(x).numbers())
    });
}

/// What the function of [`jvp`] or [`jacobian`] may return: a number, an array or a `Vec`.
///
/// One that returns a `Vec` is run once more, to learn the length.
pub trait Output<T>: Clone {
    /// Any value with as many numbers as `run` returns.
    fn blank(run: impl FnOnce() -> Self) -> Self;

    /// Its numbers, in order.
    fn numbers(&mut self) -> &mut [T];
}

impl<T: Real> Output<T> for T {
    fn blank(_: impl FnOnce() -> T) -> T {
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

    fn numbers(&mut self) -> &mut [T] {
        self
    }
}

impl<T: Real> Output<T> for Vec<T> {
    fn blank(run: impl FnOnce() -> Self) -> Self {
        run()
    }

    fn numbers(&mut self) -> &mut [T] {
        self
    }
}
