// faer's product of large matrices.

use crate::{Accum, DType, DstKind, IType, InstrSet};

impl<T: Real> Kernel for T {
    /// `beta` is zero or one.
    #[rustfmt::skip]
    unsafe fn run(Update { sizes: [m, n, k], alpha, a, b, beta, c, part }: Update<T>) {
        let none = core::ptr::null();
        crate::gemm(
            if core::mem::size_of::<T>() == 4 { DType::F32 } else { DType::F64 },
            IType::U64,
            if std::arch::is_x86_feature_detected!("avx512f") { InstrSet::Avx512 } else { InstrSet::Avx256 },
            m, n, k, c.0 as _, c.1, c.2, none, none,
            [DstKind::Full, DstKind::Lower, DstKind::Upper][part as usize],
            if beta == T::from(0) { Accum::Replace } else { Accum::Add },
            a.0 as _, a.1, a.2, false, none, 0, b.0 as _, b.1, b.2, false, &alpha as *const T as _, 1,
        )
    }
}

/// The crate's call: `c[rows, columns] = alpha a diagonal b`, or `+=`. The indices and the diagonal may be null.
#[derive(Clone, Copy)]
pub struct Call {
    pub sizes: [usize; 3],
    pub alpha: *const (),
    pub matrices: [Matrix<()>; 3],
    pub conjugates: [bool; 3],
    pub diagonal: Matrix<()>,
    pub indices: (IType, [*const (); 2]),
    pub kind: DstKind,
    pub beta: Accum,
}

impl Call {
    #[inline(always)]
    pub unsafe fn run(self, dtype: DType) {
        match dtype {
            DType::F32 => self.run_on::<f32, 1>(),
            DType::F64 => self.run_on::<f64, 1>(),
            DType::C32 => self.run_on::<f32, 2>(),
            DType::C64 => self.run_on::<f64, 2>(),
        }
    }

    #[inline(always)]
    unsafe fn run_on<T: Real, const PARTS: usize>(self) {
        let typed = |it: Matrix<()>| Matrix(it.0 as *const [T; PARTS], it.1, it.2);
        let ([a, b, c], zero) = (self.matrices, [T::from(0); PARTS]);
        let part = match self.kind {
            DstKind::Full => Part::Whole,
            DstKind::Lower => Part::Lower,
            DstKind::Upper => Part::Upper,
        };
        let (alpha, mut beta) = (*self.alpha.cast(), zero);
        beta[0] = T::from(matches!(self.beta, Accum::Add) as i8);
        let update = Update { sizes: self.sizes, alpha, a: typed(a), b: typed(b), beta, c: typed(c), part };
        if self.diagonal.0.is_null() && self.indices.1[0].is_null() && self.indices.1[1].is_null() {
            update.of_any_type(self.conjugates)
        } else {
            Self::with_copies(update, typed(self.diagonal), self.indices, self.conjugates)
        }
    }

    unsafe fn with_copies<T: Real, const PARTS: usize>(
        mut update: Update<[T; PARTS]>,
        diagonal: Matrix<[T; PARTS]>,
        (index_type, [rows, columns]): (IType, [*const (); 2]),
        conjugates: [bool; 3],
    ) {
        let (Update { sizes: [m, n, k], beta, part, .. }, zero) = (update, [T::from(0); PARTS]);
        let mut scaled = Vec::new();
        if !diagonal.0.is_null() {
            scaled = vec![zero; m * k];
            for (index, entry) in scaled.iter_mut().enumerate() {
                let factor = (*diagonal.at(index / m, 0))[0];
                *entry = (*update.a.at(index % m, index / m)).map(|it| it * factor);
            }
            update.a = Matrix(scaled.as_ptr(), 1, m as isize);
        }
        if rows.is_null() && columns.is_null() {
            return update.of_any_type(conjugates);
        }
        let mut dense = vec![zero; m * n];
        Update { c: Matrix(dense.as_mut_ptr(), 1, m as isize), ..update }.of_any_type(conjugates);
        let index = |list: *const (), at: usize| match index_type {
            _ if list.is_null() => at,
            IType::U32 => *list.cast::<u32>().add(at) as usize,
            IType::U64 => *list.cast::<u64>().add(at) as usize,
        };
        for column in 0..n {
            for row in part.rows(column, m) {
                let place = update.c.at(index(rows, row), index(columns, column));
                let old = if beta == zero { zero } else { *place };
                *place = core::array::from_fn(|half| old[half] + dense[row + column * m][half]);
            }
        }
    }
}
