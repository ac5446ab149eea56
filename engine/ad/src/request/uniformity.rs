//! How an integer or an address differs between the threads of a launch.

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
    /// So many times the number of threads.
    AllThreads(i64),
    /// Multiples of `threadIdx` and of `blockIdx * blockDim`, plus something fixed.
    Line {
        thread: i64,
        block: i64,
    },
    /// A multiple of an index that no other thread ever has, plus something fixed.
    Own(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uniformity {
    /// Two threads may disagree on it if they differ along one of these.
    pub varies: Axes,
    /// Along these it rises or falls steadily.
    pub follows: Axes,
    formula: Option<Formula>,
}

impl Default for Uniformity {
    fn default() -> Uniformity {
        Uniformity::vague(Axes::all())
    }
}

impl Uniformity {
    pub const FIXED: Uniformity = Uniformity::exactly(Formula::Line { thread: 0, block: 0 });

    const fn exactly(formula: Formula) -> Uniformity {
        Uniformity { varies: Axes::empty(), follows: Axes::empty(), formula: Some(formula) }
    }

    pub(crate) fn vague(varies: Axes) -> Uniformity {
        Uniformity { varies, follows: Axes::empty(), formula: None }
    }

    pub(crate) fn number(number: i64) -> Uniformity {
        Uniformity::exactly(Formula::Number(number))
    }

    pub(crate) fn of(register: Register) -> Uniformity {
        let formula = match register {
            Register::Thread(0) => Some(Formula::Line { thread: 1, block: 0 }),
            Register::Block(0) => Some(Formula::Block),
            Register::BlockSize(0) => Some(Formula::BlockSize),
            Register::GridSize(0) => Some(Formula::GridSize),
            Register::BlockSize(_) | Register::GridSize(_) => Uniformity::FIXED.formula,
            Register::Thread(_) | Register::Block(_) => None,
        };
        Uniformity { varies: Axes::of(register), follows: Axes::of(register), formula }
    }

    fn line(self) -> Option<(i64, i64)> {
        match self.formula? {
            Formula::Line { thread, block } => Some((thread, block)),
            Formula::Block | Formula::Own(_) => None,
            _ => Some((0, 0)),
        }
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.line() == Some((0, 0))
    }

    /// How far it is at least from that of any other thread of the block, if the block is a row.
    pub(crate) fn gap_in_block(self) -> Option<i64> {
        self.line().map(|line| line.0).or(self.gap_in_grid())
    }

    /// The same for any other thread of the launch.
    pub(crate) fn gap_in_grid(self) -> Option<i64> {
        match self.formula? {
            Formula::Line { thread, block } if thread == block => Some(thread),
            Formula::Own(gap) => Some(gap),
            _ => None,
        }
    }

    fn combined(self, other: Uniformity, formula: Option<Formula>) -> Uniformity {
        let follows = (self.follows - other.varies) | (other.follows - self.varies);
        let formula = formula
            .or((self.is_fixed() && other.is_fixed()).then_some(Formula::Line { thread: 0, block: 0 }));
        Uniformity { varies: self.varies | other.varies, follows, formula }
    }

    pub(crate) fn plus(self, other: Uniformity) -> Uniformity {
        let formula = match [self, other].map(|side| (side.formula, side.line())) {
            [(Some(Formula::Number(a)), _), (Some(Formula::Number(b)), _)] => {
                a.checked_add(b).map(Formula::Number)
            }
            [(own @ Some(Formula::Own(_)), _), (_, Some((0, 0)))]
            | [(_, Some((0, 0))), (own @ Some(Formula::Own(_)), _)] => own,
            [(_, Some(a)), (_, Some(b))] => {
                a.0.checked_add(b.0)
                    .zip(a.1.checked_add(b.1))
                    .map(|(thread, block)| Formula::Line { thread, block })
            }
            _ => None,
        };
        self.combined(other, formula)
    }

    pub(crate) fn times(self, other: Uniformity) -> Uniformity {
        use Formula::*;
        let product = |left: Formula, right: Formula| {
            Some(match (left, right) {
                (Number(a), Number(b)) => Number(a.checked_mul(b)?),
                (Number(a), AllThreads(b)) => AllThreads(a.checked_mul(b)?),
                (Number(a), Own(b)) => Own(a.checked_mul(b)?),
                (Number(a), Line { thread, block }) => {
                    Line { thread: a.checked_mul(thread)?, block: a.checked_mul(block)? }
                }
                (Block, BlockSize) => Line { thread: 0, block: 1 },
                (GridSize, BlockSize) => AllThreads(1),
                _ => return None,
            })
        };
        let formula =
            self.formula.zip(other.formula).and_then(|(a, b)| product(a, b).or_else(|| product(b, a)));
        self.combined(other, formula)
    }

    /// After any number of steps.
    pub(crate) fn stepped(self, step: Uniformity) -> Uniformity {
        let gap = self.gap_in_grid().filter(|&gap| step.formula == Some(Formula::AllThreads(gap)));
        Uniformity { formula: gap.map(Formula::Own), ..self.combined(step, None) }
    }
}
