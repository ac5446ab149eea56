//! Changes a link's arguments so that it takes the derivatives, and rebuilt objects in place of old ones.
//!
//! Every other symbol must resolve as it would have. So a rebuilt object stands where the old one did,
//! and what is new comes after everything else.

use crate::Result;
use crate::line::{Input, Name};
use crate::object_file::{self, Contents, Source, Strength};
use crate::program::{ObjectId, Program};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Edit<'e> {
    program: &'e mut Program,
    /// Where copies are written.
    folder: &'e Path,
    copies: usize,
    added: Vec<PathBuf>,
    replaced: BTreeMap<ObjectId, Vec<PathBuf>>,
    needs_libraries: bool,
}

impl<'e> Edit<'e> {
    pub fn new(program: &'e mut Program, folder: &'e Path) -> Edit<'e> {
        Edit {
            program,
            folder,
            copies: 0,
            added: Vec::new(),
            replaced: BTreeMap::new(),
            needs_libraries: false,
        }
    }

    pub fn add(&mut self, derivatives: PathBuf) {
        self.added.push(derivatives);
    }

    /// A derivative runs the code of shared libraries, which must then be loaded though nothing may refer to them.
    pub fn need_libraries(&mut self) {
        self.needs_libraries = true;
    }

    /// After a relocatable link, `rebuilt` may be only a part of the object. The rest then stays, in a
    /// copy whose references lead to the rebuilt part.
    pub fn replace(&mut self, id: ObjectId, mut rebuilt: Vec<PathBuf>) -> Result<()> {
        let read = |path: &PathBuf| Source::whole(path)?.contents(false, self.program.read_bitcode);
        let parts: Vec<Contents> = rebuilt
            .iter()
            .map(read)
            .collect::<Option<_>>()
            .ok_or("cannot read an object that was just made")?;
        let defined = |least: Strength| -> FxHashSet<&str> {
            let symbols = parts.iter().flat_map(|part| &part.symbols);
            symbols.filter(|symbol| symbol.strength >= least).map(|symbol| &*symbol.name).collect()
        };
        let (all, strong) = (defined(Strength::Weak), defined(Strength::Strong));
        let constructors: u64 = parts.iter().map(|part| part.constructors).sum();
        let (old, source) = (self.program.contents(id), self.program.object(id).source.clone());
        let is_covered = |symbol: &object_file::Symbol| {
            let is_ours = symbol.name.starts_with("__enzyme_cc_");
            !symbol.is_defined() || is_ours || all.contains(&*symbol.name)
        };
        let is_whole =
            old.is_bitcode || (old.symbols.iter().all(is_covered) && constructors >= old.constructors);
        if !is_whole {
            if constructors > 0 {
                return Err(format!(
                    "a derivative uses private data of {}, where a file with constructors has been merged with \
                     code from another compiler\nnote: link its parts without `-r`, or compile all with enzyme-cc",
                    source.name
                ));
            }
            rebuilt.push(
                self.copy(&source, |bytes| object_file::undefine(bytes, |name| strong.contains(name)))?,
            );
        }
        self.replaced.insert(id, rebuilt);
        Ok(())
    }

    fn copy(&mut self, source: &Source, change: impl Fn(&mut [u8]) -> Option<()>) -> Result<PathBuf> {
        let changed = source.bytes().and_then(|mut bytes| change(&mut bytes).map(|()| bytes));
        let bytes = changed.ok_or_else(|| format!("cannot read {}", source.name))?;
        self.copies += 1;
        let path = self.folder.join(format!("copy{}.o", self.copies));
        std::fs::write(&path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }

    /// The new arguments, with the linker first.
    pub fn finish(mut self) -> Result<Vec<OsString>> {
        let mut places: Vec<Vec<OsString>> =
            self.program.line.arguments.iter().map(|argument| vec![argument.clone()]).collect();
        let mut last: Vec<OsString> = self.added.drain(..).map(OsString::from).collect();
        for (id, rebuilt) in self.replaced.clone() {
            let object = self.program.object(id);
            let (input, rebuilt) = (object.input.clone(), rebuilt.into_iter().map(OsString::from));
            if object.is_late {
                last.extend(rebuilt);
            } else if object.is_lazy {
                // Its symbols are then defined, so the old member stays in its archive.
                places[input.arguments.start].splice(0..0, rebuilt);
            } else {
                input.arguments.clone().for_each(|index| places[index].clear());
                places[input.arguments.start] = self.objects_of(&input)?;
            }
        }
        last.extend(self.libraries_again());
        // The unwinder's tables end with what `crtend` adds to them.
        let is_end = |argument: &OsString| argument.to_string_lossy().contains("crtend");
        let end = self.program.line.arguments.iter().rposition(is_end).unwrap_or(places.len());
        places.insert(end, last);
        Ok(places.concat())
    }

    /// The objects that an input stands for, each as a file of its own.
    fn objects_of(&mut self, input: &Input) -> Result<Vec<OsString>> {
        if !self.program.line.inputs.contains(input) {
            let script = self.program.line.arguments[input.arguments.end - 1].to_string_lossy();
            return Err(format!(
                "a derivative uses private data of an object that the linker script {script} names\n\
                 note: name that object on the command line"
            ));
        }
        let mut files = Vec::new();
        for id in self.program.linked().to_vec() {
            let object = self.program.object(id);
            if object.input != *input {
                continue;
            }
            match self.replaced.get(&id) {
                Some(rebuilt) => files.extend(rebuilt.iter().cloned()),
                None if object.source.start == 0 => files.push(object.source.path.clone()),
                None => files.push(self.copy(&object.source.clone(), |_| Some(()))?),
            }
        }
        Ok(files.into_iter().map(OsString::from).collect())
    }

    /// A derivative may need what no object did, such as `cos` for `sin`.
    fn libraries_again(&self) -> Vec<OsString> {
        let mut arguments: Vec<OsString> =
            ["--push-state", "--as-needed", "--no-whole-archive", "--start-group"].map(OsString::from).into();
        let name = |library: &Input| {
            let file = match &library.name {
                Name::File(path) => path.into(),
                Name::Library(name) => ["-l".as_ref(), &**name].into_iter().collect(),
            };
            [if library.mode.only_archives { "-Bstatic" } else { "-Bdynamic" }.into(), file]
        };
        arguments.extend(
            self.program.libraries.iter().filter(|library| !library.mode.whole_archive).flat_map(name),
        );
        if self.needs_libraries {
            let libraries = self.program.linked().iter().filter(|&&id| self.program.library(id).is_some());
            let named = libraries
                .map(|&id| &self.program.object(id).input)
                .filter(|input| !input.arguments.is_empty());
            arguments.push("--no-as-needed".into());
            arguments.extend(named.flat_map(name));
        }
        arguments.extend(["--end-group", "--pop-state"].map(OsString::from));
        arguments
    }
}
