//! Where a shared library has each of its symbols, the private ones included.

use enzyme_cc_protocol::frame::LibraryLink;
use enzyme_cc_protocol::symbols::HAS_LOCALS;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadRef, SymbolKind, elf};
use rustc_hash::{FxHashMap, FxHashSet};

/// Relative to where the library is loaded, or for a thread-local variable to the library's block of those.
pub type Offset = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Other objects can refer to it. The library's own references may be interposed, unless it is protected.
    Exported {
        offset: Offset,
        is_protected: bool,
    },
    Local(Offset),
    /// Several local symbols have its name.
    Ambiguous,
}

pub struct Library {
    pub build_id: Vec<u8>,
    pub link: LibraryLink,
    places: FxHashMap<String, Place>,
    undefined: FxHashSet<String>,
}

impl Library {
    /// Absent if it has lost its build id or its local symbols.
    pub(crate) fn read<'d>(data: impl ReadRef<'d>, link: LibraryLink) -> Option<Library> {
        let file = ElfFile64::<Endianness, _>::parse(data).ok()?;
        let build_id = file.build_id().ok()??.to_vec();
        // A hidden symbol becomes local, and may then share its name with a file's own. Some linkers keep its
        // visibility, and GNU ld lists it under a file without a name.
        let mut locals: FxHashMap<&str, (bool, Place)> = FxHashMap::default();
        let mut is_in_no_file = false;
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            let name = symbol.name().unwrap_or_default();
            if symbol.kind() == SymbolKind::File {
                is_in_no_file = name.is_empty();
                continue;
            }
            let was_global = is_in_no_file
                || !symbol.is_local()
                || symbol.elf_symbol().st_visibility() != elf::STV_DEFAULT;
            let place = match locals.get(name) {
                Some((true, _)) => continue,
                Some(_) if !was_global => Place::Ambiguous,
                _ => Place::Local(symbol.address()),
            };
            locals.insert(name, (was_global, place));
        }
        if !locals.contains_key(HAS_LOCALS) {
            return None;
        }

        let mut places: FxHashMap<String, Place> =
            locals.into_iter().map(|(name, (_, place))| (name.into(), place)).collect();
        for symbol in file.dynamic_symbols().filter(|symbol| !symbol.is_undefined() && !symbol.is_local()) {
            let is_protected = symbol.elf_symbol().st_visibility() == elf::STV_PROTECTED;
            places.insert(
                symbol.name().ok()?.into(),
                Place::Exported { offset: symbol.address(), is_protected },
            );
        }
        let undefined = file.dynamic_symbols().filter(|symbol| symbol.is_undefined());
        let undefined = undefined.filter_map(|symbol| Some(symbol.name().ok()?.into())).collect();
        Some(Library { build_id, link, places, undefined })
    }

    /// Whether it takes the symbol from another library.
    pub fn needs(&self, symbol: &str) -> bool {
        self.undefined.contains(symbol)
    }

    /// Absent if the library does not define it, or no longer has any use for it.
    pub fn place(&self, symbol: &str) -> Option<Place> {
        self.places.get(symbol).copied()
    }
}
