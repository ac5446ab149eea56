use crates::check;
use rustfft::{FftPlanner, num_complex::Complex};

fn main() {
    let magnitudes = |spectrum: &[Complex<f64>]| spectrum.iter().map(|z| z.norm_sqr().sqrt()).sum();
    check("rustfft, with its planner", 1024, |x| {
        let mut signal: Vec<_> = x.iter().map(Complex::from).collect();
        FftPlanner::new().plan_fft_forward(x.len()).process(&mut signal);
        magnitudes(&signal)
    });
    let plan = realfft::RealFftPlanner::new().plan_fft_forward(1000);
    check("realfft, with a plan made beforehand", 1000, |x| {
        let mut spectrum = plan.make_output_vec();
        plan.process(&mut x.to_vec(), &mut spectrum).unwrap();
        magnitudes(&spectrum)
    });
}
