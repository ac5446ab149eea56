//! The words that the user reads for each reason.

use super::{Absences, Reason, Wording};
use crate::ir::external::Opacity;

pub const MARK_INACTIVE: &str =
    "if no derivative flows through it, say so with `void *__enzyme_inactivefn_NAME = (void *)FUNCTION;`";

impl Reason {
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

    /// What the program prints if it stops for this reason.
    pub fn at_run_time(&self) -> String {
        self.code().at_run_time(&self.message(), &self.remedy())
    }

    pub fn message(&self) -> String {
        match self {
            Reason::Opaque { name, why } => message_of_opaque(name, *why),
            Reason::BitArithmetic => {
                "cannot differentiate integer arithmetic on the bits of an active value, or of its \
                 address"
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
            Reason::Checkpoint(obstacle) => {
                format!("cannot checkpoint the loop: {}", obstacle.wording().message)
            }
            Reason::Steady(obstacle) => {
                format!("cannot differentiate the steady state: {}", obstacle.wording().message)
            }
            Reason::OnDevice(limit) => limit.wording().message,
            Reason::InTeam(limit) => limit.wording().message,
            Reason::HookInInnerRequest(name) => format!("cannot differentiate the derivative of `{name}`"),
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
            Reason::Opaque { why, .. } => remedy_of_opaque(*why),
            Reason::BitArithmetic | Reason::Reinterpreted => {
                "use floating-point operations, such as `ldexp`, `frexp`, `fabs` or `copysign`".into()
            }
            Reason::UnknownType => "copy through typed pointers, or call `__enzyme_double(pointer, bytes)`, \
                 `__enzyme_float` or `__enzyme_integer` before the copy"
                .into(),
            Reason::ConflictingTypes => "copy the member that is in use, through its own type".into(),
            Reason::StoredInConstant | Reason::RuleWithoutShadow => {
                "pass that memory with `enzyme_dup` and a zeroed shadow, or allocate it with \
                 `malloc` or `new`"
                    .into()
            }
            Reason::AddressArithmetic => {
                "keep the pointer itself, and only add offsets within its own object".into()
            }
            Reason::ThroughFile => "keep those values in memory".into(),
            Reason::Unseen(_) => format!("write it as ordinary arithmetic; or, {MARK_INACTIVE}"),
            Reason::BytesInString => "keep the bytes in a `std::vector<char>`".into(),
            Reason::GlobalThroughPointer(_) => "use the global by name, or pass it with `enzyme_dup`".into(),
            Reason::Checkpoint(obstacle) | Reason::Steady(obstacle) => obstacle.wording().remedy,
            Reason::OnDevice(limit) => limit.wording().remedy,
            Reason::RuleRereads => "let the first half copy what the reverse half needs to its tape".into(),
            Reason::CannotRunTwice => "move it out of the function, or use `__enzyme_fwddiff`".into(),
            Reason::RuleInVectorMode => "make one request for each direction".into(),
            Reason::InTeam(limit) => limit.wording().remedy,
            Reason::HookInInnerRequest(_) => {
                "for higher derivatives, write it as loops, or link a BLAS that enzyme-cc has compiled".into()
            }
            Reason::GlobalWithoutSize(_) => "declare it with its size".into(),
        }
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
}

fn message_of_opaque(name: &str, why: Opacity) -> String {
    match why {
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
            "a derivative flows through this call, but its target was not compiled and linked by \
                 enzyme-cc"
                .into()
        }
        Opacity::Coroutine => "cannot differentiate a coroutine".into(),
        Opacity::ThrownPointer => "cannot differentiate code that throws a pointer to active data".into(),
        Opacity::Assembly => "cannot differentiate inline assembly that uses an active value".into(),
        Opacity::Instruction | Opacity::Fence | Opacity::Departure => {
            format!("cannot differentiate `{name}`: it has no derivative rule")
        }
        Opacity::ReturnsTwice => {
            format!("cannot differentiate code that calls `{name}`, which can return twice")
        }
        Opacity::Threads => {
            let kind = thread_construct(name);
            format!("cannot differentiate `{name}`: a derivative cannot follow {kind}")
        }
        Opacity::Message { .. } => {
            format!("cannot differentiate `{name}`: this call of MPI has no rule")
        }
        Opacity::Runtime => {
            format!("cannot differentiate `{name}` of Fortran's runtime, or not for this type")
        }
        Opacity::Unordered => {
            format!("cannot differentiate code that calls `{name}`: its work on the GPU cannot be retraced")
        }
        Opacity::Input => format!(
            "cannot differentiate `{name}`: it may overwrite active values, or read back ones \
                 that went to a file"
        ),
        Opacity::Tape => "cannot differentiate a derivative that is split".into(),
    }
}

fn remedy_of_opaque(why: Opacity) -> String {
    match why {
        Opacity::NoBody => format!(
            "compile its source with enzyme-cc, with embedding on, and link that object; or, \
                 {MARK_INACTIVE}"
        ),
        Opacity::Replaceable => {
            format!("compile and link with enzyme-cc, with embedding on; or, {MARK_INACTIVE}")
        }
        Opacity::Variadic => format!("give it fixed parameters; or, {MARK_INACTIVE}"),
        Opacity::Mismatched => "declare it with a prototype, and call it without a cast".into(),
        Opacity::Indirect | Opacity::OtherTarget => {
            "the target must have the type of this call, and come from an object or a shared \
                 library that enzyme-cc has built; name that in the link, even if `dlopen` loads it"
                .into()
        }
        Opacity::Assembly | Opacity::Instruction | Opacity::Fence | Opacity::Departure => {
            "write the operation as ordinary arithmetic".into()
        }
        Opacity::ThrownPointer => "throw the object itself, or a struct that holds the pointer".into(),
        Opacity::ReturnsTwice => {
            "use `setjmp` and `longjmp` of setjmp.h, or call it outside the function that is \
                 differentiated"
                .into()
        }
        Opacity::Coroutine => {
            "keep its state in an object, with a function that computes the next value".into()
        }
        Opacity::Threads => {
            "use the constructs that docs/parallel.md lists, or start the threads around the request".into()
        }
        Opacity::Message { .. } => {
            "use the calls that docs/parallel.md lists, or move it into an inactive function".into()
        }
        Opacity::Runtime => "write it as a loop over real or complex numbers of kind 4 or 8".into(),
        Opacity::Unordered => {
            "do that outside the function; within it, launch kernels of the request's own file \
                 with `<<<...>>>`, and in HIP make the request within the kernel"
                .into()
        }
        Opacity::Input => "keep active values in memory, and read other data with `fread`".into(),
        Opacity::Tape => "make the inner request with `__enzyme_autodiff`".into(),
    }
}

/// The OpenMP construct that a function of the OpenMP library implements, as the user would name it.
fn thread_construct(function: &str) -> &'static str {
    let constructs = [
        ("taskred", "a reduction over tasks"),
        ("task", "this kind of task"),
        ("__tgt", "offloading"),
        ("teams", "teams"),
        ("flush", "`flush`"),
        ("cancel", "`cancel`"),
    ];
    let found = constructs.into_iter().find(|(word, _)| function.contains(word));
    found.map_or("these threads", |(_, construct)| construct)
}
