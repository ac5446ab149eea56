// Matrix products, for the crates that have a fast one. Each defines `Kernel` for `f32` and `f64`.
//
// All products become calls of `__enzyme_supdate` and `__enzyme_dupdate`. The compiler has a rule for those, and calls them
// again for the products that the derivative needs.

/// An address, and the steps down a column and along a row.
#[derive(Clone, Copy)]
pub struct Matrix<T>(pub *const T, pub isize, pub isize);

/// The numbers are those of `Part` in the runtime's `abi`.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub enum Part {
    Whole,
    Lower,
    Upper,
}

/// `c = alpha a b + beta c`, within a part of `c`. If `beta` is zero, `c` need not be initialised.
#[derive(Clone, Copy)]
pub struct Update<T> {
    /// The rows and columns of `c`, and the columns of `a`.
    pub sizes: [usize; 3],
    pub alpha: T,
    pub a: Matrix<T>,
    pub b: Matrix<T>,
    pub beta: T,
    pub c: Matrix<T>,
    pub part: Part,
}

pub trait Kernel: Sized {
    unsafe fn run(update: Update<Self>);
}

pub trait Real:
    Copy + PartialEq + From<i8> + core::ops::Add<Output = Self> + core::ops::Mul<Output = Self>
{
    unsafe fn update(update: Update<Self>);
}

macro_rules! routine {
    ($name:ident, $real:ty) => {
        #[inline(never)]
        #[rustfmt::skip]
        pub unsafe extern "C" fn $name(
            m: usize, n: usize, k: usize, alpha: *const $real,
            a: *const $real, a_down: isize, a_along: isize, _: Part, _: usize,
            b: *const $real, b_down: isize, b_along: isize, _: Part, _: usize, beta: *const $real,
            c: *const $real, c_down: isize, c_along: isize, part: Part, _: usize,
        ) {
            let (a, b, c) = (Matrix(a, a_down, a_along), Matrix(b, b_down, b_along), Matrix(c, c_down, c_along));
            if *alpha != 0.0 || *beta != 1.0 {
                Kernel::run(Update { sizes: [m, n, k], alpha: *alpha, a, b, beta: *beta, c, part });
            }
        }

        impl Real for $real {
            #[inline(always)]
            #[rustfmt::skip]
            unsafe fn update(Update { sizes: [m, n, k], alpha, a, b, beta, c, part }: Update<Self>) {
                let whole = Part::Whole;
                $name(m, n, k, &alpha, a.0, a.1, a.2, whole, 0, b.0, b.1, b.2, whole, 0, &beta, c.0, c.1, c.2, part, 0);
            }
        }
    };
}

routine!(__enzyme_supdate, f32);
routine!(__enzyme_dupdate, f64);

impl<T> Matrix<T> {
    #[inline(always)]
    pub unsafe fn at(self, row: usize, column: usize) -> *mut T {
        self.0.offset(row as isize * self.1 + column as isize * self.2) as *mut T
    }
}

impl Part {
    #[inline(always)]
    pub fn rows(self, column: usize, count: usize) -> core::ops::Range<usize> {
        match self {
            Part::Whole => 0..count,
            Part::Lower => column..count,
            Part::Upper => 0..count.min(column + 1),
        }
    }
}

impl<T: Real> Update<[T; 2]> {
    /// On complex numbers, by real products of their parts. The flags ask for the conjugates of `a`, `b` and the old `c`.
    pub unsafe fn by_parts(self, conjugates: [bool; 3]) {
        let Update { sizes, alpha, a, b, beta, c, part } = self;
        let (zero, sign) = (T::from(0), |is_negative| T::from(if is_negative { -1 } else { 1 }));
        for column in 0..sizes[1] {
            for row in part.rows(column, sizes[0]) {
                let [x, y] = if beta == [zero; 2] { beta } else { *c.at(row, column) };
                let y = y * sign(conjugates[2]);
                *c.at(row, column) = [beta[0] * x + sign(true) * beta[1] * y, beta[0] * y + beta[1] * x];
            }
        }
        let half =
            |of: Matrix<[T; 2]>, half| Matrix((of.0 as *const T).wrapping_add(half), 2 * of.1, 2 * of.2);
        for term in 0..8 {
            let [p, q, r] = [term & 1, term >> 1 & 1, term >> 2];
            let is_negative = (p + q + r >= 2) ^ (conjugates[0] && q == 1) ^ (conjugates[1] && r == 1);
            let (alpha, beta) = (sign(is_negative) * if p == 0 { alpha[0] } else { alpha[1] }, T::from(1));
            T::update(Update {
                sizes,
                alpha,
                a: half(a, q),
                b: half(b, r),
                beta,
                c: half(c, (p + q + r) % 2),
                part,
            });
        }
    }
}

impl<T> Update<T> {
    /// `T` is a float of 32 or 64 bits, or a complex number of those.
    #[inline(always)]
    pub unsafe fn of_any_type(&self, conjugates: [bool; 3]) {
        use core::mem::{align_of, size_of};
        if const { size_of::<T>() < 4 } {
            panic!("a derivative cannot follow a product in half precision")
        } else if const { size_of::<T>() == 4 } {
            f32::update(self.cast())
        } else if const { size_of::<T>() == 16 } {
            self.cast::<[f64; 2]>().by_parts(conjugates)
        } else if const { align_of::<T>() == 8 } {
            f64::update(self.cast())
        } else {
            self.cast::<[f32; 2]>().by_parts(conjugates)
        }
    }

    #[inline(always)]
    unsafe fn cast<U: Copy>(&self) -> Update<U> {
        let (number, matrix) =
            (|it: &T| *(it as *const T as *const U), |it: &Matrix<T>| Matrix(it.0.cast(), it.1, it.2));
        let Update { sizes, alpha, a, b, beta, c, part } = self;
        Update {
            sizes: *sizes,
            alpha: number(alpha),
            a: matrix(a),
            b: matrix(b),
            beta: number(beta),
            c: matrix(c),
            part: *part,
        }
    }
}
