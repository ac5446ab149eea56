//! Types as text. Within RON they stand as strings.

use super::cursor::{Cursor, Parsed};
use crate::{FloatKind, Handle, Struct, Type};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

const FLOATS: [(FloatKind, &str); 6] = [
    (FloatKind::Half, "f16"),
    (FloatKind::BFloat, "bf16"),
    (FloatKind::Single, "f32"),
    (FloatKind::Double, "f64"),
    (FloatKind::X87, "f80"),
    (FloatKind::Quad, "f128"),
];

/// These keep a mistyped text from overflowing the stack or a size.
const DEEPEST: usize = 64;
const LARGEST: u64 = 1 << 48;

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Type::Void => write!(out, "void"),
            Type::Int(bits) => write!(out, "i{bits}"),
            Type::Float(kind) => write!(out, "{}", FLOATS[*kind as usize].1),
            Type::Pointer(0) => write!(out, "ptr"),
            Type::Pointer(space) => write!(out, "ptr({space})"),
            Type::Vector(lanes, element) => write!(out, "<{lanes} x {element}>"),
            Type::Array(count, element) => write!(out, "[{count} x {element}]"),
            Type::Struct(record) => {
                let fields: Vec<String> =
                    record.fields.iter().map(|(at, ty)| format!("{at}: {ty}")).collect();
                let keyword = if record.overlaid { "union" } else { "struct" };
                write!(out, "{keyword}({}){{{}}}", record.size, fields.join(", "))
            }
            Type::Foreign(_) => write!(out, "host"),
        }
    }
}

pub fn parse_type(cursor: &mut Cursor) -> Parsed<Type> {
    nested_type(cursor, 0)
}

fn nested_type(cursor: &mut Cursor, depth: usize) -> Parsed<Type> {
    if depth > DEEPEST {
        return Err("the type is nested too deeply".to_owned());
    }
    if cursor.eat("<") {
        let (lanes, element) = repetition::<u16>(cursor, depth, ">")?;
        return Ok(Type::Vector(lanes.into(), element));
    }
    if cursor.eat("[") {
        let (count, element) = repetition(cursor, depth, "]")?;
        return Ok(Type::Array(count, element));
    }
    let before = *cursor;
    match cursor.name().unwrap_or_default() {
        "void" => Ok(Type::Void),
        "host" => Ok(Type::Foreign(Handle::from_u32(0))),
        "ptr"
            if cursor.starts_with("(")
                && Cursor::new(&cursor.clone().fields()?[1..]).starts_with_number() =>
        {
            Ok(Type::Pointer(parenthesised(cursor)?))
        }
        "ptr" => Ok(Type::POINTER),
        "struct" => record(cursor, depth, false),
        "union" => record(cursor, depth, true),
        name => {
            let float = FLOATS.iter().find(|row| row.1 == name).map(|row| Type::Float(row.0));
            let bits = name.strip_prefix('i').and_then(|bits| bits.parse::<std::num::NonZeroU16>().ok());
            float
                .or(bits.map(|bits| Type::Int(bits.get().into())))
                .map_or_else(|| before.expected("a type"), Ok)
        }
    }
}

fn parenthesised(cursor: &mut Cursor) -> Parsed<u32> {
    cursor.expect("(")?;
    let number = cursor.number()?;
    cursor.expect(")")?;
    Ok(number)
}

fn repetition<N>(cursor: &mut Cursor, depth: usize, end: &str) -> Parsed<(N, Rc<Type>)>
where
    N: std::str::FromStr + Into<u64> + Copy,
{
    let count: N = cursor.number()?;
    cursor.expect("x")?;
    let element = nested_type(cursor, depth + 1)?;
    cursor.expect(end)?;
    if count.into().saturating_mul(element.stride()) > LARGEST {
        return Err("the type is too large".to_owned());
    }
    Ok((count, Rc::new(element)))
}

fn record(cursor: &mut Cursor, depth: usize, overlaid: bool) -> Parsed<Type> {
    let size = parenthesised(cursor)?.into();
    cursor.expect("{")?;
    let field = |cursor: &mut Cursor| {
        let offset: u32 = cursor.number()?;
        cursor.expect(":")?;
        Ok((offset.into(), nested_type(cursor, depth + 1)?))
    };
    let fields = if cursor.starts_with("}") { Vec::new() } else { cursor.list(field)? };
    cursor.expect("}")?;
    Ok(Type::Struct(Rc::new(Struct { fields, size, overlaid, handle: None })))
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        parse_type(&mut Cursor::new(&String::deserialize(deserializer)?)).map_err(serde::de::Error::custom)
    }
}
