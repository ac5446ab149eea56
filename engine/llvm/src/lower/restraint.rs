//! Keeps LLVM's time on a derivative in proportion to the derivative's size.

use crate::binding::{Value, Workshop};
use crate::support::{ON_TAGS, Support, TAG};

/// LLVM would inline a callee of any size into its only caller, and then optimise it all over again.
const LARGEST_INLINED: usize = 200;
/// LLVM's vectoriser and scheduler take quadratic time in the length of a block.
const LONGEST_BLOCK: u32 = 600;
/// Each push or pop that is inlined adds a branch. In a larger derivative, they take a sixth of LLVM's time.
const MOST_TAPE_CALLS: usize = 300;

/// Each of these adds some twenty instructions.
const MOST_INLINED_TAG_CALLS: usize = 1000;

fn is_large(function: &&Value) -> bool {
    function.instructions().nth(LARGEST_INLINED).is_some()
}

/// `functions` are those of one derivative, the root first.
pub fn keep_apart(functions: &[Value]) {
    functions[1..].iter().filter(is_large).for_each(|function| function.attributes().add(&["noinline"]));
}

/// Once the derivative will not be differentiated again.
pub fn seal(workshop: &Workshop, support: &Support, functions: &[Value]) {
    let routines = ["push", "pop"].map(|name| support.routine(name));
    let tape_calls =
        |function: &Value| function.calls().into_iter().filter(|call| routines.contains(&call.callee()));
    if functions.iter().flat_map(tape_calls).count() > MOST_TAPE_CALLS {
        for function in functions.iter().filter(is_large) {
            let rare = tape_calls(function).filter(|&call| !workshop.is_in_innermost_loop(call));
            rare.for_each(|call| call.attributes().add(&["noinline"]));
            workshop.forget(*function);
        }
    }
    let (on_tags, others): (Vec<Value>, Vec<Value>) =
        functions.iter().partition(|it| it.attributes().string(ON_TAGS).is_some());
    // The derivatives of an inner request's routines on tags are large, and most of them seldom run.
    for function in on_tags.iter().filter(is_large) {
        function.attributes().remove(&["optsize", "minsize"]);
        function.attributes().add(&["optnone", "noinline"]);
    }
    inline_hot_tags(workshop, support, &others);
    functions.iter().for_each(|function| function.cut_long_blocks(LONGEST_BLOCK));
}

/// The routines on tags stay calls, but for the quick ones in innermost loops. Small loops come first.
fn inline_hot_tags(workshop: &Workshop, support: &Support, functions: &[Value]) {
    let names = ["load", "store", "cell", "cell_at", "tangent", "pointer", "combine", "spoil"];
    let routines = names.map(|name| support.routine(&format!("{TAG}{name}")));
    let mut hot: Vec<Vec<Value>> = Vec::new();
    for &function in functions {
        let mut calls = function.calls();
        calls.retain(|&call| routines.contains(&call.callee()) && workshop.is_in_innermost_loop(call));
        hot.extend(calls.chunk_by(|one, next| one.block() == next.block()).map(<[Value]>::to_vec));
        workshop.forget(function);
    }
    hot.sort_by_key(Vec::len);
    hot.concat()
        .into_iter()
        .take(MOST_INLINED_TAG_CALLS)
        .for_each(|call| call.attributes().add(&["alwaysinline"]));
}
