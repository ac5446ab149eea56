// The crate `gemm`.

impl<T: Real + 'static> Kernel for T {
    #[rustfmt::skip]
    unsafe fn run(Update { sizes: [m, n, k], alpha, a, b, beta, c, .. }: Update<T>) {
        crate::gemm(
            m, n, k, c.0 as *mut T, c.2, c.1, beta != T::from(0), a.0, a.2, a.1, b.0, b.2, b.1, beta, alpha,
            false, false, false, crate::Parallelism::None,
        )
    }
}
