//! Merges into a requesting file's module the files that its requests reach, and no others.
//!
//! Each body in the result is the one that the linker chooses for its symbol.

use super::catalogue::Catalogue;
use super::frontier::{Frontier, Reached};
use super::imports::Imports;
use super::missing::Missing;
use super::private::{self, Naming, Privates};
use super::units::{self, UnitId, is_inline, is_symbol, strength};
use crate::Settings;
use crate::binding::{Context, Linkage, Merger, Module, Value};
use crate::calls::targets::Targets;
use crate::calls::{NOT_OF_LIBM, may_be_the_programs};
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::requests_in;
use crate::inspect::names::demangle;
use crate::inspect::trace::named_in;
use crate::languages::rust;
use crate::request::pending;
use enzyme_cc_link::{ObjectId, Program, Result, Strength};
use enzyme_cc_protocol::FileSettings;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// What is known of the merged module.
#[derive(Default)]
pub struct Gathered {
    pub settings: Settings,
    pub privates: Privates,
    pub imports: Imports,
    /// Each library function that the program replaces, after the name under which the library's own file calls it.
    pub interposed: Vec<(String, String)>,
    /// Why each function that has no body has none.
    pub missing: FxHashMap<String, Missing>,
}

pub struct Gatherer<'g> {
    program: &'g mut Program,
    context: &'g Context,
    pub module: Module,
    found: Gathered,
    merger: Merger,
    loaded: BTreeSet<UnitId>,
    /// What those units and the settings call inactive, once it has been asked for.
    inactive: Option<FxHashSet<String>>,
    catalogue: &'g mut Catalogue,
}

impl<'g> Gatherer<'g> {
    pub fn start(
        program: &'g mut Program,
        catalogue: &'g mut Catalogue,
        context: &'g Context,
        unit: &UnitId,
        link: &Settings,
    ) -> Result<Self> {
        let module = unit.read(program, context)?;
        let own = &unit.summary().settings;
        let file = FileSettings {
            strong_zero: own.strong_zero || link.file.strong_zero,
            tagged: own.tagged || link.file.tagged,
            check: own.check || link.file.check,
            trap_nan: own.trap_nan || link.file.trap_nan,
            globals_inactive: own.globals_inactive || link.file.globals_inactive,
            undefined_inactive: own.undefined_inactive || link.file.undefined_inactive,
            inactive_functions: link.file.inactive_functions.clone(),
            inactive_globals: link.file.inactive_globals.clone(),
            ..own.clone()
        };
        let mut gatherer = Gatherer {
            program,
            context,
            module,
            found: Gathered { settings: Settings { file, ..link.clone() }, ..Gathered::default() },
            merger: Merger::new(module),
            loaded: BTreeSet::from([unit.clone()]),
            inactive: None,
            catalogue,
        };
        gatherer.admit(module, unit)?;
        Ok(gatherer)
    }

    /// Loads units until the module holds all that the requests reach.
    pub fn gather(&mut self, requests: Vec<Value>) -> Result<()> {
        let mut frontier = Frontier::default();
        for request in requests {
            if pending::is_view(request) {
                frontier.add_body(self.module, request.block().function());
            }
            frontier.add_instruction(self.module, request);
        }
        while !frontier.pending.is_empty() {
            while let Some(Reached { name, needs_definition }) = frontier.pending.pop() {
                if let Some(function) = self.reach(&name, needs_definition)? {
                    frontier.add_body(self.module, function);
                }
            }
            self.add_rules(&mut frontier);
            self.add_targets(&mut frontier)?;
        }
        Ok(())
    }

    /// An outer derivative goes through a rule's own code.
    fn add_rules(&self, frontier: &mut Frontier) {
        let annotations = Annotations::read(self.module, &self.found.settings.file);
        for (&(function, _), rule) in &annotations.rules {
            if frontier.has_reached(function) {
                for part in rule.functions() {
                    frontier.add(part, true);
                }
            }
        }
        // The order of the map must not decide that in which units are merged.
        frontier.pending.sort();
    }

    /// Loads and adds the candidates of the calls through pointers.
    fn add_targets(&mut self, frontier: &mut Frontier) -> Result<()> {
        let calls = frontier.indirect_calls.clone();
        for unit in self.catalogue.with_targets_for(self.program, &calls.iter().flatten().collect())? {
            self.load(&unit)?;
        }
        let targets = Targets::find(self.module);
        for target in calls.iter().flat_map(|keys| targets.candidates(keys)) {
            frontier.add(target, true);
        }
        Ok(())
    }

    pub fn finish(self) -> Gathered {
        self.found
    }

    /// Loads what the program says about a global. Returns its body, if a derivative may enter that.
    fn reach(&mut self, name: &str, needs_definition: bool) -> Result<Option<Value>> {
        let import = self.found.imports.get(name).map(|import| import.symbol.clone());
        let symbol = import.as_deref().unwrap_or(name);
        let annotators = self.program.annotators().get(symbol).cloned().unwrap_or_default();
        for &object in &annotators {
            let is_library = self.program.library(object).is_some();
            for unit in units::all(self.program, object)? {
                if !is_library || unit.summary().annotates.iter().any(|it| it == symbol) {
                    self.load(&unit)?;
                }
            }
        }
        let Some(global) = self.module.global(name) else { return Ok(None) };
        if rust::vtables::is_vtable(global) {
            rust::vtables::reach(self.module, global);
        } else if global.is_function() && rust::library::is_known(global) {
            return Ok(None);
        }
        let may_be_inactive =
            !annotators.is_empty() || !self.found.settings.file.inactive_functions.is_empty();
        // What a library keeps to itself is copied, even if it only runs.
        let is_private = import.is_some() || (global.is_private() && !self.found.privates.contains_key(name));
        // An inactive function's body says what it overwrites.
        let takes_pointers = || global.is_function() && global.parameters().any(|it| it.ty().is_pointer());
        let is_of_interest = global.is_function() && (!global.is_declaration() || takes_pointers());
        if may_be_inactive && !is_private && !is_of_interest && self.is_inactive(name) {
            return Ok(None);
        }
        if global.is_declaration() && (needs_definition || is_private) && is_symbol(&global) {
            self.program.require(name);
            match self.owner(name)? {
                Some(unit) => self.load(&unit)?,
                None if self.import(name) => {}
                None => {
                    let whereabouts = self.whereabouts(name);
                    self.found.missing.entry(demangle(name)).or_insert(whereabouts);
                }
            }
        }
        let defined = self.module.global(name).into_iter().flat_map(named_in);
        Ok(defined.into_iter().find(|global| global.is_function() && !global.is_declaration()))
    }

    fn is_inactive(&mut self, symbol: &str) -> bool {
        let read = || Annotations::read(self.module, &self.found.settings.file).inactive;
        let names = || read().iter().map(|global| global.name().into_owned()).collect();
        self.inactive.get_or_insert_with(names).contains(symbol)
    }

    /// Rust's standard library comes compiled, with bitcode of its own.
    fn import(&self, symbol: &str) -> bool {
        let object = self.program.definition(symbol).and_then(|definition| definition.1);
        let bitcode = object
            .filter(|_| rust::library::can_be_copied(symbol))
            .and_then(|it| self.program.rustc_bitcode(it));
        bitcode.is_some_and(|bitcode| self.module.import(&bitcode, symbol))
    }

    /// The definition that prevails, as [`Program::definition`] has it.
    fn definition(&self, name: &str) -> Option<(Strength, Option<ObjectId>)> {
        match self.found.imports.get(name) {
            Some(import) => Some((Strength::Shared, Some(import.library))),
            None => self.program.definition(name),
        }
    }

    fn whereabouts(&self, name: &str) -> Missing {
        let (strength, object) = match self.definition(name) {
            None => return Missing::Undefined,
            Some((_, None)) => return Missing::Assigned,
            Some((strength, Some(object))) => (strength, object),
        };
        let file = self.program.name_of(object).to_owned();
        match strength {
            Strength::Shared if self.program.library(object).is_none() => Missing::InLibrary(file),
            _ => Missing::InObject(file),
        }
    }

    /// The unit whose definition prevails.
    fn owner(&mut self, name: &str) -> Result<Option<UnitId>> {
        let Some((strength, Some(object))) = self.definition(name) else { return Ok(None) };
        self.catalogue.read(self.program, object)?;
        let symbol = self.found.imports.get(name).map_or(name, |import| &import.symbol);
        let owner = match self.program.library(object) {
            Some(library) if library.link.overridden.contains(symbol) => None,
            Some(_) => self.catalogue.strongest(object, symbol),
            None => self.catalogue.owner(object, symbol, strength),
        };
        Ok(owner.cloned())
    }

    fn load(&mut self, unit: &UnitId) -> Result<()> {
        if !self.loaded.insert(unit.clone()) {
            return Ok(());
        }
        self.inactive = None;
        let guest = unit.read(self.program, self.context)?;
        self.admit(guest, unit)?;
        if !self.merger.merge(guest) {
            return Err(self.program.unreadable(unit.object, "does not fit that of the other objects"));
        }
        Ok(())
    }

    /// Makes a unit's symbols mean what they mean in the program.
    fn admit(&mut self, guest: Module, unit: &UnitId) -> Result<()> {
        self.merge_settings(&unit.summary().settings);
        guest.forget_object();
        rust::amendments::prepare_for_derivatives(guest);
        for function in guest.functions().collect::<Vec<_>>() {
            if let Some(own) =
                rust::library::substitute(function).filter(|own| self.program.definition(own).is_some())
            {
                redirect(guest, &function.name(), own);
            }
        }
        let (library, place) = (self.program.library(unit.object), unit.place());
        let naming =
            if library.is_some() { Naming::Stored(&unit.summary().id) } else { Naming::InLink(&place) };
        let privates = private::make_unique(guest, naming);
        for symbol in library.as_ref().map_or(self.program.wrapped(), |library| &library.link.wrapped) {
            redirect(guest, symbol, &format!("__wrap_{symbol}"));
            redirect(guest, &format!("__real_{symbol}"), symbol);
        }
        if library.is_some() {
            self.catalogue.read(self.program, unit.object)?;
            let has_bitcode = |symbol: &str| self.catalogue.strongest(unit.object, symbol).is_some();
            self.found.imports.admit(guest, unit, privates, self.program, has_bitcode);
        } else {
            self.found.privates.extend(privates.into_iter().map(|name| (name, unit.clone())));
        }
        for function in guest.functions().filter(|it| it.is_declaration() && may_be_the_programs(&it.name()))
        {
            if self.program.is_outside_libm(&function.name()) {
                function.attributes().set_string(NOT_OF_LIBM, "");
            }
        }

        self.drop_overridden(guest, unit)
    }

    fn merge_settings(&mut self, theirs: &FileSettings) {
        let own = &mut self.found.settings.file;
        own.types_are_hints |= theirs.types_are_hints;
        for (own, theirs) in [
            (&mut own.inactive_functions, &theirs.inactive_functions),
            (&mut own.inactive_globals, &theirs.inactive_globals),
        ] {
            own.extend_from_slice(theirs);
            own.sort();
            own.dedup();
        }
    }

    /// Leaves the unit only those definitions that the linker chooses, and that the module still lacks.
    fn drop_overridden(&mut self, guest: Module, unit: &UnitId) -> Result<()> {
        let is_in_library = self.program.library(unit.object).is_some();
        let is_definition = |global: &Value| is_symbol(global) && !global.is_declaration();
        let mut losers = Vec::new();
        for global in guest.globals().filter(is_definition).collect::<Vec<_>>() {
            let name = global.name();
            let is_known =
                guest != self.module && self.module.global(&name).is_some_and(|known| is_definition(&known));
            let is_overridden = match self.definition(&name) {
                Some((prevailing, _)) if is_inline(global) => {
                    prevailing == Strength::Strong && strength(global) == Strength::Weak
                }
                Some(_) => !name.contains("__enzyme_") && self.owner(&name)?.as_ref() != Some(unit),
                None => false,
            };
            global.leave_comdat();
            // Where a file calls its own function, the optimiser may have inlined that.
            if is_overridden
                && is_in_library
                && global.is_function()
                && strength(global) == Strength::Strong
                && global.is_used()
            {
                self.note_interposed(global);
            }
            if is_known || is_overridden {
                losers.push(global);
            } else if global.is_interposable() && strength(global) == Strength::Weak {
                global.set_linkage(Linkage::LLVMExternalLinkage);
            }
        }
        losers.into_iter().for_each(drop_definition);
        Ok(())
    }

    /// The library's own calls of the function get another name, which has no body, so that they are refused.
    fn note_interposed(&mut self, function: Value) {
        let symbol = function.name().into_owned();
        let own = format!("{symbol}.interposed");
        let interposer = self.definition(&symbol).and_then(|(_, object)| object);
        let file = interposer.map(|object| self.program.name_of(object).to_owned()).unwrap_or_default();
        self.found.missing.insert(demangle(&symbol), Missing::Interposed(file));
        function.set_name(&own);
        self.found.interposed.push((own, symbol));
    }
}

/// A body stays, without its name, for an alias of it or for the requests that its object still holds.
fn drop_definition(global: Value) {
    let aliases: Vec<Value> = global.users().into_iter().filter(|user| user.is_alias()).collect();
    if global.is_function() && (!aliases.is_empty() || requests_in(global).next().is_some()) {
        let copy = global.clone_function();
        for alias in aliases {
            alias.set_operand(0, copy);
        }
    }
    global.make_declaration();
}

/// Leads the references to a symbol that the module does not define to another.
pub fn redirect(module: Module, from: &str, to: &str) {
    let Some(reference) = module.global(from).filter(|global| global.is_declaration()) else { return };
    match module.global(to) {
        Some(existing) => {
            reference.replace_with(existing);
            reference.delete();
        }
        None => reference.set_name(to),
    }
}
