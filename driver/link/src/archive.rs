//! The members of an archive, ordinary or thin, and the symbols that each offers.

use crate::object_file::{ReadBitcode, Source};
use object::ReadCache;
use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Archive {
    pub members: Vec<Source>,
    /// Each symbol with the number of its member, in the linker's order.
    pub offers: Vec<(String, usize)>,
}

pub fn members(path: &Path) -> Option<Vec<Source>> {
    let file = ReadCache::new(File::open(path).ok()?);
    let archive = ArchiveFile::parse(&file).ok()?;
    let source = |member: object::read::archive::ArchiveMember| {
        let (inner, (start, size)) = (Path::new(OsStr::from_bytes(member.name())), member.file_range());
        let name = format!("{}({})", path.display(), inner.display());
        if archive.is_thin() {
            Some(Source { name, ..Source::whole(&path.parent()?.join(inner))? })
        } else {
            Some(Source { path: path.into(), start, size, name })
        }
    };
    archive.members().map(|member| source(member.ok()?)).collect()
}

/// Writes each member into a folder of its own, as two may have one name.
pub fn unpack(path: &Path, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let bytes = std::fs::read(path)?;
    let members = ArchiveFile::parse(&*bytes).map_err(io::Error::other)?.members();
    let write = |(number, member): (usize, object::Result<object::read::archive::ArchiveMember>)| {
        let (member, folder) = (member.map_err(io::Error::other)?, folder.join(number.to_string()));
        let file =
            folder.join(Path::new(OsStr::from_bytes(member.name())).file_name().unwrap_or("member".as_ref()));
        std::fs::create_dir(folder)?;
        std::fs::write(&file, member.data(&*bytes).map_err(io::Error::other)?).map(|()| file)
    };
    members.enumerate().map(write).collect()
}

impl Archive {
    pub fn read(path: &Path, read_bitcode: ReadBitcode) -> Option<Archive> {
        let members = members(path)?;
        let offers = index(path).unwrap_or_else(|| Archive::of(members.clone(), read_bitcode).offers);
        Some(Archive { members, offers })
    }

    /// lld needs no index.
    pub fn of(members: Vec<Source>, read_bitcode: ReadBitcode) -> Archive {
        let mut offers = Vec::new();
        for (number, member) in members.iter().enumerate() {
            let symbols = member.contents(false, read_bitcode).unwrap_or_default().symbols;
            offers.extend(
                symbols.into_iter().filter(|symbol| symbol.is_defined()).map(|symbol| (symbol.name, number)),
            );
        }
        Archive { members, offers }
    }
}

/// Absent if the archive has none, or an empty one, as an `ar` makes that cannot read bitcode.
fn index(path: &Path) -> Option<Vec<(String, usize)>> {
    let file = ReadCache::new(File::open(path).ok()?);
    let archive = ArchiveFile::parse(&file).ok()?;
    // The headers are cached, so the address of one tells its member.
    let identity = |member: object::read::archive::ArchiveMember| member.header().map(std::ptr::from_ref);
    let numbers: FxHashMap<_, usize> = archive.members().flatten().map(identity).zip(0..).collect();
    let offer = |symbol: object::Result<object::read::archive::ArchiveSymbol>| {
        let symbol = symbol.ok()?;
        let number = numbers.get(&identity(archive.member(symbol.offset()).ok()?))?;
        Some((String::from_utf8_lossy(symbol.name()).into_owned(), *number))
    };
    archive.symbols().ok()??.map(offer).collect::<Option<Vec<_>>>().filter(|offers| !offers.is_empty())
}
