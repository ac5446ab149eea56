// The product under nalgebra and ndarray.

macro_rules! kernel {
    ($real:ty, $product:ident) => {
        impl Kernel for $real {
            unsafe fn run(Update { sizes: [m, n, k], alpha, a, b, beta, c, .. }: Update<Self>) {
                crate::$product(m, k, n, alpha, a.0, a.1, a.2, b.0, b.1, b.2, beta, c.0 as _, c.1, c.2)
            }
        }
    };
}

kernel!(f32, sgemm);
kernel!(f64, dgemm);
