//! Lets a derivative use what shared libraries keep to themselves.
//!
//! Invariant: a variable or a function that exists in the loaded library is used at that very address. A copy only
//! stands for what has no state and no identity, or for what the library has dropped. No relocation can name such an
//! address, so each has a slot that is filled when the first request starts.

use super::private::can_be_copied;
use super::units::{UnitId, is_inline, is_symbol};
use crate::binding::{Builder, Linkage, Module, Opcode, Value};
use crate::driver::startup::Startup;
use crate::effects::behaviour_of;
use crate::inspect::names::demangle;
use crate::inspect::trace::named_in;
use crate::languages::rust;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_link::{Library, ObjectId, Place, Program, Result};
use enzyme_cc_protocol::frame::Symbolic;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// A global that is private to a library.
pub struct Import {
    pub library: ObjectId,
    /// Its name there.
    pub symbol: String,
    /// If the library has no such symbol, it has no use for the global.
    is_pinned: bool,
}

#[derive(Default)]
pub struct Imports {
    /// By their names in the module.
    globals: BTreeMap<String, Import>,
    /// The libraries whose bitcode is in the module.
    pub libraries: BTreeSet<ObjectId>,
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether the library's references to the symbol lead to a definition that other objects' references do not.
fn is_private_to_library(
    global: Value,
    id: ObjectId,
    library: &Library,
    program: &Program,
    has_bitcode: bool,
) -> bool {
    let name = global.name();
    // The engine knows these by name.
    if global.is_function() && (behaviour_of(&name).is_some() || rust::library::is_known(global)) {
        return false;
    }
    match library.place(&name) {
        Some(Place::Exported { is_protected, .. }) => {
            let symbolic = library.link.symbolic;
            let stays = is_protected
                || symbolic == Symbolic::All
                || (symbolic == Symbolic::Functions && global.is_function());
            stays && !is_inline(global) && program.definition(&name).and_then(|it| it.1) != Some(id)
        }
        Some(Place::Local(_) | Place::Ambiguous) if has_bitcode || global.is_hidden() => true,
        // A file's own symbol may have the name of another library's.
        Some(Place::Local(_) | Place::Ambiguous) => !library.needs(&name),
        None => has_bitcode && (global.is_hidden() || !is_inline(global)),
    }
}

impl Imports {
    pub fn get(&self, name: &str) -> Option<&Import> {
        self.globals.get(name)
    }

    /// Gives names of their own to the globals of a library's unit that are private to that library. `privates`
    /// already have such names.
    pub fn admit(
        &mut self,
        guest: Module,
        unit: &UnitId,
        privates: Vec<String>,
        program: &Program,
        has_bitcode: impl Fn(&str) -> bool,
    ) {
        let (id, is_pinned) = (unit.object, unit.summary().is_pinned);
        let library = program.library(id).expect("the unit is a library's");
        self.libraries.insert(id);
        for symbol in
            privates.into_iter().filter(|symbol| guest.global(symbol).is_some_and(|it| !can_be_copied(it)))
        {
            self.globals.insert(symbol.clone(), Import { library: id, symbol, is_pinned });
        }
        let suffix = hexadecimal(&library.build_id[..library.build_id.len().min(4)]);
        for global in
            guest.globals().filter(|global| is_symbol(global) && !global.name().starts_with("__enzyme_"))
        {
            let symbol = global.name().into_owned();
            if is_private_to_library(global, id, &library, program, has_bitcode(&symbol)) {
                global.set_name(&format!("{symbol}.{suffix}"));
                self.globals.insert(global.name().into(), Import { library: id, symbol, is_pinned });
            }
        }
    }

    /// Keeps their definitions from being taken for the program's.
    pub fn make_private(&self, module: Module) {
        for global in
            self.globals.keys().filter_map(|name| module.global(name)).filter(|it| !it.is_declaration())
        {
            if global.is_alias() {
                global.replace_with(global.aliasee());
            }
            global.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }

    /// Has `startup` find the libraries, check that they provide the `entered` functions, and fill the slots.
    pub fn bind(
        &self,
        module: Module,
        program: &Program,
        startup: &Startup,
        entered: &[String],
    ) -> Result<()> {
        let loaded: BTreeMap<ObjectId, Value> =
            self.libraries.iter().map(|&id| (id, find_library(module, program, startup, id))).collect();
        for symbol in entered {
            if let Some((_, Some(id))) = program.definition(symbol)
                && let Some(Place::Exported { offset, .. }) =
                    program.library(id).and_then(|it| it.place(symbol))
            {
                let texts = [module.string(symbol), startup.interposed(symbol)];
                startup.call("expect_in_library", &[loaded[&id], module.word(offset), texts[0], texts[1]]);
            }
        }

        let absent = self.leave_placeholders(module, program);
        startup.remove_unused();
        let mut slots = Vec::new();
        for global in module.globals().collect::<Vec<_>>() {
            let name = global.name().into_owned();
            let import = self.globals.get(name.trim_end_matches(PLACEHOLDER));
            if absent.contains(&*name) && is_live(global) {
                return Err(lacks_symbol(&self.globals[&*name], program));
            }
            if !global.is_declaration() || !is_live(global) {
                continue;
            }
            let is_thread_local = global.is_variable() && global.is_thread_local();
            let address = if let Some(import) = import
                && let Some(offset) = offset_of(import, program)
            {
                let place = [loaded[&import.library], module.word(offset)];
                if is_thread_local {
                    // Each thread has its own address, so there can be no slot.
                    replace_uses(module, global, |builder| {
                        builder.call(startup.routine("thread_address_in"), &place)
                    });
                    continue;
                }
                startup.call("address_in", &place)
            } else if !is_for_exceptions(global) && !is_thread_local && program.is_out_of_reach(&name) {
                startup.call("look_up", &[module.string(&name)])
            } else {
                continue;
            };
            let slot = module.add_variable(&format!("{name}.slot"), address.ty());
            startup.builder.store(address, slot);
            slots.push((global, slot));
        }
        relocate(module, startup, &slots.iter().map(|pair| pair.0).collect());
        for (global, slot) in slots {
            replace_uses(module, global, |builder| builder.load(global.ty(), slot));
        }
        Ok(())
    }

    /// Puts a declaration in the place of each import that the library has. Returns those that it should have.
    fn leave_placeholders(&self, module: Module, program: &Program) -> FxHashSet<&str> {
        let mut absent = FxHashSet::default();
        for (name, import) in &self.globals {
            let Some(global) = module.global(name).filter(|it| !it.is_alias()) else { continue };
            let place = program.library(import.library).and_then(|library| library.place(&import.symbol));
            let copy_will_do = !global.is_declaration()
                && (is_for_exceptions(global) || (global.is_function() && can_be_copied(global)));
            if copy_will_do {
                continue;
            }
            match place {
                None if import.is_pinned && !global.is_declaration() => {}
                None | Some(Place::Ambiguous) => {
                    absent.insert(&**name);
                }
                // An optimiser may have changed how the library's own copy is called.
                Some(_) if global.is_function() && !global.is_declaration() => {
                    let placeholder = format!("{name}{PLACEHOLDER}");
                    global.replace_address_with(module.add_function(
                        &placeholder,
                        global.value_type(),
                        Linkage::LLVMExternalLinkage,
                    ));
                }
                Some(_) => {
                    global.make_declaration();
                }
            }
        }
        absent
    }
}

const PLACEHOLDER: &str = ".address";

fn is_live(global: Value) -> bool {
    global.drop_dead_constant_users();
    global.is_used()
}

/// The tables of exceptions need constants. The C++ runtime tells types by their names, so a copy will do.
fn is_for_exceptions(global: Value) -> bool {
    ["_ZTI", "_ZTS", "__gxx_personality"].iter().any(|start| global.name().starts_with(start))
}

fn offset_of(import: &Import, program: &Program) -> Option<u64> {
    match program.library(import.library)?.place(&import.symbol)? {
        Place::Exported { offset, .. } | Place::Local(offset) => Some(offset),
        Place::Ambiguous => None,
    }
}

fn lacks_symbol(import: &Import, program: &Program) -> String {
    let (name, library) = (demangle(&import.symbol), program.name_of(import.library));
    let text = format!(
        "a derivative uses `{name}`, which is private to {library} and has no symbol of its own there"
    );
    format!(
        "{}\nnote: help: compile that library's sources again, with this enzyme-cc and `-fPIC`",
        Code::PrivateToLibrary.after(&text)
    )
}

/// Returns the variable that says where the library is.
fn find_library(module: Module, program: &Program, startup: &Startup, id: ObjectId) -> Value {
    let path = std::path::Path::new(program.name_of(id));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let text =
        format!("the shared library {name} has changed since its code was differentiated, or is not loaded");
    let message = startup.message(Code::LibraryChanged, &text, "link this program again");
    let build_id = module.string(&hexadecimal(&program.library(id).expect("it has been read").build_id));
    let loaded =
        module.add_variable(&format!("enzyme.library.{}", name.replace('.', "_")), module.int(64).array(2));
    startup.call("find_library", &[loaded, build_id, message]);
    loaded
}

/// Has `startup` write the addresses that have slots into the variables whose initial contents hold them.
fn relocate(module: Module, startup: &Startup, slotted: &FxHashSet<Value>) {
    for variable in module.variables().filter(|variable| !variable.name().starts_with("llvm.")) {
        let mut pending = Vec::from_iter(variable.initializer().map(|content| (0, content)));
        while let Some((offset, content)) = pending.pop() {
            let ty = content.ty();
            if !named_in(content).iter().any(|global| slotted.contains(global)) {
                continue;
            }
            if ty.is_struct() || ty.is_array() {
                let start = |index: u32| {
                    if ty.is_struct() {
                        module.offset_of(ty, index)
                    } else {
                        u64::from(index) * module.size_of(ty.element())
                    }
                };
                pending.extend(
                    (0..).zip(content.operands()).map(|(index, member)| (offset + start(index), member)),
                );
            } else {
                variable.set_read_only(false);
                variable.forbid_copies();
                startup.builder.store(content, startup.builder.offset(variable, offset)).set_align(1);
            }
        }
    }
}

/// Computes the global's address wherever an instruction uses it. Constants get null in its place.
fn replace_uses(module: Module, global: Value, address: impl Fn(&Builder) -> Value) {
    global.expose_uses();
    let mut seen = FxHashSet::default();
    for user in global.users().into_iter().filter(|&user| user.is_instruction() && seen.insert(user)) {
        if user.calls_name_starting("llvm.threadlocal.address") {
            user.replace_with(address(&Builder::before(module, user)));
            user.erase();
            continue;
        }
        let mut computed = FxHashMap::default();
        let sources: Vec<_> = if user.is(Opcode::LLVMPHI) { user.incoming().collect() } else { Vec::new() };
        for (index, _) in (0..).zip(user.operands().collect::<Vec<_>>()).filter(|operand| operand.1 == global)
        {
            let before = sources.get(index as usize).map_or(user, |source| source.0.terminator());
            let value = *computed.entry(before).or_insert_with(|| {
                let builder = Builder::before(module, before);
                builder.locate(before.location().or(before.block().function().relocate(None)));
                address(&builder)
            });
            user.set_operand(index, value);
        }
    }
    global.replace_with(global.ty().zero());
    global.delete();
}
