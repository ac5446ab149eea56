//! What `bench/common.h` and `harness.h` are to the C programs. The runner compares the twins' derivatives.

use std::hint::black_box;
use std::time::Instant;

const REPEATS: usize = 5;

/// The same sequence of pseudo-random numbers as in C.
pub struct Random(u64);

impl Default for Random {
    fn default() -> Random {
        Random(1)
    }
}

impl Random {
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        low + (high - low) * ((self.0 >> 11) as f64 / (1_u64 << 53) as f64)
    }

    pub fn array(&mut self, count: usize, low: f64, high: f64) -> Vec<f64> {
        (0..count).map(|_| self.uniform(low, high)).collect()
    }

    /// Times the objective or its gradient, as the command line says.
    pub fn measure(mut self, x: &[f64], objective: impl Fn(&[f64]) -> f64) {
        let wants_gradient = std::env::args().nth(1).expect("usage: PROGRAM primal|gradient") == "gradient";
        let mut gradient = Vec::new();
        let time = |_| {
            let (start, objective) = (Instant::now(), black_box(&objective));
            match wants_gradient {
                true => gradient = enzyme_autodiff::gradient(objective, black_box(x)),
                false => _ = black_box(objective(black_box(x))),
            }
            start.elapsed().as_secs_f64() * 1e3
        };
        let times: Vec<f64> = (0..=REPEATS).map(time).collect();
        println!("fastest_ms {:.4}", times[1..].iter().copied().fold(f64::INFINITY, f64::min));
        println!("derivative {}", gradient.iter().map(|it| it * self.uniform(-1.0, 1.0)).sum::<f64>());
    }
}
