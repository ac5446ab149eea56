//! The log-likelihood of a Gaussian mixture with full covariances, by its weights, means and precision factors.

use std::f64::consts::TAU;
use std::hint::black_box;

fn component_size(dim: usize) -> usize {
    1 + dim + dim * (dim + 1) / 2
}

fn log_sum_exp(values: &[f64]) -> f64 {
    let largest = values[1..].iter().fold(values[0], |largest, &it| if it > largest { it } else { largest });
    largest + values.iter().map(|it| (it - largest).exp()).sum::<f64>().ln()
}

fn squared_distance(offset: &[f64], factor: &[f64], diagonal: &[f64]) -> f64 {
    let whitened = |i: usize| {
        let row = &factor[i * (i + 1) / 2..][..i];
        row.iter().zip(offset).fold(diagonal[i] * offset[i], |sum, (a, b)| sum + a * b)
    };
    (0..offset.len()).map(|i| whitened(i).powi(2)).sum()
}

fn log_likelihood(theta: &[f64], points: &[f64], dim: usize) -> f64 {
    let (size, count) = (component_size(dim), theta.len() / component_size(dim));
    let (mut diagonals, mut offset) = (vec![0.0; count * dim], vec![0.0; dim]);
    let (mut log_scales, mut terms) = (vec![0.0; count], vec![0.0; count]);

    for (k, component) in theta.chunks_exact(size).enumerate() {
        (terms[k], log_scales[k]) = (component[0], component[0]);
        for i in 0..dim {
            let log_diagonal = component[1 + dim + i * (i + 1) / 2 + i];
            diagonals[k * dim + i] = log_diagonal.exp();
            log_scales[k] += log_diagonal;
        }
    }
    let mut total = -((points.len() / dim) as f64) * (log_sum_exp(&terms) + 0.5 * dim as f64 * TAU.ln());

    for point in points.chunks_exact(dim) {
        for (k, term) in terms.iter_mut().enumerate() {
            let (mean, factor) = theta[k * size + 1..][..size - 1].split_at(dim);
            for i in 0..dim {
                offset[i] = point[i] - mean[i];
            }
            *term = log_scales[k] - 0.5 * squared_distance(&offset, factor, &diagonals[k * dim..][..dim]);
        }
        total += log_sum_exp(&terms);
    }
    total
}

fn main() {
    let (points, dim, components) = black_box((2000, 16, 20));
    let mut random = ports::Random::default();
    let samples = random.array(points * dim, -1.0, 1.0);
    let theta = random.array(components * component_size(dim), -0.3, 0.3);
    random.measure(&theta, |theta| log_likelihood(theta, &samples, dim));
}
