//! The effects of the functions of flang's runtime, where no model takes their place. Names follow `_FortranA`.

use super::is_listed;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};

const UNKNOWN: Behaviour = Behaviour::Unknown { reads: true, writes: true, why: Opacity::Runtime };

/// The first row that fits counts.
#[rustfmt::skip]
const ROWS: &[(Behaviour, &str)] = &[
    (Behaviour::Passive(Writes::Nothing), "AllocatableCheck* PointerIsAssociated*"),
    // These move or make floats. Most have a model for the common types, and all are refused on active data otherwise.
    (UNKNOWN, "
        ioInputDescriptor ioInputNamelist ioInputDerivedType Allocatable* Assign* Bessel* Copy* Cpp* Cshift* Destroy*
        DotProductReal* Eoshift* ErfcScaled* FPow* Finalize Fraction* Free Init* Malloc Matmul* MaxvalReal* MaxvalDim
        MinvalReal* MinvalDim ModReal* ModuloReal* MoveAlloc Nearest* Norm2* Pack Pointer* ProductReal* ProductDim Push*
        Pop* Create*Stack DescriptorAt ValueAt RRSpacing* Ragged* RandomNumber Reduce* Reshape Scale* SetExponent*
        ShallowCopy* Spread SumReal* SumDim Transfer* Transpose Unpack cpow* cqpow* zpow* Signal SetUnderflowMode"),
    (Behaviour::Passive(Writes::Values(1, 1)), "ioInput* ioGet*"),
    (Behaviour::Passive(Writes::Values(2, 2)), "ioInquire*"),
    (Behaviour::Passive(Writes::Values(0, 0)), "Lbound Ubound Shape CharacterAppend* CharacterPad*"),
    (Behaviour::Passive(Writes::Nothing), "LboundDim SizeDim CharacterCompareScalar* Index1 Index2 Index4 Scan1 Scan2 Scan4 Verify1 Verify2 Verify4"),
    // Each gives an array of integers, truth values or text.
    (Behaviour::Passive(Writes::Described(0)), "
        ioBeginInternal*Output *Dim Adjust* Character* Findloc Index LenTrim Maxloc* Minloc* MaxvalCharacter
        MinvalCharacter Repeat Scan Trim Verify"),
    (Behaviour::Passive(Writes::Anything), "
        DateAndTime Etime ExecuteCommandLine GetCommand* GetCwd GetEnvVariable Hostnm Random* Rename"),
    // Their results have no derivative.
    (Behaviour::Passive(Writes::Nothing), "
        io* Abort All Any ArgumentCount ByteswapOption Ceiling* Chdir ClassIs Count CpuTime DotProduct* Dsecnds Exit
        Exponent* ExtendsTypeOf FailImageStatement Floor* Flush Fseek Ftell GetGID GetModesTypeSize GetPID
        GetStatusTypeSize GetUID GetUnderflowMode IAll* IAny* IParity* Irand Is* LenTrim* MapException Maxval* Minval* Mod*
        Nint* Parity Pause* Perror Product* Program* PutEnv Rand RegisterConfigureEnv ReportFatalUserError SameTypeAs
        Secnds Selected* ShowDescriptor Size Sleep Spacing* Stop* Sum* SupportHalting SystemClock* UPow* Unlink fe* time"),
];

fn row_of(name: &str) -> Option<&'static Behaviour> {
    ROWS.iter().find(|(_, names)| is_listed(name, names)).map(|row| &row.0)
}

pub fn behaviour_of(name: &str) -> Behaviour {
    row_of(name).cloned().unwrap_or(UNKNOWN)
}

#[test]
fn each_function_of_the_runtime_has_a_row() {
    use std::process::Command;
    let output = |command: &mut Command| {
        String::from_utf8(command.output().expect("it runs").stdout).expect("it is text")
    };
    let library = output(Command::new("clang-22").arg("-print-file-name=libflang_rt.runtime.a"));
    let symbols = output(Command::new("nm").args(["-g", "--defined-only", "-j", library.trim()]));
    let names: Vec<&str> = symbols.lines().filter_map(|symbol| symbol.strip_prefix("_FortranA")).collect();
    assert!(names.len() > 500, "{library} has {} functions", names.len());
    assert_eq!(names.into_iter().filter(|name| row_of(name).is_none()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn names_find_their_rows() {
    for (name, behaviour) in [
        ("AllDim", Behaviour::Passive(Writes::Described(0))),
        ("SumInteger4", Behaviour::Passive(Writes::Nothing)),
        ("SumReal10", UNKNOWN),
        ("ioInquireInteger64", Behaviour::Passive(Writes::Values(2, 2))),
        ("AllocatableAllocate", UNKNOWN),
    ] {
        assert_eq!(behaviour_of(name), behaviour, "{name}");
    }
}
