use crate::check;
use std::ops::{Add, Mul};

#[derive(Clone, Copy)]
struct Complex<T> {
    re: T,
    im: T,
}

impl<T: Add<Output = T>> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Complex { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Mul for Complex<f64> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Complex { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
    }
}

#[test]
fn generics_and_operators() {
    fn horner<T: Copy + Add<Output = T> + Mul<Output = T>>(
        coefficients: impl Iterator<Item = T>,
        at: T,
    ) -> T {
        coefficients.reduce(|sum, it| sum * at + it).unwrap()
    }
    check(|x| {
        let z = horner(x.chunks(2).map(|it| Complex { re: it[0], im: it[1] }), Complex { re: x[3], im: 0.5 });
        z.re * z.im + horner(x.iter().copied(), x[0])
    });
}

#[test]
fn structs_of_mixed_fields() {
    #[derive(Clone)]
    struct Particle {
        is_fixed: bool,
        name: String,
        position: [f64; 2],
        id: u16,
        trail: Vec<f64>,
    }
    check(|x| {
        let particle = |(id, it): (u16, &[f64])| Particle {
            is_fixed: id == 1,
            name: format!("p{id}"),
            position: [it[0], it[1]],
            id,
            trail: Vec::new(),
        };
        let mut all: Vec<Particle> = (0..).zip(x.chunks(2)).map(particle).collect();
        for it in all.iter_mut().filter(|it| !it.is_fixed) {
            it.trail.push(it.position[0] * it.position[1]);
            it.position[0] = it.position[1].sin();
        }
        let worth = |it: Particle| {
            it.position[0] * f64::from(it.id) + it.trail.iter().sum::<f64>() * it.name.len() as f64
        };
        all.clone().into_iter().map(worth).sum()
    });
}

#[test]
fn enums_with_payloads() {
    #[derive(Clone, Copy)]
    enum Shape {
        Point,
        Circle(f64),
        Rectangle { width: f64, height: f64 },
        Grid(usize, f32),
    }
    check(|x| {
        let shapes = vec![
            Shape::Circle(x[0]),
            Shape::Point,
            Shape::Grid(3, 2.0),
            Shape::Rectangle { width: x[1], height: x[2] },
        ];
        let area = |shape| match shape {
            Shape::Point => 0.0,
            Shape::Circle(radius) => 3.0 * radius * radius,
            Shape::Rectangle { width, height } => width * height,
            Shape::Grid(count, cell) => count as f64 * f64::from(cell) * x[3],
        };
        shapes.repeat(2).into_iter().map(area).sum()
    });
}

#[test]
fn a_tree_of_boxes() {
    enum Term {
        Number(f64),
        Sine(Box<Term>),
        Product(Box<Term>, Box<Term>),
    }
    fn build(x: &[f64]) -> Term {
        match x {
            [only] => Term::Number(*only),
            _ => {
                let (left, right) = x.split_at(x.len() / 2);
                Term::Product(Box::new(build(left)), Box::new(Term::Sine(Box::new(build(right)))))
            }
        }
    }
    fn value(term: &Term) -> f64 {
        match term {
            Term::Number(number) => *number,
            Term::Sine(inner) => value(inner).sin(),
            Term::Product(left, right) => value(left) * value(right),
        }
    }
    check(|x| value(&build(x)));
}

#[test]
fn a_payload_that_is_a_float_or_a_reference() {
    #[derive(Clone, Copy)]
    enum Operand<'a> {
        Number(f64),
        Place(&'a f64),
    }
    check(|x| {
        let all = vec![Operand::Place(&x[1]), Operand::Number(x[2]), Operand::Place(&x[3])];
        let (mut kept, mut sum) = (Vec::new(), 0.0);
        for (a, other) in x.iter().zip(all.iter().cycle()) {
            let operand = if *a > 1.0 { Operand::Number(a * a) } else { *other };
            if let Operand::Number(number) = operand {
                sum += number;
            }
            kept.push(operand);
        }
        kept.into_iter().map(|(Operand::Number(number) | Operand::Place(&number))| number.sin() * sum).sum()
    });
}

#[test]
fn a_number_that_equals_a_constant_still_varies() {
    let f = |x: &[f64]| if x[0].partial_cmp(&3.0) == Some(std::cmp::Ordering::Equal) { x[0] } else { x[1] };
    assert_eq!(enzyme_autodiff::gradient(f, &[3.0, 1.0]), [1.0, 0.0]);
    let g = |x: &[f64]| if x[0] <= 3.0 && 3.0 <= x[0] { x[0] } else { x[1] };
    assert_eq!(enzyme_autodiff::gradient(g, &[3.0, 1.0]), [1.0, 0.0]);
}

#[test]
fn options_and_results() {
    fn root(a: f64) -> Result<f64, String> {
        if a < 0.0 { Err("negative".into()) } else { Ok(a.sqrt()) }
    }
    fn mean(a: f64, b: f64) -> Result<f64, String> {
        Ok(root(a)? * root(b)?)
    }
    check(|x| {
        let found = x.iter().copied().find(|a| *a > 1.0).map_or(0.0, f64::ln);
        let all: Result<Vec<f64>, String> = x[2..4].iter().map(|&a| root(a)).collect();
        found + all.unwrap()[1] + x.windows(2).map(|it| mean(it[0], it[1]).unwrap_or(it[0])).sum::<f64>()
    });
}

trait Layer {
    fn apply(&self, input: f64) -> f64;
}

struct Affine(f64, f64);
struct Mixture(Vec<f64>);

impl Layer for Affine {
    fn apply(&self, input: f64) -> f64 {
        self.0 * input + self.1
    }
}

impl Layer for Mixture {
    fn apply(&self, input: f64) -> f64 {
        self.0.iter().map(|weight| (weight * input).tanh()).sum()
    }
}

#[test]
fn trait_objects_made_within() {
    check(|x| {
        let layers: Vec<Box<dyn Layer>> =
            vec![Box::new(Affine(x[0], x[1])), Box::new(Mixture(x[2..5].to_vec()))];
        layers.iter().fold(x[5], |signal, layer| layer.apply(signal))
    });
}

#[test]
fn trait_objects_made_outside() {
    let layers: [&dyn Layer; 2] = [&Mixture(vec![0.5, 0.2]), &Affine(2.0, 1.0)];
    check(|x| layers.iter().zip(x).map(|(layer, a)| layer.apply(*a)).product());
}

#[test]
fn boxed_closures_and_function_pointers() {
    let pointers: Vec<fn(f64) -> f64> = vec![f64::sin, |a| a * a];
    check(|x| {
        let (a, weights) = (x[0], x[1..3].to_vec());
        let steps: [Box<dyn Fn(f64) -> f64>; 2] =
            [Box::new(move |t| t * a), Box::new(move |t| t * weights[0] + weights[1])];
        steps.iter().zip(&pointers).fold(x[4], |t, (step, pointer)| pointer(step(t)))
    });
}

#[test]
fn a_boxed_iterator() {
    check(|x| {
        let terms: Box<dyn Iterator<Item = f64>> = match x[0] > 0.0 {
            true => Box::new(x.iter().map(|a| a * x[1])),
            false => Box::new(std::iter::once(x[2])),
        };
        terms.map(f64::exp).sum()
    });
}

#[test]
fn a_thread_local_scratch_value() {
    thread_local!(static LAST: std::cell::Cell<f64> = const { std::cell::Cell::new(0.0) });
    check(|x| {
        LAST.set(x[0] * x[1]);
        x.iter().map(|a| LAST.replace(a.sin()) * a).sum()
    });
}
