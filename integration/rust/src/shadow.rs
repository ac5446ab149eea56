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
    note = "add `#[derive(enzyme_autodiff::Shadow)]`, enable the feature that has the name of its crate, or mark it `Const`"
)]
pub unsafe trait Shadow {
    /// It has no pointers and no variants, and zero bytes are a value of it.
    const IS_FLAT: bool;

    /// Whether both have the same lengths and variants, throughout.
    fn fits(&self, shadow: &Self) -> bool;

    /// A shadow that fits, and whose floats are zero. The default serves flat types.
    fn zeros(&self) -> Self
    where
        Self: Sized,
    {
        crate::request::zero()
    }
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

/// Each row says whether the type is flat, when two values fit, and what the zeros of one are.
macro_rules! containers {
    ($([$($generics:tt)*] $container:ty, $is_flat:expr, |$primal:pat_param, $shadow:pat_param| $fits:expr
        $(, |$own:pat_param| $zeros:expr)?;)*) => {$(
        // SAFETY: each row compares all the parts.
        unsafe impl<$($generics)*> $crate::Shadow for $container {
            const IS_FLAT: bool = $is_flat;

            fn fits(&self, shadow: &Self) -> bool {
                let ($primal, $shadow) = (self, shadow);
                $fits
            }

            $(fn zeros(&self) -> Self {
                let $own = self;
                $zeros
            })?
        }
    )*};
}

#[allow(unused_imports, reason = "only the features use it")]
pub(crate) use containers;

containers! {
    [T: Shadow] [T], T::IS_FLAT, |a, b| a.len() == b.len() && (T::IS_FLAT || a.iter().zip(b).all(|(a, b)| a.fits(b)));
    [T: Shadow, const N: usize] [T; N], T::IS_FLAT, |a, b| a[..].fits(b), |a| a.each_ref().map(T::zeros);
    [T: Shadow] Vec<T>, false, |a, b| a[..].fits(b), |a| a.iter().map(T::zeros).collect();
    [T: Shadow] Box<T>, false, |a, b| T::fits(a, b), |a| Box::new(T::zeros(a));
    [T: Shadow] Box<[T]>, false, |a, b| a[..].fits(b), |a| a.iter().map(T::zeros).collect();
    [T: Shadow] Option<T>, false, |a, b| a.as_slice().fits(b.as_slice()), |a| a.as_ref().map(T::zeros);
    [] String, false, |a, b| a.len() == b.len(), |a| a.clone();
    [T: ?Sized] PhantomData<T>, true, |_, _| true;
    [A: Shadow, B: Shadow] (A, B), A::IS_FLAT && B::IS_FLAT, |a, b| a.0.fits(&b.0) && a.1.fits(&b.1),
        |a| (a.0.zeros(), a.1.zeros());
    [A: Shadow, B: Shadow, C: Shadow] (A, B, C), A::IS_FLAT && B::IS_FLAT && C::IS_FLAT,
        |a, b| a.0.fits(&b.0) && a.1.fits(&b.1) && a.2.fits(&b.2), |a| (a.0.zeros(), a.1.zeros(), a.2.zeros());
}
