//! Reads the source language's types out of clang's type-based alias metadata.

use crate::binding::{Module, Value};
use enzyme_cc_ad::ir::{FloatKind, SourceType, Struct, Type};
use std::rc::Rc;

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

fn of_tag(tag: Value, strict: bool) -> Option<SourceType> {
    let access = tag.operands().nth(1).filter(|node| node.is_metadata_node())?;
    let name = access.operands().next()?.as_metadata_string()?;
    let pointee =
        depth(&name).and_then(
            |(depth, pointee)| if depth == 1 { scalar(element_of(pointee)) } else { Some(Type::POINTER) },
        );
    Some(SourceType { scalar: scalar(&name)?, pointee, strict })
}

/// What the source says about a load or a store.
pub fn source_type(module: Module, access: Value, strict: bool) -> Option<SourceType> {
    of_tag(access.metadata(module.metadata_kind("tbaa"))?, strict)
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
