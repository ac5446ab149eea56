//! The rule table: each scalar function's partial derivatives, stated once.
//!
//! A row serves both modes, every float width, vectors, and calls and intrinsics alike. It knows nothing of
//! the IR, whose operations are named after the rows.

mod table;
mod term;

pub use table::Math;
pub use term::{Id, Partial, Step};

use term::Term;

pub struct Rule {
    /// The name in C's `math.h` for `double`, or that of an LLVM instruction or intrinsic.
    pub name: &'static str,
    /// For each parameter, whether it is an integer.
    pub integers: &'static [bool],
    /// Arguments at which the tests check the row.
    pub samples: &'static [&'static [f64]],
    /// Emits the partial by one argument, given the arguments and the result. Their common factor comes last.
    partial: for<'e> fn(usize, &[Term<'e>], Term<'e>) -> Partial,
}

/// Where the function of a row is implemented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Libm,
    /// Only as an instruction or an intrinsic.
    Compiler,
    /// In CUDA's libdevice alone, which has no float wider than a double.
    Device,
    /// In the runtime.
    Runtime,
}

impl Math {
    /// The functions that the runtime has for vectors.
    pub const ON_VECTORS: [Math; 5] = [Math::exp, Math::log, Math::sin, Math::cos, Math::tanh];

    pub fn home(self) -> Home {
        use Math::*;
        match self {
            fadd | fsub | fmul | fdiv | fneg | fmuladd | powi => Home::Compiler,
            polygamma | guarded_product | strong_product | rounded | attach | detach => Home::Runtime,
            bessel_j | bessel_y | bessel_i | bessel_k | scaled_bessel_i | scaled_bessel_k => Home::Runtime,
            rsqrt | rcbrt | rhypot | norm3d | rnorm3d | norm4d | rnorm4d | sinpi | cospi | erfinv
            | erfcinv | erfcx | normcdf | normcdfinv | cyl_bessel_i0 | cyl_bessel_i1 | rcp | saturate => {
                Home::Device
            }
            _ => Home::Libm,
        }
    }

    pub fn named(name: &str) -> Option<Math> {
        Math::ALL.iter().copied().find(|math| math.rule().name == name)
    }

    /// Emits the partial derivative by one argument. After the last comes the factor that they have in common.
    pub fn partial(self, index: usize, args: &[Id], result: Id, emit: &dyn Fn(Step) -> Id) -> Partial {
        let args: Vec<Term> = args.iter().map(|&value| Term { emit, value }).collect();
        (self.rule().partial)(index, &args, Term { emit, value: result })
    }

    /// Whether the argument can change the result at all, apart from jumps.
    pub fn depends_on(self, index: usize) -> bool {
        self.slopes()[index]
    }

    /// Whether finite arguments of ordinary size can give an infinite or NaN result.
    pub fn may_blow_up(self) -> bool {
        use Math::*;
        !matches!(
            self,
            rounded
                | fadd
                | fsub
                | fmul
                | fneg
                | fma
                | fmuladd
                | sin
                | cos
                | tanh
                | atan
                | erf
                | fabs
                | fmax
                | fmin
        )
    }

    /// Whether the result and its partials stay finite as this argument goes to an infinity.
    pub fn saturates(self, index: usize) -> bool {
        use Math::*;
        match self {
            fdiv => index == 1,
            exp | exp2 | exp10 | expm1 | pow | powi | tanh | atan | erf | erfc | rcp | rsqrt | normcdf => {
                true
            }
            _ => false,
        }
    }

    /// Whether it is discontinuous somewhere between its poles.
    pub fn has_jumps(self) -> bool {
        use Math::*;
        matches!(
            self,
            floor | ceil | trunc | round | roundeven | rint | nearbyint | rounded | logb | significand
        ) || matches!(
            self,
            fmod | remainder | copysign | atan2 | nextafter | nextup | nextdown | fmaxmag | fminmag
        )
    }

    /// Whether it is a minimum or a maximum.
    pub fn is_extreme(self) -> bool {
        use Math::*;
        matches!(self, fmax | fmin | fmaximum | fminimum | fmaximum_num | fminimum_num | fmaxmag | fminmag)
    }

    /// Whether an argument may have no effect on the result.
    pub fn chooses(self) -> bool {
        self.is_extreme() || self == Math::fdim
    }

    /// Whether it only stands in the code until all derivatives have been made.
    pub fn is_mark(self) -> bool {
        use Math::*;
        matches!(self, guarded_product | strong_product | rounded | attach | detach)
    }

    /// The time that it takes, in eighths of what taping a byte does.
    pub fn cost(self) -> u64 {
        use Math::*;
        match self {
            fadd | fsub | fmul | guarded_product | strong_product | fneg | fma | fmuladd | fabs
            | copysign | fmax | fmin | floor | ceil | trunc => 3,
            rounded | attach | detach => 1,
            fdiv | sqrt | rsqrt | rcp => 24,
            _ => 320,
        }
    }
}
