//! Fortran modules for flang, which reads one as source text after a line with its checksum.

use super::{mpi_f08, resources};
use crate::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const ENZYME: &str = include_str!("../../../integration/fortran/enzyme.f90");

/// How many arguments a request may have, and how many of the first may be procedures.
const MOST_ARGUMENTS: usize = 96;
const LAST_PROCEDURE: usize = 10;

/// flang wants FNV-1a.
fn checksum(text: &str) -> u64 {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn module(source: &str) -> Vec<u8> {
    format!("\u{feff}!mod$ v1 sum:{:016x}\n{source}", checksum(source)).into()
}

/// An array only brings its shape to a procedure with an explicit interface. No dummy argument takes both data and
/// procedures, so there is a specific procedure for each place of one procedure, and of two that are neighbours.
fn generic(name: &str) -> String {
    let pairs =
        (1..=LAST_PROCEDURE).flat_map(|first| (0..3).map(move |gap| BTreeSet::from([0, first, first + gap])));
    let specific = |places: BTreeSet<usize>| {
        let list = |is_chosen: &dyn Fn(usize) -> bool| {
            (0..MOST_ARGUMENTS)
                .filter(|&it| is_chosen(it))
                .map(|it| format!("a{it}"))
                .collect::<Vec<_>>()
                .join(",")
        };
        let (procedures, data) = (list(&|it| places.contains(&it)), list(&|it| !places.contains(&it)));
        let suffix = places.iter().map(usize::to_string).collect::<Vec<_>>().join("_");
        format!(
            "subroutine {name}_with_{suffix}({})\nexternal::{procedures}\n\
             real,optional,target,contiguous,dimension(..)::{data}\n!dir$ ignore_tkr (tk) {}\nend\n",
            list(&|_| true),
            data.replace(',', "\n!dir$ ignore_tkr (tk) ")
        )
    };
    format!(
        "interface {name}\n{}end interface\n",
        [BTreeSet::from([0])].into_iter().chain(pairs).map(specific).collect::<String>()
    )
}

pub fn enzyme() -> Vec<u8> {
    let generics = ["enzyme_autodiff", "enzyme_fwddiff"].map(generic).concat();
    module(&ENZYME.replace("end module", &(generics + "end module")))
}

/// A header's text, with those that it includes. Open MPI's `MPI_SIZEOF` needs kinds of floats that flang lacks.
fn with_includes(folder: &Path, name: &str) -> Option<String> {
    let line = |line: &str| match line
        .trim_start()
        .strip_prefix("include ")
        .map(|name| name.trim().trim_matches(['\'', '"']))
    {
        Some("mpif-sizeof.h") => Some(String::new()),
        Some(included) => with_includes(folder, included),
        None => Some(format!("{line}\n")),
    };
    fs::read_to_string(folder.join(name)).ok()?.lines().map(line).collect()
}

/// The names and parameters of MPI's subroutines, which are those of C's functions that return an error.
fn subroutines(header: &str) -> BTreeMap<&str, &str> {
    let read = |prototype| str::split_once(prototype, ')')?.0.split_once('(');
    header
        .split("int MPI_")
        .skip(1)
        .filter_map(read)
        .filter(|(name, _)| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_'))
        .collect()
}

/// The modules of an MPI library only serve the compiler that it was built for. If one of the folders is such a
/// library's, this returns one with `mpif.h` and the modules `mpi` and `mpi_f08` for flang.
pub fn for_mpi<'p>(folders: impl Iterator<Item = &'p Path>) -> Result<Option<PathBuf>> {
    let is_flangs = |folder: &Path| {
        fs::read(folder.join("mpi.mod")).is_ok_and(|it| it.starts_with("\u{feff}!mod$".as_bytes()))
    };
    let found = |folder: &'p Path| Some((folder, with_includes(folder, "mpif.h")?));
    let Some((folder, header)) = folders.take_while(|folder| !is_flangs(folder)).find_map(found) else {
        return Ok(None);
    };
    let prototypes = ["mpi.h", "mpi_proto.h", "mpio.h"]
        .map(|name| fs::read_to_string(folder.join(name)).unwrap_or_default())
        .concat();
    let capitals = header.to_uppercase();
    let declared: BTreeSet<&str> = capitals
        .lines()
        .filter(|line| !line.starts_with('!'))
        .flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_'))
        .collect();
    let mut subroutines = subroutines(&prototypes);
    subroutines.retain(|name, _| !declared.contains(&*format!("MPI_{}", name.to_uppercase())));
    let externals: String = subroutines.keys().map(|name| format!("external MPI_{name}\n")).collect();
    let source = format!("module mpi\n{header}{externals}end\n");
    let typed = mpi_f08::source(&header, &prototypes, &subroutines);
    let own = resources::cached(
        &format!("mpi-{:016x}", checksum(&(source.clone() + &typed))),
        &[("mpif.h", header.into_bytes()), ("mpi.mod", module(&source)), ("mpi_f08.mod", module(&typed))],
    )?;
    Ok(Some(own))
}
