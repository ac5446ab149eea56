//! A library for C.

#[unsafe(no_mangle)]
pub extern "C" fn slope(x: f64) -> f64 {
    enzyme_autodiff::gradient(|x| physics::drag(x) + physics::counted_square(x[0]), &[x])[0]
}
