//! Merges into a requesting file's module the files that its requests reach, and no others.
//!
//! Each body in the result is the one that the linker chooses for its symbol.

use super::catalogue::Catalogue;
use super::imports::Imports;
use super::missing::Missing;
use super::private::{self, Naming, Privates};
use super::units::{self, UnitId, is_inline, is_symbol, strength};
use crate::Settings;
use crate::binding::{Context, Linkage, Merger, Module, Value};
use crate::calls::targets::{Targets, is_indirect, keys_of_call};
use crate::calls::{Callee, NOT_OF_LIBM, classify, may_be_the_programs};
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::{Entry, requests_in};
use crate::inspect::names::demangle;
use crate::inspect::trace::{named_in, source_of};
use crate::languages::rust;
use crate::request::{keys_of_unknown_subject, pending};
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::request::Mode;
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

/// What the requests reach. Merging replaces declarations, so globals are held by name.
#[derive(Default)]
struct Frontier {
    seen: FxHashSet<(String, bool)>,
    /// Each with whether its definition is needed.
    names: Vec<(String, bool)>,
    indirect_calls: BTreeSet<Vec<String>>,
}

impl Frontier {
    fn add(&mut self, global: Value, needs_definition: bool) {
        let entry = (global.name().into_owned(), needs_definition);
        self.names.extend(self.seen.insert(entry.clone()).then_some(entry));
    }

    fn add_instruction(&mut self, module: Module, instruction: Value) {
        let count = instruction.operands().count() - usize::from(instruction.is_call());
        let constants = instruction.operands().take(count).filter(|operand| operand.is_constant());
        constants.flat_map(named_in).for_each(|global| self.add(global, true));
        match instruction.called_function() {
            Some(entry) if Entry::of(entry).is_some() => {
                self.indirect_calls.extend(keys_of_unknown_subject(module, instruction));
                let operands = instruction.arguments().map(source_of);
                operands.filter(|operand| operand.is_global()).for_each(|global| self.add(global, true));
            }
            Some(callee) => {
                let is_unknown = matches!(
                    classify(instruction, &Annotations::default(), Mode::Reverse),
                    Callee::Body | Callee::External(Behaviour::Unknown { why: Opacity::NoBody, .. })
                );
                self.add(callee, is_unknown || !callee.is_declaration());
            }
            None if instruction.is_call() && is_indirect(instruction) => {
                self.indirect_calls.insert(keys_of_call(module, instruction));
            }
            None => {}
        }
    }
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

    pub fn gather(&mut self, requests: Vec<Value>) -> Result<()> {
        let mut frontier = Frontier::default();
        for request in requests {
            let whole = pending::is_view(request).then(|| request.block().function().instructions());
            whole
                .into_iter()
                .flatten()
                .chain([request])
                .for_each(|instruction| frontier.add_instruction(self.module, instruction));
        }
        while !frontier.names.is_empty() {
            while let Some((name, needs_definition)) = frontier.names.pop() {
                if let Some(function) = self.reach(&name, needs_definition)? {
                    function
                        .instructions()
                        .for_each(|instruction| frontier.add_instruction(self.module, instruction));
                }
            }
            // An outer derivative goes through a rule's own code.
            let annotations = Annotations::read(self.module, &self.found.settings.file);
            for (function, rule) in annotations.rules.iter().map(|(key, rule)| (key.0, *rule)) {
                if [true, false]
                    .iter()
                    .any(|&need| frontier.seen.contains(&(function.name().into_owned(), need)))
                {
                    rule.functions().into_iter().for_each(|part| frontier.add(part, true));
                }
            }
            frontier.names.sort();
            let calls = Vec::from_iter(frontier.indirect_calls.clone());
            let keys = calls.iter().flatten().collect();
            self.catalogue.offering(self.program, &keys)?.iter().try_for_each(|unit| self.load(unit))?;
            let targets = Targets::find(self.module);
            calls
                .iter()
                .flat_map(|keys| targets.candidates(keys))
                .for_each(|target| frontier.add(target, true));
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
            let speaks =
                |unit: &&UnitId| !is_library || unit.summary().annotates.iter().any(|it| it == symbol);
            units::all(self.program, object)?.iter().filter(speaks).try_for_each(|unit| self.load(unit))?;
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
        Ok(match self.program.library(object) {
            Some(library) if library.link.overridden.contains(symbol) => None,
            Some(_) => self.catalogue.strongest(object, symbol),
            None => self.catalogue.owner(object, symbol, strength),
        }
        .cloned())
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
        let (own, theirs) = (&mut self.found.settings.file, &unit.summary().settings);
        own.types_are_hints |= theirs.types_are_hints;
        for (own, theirs) in [
            (&mut own.inactive_functions, &theirs.inactive_functions),
            (&mut own.inactive_globals, &theirs.inactive_globals),
        ] {
            *own = BTreeSet::from_iter(own.iter().chain(theirs).cloned()).into_iter().collect();
        }
        guest.forget_object();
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
            self.found.imports.admit(
                guest,
                (unit.object, unit.summary().is_pinned),
                privates,
                self.program,
                has_bitcode,
            );
        } else {
            self.found.privates.extend(privates.into_iter().map(|name| (name, unit.clone())));
        }
        for function in guest.functions().filter(|it| it.is_declaration() && may_be_the_programs(&it.name()))
        {
            if self.program.is_outside_libm(&function.name()) {
                function.attributes().set_string(NOT_OF_LIBM, "");
            }
        }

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
                && library.is_some()
                && global.is_function()
                && strength(global) == Strength::Strong
                && global.is_used()
            {
                let (symbol, own) = (name.clone().into_owned(), format!("{name}.interposed"));
                let other = self
                    .definition(&symbol)
                    .and_then(|it| it.1)
                    .map(|id| self.program.name_of(id).to_owned());
                self.found.missing.insert(demangle(&symbol), Missing::Interposed(other.unwrap_or_default()));
                global.set_name(&own);
                self.found.interposed.push((own, symbol));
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
}

/// A body stays, without its name, for an alias of it or for the requests that its object still holds.
fn drop_definition(global: Value) {
    let aliases: Vec<Value> = global.users().into_iter().filter(|user| user.is_alias()).collect();
    if global.is_function() && (!aliases.is_empty() || requests_in(global).next().is_some()) {
        let copy = global.clone_function();
        aliases.into_iter().for_each(|alias| alias.set_operand(0, copy));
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
