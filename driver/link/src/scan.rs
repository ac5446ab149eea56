//! Tells, at little cost, what a link needs that its command line does not say. Most need nothing.

use crate::devices::{DEVICE_RUNTIME, REGISTER};
use crate::line::{Input, Line};
use crate::object_file::Kind;
use crate::{archive, script};
use enzyme_cc_protocol::frame::{self, LIBRARY_SECTION, SECTION};
use enzyme_cc_protocol::symbols::MARKER;
use memchr::memmem;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// One read covers a small file whole, and is cheaper than mapping it.
const FIRST_READ: usize = 32 << 10;

/// How the symbols of the C++ runtime start. `__cxa_atexit` and its kin are the C library's.
const CXX_RUNTIME: [&str; 12] = [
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

const FORTRAN_RUNTIME: &str = "_Fortran";

/// How the names start of the archives that the compiler itself adds.
const COMPILERS_OWN: [&str; 9] = [
    "libgcc",
    "libclang_rt",
    "libc.a",
    "libc_nonshared.a",
    "libm-",
    "libmvec.a",
    "libflang_rt",
    "libcudart",
    DEVICE_RUNTIME,
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// There may be derivatives to make.
    pub derivatives: bool,
    /// Some object has frames, which a shared library keeps.
    pub frames: bool,
    /// Some object is bitcode, which only the engine can read.
    pub optimises_at_link: bool,
    pub cxx_runtime: bool,
    pub fortran_runtime: bool,
    /// There is relocatable device code.
    pub device_link: bool,
}

impl Needs {
    fn of_all(each: impl Iterator<Item = Needs>) -> Needs {
        each.fold(Needs::default(), |all, one| Needs {
            derivatives: all.derivatives || one.derivatives,
            frames: all.frames || one.frames,
            optimises_at_link: all.optimises_at_link || one.optimises_at_link,
            cxx_runtime: all.cxx_runtime || one.cxx_runtime,
            fortran_runtime: all.fortran_runtime || one.fortran_runtime,
            device_link: all.device_link || one.device_link,
        })
    }
}

/// Reads each file only once.
#[derive(Default)]
pub struct Scanner {
    known: FxHashMap<PathBuf, Needs>,
    buffer: Vec<u8>,
}

impl Scanner {
    /// Looks at an input of the compiler, before the linker's command line is known. IR and assembly spell
    /// their symbols out.
    pub fn look_ahead(&mut self, path: &Path, is_text: bool) -> Needs {
        let text = || {
            (is_text && path.is_file()).then(|| std::fs::read(path).ok()).flatten().map(|text| object(&text))
        };
        self.file(path).or_else(text).unwrap_or_default()
    }

    pub fn has_read(&self, path: &Path) -> bool {
        self.known.contains_key(path)
    }

    /// A relocatable link leaves all to the next one.
    pub fn needs_of(&mut self, line: &Line) -> Needs {
        let needs = self.inputs(line, &line.inputs, if line.is_relocatable { 0 } else { script::DEEPEST });
        Needs { frames: needs.frames && line.is_shared && !line.strips, ..needs }
    }

    fn inputs(&mut self, line: &Line, inputs: &[Input], depth: usize) -> Needs {
        let of_input = |input: &Input| {
            let path = line.find(input).filter(|_| depth > 0)?;
            self.file(&path).or_else(|| {
                let named = script::inputs(&std::fs::read(&path).ok()?, &path, input);
                Some(self.inputs(line, &named, depth - 1))
            })
        };
        Needs::of_all(inputs.iter().filter_map(of_input))
    }

    /// Absent for a script, and for what cannot be read.
    fn file(&mut self, path: &Path) -> Option<Needs> {
        let name = path.file_name()?.to_string_lossy();
        if let Some(&known) = self.known.get(path) {
            return Some(known);
        }
        if COMPILERS_OWN.iter().any(|start| name.starts_with(start)) {
            return Some(Needs::default());
        }
        // Reading a pipe would take its bytes away.
        let mut file =
            File::open(path).ok().filter(|_| !path.starts_with("/dev") && !path.starts_with("/proc"))?;
        self.buffer.resize(FIRST_READ, 0);
        let count = file.read(&mut self.buffer).ok()?;
        let needs = match Kind::of(&self.buffer[..count]) {
            Kind::Script => return None,
            Kind::SharedLibrary => {
                Needs { derivatives: annotates_symbols(&map(&file)?) == Some(true), ..Needs::default() }
            }
            _ if count < FIRST_READ => contents(&self.buffer[..count], path),
            _ => contents(&map(&file)?, path),
        };
        self.known.insert(path.into(), needs);
        Some(needs)
    }
}

#[allow(unsafe_code, reason = "as for the linker itself, an input must not change during the link")]
fn map(file: &File) -> Option<memmap2::Mmap> {
    unsafe { memmap2::Mmap::map(file) }.ok()
}

fn contents(bytes: &[u8], path: &Path) -> Needs {
    match ArchiveFile::parse(bytes) {
        Ok(thin) if thin.is_thin() => Needs::of_all(
            archive::members(path).into_iter().flatten().filter_map(|member| Some(object(&member.bytes()?))),
        ),
        Ok(archive) => Needs::of_all(
            archive.members().flatten().filter_map(|member| member.data(bytes).ok()).map(object),
        ),
        Err(_) => object(bytes),
    }
}

/// Whether a shared library changes what some symbol means to a derivative.
fn annotates_symbols(bytes: &[u8]) -> Option<bool> {
    let header = elf::FileHeader64::<Endianness>::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    let (_, section) =
        header.sections(endian, bytes).ok()?.section_by_name(endian, LIBRARY_SECTION.as_bytes())?;
    let link = frame::read_first(section.data(endian, bytes).ok()?).ok()?.library?;
    Some(!link.annotates.is_empty())
}

fn is_cxx_runtime(name: &[u8]) -> bool {
    // libmvec's names only look mangled.
    CXX_RUNTIME.iter().any(|start| name.starts_with(start.as_bytes())) && !name.starts_with(b"_ZGV")
}

fn object(bytes: &[u8]) -> Needs {
    elf_object(bytes).unwrap_or_else(|| {
        // Bitcode spells its symbols out. A false alarm only costs time, or adds a library.
        let starts = ["_ZN", "_ZS", "_ZT", "_Zn", "_Zd"].iter().chain(&CXX_RUNTIME[1..]);
        let holds = |text: &str| memmem::find(bytes, text.as_bytes()).is_some();
        Needs {
            derivatives: holds(MARKER),
            frames: holds(SECTION),
            optimises_at_link: true,
            cxx_runtime: starts.copied().any(holds),
            fortran_runtime: holds(FORTRAN_RUNTIME),
            device_link: false,
        }
    })
}

fn elf_object(bytes: &[u8]) -> Option<Needs> {
    let header = elf::FileHeader64::<Endianness>::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, bytes).ok()?;
    let symbols = sections.symbols(endian, bytes, elf::SHT_SYMTAB).ok()?;
    let of_symbol = |symbol: &elf::Sym64<Endianness>| {
        let name = symbols.symbol_name(endian, symbol).unwrap_or_default();
        Needs {
            derivatives: name.starts_with(MARKER.as_bytes()),
            cxx_runtime: symbol.is_undefined(endian) && is_cxx_runtime(name),
            fortran_runtime: symbol.is_undefined(endian) && name.starts_with(FORTRAN_RUNTIME.as_bytes()),
            device_link: name.starts_with(REGISTER.as_bytes()),
            ..Needs::default()
        }
    };
    let needs = Needs::of_all(symbols.iter().filter(|symbol| !symbol.is_local()).map(of_symbol));
    Some(Needs { frames: sections.section_by_name(endian, SECTION.as_bytes()).is_some(), ..needs })
}
