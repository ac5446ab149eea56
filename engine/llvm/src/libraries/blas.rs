//! BLAS and LAPACK. What they do is in `engine/runtime/c/libraries/blas/`.

use super::Routine;
use crate::languages::rust::amendments;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_runtime::abi::Spelling;

/// Each precision's letter, with its hooks and its models.
const PRECISIONS: [(char, FloatKind, [&[u8]; 2]); 4] = [
    ('s', FloatKind::Single, [enzyme_cc_runtime::SBLAS, enzyme_cc_runtime::SMODELS]),
    ('d', FloatKind::Double, [enzyme_cc_runtime::DBLAS, enzyme_cc_runtime::DMODELS]),
    ('c', FloatKind::Single, [enzyme_cc_runtime::CBLAS, enzyme_cc_runtime::CMODELS]),
    ('z', FloatKind::Double, [enzyme_cc_runtime::ZBLAS, enzyme_cc_runtime::ZMODELS]),
];

/// The names of some routines, and their parameters. A name that starts with `.` is only for real numbers, and one with
/// `:` only for complex ones.
type Signatures = [(&'static str, &'static str)];

const ON_VECTORS: &Signatures = &[
    (".dot :dotu :dotc", "i ri ri ="),
    ("nrm2 asum", "i ri ~"),
    ("axpy", "i s ri ui"),
    ("scal", "i s ui"),
    (":rscal", "i x ui"),
    ("copy", "i ri wi"),
];

/// In C, these and the next take the layout first.
const ON_MATRICES: &Signatures = &[
    ("gemv", "i ii s ri ri s ui"),
    (".ger :geru :gerc", "ii s ri ri ui"),
    (".symv :hemv", "i i s ri ri s ui"),
    ("trmv trsv", "iii i ri ui"),
    ("gemm", "ii iii s ri ri s ui"),
    ("symm :hemm", "ii ii s ri ri s ui"),
    ("syrk", "ii ii s ri s ui"),
    (":herk", "ii ii x ri x ui"),
    ("trmm trsm", "iiii ii s ri ui"),
];

/// In Fortran, these take their status last.
const LAPACK: &Signatures = &[
    ("potrf", "i i ui"),
    ("potrs", "i ii ri ui"),
    ("getrf", "ii ui o"),
    ("getrs", "i ii ri i ui"),
    ("gesv", "ii ui o ui"),
];

/// These have no hooks. After `|` comes their work space.
const DECOMPOSITIONS: &Signatures = &[
    (".syev", "ii i ui w | wq"),
    (".syevd", "ii i ui w | wq oq"),
    (".gesvd", "ii ii ui w wi wi | wq"),
    (".gesdd", "i ii ui w wi wi | wq o"),
    (".geqrf", "ii ui w | wq"),
    (".orgqr", "iii ui r | wq"),
    (".ormqr", "ii iii ri r ui | wq"),
];

/// Our own. Each matrix comes with two steps, its part, and what stands outside that.
const STRIDED: &Signatures = &[
    (".product", "iii s riiii riiii uiiii"),
    (".update", "iii s riiii riiii s uiiii"),
    (".solve", "ii riiii uiiii"),
    (":transform", "iii u"),
];

/// A library with wide integers may end its names in one of these.
const WIDE: [&str; 2] = ["64_", "_64"];

pub(super) fn routine(symbol: &str) -> Option<Routine> {
    if let Some((letter, name)) = amendments::routine_of(symbol) {
        let routine = in_precision(Spelling::Strided, &format!("{letter}{name}"), false)?;
        return Some(Routine { library: Some(format!("{letter}blas_through_{name}")), ..routine });
    }
    let unsuffixed = WIDE.iter().find_map(|suffix| symbol.strip_suffix(suffix));
    let name = unsuffixed.unwrap_or(symbol);
    if let Some(own) = name.strip_prefix(crate::runtime::PREFIX) {
        let (letter, operation) = own.split_once("blas_strided_")?;
        return in_precision(Spelling::Strided, &format!("{letter}{operation}"), false);
    }
    let (spelling, name) = match (name.strip_prefix("cblas_"), name.strip_prefix("LAPACKE_")) {
        (Some(name), _) => (Spelling::C, name),
        (_, Some(name)) => {
            name.strip_suffix("_work").map_or((Spelling::Lapacke, name), |name| (Spelling::LapackeWork, name))
        }
        _ => (Spelling::Fortran, name.strip_suffix('_').or(unsuffixed)?),
    };
    in_precision(spelling, name, unsuffixed.is_some())
}

fn in_precision(spelling: Spelling, name: &str, is_suffixed: bool) -> Option<Routine> {
    let (letter, name) = match name {
        "scnrm2" | "scasum" => ('c', &name[2..]),
        "dznrm2" | "dzasum" => ('z', &name[2..]),
        "csscal" => ('c', "rscal"),
        "zdscal" => ('z', "rscal"),
        _ => (name.chars().next()?, name.get(1..)?),
    };
    let &(_, kind, [hooks, models]) = PRECISIONS.iter().find(|precision| precision.0 == letter)?;
    let is_complex = matches!(letter, 'c' | 'z');
    // CBLAS returns a complex number through one more parameter.
    let (name, result) = name.strip_suffix("_sub").map_or((name, "="), |name| (name, "p"));
    let is_named =
        |listed: &str| listed.strip_prefix(if is_complex { ':' } else { '.' }).unwrap_or(listed) == name;
    let find = |table: &Signatures| table.iter().find(|row| row.0.split(' ').any(is_named)).map(|row| row.1);
    let of_lapack = find(LAPACK).or(find(DECOMPOSITIONS));
    let letters = match spelling {
        Spelling::Strided => find(STRIDED)?.into(),
        Spelling::C => {
            find(ON_MATRICES).map(|letters| format!("i{letters}")).or(find(ON_VECTORS).map(String::from))?
        }
        Spelling::Fortran => of_lapack
            .map(|letters| format!("{letters}o"))
            .or(find(ON_VECTORS).or(find(ON_MATRICES)).map(String::from))?,
        Spelling::LapackeWork => format!("i{}", of_lapack?),
        Spelling::Lapacke => {
            format!("i{}{}", of_lapack?.split('|').next()?, if name == "gesvd" { "w" } else { "" })
        }
    };
    // A program that only links LAPACKE, or such suffixed names, has no BLAS under the usual ones.
    let through = match spelling {
        Spelling::C if !is_suffixed => "cblas",
        Spelling::Fortran if !is_suffixed => "fortran",
        _ => "kernels",
    };
    Some(Routine {
        letters: letters.replace([' ', '|'], "").replace('=', result),
        spelling,
        kind: Some(kind),
        is_complex,
        has_status: of_lapack.is_some(),
        rule: find(DECOMPOSITIONS).is_none().then(|| format!("{letter}blas_{name}")),
        model: Some((format!("{letter}blas_model_{name}"), models)),
        library: Some(format!("{letter}blas_through_{through}")),
        bitcode: hooks,
    })
}
