//! The types that a program gives to its memory, and what they say about some bytes of it.

use super::*;

/// A shorter array of bytes can hold neither a `double` nor a pointer.
const LEAST_STORAGE: u64 = 8;

/// How a type comes to be given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    /// The declaration of a variable, which is all that its object holds.
    Variable,
    /// That of a pointer, which may lead to the first part of something larger.
    Pointer,
    /// The program names the members of a record.
    Members,
}

/// A value of the type may start at each of the offsets.
#[derive(Clone, PartialEq)]
pub(super) struct Layout {
    at: Offsets,
    ty: Type,
    basis: Basis,
}

impl Solver<'_> {
    pub(super) fn give_type(&mut self, object: Object, at: Offsets, ty: &Type, basis: Basis) {
        let layout = Layout { at, ty: ty.clone(), basis };
        if basis == Basis::Members || !self.layouts[object].contains(&layout) {
            self.layouts[object].push(layout);
            let why = if basis == Basis::Members { Evidence::Field } else { Evidence::Hint };
            self.put(Place::Object(object), at, &claims(ty, why));
        }
    }

    /// There may be any number of elements.
    pub(super) fn give_array_type(&mut self, object: Object, at: Offsets, element: &Type, basis: Basis) {
        let count = FAR as u64 / element.stride().max(1);
        self.give_type(object, at, &Type::Array(count, element.clone().into()), basis);
    }
}

impl Layout {
    /// Whether it has a part of the wanted sort within the span.
    fn has(&self, span: Span, wanted: fn(&Type) -> bool) -> bool {
        fn search(ty: &Type, at: Offsets, span: Span, wanted: fn(&Type) -> bool) -> bool {
            if !at.overlaps(ty.size().min(FAR as u64) as i64, span.at, span.length) {
                return false;
            }
            match ty {
                _ if wanted(ty) => true,
                _ if is_storage(ty) => false,
                Type::Array(count, element) => {
                    let each = Offsets::run(0, element.stride() as i64, *count as i64);
                    search(element, at.plus(each), span, wanted)
                }
                Type::Struct(record) => {
                    record.fields.iter().any(|(start, ty)| search(ty, at.shift(*start as i64), span, wanted))
                }
                _ => false,
            }
        }
        search(&self.ty, self.at, span, wanted)
    }

    pub fn has_integer(&self, span: Span) -> bool {
        self.has(span, |ty| matches!(ty, Type::Int(_)))
    }

    /// Whether the span is an integer of a struct that ends in a flexible array.
    pub fn has_header(&self, span: Span) -> bool {
        let Type::Struct(record) = &self.ty else { return false };
        matches!(record.fields.last(), Some((_, Type::Array(0, _))))
            && !self.is_blurred()
            && self.has_integer(span)
    }

    /// Whether it is a struct of integers that starts its object, and ends at that offset.
    pub fn is_header_up_to(&self, end: i64) -> bool {
        self.at == Offsets::ZERO
            && self.is_record()
            && self.is_all_integers()
            && self.element().size() as i64 == end
    }

    pub fn has_struct_of_integers(&self, span: Span) -> bool {
        self.has(span, |ty| matches!(ty, Type::Struct(_)) && is_all_integers(ty))
    }

    pub fn has_float_or_pointer(&self, span: Span) -> bool {
        self.has(span, is_float_or_pointer)
    }

    pub fn has_union(&self, span: Span) -> bool {
        self.has(span, |ty| matches!(ty, Type::Struct(record) if record.overlaid))
    }

    pub fn has_room(&self, span: Span) -> bool {
        self.has(span, |ty| is_float_or_pointer(ty) || is_storage(ty))
    }

    /// Whether a declaration leaves no doubt that the span holds floats or pointers, and nothing else.
    pub fn declares_no_integer(&self, span: Span) -> bool {
        let is_certain = match (self.basis, &self.ty) {
            (Basis::Pointer, Type::Array(_, element)) => {
                self.at.is_exact() && (0..element.size() as i64).contains(&(span.at.last() - self.at.first()))
            }
            (basis, _) => basis == Basis::Variable,
        };
        is_certain && self.has_float_or_pointer(span) && !self.has_integer(span)
    }

    /// Whether it is a record, or an array of them.
    pub fn is_record(&self) -> bool {
        matches!(self.element(), Type::Struct(_))
    }

    fn element(&self) -> &Type {
        let mut ty = &self.ty;
        while let Type::Array(_, element) = ty {
            ty = element;
        }
        ty
    }

    /// Whether it has a member in which several floats or pointers fit.
    pub fn holds_arrays(&self) -> bool {
        fn search(ty: &Type) -> bool {
            match ty {
                Type::Struct(record) if !record.overlaid => {
                    record.fields.iter().any(|(_, field)| search(field))
                }
                Type::Struct(_) | Type::Array(..) | Type::Vector(..) => !is_all_integers(ty),
                _ => false,
            }
        }
        search(self.element())
    }

    /// Of a float, or an array of them.
    pub fn float_kind(&self) -> Option<FloatKind> {
        self.element().float_kind()
    }

    pub fn is_all_integers(&self) -> bool {
        is_all_integers(&self.ty)
    }

    /// Its places overlap each other, which is a sign that offsets have been lost.
    pub fn is_blurred(&self) -> bool {
        self.at.are_closer_than(self.ty.size())
    }
}

fn is_float_or_pointer(ty: &Type) -> bool {
    matches!(ty.element(), Type::Float(_) | Type::Pointer(_))
}

/// Unions and arrays of bytes may hold anything.
fn is_storage(ty: &Type) -> bool {
    match ty {
        Type::Array(count, element) => **element == Type::BYTE && *count >= LEAST_STORAGE,
        Type::Struct(record) => record.overlaid,
        _ => false,
    }
}

fn is_all_integers(ty: &Type) -> bool {
    match ty {
        _ if is_storage(ty) => false,
        Type::Array(_, element) => is_all_integers(element),
        Type::Struct(record) => record.fields.iter().all(|(_, field)| is_all_integers(field)),
        _ => !is_float_or_pointer(ty),
    }
}
