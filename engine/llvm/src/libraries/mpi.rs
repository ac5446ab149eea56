//! MPI. Its rules are in `engine/runtime/c/libraries/mpi.c`.

use super::Routine;
use crate::binding::Value;
use crate::inspect::names::starts_with_any;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};
use enzyme_cc_runtime::abi::Spelling;

const BITCODE: &[u8] = enzyme_cc_runtime::MPI;

/// A buffer is followed by its count and its datatype. What may be used in place is also read.
const ROUTINES: [(&str, &str); 20] = [
    ("send", "rii iii"),
    ("ssend", "rii iii"),
    ("bsend", "rii iii"),
    ("isend", "rii iii o"),
    ("issend", "rii iii o"),
    ("recv", "wii iii o"),
    ("irecv", "wii iii o"),
    ("sendrecv", "rii ii wii iii o"),
    ("sendrecv_replace", "uii ii iii o"),
    ("wait", "oo"),
    ("waitall", "i oo"),
    ("waitany", "i ooo"),
    ("bcast", "uii ii"),
    ("reduce", "ruii iii"),
    ("allreduce", "ruii ii"),
    ("gather", "rii uii ii"),
    ("scatter", "rii wii ii"),
    ("allgather", "rii uii i"),
    ("alltoall", "rii uii i"),
    ("comm_free", "o"),
];

/// How the names start of the functions that move no numbers.
const PASSIVE: &str = "
    barrier wtime wtick abort initialized finalized get_ error_ comm_ group_ cart dims_ graph_ dist_graph_ topo_ type_
    op_ info_ intercomm_ buffer_ query_thread status_ request_c2f request_f2c pcontrol";

/// Those that may start, see or complete a message whose other end has a rule.
const MATCHING: &str =
    "rsend irsend ibsend start test waitsome probe iprobe mprobe improbe cancel request_ isendrecv";

fn read(symbol: &str) -> Option<(String, Spelling)> {
    let name = symbol.strip_prefix(['P', 'p']).unwrap_or(symbol);
    match name.strip_prefix("MPI_") {
        Some(name) => Some((name.to_lowercase(), Spelling::C)),
        None => Some((name.strip_prefix("mpi_")?.strip_suffix('_')?.into(), Spelling::Fortran)),
    }
}

pub(super) fn routine(symbol: &str) -> Option<Routine> {
    let (name, spelling) = read(symbol)?;
    let letters = ROUTINES.iter().find(|row| row.0 == name)?.1.replace(' ', "");
    let letters = if spelling == Spelling::Fortran { letters + "o" } else { letters };
    Some(Routine {
        letters,
        spelling,
        kind: None,
        is_complex: false,
        has_status: false,
        rule: Some(format!("mpi_{name}")),
        model: None,
        library: None,
        bitcode: BITCODE,
    })
}

pub(super) fn behaviour_of(symbol: &str) -> Option<Behaviour> {
    let (name, spelling) = read(symbol)?;
    let starts = |names: &str| starts_with_any(&name, names);
    // A Fortran procedure of the program's own may have such a name, so only the known ones are taken for MPI's.
    let may_match = starts(MATCHING) || name.ends_with("_init") || name.contains("_f08");
    match () {
        () if starts(PASSIVE) && !starts("get_accumulate") && !may_match => {
            Some(Behaviour::Passive(Writes::Handles))
        }
        () if spelling == Spelling::C || may_match => {
            Some(Behaviour::Unknown { reads: true, writes: true, why: Opacity::Message { may_match } })
        }
        () => None,
    }
}

/// The kind of a buffer's floats and their number, as far as the call shows them.
pub(super) fn elements(call: Value, letters: &str, buffer: u32) -> (Option<FloatKind>, Option<u64>) {
    let Some(skipped) = letters[buffer as usize..].find("ii") else { return (None, None) };
    let [count, datatype] = [0, 1].map(|next| call.operand(buffer + skipped as u32 + next));
    let kind = match (&*datatype.name(), datatype.as_int()) {
        ("ompi_mpi_float", _) | (_, Some(0x4c00_040a)) => Some(FloatKind::Single),
        ("ompi_mpi_double", _) | (_, Some(0x4c00_080b)) => Some(FloatKind::Double),
        _ => None,
    };
    let name = call.callee().name().to_lowercase();
    let has_all_ranks = ["gather", "scatter", "alltoall"].iter().any(|end| name.ends_with(end));
    (kind, count.as_int().filter(|_| !has_all_ranks).map(|count| count as u64))
}
