//! The abstract domain of uniformity analysis: how an integer or an address differs between the threads of a
//! launch.
//!
//! A [`Uniformity`] has the set of axes along which the value may vary, and perhaps a formula in the thread's
//! indices. The formulas are those that CUDA programs use to give each thread elements of its own, such as
//! `blockIdx.x * blockDim.x + threadIdx.x` and the grid-stride loop. An operation that leads out of these
//! forms drops the formula. The default knows nothing, and varies along every axis.

use crate::ir::Register;

bitflags::bitflags! {
    /// The six indices that tell the threads of a launch apart.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Axes: u8 {
        const THREAD_X = 1;
        const THREADS = 7;
        const BLOCK_X = 8;
        const BLOCKS = 56;
    }
}

impl Axes {
    pub fn of(register: Register) -> Axes {
        Axes::from_bits_truncate(match register {
            Register::Thread(dimension) => 1 << dimension,
            Register::Block(dimension) => 8 << dimension,
            Register::BlockSize(_) | Register::GridSize(_) => 0,
        })
    }
}

/// A formula in the registers along x. What is *fixed* is the same for all threads, at all times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Formula {
    Number(i64),
    Block,
    BlockSize,
    GridSize,
    /// So many times `gridDim * blockDim`, the number of threads.
    AllThreads(i64),
    /// Multiples of `threadIdx` and of `blockIdx * blockDim`, plus something fixed.
    Affine {
        thread: i64,
        block: i64,
    },
    /// A multiple of the index of a grid-stride loop, which no other thread ever has, plus something fixed.
    GridStride(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uniformity {
    /// Two threads may disagree on the value if they differ along one of these.
    pub varies: Axes,
    /// Along these the value is taken to rise or fall steadily, because it is a sum or a product with that
    /// index.
    pub follows: Axes,
    formula: Option<Formula>,
}

impl Default for Uniformity {
    fn default() -> Uniformity {
        Uniformity::varying(Axes::all())
    }
}

impl Uniformity {
    /// The same for all threads, at all times.
    pub const FIXED: Uniformity = Uniformity::exactly(Formula::Affine { thread: 0, block: 0 });

    const fn exactly(formula: Formula) -> Uniformity {
        Uniformity { varies: Axes::empty(), follows: Axes::empty(), formula: Some(formula) }
    }

    /// A value without a formula.
    pub(crate) fn varying(varies: Axes) -> Uniformity {
        Uniformity { varies, follows: Axes::empty(), formula: None }
    }

    pub(crate) fn number(number: i64) -> Uniformity {
        Uniformity::exactly(Formula::Number(number))
    }

    pub(crate) fn of(register: Register) -> Uniformity {
        let formula = match register {
            Register::Thread(0) => Some(Formula::Affine { thread: 1, block: 0 }),
            Register::Block(0) => Some(Formula::Block),
            Register::BlockSize(0) => Some(Formula::BlockSize),
            Register::GridSize(0) => Some(Formula::GridSize),
            Register::BlockSize(_) | Register::GridSize(_) => Uniformity::FIXED.formula,
            Register::Thread(_) | Register::Block(_) => None,
        };
        Uniformity { varies: Axes::of(register), follows: Axes::of(register), formula }
    }

    /// The multiples of `threadIdx` and of `blockIdx * blockDim`, if the formula is affine in those.
    fn coefficients(self) -> Option<(i64, i64)> {
        match self.formula? {
            Formula::Affine { thread, block } => Some((thread, block)),
            Formula::Block | Formula::GridStride(_) => None,
            _ => Some((0, 0)),
        }
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.coefficients() == Some((0, 0))
    }

    /// The least distance to the value in any other thread of a one-dimensional block.
    pub(crate) fn gap_in_block(self) -> Option<i64> {
        self.coefficients().map(|(thread, _)| thread).or(self.gap_in_grid())
    }

    /// The least distance to the value in any other thread of a one-dimensional launch.
    pub(crate) fn gap_in_grid(self) -> Option<i64> {
        match self.formula? {
            Formula::Affine { thread, block } if thread == block => Some(thread),
            Formula::GridStride(gap) => Some(gap),
            _ => None,
        }
    }

    /// The result of an operation on both, with its formula if it has one.
    fn combined(self, other: Uniformity, formula: Option<Formula>) -> Uniformity {
        let follows = (self.follows - other.varies) | (other.follows - self.varies);
        let formula = match formula {
            None if self.is_fixed() && other.is_fixed() => Uniformity::FIXED.formula,
            formula => formula,
        };
        Uniformity { varies: self.varies | other.varies, follows, formula }
    }

    pub(crate) fn plus(self, other: Uniformity) -> Uniformity {
        self.combined(other, self.formula_of_sum(other))
    }

    fn formula_of_sum(self, other: Uniformity) -> Option<Formula> {
        match (self.formula?, other.formula?) {
            (Formula::Number(a), Formula::Number(b)) => a.checked_add(b).map(Formula::Number),
            (Formula::GridStride(_), _) if other.is_fixed() => self.formula,
            (_, Formula::GridStride(_)) if self.is_fixed() => other.formula,
            _ => {
                let (thread, block) = self.coefficients()?;
                let (other_thread, other_block) = other.coefficients()?;
                Some(Formula::Affine {
                    thread: thread.checked_add(other_thread)?,
                    block: block.checked_add(other_block)?,
                })
            }
        }
    }

    pub(crate) fn times(self, other: Uniformity) -> Uniformity {
        use Formula::*;
        let product = |left: Formula, right: Formula| {
            Some(match (left, right) {
                (Number(a), Number(b)) => Number(a.checked_mul(b)?),
                (Number(a), AllThreads(b)) => AllThreads(a.checked_mul(b)?),
                (Number(a), GridStride(b)) => GridStride(a.checked_mul(b)?),
                (Number(a), Affine { thread, block }) => {
                    Affine { thread: a.checked_mul(thread)?, block: a.checked_mul(block)? }
                }
                (Block, BlockSize) => Affine { thread: 0, block: 1 },
                (GridSize, BlockSize) => AllThreads(1),
                _ => return None,
            })
        };
        let formula =
            self.formula.zip(other.formula).and_then(|(a, b)| product(a, b).or_else(|| product(b, a)));
        self.combined(other, formula)
    }

    /// An induction variable that starts at this value, after any number of steps.
    pub(crate) fn stepped(self, step: Uniformity) -> Uniformity {
        let gap = self.gap_in_grid().filter(|&gap| step.formula == Some(Formula::AllThreads(gap)));
        Uniformity { formula: gap.map(Formula::GridStride), ..self.combined(step, None) }
    }
}
