//! The text form of the IR, which people read in traces and write in file tests.
//!
//! ```
//! let program: enzyme_cc_ir::Program = "
//!     global @scale: f64 (constant: true)
//!
//!     function @square(n: i64, p: ptr)   ; A comment runs to the end of its line.
//!     entry:
//!       last: i64 = sub n, 1
//!       repeats loop, last
//!       jump loop
//!     loop:
//!       i: i64 = phi [entry: 0], [loop: next]
//!       at: ptr = address p + i * 8
//!       x: f64 = load at
//!       y: f64 = fmul x, x
//!       store y, at
//!       next: i64 = add i, 1
//!       more: i1 = compare.less next, n
//!       branch more, loop, done
//!     done:
//!       return
//! ".parse().unwrap();
//! assert_eq!(enzyme_cc_ir::verify(&program), Ok(()));
//! ```
//!
//! | Part | Forms |
//! |---|---|
//! | Type | `void`, `i32`, `f16`, `bf16`, `f32`, `f64`, `f80`, `f128`, `ptr`, `ptr(3)`, `<4 x f64>`, `[4 x f64]`, `struct(16){0: f64, 8: i32}`, `union(8){0: f64}`, `host` |
//! | Constant | `1`, `1.5`, `true`, `null`, `@global`, `"message"`, `host(7)`; with another type than its usual one, `1:i32`, `zero:f32` or `undefined:f64` |
//! | Operation | A row of the rule table, such as `fmul`; an [`IntegerOp`](crate::IntegerOp), such as `add`; or an [`Op`](crate::Op) in snake case. A variant within a variant follows a dot, as in `linear.add`. Fields follow in [RON](ron), as in `load(align: 1)` |
//! | Address | `address base + 16 + i * 8 + j * 32 in 0..=3 by 2 of TYPE`. The range, the step and the record's type are optional |
//! | Call | `c: void = call @f a, b`, and then `r: f64 = result(0) c` |
//! | Access | After the operands, what the source language says: `as f64`, `as strict ptr to i32` |
//! | Memory effects | Last: `with (space: Shadow, reads: 2)` |
//! | Terminator | `jump`, `branch`, `switch v, default, 0: first, 1: second`, `return a, b`, `return a rethrow flag, exception`, `unwind`, `unreachable` |
//!
//! The text leaves out the handles that lead back to the host's instructions. The parser gives each instruction the number
//! of its line instead, so remarks and refusals name lines of the text.

mod cursor;
mod mnemonic;
mod parse;
mod print;
mod types;

pub use parse::ParseError;
pub use print::Annotated;

use ron::extensions::Extensions;
use serde::{Serialize, de::DeserializeOwned};

fn ron_options() -> ron::Options {
    ron::Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
}

fn to_ron(item: &impl Serialize) -> String {
    ron_options().to_string(item).expect("all of the IR can be written in RON").replace("r#None", "None")
}

fn from_ron<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    ron_options().from_str(text).map_err(|error| error.code.to_string())
}

/// A field with its default value is left out.
pub(crate) fn is_default<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}
