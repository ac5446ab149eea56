//! No top-level module of a crate imports one that imports it, however indirectly.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// The text of a module: of one file, or of all in a folder.
fn text_of(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_of(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

/// The first name of each path from the crate's root, outside comments.
fn imported_by(text: &str) -> BTreeSet<String> {
    let code = Regex::new(r"(?m)^\s*//.*$").unwrap().replace_all(text, "");
    let paths = Regex::new(r"\bcrate::(\w+|\{[^;]*\})").unwrap();
    let tails = Regex::new(r"::(\w+|\{[^{}]*\})").unwrap();
    let names = Regex::new(r"\w+").unwrap();
    let heads: Vec<_> =
        paths.captures_iter(&code).map(|path| tails.replace_all(&path[1], "").into_owned()).collect();
    heads.iter().flat_map(|heads| names.find_iter(heads)).map(|name| name.as_str().to_owned()).collect()
}

fn imports_in(folder: &Path) -> Imports {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), imported_by(&text_of(&path))))
        .collect()
}

/// The modules that lie on a cycle, or lead to one.
fn entangled(mut imports: Imports) -> Vec<String> {
    loop {
        let left: BTreeSet<_> = imports.keys().cloned().collect();
        imports.retain(|module, used| used.iter().any(|other| other != module && left.contains(other)));
        if imports.len() == left.len() {
            return left.into_iter().collect();
        }
    }
}

#[test]
fn the_crates_have_no_cycles() {
    for folder in ["driver", "engine", "engine/llvm", "link", "protocol"] {
        let imports = imports_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("src"));
        assert_eq!(entangled(imports), [""; 0], "in {folder}");
    }
}

#[test]
fn a_cycle_is_found() {
    let modules = [
        ("first", "use crate::{Result, second::{self, leaf}};"),
        ("second", "fn f() { crate::first::g(); }"),
        ("leaf", "//! See [`crate::first`].\nuse crate::leaf::inner;"),
    ];
    let imports = modules.into_iter().map(|(name, text)| (name.to_owned(), imported_by(text))).collect();
    assert_eq!(entangled(imports), ["first", "second"]);
}
