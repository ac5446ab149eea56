//! Marks the loops that are to be reversed from checkpoints, each by a call of `__enzyme_checkpoint` in its body.
//!
//! The user writes that call, or names the function in the settings. The heaviest loop of such a function is taken for its
//! time loop. A mark that lies in no loop is an error.

use crate::binding::{Builder, Loop, Module, Value};
use crate::diagnose::report::Problem;
use crate::effects::behaviour_of;
use crate::inspect::names::demangle;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::ir::external::Behaviour;

const MARKER: &str = "__enzyme_checkpoint.setting";

pub fn markers(function: Value) -> impl Iterator<Item = Value> {
    let is_marker = |callee: Value| {
        callee.is_declaration() && behaviour_of(&callee.name()) == Some(Behaviour::Checkpoint)
    };
    function.calls().into_iter().filter(move |call| call.called_function().is_some_and(is_marker))
}

/// On a function as the front end made it. `snapshots` is what the settings ask for its main loop.
pub fn prepare(module: Module, function: Value, name: &str, snapshots: Option<u32>) -> Result<(), Problem> {
    let lacks_loop = |what: &str, remedy| {
        Problem::new(Code::Checkpoint, format!("{what} `{}` is in no loop", demangle(name)), remedy)
    };
    if let Some(snapshots) = snapshots.filter(|_| markers(function).next().is_none()) {
        let main = function.outermost_loops().into_iter().max_by_key(weight).ok_or_else(|| {
            lacks_loop("the code of", "name the function that holds the time loop in `checkpoints`")
        })?;
        let marker = module.declare(MARKER, module.void().function(&[module.int(64)]));
        Builder::before(module, main.last_latch().terminator())
            .call(marker, &[module.word(snapshots.into())]);
    }
    for marker in markers(function) {
        if marker.argument_count() != 1 || !marker.operand(0).ty().is_integer() {
            return Err(Problem::new(
                Code::Checkpoint,
                "`__enzyme_checkpoint` is called with the wrong arguments",
                "pass it the number of snapshots",
            ));
        }
        if !function.blocks_in_loops().contains(&marker.block()) {
            return Err(lacks_loop(
                "the `__enzyme_checkpoint` of",
                "call it within the body of the time loop",
            ));
        }
        marker.attributes().add(&["nounwind", "willreturn"]);
        marker.attributes().touch_only_hidden_memory();
    }
    Ok(())
}

/// The size of a loop and of the functions that it calls.
fn weight(candidate: &Loop) -> usize {
    let size = |instruction: Value| {
        1 + instruction.called_function().map_or(0, |callee| callee.instructions().count())
    };
    candidate.blocks.iter().flat_map(|block| block.instructions()).map(size).sum()
}
