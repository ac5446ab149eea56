//! Requests as users write them, and their translation into what the engine accepts.
//!
//! The engine differentiates a *root* that we make for each request: it takes every by-value input
//! through a pointer, calls the user's function, and stores the result through another. So however
//! an ABI splits or packs those values, their derivatives are just the shadows of some memory. A
//! *thunk* in place of the request fills that memory, calls the derivative, and collects the results.
//!
//! A request whose operands do not fit its function's parameters is an error: none is dropped or made up.
//!
//! | Module | Job |
//! |---|---|
//! | `wrappers` | Inlines the functions that only pass a request's operands along |
//! | `operands`, `arguments` | Parse a request's call into a [`Request`] |
//! | `root`, `description` | Make the root, and tell the engine about its parameters |
//! | `thunk`, `split`, `results`, `check` | Make the thunk |
//! | `pending` | Leaves a request to the link |

mod arguments;
mod check;
mod description;
mod operands;
pub mod pending;
mod results;
mod root;
mod split;
mod thunk;
mod wrappers;

pub use arguments::read;
pub use check::Check;
pub use description::{Description, describe};
pub use root::build_root;
pub use thunk::{Sweeps, dispatcher, install, thunk};
pub use wrappers::{Unwrapper, is_in_wrapper};

use crate::binding::{Location, Module, Type, Value};
use crate::diagnose::report::Problem;
use crate::diagnose::rust::users_start;
use crate::inspect::entries::{Entry, Kind};
use crate::inspect::names::{demangle, function_at};
use crate::inspect::parameters::{Parameter, Register};
use crate::inspect::trace::source_of;
use enzyme_cc_ad::diagnose::refusal::Code;

/// If the request's function is only known at run time, the keys of those that it may be.
pub fn keys_of_unknown_subject(module: Module, call: Value) -> Option<Vec<String>> {
    let Entry::Offered(kind) = Entry::of(call.called_function()?)? else { return None };
    let pointer = call.arguments().nth(usize::from(call.result_in_memory().is_some()))?;
    (pointer.ty().is_pointer() && !source_of(pointer).is_function())
        .then(|| arguments::shapes(module, call, kind))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// `enzyme_const`
    Constant,
    /// `enzyme_out`: by value, and its gradient is a result.
    Out,
    /// `enzyme_dup`
    Duplicated,
    /// `enzyme_dupnoneed`: the primal's memory need not be written, or even exist.
    ShadowOnly,
}

impl Activity {
    fn has_shadows(self) -> bool {
        matches!(self, Activity::Duplicated | Activity::ShadowOnly)
    }
}

/// The operand that gives a split request's tape.
#[derive(Clone, Copy)]
pub enum Tape {
    /// The tape's own address.
    Given(u32),
    /// The caller's memory, which holds it.
    In(u32),
}

/// Where a value is among the request's operands.
#[derive(Clone, Debug)]
pub enum Given {
    /// One operand for each of the parameter's registers.
    Registers(Vec<u32>),
    /// Behind a pointer, as a copy.
    Copy(u32),
    /// Behind a pointer that the caller can see through.
    Reference(u32),
    /// So many strides after a pointer. For a value that is no pointer itself, that is its address.
    Strided { first: u32, stride: u32, lane: u32 },
    /// Not among them: it is the address of a variable.
    Global(Value),
}

pub struct Argument {
    pub parameter: Parameter,
    pub activity: Activity,
    pub primal: Given,
    /// One for each direction. In a batch these are the argument's values, unless all calls share one.
    pub shadows: Vec<Given>,
    /// A function that is passed by name, and so can be called directly.
    pub known_function: Option<Value>,
    /// It is a Fortran array's descriptor.
    pub is_descriptor: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Returned {
    pub ty: Type,
    pub is_active: bool,
    /// The value itself is wanted.
    pub is_wanted: bool,
}

/// A call of an entry point, parsed.
pub struct Request {
    pub call: Value,
    pub kind: Kind,
    pub function: Value,
    /// The number of directions.
    pub width: u32,
    pub arguments: Vec<Argument>,
    /// Absent if the function returns nothing, or nothing that matters.
    pub returned: Option<Returned>,
    /// The result, if the caller seeds it, and its seed for each direction.
    pub seeds: Option<(Parameter, Vec<Given>)>,
    pub tape: Option<Tape>,
    /// `enzyme_nofree`
    pub keeps_tape: bool,
    pub strong_zero: bool,
    pub runtime_activity: bool,
}

impl Request {
    /// The place and the function's name by which the user knows it.
    pub fn label(&self) -> (Option<Location>, String) {
        match users_start(self.call, self.function) {
            Some(start) => (Some(start), function_at(start)),
            None => (self.call.location(), demangle(&self.function.name())),
        }
    }

    /// Each variable that names its shadow counts as one more argument, which the function does not take.
    pub fn add_shadows(&mut self, pairs: &[[Value; 2]]) -> Result<(), Problem> {
        if self.kind == Kind::Batch {
            return Ok(());
        }
        for &[variable, shadow] in pairs {
            if self.width > 1 {
                let message = format!(
                    "`{}` names one shadow, but the request has several directions",
                    demangle(&variable.name())
                );
                return Err(Problem::new(
                    Code::Global,
                    message,
                    "pass it as an argument, with a shadow for each",
                ));
            }
            let (ty, index) = (variable.ty(), self.function.parameter_count());
            self.arguments.push(Argument {
                parameter: Parameter {
                    ty,
                    registers: vec![Register { index, offset: 0, ty }],
                    is_in_memory: false,
                },
                activity: Activity::Duplicated,
                primal: Given::Global(variable),
                shadows: vec![Given::Global(shadow)],
                known_function: None,
                is_descriptor: false,
            });
        }
        Ok(())
    }
}
