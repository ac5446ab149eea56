//! The spread of a star cluster after leapfrog steps under softened gravity, by the stars' initial states and masses.

use std::hint::black_box;

const SOFTENING: f64 = 0.05;
const DT: f64 = 0.002;

type Vector = [f64; 3];

struct Body {
    position: Vector,
    velocity: Vector,
    mass: f64,
}

fn add_scaled(sum: &mut Vector, scale: f64, v: Vector) {
    *sum = [sum[0] + scale * v[0], sum[1] + scale * v[1], sum[2] + scale * v[2]];
}

fn squared_norm([x, y, z]: Vector) -> f64 {
    x * x + y * y + z * z
}

fn drift(bodies: &mut [Body], duration: f64) {
    bodies.iter_mut().for_each(|body| add_scaled(&mut body.position, duration, body.velocity));
}

fn kick(bodies: &mut [Body], duration: f64) {
    for i in 0..bodies.len() {
        let (a, others) = bodies[i..].split_first_mut().unwrap();
        for b in others {
            let apart = std::array::from_fn(|axis| b.position[axis] - a.position[axis]);
            let squared = squared_norm(apart) + SOFTENING * SOFTENING;
            let pull = duration / (squared * squared.sqrt());
            add_scaled(&mut a.velocity, pull * b.mass, apart);
            add_scaled(&mut b.velocity, -pull * a.mass, apart);
        }
    }
}

fn final_spread(initial: &[f64], steps: usize) -> f64 {
    let body =
        |it: &[f64]| Body { position: [it[0], it[1], it[2]], velocity: [it[3], it[4], it[5]], mass: it[6] };
    let mut bodies: Vec<Body> = initial.chunks_exact(7).map(body).collect();
    for _ in 0..steps {
        drift(&mut bodies, DT / 2.0);
        kick(&mut bodies, DT);
        drift(&mut bodies, DT / 2.0);
    }
    bodies.iter().map(|body| body.mass * squared_norm(body.position)).sum()
}

fn main() {
    let (count, steps) = black_box((128, 120));
    let (mut random, mut initial) = (ports::Random::default(), Vec::new());
    for _ in 0..count {
        initial.extend(random.array(3, -1.0, 1.0));
        initial.extend(random.array(3, -0.3, 0.3));
        initial.push(random.uniform(0.5, 1.5) / f64::from(count));
    }
    random.measure(&initial, |initial| final_spread(initial, steps));
}
