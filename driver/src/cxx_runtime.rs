//! Tells whether a link needs the C++ runtime, so that one driver serves both languages.

use crate::command_line::{CommandLine, Language};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, ReadCache, ReadRef};
use std::fs::File;
use std::path::{Path, PathBuf};

/// How the symbols of the runtime start. `__cxa_atexit` and its kin are the C library's.
const PREFIXES: [&str; 12] = [
    "_Z",
    "__gxx_personality",
    "__dynamic_cast",
    "__cxa_guard",
    "__cxa_throw",
    "__cxa_rethrow",
    "__cxa_begin",
    "__cxa_allocate",
    "__cxa_pure",
    "__cxa_bad",
    "__cxa_thread_atexit",
    "__cxa_demangle",
];

pub fn is_needed(line: &CommandLine) -> bool {
    if !line.links() || line.has(&["-nostdlib", "-nodefaultlibs", "-nostdlib++", "-r"]) {
        return false;
    }
    let folders: Vec<&Path> =
        line.arguments.iter().filter_map(|argument| argument.value_of("-L")).map(Path::new).collect();
    let archive = |name: &std::ffi::OsStr| {
        let name = name.to_string_lossy();
        let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
        folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file())
    };
    let named = line.inputs().filter(|input| input.1 != Language::C).map(|input| PathBuf::from(input.0));
    let libraries = line.arguments.iter().filter_map(|argument| argument.value_of("-l")).filter_map(archive);
    line.has_input_in(&[Language::Cxx])
        || named.chain(libraries).any(|path| path.is_file() && file_needs_it(&path).unwrap_or(false))
}

/// Whatever cannot be read is left for the linker to report.
fn file_needs_it(path: &Path) -> Option<bool> {
    let content = ReadCache::new(File::open(path).ok()?);
    if let Ok(archive) = ArchiveFile::parse(&content) {
        return Some(archive.members().flatten().any(|member| match archive.is_thin() {
            true => std::str::from_utf8(member.name()).is_ok_and(|name| {
                path.parent()
                    .map(|folder| folder.join(name))
                    .is_some_and(|inner| object_file_needs_it(&inner))
            }),
            false => object_needs_it(content.range(member.file_range().0, member.file_range().1)),
        }));
    }
    Some(object_needs_it(&content))
}

fn object_file_needs_it(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| object_needs_it(&ReadCache::new(file)))
}

fn object_needs_it<'data>(content: impl ReadRef<'data>) -> bool {
    // libmvec's names only look mangled.
    let is_runtime = |name: &[u8]| {
        PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes())) && !name.starts_with(b"_ZGV")
    };
    match object::File::parse(content) {
        Ok(object) => {
            object.symbols().any(|symbol| symbol.is_undefined() && symbol.name_bytes().is_ok_and(is_runtime))
        }
        // Bitcode, IR and assembly spell their symbols out. A false alarm only adds a library.
        Err(_) => content.len().and_then(|size| content.read_bytes_at(0, size)).is_ok_and(|bytes| {
            let is_mangled = |rest: &[u8]| {
                [&b"_ZN"[..], b"_ZS", b"_ZT", b"_Zn", b"_Zd"].iter().any(|start| rest.starts_with(start))
            };
            (0..bytes.len()).filter(|&at| bytes[at] == b'_').any(|at| {
                is_mangled(&bytes[at..]) || (bytes[at..].starts_with(b"__") && is_runtime(&bytes[at..]))
            })
        }),
    }
}
