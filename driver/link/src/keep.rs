//! Gives a shared library the frames of its objects, which the linker would drop.

use crate::Result;
use crate::object_file::Strength;
use crate::program::Program;
use enzyme_cc_protocol::frame::{Frame, LIBRARY_SECTION, LibraryLink, Summary};
use enzyme_cc_protocol::symbols::{ANNOTATES, HAS_LOCALS};
use object::write::{Object, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use std::ffi::OsString;
use std::path::Path;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: Architecture = Architecture::X86_64;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: Architecture = Architecture::Aarch64;

/// What to add to the linker's arguments. Nothing, unless it makes a shared library of objects with frames.
pub fn keep_frames(program: &mut Program, folder: &Path) -> Result<Vec<OsString>> {
    if !program.line.is_shared || program.line.strips {
        return Ok(Vec::new());
    }
    let (link, frames) = collect(program);
    if frames.is_empty() {
        return Ok(Vec::new());
    }
    let first = Frame { summary: Summary { library: Some(link), ..Summary::default() }, payload: &[] };
    let path = folder.join("frames.o");
    std::fs::write(&path, object_with([first.to_bytes(), frames].concat()))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    let build_id = (!program.line.has_build_id).then(|| "--build-id".into());
    Ok([path.into()].into_iter().chain(build_id).collect())
}

fn collect(program: &mut Program) -> (LibraryLink, Vec<u8>) {
    let (symbolic, wrapped) = (program.line.symbolic, program.line.wrapped.clone());
    let (mut link, mut frames) = (LibraryLink { symbolic, wrapped, ..LibraryLink::default() }, Vec::new());
    for id in program.linked().to_vec() {
        let contents = program.contents(id);
        if contents.is_shared {
            continue;
        }
        if !contents.has_frames {
            let definers: Vec<_> =
                contents.symbols.iter().filter_map(|symbol| program.definition(&symbol.name)?.1).collect();
            link.has_foreign_code |=
                definers.into_iter().map(|id| program.contents(id)).any(|it| it.has_frames && !it.is_shared);
            continue;
        }
        // Damage must not fail a link that needs no derivative. One that does will be told of a missing body.
        let Ok(units) = program.units(id) else { continue };
        let names = contents.symbols.iter().filter(|symbol| symbol.is_defined()).map(|symbol| &symbol.name);
        let annotates: Vec<String> =
            names.clone().filter_map(|name| name.strip_prefix(ANNOTATES)).map(String::from).collect();
        for name in names {
            if let Some((strength, winner)) = program.definition(name)
                && strength > Strength::Shared
                && !winner.is_some_and(|winner| program.contents(winner).has_frames)
            {
                link.overridden.insert(name.clone());
            }
        }
        for unit in units.iter() {
            let summary = Summary { annotates: annotates.clone(), ..unit.summary.clone() };
            frames.extend(Frame { summary, payload: &unit.payload }.to_bytes());
        }
        link.annotates.extend(annotates);
    }
    (link, frames)
}

/// An object without code, which changes nothing else about the library.
fn object_with(frames: Vec<u8>) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, ARCHITECTURE, Endianness::Little);
    let section = object.add_section(Vec::new(), LIBRARY_SECTION.into(), SectionKind::Debug);
    object.set_section_data(section, frames, 1);
    // GNU ld's `--gc-sections` would drop it, and only knows this flag in objects for GNU systems.
    object.section_mut(section).flags =
        SectionFlags::Elf { sh_type: elf::SHT_PROGBITS, sh_flags: elf::SHF_GNU_RETAIN };
    object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: Default::default() };
    // The linker would otherwise make the stack executable, and switch off the protection of branches.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    #[cfg(target_arch = "x86_64")]
    object.add_elf_gnu_property_u32(elf::GNU_PROPERTY_X86_FEATURE_1_AND, u32::MAX >> 30);
    #[cfg(target_arch = "aarch64")]
    object.add_elf_gnu_property_u32(elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND, u32::MAX >> 29);
    object.add_symbol(Symbol {
        name: HAS_LOCALS.into(),
        value: 1,
        size: 0,
        kind: SymbolKind::Data,
        scope: SymbolScope::Compilation,
        weak: false,
        section: SymbolSection::Absolute,
        flags: SymbolFlags::None,
    });
    object.write().expect("the object is well formed")
}
