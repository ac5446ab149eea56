//! Why a derivative cannot be made, and what the user can do about it.

mod codes;
mod limits;

pub use codes::{Code, HELP, Stop};
pub use limits::{DeviceLimit, Obstacle, TeamLimit, Wording};

use crate::ir::external::Opacity;
use crate::ir::{Handle, Op, Program, Site};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Opaque {
        name: String,
        why: Opacity,
    },
    BitArithmetic,
    Reinterpreted,
    UnknownType,
    ConflictingTypes,
    StoredInConstant,
    AddressArithmetic,
    ThroughFile,
    /// An integer comes from code that may have made it of an active value's bits.
    Unseen(String),
    /// The host should ask again, with the bodies of the strings' functions.
    BytesInString,
    GlobalThroughPointer(String),
    GlobalWithoutSize(String),
    RuleWithoutShadow,
    RuleInVectorMode,
    /// The reverse half of a rule reads memory that cannot be put back as it was.
    RuleRereads,
    CannotRunTwice,
    Checkpoint(Obstacle),
    OnDevice(DeviceLimit),
    InTeam(TeamLimit),
    HookInInnerRequest(String),
    MessageInVectorMode(String),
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

pub const MARK_INACTIVE: &str =
    "if no derivative flows through it, say so with `void *__enzyme_inactivefn_NAME = (void *)FUNCTION;`";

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

    /// Whether it only says that a shadow of the primal's shape will not do, so that tags would.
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

    /// How a remark explains tags that were needed for this reason.
    pub(crate) fn why_tagged(&self) -> &'static str {
        match self {
            Reason::StoredInConstant => {
                "active values pass through memory that has no shadow, or that may have another name"
            }
            Reason::AddressArithmetic => "an address is computed in a way that a shadow cannot follow",
            Reason::ThroughFile => "bytes may come back from a file to which active values went",
            Reason::BitArithmetic | Reason::Unseen(_) => {
                "an integer may be computed from the bits of a float"
            }
            _ => "some bytes may be used as more than one type",
        }
    }

    /// What the program prints if it stops for this reason.
    pub fn at_run_time(&self) -> String {
        self.code().at_run_time(&self.message(), &self.remedy())
    }

    /// The message and the remedy, completed with what the host knows about a missing body.
    pub fn wording(&self, absences: &Absences) -> Wording {
        if let Reason::Opaque { name, why: Opacity::NoBody } = self
            && let Some(absence) = absences.get(name)
        {
            let message = format!("{}, {}", self.message(), absence.cause);
            return Wording { message, remedy: absence.remedy.clone() };
        }
        Wording { message: self.message(), remedy: self.remedy() }
    }

    pub fn code(&self) -> Code {
        match self {
            Reason::Opaque { why, .. } => match why {
                Opacity::NoBody => Code::NoBody,
                Opacity::Replaceable => Code::Replaceable,
                Opacity::Variadic => Code::Variadic,
                Opacity::Mismatched => Code::Mismatched,
                Opacity::Indirect | Opacity::OtherTarget => Code::UnknownTarget,
                Opacity::Assembly | Opacity::Instruction | Opacity::Fence => Code::NoRule,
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
            Reason::OnDevice(_) => Code::Device,
            Reason::InTeam(_) => Code::Team,
            Reason::HookInInnerRequest(_) | Reason::MessageInVectorMode(_) => Code::Library,
        }
    }

    pub fn message(&self) -> String {
        match self {
            Reason::Opaque { name, why } => match why {
                Opacity::NoBody => format!("cannot differentiate `{name}`: its body is not visible"),
                Opacity::Replaceable => {
                    format!("cannot differentiate `{name}`: the linker may replace its weak body")
                }
                Opacity::Variadic => {
                    format!("cannot differentiate `{name}`: it takes a variable argument list")
                }
                Opacity::Mismatched => {
                    format!("cannot differentiate `{name}`: this call does not match its definition")
                }
                Opacity::Indirect => "cannot differentiate a call through a pointer whose target is not known".into(),
                Opacity::OtherTarget => {
                    "a derivative flows through this call, but its target was not compiled and linked by enzyme-cc".into()
                }
                Opacity::Coroutine => "cannot differentiate a coroutine".into(),
                Opacity::ThrownPointer => {
                    "cannot differentiate code that throws a pointer to active data".into()
                }
                Opacity::Assembly => "cannot differentiate inline assembly that uses an active value".into(),
                Opacity::Instruction | Opacity::Fence => {
                    format!("cannot differentiate `{name}`: it has no derivative rule")
                }
                Opacity::ReturnsTwice => {
                    format!("cannot differentiate code that calls `{name}`, which can return twice")
                }
                Opacity::Threads => {
                    let kinds = [
                        ("task", "tasks"),
                        ("__tgt", "offloading"),
                        ("teams", "teams"),
                        ("flush", "`flush`"),
                        ("cancel", "`cancel`"),
                    ];
                    let kind = kinds
                        .iter()
                        .find(|kind| name.contains(kind.0))
                        .map_or("these threads", |kind| kind.1);
                    format!("cannot differentiate `{name}`: a derivative cannot follow {kind}")
                }
                Opacity::Message { .. } => {
                    format!("cannot differentiate `{name}`: this call of MPI has no rule")
                }
                Opacity::Runtime => {
                    format!("cannot differentiate `{name}` of Fortran's runtime, or not for this type")
                }
                Opacity::Unordered => format!(
                    "cannot differentiate code that calls `{name}`: its work on the GPU cannot be retraced"
                ),
                Opacity::Input => format!(
                    "cannot differentiate `{name}`: it may overwrite active values, or read back ones that went to a file"
                ),
                Opacity::Tape => "cannot differentiate a derivative that is split".into(),
            },
            Reason::BitArithmetic => {
                "cannot differentiate integer arithmetic on the bits of an active value, or of its address"
                    .into()
            }
            Reason::Reinterpreted => {
                "cannot differentiate a float that is made of other bytes than those of one such float".into()
            }
            Reason::RuleWithoutShadow => {
                "a custom rule is handed active values in memory that has no shadow of its own shape".into()
            }
            Reason::RuleInVectorMode => {
                "a custom rule that takes pointers cannot be applied to several directions".into()
            }
            Reason::RuleRereads => {
                "the reverse half of a custom rule reads memory that is overwritten or gone by then".into()
            }
            Reason::CannotRunTwice => {
                "`__enzyme_fwdsplit` runs the function again, and would repeat the effect of this".into()
            }
            Reason::Checkpoint(obstacle) => format!("cannot checkpoint the loop: {}", obstacle.wording().message),
            Reason::OnDevice(limit) => limit.wording().message,
            Reason::InTeam(limit) => limit.wording().message,
            Reason::HookInInnerRequest(name) => format!("cannot differentiate the derivative of `{name}`"),
            Reason::MessageInVectorMode(name) => {
                format!("cannot differentiate `{name}` in several directions at once")
            }
            Reason::UnknownType => {
                "cannot tell whether the bytes copied here hold floating-point numbers".into()
            }
            Reason::ConflictingTypes => "the bytes moved here are used as more than one type".into(),
            Reason::StoredInConstant => {
                "an active value, or a pointer to one, may pass through memory that has no shadow".into()
            }
            Reason::AddressArithmetic => {
                "the shadow of an address cannot follow the arithmetic that is done on it".into()
            }
            Reason::ThroughFile => {
                "cannot differentiate bytes that are read back from a file to which active values went".into()
            }
            Reason::Unseen(name) => {
                format!("cannot differentiate the integer that `{name}` makes of an active value")
            }
            Reason::BytesInString => {
                "cannot differentiate active values that pass through this kind of string".into()
            }
            Reason::GlobalThroughPointer(name) => {
                format!("this may reach the active global `{name}` through a pointer that has no shadow")
            }
            Reason::GlobalWithoutSize(name) => {
                format!("the global `{name}` holds active values but has no known size")
            }
        }
    }

    pub fn remedy(&self) -> String {
        match self {
            Reason::Opaque { why, .. } => match why {
                Opacity::NoBody => format!(
                    "compile its source with enzyme-cc, with embedding on, and link that object; or, {MARK_INACTIVE}"
                ),
                Opacity::Replaceable => {
                    format!("compile and link with enzyme-cc, with embedding on; or, {MARK_INACTIVE}")
                }
                Opacity::Variadic => format!("give it fixed parameters; or, {MARK_INACTIVE}"),
                Opacity::Mismatched => "declare it with a prototype, and call it without a cast".into(),
                Opacity::Indirect | Opacity::OtherTarget => {
                    "the target must have the type of this call, and come from an object or a shared library that enzyme-cc \
                     has built; name that in the link, even if `dlopen` loads it".into()
                }
                Opacity::Assembly | Opacity::Instruction | Opacity::Fence => {
                    "write the operation as ordinary arithmetic".into()
                }
                Opacity::ThrownPointer => "throw the object itself, or a struct that holds the pointer".into(),
                Opacity::ReturnsTwice => "use `setjmp` and `longjmp` of setjmp.h, or call it outside the function that is differentiated".into(),
                Opacity::Coroutine => "keep its state in an object, with a function that computes the next value".into(),
                Opacity::Threads => "use OpenMP's `parallel`, `for` and `sections`, or start the threads around the request".into(),
                Opacity::Message { .. } => "use the calls that docs/parallel.md lists, or move it into an inactive function".into(),
                Opacity::Runtime => "write it as a loop over real or complex numbers of kind 4 or 8".into(),
                Opacity::Unordered => "do that outside the function; within it, launch kernels of the request's own file with `<<<...>>>`".into(),
                Opacity::Input => "keep active values in memory, and read other data with `fread`".into(),
                Opacity::Tape => "make the inner request with `__enzyme_autodiff`".into(),
            },
            Reason::BitArithmetic | Reason::Reinterpreted => {
                "use floating-point operations, such as `ldexp`, `frexp`, `fabs` or `copysign`".into()
            }
            Reason::UnknownType => "copy through typed pointers, or call `__enzyme_double(pointer, bytes)`, \
                                    `__enzyme_float` or `__enzyme_integer` before the copy"
                .into(),
            Reason::ConflictingTypes => "copy the member that is in use, through its own type".into(),
            Reason::StoredInConstant | Reason::RuleWithoutShadow => {
                "pass that memory with `enzyme_dup` and a zeroed shadow, or allocate it with `malloc` or `new`"
                    .into()
            }
            Reason::AddressArithmetic => "keep the pointer itself, and only add offsets within its own object".into(),
            Reason::ThroughFile => "keep those values in memory".into(),
            Reason::Unseen(_) => format!("write it as ordinary arithmetic; or, {MARK_INACTIVE}"),
            Reason::BytesInString => "keep the bytes in a `std::vector<char>`".into(),
            Reason::GlobalThroughPointer(_) => "use the global by name, or pass it with `enzyme_dup`".into(),
            Reason::Checkpoint(obstacle) => obstacle.wording().remedy,
            Reason::OnDevice(limit) => limit.wording().remedy,
            Reason::RuleRereads => "let the first half copy what the reverse half needs to its tape".into(),
            Reason::CannotRunTwice => "move it out of the function, or use `__enzyme_fwddiff`".into(),
            Reason::RuleInVectorMode | Reason::MessageInVectorMode(_) => "make one request for each direction".into(),
            Reason::InTeam(limit) => limit.wording().remedy,
            Reason::HookInInnerRequest(_) => "for higher derivatives, write it as loops, or link a BLAS that enzyme-cc has compiled".into(),
            Reason::GlobalWithoutSize(_) => "declare it with its size".into(),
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
    let trail = |site| std::iter::successors(Some(site), |site: &Site| called_from[site.function]);
    let located = |site| trail(site).filter_map(|step| program[step].source.location).collect();
    faults.into_iter().map(|(site, reason)| Refusal { reason, trail: located(site) }).collect()
}
