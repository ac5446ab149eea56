//! Divides a large module into parts that are compiled in parallel, and cached one by one.
//!
//! A global's part follows from its name alone, and a part's bitcode from what it holds. So a change to one function
//! changes one part, and those that have a copy of it to inline.

use crate::binding::{Linkage, Module, Value};
use crate::inspect::trace::{globals_in, named_in};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

/// Sizes in instructions. LLVM optimises a smaller module than this as a whole.
const LARGEST_WHOLE: usize = 30_000;
/// A part has between this size and twice as much, on average.
const PART: usize = 2_000;
/// A callee up to this size is copied into the parts that call it.
const LARGEST_COPY: usize = 200;
/// Unoptimised code compiles so much faster that its parts can be this many times as large.
const UNOPTIMISED_FACTOR: usize = 6;

pub struct Part {
    pub bitcode: Vec<u8>,
    /// None of its functions is to be optimised.
    pub is_unoptimised: bool,
}

/// `number` tells the module from others of the same link. The names of its `entries` change with each edit.
pub fn divide(module: Module, number: usize, entries: &[Value]) -> Vec<Part> {
    let sizes: FxHashMap<Value, usize> =
        module.functions().map(|it| (it, it.instructions().count())).collect();
    if sizes.values().sum::<usize>() <= LARGEST_WHOLE {
        return vec![Part { bitcode: module.to_bitcode(), is_unoptimised: false }];
    }
    let entries: FxHashSet<Value> = entries.iter().copied().collect();
    let (entries, rest): (Vec<Value>, Vec<Value>) =
        make_linkable(module, number).into_iter().partition(|it| entries.contains(it));
    let (unoptimised, others) =
        rest.into_iter().partition(|it| it.is_function() && it.attributes().has("optnone"));
    let mut parts = Vec::new();
    for (globals, is_unoptimised) in [(entries, false), (unoptimised, true), (others, false)] {
        let total: usize = globals.iter().filter_map(|global| sizes.get(global)).sum();
        let part_size = if is_unoptimised { UNOPTIMISED_FACTOR * PART } else { PART };
        // A power of two changes seldom, so that most globals keep their parts.
        let count = (total / part_size + 2).next_power_of_two() / 2;
        let mut groups = vec![Vec::new(); count];
        for global in globals {
            groups[xxh3_64(global.name().as_bytes()) as usize % count].push(global);
        }
        for mut group in groups.into_iter().filter(|group| !group.is_empty()) {
            group.sort_by_cached_key(|global| global.name());
            parts.push(Part {
                bitcode: module.part_to_bitcode(&group, &copies_for(&group, &sizes)),
                is_unoptimised,
            });
        }
    }
    parts
}

fn is_copied_constant(global: Value) -> bool {
    global.is_variable() && global.is_private() && global.is_read_only() && global.has_insignificant_address()
}

/// Gives each definition a symbol by which other parts reach it, and returns those definitions.
fn make_linkable(module: Module, number: usize) -> Vec<Value> {
    module.functions().for_each(Value::expand_computed_gotos);
    // What has a symbol keeps its parameters anyway.
    if let Some(list) = module.variable("llvm.compiler.used") {
        list.delete();
    }
    module.globals().filter(|global| global.is_alias()).for_each(|alias| alias.replace_with(alias.aliasee()));
    module.remove_unused();
    let is_owned = |global: &Value| {
        let is_borrowed = global.linkage() == Linkage::LLVMAvailableExternallyLinkage;
        !(global.is_declaration() || is_borrowed || global.is_alias() || is_copied_constant(*global))
    };
    let owned: Vec<Value> = module.globals().filter(is_owned).collect();
    let mut namesakes: FxHashMap<String, usize> = FxHashMap::default();
    for &global in &owned {
        global.leave_comdat();
        if global.is_private() {
            // LLVM tells namesakes apart by a count over the whole module, which any change would shift.
            let name = global.name();
            let base = name.trim_end_matches(|last: char| last == '.' || last.is_ascii_digit()).to_owned();
            let base = if name[base.len()..].starts_with('.') { base } else { name.into_owned() };
            let earlier = namesakes.entry(base.clone()).or_default();
            global.set_name(&format!("{base}.{number}.{earlier}.part"));
            global.hide(Linkage::LLVMExternalLinkage);
            *earlier += 1;
        } else if global.linkage() == Linkage::LLVMLinkOnceODRLinkage {
            global.set_linkage(Linkage::LLVMWeakODRLinkage);
        }
    }
    owned
}

/// The constants that the part names, and the functions that LLVM may want to inline into it.
fn copies_for(part: &[Value], sizes: &FxHashMap<Value, usize>) -> Vec<Value> {
    let mut all = part.to_vec();
    let mut seen: FxHashSet<Value> = all.iter().copied().collect();
    let mut next = 0;
    while let Some(&global) = all.get(next) {
        let is_owned = next < part.len();
        next += 1;
        let mut add = |found: Value| {
            if seen.insert(found) {
                all.push(found);
            }
        };
        if global.is_variable() {
            global
                .initializer()
                .into_iter()
                .flat_map(named_in)
                .filter(|&it| is_copied_constant(it))
                .for_each(add);
            continue;
        }
        let may_inline = is_owned && !global.attributes().has("optnone");
        for instruction in global.instructions() {
            let constants = instruction.operands().filter(|operand| operand.is_constant());
            constants.flat_map(named_in).filter(|&it| is_copied_constant(it)).for_each(&mut add);
            let Some(callee) = instruction.called_function().filter(|it| !it.is_declaration()) else {
                continue;
            };
            let has = |name| instruction.attributes().has(name) || callee.attributes().has(name);
            // A copy that is dropped leaves the variable's symbol behind without its type, which GNU ld refuses.
            let has_thread_local = || globals_in(callee).any(|it| it.is_variable() && it.is_thread_local());
            if !instruction.attributes().has("noinline")
                && (has("alwaysinline") || (may_inline && !has("noinline") && sizes[&callee] <= LARGEST_COPY))
                && !has_thread_local()
            {
                add(callee);
            }
        }
    }
    all.split_off(part.len())
}
