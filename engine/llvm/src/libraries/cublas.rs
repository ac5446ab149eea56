//! cuBLAS. Its rules are in `engine/runtime/c/libraries/cublas/`.

use super::Routine;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_runtime::abi::Spelling;
use enzyme_cc_runtime::{DCUBLAS, SCUBLAS};

const SIGNATURES: [(&str, &str); 5] = [
    ("gemm", "iiiiiigririgui"),
    ("gemmStridedBatched", "iiiiiigriiriiguiii"),
    ("gemv", "iiiigririgui"),
    ("axpy", "iigriui"),
    ("dot", "iiririp"),
];

pub(super) fn routine(symbol: &str) -> Option<Routine> {
    let (precision, name) = symbol
        .strip_prefix("cublas")
        .filter(|it| it.ends_with("_v2") || it.ends_with("Batched"))?
        .trim_end_matches("_v2")
        .split_at_checked(1)?;
    let (kind, bitcode) = match precision {
        "S" => (FloatKind::Single, SCUBLAS),
        "D" => (FloatKind::Double, DCUBLAS),
        _ => return None,
    };
    Some(Routine {
        letters: SIGNATURES.iter().find(|row| row.0 == name)?.1.into(),
        spelling: Spelling::C,
        kind: Some(kind),
        is_complex: false,
        has_status: false,
        rule: Some(format!("{}cublas_{name}", precision.to_lowercase())),
        library: None,
        bitcode,
        model: None,
    })
}
