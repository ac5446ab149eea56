use crates::check;
use faer::prelude::*;

fn main() {
    check("faer: product of 128 rows", 128 * 128, |x| {
        let a = MatRef::from_column_major_slice(x, 128, 128);
        (a * a).squared_norm_l2()
    });
    check("faer: LU", 64 * 64, |x| {
        let a = MatRef::from_column_major_slice(x, 64, 64) + Mat::<f64>::identity(64, 64) * 3.0;
        a.partial_piv_lu().solve(Mat::<f64>::ones(64, 1)).squared_norm_l2()
    });
}
