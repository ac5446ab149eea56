//! The cross-entropy of a classifier with two hidden layers of rectifiers, on a whole batch at once, by its weights.

use std::hint::black_box;

/// `input` has rows of `depth` numbers, and the result has rows of `columns`.
fn layer(input: &[f64], weights: &[f64], depth: usize, columns: usize) -> Vec<f64> {
    let (weights, bias) = weights[..(depth + 1) * columns].split_at(depth * columns);
    let mut output = vec![0.0; input.len() / depth * columns];
    for (sums, row) in output.chunks_exact_mut(columns).zip(input.chunks_exact(depth)) {
        sums.copy_from_slice(bias);
        for (signal, weights) in row.iter().zip(weights.chunks_exact(columns)) {
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += signal * weight);
        }
    }
    output
}

fn rectify(mut values: Vec<f64>) -> Vec<f64> {
    values.iter_mut().for_each(|it| *it = if *it > 0.0 { *it } else { 0.0 });
    values
}

fn loss(weights: &[f64], inputs: &[f64], labels: &[usize], width: usize, classes: usize) -> f64 {
    let first = rectify(layer(inputs, weights, width, width));
    let second = rectify(layer(&first, &weights[(width + 1) * width..], width, width));
    let scores = layer(&second, &weights[2 * (width + 1) * width..], width, classes);
    let entropy =
        |(row, &label): (&[f64], &usize)| row.iter().map(|it| it.exp()).sum::<f64>().ln() - row[label];
    scores.chunks_exact(classes).zip(labels).map(entropy).sum::<f64>() / labels.len() as f64
}

fn main() {
    let (batch, width, classes) = black_box((1024, 96, 16));
    let mut random = ports::Random::default();
    let images = random.array(batch * width, -1.0, 1.0);
    let answers: Vec<usize> = (0..batch).map(|_| random.uniform(0.0, classes as f64) as usize).collect();
    let weights = random.array((width + 1) * (2 * width + classes), -0.2, 0.2);
    random.measure(&weights, |weights| loss(weights, &images, &answers, width, classes));
}
