//! MPI. Its rules are in `engine/runtime/c/libraries/mpi/`.

use super::Routine;
use crate::binding::Value;
use crate::effects::mpi::Function;
use enzyme_cc_ad::ir::FloatKind;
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

pub(super) fn routine(symbol: &str) -> Option<Routine> {
    let Function { name, is_fortran } = Function::of(symbol)?;
    let spelling = if is_fortran { Spelling::Fortran } else { Spelling::C };
    let letters = ROUTINES.iter().find(|row| row.0 == name)?.1.replace(' ', "");
    let letters = if is_fortran { letters + "o" } else { letters };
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
