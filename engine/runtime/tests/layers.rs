//! The C files of the runtime stand alone, and depend on each other in one direction.
//!
//! The build script compiles each C file by itself. These tests read the bitcode that it leaves behind.

#[path = "../build/bundles.rs"]
mod bundles;

use enzyme_cc_runtime::CLANG;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

const OUT: &str = env!("OUT_DIR");

/// For each module, those that it depends on. A module is a C file and the header beside it, without the extension.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// The paths of all files with this ending, relative to `c/`.
fn files(ending: &str) -> Vec<String> {
    let (mut found, mut folders) = (Vec::new(), vec![Path::new("c").to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                found.push(path.strip_prefix("c").unwrap().display().to_string());
            }
        }
    }
    found.retain(|path| path.ends_with(ending));
    assert!(!found.is_empty());
    found
}

/// The runtime's own headers that a file names. The generated ones name none.
fn includes(file: &str) -> Vec<String> {
    if file.starts_with("abi/") {
        return Vec::new();
    }
    let text = fs::read_to_string(Path::new("c").join(file)).unwrap();
    text.lines()
        .filter_map(|line| line.strip_prefix("#include \"")?.split('"').next())
        .map(String::from)
        .collect()
}

fn module_of(file: &str) -> String {
    Path::new(file).with_extension("").display().to_string()
}

/// The external symbols of unoptimised bitcode: those that it defines, and those that it needs.
fn symbols(object: &str) -> (Vec<String>, Vec<String>) {
    let mut nm = Command::new(Path::new(CLANG).with_file_name("llvm-nm"));
    let listed =
        nm.args(["--extern-only", "--format=posix"]).arg(Path::new(OUT).join(object)).output().unwrap();
    assert!(listed.status.success(), "cannot list {object}");
    let (mut defined, mut needed) = (Vec::new(), Vec::new());
    for line in String::from_utf8(listed.stdout).unwrap().lines() {
        let (symbol, rest) = line.split_once(' ').unwrap();
        let list = if rest.starts_with(['U', 'w', 'v']) { &mut needed } else { &mut defined };
        list.push(symbol.to_owned());
    }
    (defined, needed)
}

/// Which modules use a function or a variable of which others. A bundle's own definition prevails over another's.
fn calls() -> Graph {
    let (mut definitions, mut needs) = (BTreeMap::<String, Vec<_>>::new(), Vec::new());
    for bundle in bundles::all() {
        for unit in &bundle.units {
            let (defined, needed) = symbols(&bundle.object(unit));
            let place = (bundle.name.clone(), module_of(&unit.source));
            for symbol in defined {
                definitions.entry(symbol).or_default().push(place.clone());
            }
            needs.push((place, needed));
        }
    }
    let mut graph = Graph::new();
    for ((bundle, module), needed) in needs {
        for places in needed.iter().filter_map(|symbol| definitions.get(symbol)) {
            let (_, definer) = places.iter().find(|place| place.0 == bundle).unwrap_or(&places[0]);
            graph.entry(module.clone()).or_default().insert(definer.clone());
        }
    }
    graph
}

/// The modules that lie on a cycle, or depend on one.
fn entangled(mut graph: Graph) -> Vec<String> {
    loop {
        let left: BTreeSet<String> = graph.keys().cloned().collect();
        graph.retain(|module, used| used.iter().any(|other| other != module && left.contains(other)));
        if graph.len() == left.len() {
            return left.into_iter().collect();
        }
    }
}

/// Each is compiled with the flags of the first C file that includes it.
#[test]
fn each_header_compiles_alone() {
    let mut unchecked: BTreeSet<String> = files(".h").into_iter().collect();
    for bundle in bundles::all() {
        for unit in &bundle.units {
            let mut pending = includes(&unit.source);
            while let Some(header) = pending.pop() {
                if !unchecked.remove(&header) {
                    continue;
                }
                let mut clang = bundle.compiler(unit, Path::new(CLANG), Path::new(OUT));
                let run =
                    clang.args(["-fsyntax-only", "-include", &header, "-xc", "/dev/null"]).output().unwrap();
                assert!(run.status.success(), "{header}: {}", String::from_utf8_lossy(&run.stderr));
                pending.extend(includes(&header));
            }
        }
    }
    assert!(unchecked.is_empty(), "no file includes {unchecked:?}");
}

#[test]
fn each_c_file_is_in_a_bundle() {
    let units = bundles::all().into_iter().chain([bundles::kernels()]).flat_map(|bundle| bundle.units);
    let bundled: BTreeSet<String> = units.map(|unit| unit.source).collect();
    assert_eq!(bundled, files(".c").into_iter().collect());
}

#[test]
fn includes_and_calls_have_no_cycle() {
    let mut graph = calls();
    assert!(
        graph["tape/tape"].contains("device/chunks"),
        "a call through a header of another module is missed"
    );
    for file in files("") {
        graph
            .entry(module_of(&file))
            .or_default()
            .extend(includes(&file).iter().map(|header| module_of(header)));
    }
    assert_eq!(entangled(graph.clone()), [""; 0]);

    graph.entry("base/names".into()).or_default().insert("tape/tape".into());
    assert!(entangled(graph).contains(&"tape/tape".into()), "a cycle is missed");
}

/// The order is that of the table in the crate's documentation.
#[test]
fn a_folder_only_includes_earlier_ones() {
    let rows = include_str!("../src/lib.rs").lines().filter_map(|line| line.strip_prefix("//! | `"));
    let folders: Vec<&str> = rows.filter_map(|row| row.split('`').next()).collect();
    let layer = |file: &str| {
        folders
            .iter()
            .position(|folder| file.starts_with(folder))
            .unwrap_or_else(|| panic!("{file} is in no layer"))
    };
    for file in files("") {
        for header in includes(&file) {
            assert!(layer(&header) <= layer(&file), "{file} includes {header}");
        }
    }
}
