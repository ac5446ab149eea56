//! Reads the source language's types out of clang's type-based alias metadata.

use crate::binding::{self, Module, Opcode, Value};
use enzyme_cc_engine::ir::{FloatKind, Member, SourceType, Struct, Type};
use std::rc::Rc;

/// Metadata of a load or a store that has no other: it is of a field that is an integer.
pub const INTEGER_FIELD: &str = "enzyme.integer_field";

/// `char` may stand for anything, so it says nothing.
fn scalar(name: &str) -> Option<Type> {
    Some(match name {
        "double" => Type::Float(FloatKind::Double),
        "float" => Type::Float(FloatKind::Single),
        "_Float16" => Type::Float(FloatKind::Half),
        "long double" => {
            Type::Float(if cfg!(target_arch = "x86_64") { FloatKind::X87 } else { FloatKind::Quad })
        }
        "short" => Type::Int(16),
        "int" => Type::Int(32),
        "long" | "long long" => Type::WORD,
        _ if name.starts_with("any ") && name.ends_with("pointer") || depth(name).is_some() => Type::POINTER,
        _ => return None,
    })
}

/// CUDA's `float4` and its kin hold nothing but one scalar type.
fn element_of(name: &str) -> &str {
    let vector =
        ["_ZTS6", "_ZTS7"].iter().find_map(|start| name.strip_prefix(start)?.strip_suffix(['2', '3', '4']));
    vector.filter(|element| matches!(*element, "float" | "double")).unwrap_or(name)
}

/// Splits the name of a pointer type, such as `p2 double`.
fn depth(name: &str) -> Option<(u32, &str)> {
    let (depth, pointee) = name.strip_prefix('p')?.split_once(' ')?;
    Some((depth.parse().ok()?, pointee))
}

/// Arrays and unions within a struct appear as `char`, so they count as something else.
fn holds_only_integers(node: Value) -> bool {
    match node.operands().next().and_then(|name| scalar(&name.as_metadata_string()?)) {
        Some(scalar) => matches!(scalar, Type::Int(_)),
        None => node.operands().count() > 1 && node.operands().skip(1).step_by(2).all(holds_only_integers),
    }
}

fn of_tag(tag: Value, strict: bool) -> Option<SourceType> {
    let (base, access) =
        (tag.operands().next()?, tag.operands().nth(1).filter(|node| node.is_metadata_node())?);
    let name = access.operands().next()?.as_metadata_string()?;
    let pointee =
        depth(&name).and_then(
            |(depth, pointee)| if depth == 1 { scalar(element_of(pointee)) } else { Some(Type::POINTER) },
        );
    Some(SourceType {
        scalar: scalar(&name)?,
        member: (base != access)
            .then(|| if holds_only_integers(base) { Member::AmongIntegers } else { Member::Named }),
        pointee,
        strict,
    })
}

/// The type and the address.
pub fn accessed(access: Value) -> Option<(binding::Type, Value)> {
    match access.opcode()? {
        Opcode::LLVMLoad => Some((access.ty(), access.operand(0))),
        Opcode::LLVMStore => Some((access.operand(0).ty(), access.operand(1))),
        _ => None,
    }
}

fn of_integer_field(module: Module, access: Value) -> Option<SourceType> {
    access.metadata(module.metadata_kind(INTEGER_FIELD))?;
    let scalar = Type::Int(accessed(access)?.0.bits());
    Some(SourceType { scalar, member: Some(Member::Presumed), pointee: None, strict: false })
}

/// What the source says about a load or a store.
pub fn source_type(module: Module, access: Value, strict: bool) -> Option<SourceType> {
    match access.metadata(module.metadata_kind("tbaa")) {
        Some(tag) => of_tag(tag, strict),
        None => of_integer_field(module, access),
    }
}

/// Whether a load or a store is of an object's pointer to its virtual table.
pub fn is_of_virtual_table(module: Module, access: Value) -> bool {
    let name = || {
        let base = access.metadata(module.metadata_kind("tbaa"))?.operands().next()?;
        base.is_metadata_node().then(|| base.operands().next()?.as_metadata_string())?
    };
    name().is_some_and(|name| name == "vtable pointer")
}

/// The layout of a struct that is being assigned. Arrays and unions within it are left as bytes.
pub fn copied_record(module: Module, copy: Value) -> Option<Type> {
    let triples: Vec<Value> = copy.metadata(module.metadata_kind("tbaa.struct"))?.operands().collect();
    let field = |triple: &[Value]| {
        let (offset, size) = (triple[0].as_int()? as u64, triple[1].as_int()? as u64);
        let known =
            of_tag(triple[2], false).map(|source| source.scalar).filter(|scalar| scalar.stride() == size);
        Some((offset, known.unwrap_or_else(|| Type::Array(size, Rc::new(Type::BYTE)))))
    };
    let fields = triples.chunks_exact(3).map(field).collect::<Option<Vec<_>>>()?;
    let is_ordered = fields.windows(2).all(|pair| pair[0].0 + pair[0].1.size() <= pair[1].0);
    let size = copy.operand(2).as_int().filter(|_| is_ordered)? as u64;
    Some(Type::Struct(Rc::new(Struct { fields, size, overlaid: false, handle: None })))
}
