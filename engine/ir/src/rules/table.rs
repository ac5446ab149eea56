//! The rows. Irrational constants are computed (`log(2)`), so that they are exact at every width.
//! A factor that the partials have in common may follow them, where their products with it could overflow.
//!
//! Both sides of a `pick` are computed, so the side that is not chosen must raise no flag. Where a function has a kink,
//! its first argument counts as the larger: as above zero, and as above the second.

use super::term::Term;
use super::{Partial, Rule};
use std::f64::consts::{FRAC_2_SQRT_PI, PI, TAU};

macro_rules! rules {
    (@integer) => { false };
    (@integer int) => { true };
    ($($name:ident($($arg:ident $(: $int:ident)?),+) -> $result:ident
        => [$($partial:expr),+] $(* ($common:expr))?, [$([$($sample:expr),+]),*];)+) => {
        /// A function with a row in the table.
        #[allow(non_camel_case_types, reason = "the names are those of C and LLVM")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum Math { $($name),+ }

        impl Math {
            pub const ALL: &[Math] = &[$(Math::$name),+];

            #[allow(unused_variables, reason = "a row names its arguments and result whether it needs them or not")]
            pub fn rule(self) -> &'static Rule {
                match self {$(
                    Math::$name => &Rule {
                        name: stringify!($name),
                        integers: &[$(rules!(@integer $($int)?)),+],
                        samples: &[$(&[$($sample),+]),*],
                        partial: |index, args, $result| {
                            let &[$($arg),+] = args else { unreachable!("the lifter checks the arity") };
                            let partials: &[&dyn Fn() -> Partial] = &[$(&|| Partial::from($partial),)+ $(&|| Partial::from($common))?];
                            partials.get(index).map_or(Partial::Constant(1.0), |partial| partial())
                        },
                    },
                )+}
            }

            /// For each argument, whether its partial is anything but a plain zero.
            pub(super) fn slopes(self) -> &'static [bool] {
                match self {
                    $(Math::$name => const { &[$(!matches!(stringify!($partial).as_bytes(), b"0.0")),+] },)+
                }
            }
        }

        $(
            #[allow(dead_code, reason = "any row may use any other")]
            fn $name<'e>($($arg: Term<'e>),+) -> Term<'e> {
                Term::apply(Math::$name, &[$($arg),+])
            }
        )+
    };
}

rules! {
    // function                one partial per argument                          checked at
    fadd(x, y) -> r         => [1.0, 1.0],                                       [[0.5, -2.0]];
    fsub(x, y) -> r         => [1.0, -1.0],                                      [[0.5, -2.0]];
    fmul(x, y) -> r         => [y, x],                                           [[0.5, -2.0], [0.0, 3.0]];
    fdiv(x, y) -> r         => [1.0, -r] * (1.0 / y),                            [[0.5, -2.0], [0.0, 3.0]];
    fneg(x) -> r            => [-1.0],                                           [[0.5]];
    fma(x, y, z) -> r       => [y, x, 1.0],                                      [[0.5, -2.0, 0.25]];
    fmuladd(x, y, z) -> r   => [y, x, 1.0],                                      [[0.5, -2.0, 0.25]];

    sqrt(x) -> r            => [x.equals(0.0).pick(0.0, 0.5 / r.above_zero())],  [[0.3], [4.0]];
    cbrt(x) -> r            => [1.0 / (3.0 * r * r)],                            [[-2.0], [0.6]];
    hypot(x, y) -> r        => [share(x, r), share(y, r)],                       [[3.0, 4.0], [-0.5, 2.0]];
    pow(x, y) -> r          => [by_base(x, y), by_exponent(x, r)],               [[1.5, 2.5], [0.7, -1.0], [2.0, 0.0]];
    powi(x, n: int) -> r    => [times(n.real(), powi(x, n.step(-1))), 0.0],      [[-1.5, 3.0], [0.0, 0.0], [0.5, -2.0]];

    exp(x) -> r             => [r],                                              [[-2.0], [1.3]];
    exp2(x) -> r            => [r * log(x.number(2.0))],                         [[-2.0], [1.3]];
    exp10(x) -> r           => [r * log(x.number(10.0))],                        [[-1.0], [0.3]];
    expm1(x) -> r           => [exp(x)],                                         [[-2.0], [0.0], [1.3]];
    log(x) -> r             => [1.0 / x],                                        [[0.4], [3.0]];
    log2(x) -> r            => [1.0 / (x * log(x.number(2.0)))],                 [[0.4], [3.0]];
    log10(x) -> r           => [1.0 / (x * log(x.number(10.0)))],                [[0.4], [3.0]];
    log1p(x) -> r           => [1.0 / (1.0 + x)],                                [[-0.4], [0.0], [3.0]];

    sin(x) -> r             => [cos(x)],                                         [[-2.0], [0.0], [0.7]];
    cos(x) -> r             => [-sin(x)],                                        [[-2.0], [0.0], [0.7]];
    tan(x) -> r             => [1.0 + r * r],                                    [[-0.9], [0.0], [0.7]];
    asin(x) -> r            => [1.0 / sqrt((1.0 - x) * (1.0 + x))],              [[-0.6], [0.2]];
    acos(x) -> r            => [-1.0 / sqrt((1.0 - x) * (1.0 + x))],             [[-0.6], [0.2]];
    atan(x) -> r            => [1.0 / (1.0 + x * x)],                            [[-2.0], [0.2]];
    atan2(y, x) -> r        => [over_square(x, y), -over_square(y, x)],          [[3.0, 4.0], [-0.5, -2.0], [1.0, 0.0]];
    sinh(x) -> r            => [cosh(x)],                                        [[-2.0], [0.3]];
    cosh(x) -> r            => [sinh(x)],                                        [[-2.0], [0.3]];
    tanh(x) -> r            => [sech_squared(x)],                                [[-2.0], [0.0], [0.3]];
    asinh(x) -> r           => [1.0 / hypot(x, x.number(1.0))],                  [[-2.0], [0.3]];
    acosh(x) -> r           => [1.0 / (sqrt(x - 1.0) * sqrt(x + 1.0))],          [[1.5], [4.0]];
    atanh(x) -> r           => [1.0 / ((1.0 - x) * (1.0 + x))],                  [[-0.6], [0.2]];

    erf(x) -> r             => [bell(x)],                                        [[-1.2], [0.0], [0.4]];
    erfc(x) -> r            => [-bell(x)],                                       [[-1.2], [0.0], [0.4]];
    tgamma(x) -> r          => [r * polygamma(x.int(0), x)],                     [[-1.5], [0.8], [3.5]];
    lgamma(x) -> r          => [polygamma(x.int(0), x)],                         [[-1.5], [0.8], [25.0]];
    polygamma(n: int, x) -> r => [0.0, polygamma(n.step(1), x)],                 [[0.0, 0.8], [0.0, -1.4], [1.0, 2.5]];
    j0(x) -> r              => [-j1(x)],                                         [[-2.0], [0.0], [1.3]];
    j1(x) -> r              => [0.5 * (j0(x) - jn(x.int(2), x))],                [[-2.0], [0.0], [1.3]];
    jn(n: int, x) -> r      => [0.0, 0.5 * (jn(n.step(-1), x) - jn(n.step(1), x))], [[3.0, 2.0], [0.0, 1.3], [-2.0, 0.5]];
    y0(x) -> r              => [-y1(x)],                                         [[0.9], [4.0]];
    y1(x) -> r              => [y0(x) - r / x],                                  [[0.9], [4.0]];
    yn(n: int, x) -> r      => [0.0, 0.5 * (yn(n.step(-1), x) - yn(n.step(1), x))], [[3.0, 3.0], [0.0, 1.3]];

    fabs(x) -> r            => [x.below(0.0).pick(-1.0, 1.0)],                   [[-2.0], [0.3]];
    copysign(x, y) -> r     => [by_magnitude(x, y), 0.0],                        [[-2.0, 1.0], [0.3, -1.0], [-0.5, -1.0]];
    fdim(x, y) -> r         => [y.below(x), y.below(x).pick(-1.0, 0.0)],         [[2.0, 0.5], [0.5, 2.0]];
    fmax(x, y) -> r         => [r.equals(x), r.differs(x)],                      [[2.0, 0.5], [-0.5, 2.0]];
    fmin(x, y) -> r         => [r.differs(y), r.equals(y)],                      [[2.0, 0.5], [-0.5, 2.0]];
    fmaximum(x, y) -> r     => [r.equals(x), r.differs(x)],                      [[2.0, 0.5], [-0.5, 2.0]];
    fminimum(x, y) -> r     => [r.differs(y), r.equals(y)],                      [[2.0, 0.5], [-0.5, 2.0]];
    fmaximum_num(x, y) -> r => [r.equals(x), r.differs(x)],                      [[2.0, 0.5], [-0.5, 2.0]];
    fminimum_num(x, y) -> r => [r.differs(y), r.equals(y)],                      [[2.0, 0.5], [-0.5, 2.0]];
    fmaxmag(x, y) -> r      => [r.equals(x), r.differs(x)],                      [[-2.0, 0.5], [-0.5, 2.0]];
    fminmag(x, y) -> r      => [r.differs(y), r.equals(y)],                      [[-2.0, 0.5], [-0.5, 2.0]];

    fmod(x, y) -> r         => [1.0, -round((x - r) / y)],                       [[5.5, 2.0], [-5.5, 2.0], [0.5, -2.0]];
    remainder(x, y) -> r    => [1.0, -round((x - r) / y)],                       [[5.5, 2.0], [-4.5, 2.0]];
    ldexp(x, n: int) -> r   => [ldexp(x.number(1.0), n), 0.0],                   [[0.7, 3.0], [0.0, -2.0]];
    scalbn(x, n: int) -> r  => [scalbn(x.number(1.0), n), 0.0],                  [[0.7, 3.0], [0.0, -2.0]];
    scalbln(x, n: int) -> r => [scalbln(x.number(1.0), n), 0.0],                 [[0.7, 3.0], [0.0, -2.0]];
    significand(x) -> r     => [r / x],                                          [[5.0], [-0.7]];
    nextafter(x, y) -> r    => [1.0, 0.0],                                       [[0.7, 3.0]];
    nextup(x) -> r          => [1.0],                                            [[0.7]];
    nextdown(x) -> r        => [1.0],                                            [[0.7]];

    floor(x) -> r           => [0.0],                                            [[2.3]];
    ceil(x) -> r            => [0.0],                                            [[2.3]];
    trunc(x) -> r           => [0.0],                                            [[-2.3]];
    round(x) -> r           => [0.0],                                            [[2.3]];
    roundeven(x) -> r       => [0.0],                                            [[2.3]];
    rint(x) -> r            => [0.0],                                            [[2.3]];
    nearbyint(x) -> r       => [0.0],                                            [[2.3]];
    logb(x) -> r            => [0.0],                                            [[2.6]];

    // The derivative of order `n` of Bessel's function by its own order. The scales are exp(-|x|) and exp(x).
    // They are checked through the libraries' functions that they serve.
    bessel_j(n: int, v, x) -> r => [0.0, bessel_j(n.step(1), v, x), 0.5 * (bessel_j(n, v - 1.0, x) - bessel_j(n, v + 1.0, x))], [];
    bessel_y(n: int, v, x) -> r => [0.0, bessel_y(n.step(1), v, x), 0.5 * (bessel_y(n, v - 1.0, x) - bessel_y(n, v + 1.0, x))], [];
    bessel_i(n: int, v, x) -> r => [0.0, bessel_i(n.step(1), v, x), 0.5 * (bessel_i(n, v - 1.0, x) + bessel_i(n, v + 1.0, x))], [];
    bessel_k(n: int, v, x) -> r => [0.0, bessel_k(n.step(1), v, x), -0.5 * (bessel_k(n, v - 1.0, x) + bessel_k(n, v + 1.0, x))], [];
    scaled_bessel_i(n: int, v, x) -> r => [0.0, scaled_bessel_i(n.step(1), v, x),
        0.5 * (scaled_bessel_i(n, v - 1.0, x) + scaled_bessel_i(n, v + 1.0, x)) - sign(x) * r], [];
    scaled_bessel_k(n: int, v, x) -> r => [0.0, scaled_bessel_k(n.step(1), v, x),
        r - 0.5 * (scaled_bessel_k(n, v - 1.0, x) + scaled_bessel_k(n, v + 1.0, x))], [];

    // CUDA's own.
    rsqrt(x) -> r           => [-0.5 * r * r * r],                               [[0.3], [4.0]];
    rcbrt(x) -> r           => [-r / (3.0 * x)],                                 [[-2.0], [0.6]];
    rhypot(x, y) -> r       => [x * r, y * r] * (-(r * r)),                      [[3.0, 4.0], [-0.5, 2.0]];
    norm3d(x, y, z) -> r    => [share(x, r), share(y, r), share(z, r)],          [[3.0, -4.0, 1.0]];
    rnorm3d(x, y, z) -> r   => [x * r, y * r, z * r] * (-(r * r)),               [[3.0, -4.0, 1.0]];
    norm4d(x, y, z, w) -> r => [share(x, r), share(y, r), share(z, r), share(w, r)], [[3.0, -4.0, 1.0, 0.5]];
    rnorm4d(x, y, z, w) -> r => [x * r, y * r, z * r, w * r] * (-(r * r)),       [[3.0, -4.0, 1.0, 0.5]];
    sinpi(x) -> r           => [x.number(PI) * cospi(x)],                        [[-0.7], [0.0], [0.2]];
    cospi(x) -> r           => [x.number(-PI) * sinpi(x)],                       [[-0.7], [0.0], [0.2]];
    erfinv(x) -> r          => [exp(r * r) * (1.0 / FRAC_2_SQRT_PI)],            [[-0.6], [0.2]];
    erfcinv(x) -> r         => [exp(r * r) * (-1.0 / FRAC_2_SQRT_PI)],           [[0.3], [1.4]];
    erfcx(x) -> r           => [erfcx_slope(x, r)],                              [[-0.6], [1.4], [9.0]];
    normcdf(x) -> r         => [exp(-0.5 * x * x) * (1.0 / TAU.sqrt())],         [[-0.6], [1.4]];
    normcdfinv(x) -> r      => [exp(0.5 * r * r) * TAU.sqrt()],                  [[0.3], [0.8]];
    cyl_bessel_i0(x) -> r   => [cyl_bessel_i1(x)],                               [[-0.6], [1.4]];
    cyl_bessel_i1(x) -> r   => [x.equals(0.0).pick(0.5, cyl_bessel_i0(x) - r / x)], [[-0.6], [0.0], [1.4]];
    rcp(x) -> r             => [-(r * r)],                                       [[-0.6], [1.4]];
    saturate(x) -> r        => [r.equals(x)],                                    [[-0.6], [0.3], [1.4]];

    // Zero if `x` is, whatever `y` is. As a plain test of `x` it would have the wrong derivative there.
    guarded_product(x, y) -> r => [y, x],                                        [[0.5, -2.0], [0.0, 3.0]];
    // Zero if either is.
    strong_product(x, y) -> r => [y, x],                                         [[0.5, -2.0], [0.0, 3.0], [2.0, 0.0]];

    // A sum `x` from which its term `y` is taken away again. Unless `y` is active, the slope is as given.
    rounded(x, y, slope) -> r => [slope, 0.0, 0.0],                              [[0.7, 0.2, 1.0]];

    // For models of library functions: `attach` has the value of `x` and the derivative of `y`,
    // which must be equal to it but for rounding. `detach` is `x`, held constant.
    attach(x, y) -> r       => [0.0, 1.0],                                       [[0.7, 0.7]];
    detach(x) -> r          => [0.0],                                            [[0.7]];
}

fn sign(x: Term) -> Term {
    copysign(x.number(1.0), x)
}

/// An odd function that takes its sign from its argument has lost both signs where that is zero.
fn by_magnitude<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    (fabs(x) + fabs(y)).equals(0.0).pick(1.0, sign(x) * sign(y))
}

/// `x / length`, and zero at the origin, as for `sqrt`.
fn share<'e>(x: Term<'e>, length: Term<'e>) -> Term<'e> {
    length.equals(0.0).pick(0.0, x / length.above_zero())
}

/// A product that is zero where the exponent is, whatever the power.
fn times<'e>(exponent: Term<'e>, power: Term<'e>) -> Term<'e> {
    exponent.equals(0.0).pick(0.0, exponent * power)
}

/// Zero to the power of zero is the one place where the plain formula gives NaN. Elsewhere it must
/// stay, or its own derivative by the exponent would be lost.
fn by_base<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let at_pole = |there: Term<'e>, elsewhere: Term<'e>| {
        y.below(1.0).pick(x.equals(0.0).pick(there, elsewhere), elsewhere)
    };
    let power = pow(x, at_pole(x.number(1.0), y - 1.0));
    at_pole(y.equals(0.0).pick(0.0, copysign(x.number(f64::INFINITY), y)), y * power)
}

fn by_exponent<'e>(x: Term<'e>, power: Term<'e>) -> Term<'e> {
    let is_zero = x.equals(0.0);
    is_zero.pick(0.0, power * log(x + is_zero.pick(1.0, 0.0)))
}

/// `1 - tanh²` would cancel, and `cosh²` would overflow.
fn sech_squared(x: Term) -> Term {
    let decay = exp(-2.0 * fabs(x));
    4.0 * decay / ((1.0 + decay) * (1.0 + decay))
}

/// Far to the right the plain formula cancels. A tail of the function's continued fraction does not.
fn erfcx_slope<'e>(x: Term<'e>, value: Term<'e>) -> Term<'e> {
    let far = x.below(8.0).pick(8.0, x);
    let tail = (2..=12).rev().fold(far, |tail, term| far + 0.5 * f64::from(term) / tail);
    x.below(8.0).pick(2.0 * x * value - FRAC_2_SQRT_PI, -value / tail)
}

/// `x / (x² + y²)`, scaled so that the squares neither overflow nor vanish.
fn over_square<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let scale = 1.0 / fmax(fabs(x), fabs(y));
    let (x, y) = (x * scale, y * scale);
    x * scale / (x * x + y * y)
}

fn bell(x: Term) -> Term {
    exp(-(x * x)) * (1.0 / sqrt(atan(x.number(1.0))))
}
