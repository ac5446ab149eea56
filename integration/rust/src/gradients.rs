//! Derivatives of closures with one output. What a closure captures is constant.

use crate::jacobians::push_forward;
use crate::request::{Elements, reads, reverse, unneeded, writes};
use crate::{Shadow, jacobian};
use std::borrow::BorrowMut;
use std::ops::{Add, Div, Mul, Sub};

/// `f32` or `f64`.
pub trait Real:
    Shadow
    + Point<Self>
    + Copy
    + From<u8>
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The first number, with the derivative of the second. The compiler knows it by its name.
    #[doc(hidden)]
    fn __enzyme_attach(self, formula: Self) -> Self;
}

macro_rules! reals {
    ($($real:ty),*) => {$(
        impl Real for $real {
            #[inline(never)]
            fn __enzyme_attach(self, formula: Self) -> Self {
                std::hint::black_box((self, formula)).0
            }
        }
    )*};
}

reals!(f32, f64);

/// Where a gradient can be taken: a slice, an array or a `Vec`, a number, a type that derives [`Shadow`], or one of those
/// that the features add. `T` is the type of the function's value.
#[diagnostic::on_unimplemented(
    message = "a gradient cannot be taken at `{Self}`",
    note = "add `#[derive(enzyme_autodiff::Shadow)]`, or the feature of enzyme-autodiff that has the name of its crate"
)]
pub trait Point<T> {
    /// What the function gets a reference to: a slice for an array or a `Vec`, and else the type itself.
    type View: Shadow + Elements + ?Sized;
    /// A `Vec` for a slice or an array, and else the type itself.
    type Gradient: BorrowMut<Self::View>;

    /// The point as the function gets it, and a gradient of zeros.
    fn with_zeros(&self) -> (&Self::View, Self::Gradient);
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty),*) => {$(
        impl<R, T: Shadow + Point<R>, $($generics)*> Point<R> for $sequence {
            type View = [T];
            type Gradient = Vec<T>;

            fn with_zeros(&self) -> (&[T], Vec<T>) {
                (self, self.iter().map(T::zeros).collect())
            }
        }
    )*};
}

sequences!([] [T], [const N: usize] [T; N], [] Vec<T>, [] Box<[T]>, [] std::rc::Rc<[T]>, [] std::sync::Arc<[T]>);

macro_rules! references {
    ($($reference:ty),*) => {$(
        impl<R, X: Point<R> + ?Sized> Point<R> for $reference {
            type View = X::View;
            type Gradient = X::Gradient;

            fn with_zeros(&self) -> (&X::View, X::Gradient) {
                X::with_zeros(self)
            }
        }
    )*};
}

references!(&X, &mut X);

/// Makes a type with a shadow a point, for functions with that type of value.
macro_rules! point {
    ([$($generics:tt)*] $point:ty => $value:ty) => {
        impl<$($generics)*> $crate::Point<$value> for $point {
            type View = Self;
            type Gradient = Self;

            fn with_zeros(&self) -> (&Self, Self) {
                (self, $crate::Shadow::zeros(self))
            }
        }
    };
}

#[allow(unused_imports, reason = "only the features use it")]
pub(crate) use point;

point!([] f32 => f32);
point!([] f64 => f64);
point!([R, A: Shadow, B: Shadow] (A, B) => R);
point!([R, A: Shadow, B: Shadow, C: Shadow] (A, B, C) => R);

/// The gradient of `f` at a point, in reverse mode.
///
/// ```
/// #[derive(enzyme_autodiff::Shadow)]
/// struct Line {
///     slope: f64,
///     offset: f64,
/// }
///
/// let line = Line { slope: 2.0, offset: 1.0 };
/// let by = enzyme_autodiff::gradient(|line| (line.slope * 3.0 + line.offset).powi(2), &line);
/// assert_eq!((by.slope, by.offset), (42.0, 14.0));
/// ```
pub fn gradient<T: Real, X: Point<T> + ?Sized>(f: impl FnOnce(&X::View) -> T, at: &X) -> X::Gradient {
    let ((at, mut gradient), mut value, mut seed) = (at.with_zeros(), T::from(0), T::from(1));
    reverse((reads("at", at, gradient.borrow_mut()), unneeded(&mut value, &mut seed)), |(x, y)| *y.0 = f(x));
    gradient
}

/// The value of `f` at a point and its gradient there, from one run.
///
/// ```
/// assert_eq!(enzyme_autodiff::value_and_gradient(|x: &f64| x * x, &3.0f64), (9.0, 6.0));
/// ```
pub fn value_and_gradient<T: Real, X: Point<T> + ?Sized>(
    f: impl FnOnce(&X::View) -> T,
    at: &X,
) -> (T, X::Gradient) {
    let ((at, mut gradient), mut value, mut seed) = (at.with_zeros(), T::from(0), T::from(1));
    reverse((reads("at", at, gradient.borrow_mut()), writes("f", &mut value, &mut seed)), |(x, y)| *y = f(x));
    (value, gradient)
}

/// The second derivatives of `f` at a point, in rows.
///
/// ```
/// assert_eq!(enzyme_autodiff::hessian(|x| x[0] * x[0] * x[1], &[2.0, 3.0]), [[6.0, 4.0], [4.0, 0.0]]);
/// ```
pub fn hessian<T: Real>(f: impl Fn(&[T]) -> T, at: &[T]) -> Vec<Vec<T>> {
    jacobian(|x| gradient(&f, x), at)
}

/// The product of the Hessian of `f` at a point and a direction, by forward mode over the gradient.
///
/// ```
/// assert_eq!(enzyme_autodiff::hvp(|x| x[0] * x[0] * x[1], &[2.0, 3.0], &[1.0, 1.0]), [10.0, 4.0]);
/// ```
///
/// # Panics
/// If the direction and the point differ in length.
#[track_caller]
pub fn hvp<T: Real>(f: impl Fn(&[T]) -> T, at: &[T], direction: &[T]) -> Vec<T> {
    let (mut slopes, mut product) = (vec![T::from(0); at.len()], vec![T::from(0); at.len()]);
    push_forward(&|x: &[T]| gradient(&f, x), at, direction, &mut slopes, &mut product);
    product
}
