//! Requests as the compiler reads them. Only the attributes' expansions may use this module.
//!
//! Each active argument is a reference, passed as an address, a shadow and a length. All else is captured
//! by a closure. The compiler relies on Rust's rule that what is written through one address is reached
//! through no other, and reads what lies behind each from the debug information of `subject`.

use crate::Shadow;
use std::borrow::Cow;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

unsafe extern "C-unwind" {
    fn __enzyme_autodiff_rust(subject: *const (), ...);
    fn __enzyme_fwddiff_rust(subject: *const (), ...);
    static enzyme_const: c_int;
    static enzyme_dup: c_int;
    static enzyme_dupnoneed: c_int;
    static enzyme_width: c_int;
}

/// What a reference leads to: one element, or a slice of them.
pub trait Elements {
    type Element;
    fn count(&self) -> usize;
    fn at(start: *mut Self::Element, count: usize) -> *mut Self;
}

impl<T> Elements for T {
    type Element = T;

    fn count(&self) -> usize {
        1
    }

    fn at(start: *mut T, _: usize) -> *mut T {
        start
    }
}

impl<T> Elements for [T] {
    type Element = T;

    fn count(&self) -> usize {
        self.len()
    }

    fn at(start: *mut T, count: usize) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(start, count)
    }
}

pub trait Reference {
    type Element;
    const MARKER: *const c_int = &raw const enzyme_dup;

    /// # Safety
    /// These are the parts of such a reference, which is not in use.
    unsafe fn join(start: *mut Self::Element, count: usize) -> Self;
}

impl<T: Elements + ?Sized> Reference for &T {
    type Element = T::Element;

    unsafe fn join(start: *mut T::Element, count: usize) -> Self {
        unsafe { &*T::at(start, count) }
    }
}

impl<T: Elements + ?Sized> Reference for &mut T {
    type Element = T::Element;

    unsafe fn join(start: *mut T::Element, count: usize) -> Self {
        unsafe { &mut *T::at(start, count) }
    }
}

/// The place of a result whose value nobody wants.
pub struct Unneeded<'a, T>(pub &'a mut T);

impl<T> Reference for Unneeded<'_, T> {
    type Element = T;
    const MARKER: *const c_int = &raw const enzyme_dupnoneed;

    unsafe fn join(start: *mut T, _: usize) -> Self {
        Unneeded(unsafe { &mut *start })
    }
}

/// A reference with a shadow that fits. Only for forward mode may that be read-only.
pub struct Argument<R: Reference, const IS_REVERSE: bool> {
    primal: *mut R::Element,
    shadow: *mut R::Element,
    count: usize,
    borrow: PhantomData<R>,
}

impl<R: Reference, const IS_REVERSE: bool> Argument<R, IS_REVERSE> {
    /// # Safety
    /// Both are borrowed for as long as `R` lasts.
    #[track_caller]
    unsafe fn new<T: Shadow + Elements + ?Sized>(name: &str, primal: *const T, shadow: *const T) -> Self {
        let (fits, count) = unsafe { ((*primal).fits(&*shadow), (*primal).count()) };
        assert!(fits, "`{name}` and its shadow differ in a length or a variant");
        let [primal, shadow] = [primal as *mut R::Element, shadow as *mut R::Element];
        // Empty things may share an address, which to a derivative would mean that they are constant.
        let shadow =
            if shadow == primal { shadow.wrapping_byte_add(align_of::<R::Element>()) } else { shadow };
        Argument { primal, shadow, count, borrow: PhantomData }
    }
}

#[track_caller]
pub fn reads<'a, T>(name: &str, primal: &'a T, adjoint: &'a mut T) -> Argument<&'a T, true>
where
    T: Shadow + Elements + ?Sized,
{
    unsafe { Argument::new(name, primal, &raw mut *adjoint) }
}

/// The tangent comes from [`apart`].
#[track_caller]
pub fn tangent<'a, T>(name: &str, primal: &'a T, tangent: &'a T) -> Argument<&'a T, false>
where
    T: Shadow + Elements + ?Sized,
{
    assert!(size_of_val(primal) == 0 || !std::ptr::addr_eq(primal, tangent));
    unsafe { Argument::new(name, primal, tangent) }
}

/// A derivative could not keep a shadow's own pointers and variants valid while those of the primal change.
#[track_caller]
pub fn writes<'a, T, const R: bool>(
    name: &str,
    primal: &'a mut T,
    shadow: &'a mut T,
) -> Argument<&'a mut T, R>
where
    T: Shadow + Elements + ?Sized,
{
    const { assert!(T::IS_FLAT, "an active `&mut` cannot lead to a `Vec`, a `Box` or an enum: pass a slice") };
    unsafe { Argument::new(name, &raw mut *primal, &raw mut *shadow) }
}

pub fn unneeded<'a, T: Shadow, const R: bool>(
    primal: &'a mut T,
    shadow: &'a mut T,
) -> Argument<Unneeded<'a, T>, R> {
    let Argument::<_, R> { primal, shadow, count, .. } = writes("", primal, shadow);
    Argument { primal, shadow, count, borrow: PhantomData }
}

/// The tangent, or a copy of it if it is the primal itself.
pub fn apart<'a, T: ToOwned + ?Sized>(primal: &T, tangent: &'a T) -> Cow<'a, T> {
    if std::ptr::addr_eq(primal, tangent) { Cow::Owned(tangent.to_owned()) } else { Cow::Borrowed(tangent) }
}

pub fn zero<T: Shadow>() -> T {
    const { assert!(T::IS_FLAT, "an active value cannot hold a `Vec`, a `Box` or an enum: pass a reference") };
    // SAFETY: it is flat.
    unsafe { std::mem::zeroed() }
}

/// A tuple of arguments, all for one mode.
pub trait Arguments<const IS_REVERSE: bool> {
    type Primals;

    /// Runs `f` once, along with its derivative.
    fn derive<F: FnOnce(Self::Primals)>(self, f: F);
}

pub fn reverse<A: Arguments<true>>(arguments: A, f: impl FnOnce(A::Primals)) {
    arguments.derive(f)
}

pub fn forward<A: Arguments<false>>(arguments: A, f: impl FnOnce(A::Primals)) {
    arguments.derive(f)
}

/// Being generic, this is only evaluated when code is generated, and not by `cargo check`.
#[inline(always)]
#[allow(clippy::extra_unused_type_parameters)]
fn expect_wrapper<F>() {
    const { assert!(cfg!(cargo_enzyme), "derivatives are made by `cargo enzyme`: run that in place of `cargo`") };
}

pub(crate) const WIDTH: usize = 8;

/// Forward mode in several directions.
pub(crate) fn forward_in_lanes<T: Shadow, F: Fn(&[T], &mut [T])>(
    x: &[T],
    seeds: &[Vec<T>; WIDTH],
    y: &mut [T],
    tangents: &mut [Vec<T>; WIDTH],
    f: F,
) {
    unsafe extern "C-unwind" fn subject<T, F: Fn(&[T], &mut [T])>(
        f: *const F,
        x: *const T,
        n: usize,
        y: *mut T,
        m: usize,
    ) {
        unsafe { (*f)(std::slice::from_raw_parts(x, n), std::slice::from_raw_parts_mut(y, m)) }
    }

    macro_rules! request {
        ($($dx:ident $dy:ident)*) => {
            #[inline(never)]
            #[allow(clippy::too_many_arguments, reason = "the compiler must see each address by itself")]
            unsafe fn request<T, F: Fn(&[T], &mut [T])>(
                f: *const F, x: *const T, $($dx: *const T,)* n: usize, y: *mut T, $($dy: *mut T,)* m: usize,
            ) {
                expect_wrapper::<F>();
                let (constant, active) = (&raw const enzyme_const, &raw const enzyme_dup);
                unsafe {
                    __enzyme_fwddiff_rust(
                        subject::<T, F> as *const (), &raw const enzyme_width, WIDTH as c_int, constant, f,
                        active, x, $($dx,)* n, active, y, $($dy,)* m,
                    )
                }
            }

            assert!(seeds.iter().all(|it| x.fits(it)) && tangents.iter().all(|it| y.fits(it)));
            let ([$($dx),*], [$($dy),*]) = (seeds, tangents);
            if !x.is_empty() && !y.is_empty() {
                // SAFETY: each shadow fits.
                unsafe { request(&f, x.as_ptr(), $($dx.as_ptr(),)* x.len(), y.as_mut_ptr(), $($dy.as_mut_ptr(),)* y.len()) }
            }
        };
    }
    request!(a0 b0 a1 b1 a2 b2 a3 b3 a4 b4 a5 b5 a6 b6 a7 b7);
}

macro_rules! tuple {
    ($(($R:ident $primal:ident $shadow:ident $count:ident))*) => {
        #[allow(clippy::too_many_arguments, reason = "the compiler must see each address by itself")]
        impl<$($R: Reference,)* const IS_REVERSE: bool> Arguments<IS_REVERSE> for ($(Argument<$R, IS_REVERSE>,)*) {
            type Primals = ($($R,)*);

            fn derive<F: FnOnce(Self::Primals)>(self, f: F) {
                unsafe extern "C-unwind" fn subject<$($R: Reference,)* F: FnOnce(($($R,)*))>(
                    f: *mut F,
                    $($primal: *mut $R::Element, $count: usize,)*
                ) {
                    unsafe { f.read()(($($R::join($primal, $count),)*)) }
                }

                #[inline(never)]
                unsafe fn request<$($R: Reference,)* F: FnOnce(($($R,)*)), const IS_REVERSE: bool>(
                    f: *mut F,
                    $($primal: *mut $R::Element, $shadow: *mut $R::Element, $count: usize,)*
                ) {
                    expect_wrapper::<F>();
                    let (subject, constant) = (subject::<$($R,)* F> as *const (), &raw const enzyme_const);
                    unsafe {
                        if IS_REVERSE {
                            __enzyme_autodiff_rust(subject, constant, f, $($R::MARKER, $primal, $shadow, $count),*)
                        } else {
                            __enzyme_fwddiff_rust(subject, constant, f, $($R::MARKER, $primal, $shadow, $count),*)
                        }
                    }
                }

                let mut f = ManuallyDrop::new(f);
                let ($(Argument { primal: $primal, shadow: $shadow, count: $count, .. },)*) = self;
                // SAFETY: the closure is moved out once, and each shadow fits.
                unsafe { request::<$($R,)* F, IS_REVERSE>(&raw mut *f, $($primal, $shadow, $count),*) }
            }
        }
    };
}

macro_rules! tuples {
    () => {};
    ($first:tt $($rest:tt)*) => {
        tuple!($first $($rest)*);
        tuples!($($rest)*);
    };
}

tuples! {
    (R0 x0 d0 n0) (R1 x1 d1 n1) (R2 x2 d2 n2) (R3 x3 d3 n3) (R4 x4 d4 n4) (R5 x5 d5 n5) (R6 x6 d6 n6) (R7 x7 d7 n7)
    (R8 x8 d8 n8) (R9 x9 d9 n9) (R10 x10 d10 n10) (R11 x11 d11 n11) (R12 x12 d12 n12)
}
