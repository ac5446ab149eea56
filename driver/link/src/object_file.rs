//! The symbols and the embedded bitcode of one object or shared library.

use enzyme_cc_protocol::frame::{LIBRARY_SECTION, SECTION};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache, ReadRef};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// What a file is, by its first bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Elf,
    SharedLibrary,
    Bitcode,
    Archive,
    Script,
}

impl Kind {
    pub const HEADER_BYTES: usize = 18;

    pub fn of(start: &[u8]) -> Kind {
        match start {
            [0x7f, b'E', b'L', b'F', ..] if start.get(16..18) == Some(&[3, 0]) => Kind::SharedLibrary,
            [0x7f, b'E', b'L', b'F', ..] => Kind::Elf,
            [b'B', b'C', 0xc0, 0xde, ..] => Kind::Bitcode,
            [b'!', b'<', ..] => Kind::Archive,
            _ => Kind::Script,
        }
    }
}

/// A stronger definition replaces a weaker one. Among equals, the first stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// A reference that takes no member from an archive.
    Optional,
    Undefined,
    Shared,
    Weak,
    Common,
    Strong,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub strength: Strength,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        self.strength > Strength::Undefined
    }
}

#[derive(Default)]
pub struct Contents {
    /// All but the local ones.
    pub symbols: Vec<Symbol>,
    /// The section of frames, if it was asked for.
    pub frames: Vec<u8>,
    pub has_frames: bool,
    /// It is for link-time optimisation.
    pub is_bitcode: bool,
    pub is_shared: bool,
    /// The size of its lists of constructors and destructors.
    pub constructors: u64,
}

/// Reads an object for link-time optimisation, which takes LLVM.
pub type ReadBitcode = fn(&[u8]) -> Option<Contents>;

/// Where an object's bytes are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub path: PathBuf,
    pub start: u64,
    pub size: u64,
    /// As messages give it.
    pub name: String,
}

impl Source {
    pub fn whole(path: &Path) -> Option<Source> {
        Some(Source {
            path: path.into(),
            start: 0,
            size: path.metadata().ok()?.len(),
            name: path.display().to_string(),
        })
    }

    fn first_bytes(&self, count: u64) -> Option<Vec<u8>> {
        let file = File::open(&self.path).ok()?;
        let count = count.min(self.size).min(file.metadata().ok()?.len());
        let mut bytes = vec![0; count as usize];
        file.read_exact_at(&mut bytes, self.start).ok().map(|()| bytes)
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        self.first_bytes(self.size)
    }

    pub fn kind(&self) -> Option<Kind> {
        self.first_bytes(Kind::HEADER_BYTES as u64).map(|start| Kind::of(&start))
    }

    pub fn section(&self, name: &str) -> Option<Vec<u8>> {
        let file = ReadCache::new(File::open(&self.path).ok()?);
        let object = ElfFile64::<Endianness, _>::parse(file.range(self.start, self.size)).ok()?;
        Some(object.section_by_name(name)?.data().ok()?.to_vec())
    }

    pub fn contents(&self, with_frames: bool, read_bitcode: ReadBitcode) -> Option<Contents> {
        let file = ReadCache::new(File::open(&self.path).ok()?);
        read_elf(file.range(self.start, self.size), with_frames).or_else(|| read_bitcode(&self.bytes()?))
    }
}

pub fn read_elf<'d>(data: impl ReadRef<'d>, with_frames: bool) -> Option<Contents> {
    let file = ElfFile64::<Endianness, _>::parse(data).ok()?;
    let is_shared = file.kind() == ObjectKind::Dynamic;
    let symbol = |symbol: ElfSymbol64<'d, '_, _, _>| {
        let strength = match (symbol.is_undefined(), symbol.is_weak()) {
            (true, true) => Strength::Optional,
            (true, false) => Strength::Undefined,
            _ if is_shared => Strength::Shared,
            _ if symbol.is_common() => Strength::Common,
            (_, true) => Strength::Weak,
            (_, false) => Strength::Strong,
        };
        let name = String::from_utf8_lossy(symbol.name_bytes().ok()?);
        Some(Symbol { name: name.split_once("@@").map_or(&*name, |(plain, _)| plain).into(), strength })
    };
    let symbols = if is_shared { file.dynamic_symbols() } else { file.symbols() };
    let mut contents = Contents {
        symbols: symbols.filter(|symbol| !symbol.is_local()).filter_map(symbol).collect(),
        is_shared,
        ..Contents::default()
    };
    for section in file.sections() {
        let name = section.name().unwrap_or_default();
        if name == if is_shared { LIBRARY_SECTION } else { SECTION } {
            contents.has_frames = true;
            contents.frames.extend(if with_frames { section.data().ok()? } else { &[] });
            // Any number of sections may claim the same bytes.
            if contents.frames.len() as u64 > data.len().ok()? {
                return None;
            }
        } else if [".init_array", ".fini_array", ".ctors", ".dtors"].iter().any(|list| name.starts_with(list))
        {
            contents.constructors = contents.constructors.saturating_add(section.size());
        }
    }
    Some(contents)
}

/// Turns these definitions into references, so that another object's are used in their place.
pub fn undefine(bytes: &mut [u8], is_superseded: impl Fn(&str) -> bool) -> Option<()> {
    const ENTRY: usize = size_of::<object::elf::Sym64<Endianness>>();
    const SECTION_NUMBER: usize = std::mem::offset_of!(object::elf::Sym64<Endianness>, st_shndx);
    let file = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
    let table = file.section_by_name(".symtab")?.file_range()?.0 as usize;
    let superseded =
        file.symbols().filter(|symbol| !symbol.is_local() && symbol.name().is_ok_and(&is_superseded));
    for entry in superseded.map(|symbol| table + ENTRY * symbol.index().0).collect::<Vec<_>>() {
        // The value and the size come after the section's number.
        bytes[entry + SECTION_NUMBER..entry + ENTRY].fill(0);
    }
    Some(())
}
