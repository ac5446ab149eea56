use crate::{POINT, assert_close, assert_within, check, differences};
use enzyme_autodiff::{gradient, inactive, jacobian, jvp};

#[test]
fn indexing() {
    check(|x| {
        let mut sum = 0.0;
        for i in 0..x.len() - 1 {
            sum += 100.0 * (x[i + 1] - x[i] * x[i]).powi(2) + (1.0 - x[i]).powi(2);
        }
        sum
    });
}

#[test]
fn iterator_chains() {
    check(|x| {
        let pairs = x.iter().zip(x.iter().rev().skip(1)).enumerate();
        let first: f64 = pairs.filter(|(i, _)| i % 3 != 1).map(|(i, (a, b))| a * b * i as f64).sum();
        let running = x.iter().scan(1.0, |product, a| {
            *product *= a;
            Some(*product)
        });
        first
            + running
                .chain(x.iter().copied().step_by(2))
                .take_while(|a| a.abs() < 50.0)
                .fold(0.0, |sum, a| sum * 0.5 + a.sin())
    });
}

#[test]
fn windows_chunks_and_extremes() {
    check(|x| {
        let bends: f64 = x.windows(3).map(|w| (w[0] - 2.0 * w[1] + w[2]).powi(2)).product();
        let largest =
            x.chunks(4).flat_map(|chunk| chunk.iter().map(move |a| a * chunk[0])).fold(f64::MIN, f64::max);
        bends + largest * x.iter().copied().min_by(f64::total_cmp).unwrap()
    });
}

#[test]
fn methods_of_floats() {
    check(|x| {
        let &[a, b, c, d, e, f] = x else { panic!("six are needed") };
        let (sine, cosine) = b.sin_cos();
        a.sqrt() * c.ln()
            + a.powf(f)
            + d.tan() * e.tanh()
            + b.atan2(c)
            + a.hypot(e)
            + c.cbrt()
            + d.exp_m1() * sine
            + d.asin() * e.acos()
            + b.asinh()
            + f.log10() * cosine
            + a.mul_add(b, c)
            + e.clamp(-1.0, 1.0).recip()
            + c.rem_euclid(a + 0.1)
            + f.fract() * b.signum()
            + d.to_degrees()
            + a.exp2().min(f)
            + e.copysign(a)
    });
}

#[test]
fn arrays_by_value() {
    fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
        std::array::from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
    }
    check(|x| {
        let (mut a, mut b): ([f64; 3], [f64; 3]) = (x[..3].try_into().unwrap(), x[3..].try_into().unwrap());
        std::mem::swap(&mut a, &mut b);
        cross(a, b.map(f64::exp)).into_iter().map(|it| it * it).sum()
    });
}

#[test]
fn single_precision() {
    fn turn(p: [f32; 2], angle: f32) -> [f32; 2] {
        [p[0] * angle.cos() - p[1] * angle.sin(), p[0] * angle.sin() + p[1] * angle.cos()]
    }
    let single = |x: &[f32]| {
        let points: Vec<[f32; 2]> = x.chunks(3).map(|it| turn([it[0], it[1]], it[2])).collect();
        points[0][0] * points[1][1] + (f64::from(x[0]).exp() as f32)
    };
    let double = |x: &[f64]| {
        (x[0] * x[2].cos() - x[1] * x[2].sin()) * (x[3] * x[5].sin() + x[4] * x[5].cos()) + x[0].exp()
    };
    let found: Vec<f64> = gradient(single, &POINT.map(|it| it as f32)).into_iter().map(f64::from).collect();
    assert_within(1e-5, &found, &differences(double, &POINT));
}

#[test]
fn what_is_captured_is_constant() {
    let (data, mut runs) = (POINT.to_vec(), 0);
    let product = |x: &[f64]| {
        runs += 1;
        x.iter().zip(&data).map(|(a, b)| a * b).sum()
    };
    assert_eq!(gradient(product, &data), data);
    assert_eq!(runs, 1);
    assert_eq!(
        gradient(move |x| data.into_iter().map(|it| it * x[0]).sum(), &[2.0]),
        [POINT.iter().sum::<f64>()]
    );
}

#[test]
fn a_pointer_that_is_sometimes_constant() {
    let fixed = vec![3.0; 6];
    check(|x| (0..6).map(|i| if x[i] > 0.5 { &fixed[..] } else { x }).map(|it| it[1] * it[2]).sum());
}

#[test]
fn jacobians_of_vectors_and_arrays() {
    let f = |x: &[f64]| vec![x[0] * x[1], 4.0, x[2].sin(), x[5]];
    for (index, row) in jacobian(f, &POINT).iter().enumerate() {
        match index {
            1 => assert_eq!(row, &[0.0; 6]),
            _ => assert_close(row, &differences(|x| f(x)[index], &POINT)),
        }
    }
    assert_eq!(jacobian(|x| [x[1], x[0] * x[1]], &[2.0, 3.0]), [[0.0, 1.0], [3.0, 2.0]]);
    assert_eq!(jacobian(|x: &[f32]| x.to_vec(), &[2.0, 3.0]), [[1.0, 0.0], [0.0, 1.0]]);
}

#[test]
fn a_hessian_is_the_jacobian_of_a_gradient() {
    let hessian = jacobian(|x: &[f64]| gradient(|x| x[0] * x[0] * x[1] + x[1].powi(3), x), &[2.0, 3.0]);
    assert_eq!(hessian, [[6.0, 4.0], [4.0, 18.0]]);
}

#[test]
fn second_derivatives_through_loops_and_the_heap() {
    let f = |x: &[f64]| {
        let squares: Vec<f64> = x.iter().map(|a| a * a).collect();
        squares.iter().zip(x).fold(1.0, |state, (a, b)| (state * a).sin() + b)
    };
    check(|x| gradient(f, x).iter().map(|it| it * it).sum());
}

#[test]
fn empty_slices_and_a_point_that_is_its_own_direction() {
    let f = |x: &[f64]| x.iter().map(|a| a * a).sum::<f64>();
    assert_eq!(gradient(f, &Vec::new()), []);
    let x = [1.0, 2.0];
    assert_eq!(jvp(f, &x, &x), (5.0, 10.0));
}

#[test]
fn inactive_code_is_constant() {
    assert_eq!(gradient(|x| x[0] * inactive(|| x[0] * x[1]), &[2.0, 3.0]), [6.0, 0.0]);
}

#[test]
fn printing_and_black_boxes() {
    check(|x| {
        let y = std::hint::black_box(x[0] * x[1]);
        let text = format!("{y:.1} {:?}", &x[..1]);
        println!("{text}");
        y * y * text.find(' ').unwrap() as f64 * "1.5".parse::<f64>().unwrap()
    });
}
