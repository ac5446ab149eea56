//! Custom rules.

use crate::solvers::{__enzyme_order, detached};
use crate::{Output, Real, inactive};

/// `value(x)`, with the derivative that `tangent` gives. `value` is not differentiated, and what it captures is constant.
///
/// `tangent(x, y, dx)` gets the input, the value and a direction, and returns the derivative along that direction. It
/// must be linear in `dx`. The one rule serves both modes, and requests that are nested up to four deep.
///
/// ```
/// use enzyme_autodiff::{gradient, with_derivative};
///
/// let from_a_table = |x: &[f64]| x[0].exp();
/// let exp = |x: &[f64]| with_derivative(x, from_a_table, |_, y, dx| y * dx[0]);
/// assert_eq!(gradient(exp, &[0.0]), [1.0]);
/// ```
///
/// # Panics
/// Within a request, if the tangent and the value differ in length.
pub fn with_derivative<T: Real, Y: Output<T>>(
    x: &[T],
    value: impl FnOnce(&[T]) -> Y,
    tangent: impl Fn(&[T], &Y, &[T]) -> Y,
) -> Y {
    let (mut y, order) = (inactive(|| value(x)), __enzyme_order(0));
    if order == 0 {
        return y;
    }
    y.numbers().iter_mut().for_each(|number| *number = detached(*number));
    // The way from a constant copy of the input to the input has no length, and the input's derivative. One step of
    // Euler's or of Runge and Kutta's along it is exact to the order of the method.
    let (start, way): (Vec<T>, Vec<T>) =
        x.iter().map(|&it| (detached(it), T::from(0).__enzyme_attach(it))).unzip();
    let moved = |from: &Y, mut change: Y, share: T| {
        let mut to = from.clone();
        assert_eq!(to.numbers().len(), change.numbers().len(), "the tangent and the value differ in length");
        let pairs = to.numbers().iter_mut().zip(change.numbers());
        pairs.for_each(|(number, change)| *number = number.__enzyme_attach(*number + share * *change));
        to
    };
    let mut slope = tangent(&start, &y, &way);
    if order == 1 {
        return moved(&y, slope, T::from(1));
    }
    assert!(order <= 4, "a rule serves requests that are nested up to four deep");
    let part = |divisor: u8| T::from(1) / T::from(divisor);
    let mut end = moved(&y, slope.clone(), part(6));
    for (share, weight) in [(part(2), part(3)), (part(2), part(3)), (part(1), part(6))] {
        let between: Vec<T> = start.iter().zip(&way).map(|(&start, &way)| start + share * way).collect();
        slope = tangent(&between, &moved(&y, slope, share), &way);
        end = moved(&end, slope.clone(), weight);
    }
    end
}
