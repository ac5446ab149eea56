//! Differentiation across files.
//!
//! Each object carries its early bitcode. At link, each file with waiting requests is merged with the
//! files that they reach, and its requests are served as any others. All but the derivatives is then
//! taken out again, so they use the program's own functions and variables. Where one of those is
//! private to a file, that file is built once more, with a hidden symbol for it.
//!
//! Invariant: a derivative follows the definition that the linker chooses for each symbol. If that definition has no
//! bitcode, the function has no body, and a request that needs one is refused.
//!
//! | Module | Job |
//! |---|---|
//! | `snapshot` | Puts a file's bitcode into its object |
//! | `units`, `catalogue` | Read that bitcode at link, and index its symbols |
//! | `gather`, `frontier`, `missing` | Merge what the requests reach, and say why a body is absent |
//! | `private`, `imports` | Reach what is private to a file, or to a shared library |
//! | `parts` | Divides the derivatives for compiling in parallel |
//! | `devices` | Does all this for device code |

mod catalogue;
mod devices;
mod frontier;
mod gather;
mod imports;
mod missing;
mod parts;
mod private;
pub mod signatures;
mod snapshot;
mod units;

pub use devices::{DeviceUnit, link_devices};
pub(crate) use private::export_all;
pub(crate) use snapshot::Snapshot;
pub use units::read_bitcode_object;

use crate::Settings;
use crate::binding::{Context, Linkage, Module, Type, Value};
use crate::diagnose::stopwatch;
use crate::driver::startup::Startup;
use crate::driver::{Stage, serve};
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::requests;
use crate::languages::level;
use crate::languages::rust;
use crate::request::pending;
use catalogue::Catalogue;
use enzyme_cc_link::{ObjectId, Program, Result, Strength};
use enzyme_cc_protocol::symbols;
use gather::{Gathered, Gatherer};
use parts::Part;
use private::Naming;
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use units::UnitId;

/// Bitcode that becomes an object of the link.
pub struct Product {
    pub bitcode: Vec<u8>,
    pub flags: Vec<String>,
    /// It is that object, or a part of it, built again.
    pub replaces: Option<ObjectId>,
}

/// How a unit must differ from its object.
#[derive(Default)]
struct Changes {
    /// The private globals that derivatives use.
    exported: BTreeSet<String>,
    /// Its own derivatives were made without knowledge that another file has.
    defers_all: bool,
}

/// What a link takes besides its own inputs.
#[derive(Default)]
pub struct Derived {
    pub products: Vec<Product>,
    /// Some derivative runs the code of a shared library.
    pub needs_libraries: bool,
}

/// `settings` are those of the link's own command line. Refusals are printed before this fails.
pub fn make_derivatives(program: &mut Program, settings: &Settings) -> Result<Derived> {
    program.open_libraries()?;
    let mut linker = Linker {
        program,
        settings,
        changes: BTreeMap::new(),
        catalogue: Catalogue::default(),
        derived: Derived::default(),
        served_units: 0,
        leftovers: None,
    };
    let (mut next, mut is_refused) = (0, false);
    // Serving a unit may take more members from archives, so the list grows.
    while let Some(&object) = linker.program.linked().get(next) {
        next += 1;
        if linker.program.contents(object).is_shared {
            continue;
        }
        for unit in units::all(linker.program, object)? {
            is_refused |= !linker.serve_unit(&unit)?;
        }
    }
    if is_refused {
        return Err("a derivative that the link needs cannot be made".into());
    }
    stopwatch::enter("rebuilding objects");
    linker.rebuild_all()?;
    std::mem::forget(linker.leftovers.take());
    Ok(linker.derived)
}

struct Linker<'l> {
    program: &'l mut Program,
    settings: &'l Settings,
    changes: BTreeMap<UnitId, Changes>,
    catalogue: Catalogue,
    derived: Derived,
    /// How many units have had derivatives made.
    served_units: usize,
    /// The latest one's modules. Freeing them takes time, which a process that is about to end can spare.
    leftovers: Option<Context>,
}

impl Linker<'_> {
    /// Returns false if a request is refused.
    fn serve_unit(&mut self, unit: &UnitId) -> Result<bool> {
        let summary = unit.summary();
        let defers_all = summary.requests > summary.pending.len() && self.is_outdated(unit)?;
        if defers_all {
            self.changes.entry(unit.clone()).or_default().defers_all = true;
        } else if summary.pending.is_empty() {
            return Ok(true);
        }

        stopwatch::enter("reading bitcode");
        let context = Context::new();
        let mut gatherer = Gatherer::start(self.program, &mut self.catalogue, &context, unit, self.settings)?;
        let module = gatherer.module;
        let waiting = waiting_requests(module, unit, defers_all);
        let first_request = waiting.first().and_then(|request| request.0.location());
        gatherer.gather(waiting.iter().map(|request| request.0).collect())?;
        let Gathered { settings, missing, privates, imports, interposed } = gatherer.finish();
        imports.make_private(module);
        let originals = private::forget_lists(module);
        rust::prepare(module);
        let symbols = waiting.iter().cloned().collect();
        let absences = Rc::new(missing.into_iter().map(|(name, why)| (name, why.in_words())).collect());
        let served = serve(module, &settings, Stage::Link { symbols: &symbols, absences: &absences });
        if served.has_errors {
            return Ok(false);
        }

        stopwatch::enter("dividing into parts");
        for (own, symbol) in &interposed {
            gather::redirect(module, own, symbol);
        }
        let own = self.own_functions(module, &served.interposable);
        for symbol in private::leave_only_derivatives(module, &originals, &privates, self.program) {
            self.changes.entry(privates[&symbol].clone()).or_default().exported.insert(symbol);
        }
        let entries: Vec<Value> = waiting.iter().filter_map(|(_, symbol)| module.function(symbol)).collect();
        if !own.is_empty() || !imports.libraries.is_empty() {
            let startup = Startup::new(module, first_request);
            for (symbol, ty) in &own {
                startup.expect_here(module.declare(symbol, *ty));
            }
            imports.bind(module, self.program, &startup, &served.interposable)?;
            startup.finish(entries.iter().copied());
            self.derived.needs_libraries |= !imports.libraries.is_empty();
        }
        level::restore(module, &settings.file);
        self.add_products(module, &entries, settings.file.code_flags);
        self.leftovers = Some(context);
        Ok(true)
    }

    /// Those of the symbols that the shared library which is being linked defines itself, each with its type.
    fn own_functions(&self, module: Module, symbols: &[String]) -> Vec<(String, Type)> {
        if !self.program.makes_library() {
            return Vec::new();
        }
        let is_own = |symbol: &&String| {
            self.program.definition(symbol).is_some_and(|(strength, _)| strength > Strength::Shared)
        };
        let with_type = |symbol: &String| Some((symbol.clone(), module.function(symbol)?.value_type()));
        symbols.iter().filter(is_own).filter_map(with_type).collect()
    }

    /// `entries` are the module's functions that objects call.
    fn add_products(&mut self, module: Module, entries: &[Value], mut flags: Vec<String>) {
        // Coverage notes belong to the files' own objects.
        flags.retain(|flag| !flag.ends_with("-coverage") && flag != "-fprofile-arcs");
        self.served_units += 1;
        for Part { bitcode, is_unoptimised } in parts::divide(module, self.served_units, entries) {
            let mut flags = flags.clone();
            if is_unoptimised {
                flags.push("-O0".into());
            }
            self.derived.products.push(Product { bitcode, flags, replaces: None });
        }
    }

    /// Whether another file has a target for one of the unit's calls, or annotates one of its symbols.
    fn is_outdated(&mut self, unit: &UnitId) -> Result<bool> {
        let offering =
            self.catalogue.with_targets_for(self.program, &unit.summary().open_calls.iter().collect())?;
        let is_mistaken = unit.summary().presumed.iter().any(|symbol| self.program.is_outside_libm(symbol));
        if is_mistaken || offering.iter().any(|other| other != unit) {
            return Ok(true);
        }
        if self.program.annotators().is_empty() {
            return Ok(false);
        }
        let context = Context::new();
        let module = unit.read(self.program, &context)?;
        let own = snapshot::annotated_symbols(module, &Annotations::read(module, &unit.summary().settings));
        let is_used = |symbol: &String| module.global(symbol).is_some_and(|global| !global.is_private());
        Ok(self.program.annotators().keys().any(|symbol| !own.contains(symbol) && is_used(symbol)))
    }

    /// Compiles again each unit that must export a private global, or must give up its own derivatives.
    fn rebuild_all(&mut self) -> Result<()> {
        while let Some((unit, _)) = self.changes.first_key_value() {
            let (object, context) = (unit.object, Context::new());
            let mut parts = units::all(self.program, object)?;
            // Constructors cannot be taken out of an object, so then nothing of it may stay.
            let contents = self.program.contents(object);
            if contents.constructors == 0 && !contents.is_bitcode {
                parts.retain(|part| self.changes.contains_key(part));
            }
            let defined = contents.symbols.iter().filter(|symbol| symbol.is_defined());
            let defined: FxHashSet<&str> = defined.map(|symbol| &*symbol.name).collect();
            for part in parts {
                let module = part.read(self.program, &context)?;
                rebuild(module, &part, &self.changes.remove(&part).unwrap_or_default(), &defined);
                let flags = part.summary().settings.code_flags.clone();
                self.derived.products.push(Product {
                    bitcode: module.to_bitcode(),
                    flags,
                    replaces: Some(object),
                });
            }
        }
        Ok(())
    }
}

/// The requests that the link serves, each with its symbol.
fn waiting_requests(module: Module, unit: &UnitId, all: bool) -> Vec<(Value, String)> {
    let summary = unit.summary();
    let numbered =
        requests(module).into_iter().filter_map(|(call, _)| Some((call, pending::number_of(module, call)?)));
    let waiting = numbered.filter(|(_, number)| all || summary.pending.contains(number));
    let waiting = waiting.map(|(call, number)| (call, symbols::pending(&summary.id, number)));
    // A view comes last, because it takes the body of its function along.
    let (mut views, others): (Vec<_>, Vec<_>) = waiting.partition(|request| pending::is_view(request.0));
    views.dedup_by_key(|view| view.0.block().function());
    [others, views].concat()
}

/// Does to the module what the plugin did. It goes on defining all that its object `defined`.
fn rebuild(module: Module, unit: &UnitId, changes: &Changes, defined: &FxHashSet<&str>) {
    if unit.summary().is_pinned {
        private::pin(module, &unit.summary().id);
    }
    private::export(module, Naming::InLink(&unit.place()), &changes.exported);
    // Derivatives know labels by number, and an exported table of them must agree.
    module.functions().for_each(Value::expand_computed_gotos);
    for global in module.globals().filter(|global| defined.contains(&*global.name())) {
        if global.linkage() == Linkage::LLVMLinkOnceODRLinkage {
            global.set_linkage(Linkage::LLVMWeakODRLinkage);
        }
    }
    for (call, symbol) in waiting_requests(module, unit, changes.defers_all) {
        pending::defer(module, call, &symbol);
    }
    let settings = Settings { file: unit.summary().settings.clone(), ..Settings::default() };
    if unit.summary().requests > 0 {
        serve(module, &settings, Stage::File { id: None });
    }
    level::restore(module, &settings.file);
}
