//! Types, with their layout in bytes. Only little-endian targets with 64-bit pointers are modelled.

use super::Handle;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

pub const POINTER_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FloatKind {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
}

impl FloatKind {
    /// The bytes that hold the number.
    pub fn size(self) -> u64 {
        match self {
            Self::Half | Self::BFloat => 2,
            Self::Single => 4,
            Self::Double => 8,
            Self::X87 => 10,
            Self::Quad => 16,
        }
    }

    /// The distance between neighbours in an array.
    pub fn stride(self) -> u64 {
        self.size().next_power_of_two()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    #[default]
    Void,
    Int(u32),
    Float(FloatKind),
    /// A pointer into the given address space.
    Pointer(u32),
    Vector(u32, Rc<Type>),
    Array(u64, Rc<Type>),
    Struct(Rc<Struct>),
    /// A type that holds no data of ours: a token, a label, metadata.
    Foreign(Handle),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Struct {
    /// Each field with its offset, in rising order.
    pub fields: Vec<(u64, Type)>,
    pub size: u64,
    /// The fields stand for a union's storage, and say nothing about what it holds.
    pub overlaid: bool,
    pub handle: Option<Handle>,
}

impl Type {
    pub const BOOL: Type = Type::Int(1);
    pub const BYTE: Type = Type::Int(8);
    pub const WORD: Type = Type::Int(64);
    pub const DOUBLE: Type = Type::Float(FloatKind::Double);
    pub const POINTER: Type = Type::Pointer(0);

    pub fn of_bytes(count: u64) -> Type {
        Type::Int(8 * count as u32)
    }

    /// The bytes that a store of this type writes.
    pub fn size(&self) -> u64 {
        match self {
            Type::Void | Type::Foreign(_) => 0,
            Type::Int(bits) => u64::from(bits.div_ceil(8)),
            Type::Float(kind) => kind.size(),
            Type::Pointer(_) => POINTER_BYTES,
            Type::Vector(lanes, element) => match **element {
                Type::Int(bits) => u64::from((lanes * bits).div_ceil(8)),
                _ => u64::from(*lanes) * element.size(),
            },
            Type::Array(count, element) => count * element.stride(),
            Type::Struct(layout) => layout.size,
        }
    }

    /// The distance between neighbours in an array.
    pub fn stride(&self) -> u64 {
        match self {
            Type::Array(..) | Type::Struct(_) => self.size(),
            _ => self.size().next_power_of_two(),
        }
    }

    /// A vector's element type; any other type itself.
    pub fn element(&self) -> &Type {
        match self {
            Type::Vector(_, element) => element,
            other => other,
        }
    }

    pub fn lanes(&self) -> u32 {
        match self {
            Type::Vector(lanes, _) => *lanes,
            _ => 1,
        }
    }

    /// The type with this one's number of lanes and another element.
    pub fn with_element(&self, element: Type) -> Type {
        match self {
            Type::Vector(lanes, _) => Type::Vector(*lanes, Rc::new(element)),
            _ => element,
        }
    }

    /// The kind of a float, or of a vector's floats.
    pub fn float_kind(&self) -> Option<FloatKind> {
        match self.element() {
            Type::Float(kind) => Some(*kind),
            _ => None,
        }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    /// Whether it is a float, or has one among its lanes or members.
    pub fn has_floats(&self) -> bool {
        match self {
            Type::Array(_, element) => element.has_floats(),
            Type::Struct(record) => record.fields.iter().any(|(_, field)| field.has_floats()),
            other => other.float_kind().is_some(),
        }
    }

    /// Whether it is made of floats alone.
    pub fn is_all_floats(&self) -> bool {
        match self {
            Type::Array(_, element) => element.is_all_floats(),
            Type::Struct(record) => {
                !record.overlaid && record.fields.iter().all(|(_, field)| field.is_all_floats())
            }
            other => other.float_kind().is_some(),
        }
    }

    /// The kind of its floats, if it is made of one kind and of nothing else.
    pub fn only_float_kind(&self) -> Option<FloatKind> {
        match self {
            Type::Array(_, element) => element.only_float_kind(),
            Type::Struct(record) if !record.overlaid => {
                let mut kinds = record.fields.iter().map(|(_, field)| field.only_float_kind());
                kinds.next().filter(|&first| kinds.all(|kind| kind == first))?
            }
            other => other.float_kind(),
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array(..) | Type::Struct(_))
    }

    /// The offset and type of an aggregate's member.
    pub fn member(&self, index: u32) -> Option<(u64, &Type)> {
        match self {
            Type::Array(count, element) => {
                (u64::from(index) < *count).then(|| (u64::from(index) * element.stride(), &**element))
            }
            Type::Struct(layout) => layout.fields.get(index as usize).map(|(offset, ty)| (*offset, ty)),
            _ => None,
        }
    }

    /// The offset and type of a nested member.
    pub fn descend(&self, path: &[u32]) -> (u64, &Type) {
        path.iter().fold((0, self), |(start, ty), &index| {
            let (offset, member) = ty.member(index).expect("the path follows the type");
            (start + offset, member)
        })
    }

    /// The scalars and vectors that make up the type, with their offsets.
    pub fn leaves(&self) -> Vec<(u64, Type)> {
        if !self.is_aggregate() {
            return vec![(0, self.clone())];
        }
        (0..)
            .map_while(|index| self.member(index))
            .flat_map(|(start, member)| member.leaves().into_iter().map(move |(at, leaf)| (start + at, leaf)))
            .collect()
    }

    /// The scalars that make up the type, lane by lane, with their offsets.
    pub fn scalars(&self) -> Vec<(u64, Type)> {
        let mut scalars = Vec::new();
        for (start, leaf) in self.leaves() {
            let element = leaf.element();
            scalars.extend(
                (0..leaf.lanes()).map(|lane| (start + u64::from(lane) * element.size(), element.clone())),
            );
        }
        scalars
    }
}
