//! The engine's own IR: functions in SSA form, kept in arenas with typed indices.
//!
//! It models what differentiation must understand and no more. Everything else is an opaque
//! instruction that remembers, through a [`Handle`], what the host should clone back. The *host* is
//! the compiler around the engine, which lifts its own code into this IR and lowers the result.
//!
//! [`Op`] lists the operations, [`text`] describes how they are written, [`verify`] states what every
//! pass must keep true, and [`interpret`] runs a program.

pub mod abi;
mod builder;
mod dominators;
pub mod external;
pub mod flow;
mod function;
pub mod interpret;
mod linear;
mod looping;
mod op;
mod program;
mod routine;
pub mod rules;
mod tagging;
pub mod text;
mod types;
mod verify;

pub use builder::{Builder, TAPE_ALIGN};
pub use dominators::Dominators;
pub use function::*;
pub use linear::*;
pub use looping::*;
pub use op::*;
pub use program::*;
pub use routine::*;
pub use tagging::*;
pub use text::{Annotated, ParseError};
pub use types::*;
pub use verify::{verify, verify_as_written};

/// Declares a typed index into an arena.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    };
}
pub(crate) use entity;

entity!(/** An instruction, and the value it yields. */ Value, "v");
entity!(/** A basic block of one function. */ Block, "b");
entity!(/** A function of the program. */ FunctionId, "f");
entity!(/** A global variable of the program. */ GlobalId, "g");
entity!(/** An instruction, a type or a constant of the host's, which the engine only hands back. */ Handle, "h");
entity!(/** A set of bytes in the memory graph. */ Region, "r");

/// It stands in until the text's parser knows the line.
impl Default for Handle {
    fn default() -> Handle {
        Handle(0)
    }
}
