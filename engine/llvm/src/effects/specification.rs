//! Checks the table's functions of C against their prototypes in the system's headers.

use super::{Effect, table};
use enzyme_cc_ad::ir::external::{Behaviour, Writes};
use std::collections::BTreeMap;
use std::process::Command;

const HEADERS: &str = "
    assert ctype errno fcntl fenv locale malloc math pthread sched signal stdio stdlib string strings sys/mman
    sys/resource sys/stat sys/time syslog time unistd wchar";

fn letter(parameter: &str) -> Option<char> {
    let is_pointer = parameter.contains('*');
    Some(match parameter.trim() {
        "void" => return None,
        "..." => '.',
        ty if ["FILE", "va_list", "(*)"].iter().any(|handle| ty.contains(handle)) => 'h',
        ty if ty.starts_with("const") && ty.matches('*').count() == 1 => 'r',
        _ if is_pointer => 'w',
        ty if ty.contains("double") || ty.contains("float") => 'f',
        _ => 'i',
    })
}

/// The letters of each function that the headers declare.
fn prototypes() -> BTreeMap<String, String> {
    let mut clang = Command::new(enzyme_cc_runtime::CLANG);
    clang.args(["-D_GNU_SOURCE", "-fsyntax-only", "-Xclang", "-ast-dump", "-xc", "/dev/null"]);
    clang.args(HEADERS.split_ascii_whitespace().flat_map(|name| ["-include".into(), format!("{name}.h")]));
    let tree = String::from_utf8(clang.output().unwrap().stdout).unwrap();
    let read = |line: &str| {
        let (head, rest) = line.split_once("FunctionDecl")?.1.split_once(" '")?;
        let parameters = rest.split('\'').next()?.split_once('(')?.1.split(" __attribute__").next()?;
        let letters = parameters.strip_suffix(')')?.split(',').filter_map(letter).collect();
        Some((head.rsplit(' ').next()?.to_owned(), letters))
    };
    tree.lines().filter_map(read).collect()
}

#[test]
fn each_function_has_the_parameters_that_its_header_declares() {
    let prototypes = prototypes();
    for row in table::rows() {
        let Some(parameters) = row.parameters else { continue };
        for name in row.names.split_ascii_whitespace() {
            assert_eq!(prototypes.get(name).map(String::as_str), Some(parameters), "{name}");
        }
    }
}

#[test]
fn each_pointer_that_may_be_written_has_an_effect() {
    for row in table::rows() {
        let Effect::Plain(Behaviour::Passive(writes)) = row.effect else { continue };
        for (index, letter) in (0..).zip(row.parameters.unwrap_or_default().chars()) {
            let is_written = match writes {
                Writes::Values(first, last) => (first..=last).contains(&index),
                Writes::Items { buffer, .. } | Writes::Bytes { buffer, .. } => buffer == index,
                Writes::Environment => letter == 'w',
                _ => false,
            };
            assert_eq!(is_written, letter == 'w', "parameter {index} of {}", row.names);
        }
    }
}
