//! Why a loop over columns stays dense, and what the user can do about it.

use crate::diagnose::refusal::Wording;
use crate::ir::{BasicBlock, Handle, Inst};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub reason: Reason,
    /// The host's instruction that is in the way.
    pub location: Option<Handle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NoCounter,
    NoBound,
    EarlyExit,
    CarriedValue,
    UsedAfterLoop,
    DependsOnColumn,
    AccessDependsOnColumn,
    RepeatedCall,
    RepeatedWrite,
    CallbackHasEffect,
    CallbackNotLinear,
    ThroughMemory,
    NotLinear,
    SameForEveryColumn,
    NoPlainSum,
    TooManyTerms,
    OutputRead,
    NotAUnit,
    Unsolvable,
}

impl Reason {
    pub(super) fn at(self, inst: &Inst) -> Obstacle {
        Obstacle { reason: self, location: inst.source.location }
    }

    pub(super) fn at_end_of(self, block: &BasicBlock) -> Obstacle {
        Obstacle { reason: self, location: block.location }
    }

    pub fn wording(self) -> Wording {
        use Reason::*;
        const COUNT_UP: &str = "write it as `for (column = first; column < end; column++)`";
        let (message, remedy) = match self {
            NoCounter => (
                "this view does not depend on the counter of a loop",
                "make the view within the loop, from its counter",
            ),
            NoBound => ("this loop does not count up to a bound", COUNT_UP),
            EarlyExit => ("the loop can also be left here", COUNT_UP),
            CarriedValue => ("one column hands a value to the next", "compute it elsewhere"),
            UsedAfterLoop => ("a value of the loop is used after it", "compute it elsewhere"),
            DependsOnColumn => ("this depends on the column", "use the column only as an operand of views"),
            AccessDependsOnColumn => {
                ("this access depends on the column", "use the column only as an operand of units and sinks")
            }
            RepeatedCall => ("this call may have an effect for each column", "move it out of the loop"),
            RepeatedWrite => (
                "this writes to memory for each column",
                "keep no arrays of active values, and pass outputs with `enzyme_dupnoneed`",
            ),
            CallbackHasEffect => (
                "this callback has an effect of its own",
                "move it into a function with the attribute `enzyme_sparse_accumulate`",
            ),
            CallbackNotLinear => {
                ("this callback is not linear in the value", "only test it for zero, and pass it on")
            }
            ThroughMemory => {
                ("a derivative passes through memory here", "keep the values of each term in local variables")
            }
            NotLinear => (
                "this derivative is not linear in the view of the column",
                "give every other input a derivative of zero, by `enzyme_const`",
            ),
            SameForEveryColumn => ("this entry is the same for every column", "seed it through a view"),
            NoPlainSum => {
                ("this derivative goes round a loop, and is no plain sum", "sum the terms directly")
            }
            TooManyTerms => ("one iteration reads too many inputs", "split it into smaller terms"),
            OutputRead => ("an output is read here", "only assign to outputs, or add to them"),
            NotAUnit => (
                "this view may load more than zero for any column",
                "return zero unless an index equals the column",
            ),
            Unsolvable => {
                ("the column cannot be found from this", "compare the index with the column itself")
            }
        };
        Wording { message: message.into(), remedy: remedy.into() }
    }
}
