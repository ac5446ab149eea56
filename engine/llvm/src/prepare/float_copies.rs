//! Notes which copies are of arrays of floats, before simplifying and inlining lose what says so.
//!
//! That matters where the array shares a block with pointers, or is among what a union may point at.

use crate::binding::{Module, Opcode, Type, TypeKind, Value};
use crate::inspect::source_types::source_type;
use enzyme_cc_engine::ir::{self, Copied, FloatKind};

const MARK: &str = "enzyme.copied";
/// The C++ library's copies with `memmove`. The first argument of each is the type of the elements.
const TEMPLATES: [&str; 4] = ["8__copy_m", "13__copy_move_b", "14__relocate_a_1", "19__constexpr_memmove"];
const MARKS: [(&str, Copied); 4] = [
    ("floats", Copied::Floats(FloatKind::Single)),
    ("doubles", Copied::Floats(FloatKind::Double)),
    ("from floats", Copied::FromFloats(FloatKind::Single)),
    ("from doubles", Copied::FromFloats(FloatKind::Double)),
];

/// `symbol` is that of the function's original.
pub fn mark(module: Module, function: Value, symbol: &str) {
    let is_copy = |call: &Value| {
        ["llvm.memmove", "llvm.memcpy"].iter().any(|start| call.callee().name().starts_with(start))
    };
    for copy in function.calls().into_iter().filter(is_copy) {
        let copied = (elements_of_template(symbol).map(Copied::Floats))
            .or_else(|| declared_pointee(module, copy.operand(1)).map(Copied::FromFloats));
        if let Some((mark, _)) = MARKS.iter().find(|row| Some(&row.1) == copied.as_ref()) {
            copy.attributes().set_string(MARK, mark);
        }
    }
}

pub fn marked(copy: Value) -> Option<Copied> {
    let mark = copy.attributes().string(MARK)?;
    MARKS.into_iter().find(|row| row.0 == mark).map(|row| row.1)
}

fn elements_of_template(symbol: &str) -> Option<FloatKind> {
    let name = symbol.strip_prefix("_ZNSt").or_else(|| symbol.strip_prefix("_ZSt"))?;
    let (_, arguments) =
        TEMPLATES.iter().find_map(|template| name.split_once(template)?.1.split_once('I'))?;
    match arguments.chars().next()? {
        'f' => Some(FloatKind::Single),
        'd' => Some(FloatKind::Double),
        _ => None,
    }
}

/// The front end reads a pointer from a variable or a member, or computes it by indexing.
fn declared_pointee(module: Module, pointer: Value) -> Option<FloatKind> {
    fn of_element(ty: Type) -> Option<FloatKind> {
        match ty.kind() {
            TypeKind::LLVMArrayTypeKind => of_element(ty.element()),
            TypeKind::LLVMFloatTypeKind => Some(FloatKind::Single),
            TypeKind::LLVMDoubleTypeKind => Some(FloatKind::Double),
            _ => None,
        }
    }
    match pointer.opcode().filter(|_| pointer.is_instruction())? {
        Opcode::LLVMGetElementPtr => of_element(pointer.indexed_type()),
        Opcode::LLVMLoad => {
            source_type(module, pointer, false)?.pointee.as_ref().and_then(ir::Type::float_kind)
        }
        _ => None,
    }
}
