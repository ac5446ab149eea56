//! Why a derivative cannot be made, and what the user can do about it.
//!
//! A pass reports a *fault*: an instruction and a [`Reason`]. Some faults are mended by tags, and some become
//! checks at run time. Those that are left are [`Refusal`]s. Each reason has a [`Code`], a message and a
//! remedy.

mod codes;
mod limits;
mod messages;

pub use codes::{Code, HELP, Stop};
pub use limits::{DeviceLimit, Obstacle, TeamLimit, Wording};
pub use messages::MARK_INACTIVE;

use crate::ir::external::Opacity;
use crate::ir::{Handle, Op, Program, Site};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A derivative flows through a call or an instruction that the engine cannot see into.
    Opaque {
        name: String,
        why: Opacity,
    },
    /// Integer arithmetic without a rule is done on the bits of an active float.
    BitArithmetic,
    /// A float is put together from bytes that were not one float of its kind.
    Reinterpreted,
    /// Bytes that may carry a derivative have no type.
    UnknownType,
    /// Bytes that may carry a derivative have several types.
    ConflictingTypes,
    /// A derivative passes through memory that has no shadow, or that may have another name.
    StoredInConstant,
    /// An address is computed in a way that its shadow cannot follow.
    AddressArithmetic,
    /// Active bytes may go to a file and come back.
    ThroughFile,
    /// An integer comes from this function, which has no body and may have made it of an active value's bits.
    Unseen(String),
    /// Active bytes pass through a library's string. The host should ask again, with the bodies of its
    /// functions.
    BytesInString,
    /// This global may be reached both by name and through a pointer, with different shadows or none.
    GlobalThroughPointer(String),
    GlobalWithoutSize(String),
    /// A custom rule is handed active memory that has no direct shadow.
    RuleWithoutShadow,
    RuleInVectorMode,
    /// The reverse half of a custom rule reads memory that cannot be put back as it was.
    RuleRereads,
    /// The forward second half of a split request would repeat an effect.
    CannotRunTwice,
    Checkpoint(Obstacle),
    Steady(Obstacle),
    OnDevice(DeviceLimit),
    InTeam(TeamLimit),
    /// A derivative that calls this function of BLAS is itself differentiated.
    HookInInnerRequest(String),
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub reason: Reason,
    /// The instruction at fault, then each call on a way back to the root.
    pub trail: Vec<Handle>,
}

/// Why a function has no body, to complete the message, and what would give it one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Absence {
    pub cause: String,
    pub remedy: String,
}

/// By the functions' names in messages.
pub type Absences = std::collections::BTreeMap<String, Absence>;

impl Reason {
    /// Whether another file of the program may hold what is lacking.
    pub fn is_for_want_of_a_definition(&self) -> bool {
        matches!(
            self,
            Reason::Opaque {
                why: Opacity::NoBody | Opacity::Replaceable | Opacity::Indirect | Opacity::ReturnsTwice,
                ..
            } | Reason::GlobalWithoutSize(_)
        )
    }

    /// Whether the reason only says that a shadow of the primal's shape will not do, so that tags would.
    pub(crate) fn is_mended_by_tags(&self) -> bool {
        use Reason::*;
        matches!(
            self,
            BitArithmetic
                | Reinterpreted
                | UnknownType
                | ConflictingTypes
                | StoredInConstant
                | AddressArithmetic
                | ThroughFile
                | Unseen(_)
        )
    }

    pub fn code(&self) -> Code {
        match self {
            Reason::Opaque { why, .. } => match why {
                Opacity::NoBody => Code::NoBody,
                Opacity::Replaceable => Code::Replaceable,
                Opacity::Variadic => Code::Variadic,
                Opacity::Mismatched => Code::Mismatched,
                Opacity::Indirect | Opacity::OtherTarget => Code::UnknownTarget,
                Opacity::Assembly | Opacity::Instruction | Opacity::Fence | Opacity::Departure => {
                    Code::NoRule
                }
                Opacity::ThrownPointer => Code::ThrownPointer,
                Opacity::ReturnsTwice => Code::Jump,
                Opacity::Coroutine => Code::Coroutine,
                Opacity::Threads => Code::Threads,
                Opacity::Message { .. } => Code::Message,
                Opacity::Runtime => Code::Fortran,
                Opacity::Unordered => Code::Device,
                Opacity::Input => Code::File,
                Opacity::Tape => Code::Split,
            },
            Reason::BitArithmetic | Reason::Reinterpreted | Reason::Unseen(_) => Code::Bits,
            Reason::UnknownType | Reason::ConflictingTypes => Code::UnknownType,
            Reason::StoredInConstant => Code::NoShadow,
            Reason::AddressArithmetic => Code::LostShadow,
            Reason::ThroughFile => Code::File,
            Reason::BytesInString => Code::String,
            Reason::GlobalThroughPointer(_) | Reason::GlobalWithoutSize(_) => Code::Global,
            Reason::RuleWithoutShadow | Reason::RuleInVectorMode | Reason::RuleRereads => Code::Rule,
            Reason::CannotRunTwice => Code::Split,
            Reason::Checkpoint(_) => Code::Checkpoint,
            Reason::Steady(_) => Code::Steady,
            Reason::OnDevice(_) => Code::Device,
            Reason::InTeam(_) => Code::Team,
            Reason::HookInInnerRequest(_) => Code::Library,
        }
    }
}

/// Adds to each fault a shortest chain of calls from the root.
pub(crate) fn explain(program: &Program, mut faults: Vec<(Site, Reason)>) -> Vec<Refusal> {
    let mut called_from = cranelift_entity::SecondaryMap::<_, Option<Site>>::new();
    let mut pending = std::collections::VecDeque::from([Program::root()]);
    while let Some(function) = pending.pop_front() {
        for value in program.functions[function].instructions() {
            let site = Site { function, value };
            if let Op::Call(callee) = program[site].op
                && called_from[callee].is_none()
            {
                called_from[callee] = Some(site);
                pending.push_back(callee);
            }
        }
    }
    faults.sort_by_key(|fault| fault.0);
    faults.dedup_by_key(|fault| fault.0);
    let trail_of = |fault: Site| {
        let sites = std::iter::successors(Some(fault), |site| called_from[site.function]);
        sites.filter_map(|site| program[site].source.location).collect()
    };
    faults.into_iter().map(|(site, reason)| Refusal { reason, trail: trail_of(site) }).collect()
}
