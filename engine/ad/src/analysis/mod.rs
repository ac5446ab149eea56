//! What is known of the primal program before it is differentiated.
//!
//! Each analysis covers the whole request, and uses the results of those before it:
//!
//! 1. [`memory`] finds where pointers lead, and the type of each byte.
//! 2. [`activity`] finds the values and objects that carry a derivative.
//! 3. [`stops`] replaces the faults that may never run by checks at run time. The first two analyses then run
//!    again.
//! 4. [`threads`] finds the adjoints that several threads may add to at once.
//! 5. [`marks`] finds what the marked loops need in order to run again.
//! 6. [`classes`] decides which memory needs tags, from the instructions on which linearisation has failed.
//!
//! [`footprints`] stands apart. It looks at the loops of one function, whenever a later pass asks.
//!
//! A *fault* is an instruction that cannot be differentiated, together with the reason. The *caller* is the
//! code that makes the request, and the *host* is the compiler around the engine.

pub mod activity;
pub mod classes;
pub mod footprints;
pub mod marks;
pub mod memory;
pub mod stops;
pub mod threads;

use crate::ir::{Op, Program, Site};

/// The copies between functions that an instruction makes, each as its source and its destination. A call
/// copies each argument to a parameter of the callee, and a result copies the value that the callee returns.
fn passed_values(program: &Program, site: Site) -> Vec<(Site, Site)> {
    let inst = &program[site];
    match inst.op {
        Op::Call(callee) => {
            let parameters =
                program.functions[callee].parameters().map(|value| Site { function: callee, value });
            inst.args.iter().map(|&arg| site.with(arg)).zip(parameters).collect()
        }
        Op::Result(index)
            if let Op::Call(callee) = program[site.with(inst.args[0])].op
                && let Some(&value) = program.functions[callee].returned().get(index as usize) =>
        {
            vec![(Site { function: callee, value }, site)]
        }
        _ => Vec::new(),
    }
}

/// The item that all items are equal to. `None` if they differ, or if there are none.
pub fn unanimous<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}
