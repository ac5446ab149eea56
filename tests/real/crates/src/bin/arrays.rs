use crates::check;
use nalgebra::DMatrix;
use ndarray::{ArrayD, ArrayView2, IxDyn};

fn main() {
    let square = |x: &[f64]| DMatrix::from_column_slice(x.len().isqrt(), x.len().isqrt(), x);
    check("nalgebra: product of 128 rows", 128 * 128, |x| (square(x) * square(x)).norm_squared());
    check("nalgebra: SVD", 400, |x| square(x).svd(false, false).singular_values.sum());
    check("nalgebra: Cholesky", 1600, |x| {
        (square(x) + DMatrix::identity(40, 40) * 30.0).cholesky().unwrap().l().sum()
    });
    check("ndarray: product of 128 rows", 128 * 128, |x| {
        let a = ArrayView2::from_shape((128, 128), x).unwrap();
        a.dot(&a).fold(0.0, |sum, it| sum + it * it)
    });
    check("ndarray: `ArrayD`", 32 * 32 * 32, |x| {
        let a = ArrayD::from_shape_vec(IxDyn(&[32, 32, 32]), x.to_vec()).unwrap();
        (&a * &a.t() + &a).sum()
    });
}
