//! Within each crate, a top-level module only imports those of earlier layers. Cargo enforces the order of the crates.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The first of each imports no other. They are as `docs/architecture.md` has them.
const LAYERS: [(&str, &str); 3] = [
    ("driver", "cli process install config cuda compile tools cargo"),
    ("engine/ad", "diagnose request analysis linearise opt marks forward reverse sparse pipeline findings"),
    (
        "engine/llvm",
        "effects inspect runtime diagnose custom languages libraries calls request prepare lift lower views driver across pass",
    ),
];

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
        .filter(|path| !path.ends_with("lib.rs"))
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), imported_by(&text_of(&path))))
        .collect()
}

fn violations(imports: &Imports, layers: &str) -> Vec<String> {
    let layers: Vec<&str> = layers.split(' ').collect();
    let mut found: Vec<String> = layers
        .iter()
        .filter(|&&it| !imports.contains_key(it))
        .map(|it| format!("{it} does not exist"))
        .collect();
    for (module, used) in imports {
        let Some(own) = layers.iter().position(|layer| layer == module) else {
            found.push(format!("{module} has no layer"));
            continue;
        };
        let later = layers[own + 1..].iter().filter(|&&layer| used.contains(layer));
        found.extend(later.map(|layer| format!("{module} imports {layer}")));
    }
    found
}

#[test]
fn no_layer_imports_a_later_one() {
    for (folder, layers) in LAYERS {
        let imports = imports_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("src"));
        assert_eq!(violations(&imports, layers), [""; 0], "in {folder}");
    }
}

#[test]
fn the_manual_lists_the_layers_in_order() {
    let manual = include_str!("../docs/architecture.md");
    for (folder, layers) in LAYERS {
        let mut rest =
            manual.split_once(&format!("| In `{folder}/src/` |")).expect("the crate has a table").1;
        for layer in layers.split(' ') {
            rest =
                rest.split_once(&format!("\n| `{layer}` |")).unwrap_or_else(|| panic!("{folder}: {layer}")).1;
        }
    }
}

#[test]
fn an_import_from_above_is_found_even_without_a_cycle() {
    let modules = [
        ("low", "use crate::{Result, high::{self, leaf}};"),
        ("high", "//! See [`crate::stray`].\nuse crate::high::inner;"),
        ("stray", ""),
    ];
    let imports = modules.into_iter().map(|(name, text)| (name.to_owned(), imported_by(text))).collect();
    assert_eq!(
        violations(&imports, "low high gone"),
        ["gone does not exist", "low imports high", "stray has no layer"]
    );
}
