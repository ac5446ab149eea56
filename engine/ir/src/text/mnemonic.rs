//! The names of operations. They are derived from the variants of `Op`, so a new operation needs no entry here.

use super::cursor::{Cursor, Parsed};
use super::{from_ron, to_ron};
use crate::rules::Math;
use crate::{Access, IntegerOp, Op, Type};
use heck::{ToSnakeCase, ToUpperCamelCase};

/// The name with its fields. An access of this type need not state its natural alignment.
pub fn mnemonic(op: &Op, accessed: &Type) -> String {
    let unless_natural = |access: &Access| Access {
        align: if u64::from(access.align) == accessed.stride() { 0 } else { access.align },
        ..access.clone()
    };
    match op {
        Op::Math(math) => math.rule().name.to_owned(),
        Op::Integer(inner) if Math::named(&variant(inner)).is_none() => variant(inner),
        Op::Integer(inner) => format!("integer.{}", variant(inner)),
        Op::Relaxed(math) => format!("relaxed.{}", math.rule().name),
        Op::Compare(inner) => format!("compare.{}", variant(inner)),
        Op::Cast(inner) => format!("cast.{}", variant(inner)),
        Op::Linear(inner) => format!("linear.{}", variant(inner)),
        Op::Runtime(inner) => format!("runtime.{}", variant(inner)),
        Op::Load(access) => variant(&Op::Load(unless_natural(access))),
        Op::Store(access) => variant(&Op::Store(unless_natural(access))),
        other => variant(other),
    }
}

fn variant(item: &impl serde::Serialize) -> String {
    let text = to_ron(item);
    let (name, fields) = text.split_at(text.find('(').unwrap_or(text.len()));
    name.to_snake_case() + fields.strip_prefix("()").unwrap_or(fields)
}

pub fn parse_op(name: &str, cursor: &mut Cursor) -> Parsed<Op> {
    let fields = cursor.fields()?;
    if let Some(math) = Math::named(name) {
        return Ok(Op::Math(math));
    } else if let Ok(integer) = from_ron::<IntegerOp>(&name.to_upper_camel_case()) {
        return Ok(Op::Integer(integer));
    } else if let Some(math) = name.strip_prefix("relaxed.").and_then(Math::named) {
        return Ok(Op::Relaxed(math));
    }
    let with_fields = |fields: &str| match name.split_once('.') {
        Some((outer, inner)) => {
            let inner = inner.to_upper_camel_case() + fields;
            match outer {
                "integer" => from_ron(&inner).map(Op::Integer),
                "compare" => from_ron(&inner).map(Op::Compare),
                "cast" => from_ron(&inner).map(Op::Cast),
                "linear" => from_ron(&inner).map(Op::Linear),
                "runtime" => from_ron(&inner).map(Op::Runtime),
                _ => Err(format!("there is no family `{outer}`")),
            }
        }
        None => from_ron(&(name.to_upper_camel_case() + fields)),
    };
    // Without any fields, all take their defaults.
    let op = with_fields(fields).or_else(|problem| with_fields(&format!("{fields}()")).map_err(|_| problem));
    op.map_err(|problem| format!("`{name}{fields}` is no operation: {problem}"))
}
