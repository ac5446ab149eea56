//! The source of the module `mpi_f08`, from an MPI library's `mpif.h` and `mpi.h`.
//!
//! A handle is a record of one integer, and a status has the layout of the array, so the module calls the routines of
//! `mpif.h`. The engine gives those a variable for an absent `ierror`, and defines the comparisons of handles.

use std::collections::BTreeMap;

const HANDLES: [&str; 10] =
    ["Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Win"];
/// In this module, they are components of a status.
const INDICES: [&str; 3] = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"];

const STATUS: &str = "type::MPI_Status\nsequence\ninteger::before(F_MPI_SOURCE-1)\n\
    integer::MPI_SOURCE,MPI_TAG,MPI_ERROR\ninteger::after(MPI_STATUS_SIZE-F_MPI_ERROR)\nend type\n";

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|it| !is_in_word(it)).filter(|word| !word.is_empty())
}

/// The name and the type of a constant such as `#define MPI_SUM (MPI_Op)(0x58000003)`.
fn handle_in(line: &str) -> Option<(&str, &str)> {
    let mut words = words(line.strip_prefix("#define")?);
    let name = words.next()?;
    words
        .find_map(|word| HANDLES.into_iter().find(|it| word.strip_prefix("MPI_") == Some(it)))
        .map(|ty| (name, ty))
}

/// The interface of `MPI_name`, from its parameters in C. They take any type and rank, as with `use mpi`.
fn interface(name: &str, parameters: &str) -> Option<String> {
    let is_start = name.starts_with("Init") && parameters.contains("***");
    let own = parameters.split(',').skip(if is_start { 2 } else { 0 }).filter(|it| it.trim() != "void");
    let (mut names, mut declarations) = (String::new(), String::new());
    for parameter in own {
        let dummy = words(parameter.split('[').next()?)
            .next_back()
            .filter(|it| it.starts_with(char::is_alphabetic))?;
        names += &format!("{dummy},");
        declarations += &match parameter {
            _ if parameter.contains("_function") => format!("external::{dummy}\n"),
            _ if words(parameter).any(|word| word == "char") => format!("character(*)::{dummy}\n"),
            _ => format!("type(*)::{dummy}(*)\n!dir$ ignore_tkr (r) {dummy}\n"),
        };
    }
    let is_valid = words(&names).enumerate().all(|(at, it)| !words(&names).take(at).any(|other| other == it));
    is_valid.then(|| {
        format!("subroutine MPI_{name}({names}ierror)\n{declarations}integer,optional::ierror\nend\n")
    })
}

fn comparisons(handle: &str) -> String {
    let operator = |(symbol, name)| {
        format!(
            "interface operator({symbol})\nelemental logical function enzyme_mpi_{name}_{handle}(a,b)\nimport\n\
             type(MPI_{handle}),intent(in)::a,b\nend\nend interface\n"
        )
    };
    [("==", "same"), ("/=", "other")].map(operator).concat()
}

/// `subroutines` are those that the header does not declare, with their parameters in C.
pub fn source(header: &str, prototypes: &str, subroutines: &BTreeMap<&str, &str>) -> String {
    let is_declared = |(name, _): &(&str, &str)| {
        header.lines().any(|it| !it.starts_with('!') && words(it).any(|it| it == *name))
    };
    let constants: BTreeMap<&str, &str> =
        prototypes.lines().filter_map(handle_in).filter(is_declared).collect();
    let renamed = header.split_inclusive(|it| !is_in_word(it)).map(|piece| {
        let word = piece.trim_end_matches(|it| !is_in_word(it));
        if constants.contains_key(word) || INDICES.contains(&word) {
            format!("F_{piece}")
        } else {
            piece.into()
        }
    });
    let types =
        HANDLES.map(|it| format!("type,bind(c)::MPI_{it}\ninteger::MPI_VAL\nend type\n{}", comparisons(it)));
    let constants =
        constants.iter().map(|(name, ty)| format!("type(MPI_{ty}),parameter::{name}=MPI_{ty}(F_{name})\n"));
    let interfaces = subroutines.iter().filter_map(|(name, parameters)| interface(name, parameters));
    format!(
        "module mpi_f08\n{}{}{}{STATUS}interface\n{}end interface\nend\n",
        renamed.collect::<String>(),
        types.concat(),
        constants.collect::<String>(),
        interfaces.collect::<String>()
    )
}
