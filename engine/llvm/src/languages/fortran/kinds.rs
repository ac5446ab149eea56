//! The types of elements, and the descriptions that flang emits for derived ones.

use crate::binding::{Module, Type, Value};
use crate::inspect::trace::named_in;
use enzyme_cc_ad::ir::FloatKind::{Double, Single};

const FLOAT: u8 = 27;
const DOUBLE: u8 = 28;
const FLOAT_COMPLEX: u8 = 34;
const DOUBLE_COMPLEX: u8 = 35;
const CHARACTER: u8 = 40;
const DERIVED: u8 = 42;
/// `class(*)`.
const UNLIMITED: u8 = 255;

/// Members of a derived type's description.
const TYPE_SIZE: u32 = 2;
const COMPONENTS: u32 = 6;
const SPECIAL_PROCEDURES: u32 = 8;
const HAS_PARENT: u32 = 10;
const NEEDS_NO_FINALISATION: u32 = 13;
const HAS_NO_ASSIGNMENT: u32 = 14;

/// What a descriptor says of its elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind {
    /// As `ISO_Fortran_binding.h` numbers the types.
    pub code: u8,
    pub size: u64,
    /// The description of a derived type.
    pub derived: Option<Value>,
}

impl Kind {
    pub fn of_derived(derived: Value) -> Option<Kind> {
        Some(Kind { code: DERIVED, size: number(derived.initializer()?, TYPE_SIZE)?, derived: Some(derived) })
    }

    /// As the runtime's functions are named, if it is a real or a complex type with models.
    pub fn name(self) -> Option<&'static str> {
        let names =
            [(FLOAT, "Real4"), (DOUBLE, "Real8"), (FLOAT_COMPLEX, "Complex4"), (DOUBLE_COMPLEX, "Complex8")];
        names.into_iter().find(|row| row.0 == self.code).map(|row| row.1)
    }

    pub fn is_text(self) -> bool {
        matches!(self.code, CHARACTER | 43 | 44)
    }

    /// Stands for any type.
    pub const ANY: Kind = Kind { code: UNLIMITED, size: 0, derived: None };

    pub const FLOATS: [Kind; 2] =
        [Kind { code: FLOAT, size: 4, derived: None }, Kind { code: DOUBLE, size: 8, derived: None }];

    pub fn is_any(self) -> bool {
        self.code == UNLIMITED
    }

    /// Integers, truth values or text.
    pub fn is_plain(self) -> bool {
        self.is_text() || matches!(self.code, 1..=24 | 39 | 45..=49)
    }

    pub fn scalars(self, module: Module) -> Option<(Type, u64)> {
        Some(match self.code {
            FLOAT | FLOAT_COMPLEX => (module.float(Single), self.size / 4),
            DOUBLE | DOUBLE_COMPLEX => (module.float(Double), self.size / 8),
            _ if self.is_plain() && !self.is_text() && self.size > 0 => (module.int(8 * self.size as u32), 1),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Genre {
    Data,
    Pointer,
    Allocatable,
}

pub struct Component {
    pub genre: Genre,
    pub kind: Kind,
    pub rank: u64,
    pub offset: u64,
    /// How many elements it has, if it is data.
    pub count: u64,
    pub default: Option<Value>,
}

fn number(record: Value, index: u32) -> Option<u64> {
    Some(record.aggregate_element(index)?.as_int()? as u64)
}

/// The variable that a descriptor within a constant describes.
fn described(record: Value, index: u32) -> Option<Value> {
    record.aggregate_element(index)?.aggregate_element(0).filter(|base| base.is_variable())
}

fn elements_of(variable: Value) -> Vec<Value> {
    let flatten = |value: Value| {
        (0..value.ty().length() as u32).filter_map(move |index| value.aggregate_element(index))
    };
    let mut elements = Vec::from_iter(variable.initializer());
    while elements.first().is_some_and(|first| first.ty().is_array()) {
        elements = elements.into_iter().flat_map(flatten).collect();
    }
    elements
}

fn component(entry: Value) -> Option<Component> {
    let genre =
        *[Genre::Data, Genre::Pointer, Genre::Allocatable].get(number(entry, 1)?.checked_sub(1)? as usize)?;
    let (bytes, derived) = (number(entry, 3)?, described(entry, 8));
    let (code, size) = match (number(entry, 2)?, bytes) {
        (0 | 1, _) => (7 + bytes.ilog2() as u8, bytes),
        (2, 4 | 8) => (FLOAT + u8::from(bytes == 8), bytes),
        (3, 4 | 8) => (FLOAT_COMPLEX + u8::from(bytes == 8), 2 * bytes),
        (4, 1) => (CHARACTER, number(entry.aggregate_element(7)?, 2)?),
        (5, 1) => (39, 1),
        (5, _) => (12 + bytes.ilog2() as u8, bytes),
        (6, _) if derived.is_none() => (UNLIMITED, 0),
        (6, _) => (DERIVED, Kind::of_derived(derived?)?.size),
        _ => return None,
    };
    let bounds = described(entry, 10).map(elements_of).unwrap_or_default();
    let extent = |pair: &[Value]| Some(number(pair[1], 2)?.wrapping_sub(number(pair[0], 2)?).wrapping_add(1));
    let count = bounds.chunks_exact(2).map(extent).product::<Option<u64>>()?;
    let default = named_in(entry.aggregate_element(11)?).first().copied();
    Some(Component {
        genre,
        kind: Kind { code, size, derived },
        rank: number(entry, 4)?,
        offset: number(entry, 6)?,
        count,
        default,
    })
}

/// A final procedure or a defined assignment.
#[derive(Clone, Copy)]
pub struct Special {
    pub procedure: Value,
    /// A bit for each argument that is passed by a descriptor.
    pub descriptors: u64,
}

/// flang's numbers for the special procedures. Final procedures for arrays follow that for scalars.
const ASSIGNMENT: u64 = 1;
const ELEMENTAL_ASSIGNMENT: u64 = 2;
const ELEMENTAL_FINAL: u64 = 7;
const SCALAR_FINAL: u64 = 9;

fn specials(derived: Value) -> Vec<Value> {
    derived
        .initializer()
        .and_then(|it| described(it, SPECIAL_PROCEDURES))
        .map(elements_of)
        .unwrap_or_default()
}

fn special(derived: Value, [for_scalars, elemental]: [u64; 2], is_for_array: bool) -> Option<Special> {
    let numbered = |which: u64| specials(derived).into_iter().find(|&entry| number(entry, 0) == Some(which));
    let entry = numbered(for_scalars).filter(|_| !is_for_array).or_else(|| numbered(elemental))?;
    let procedure = *named_in(entry.aggregate_element(entry.ty().field_count() - 1)?).first()?;
    Some(Special { procedure, descriptors: number(entry, 1)? })
}

pub fn final_procedure(derived: Value, is_for_array: bool) -> Option<Special> {
    special(derived, [SCALAR_FINAL, ELEMENTAL_FINAL], is_for_array)
}

pub fn defined_assignment(derived: Value) -> Option<Special> {
    special(derived, [ASSIGNMENT, ELEMENTAL_ASSIGNMENT], false)
}

/// Whether neither the type nor a component has a final procedure, and likewise a defined assignment.
pub fn lacks_specials(derived: Value) -> [bool; 2] {
    [NEEDS_NO_FINALISATION, HAS_NO_ASSIGNMENT]
        .map(|flag| derived.initializer().and_then(|it| number(it, flag)) != Some(0))
}

pub fn has_parent(derived: Value) -> bool {
    parent_of(derived).is_some()
}

/// Absent if the type has a final procedure for whole arrays, or a component without a model.
pub fn components(derived: Value) -> Option<Vec<Component>> {
    let is_for_arrays = |entry: &Value| {
        number(*entry, 0).is_none_or(|which| which > ELEMENTAL_FINAL && which != SCALAR_FINAL)
    };
    let description = derived.initializer().filter(|_| !specials(derived).iter().any(is_for_arrays))?;
    described(description, COMPONENTS)
        .map(elements_of)
        .unwrap_or_default()
        .into_iter()
        .map(component)
        .collect()
}

/// The type that it extends, which is its first component.
fn parent_of(derived: Value) -> Option<Value> {
    let description = derived.initializer().filter(|it| number(*it, HAS_PARENT) == Some(1))?;
    described(*elements_of(described(description, COMPONENTS)?).first()?, 8)
}

/// That of the allocatable or pointer component at the address.
pub fn kind_of_component(module: Module, address: Value) -> Option<Kind> {
    let (record, field) = (address.indexed_type(), address.operands().nth(2)?.as_int()? as u32);
    let name = record.is_struct().then(|| record.struct_name())??;
    let (scope, name) = name.rsplit_once('T').filter(|_| address.operands().count() == 3)?;
    let derived = module.variable(&format!("{scope}EXdtX{}", name.split('.').next()?))?;
    let found = components(derived)?
        .into_iter()
        .find(|component| component.offset == module.offset_of(record, field))?;
    (found.genre != Genre::Data).then_some(found.kind)
}

/// The types in sight that extend this one, directly or not.
pub fn extensions(module: Module, kind: Kind) -> Vec<Kind> {
    if kind.is_any() {
        let is_users = |it: &Value| it.name().contains("EXdtX") && !it.name().starts_with("_QM__fortran");
        return module
            .variables()
            .filter(is_users)
            .filter_map(Kind::of_derived)
            .chain(Kind::FLOATS)
            .collect();
    }
    let extends = |derived: &Value| {
        std::iter::successors(parent_of(*derived), |&parent| parent_of(parent))
            .any(|it| Some(it) == kind.derived)
    };
    let is_type = |variable: &Value| kind.derived.is_some_and(|it| it.value_type() == variable.value_type());
    module.variables().filter(is_type).filter(extends).filter_map(Kind::of_derived).collect()
}
