//! Puts a user's derivative rule in a form that the engine can apply without knowing any ABI.
//!
//! A call of the function becomes one of a *stub*, which moves all by-value floats, and the result,
//! into memory. The stub calls a *plain* function on that memory, and the engine replaces that call
//! by calls of *adapters*, which hand the memory's contents and its shadows' to the user's functions.
//!
//! A rule whose signature fits none of the accepted conventions is an error, which names the expected signature.

mod adapters;
mod conventions;
mod maker;
mod rereads;

pub use adapters::stub;

use crate::binding::{Builder, Module, Opcode, Value};
use crate::inspect::handles::Handles;
use crate::inspect::source_types::source_type;
use enzyme_cc_ad::ir::{self, FloatKind};
use enzyme_cc_ad::request::Mode;

fn attribute(mode: Mode) -> String {
    format!("enzyme.rule.{mode:?}")
}

/// Whether it is a plain function with adapters for the mode.
pub fn is_plain(function: Value, mode: Mode) -> bool {
    function.attributes().string(&attribute(mode)).is_some()
}

/// What the engine calls in place of a plain function. It is kept in an attribute of that.
pub struct Adapters {
    pub forward: Value,
    /// With the size of its record.
    pub reverse: Option<(Value, u64)>,
    pub has_pointers: bool,
    /// The operands through which the reverse function reads the primal's memory.
    pub rereads: Vec<u32>,
    pub returns_pointer: bool,
    pub is_launch: bool,
}

impl Adapters {
    pub fn attach_to(&self, plain: Value, mode: Mode) {
        let Adapters { forward, reverse, has_pointers, rereads, returns_pointer, is_launch } = self;
        let rereads = rereads.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
        let (reverse, size) = reverse.map(|(function, size)| (function.name(), size)).unwrap_or_default();
        let text = format!(
            "{}\n{reverse}\n{size}\n{has_pointers}\n{rereads}\n{returns_pointer}\n{is_launch}",
            forward.name()
        );
        plain.attributes().set_string(&attribute(mode), &text);
    }
}

pub fn lift(handles: &mut Handles, plain: Value, mode: Mode) -> ir::external::Rule {
    let text = plain.attributes().string(&attribute(mode)).expect("it is a plain function");
    let [forward, reverse, size, has_pointers, rereads, returns_pointer, is_launch] =
        text.split('\n').collect::<Vec<_>>()[..]
    else {
        unreachable!("`attach_to` writes these")
    };
    let mut adapter = |name: &str| handles.module.function(name).map(|function| handles.add(function));
    ir::external::Rule {
        forward: adapter(forward).expect("it stays until all requests are served"),
        reverse: adapter(reverse).zip(size.parse().ok()),
        has_pointers: has_pointers == "true",
        rereads: rereads.split(' ').filter_map(|index| index.parse().ok()).collect(),
        returns_pointer: returns_pointer == "true",
        is_launch: is_launch == "true",
    }
}

/// The engine does not see the function that has the parameter, which may be the only code that uses the memory
/// as floats.
pub fn declare_pointee(module: Module, builder: &Builder, pointer: Value, parameter: Value) {
    let name = match pointee_of(module, parameter) {
        Some(ir::Type::Float(FloatKind::Double)) => "__enzyme_double.rule",
        Some(ir::Type::Float(FloatKind::Single)) => "__enzyme_float.rule",
        Some(ir::Type::Int(_)) => "__enzyme_integer.rule",
        _ => return,
    };
    let ty = module.void().function(&[pointer.ty(), module.int(64)]);
    builder.call(module.declare(name, ty), &[pointer, module.word(u64::MAX >> 1)]);
}

/// What the source declares a parameter to point at.
fn pointee_of(module: Module, parameter: Value) -> Option<ir::Type> {
    let spills = parameter.users().into_iter().filter(|user| user.is(Opcode::LLVMStore));
    spills.into_iter().find_map(|spill| source_type(module, spill, false)?.pointee)
}
