use crates::check;
use ode_solvers::{Dopri5, System, Vector2};

struct Predators<'r>(&'r [f64]);

impl System<f64, Vector2<f64>> for Predators<'_> {
    fn system(&self, _: f64, y: &Vector2<f64>, dy: &mut Vector2<f64>) {
        let (rates, meetings) = (self.0, y[0] * y[1]);
        *dy = Vector2::new(rates[0] * y[0] - rates[1] * meetings, rates[2] * meetings - rates[3] * y[1]);
    }
}

fn main() {
    check("ode_solvers: Dormand and Prince", 4, |x| {
        let mut solver = Dopri5::new(Predators(x), 0.0, 20.0, 0.5, Vector2::new(2.0, 1.0), 1e-11, 1e-11);
        solver.integrate().unwrap();
        solver.y_out().iter().map(|y| y[0] * y[1]).sum()
    });
    check("gauss-quad", 3, |x| {
        let rule = gauss_quad::GaussLegendre::new(200).unwrap();
        rule.integrate(x[0], 1.0 + x[1], |t| (x[2] * t * t).sin())
    });
    check("sprs: assembly and products", 3000, |x| {
        let (size, mut entries) = (x.len() / 3, sprs::TriMat::new((x.len() / 3, x.len() / 3)));
        x.iter().enumerate().for_each(|(i, &value)| entries.add_triplet(i / 3, i * i % size, value));
        let matrix: sprs::CsMat<f64> = entries.to_csr();
        (&matrix * &matrix).data().iter().map(|it| it * it).sum()
    });
}
