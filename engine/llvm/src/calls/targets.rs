//! Call-graph construction by type: says which functions a call through a pointer may lead to.
//!
//! A candidate is a function whose address the program takes, and that shares a *key* with the call. A key is the
//! function's type or its rough shape, and for a virtual function its place in the table. Keys are text, so that they
//! also meet across files. Objects store them, so they must not change.
//!
//! The candidates need not be complete: `prepare/dispatch.rs` keeps the indirect call for any other target.

use crate::binding::{Module, Opcode, Type, Value};
use crate::inspect::entries::{Entry, requests_in};
use crate::inspect::trace::object_of;
use crate::languages::rust::is_rust;
use crate::languages::rust::vtables::{self, DROP};
use crate::runtime::{CALLS_OWN, PREFIX};
use rustc_hash::{FxHashMap, FxHashSet};

/// Marks the indirect call that remains after promotion, and holds its keys. It is an attribute, because a call loses its metadata when it becomes an `invoke`.
const MARK: &str = "enzyme.other_target";

/// The functions whose addresses the program takes, by key.
pub struct Targets(FxHashMap<String, Vec<Value>>, Module);

impl Targets {
    pub fn find(module: Module) -> Targets {
        let mut targets: FxHashMap<String, Vec<Value>> = FxHashMap::default();
        let (mut seen, mut has_requests) = (FxHashSet::default(), FxHashMap::default());
        let mut add = |function: Value, key: String| {
            let is_wanted =
                !*has_requests.entry(function).or_insert_with(|| requests_in(function).next().is_some());
            let is_new = is_wanted && seen.insert((function, key.clone()));
            let candidates = targets.entry(key).or_default();
            if is_new {
                candidates.push(function);
            }
        };
        let is_users = |function: &Value| !function.name().starts_with(PREFIX);
        for function in module.functions().filter(is_users).filter(|&function| is_taken(function)) {
            let ty = function.value_type().print();
            // Every test of Rust's is such a function, which no call without a result should lead to.
            let returns_in_memory = is_rust(function) && function.result_in_memory().is_some();
            add(function, if returns_in_memory { key_of_result_in_memory(&ty) } else { ty });
            add(function, key_of_shape(function.value_type().parameters()));
        }
        vtables::destructors(module).for_each(|function| add(function, DROP.into()));
        let methods = module.variables().flat_map(|table| vtables::methods(module, table));
        for (offset, function) in
            module.variables().filter(|&table| is_virtual_table(table)).flat_map(entries).chain(methods)
        {
            let ty = function.value_type().print();
            add(function, format!("{ty} at {offset}"));
            add(function, format!("{ty} at any"));
        }
        Targets(targets, module)
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn candidates(&self, keys: &[String]) -> Vec<Value> {
        let mut seen = FxHashSet::default();
        let listed = keys.iter().filter_map(|key| self.0.get(key)).flatten().copied();
        // Hooks get their functions while requests are served, so the runtime's own are looked for anew.
        let is_own = |function: &Value| {
            function.name().starts_with(PREFIX)
                && keys.contains(&key_of_own(function.value_type()))
                && is_taken(*function)
        };
        let wants_own = keys.iter().any(|key| key.starts_with(CALLS_OWN));
        let own = wants_own.then(|| self.1.functions().filter(is_own)).into_iter().flatten();
        listed.chain(own).filter(|&function| seen.insert(function)).collect()
    }
}

/// The functions that a call chooses among, if it plainly leads to no others.
pub fn evident_targets(call: Value) -> Option<Vec<Value>> {
    let mut all = choices(call.callee());
    if !all.iter().all(|choice| choice.is_function()) {
        return None;
    }
    all.retain(|&it| it.value_type() == call.called_type() && requests_in(it).next().is_none());
    Some(all)
}

/// All that a value may be, behind any phis and selects.
fn choices(value: Value) -> Vec<Value> {
    let (mut pending, mut seen, mut ends) = (vec![value], FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Some(Opcode::LLVMPHI) => pending.extend(value.operands()),
            Some(Opcode::LLVMSelect) => pending.extend(value.operands().skip(1)),
            _ => ends.push(value),
        }
    }
    ends
}

/// A request gives no type for its function, and its arguments may have been promoted.
pub fn key_of_shape(parameters: Vec<Type>) -> String {
    let letter = |ty: Type| {
        if ty.is_pointer() {
            'p'
        } else if ty.is_integer() {
            'i'
        } else {
            'f'
        }
    };
    format!("shape {}", parameters.into_iter().map(letter).collect::<String>())
}

fn key_of_result_in_memory(ty: &str) -> String {
    format!("{ty} sret")
}

fn key_of_own(ty: Type) -> String {
    format!("{CALLS_OWN} {}", ty.print())
}

pub fn is_indirect(call: Value) -> bool {
    !call.callee().is_global() && !call.callee().is_assembly()
}

/// Whether the call only runs if none of the known functions is its target.
pub fn is_other_target(call: Value) -> bool {
    call.attributes().string(MARK).is_some()
}

pub fn mark_as_other_target(call: Value, keys: &[String]) {
    call.attributes().set_string(MARK, &keys.join("\n"));
}

pub fn keys_of_call(module: Module, call: Value) -> Vec<String> {
    if let Some(keys) = call.attributes().string(MARK) {
        return keys.lines().map(String::from).collect();
    }
    if call.attributes().string(CALLS_OWN).is_some() {
        return vec![key_of_own(call.called_type())];
    }
    if vtables::is_drop(call) {
        return vec![DROP.into()];
    }
    let (ty, callee) = (call.called_type().print(), call.callee());
    if let Some(offset) = vtables::offset_of_method(call) {
        return vec![format!("{ty} at {offset}")];
    }
    let place = match callee.opcode() {
        Some(Opcode::LLVMLoad) => match object_of(module, callee.operand(0)) {
            // No virtual table lies on the stack.
            (table, _) if table.is(Opcode::LLVMAlloca) => None,
            (table, Some(offset)) if !table.is_constant() => Some(offset.to_string()),
            _ => Some("any".into()),
        },
        // A pointer to a member function is one or the other.
        Some(Opcode::LLVMPHI | Opcode::LLVMSelect) => Some("any".into()),
        _ => None,
    };
    let with_result = call.result_in_memory().map(|_| key_of_result_in_memory(&ty));
    place.map(|place| format!("{ty} at {place}")).into_iter().chain([ty]).chain(with_result).collect()
}

pub fn is_virtual_table(variable: Value) -> bool {
    ["_ZTV", "_ZTC"].iter().any(|start| variable.name().starts_with(start))
}

/// The functions in the table for each base class, with their offsets from its first.
fn entries(table: Value) -> Vec<(usize, Value)> {
    let function = |entry: Value| if entry.is_alias() { entry.aliasee() } else { entry };
    let parts = table.initializer().into_iter().flat_map(Value::operands);
    let slots = |part: Value| {
        (0..).step_by(8).zip(part.operands().map(function).skip_while(|entry| !entry.is_function()))
    };
    parts
        .flat_map(slots)
        .filter(|(_, entry)| entry.is_function() && !entry.name().starts_with("__cxa_"))
        .collect()
}

fn is_request(call: Value) -> bool {
    call.called_function().and_then(Entry::of).is_some()
}

/// Whether the function's address is taken. Naming it in a request, an annotation or a virtual table does not count, and nor does
/// handing it to the C++ runtime as a destructor.
fn is_taken(address: Value) -> bool {
    address.users().into_iter().any(|user| {
        if user.is_call() {
            let first_passed =
                if is_request(user) { 1 + usize::from(user.result_in_memory().is_some()) } else { 0 };
            !user.callee().name().starts_with("__cxa_")
                && user.arguments().skip(first_passed).any(|argument| argument == address)
        } else if user.is_variable() {
            let is_table = is_virtual_table(user) || vtables::is_vtable(user);
            !user.name().starts_with("llvm.") && !user.name().contains("__enzyme_") && !is_table
        } else {
            user.is_instruction() || (!user.is_function() && is_taken(user))
        }
    })
}
