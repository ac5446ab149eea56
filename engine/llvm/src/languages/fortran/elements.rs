//! The functions that copy, destroy and initialise one element of an array, which the runtime's models are given.
//!
//! The runtime walks a derived type's description as it runs. Here that is done while compiling, so that the
//! memory graph sees each component at its own offset.

use super::kinds::{Component, Genre, Kind, components, extensions};
use crate::binding::{Builder, Linkage, Module, Value};
use crate::runtime::Runtime;
use enzyme_cc_ad::rules::Math;

/// The bytes of a descriptor before its dimensions, of each of those, and of what a derived type adds.
const HEADER: u64 = 24;
const DIMENSION: u64 = 24;
const ADDENDUM: u64 = 16;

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
    pub runtime: &'e Runtime,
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
            (Some((scalar, count)), _) => {
                for index in 0..count {
                    let place = |side: usize| builder.offset(places[side], index * module.size_of(scalar));
                    let mut value = builder.load(scalar, place(places.len() - 1));
                    if action == Action::Detach && scalar.is_float() {
                        value = self.runtime.call_mark(&builder, Math::detach, &[value]);
                    }
                    builder.store(value, place(0));
                }
            }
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
                let (model, own) = (self.runtime.routine(routine), [&at(offset), more].concat());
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
                    for index in 0..count {
                        builder.call(self.function(kind, action), &at(offset + index * kind.size));
                    }
                }
                (Genre::Pointer | Genre::Allocatable, Action::Initialise) => {
                    let numbers = [rank, kind.code.into(), genre as u64]
                        .map(|number| module.int(32).int(number.into()));
                    let element = [module.word(kind.size), module.word(1)]
                        .into_iter()
                        .chain([module.pointer(0).zero(); 3]);
                    let rest = numbers.into_iter().chain([kind.derived.unwrap_or(module.pointer(0).zero())]);
                    builder.call(
                        self.runtime.routine("fortran_establish"),
                        &element.chain(at(offset)).chain(rest).collect::<Vec<_>>(),
                    );
                }
                (Genre::Allocatable, Action::Copy) => {
                    call("fortran_clone", &[module.word(bytes)]);
                }
                (Genre::Allocatable, Action::Destroy) => {
                    call("fortran_discard", &[]);
                }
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
