//! Turns the `ROLE` annotations of the C files into a table in Rust.
//!
//! Clang lists them in one global, which would keep every annotated routine alive in the user's module. So that global
//! is taken out of the bitcode.

use std::collections::{BTreeMap, HashMap};

const ANNOTATIONS: &str = "@llvm.global.annotations = ";

/// Removes the annotations from a module's text. Returns a line for each: the routine's symbol, a space, and its role.
pub fn take_from(module: &mut String) -> String {
    let Some(start) = module.find(ANNOTATIONS) else { return String::new() };
    let end = start + module[start..].find('\n').expect("a global ends with its line");
    let annotations: String = module.drain(start..end).collect();
    let strings: HashMap<&str, &str> = module.lines().filter_map(string_constant).collect();

    // Each entry names three globals: the routine, the annotation's text, and the source file.
    let names = annotations[ANNOTATIONS.len()..].split('@').skip(1);
    let globals: Vec<&str> = names.filter_map(|rest| rest.split([',', ' ']).next()).collect();
    globals.chunks(3).map(|entry| format!("{} {}\n", entry[0], strings[entry[1]])).collect()
}

/// The name and the text in a line such as `@.str = private constant [4 x i8] c"Pop\00"`.
fn string_constant(line: &str) -> Option<(&str, &str)> {
    let (name, definition) = line.strip_prefix('@')?.split_once(' ')?;
    Some((name, definition.split_once(" c\"")?.1.split_once("\\00")?.0))
}

/// A `match` on `symbol`, from the lines of all bundles. The Rust compiler then rejects a role that does not exist.
pub fn as_match(lines: &str) -> String {
    let mut roles = BTreeMap::new();
    for (symbol, role) in lines.lines().filter_map(|line| line.split_once(' ')) {
        let known = roles.entry(symbol).or_insert(role);
        assert_eq!(*known, role, "`{symbol}` has two roles");
    }
    let arms: String =
        roles.iter().map(|(symbol, role)| format!("    {symbol:?} => Some(Role::{role}),\n")).collect();
    format!("match symbol {{\n{arms}    _ => None,\n}}\n")
}
