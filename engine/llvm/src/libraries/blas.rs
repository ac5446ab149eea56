//! BLAS and LAPACK. Their rules are in `support/libraries/blas.c`.

use super::{Routine, Spelling};
use enzyme_cc_engine::ir::FloatKind;

const SINGLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sblas.bc"));
const DOUBLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/dblas.bc"));

const ON_VECTORS: [(&str, &str); 6] = [
    ("dot", "i ri ri ="),
    ("nrm2", "i ri ="),
    ("asum", "i ri ="),
    ("axpy", "i s ri ui"),
    ("scal", "i s ui"),
    ("copy", "i ri wi"),
];

/// In C, these and the next take the layout first.
const ON_MATRICES: [(&str, &str); 10] = [
    ("gemv", "i ii s ri ri s ui"),
    ("ger", "ii s ri ri ui"),
    ("symv", "i i s ri ri s ui"),
    ("trmv", "iii i ri ui"),
    ("trsv", "iii i ri ui"),
    ("gemm", "ii iii s ri ri s ui"),
    ("symm", "ii ii s ri ri s ui"),
    ("syrk", "ii ii s ri s ui"),
    ("trmm", "iiii ii s ri ui"),
    ("trsm", "iiii ii s ri ui"),
];

/// In Fortran, these take their status last.
const LAPACK: [(&str, &str); 5] = [
    ("potrf", "i i ui"),
    ("potrs", "i ii ri ui"),
    ("getrf", "ii ui o"),
    ("getrs", "i ii ri i ui"),
    ("gesv", "ii ui o ui"),
];

pub(super) fn routine(symbol: &str) -> Option<Routine> {
    let (spelling, name) = match (symbol.strip_prefix("cblas_"), symbol.strip_prefix("LAPACKE_")) {
        (Some(name), _) => (Spelling::C, name),
        (_, Some(name)) => (Spelling::Lapacke, name.strip_suffix("_work").unwrap_or(name)),
        _ => (Spelling::Fortran, symbol.strip_suffix('_')?),
    };
    let (letter, name) = name.split_at_checked(1)?;
    let (kind, bitcode) = match letter {
        "s" => (FloatKind::Single, SINGLE),
        "d" => (FloatKind::Double, DOUBLE),
        _ => return None,
    };
    let find = |table: &[(&str, &'static str)]| table.iter().find(|row| row.0 == name).map(|row| row.1);
    let letters = match (spelling, find(&ON_VECTORS), find(&ON_MATRICES), find(&LAPACK)) {
        (Spelling::C, _, Some(letters), _) | (Spelling::Lapacke, .., Some(letters)) => format!("i{letters}"),
        (Spelling::Fortran, .., Some(letters)) => format!("{letters}o"),
        (Spelling::C | Spelling::Fortran, vectors, matrices, _) => vectors.or(matrices)?.into(),
        _ => return None,
    };
    let through = if spelling == Spelling::C { "cblas" } else { "fortran" };
    Some(Routine {
        letters: letters.replace(' ', ""),
        spelling,
        kind: Some(kind),
        rule: format!("{letter}blas_{name}"),
        library: Some(format!("{letter}blas_through_{through}")),
        bitcode,
    })
}
