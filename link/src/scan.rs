//! Tells, at little cost, whether a link may have derivatives to make. Most links have none.

use crate::line::{Input, Line};
use crate::object_file::{Kind, Source};
use crate::{archive, script};
use enzyme_cc_protocol::symbols::MARKER;
use memchr::memmem::Finder;
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ReadCache};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// One read covers a small object whole.
const FIRST_READ: usize = 32 << 10;

/// A relocatable link leaves its requests to the next one.
pub fn may_need_derivatives(line: &Line) -> bool {
    let mut scanner = Scanner { line, marker: Finder::new(MARKER), start: vec![0; FIRST_READ] };
    !line.is_relocatable && scanner.any_is_marked(&line.inputs, script::DEEPEST)
}

struct Scanner<'s> {
    line: &'s Line,
    marker: Finder<'s>,
    start: Vec<u8>,
}

impl Scanner<'_> {
    fn any_is_marked(&mut self, inputs: &[Input], depth: usize) -> bool {
        depth > 0 && inputs.iter().any(|input| self.is_marked(input, depth).unwrap_or(false))
    }

    fn is_marked(&mut self, input: &Input, depth: usize) -> Option<bool> {
        let path = self.line.find(input)?;
        let mut file = File::open(&path).ok()?;
        let count = file.read(&mut self.start).ok()?;
        let start = &self.start[..count];
        match Kind::of(start) {
            Kind::SharedLibrary => None,
            Kind::Script => Some(self.any_is_marked(&script::inputs(start, &path, input), depth - 1)),
            Kind::Archive => self.archive_is_marked(file, &path),
            _ if count < FIRST_READ => Some(self.marker.find(start).is_some()),
            _ => self.object_is_marked(&Source::whole(&path)?),
        }
    }

    fn archive_is_marked(&self, file: File, path: &Path) -> Option<bool> {
        let file = ReadCache::new(file);
        let mut symbols =
            ArchiveFile::parse(&file).ok()?.symbols().ok()?.into_iter().flatten().flatten().peekable();
        Some(match symbols.peek() {
            Some(_) => symbols.any(|symbol| symbol.name().starts_with(MARKER.as_bytes())),
            None => archive::members(path)?.iter().any(|member| self.object_is_marked(member) == Some(true)),
        })
    }

    /// Bitcode spells its symbols out too.
    fn object_is_marked(&self, source: &Source) -> Option<bool> {
        let file = ReadCache::new(File::open(&source.path).ok()?);
        let found = match ElfFile64::<Endianness, _>::parse(file.range(source.start, source.size)) {
            Ok(object) => self.marker.find(object.section_by_name(".strtab")?.data().ok()?),
            Err(_) => self.marker.find(&source.bytes()?),
        };
        Some(found.is_some())
    }
}
