// faer's product of small matrices.

macro_rules! kernel {
    ($real:ty, $product:ident) => {
        impl Kernel for $real {
            unsafe fn run(Update { sizes: [m, n, k], alpha, a, b, beta, c, .. }: Update<Self>) {
                use crate::planless::$product;
                $product(m, n, k, c.0 as _, c.1, c.2, a.0, a.1, a.2, b.0, b.1, b.2, beta, alpha, false, false)
            }
        }
    };
}

kernel!(f32, execute_f32);
kernel!(f64, execute_f64);
