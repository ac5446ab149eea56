//! The functions that copy, destroy, initialise and finalise one element of an array, which the runtime's models are given.
//!
//! The runtime walks a derived type's description as it runs. Here that is done while compiling, so that the
//! memory graph sees each component at its own offset.

use super::kinds::{
    Component, Genre, Kind, Special, components, defined_assignment, extensions, final_procedure, has_parent,
    lacks_specials,
};
use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::{Builder, Linkage, Module, Value};
use crate::runtime::Runtime;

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
    /// Runs the final procedures.
    Finalise,
    /// Copies into an element that is in use, by its defined assignments.
    Assign,
}

#[derive(Clone, Copy)]
pub struct Elements<'e> {
    pub module: Module,
    pub runtime: &'e Runtime,
}

impl Elements<'_> {
    pub const OPERANDS: usize = 7;

    /// The operands that the models know as `ELEMENT`. Absent if the type has no model.
    pub fn operands(self, kind: Option<Kind>, copy: Action) -> Option<Vec<Value>> {
        let (module, null) = (self.module, self.module.pointer(0).zero());
        let Some(kind) = kind.filter(|kind| !kind.is_text() && !kind.is_any()) else {
            return Some(self.without_functions(0));
        };
        let grain = match kind.scalars(module) {
            Some((scalar, _)) => module.size_of(scalar),
            None => is_modelled(kind.derived?, &mut Vec::new()).then_some(kind.size)?.max(1),
        };
        let function = |action: Action| if needs(kind, action) { self.function(kind, action) } else { null };
        let actions = [copy, Action::Destroy, Action::Initialise, Action::Finalise, Action::Assign];
        Some([module.word(kind.size), module.word(grain)].into_iter().chain(actions.map(function)).collect())
    }

    fn without_functions(self, size: u64) -> Vec<Value> {
        let module = self.module;
        [module.word(size), module.word(1)]
            .into_iter()
            .chain([module.pointer(0).zero(); Self::OPERANDS - 2])
            .collect()
    }

    fn function(self, kind: Kind, action: Action) -> Value {
        let ty = kind
            .derived
            .map_or_else(|| format!("{}.{}", kind.code, kind.size), |derived| derived.name().into_owned());
        let (module, name) = (self.module, format!("enzyme.element.{action:?}.{ty}"));
        if let Some(known) = module.function(&name) {
            return known;
        }
        let second = match action {
            Action::Copy | Action::Alias | Action::Assign => Some(module.pointer(0)),
            Action::Finalise => Some(module.int(32)),
            Action::Destroy | Action::Initialise => None,
        };
        let parameters: Vec<_> = [module.pointer(0)].into_iter().chain(second).collect();
        let function =
            module.add_function(&name, module.void().function(&parameters), Linkage::LLVMInternalLinkage);
        function.attributes().add(&["nounwind"]);
        let (builder, places) =
            (Builder::at_end(module, function.add_block()), function.parameters().collect::<Vec<_>>());
        match (kind.scalars(module), kind.derived.zip(kind.derived.and_then(components))) {
            (Some((scalar, count)), _) => {
                for index in 0..count {
                    let place = |side: usize| builder.offset(places[side], index * module.size_of(scalar));
                    builder.store(builder.load(scalar, place(1)), place(0));
                }
            }
            (_, Some((derived, components))) => match defined_assignment(derived) {
                _ if action == Action::Finalise => self.finalise(&builder, &places, derived, components),
                Some(defined) if action == Action::Assign => {
                    self.call_special(&builder, defined, derived, &places)
                }
                _ => self.walk(&builder, &places, kind.size, &components, action),
            },
            _ => unreachable!("the type has a model"),
        }
        builder.ret(None);
        function
    }

    /// No function here has a loop, so its variables need not be in its first block.
    fn call_special(self, builder: &Builder, special: Special, derived: Value, objects: &[Value]) {
        let module = self.module;
        let pass = |(index, &object): (usize, &Value)| {
            if special.descriptors >> index & 1 == 0 {
                return object;
            }
            let scalar = builder.alloca(module.int(8).array(HEADER + ADDENDUM));
            builder.call(self.runtime.routine("fortran_describe"), &[scalar, object, derived]);
            scalar
        };
        let arguments: Vec<Value> = objects.iter().enumerate().map(pass).collect();
        let ty = module.void().function(&vec![module.pointer(0); objects.len()]);
        builder.call_as(ty, special.procedure, &arguments);
    }

    /// First comes the type's own procedure, then its components, and then its parent. `given` are the object, and the rank of
    /// its array.
    fn finalise(self, builder: &Builder, given: &[Value], derived: Value, mut components: Vec<Component>) {
        let (module, function) = (self.module, builder.block().function());
        let [for_scalar, for_array, rest] = [(); 3].map(|()| function.add_block());
        builder.branch(
            builder.compare_ints(LLVMIntEQ, given[1], module.int(32).zero()),
            for_scalar,
            for_array,
        );
        for (block, is_for_array) in [(for_scalar, false), (for_array, true)] {
            builder.move_to(block);
            if let Some(special) = final_procedure(derived, is_for_array) {
                self.call_special(builder, special, derived, &given[..1]);
            }
            builder.jump(rest);
        }
        builder.move_to(rest);
        let parent = has_parent(derived).then(|| components.remove(0));
        for (component, is_parent) in
            components.iter().map(|it| (it, false)).chain(parent.iter().map(|it| (it, true)))
        {
            let Component { genre, kind, rank, offset, count, .. } = *component;
            let at = |index: u64| builder.offset(given[0], offset + index * kind.size);
            if genre == Genre::Allocatable && (kind.derived.is_some() || kind.is_any()) {
                self.call_model(builder, "fortran_Finalize", kind, &[at(0)], 0);
            }
            for index in (0..count).filter(|_| genre == Genre::Data && needs(kind, Action::Finalise)) {
                let rank = if is_parent { given[1] } else { module.int(32).int(rank.into()) };
                builder.call(self.function(kind, Action::Finalise), &[at(index), rank]);
            }
        }
    }

    /// Calls a model for a component, whose dynamic type is that of the operand number `governing`.
    fn call_model(self, builder: &Builder, routine: &str, kind: Kind, operands: &[Value], governing: u32) {
        let model = self.runtime.routine(routine);
        if extensions(self.module, kind).is_empty() {
            let element = self.operands(Some(kind), Action::Copy).expect("the type has a model");
            builder.call(model, &[&element, operands].concat());
        } else {
            builder.call(self.dispatcher(model, kind, governing, Action::Copy), operands);
        }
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
            let call = |routine: &str, places: &[Value], more: &[Value]| {
                self.call_model(builder, routine, kind, &[places, more].concat(), places.len() as u32 - 1);
            };
            let mut bytes = HEADER
                + DIMENSION * rank
                + if kind.derived.is_some() || kind.is_any() { ADDENDUM } else { 0 };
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
                    let element = self.without_functions(kind.size).into_iter();
                    let rest = numbers.into_iter().chain([kind.derived.unwrap_or(module.pointer(0).zero())]);
                    builder.call(
                        self.runtime.routine("fortran_establish"),
                        &element.chain(at(offset)).chain(rest).collect::<Vec<_>>(),
                    );
                }
                (Genre::Allocatable, Action::Copy) => {
                    call("fortran_clone", &at(offset), &[module.word(bytes)])
                }
                (Genre::Allocatable, Action::Destroy) => call("fortran_discard", &at(offset), &[]),
                (Genre::Allocatable, Action::Assign) => {
                    call("fortran_discard", &at(offset)[..1], &[]);
                    call("fortran_assign_component", &at(offset), &[module.word(bytes)]);
                }
                _ => continue,
            }
            copy(copied, offset);
            copied = offset + bytes;
        }
        copy(copied.min(size), size);
    }
}

/// Whether the models get a function for the action.
fn needs(kind: Kind, action: Action) -> bool {
    match (action, kind.derived.map(lacks_specials)) {
        (Action::Copy | Action::Alias, _) => true,
        (Action::Finalise, Some([lacks, _])) | (Action::Assign, Some([_, lacks])) => !lacks,
        (_, derived) => derived.is_some(),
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
