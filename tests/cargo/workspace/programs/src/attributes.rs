use crate::{POINT, assert_close, differences};
use enzyme_autodiff::{Shadow, autodiff_forward, autodiff_reverse};

#[autodiff_reverse(d_misfit, Duplicated, Const, Active, Active)]
#[autodiff_reverse(d_misfit_only, Duplicated, Const, Const, ActiveOnly)]
#[autodiff_forward(t_misfit, Dual, Const, Dual, Dual)]
#[autodiff_forward(t_misfit_only, Const, Const, Dual, DualOnly)]
fn misfit(x: &[f64], target: &[f64], scale: f64) -> f64 {
    x.iter().zip(target).map(|(a, b)| (scale * a - b).powi(2)).sum()
}

#[test]
fn each_activity() {
    let (x, target, mut dx) = ([1.0, 2.0], [1.0, 1.0], [10.0, 20.0]);
    assert_eq!(d_misfit(&x, &mut dx, &target, 2.0, 1.0), (10.0, 14.0));
    assert_eq!(dx, [14.0, 32.0]);
    d_misfit_only(&x, &mut dx, &target, 2.0, -0.5);
    assert_eq!(dx, [12.0, 26.0]);
    assert_eq!(t_misfit(&x, &[1.0, 0.0], &target, 2.0, 1.0), (10.0, 18.0));
    assert_eq!(t_misfit(&x, &x, &target, 2.0, 0.0), (10.0, 28.0));
    assert_eq!(t_misfit_only(&x, &target, 2.0, 1.0), 14.0);
}

#[test]
#[should_panic(expected = "`x` and its shadow differ in a length")]
fn a_shadow_of_the_wrong_length() {
    d_misfit(&[1.0, 2.0], &mut [0.0], &[1.0, 1.0], 2.0, 1.0);
}

#[autodiff_reverse(d_square, Duplicated, Duplicated, Const)]
#[autodiff_forward(t_square, Dual, Dual, Const)]
fn square(input: &[f32], output: &mut [f32]) -> usize {
    output.iter_mut().zip(input).map(|(to, from)| *to = from * from).count()
}

#[test]
fn outputs_in_memory() {
    let (x, mut dx, mut y, mut dy) = ([2.0, 3.0], [0.0; 2], [0.0; 2], [1.0, 10.0]);
    assert_eq!(d_square(&x, &mut dx, &mut y, &mut dy), 2);
    assert_eq!([y, dx, dy], [[4.0, 9.0], [4.0, 60.0], [0.0; 2]]);
    assert_eq!(t_square(&x, &[1.0, 2.0], &mut y, &mut dy), 2);
    assert_eq!(dy, [4.0, 12.0]);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Shadow)]
struct Body {
    mass: f32,
    id: u8,
    position: [f64; 2],
}

#[autodiff_reverse(d_copy, Duplicated, Duplicated)]
fn copy<T: Copy + Shadow>(from: &[T], to: &mut [T]) {
    to.copy_from_slice(from);
}

/// Nothing but debug information says which of these bytes are floats.
#[test]
fn a_bare_copy_of_records() {
    let (body, seed) =
        (Body { mass: 1.0, id: 7, position: [2.0, 3.0] }, Body { mass: 4.0, id: 0, position: [5.0, 6.0] });
    let (mut to, mut adjoints) = ([Body::default(); 3], [seed; 3]);
    d_copy(&[body; 3], &mut adjoints, &mut to, &mut [seed; 3]);
    assert_eq!((to, adjoints), ([body; 3], [Body { mass: 8.0, id: 0, position: [10.0, 12.0] }; 3]));
}

#[autodiff_reverse(d_moment, Active, Active)]
fn moment(body: Body) -> (f64, f64) {
    (f64::from(body.mass) * body.position[0], body.position[1].powi(2))
}

#[test]
fn records_by_value() {
    let (value, gradient) = d_moment(Body { mass: 2.0, id: 1, position: [3.0, 4.0] }, (1.0, 10.0));
    assert_eq!((value, gradient), ((6.0, 16.0), Body { mass: 3.0, id: 0, position: [2.0, 80.0] }));
}

#[derive(Clone, Shadow)]
enum Bias {
    None,
    Shared(f64),
}

#[derive(Clone, Shadow)]
struct Network {
    rows: Vec<Vec<f64>>,
    bias: Bias,
    gain: Box<f64>,
}

impl Network {
    fn of(x: &[f64]) -> Network {
        Network {
            rows: x[..4].chunks(2).map(Vec::from).collect(),
            bias: Bias::Shared(x[4]),
            gain: Box::new(x[5]),
        }
    }

    fn bias(&self) -> f64 {
        if let Bias::Shared(bias) = self.bias { bias } else { 0.0 }
    }

    #[autodiff_reverse(d_output, Duplicated, Const, Active)]
    #[autodiff_forward(t_output, Dual, Const, DualOnly)]
    fn output(&self, input: [f64; 2]) -> f64 {
        self.rows
            .iter()
            .map(|row| (row[0] * input[0] + row[1] * input[1] + self.bias()).tanh() * *self.gain)
            .sum()
    }
}

#[test]
fn a_method_of_a_struct_that_owns_its_numbers() {
    let (network, mut shadow) = (Network::of(&POINT), Network::of(&[0.0; 6]));
    let expected = differences(|x| Network::of(x).output([0.3, 0.2]), &POINT);
    network.d_output(&mut shadow, [0.3, 0.2], 1.0);
    assert_close(&[shadow.rows.concat(), vec![shadow.bias(), *shadow.gain]].concat(), &expected);
    assert_close(&[network.t_output(&Network::of(&[1.0; 6]), [0.3, 0.2])], &[expected.iter().sum()]);
}

#[test]
fn a_shadow_of_another_shape_deep_within() {
    let spoilers: [fn(&mut Network); 2] = [|it| it.rows[1].truncate(1), |it| it.bias = Bias::None];
    for spoil in spoilers {
        let mut shadow = Network::of(&[0.0; 6]);
        spoil(&mut shadow);
        assert!(
            std::panic::catch_unwind(move || Network::of(&POINT).d_output(&mut shadow, [0.3, 0.2], 1.0))
                .is_err()
        );
    }
}
