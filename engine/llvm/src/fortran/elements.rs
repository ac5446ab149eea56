//! The functions that copy, destroy and initialise one element of an array, which the runtime's models are given.
//!
//! The runtime walks a derived type's description as it runs. Here that is done while compiling, so that the
//! memory graph sees each component at its own offset.

use super::descriptors::Kind;
use super::polymorphism::extensions;
use crate::binding::{Builder, Linkage, Module, Type, Value};
use crate::support::Support;
use enzyme_cc_engine::ir::FloatKind::{Double, Single};
use enzyme_cc_engine::rules::Math;

const FLOAT: u8 = 27;
const DOUBLE: u8 = 28;
const FLOAT_COMPLEX: u8 = 34;
const DOUBLE_COMPLEX: u8 = 35;
const CHARACTER: u8 = 40;
const DERIVED: u8 = 42;

/// Members of a derived type's description.
const TYPE_SIZE: u32 = 2;
const COMPONENTS: u32 = 6;
const SPECIAL_PROCEDURES: u32 = 8;
const HAS_PARENT: u32 = 10;

/// The bytes of a descriptor before its dimensions, of each of those, and of what a derived type adds.
const HEADER: u64 = 24;
const DIMENSION: u64 = 24;
const ADDENDUM: u64 = 16;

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

    /// Integers, truth values or text.
    pub fn is_plain(self) -> bool {
        self.is_text() || matches!(self.code, 1..=24 | 39 | 45..=49)
    }

    fn scalars(self, module: Module) -> Option<(Type, u64)> {
        Some(match self.code {
            FLOAT | FLOAT_COMPLEX => (module.float(Single), self.size / 4),
            DOUBLE | DOUBLE_COMPLEX => (module.float(Double), self.size / 8),
            _ if self.is_plain() && !self.is_text() && self.size > 0 => (module.int(8 * self.size as u32), 1),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Genre {
    Data,
    Pointer,
    Allocatable,
}

struct Component {
    genre: Genre,
    kind: Kind,
    rank: u64,
    offset: u64,
    /// How many elements it has, if it is data.
    count: u64,
    default: Option<Value>,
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
        (6, _) => (DERIVED, Kind::of_derived(derived?)?.size),
        _ => return None,
    };
    let bounds = described(entry, 10).map(elements_of).unwrap_or_default();
    let extent = |pair: &[Value]| Some(number(pair[1], 2)?.wrapping_sub(number(pair[0], 2)?).wrapping_add(1));
    let count = bounds.chunks_exact(2).map(extent).product::<Option<u64>>()?;
    let default = crate::annotations::named_in(entry.aggregate_element(11)?).first().copied();
    Some(Component {
        genre,
        kind: Kind { code, size, derived },
        rank: number(entry, 4)?,
        offset: number(entry, 6)?,
        count,
        default,
    })
}

/// Absent if the type has final procedures or a defined assignment, or a component without a model.
fn components(derived: Value) -> Option<Vec<Component>> {
    let description = derived.initializer().filter(|it| described(*it, SPECIAL_PROCEDURES).is_none())?;
    described(description, COMPONENTS)
        .map(elements_of)
        .unwrap_or_default()
        .into_iter()
        .map(component)
        .collect()
}

/// The type that it extends, which is its first component.
pub fn parent_of(derived: Value) -> Option<Value> {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Copy,
    /// It shares the allocatable components.
    Alias,
    Destroy,
    Initialise,
    Detach,
}

#[derive(Clone, Copy)]
pub struct Elements<'e> {
    pub module: Module,
    pub support: &'e Support,
}

impl Elements<'_> {
    pub const OPERANDS: usize = 5;

    /// The operands that the models know as `ELEMENT`. Absent if the type has no model.
    pub fn operands(self, kind: Option<Kind>, [copy, destroy]: [Action; 2]) -> Option<Vec<Value>> {
        let (module, null) = (self.module, self.module.pointer(0).zero());
        let Some(kind) = kind.filter(|kind| !kind.is_text()) else {
            return Some(vec![module.word(0), module.word(1), null, null, null]);
        };
        let grain = match kind.scalars(module) {
            Some((scalar, _)) => module.size_of(scalar),
            None => is_modelled(kind.derived?, &mut Vec::new()).then_some(kind.size)?.max(1),
        };
        let has = |action: Action| {
            kind.derived.is_some() || matches!(action, Action::Copy | Action::Alias | Action::Detach)
        };
        let function = |action: Action| if has(action) { self.function(kind, action) } else { null };
        Some(
            [module.word(kind.size), module.word(grain)]
                .into_iter()
                .chain([copy, destroy, Action::Initialise].map(function))
                .collect(),
        )
    }

    fn function(self, kind: Kind, action: Action) -> Value {
        let ty = kind
            .derived
            .map_or_else(|| format!("{}.{}", kind.code, kind.size), |derived| derived.name().into_owned());
        let (module, name) = (self.module, format!("enzyme.element.{action:?}.{ty}"));
        if let Some(known) = module.function(&name) {
            return known;
        }
        let parameters =
            vec![module.pointer(0); 1 + usize::from(matches!(action, Action::Copy | Action::Alias))];
        let function =
            module.add_function(&name, module.void().function(&parameters), Linkage::LLVMInternalLinkage);
        function.attributes().add(&["nounwind"]);
        let (builder, places) =
            (Builder::at_end(module, function.add_block()), function.parameters().collect::<Vec<_>>());
        match (kind.scalars(module), kind.derived.and_then(components)) {
            (Some((scalar, count)), _) => (0..count).for_each(|index| {
                let place = |side: usize| builder.offset(places[side], index * module.size_of(scalar));
                let mut value = builder.load(scalar, place(places.len() - 1));
                if action == Action::Detach && scalar.is_float() {
                    value = self.support.call_mark(&builder, Math::detach, &[value]);
                }
                builder.store(value, place(0));
            }),
            (_, Some(components)) => self.walk(&builder, &places, kind.size, &components, action),
            _ => unreachable!("the type has a model"),
        }
        builder.ret(None);
        function
    }

    fn walk(self, builder: &Builder, places: &[Value], size: u64, components: &[Component], action: Action) {
        let module = self.module;
        let at = |offset: u64| places.iter().map(|&place| builder.offset(place, offset)).collect::<Vec<_>>();
        let copy = |start: u64, end: u64| {
            if let [to, from] = at(start)[..] {
                builder.copy(to, 1, from, 1, module.word(end - start));
            }
        };
        let mut copied = 0;
        for component in components.iter().filter(|_| action != Action::Alias) {
            let Component { genre, kind, rank, offset, count, default } = *component;
            let call = |routine: &str, more: &[Value]| {
                let (model, own) = (self.support.routine(routine), [&at(offset), more].concat());
                if rank == 0 && !extensions(module, kind).is_empty() {
                    let dispatcher = self.dispatcher(model, kind, places.len() as u32 - 1);
                    return builder.call(dispatcher.expect("the type is derived"), &own);
                }
                let element =
                    self.operands(Some(kind), [Action::Copy, Action::Destroy]).expect("the type has a model");
                builder.call(model, &[element, own].concat())
            };
            let mut bytes = HEADER + DIMENSION * rank + kind.derived.map_or(0, |_| ADDENDUM);
            match (genre, action) {
                (Genre::Data, Action::Initialise) if let Some(default) = default => {
                    builder.copy(
                        at(offset)[0],
                        1,
                        default,
                        1,
                        module.word(module.size_of(default.value_type())),
                    );
                }
                (Genre::Data, _) if kind.derived.is_some() => {
                    bytes = count * kind.size;
                    (0..count).for_each(|index| {
                        _ = builder.call(self.function(kind, action), &at(offset + index * kind.size))
                    });
                }
                (Genre::Pointer | Genre::Allocatable, Action::Initialise) => {
                    let numbers = [rank, kind.code.into(), genre as u64]
                        .map(|number| module.int(32).int(number.into()));
                    let element = [module.word(kind.size), module.word(1)]
                        .into_iter()
                        .chain([module.pointer(0).zero(); 3]);
                    let rest = numbers.into_iter().chain([kind.derived.unwrap_or(module.pointer(0).zero())]);
                    builder.call(
                        self.support.routine("fortran_establish"),
                        &element.chain(at(offset)).chain(rest).collect::<Vec<_>>(),
                    );
                }
                (Genre::Allocatable, Action::Copy) => _ = call("fortran_clone", &[module.word(bytes)]),
                (Genre::Allocatable, Action::Destroy) => _ = call("fortran_discard", &[]),
                _ => continue,
            }
            copy(copied, offset);
            copied = offset + bytes;
        }
        copy(copied.min(size), size);
    }
}

/// `open` are the types around it, to which it may lead back.
fn is_modelled(derived: Value, open: &mut Vec<Value>) -> bool {
    if open.contains(&derived) {
        return true;
    }
    open.push(derived);
    let owned = |component: &Component| component.kind.derived.filter(|_| component.genre != Genre::Pointer);
    components(derived).is_some_and(|all| all.iter().filter_map(owned).all(|inner| is_modelled(inner, open)))
}
