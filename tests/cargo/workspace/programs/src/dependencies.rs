use crate::{POINT, assert_close, check, differences};
use nalgebra::{DMatrix, DVector, Matrix3, UnitQuaternion, Vector3};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};

#[test]
fn functions_and_trait_objects_of_another_crate() {
    check(|x| physics::springs(x) * physics::morse(x[0]).energy(x[2]));
}

#[test]
fn a_request_in_another_crate() {
    let mut forces = [0.0; 6];
    physics::d_springs(&POINT, &mut forces, 1.0);
    assert_close(&forces, &differences(physics::springs, &POINT));
}

#[test]
fn private_state_is_not_duplicated() {
    assert_eq!(enzyme_autodiff::gradient(|x| physics::counted_square(x[0]), &[3.0]), [6.0]);
    assert_eq!(physics::squares_counted(), 1);
}

#[test]
fn c_that_calls_back_into_rust() {
    check(|x| physics::drag(&x.iter().map(|a| a * x[0]).collect::<Vec<_>>()));
    let before = physics::drag_calls();
    enzyme_autodiff::gradient(physics::drag, &POINT);
    assert_eq!(physics::drag_calls(), before + 1);
}

#[test]
fn nalgebra_of_fixed_size() {
    check(|x| {
        let (a, b) = (Vector3::from_column_slice(&x[..3]), Vector3::from_column_slice(&x[3..]));
        let m = a * b.transpose() + Matrix3::identity() * 3.0;
        let turned = UnitQuaternion::from_scaled_axis(a) * b;
        (m.try_inverse().unwrap() * a.cross(&turned)).norm() + m.determinant()
    });
}

#[test]
fn nalgebra_factorises() {
    check(|x| {
        let a = DMatrix::from_row_slice(3, 2, x);
        let gram = &a * a.transpose() + DMatrix::identity(3, 3);
        let b = DVector::from_column_slice(&x[1..4]);
        gram.clone().cholesky().unwrap().solve(&b).dot(&gram.lu().solve(&b).unwrap())
    });
}

#[test]
fn nalgebra_multiplies_large_matrices() {
    check(|x| {
        let a = DMatrix::from_fn(9, 9, |i, j| x[(i + 2 * j) % 6] * x[i % 6]);
        (&a * &a).map(f64::sin).sum()
    });
}

#[test]
fn ndarray_broadcasts_and_slices() {
    check(|x| {
        let a = ArrayView2::from_shape((2, 3), x).unwrap();
        let centred = &a - &a.mean_axis(Axis(0)).unwrap();
        let row = (centred.mapv(f64::exp) * a).sum_axis(Axis(0));
        row.dot(&ArrayView1::from(x).slice(s![..;-2]))
    });
}

#[test]
fn ndarray_multiplies_matrices() {
    let weights = Array2::from_shape_fn((3, 4), |(i, j)| (i + 2 * j) as f64 * 0.1);
    check(|x| {
        let a = ArrayView2::from_shape((2, 3), x).unwrap();
        a.dot(&weights).mapv(f64::tanh).t().dot(&a).sum()
    });
}

#[test]
fn libm_is_known_by_name() {
    check(|x| libm::pow(x[0], x[1]) * libm::log(x[2]) + libm::sqrt(x[3]) * libm::atan2(x[4], x[5]));
}
