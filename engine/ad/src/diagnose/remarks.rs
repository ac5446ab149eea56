//! Remarks: what the engine has decided about a line of the user's source, and why.
//!
//! The host prints them for `-Rpass=enzyme`, or gathers them in the report. They never affect the derivative.

use crate::ir::Handle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Active,
    Inactive,
    Tagged,
    Taped,
    Recomputed,
    Loop,
    Threads,
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub location: Option<Handle>,
    pub topic: Topic,
    /// The decision, a colon, and the reason.
    pub text: String,
}

impl Remark {
    pub fn new(location: Option<Handle>, topic: Topic, text: impl Into<String>) -> Remark {
        Remark { location, topic, text: text.into() }
    }
}

/// Something that the forward sweep keeps for the reverse sweep.
pub struct Taped {
    pub location: Option<Handle>,
    pub bytes: u64,
    /// How many loops of its function enclose it.
    pub depth: usize,
    pub why: &'static str,
}

impl From<&Taped> for Remark {
    fn from(&Taped { location, bytes, depth, why }: &Taped) -> Remark {
        let when = match depth {
            0 => "call".to_owned(),
            depth => format!("iteration of a loop at depth {depth}"),
        };
        let unit = if bytes == 1 { "byte" } else { "bytes" };
        Remark::new(location, Topic::Taped, format!("taping {bytes} {unit} for each {when}: {why}"))
    }
}
