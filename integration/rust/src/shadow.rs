//! The types that can hold derivatives.

use std::marker::PhantomData;

/// A type whose values can serve as each other's shadows: the floats of one hold the derivatives of the other's.
///
/// Derive it for structs and enums.
///
/// # Safety
/// A derivative follows the primal's lengths and variants through the shadow, so `fits` must compare them all.
/// The type must own all that it points at, and have no interior mutability.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold derivatives",
    note = "add `#[derive(enzyme_autodiff::Shadow)]`, pass its numbers as a slice, or mark it `Const`"
)]
pub unsafe trait Shadow {
    /// It has no pointers and no variants, and zero bytes are a value of it.
    const IS_FLAT: bool;

    /// Whether both have the same lengths and variants, throughout.
    fn fits(&self, shadow: &Self) -> bool;
}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        // SAFETY: it has no parts.
        unsafe impl Shadow for $scalar {
            const IS_FLAT: bool = true;

            #[inline]
            fn fits(&self, _: &Self) -> bool {
                true
            }
        }
    )*};
}

scalars!(f32, f64, bool, char, (), i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty, $is_flat:expr, |$primal:pat_param, $shadow:pat_param| $fits:expr;)*) => {$(
        // SAFETY: each row compares all the parts.
        unsafe impl<$($generics)*> Shadow for $container {
            const IS_FLAT: bool = $is_flat;

            fn fits(&self, shadow: &Self) -> bool {
                let ($primal, $shadow) = (self, shadow);
                $fits
            }
        }
    )*};
}

containers! {
    [T: Shadow] [T], T::IS_FLAT, |a, b| a.len() == b.len() && (T::IS_FLAT || a.iter().zip(b).all(|(a, b)| a.fits(b)));
    [T: Shadow, const N: usize] [T; N], T::IS_FLAT, |a, b| a[..].fits(b);
    [T: Shadow] Vec<T>, false, |a, b| a[..].fits(b);
    [T: Shadow + ?Sized] Box<T>, false, |a, b| T::fits(a, b);
    [T: Shadow] Option<T>, false, |a, b| a.as_slice().fits(b.as_slice());
    [] String, false, |a, b| a.len() == b.len();
    [T: ?Sized] PhantomData<T>, true, |_, _| true;
    [A: Shadow, B: Shadow] (A, B), A::IS_FLAT && B::IS_FLAT, |a, b| a.0.fits(&b.0) && a.1.fits(&b.1);
    [A: Shadow, B: Shadow, C: Shadow] (A, B, C), A::IS_FLAT && B::IS_FLAT && C::IS_FLAT,
        |a, b| a.0.fits(&b.0) && a.1.fits(&b.1) && a.2.fits(&b.2);
}
