//! Lifting: turns LLVM functions into the engine's IR, one instruction at a time.
//!
//! Each lifted instruction keeps a handle of its *origin*, from which lowering clones it. So the IR only needs to say what
//! the analyses must know. An instruction that the IR does not model becomes an `Op::External` of unknown behaviour,
//! which the engine refuses if a derivative could reach it.

mod calls;
mod function;
mod globals;
mod instruction;
mod wrapping;

use crate::Settings;
use crate::binding::{PassManager, Value};
use crate::inspect::annotations::Annotations;
use crate::inspect::handles::{Globals, Handles};
use enzyme_cc_ad::ir::{FunctionId, Program};
use enzyme_cc_ad::request::Mode;
use function::FunctionLifter;
use rustc_hash::{FxHashMap, FxHashSet};

/// What lifting reads besides the functions.
#[derive(Clone, Copy)]
pub struct Surroundings<'s> {
    pub passes: &'s PassManager,
    pub annotations: &'s Annotations,
    pub settings: &'s Settings,
    pub mode: Mode,
    pub width: u32,
    /// The functions that are lifted when they are called.
    pub prepared: &'s FxHashSet<Value>,
    /// An exception can be caught within the request.
    pub catches: bool,
    /// The `__shared__` variables that the kernel also uses outside the root.
    pub used_outside: &'s [Value],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// The program gets all that LLVM knows and the analyses can use, and the rules for its calls.
    Differentiating,
    /// The program has nothing but what the functions have.
    Editing,
}

/// The functions may gain instructions that compute how often their loops repeat.
pub fn lift(root: Value, globals: Globals, handles: &mut Handles, around: Surroundings) -> Program {
    lift_program(root, globals, handles, around, Purpose::Differentiating)
}

/// Lifts a function that need not be prepared, so that [`apply_edits`](crate::lower::edits::apply_edits) can change it.
/// The location of each instruction and block is then the very instruction or terminator that it stands for.
pub fn lift_for_editing(root: Value, handles: &mut Handles, around: Surroundings) -> Program {
    lift_program(root, Globals::default(), handles, around, Purpose::Editing)
}

fn lift_program(
    root: Value,
    globals: Globals,
    handles: &mut Handles,
    around: Surroundings,
    purpose: Purpose,
) -> Program {
    let mut lifter =
        Lifter { around, purpose, handles, globals, functions: vec![root], ids: FxHashMap::default() };
    let mut program = Program::default();
    while let Some(&function) = lifter.functions.get(program.functions.len()) {
        program.functions.push(FunctionLifter::lift(&mut lifter, function));
    }
    for variable in lifter.globals.0 {
        program.globals.push(globals::lift(variable, handles, around));
    }
    program
}

/// What the functions of one program share while they are lifted.
struct Lifter<'l> {
    around: Surroundings<'l>,
    purpose: Purpose,
    handles: &'l mut Handles,
    globals: Globals,
    /// The root, and then each callee in the order in which it was first met.
    functions: Vec<Value>,
    ids: FxHashMap<Value, FunctionId>,
}

impl Lifter<'_> {
    fn function_id(&mut self, function: Value) -> FunctionId {
        *self.ids.entry(function).or_insert_with(|| {
            self.functions.push(function);
            FunctionId::from_u32(self.functions.len() as u32 - 1)
        })
    }
}
