//! Marks single calls that carry no derivative, and says what each may write. The engine does not enter their callees.

use crate::binding::Value;
use enzyme_cc_ad::ir::external::{Behaviour, Writes};

const ATTRIBUTE: &str = "enzyme.passive";

#[derive(Clone, Copy)]
pub enum Passive {
    /// It touches no memory.
    Computes,
    /// It writes nothing.
    Reads,
    /// It writes numbers behind its arguments from the first of these to the last.
    Fills(u32, u32),
    /// It may write whatever it can reach.
    Anything,
}

impl Passive {
    pub fn mark(self, call: Value) {
        let text = match self {
            Passive::Computes => "computes".into(),
            Passive::Reads => "reads".into(),
            Passive::Fills(first, last) => format!("{first} {last}"),
            Passive::Anything => "anything".into(),
        };
        call.attributes().set_string(ATTRIBUTE, &text);
    }

    pub fn of(call: Value) -> Option<Passive> {
        Some(match &*call.attributes().string(ATTRIBUTE)? {
            "computes" => Passive::Computes,
            "reads" => Passive::Reads,
            "anything" => Passive::Anything,
            range => {
                let (first, last) = range.split_once(' ')?;
                Passive::Fills(first.parse().ok()?, last.parse().ok()?)
            }
        })
    }

    pub fn behaviour(self) -> Behaviour {
        Behaviour::Passive(match self {
            Passive::Computes => return Behaviour::Arithmetic,
            Passive::Reads => Writes::Nothing,
            Passive::Fills(first, last) => Writes::Values(first, last),
            Passive::Anything => Writes::Anything,
        })
    }
}
