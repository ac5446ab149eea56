use crate::{POINT, assert_close, assert_within, check, differences};
use enzyme_autodiff::{Shadow, gradient, hessian, hvp, jacobian, sparse_jacobian, vjp, with_derivative};
use nalgebra::{DMatrix, Vector3};
use ndarray::Array2;

fn chain(x: &[f64]) -> f64 {
    x.windows(2).map(|w| (w[0] * w[1]).sin()).sum()
}

fn stencil(x: &[f64]) -> Vec<f64> {
    x.windows(3).map(|w| w[0] * w[2] - w[1].exp()).collect()
}

#[test]
fn second_derivatives() {
    let (rows, direction) = (hessian(chain, &POINT), [1.0, 0.0, -2.0, 0.5, 0.0, 3.0]);
    let expected: Vec<_> = (0..6).map(|row| differences(|x| gradient(chain, x)[row], &POINT)).collect();
    assert_close(&rows.concat(), &expected.concat());
    let product = expected.iter().map(|row| row.iter().zip(direction).map(|(a, b)| a * b).sum());
    assert_close(&hvp(chain, &POINT, &direction), &product.collect::<Vec<f64>>());
}

#[test]
fn weighted_outputs() {
    let weights = [1.0, -2.0, 0.5, 3.0];
    let (value, slopes) = vjp(stencil, &POINT, &weights);
    assert_close(&value, &stencil(&POINT));
    assert_close(&slopes, &differences(|x| stencil(x).iter().zip(weights).map(|(y, w)| y * w).sum(), &POINT));
}

#[test]
fn dense_and_sparse_jacobians_of_more_inputs_than_lanes() {
    let at: Vec<f64> = (1..=75).map(|i| f64::from(i).sin()).collect();
    let expected: Vec<_> = (0..73).map(|row| differences(|x| stencil(x)[row], &at)).collect();
    assert_close(&jacobian(stencil, &at).concat(), &expected.concat());
    let (entries, mut dense) = (sparse_jacobian(stencil, &at), vec![vec![0.0; 75]; 73]);
    assert_eq!(entries.len(), 3 * 73);
    entries.into_iter().for_each(|(row, column, value)| dense[row][column] = value);
    assert_close(&dense.concat(), &expected.concat());
}

#[test]
fn a_custom_rule_serves_both_modes_and_nested_requests() {
    let by_bits = |x: &[f64]| f64::from_bits(std::hint::black_box((x[0] * x[1]).exp().to_bits() | 1));
    let ruled =
        |x: &[f64]| x[2] * with_derivative(&x[..2], by_bits, |x, y, dx| y * (x[1] * dx[0] + x[0] * dx[1]));
    check(ruled);
    let expected = hessian(|x| x[2] * (x[0] * x[1]).exp(), &POINT);
    assert_within(1e-12, &hessian(ruled, &POINT).concat(), &expected.concat());
}

#[test]
fn a_gradient_has_the_type_of_its_point() {
    #[derive(Shadow)]
    struct Model {
        weights: DMatrix<f64>,
        offset: Vector3<f64>,
        table: Array2<f64>,
    }
    let model = Model {
        weights: DMatrix::from_row_slice(3, 2, &POINT),
        offset: Vector3::new(1.0, 2.0, 3.0),
        table: Array2::from_elem((2, 2), 0.5),
    };
    let loss = |it: &Model| it.weights.norm_squared() + it.offset.product() + it.table.mapv(f64::sin).sum();
    let by = gradient(loss, &model);
    assert_close(by.weights.as_slice(), (&model.weights * 2.0).as_slice());
    assert_close(by.offset.as_slice(), &[6.0, 3.0, 2.0]);
    assert_close(by.table.as_slice().unwrap(), &[0.5f64.cos(); 4]);
}
