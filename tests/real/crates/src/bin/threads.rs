use rayon::prelude::*;

fn swing(start: f64) -> f64 {
    let (mut angle, mut speed) = (start, 0.0);
    for _ in 0..100 {
        speed -= 0.01 * angle.sin();
        angle += 0.01 * speed;
    }
    angle * speed
}

fn main() {
    crates::check("rayon: `par_iter().sum()`", 10_000, |x| x.par_iter().copied().map(swing).sum());
}
