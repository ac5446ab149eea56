//! Resolves a link's symbols, by the rules of the linker that will make it.

use crate::archive::Archive;
use crate::line::{Input, Line, Mode, Name};
use crate::object_file::{Contents, Kind, ReadBitcode, Source, Strength};
use crate::shared::{self, Found, Library};
use crate::{Result, script};
use enzyme_cc_protocol::frame::{self, Summary};
use enzyme_cc_protocol::symbols::ANNOTATES;
use object::ReadCache;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(usize);

impl ObjectId {
    pub fn number(self) -> usize {
        self.0
    }
}

/// The early bitcode of one source file. A shared library, or an object from a relocatable link, has several.
#[derive(Clone)]
pub struct Unit {
    pub summary: Summary,
    pub payload: Rc<[u8]>,
}

pub(crate) struct Object {
    pub source: Source,
    /// What names it or its archive.
    pub input: Input,
    /// It is linked only if a symbol is wanted from it.
    pub is_lazy: bool,
    contents: Option<Rc<Contents>>,
    units: Option<Rc<[Unit]>>,
    is_linked: bool,
    /// No object needs it, but a derivative does.
    pub is_late: bool,
    /// It is a shared library with frames.
    library: Option<Rc<Library>>,
    /// It is a shared library that only another one needs, and that the loader may not find for the program itself.
    is_out_of_reach: bool,
}

pub struct Program {
    pub(crate) line: Line,
    pub(crate) read_bitcode: ReadBitcode,
    pub(crate) objects: Vec<Object>,
    /// The inputs that a further object could take symbols from.
    pub(crate) libraries: Vec<Input>,
    ids: FxHashMap<Source, ObjectId>,
    linked: Vec<ObjectId>,
    symbols: FxHashMap<String, (Strength, Option<ObjectId>)>,
    /// The first member that offers each symbol.
    offers: FxHashMap<String, ObjectId>,
    annotators: BTreeMap<String, Vec<ObjectId>>,
    looks_back: bool,
    is_resolved: bool,
}

/// The archives of the group that is being read.
type Group = Vec<Vec<(String, ObjectId)>>;

impl Program {
    pub fn resolve(line: Line, read_bitcode: ReadBitcode) -> Program {
        let undefined = line.roots.iter().map(|name| (name.clone(), (Strength::Undefined, None)));
        let assigned = line.assigned.iter().map(|name| (name.clone(), (Strength::Strong, None)));
        let mut program = Program {
            symbols: undefined.chain(assigned).collect(),
            looks_back: line.looks_back(),
            line,
            read_bitcode,
            objects: Vec::new(),
            libraries: Vec::new(),
            ids: FxHashMap::default(),
            linked: Vec::new(),
            offers: FxHashMap::default(),
            annotators: BTreeMap::new(),
            is_resolved: false,
        };
        let files = program.files(&program.line.inputs, script::DEEPEST);
        for group in files.chunk_by(|(a, ..), (b, ..)| a.mode.group.is_some() && a.mode.group == b.mode.group)
        {
            let mut archives = Group::new();
            for (input, source, kind) in group {
                program.add_file(input, source, *kind, &mut archives);
            }
            program.search_group(&archives);
        }
        // What a derivative adds comes last, with all the libraries once more.
        Program { looks_back: true, is_resolved: true, ..program }
    }

    /// Reads the shared libraries that have frames, and adds those that they need, whose symbols their code uses.
    pub fn open_libraries(&mut self) -> Result<()> {
        let real_path = |object: &Object| object.source.path.canonicalize().ok();
        let mut known: FxHashSet<_> =
            self.linked.iter().filter_map(|&id| real_path(self.object(id))).collect();
        let mut next = 0;
        while let Some(&id) = self.linked.get(next) {
            next += 1;
            let contents = self.contents(id);
            if !(contents.is_shared && contents.has_frames) {
                continue;
            }
            self.open_library(id)?;
            for Found { path, is_of_system } in shared::needed_by(&self.object(id).source.path, &self.line) {
                let is_new = path.canonicalize().is_ok_and(|real| known.insert(real));
                let Some(source) = Source::whole(&path).filter(|_| is_new) else { continue };
                let input = Input { name: Name::File(path), mode: Mode::default(), arguments: 0..0 };
                let needed = self.add_object(&source, &input, false);
                self.objects[needed.0].is_out_of_reach = !is_of_system;
                self.linked.push(needed);
                self.libraries.push(input);
                for symbol in self.contents(needed).symbols.iter().filter(|symbol| symbol.is_defined()) {
                    if !self.is_defined(&symbol.name) {
                        self.symbols.insert(symbol.name.clone(), (symbol.strength, Some(needed)));
                    }
                }
            }
        }
        Ok(())
    }

    fn open_library(&mut self, id: ObjectId) -> Result<()> {
        let all = self.units(id)?;
        let link = all.first().and_then(|unit| unit.summary.library.clone());
        let link = link.ok_or_else(|| self.unreadable(id, "is damaged"))?;
        let file = File::open(&self.object(id).source.path).ok().map(ReadCache::new);
        let library = file.and_then(|file| Library::read(&file, link));
        for symbol in library.iter().flat_map(|library| &library.link.annotates) {
            self.annotators.entry(symbol.clone()).or_default().push(id);
        }
        let object = &mut self.objects[id.0];
        object.units = Some(all[if library.is_some() { 1 } else { all.len() }..].into());
        object.library = library.map(Rc::new);
        Ok(())
    }

    /// Absent unless the object is a shared library whose code can be differentiated.
    pub fn library(&self, id: ObjectId) -> Option<Rc<Library>> {
        self.object(id).library.clone()
    }

    /// Whether a reference to the symbol would make the program need a library that its loader may not find.
    pub fn is_out_of_reach(&self, symbol: &str) -> bool {
        matches!(self.definition(symbol), Some((_, Some(id))) if self.object(id).is_out_of_reach)
    }

    /// Whether something else than the library of mathematics defines the symbol.
    pub fn is_outside_libm(&self, symbol: &str) -> bool {
        let file_of = |symbol: &str| Some(&self.object(self.definition(symbol)?.1?).source.path);
        let is_named_libm = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            ["libm.", "libm-", "libc."].iter().any(|start| name.starts_with(start))
        };
        file_of(symbol).is_some_and(|file| !is_named_libm(file) && file_of("expm1") != Some(file))
    }

    pub fn makes_library(&self) -> bool {
        self.line.is_shared
    }

    /// The inputs that can be read, with those of scripts in the scripts' places.
    fn files(&self, inputs: &[Input], depth: usize) -> Vec<(Input, Source, Kind)> {
        let expand = |input: &Input| {
            let source = Source::whole(&self.line.find(input).filter(|_| depth > 0)?)?;
            Some(match source.kind()? {
                Kind::Script => self.files(&script::inputs(&source.bytes()?, &source.path, input), depth - 1),
                kind => vec![(input.clone(), source, kind)],
            })
        };
        inputs.iter().filter_map(expand).flatten().collect()
    }

    fn add_file(&mut self, input: &Input, source: &Source, kind: Kind, group: &mut Group) {
        if matches!(kind, Kind::Archive | Kind::SharedLibrary) {
            self.libraries.push(input.clone());
        }
        let archive = match kind {
            Kind::Archive => Archive::read(&source.path, self.read_bitcode),
            _ if input.mode.is_lazy => Some(Archive::of(vec![source.clone()], self.read_bitcode)),
            _ => {
                let id = self.add_object(source, input, false);
                return self.link(id);
            }
        };
        let Some(Archive { members, offers }) = archive else { return };
        let is_lazy = !input.mode.whole_archive;
        let members: Vec<_> = members.iter().map(|member| self.add_object(member, input, is_lazy)).collect();
        let offers: Vec<_> = offers.into_iter().map(|(name, member)| (name, members[member])).collect();
        for (name, member) in &offers {
            self.note_annotator(name, *member);
            self.offers.entry(name.clone()).or_insert(*member);
        }
        if !is_lazy {
            for member in members {
                self.link(member);
            }
        }
        while self.search(&offers) {}
        group.push(offers);
    }

    /// An archive may be named twice. Its member belongs to the place where the linker takes it.
    fn add_object(&mut self, source: &Source, input: &Input, is_lazy: bool) -> ObjectId {
        let (source, input) = (source.clone(), input.clone());
        let id = *self.ids.entry(source.clone()).or_insert(ObjectId(self.objects.len()));
        let (contents, units, library, is_linked, is_late, is_out_of_reach) = Default::default();
        let object =
            Object { source, input, is_lazy, contents, units, library, is_linked, is_late, is_out_of_reach };
        match self.objects.get_mut(id.0) {
            None => self.objects.push(object),
            Some(known) if !(known.is_linked || (self.looks_back && is_lazy)) => *known = object,
            Some(_) => {}
        }
        id
    }

    fn note_annotator(&mut self, marker: &str, object: ObjectId) {
        if let Some(symbol) = marker.strip_prefix(ANNOTATES) {
            let annotators = self.annotators.entry(symbol.into()).or_default();
            if !annotators.contains(&object) {
                annotators.push(object);
            }
        }
    }

    /// Searches the archives in turn, until none gives another member.
    fn search_group(&mut self, archives: &Group) {
        let mut has_grown = true;
        while has_grown {
            has_grown = false;
            for offers in archives {
                has_grown |= self.search(offers);
            }
        }
    }

    /// Goes once through an archive's index. Returns whether it took a member.
    fn search(&mut self, offers: &[(String, ObjectId)]) -> bool {
        let before = self.linked.len();
        for (name, member) in offers {
            if self.strength(name) == Some(Strength::Undefined) {
                self.link(*member);
            }
        }
        self.linked.len() > before
    }

    fn strength(&self, symbol: &str) -> Option<Strength> {
        self.symbols.get(symbol).map(|entry| entry.0)
    }

    fn link(&mut self, first: ObjectId) {
        let mut wanted = VecDeque::new();
        self.add_symbols(first, &mut wanted);
        if !self.looks_back {
            return;
        }
        while let Some(name) = wanted.pop_front() {
            if let Some(&member) = self.offers.get(&name).filter(|_| !self.is_defined(&name)) {
                self.add_symbols(member, &mut wanted);
            }
        }
    }

    fn add_symbols(&mut self, id: ObjectId, wanted: &mut VecDeque<String>) {
        if std::mem::replace(&mut self.objects[id.0].is_linked, true) {
            return;
        }
        self.objects[id.0].is_late = self.is_resolved;
        self.linked.push(id);
        let contents = self.contents(id);
        for symbol in &contents.symbols {
            let name = if symbol.is_defined() { symbol.name.clone() } else { self.meant_by(&symbol.name) };
            self.note_annotator(&name, id);
            if symbol.strength == Strength::Undefined {
                wanted.push_back(name.clone());
            }
            if self.strength(&name) < Some(symbol.strength) {
                self.symbols.insert(name, (symbol.strength, Some(id)));
            }
        }
    }

    pub(crate) fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0]
    }

    pub fn name_of(&self, id: ObjectId) -> &str {
        &self.object(id).source.name
    }

    pub fn contents(&mut self, id: ObjectId) -> Rc<Contents> {
        let (object, read_bitcode) = (&mut self.objects[id.0], self.read_bitcode);
        let read = || Rc::new(object.source.contents(false, read_bitcode).unwrap_or_default());
        object.contents.get_or_insert_with(read).clone()
    }

    /// Empty for what another compiler made.
    pub fn units(&mut self, id: ObjectId) -> Result<Rc<[Unit]>> {
        let has_frames = self.contents(id).has_frames;
        let object = &mut self.objects[id.0];
        if let Some(units) = &object.units {
            return Ok(units.clone());
        }
        let contents =
            has_frames.then(|| object.source.contents(true, self.read_bitcode).ok_or("is truncated"));
        let units = contents.transpose().map_err(String::from).and_then(|contents| {
            let section = contents.unwrap_or_default().frames;
            let frames = frame::read(&section)?.into_iter();
            Ok(frames.map(|frame| Unit { summary: frame.summary, payload: frame.payload.into() }).collect())
        });
        match units {
            Ok(units) => Ok(object.units.insert(units).clone()),
            Err(problem) => Err(self.unreadable(id, &problem)),
        }
    }

    /// What rustc has embedded in an object of its standard library.
    pub fn rustc_bitcode(&self, id: ObjectId) -> Option<Vec<u8>> {
        self.object(id).source.section(".llvmbc")
    }

    pub fn unreadable(&self, id: ObjectId, problem: &str) -> String {
        format!(
            "the bitcode in {} {problem}\nnote: compile its source again with this enzyme-cc",
            self.name_of(id)
        )
    }

    /// In the order in which the linker takes them. The list grows as derivatives need more.
    pub fn linked(&self) -> &[ObjectId] {
        &self.linked
    }

    /// The symbol that a reference stands for, under `--wrap`.
    pub fn meant_by(&self, reference: &str) -> String {
        let is_wrapped = |name: &&str| self.line.wrapped.iter().any(|wrapped| wrapped == name);
        match reference.strip_prefix("__real_").filter(is_wrapped) {
            None if is_wrapped(&reference) => format!("__wrap_{reference}"),
            real => real.unwrap_or(reference).into(),
        }
    }

    /// The symbols that a reference only reaches with `__real_` before their names.
    pub fn wrapped(&self) -> &[String] {
        &self.line.wrapped
    }

    pub fn is_defined(&self, symbol: &str) -> bool {
        self.strength(symbol) > Some(Strength::Undefined)
    }

    /// The definition that prevails so far, and its object unless the command line makes it.
    pub fn definition(&self, symbol: &str) -> Option<(Strength, Option<ObjectId>)> {
        self.symbols.get(symbol).copied().filter(|_| self.is_defined(symbol))
    }

    /// Takes the symbol from an archive, if nothing defines it yet.
    pub fn require(&mut self, symbol: &str) {
        if let Some(&member) = self.offers.get(symbol).filter(|_| !self.is_defined(symbol)) {
            self.link(member);
        }
    }

    /// For each symbol, the objects that annotate it. A member counts even if the linker leaves it out.
    pub fn annotators(&self) -> &BTreeMap<String, Vec<ObjectId>> {
        &self.annotators
    }
}
