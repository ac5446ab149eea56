use crates::{check, check_by_step};
use rand::{SeedableRng, rngs::SmallRng};
use rand_distr::{Distribution, LogNormal, Normal};
use statrs::distribution::{Continuous, ContinuousCDF, Gamma};

fn main() {
    check("libm", 1000, |x| x.iter().map(|&it| libm::pow(it, 1.5) + libm::log(it) * libm::sqrt(it)).sum());
    check_by_step("glam: `slerp` of `f32`", 800, 3e-3, |x| {
        let turn =
            |it: &[f64]| glam::DQuat::from_xyzw(it[0], it[1], it[2], it[3] - 1.0).as_quat().normalize();
        x.chunks(8).map(|it| f64::from(turn(it).slerp(turn(&it[4..]).inverse(), 0.3).x)).sum()
    });
    check("rand_distr", 4, |x| {
        let (normal, skewed) = (Normal::new(x[0], x[1]).unwrap(), LogNormal::new(x[2], x[3]).unwrap());
        let mut random = SmallRng::seed_from_u64(1);
        (0..10_000).map(|_| normal.sample(&mut random) * skewed.sample(&mut random)).sum()
    });
    check("statrs", 300, |x| {
        let score = |it: &[f64]| Gamma::new(it[0] + 1.0, it[1]).map(|law| law.ln_pdf(it[2]) + law.cdf(it[2]));
        x.chunks(3).map(|it| score(it).unwrap()).sum()
    });
}
