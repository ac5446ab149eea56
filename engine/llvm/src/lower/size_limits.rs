//! Keeps LLVM's time on a derivative in proportion to the derivative's size.
//!
//! Each measure starts at a threshold, and only changes what LLVM inlines or optimises, never what the code computes.

use super::pieces;
use crate::binding::{Builder, Module, PassManager, Value};
use crate::languages::level::leave_unoptimised;
use crate::prepare::dispatch::DISPATCHER;
use crate::runtime::{ON_TAGS, Runtime};

/// LLVM would inline a callee of any size into its only caller, and then optimise it all over again.
const LARGEST_INLINED: usize = 200;
/// LLVM's vectoriser and scheduler take quadratic time in the length of a block.
const LONGEST_BLOCK: u32 = 600;
/// Each push or pop that is inlined adds a branch. In a larger derivative, they take a sixth of LLVM's time.
const MOST_TAPE_CALLS: usize = 300;

/// In a larger derivative, only the functions that gain from it are optimised.
const LARGEST_OPTIMISED: usize = 30_000;
/// In a larger one still, LLVM does not multiply loops by unrolling and versioning them.
const LARGEST_UNROLLED: usize = 500_000;
/// In a derivative of more functions, cycles of calls are hidden.
const MOST_IN_ONE_CYCLE: usize = 1000;
/// Each of these adds some twenty instructions.
const MOST_INLINED_TAG_CALLS: usize = 1000;

fn is_large(function: &&Value) -> bool {
    function.instructions().nth(LARGEST_INLINED).is_some()
}

/// Keeps callees from being inlined. `functions` are those of one derivative, the root first. In a framework, copies would spread an edit over many parts.
pub fn keep_apart(functions: &[Value], is_framework: bool) {
    for function in functions[1..].iter().filter(|function| is_framework || is_large(function)) {
        function.attributes().add(&["noinline"]);
    }
}

/// Cuts a huge primal into pieces. It is compiled beside its derivative, and would take longer than that.
pub fn cut_primal(module: Module, passes: &PassManager, function: Value) {
    if function.instructions().nth(pieces::LARGEST_WHOLE).is_some() && !function.attributes().has("optnone") {
        passes.run(function, "sroa");
        pieces::cut(module, function);
    }
}

/// Applies the measures that would hinder an outer derivative, once there can be none.
pub fn seal(module: Module, passes: &PassManager, runtime: &Runtime, functions: &[Value]) {
    let size: usize = functions.iter().map(|function| function.instructions().count()).sum();
    outline_rare_tape_calls(passes, runtime, functions);
    super::vectors::avoid_gathers(functions);
    if functions.len() > MOST_IN_ONE_CYCLE {
        hide_dispatchers(module, functions);
    }
    // The derivatives of an inner request's routines on tags are large, and most of them seldom run.
    let is_on_tags = |function: &Value| function.attributes().string(ON_TAGS).is_some();
    let is_cheap = |function: &Value| {
        if is_on_tags(function) {
            is_large(&function)
        } else {
            size > LARGEST_OPTIMISED && only_moves_tags(passes, runtime, *function)
        }
    };
    let (cheap, others): (Vec<Value>, Vec<Value>) = functions.iter().partition(|it| is_cheap(it));
    for function in cheap {
        leave_unoptimised(module, function);
    }
    inline_hot_tags(passes, runtime, others.iter().copied().filter(|it| !is_on_tags(it)));
    for function in others {
        if size > LARGEST_UNROLLED && !function.attributes().has("optnone") {
            function.attributes().add(&["optsize"]);
        }
        pieces::cut(module, function);
        function.cut_long_blocks(LONGEST_BLOCK);
    }
}

/// If there are many pushes and pops, a large function only inlines those of its innermost loops.
fn outline_rare_tape_calls(passes: &PassManager, runtime: &Runtime, functions: &[Value]) {
    let routines = ["push", "pop"].map(|name| runtime.routine(name));
    let tape_calls =
        |function: &Value| function.calls().into_iter().filter(|call| routines.contains(&call.callee()));
    if functions.iter().flat_map(tape_calls).count() <= MOST_TAPE_CALLS {
        return;
    }
    for function in functions.iter().filter(is_large) {
        for call in tape_calls(function).filter(|&call| !passes.is_in_innermost_loop(call)) {
            call.attributes().add(&["noinline"]);
        }
        passes.forget(*function);
    }
}

/// Through dispatchers, all callbacks may call each other, and LLVM's inliner takes quadratic time in the size of such a
/// cycle. It cannot see one that goes through a variable, which the root fills.
fn hide_dispatchers(module: Module, functions: &[Value]) {
    let is_dispatcher = |function: Value| function.attributes().string(DISPATCHER).is_some();
    let start = Builder::before(module, functions[0].instructions().next().expect("it has a body"));
    for &dispatcher in functions.iter().filter(|&&function| is_dispatcher(function)) {
        let mut calls = dispatcher.users();
        calls.retain(|call| call.is_call() && !is_dispatcher(call.block().function()));
        if calls.is_empty() {
            continue;
        }
        let slot = module.add_variable(&format!("{}.slot", dispatcher.name()), dispatcher.ty());
        start.store(dispatcher, slot).make_volatile_and_atomic();
        for call in calls {
            let address = Builder::before(module, call).load(dispatcher.ty(), slot);
            address.make_volatile_and_atomic();
            call.set_operand(call.operands().count() as u32 - 1, address);
        }
    }
}

/// Whether it calls routines on tags, and has no inner loop on floats. Its time then goes into those calls, whatever
/// LLVM does to it.
fn only_moves_tags(passes: &PassManager, runtime: &Runtime, function: Value) -> bool {
    let (table, on_floats) = (
        runtime.routine("tags_of"),
        ["cell", "cell_at", "tangent"].map(|name| runtime.routine(&format!("tag_{name}"))),
    );
    let calls = function.calls();
    let is_hot = |&call: &Value| on_floats.contains(&call.callee()) && passes.is_in_innermost_loop(call);
    let only_moves = calls.iter().any(|call| call.callee() == table) && !calls.iter().any(is_hot);
    passes.forget(function);
    only_moves
}

/// The routines on tags stay calls, but for the quick ones in innermost loops. Small loops come first.
fn inline_hot_tags(passes: &PassManager, runtime: &Runtime, functions: impl Iterator<Item = Value>) {
    let names = ["load", "store", "cell", "cell_at", "tangent", "pointer", "combine", "spoil"];
    let routines = names.map(|name| runtime.routine(&format!("tag_{name}")));
    let mut hot: Vec<Vec<Value>> = Vec::new();
    for function in functions {
        let mut calls = function.calls();
        calls.retain(|&call| routines.contains(&call.callee()) && passes.is_in_innermost_loop(call));
        hot.extend(calls.chunk_by(|one, next| one.block() == next.block()).map(<[Value]>::to_vec));
        passes.forget(function);
    }
    hot.sort_by_key(Vec::len);
    for call in hot.into_iter().flatten().take(MOST_INLINED_TAG_CALLS) {
        call.attributes().add(&["alwaysinline"]);
    }
}
