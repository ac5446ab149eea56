//! Keeps a kernel with a derivative within a GPU's limits, so that it can be launched wherever its primal can.
//!
//! What the launch must then provide is noted for the host, whose `fit_launch` acts on it.

use super::{SHARED_SPACE, add_kernel_like, generation, is_dynamic, is_kernel, is_shared};
use crate::binding::{Builder, Linkage, Module, Value};
use crate::diagnose::report::at_run_time;
use crate::inspect::trace::{callers, closure, globals_in};
use crate::runtime::DERIVED;
use enzyme_cc_ad::diagnose::refusal::{Code, Stop};
use enzyme_cc_protocol::cuda::{Needs, Notes};
use enzyme_cc_protocol::symbols::DEVICE_PENDING;
use rustc_hash::{FxHashMap, FxHashSet};

/// The attribute of a derivative with shadows in dynamic shared memory: for how many directions.
pub const DYNAMIC_SHADOWS: &str = "enzyme.dynamic_twins";
/// It ends the name of the shadow of a `__shared__` variable.
pub const SHADOW: &str = "shadow";
/// It ends the name of the copy of a kernel that has few enough registers for the largest block.
pub const BOUNDED: &str = "__enzyme_bounded";

const MOST_THREADS: &str = "nvvm.maxntid";
pub const MOST_STATIC: u64 = 48 << 10;
/// AMD's is all static. Its kernels always have few enough registers for the largest block.
const MOST_OF_AMD: u64 = 64 << 10;
/// `fit_launch` rounds the size of dynamic shared memory to this, and adds less than as much again.
const GRAIN: u64 = 64;

const TOO_LARGE: Stop = Stop(
    Code::Device,
    "the kernel's shared memory and its shadows do not fit this architecture",
    "use smaller tiles, fewer directions, or a later `-arch`",
);

/// The most shared memory of a block, by the CUDA programming guide.
fn most_shared(generation: u32) -> u64 {
    1024 * match generation {
        70 | 72 => 96,
        75 => 64,
        80 | 87 => 163,
        90..=119 => 227,
        86.. => 99,
        _ => 48,
    }
}

pub fn dynamic_shadows(function: Value) -> u64 {
    function.attributes().string(DYNAMIC_SHADOWS).and_then(|count| count.parse().ok()).unwrap_or(0)
}

fn named_by(function: Value) -> Vec<Value> {
    if function.is_function() { globals_in(function).collect() } else { Vec::new() }
}

/// A kernel that calls code of other files cannot bound its registers.
pub fn fit_kernels(module: Module, is_relocatable: bool, notes: &mut Notes) {
    let is_pending = |function: Value| function.name().starts_with(DEVICE_PENDING);
    let is_derivative =
        |&function: &Value| function.attributes().string(DERIVED).is_some() || is_pending(function);
    let above = closure(module.functions().filter(is_derivative), callers);
    let mut kernels: Vec<Value> =
        module.functions().filter(|it| is_kernel(*it) && above.contains(it)).collect();
    let reached: FxHashMap<Value, _> = kernels.iter().map(|&it| (it, closure([it], named_by))).collect();
    let ends = if module.is_amd() { FxHashMap::default() } else { move_shadows(module, &reached) };
    kernels.sort_by_key(|kernel| kernel.name());
    for kernel in kernels {
        let functions = || reached[&kernel].iter().copied().filter(|it| it.is_function());
        // A request that waits for the link may turn out to need one shadow.
        let shadows = |it: Value| dynamic_shadows(it).max(is_pending(it).into());
        let needs = Needs {
            parts: 1 + functions().map(shadows).max().unwrap_or(0),
            moved: reached[&kernel].iter().filter_map(|it| ends.get(it).copied()).max().unwrap_or(0),
            has_bounded: !is_relocatable
                && !module.is_amd()
                && kernel.attributes().string(MOST_THREADS).is_none(),
            is_recursive: functions()
                .filter(is_derivative)
                .any(|it| closure(named_by(it), named_by).contains(&it)),
            manners: super::manners::noted(kernel),
            ..Needs::default()
        };
        let own = static_size(module, reached[&kernel].iter().copied().filter(|it| !ends.contains_key(it)));
        let most = if module.is_amd() { MOST_OF_AMD } else { most_shared(generation(module)) };
        if own + needs.moved + needs.moved.min(GRAIN) > most {
            let place = kernel.instructions().filter_map(Value::location).find(|place| place.line() > 0);
            module.fail(&at_run_time(place, &TOO_LARGE.text()));
        }
        if needs.has_bounded {
            let bounded = kernel.clone_function();
            add_kernel_like(module, kernel, bounded, &format!("{}{BOUNDED}", kernel.name()));
            bounded.attributes().set_string(MOST_THREADS, "1024");
        }
        notes.facts.needs.entry(kernel.name().into_owned()).or_default().include(needs);
    }
}

pub fn static_size(module: Module, globals: impl Iterator<Item = Value>) -> u64 {
    globals.filter(|it| is_shared(*it)).map(|it| module.size_of(it.value_type()).next_multiple_of(16)).sum()
}

/// Moves the shadows that pass the limit of static shared memory to the end of the dynamic. Returns how far before that
/// end each starts.
fn move_shadows(module: Module, reached: &FxHashMap<Value, FxHashSet<Value>>) -> FxHashMap<Value, u64> {
    let mut ends: FxHashMap<Value, u64> = FxHashMap::default();
    let is_shadow = |it: &Value| is_shared(*it) && it.name().split('.').any(|word| word.starts_with(SHADOW));
    for shadow in module.variables().filter(is_shadow).collect::<Vec<_>>() {
        let groups = || reached.values().filter(|globals| globals.contains(&shadow));
        if groups().any(|globals| static_size(module, globals.iter().copied()) > MOST_STATIC) {
            let taken = groups().flatten().filter_map(|other| ends.get(other).copied()).max().unwrap_or(0);
            ends.insert(shadow, taken + module.size_of(shadow.value_type()).next_multiple_of(GRAIN));
        }
    }
    let uses_one = |function: &Value| globals_in(*function).any(|global| ends.contains_key(&global));
    for function in module.functions().filter(uses_one).collect::<Vec<_>>() {
        function.expand_constants();
        for user in function.instructions().collect::<Vec<_>>() {
            for (index, operand) in (0..).zip(user.operands()) {
                if let Some(&distance) = ends.get(&operand) {
                    user.set_operand(
                        index,
                        before_dynamic_end(module, &Builder::at_entry(module, function), distance),
                    );
                }
            }
        }
    }
    ends
}

/// If the launch has made no room, the address lies outside shared memory, and the kernel faults.
fn before_dynamic_end(module: Module, builder: &Builder, distance: u64) -> Value {
    use crate::binding::Opcode::{LLVMAnd, LLVMMul, LLVMSub};
    let start = module.variables().find(|&it| is_dynamic(it)).unwrap_or_else(|| {
        let start = module.add_variable_in(SHARED_SPACE, "__enzyme_dynamic_shared", module.int(8).array(0));
        start.set_linkage(Linkage::LLVMExternalLinkage);
        start.set_align(16);
        start
    });
    let size = builder.call(module.intrinsic("llvm.nvvm.read.ptx.sreg.dynamic_smem_size", &[]), &[]);
    let size = builder.int_cast(size, module.int(64), false);
    let end = builder.binary(
        LLVMMul,
        builder.binary(LLVMAnd, size, module.word(!(GRAIN - 1))),
        builder.binary(LLVMAnd, size, module.word(1)),
    );
    builder.index(module.int(8), start, builder.binary(LLVMSub, end, module.word(distance)))
}
