//! Fits a pendulum's stiffness, damping and first angle to observed angles, by Levenberg-Marquardt.
//! The Jacobian goes through the whole simulation. Run it with `cargo enzyme run`.

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DVector, Dyn, OMatrix, Owned, U3, Vector2, Vector3};

const STEP: f64 = 0.01;

/// The angle after every tenth step of the midpoint rule.
fn swing(parameters: &[f64]) -> Vec<f64> {
    let &[stiffness, damping, angle] = parameters else { panic!("a pendulum has three parameters") };
    let rate = |state: Vector2<f64>| Vector2::new(state.y, -stiffness * state.x.sin() - damping * state.y);
    let advance = |state: &Vector2<f64>| Some(state + STEP * rate(state + 0.5 * STEP * rate(*state)));
    std::iter::successors(Some(Vector2::new(angle, 0.0)), advance)
        .step_by(10)
        .take(40)
        .map(|state| state.x)
        .collect()
}

struct Fit {
    parameters: Vector3<f64>,
    observed: DVector<f64>,
}

impl LeastSquaresProblem<f64, Dyn, U3> for Fit {
    type ParameterStorage = Owned<f64, U3>;
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, U3>;

    fn params(&self) -> Vector3<f64> {
        self.parameters
    }

    fn set_params(&mut self, parameters: &Vector3<f64>) {
        self.parameters = *parameters;
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(DVector::from(swing(self.parameters.as_slice())) - &self.observed)
    }

    fn jacobian(&self) -> Option<OMatrix<f64, Dyn, U3>> {
        let rows = enzyme_autodiff::jacobian(swing, self.parameters.as_slice());
        Some(OMatrix::<f64, Dyn, U3>::from_row_slice(&rows.concat()))
    }
}

fn main() {
    let guess = Fit { parameters: Vector3::new(8.0, 1.0, 0.8), observed: swing(&[9.81, 0.3, 1.2]).into() };
    let (Fit { parameters, .. }, report) = LevenbergMarquardt::new().minimize(guess);
    assert!(report.termination.was_successful(), "{report:?}");
    println!("stiffness {:.4}, damping {:.4}, angle {:.4}", parameters.x, parameters.y, parameters.z);
}
