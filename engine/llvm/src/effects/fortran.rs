//! The effects of the functions of flang's runtime that have no model. Names follow `_FortranA`.

use super::is_listed;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};

const UNKNOWN: Behaviour = Behaviour::Unknown { reads: true, writes: true, why: Opacity::Runtime };

/// The first row that fits counts.
#[rustfmt::skip]
const ROWS: &[(Behaviour, &str)] = &[
    (UNKNOWN, "ioInputDescriptor* ioInputNamelist* ioInputDerived*"),
    (Behaviour::Passive(Writes::Values(1, 1)), "ioInput* ioInquire* ioGet*"),
    (Behaviour::Passive(Writes::Described(0)), "ioBeginInternal*Output"),
    (Behaviour::Passive(Writes::Nothing), "AllocatableCheck*"),
    // `All*` would take these.
    (UNKNOWN, "Alloc*"),
    // Their results have no derivative.
    (Behaviour::Passive(Writes::Nothing), "
        io* Stop* Abort* Exit* ReportFatalUserError* Size* Lbound* Ubound* Count* All* Any* Parity* IAll* IAny*
        IParity* Character* LenTrim* Index* Scan* Verify* ClassIs* SameTypeAs* ExtendsTypeOf* PointerIsAssociated*
        IsAssumedSize* IsFinite* CpuTime* SystemClock* Exponent* Ceiling* Floor* Nint* Selected* ArgumentCount*
        Flush* MapException* feclear* fetest*"),
];

pub fn behaviour_of(name: &str, returns_integer: bool) -> Behaviour {
    match ROWS.iter().find(|(_, names)| is_listed(name, names)) {
        Some((behaviour, _)) => behaviour.clone(),
        // A reduction of integers, such as `SumInteger4`.
        None if returns_integer && name.contains("Integer") => Behaviour::Passive(Writes::Nothing),
        None => UNKNOWN,
    }
}

#[test]
fn names_find_their_rows() {
    for (name, behaviour) in [
        ("Exit", Behaviour::Passive(Writes::Nothing)),
        ("AllDim", Behaviour::Passive(Writes::Nothing)),
        ("SumInteger4", Behaviour::Passive(Writes::Nothing)),
        ("ioInputReal64", Behaviour::Passive(Writes::Values(1, 1))),
        ("ioBeginInternalListOutput", Behaviour::Passive(Writes::Described(0))),
        ("ioInputNamelist", UNKNOWN),
        ("AllocatableAllocate", UNKNOWN),
    ] {
        assert_eq!(behaviour_of(name, true), behaviour, "{name}");
    }
}
