//! A dependency, with C of its own. Its functions are neither generic nor inline, so only its rlib has them.

use enzyme_autodiff::autodiff_reverse;
use std::sync::atomic::{AtomicUsize, Ordering};

static SPRINGS: AtomicUsize = AtomicUsize::new(0);

pub trait Potential {
    fn energy(&self, distance: f64) -> f64;
}

struct Morse(f64);

impl Potential for Morse {
    fn energy(&self, distance: f64) -> f64 {
        self.0 * (1.0 - (1.0 - distance).exp()).powi(2)
    }
}

pub fn morse(depth: f64) -> Box<dyn Potential> {
    Box::new(Morse(depth))
}

/// ```
/// let mut forces = [0.0; 2];
/// assert_eq!(physics::d_springs(&[1.0, 4.0], &mut forces, 1.0), 4.0);
/// assert_eq!(forces, [-4.0, 4.0]);
/// assert_eq!(enzyme_autodiff::gradient(physics::springs, &[1.0, 4.0]), forces);
/// ```
#[inline(never)]
#[autodiff_reverse(d_springs, Duplicated, Active)]
pub fn springs(positions: &[f64]) -> f64 {
    positions.windows(2).map(|pair| (pair[1] - pair[0] - 1.0).powi(2)).sum()
}

#[inline(never)]
pub fn counted_square(x: f64) -> f64 {
    SPRINGS.fetch_add(1, Ordering::Relaxed);
    x * x
}

#[inline(never)]
pub fn squares_counted() -> usize {
    SPRINGS.load(Ordering::Relaxed)
}

mod c {
    unsafe extern "C" {
        pub fn drag(speeds: *const f64, count: usize, profile: extern "C" fn(f64) -> f64) -> f64;
        pub safe fn drag_calls() -> u32;
    }
}

pub use c::drag_calls;

pub fn drag(speeds: &[f64]) -> f64 {
    extern "C" fn profile(speed: f64) -> f64 {
        speed * speed.abs()
    }
    // SAFETY: it reads so many numbers.
    unsafe { c::drag(speeds.as_ptr(), speeds.len(), profile) }
}
