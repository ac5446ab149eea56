//! Which unit defines each symbol, and which of a shared library's units the program can use at all.
//!
//! A library holds much that one program never calls, and each function whose address it takes would be a candidate for
//! calls through pointers. So its units count as an archive's members would: once something that counts refers to them.
//! Where that cannot be told, all count.

use super::units::{self, UnitId};
use enzyme_cc_link::{ObjectId, Program, Result, Strength, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

#[derive(Default)]
struct Index {
    /// The first unit that defines each symbol with each strength.
    owners: FxHashMap<(String, Strength), UnitId>,
    /// What each unit refers to.
    references: Vec<(UnitId, Vec<String>)>,
    with_constructors: Vec<UnitId>,
}

#[derive(Default)]
pub struct Catalogue {
    indices: FxHashMap<ObjectId, Index>,
    used: Used,
}

/// Which of the shared libraries' units count.
#[derive(Default)]
enum Used {
    #[default]
    NotYetKnown,
    /// Code that the link does not show may call anything.
    All,
    Only(BTreeSet<UnitId>),
}

impl Catalogue {
    pub fn read(&mut self, program: &mut Program, object: ObjectId) -> Result<()> {
        if self.indices.contains_key(&object) {
            return Ok(());
        }
        let mut index = Index::default();
        for unit in units::all(program, object)? {
            let (symbols, has_constructors) = unit.symbols(program)?;
            let (defined, undefined): (Vec<Symbol>, Vec<Symbol>) =
                symbols.into_iter().partition(Symbol::is_defined);
            // Another unit's definition may prevail over a weak one.
            let weak = defined.iter().filter(|symbol| symbol.strength < Strength::Strong);
            index
                .references
                .push((unit.clone(), undefined.iter().chain(weak).map(|it| it.name.clone()).collect()));
            if has_constructors {
                index.with_constructors.push(unit.clone());
            }
            for symbol in defined {
                index.owners.entry((symbol.name, symbol.strength)).or_insert_with(|| unit.clone());
            }
        }
        self.indices.insert(object, index);
        Ok(())
    }

    /// The object must have been read.
    pub fn owner(&self, object: ObjectId, symbol: &str, strength: Strength) -> Option<&UnitId> {
        self.indices[&object].owners.get(&(symbol.to_owned(), strength))
    }

    pub fn strongest(&self, object: ObjectId, symbol: &str) -> Option<&UnitId> {
        [Strength::Strong, Strength::Common, Strength::Weak]
            .into_iter()
            .find_map(|strength| self.owner(object, symbol, strength))
    }

    /// The linked units with a target for one of these keys.
    pub fn with_targets_for(
        &mut self,
        program: &mut Program,
        keys: &FxHashSet<&String>,
    ) -> Result<Vec<UnitId>> {
        let mut found = Vec::new();
        if keys.is_empty() {
            return Ok(found);
        }
        for object in program.linked().to_vec() {
            let offers = |unit: &UnitId| unit.summary().targets.iter().any(|key| keys.contains(key));
            found.extend(units::all(program, object)?.into_iter().filter(offers));
        }
        if matches!(self.used, Used::NotYetKnown)
            && found.iter().any(|unit| program.library(unit.object).is_some())
        {
            self.used = self.find_used(program)?;
        }
        if let Used::Only(used) = &self.used {
            found.retain(|unit| program.library(unit.object).is_none() || used.contains(unit));
        }
        Ok(found)
    }

    fn find_used(&mut self, program: &mut Program) -> Result<Used> {
        let (libraries, others): (Vec<ObjectId>, Vec<ObjectId>) =
            program.linked().iter().partition(|&&id| program.library(id).is_some());
        let is_opaque = |&id: &ObjectId| {
            program
                .library(id)
                .is_some_and(|library| library.link.has_foreign_code || !library.link.wrapped.is_empty())
        };
        if program.makes_library() || libraries.iter().any(is_opaque) {
            return Ok(Used::All);
        }
        libraries.iter().try_for_each(|&id| self.read(program, id))?;
        let mut wanted: Vec<String> = Vec::new();
        for object in others {
            let contents = program.contents(object);
            // The system's libraries use `dlopen` for their own purposes.
            let counts = |symbol: &&Symbol| {
                let is_of_loader = contents.is_shared && symbol.name.starts_with("dl");
                !symbol.is_defined() && !is_of_loader
            };
            wanted.extend(contents.symbols.iter().filter(counts).map(|symbol| symbol.name.clone()));
            // An object does not refer to a function that only its requests name.
            if contents.has_frames
                && !contents.is_shared
                && units::all(program, object)?.iter().any(|it| it.summary().requests > 0)
            {
                self.read(program, object)?;
                wanted
                    .extend(self.indices[&object].references.iter().flat_map(|(_, symbols)| symbols.clone()));
            }
        }

        let indices = || libraries.iter().map(|id| &self.indices[id]);
        let references: std::collections::BTreeMap<&UnitId, &Vec<String>> =
            indices().flat_map(|index| &index.references).map(|(unit, all)| (unit, all)).collect();
        let mut pending: Vec<&UnitId> = indices().flat_map(|index| &index.with_constructors).collect();
        let (mut used, mut seen) = (BTreeSet::new(), FxHashSet::default());
        while !wanted.is_empty() || !pending.is_empty() {
            for symbol in wanted.drain(..).filter(|symbol| seen.insert(symbol.clone())) {
                if symbol == "dlopen" || symbol == "dlsym" {
                    return Ok(Used::All);
                }
                pending.extend(libraries.iter().filter_map(|&id| self.strongest(id, &symbol)));
            }
            for unit in pending.drain(..) {
                if used.insert(unit.clone()) {
                    wanted.extend_from_slice(references[unit]);
                }
            }
        }
        Ok(Used::Only(used))
    }
}
