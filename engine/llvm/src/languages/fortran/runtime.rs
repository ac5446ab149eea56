//! Replaces the calls of flang's runtime by calls of models, which are written in C and differentiated like any code.
//!
//! The runtime reads the type of an array's elements from its descriptor when it runs. A model is given that type when
//! compiling. A call whose type is not in sight, or that has no model, stays, and has the effects in `effects/fortran.rs`.

use super::descriptors::{self, addendum, declared_type, is_descriptor, kind_of};
use super::elements::{Action, Elements};
use super::kinds::{Kind, extensions};
use crate::binding::{Builder, Module, Opcode, Value};
use crate::effects;
use crate::inspect::names::fortran::RUNTIME;
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::ir::external::{Behaviour, Writes};

/// The attribute of a call that carries no derivative. Its value is the index of the descriptor that the call writes
/// through, or is empty if the call writes nothing.
const PLAIN: &str = "enzyme.fortran.plain";

/// The byte of a descriptor that holds its rank.
const RANK_AT: u64 = 20;
/// The size of a derived scalar's descriptor.
const SCALAR_WORDS: u64 = 5;

/// Functions that share another's model.
const SYNONYMS: [(&str, &str); 9] = [
    ("AssignTemporary", "Assign"),
    ("PointerSetBounds", "AllocatableSetBounds"),
    ("PointerApplyMold", "AllocatableApplyMold"),
    ("PointerDeallocate", "AllocatableDeallocate"),
    ("DestroyWithoutFinalization", "Destroy"),
    ("AssignPolymorphic", "Assign"),
    ("PointerDeallocatePolymorphic", "AllocatableDeallocatePolymorphic"),
    ("PointerNullifyDerived", "AllocatableInitDerived"),
    ("AllocatableInitDerivedForAllocate", "AllocatableInitDerived"),
];

/// The intrinsics that only move elements, each with the argument that gives more of them, if it has one.
const REARRANGEMENTS: [(&str, Option<u32>); 9] = [
    ("Transpose", None),
    ("Reshape", Some(3)),
    ("Cshift", None),
    ("CshiftVector", None),
    ("Eoshift", Some(3)),
    ("EoshiftVector", Some(3)),
    ("Spread", None),
    ("Pack", Some(3)),
    ("Unpack", Some(3)),
];

const REDUCTIONS: [&str; 5] = ["Sum", "Product", "Maxval", "Minval", "Norm2"];

/// `name` follows the prefix of the runtime's symbols.
pub fn classify(call: Value, name: &str) -> Behaviour {
    match call.attributes().string(PLAIN) {
        Some(written) => Behaviour::Passive(written.parse().map_or(Writes::Nothing, Writes::Described)),
        None => effects::fortran::behaviour_of(name, call.ty().is_integer()),
    }
}

/// Once a model has been inlined, the multiples in its addresses are known, and so is the place of its stops.
pub fn complete_models(module: Module, function: Value) {
    let calls_of = |name: &'static str| {
        function
            .calls()
            .into_iter()
            .filter(move |call| call.callee().name().strip_prefix(PREFIX) == Some(name))
    };
    for call in calls_of("passive_fortran_stop").filter(|call| !call.operand(0).is_variable()) {
        if let Some(place) = call.location().filter(|place| place.line() > 0) {
            call.set_operand(0, module.string(&place.to_string()));
        }
    }
    for call in calls_of("fortran_multiple") {
        let Some(grain) = call.operand(1).as_int() else { continue };
        let addresses = call.users().into_iter().filter(|user| user.is(Opcode::LLVMGetElementPtr));
        addresses.for_each(|address| super::set_grain(module, address, grain as u64));
        call.replace_with(call.operand(0));
        call.erase();
    }
}

pub fn adapt(module: Module, runtime: &Runtime, function: Value) {
    for call in function.calls().into_iter().filter(|call| call.is(Opcode::LLVMCall)) {
        let name = call.called_function().map(Value::name).unwrap_or_default();
        if let Some(name) = name.strip_prefix(RUNTIME).filter(|_| call.attributes().string(PLAIN).is_none()) {
            Adapter { elements: Elements { module, runtime }, builder: Builder::before(module, call), call }
                .adapt(name);
        }
    }
}

struct Adapter<'a> {
    elements: Elements<'a>,
    builder: Builder,
    call: Value,
}

impl Adapter<'_> {
    /// Absent if the call is left as it is.
    fn adapt(&self, name: &str) -> Option<()> {
        let call = self.call;
        match name {
            "ioInputDescriptor" => return self.input(1),
            "RandomNumber" => return self.input(0),
            _ if name.starts_with("io") => return None,
            _ => {}
        }
        let name = SYNONYMS.iter().find(|row| row.0 == name).map_or(name, |row| row.1);
        let first = call.arguments().next()?;
        let described = if name.starts_with("PushArray") {
            vec![array_of_constructor(first)?]
        } else {
            call.arguments().take(2).collect()
        };
        let kind = described.iter().find_map(|&descriptor| self.kind(descriptor));
        let is_polymorphic = |descriptor: &Value| {
            declared_type(*descriptor).is_some_and(|ty| is_descriptor(ty) && addendum(ty).is_some())
        };
        let can_model = kind
            .map_or(!described.iter().any(is_polymorphic) && !name.contains("ArrayConstructor"), |kind| {
                !kind.is_text()
            });
        let is_array =
            |it: &Value| declared_type(*it).is_some_and(|ty| is_descriptor(ty) && descriptors::rank(ty) > 0);
        if let Some(kind) = kind.filter(|&kind| !extensions(self.elements.module, kind).is_empty())
            && !described.iter().any(is_array)
            && self.adapt_polymorphic(name, kind).is_some()
        {
            return Some(());
        }
        if let Some(model) =
            self.model(name).filter(|_| can_model && !REDUCTIONS.iter().any(|it| name.starts_with(it)))
        {
            let copy = if name.starts_with("Copy") || name.starts_with("Shallow") {
                Action::Alias
            } else {
                Action::Copy
            };
            let mut operands = self.elements.operands(kind, [copy, Action::Destroy])?;
            operands.extend(call.arguments().take(model.parameter_count() as usize - operands.len()));
            return self.replace(self.run(model, &operands));
        }
        if call.ty().is_void()
            && self.kind(first).or(kind.filter(|kind| kind.is_text())).is_some_and(Kind::is_plain)
        {
            return self.mark_plain(Some(0));
        }
        if kind.is_some_and(Kind::is_text) {
            let writes = classify(call, name) != Behaviour::Passive(Writes::Nothing);
            return self.mark_plain(writes.then_some(0));
        }
        match REARRANGEMENTS.iter().find(|row| row.0 == name) {
            Some(row) => self.rearrange(kind?, row.1),
            None => self.compute(name.trim_start_matches("Cpp"), kind),
        }
    }

    /// The old value of a scalar and its new one may have different types, so each step is dispatched apart.
    fn adapt_polymorphic(&self, name: &str, kind: Kind) -> Option<()> {
        let (module, arguments) = (self.elements.module, self.call.arguments().collect::<Vec<_>>());
        let dispatch = |model: &str, governing: u32, operands: &[Value]| {
            let function = self.elements.dispatcher(self.model(model)?, kind, governing)?;
            Some(self.builder.call(function, &operands[..function.parameter_count() as usize]))
        };
        let is_polymorphic = self.call.callee().name().ends_with("Polymorphic");
        let source = match name {
            "MoveAlloc" => arguments[1],
            "Assign" if is_polymorphic => self.clone_of(arguments[1], dispatch)?,
            "AllocatableAllocateSource" | "PointerAllocateSource" => {
                return self.replace(dispatch(name, 1, &arguments)?);
            }
            _ if is_polymorphic
                || name.ends_with("Allocate")
                || ["Destroy", "Initialize"].contains(&name) =>
            {
                return self.replace(dispatch(name, 0, &arguments)?);
            }
            _ => return None,
        };
        dispatch("discard", 0, &arguments)?;
        self.builder.call(self.routine("fortran_move"), &[arguments[0], source]);
        self.replace(module.int(32).zero())
    }

    fn clone_of(
        &self,
        scalar: Value,
        dispatch: impl Fn(&str, u32, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        let (module, start) = (self.elements.module, self.call.block().function().instructions().next()?);
        let clone = Builder::before(module, start).alloca(module.int(64).array(SCALAR_WORDS));
        dispatch("clone", 1, &[clone, scalar, module.word(8 * SCALAR_WORDS)]).map(|_| clone)
    }

    fn kind(&self, descriptor: Value) -> Option<Kind> {
        descriptor.ty().is_pointer().then(|| kind_of(self.elements.module, descriptor))?
    }

    /// The model of this name, if it starts with the operands that describe an element.
    fn model(&self, name: &str) -> Option<Value> {
        let model = self.elements.module.function(&format!("{PREFIX}fortran_{name}"))?;
        model.parameter(0).ty().is_integer().then_some(model)
    }

    /// A model's loops over dimensions vanish if it can see the ranks.
    fn run(&self, model: Value, operands: &[Value]) -> Value {
        let module = self.elements.module;
        for &variable in operands
            .iter()
            .filter(|operand| operand.is(Opcode::LLVMAlloca) && is_descriptor(operand.allocated_type()))
        {
            let rank = descriptors::rank(variable.allocated_type());
            if rank < 15 {
                self.builder.store(module.int(8).int(rank.into()), self.builder.offset(variable, RANK_AT));
            }
        }
        self.builder.call(model, operands)
    }

    fn replace(&self, result: Value) -> Option<()> {
        self.call.erase_in_favour_of(result);
        Some(())
    }

    /// The call carries no derivative, and writes through at most this descriptor.
    fn mark_plain(&self, written: Option<u32>) -> Option<()> {
        self.call.attributes().set_string(PLAIN, &written.map(|index| index.to_string()).unwrap_or_default());
        Some(())
    }

    fn routine(&self, name: &str) -> Value {
        self.elements.runtime.routine(name)
    }

    /// The call fills the array behind this argument, whose old derivatives must then be forgotten.
    fn input(&self, index: u32) -> Option<()> {
        let (array, kind) = (self.call.operand(index), self.kind(self.call.operand(index))?);
        if !kind.is_plain() {
            kind.name()?;
            let element = self.elements.operands(Some(kind), [Action::Copy, Action::Detach])?;
            Builder::before(self.elements.module, self.call.next()?)
                .call(self.routine("fortran_forget"), &[element, vec![array]].concat());
        }
        self.mark_plain(Some(index))
    }

    /// Lets the runtime rearrange integer labels in place of the elements, and then moves each element to its label.
    fn rearrange(&self, kind: Kind, more: Option<u32>) -> Option<()> {
        let (module, call) = (self.elements.module, self.call);
        let element = self.elements.operands(Some(kind), [Action::Alias, Action::Destroy])?;
        let null = module.pointer(0).zero();
        let (result, arrays) =
            (call.operand(0), [null, call.operand(1), more.map_or(null, |index| call.operand(index))]);
        let label = |number: usize| {
            self.builder.call(
                self.routine("passive_fortran_labels"),
                &[arrays[number], module.int(32).int(number as u128)],
            )
        };
        let labels = [0, 1, 2].map(label);
        let on_labels = self.builder.insert(call.copy());
        on_labels.attributes().set_string(PLAIN, "");
        on_labels.set_operand(0, labels[0]);
        on_labels.set_operand(1, labels[1]);
        if let Some(index) = more {
            on_labels.set_operand(index, labels[2]);
        }
        self.run(
            self.routine("fortran_rearrange"),
            &[element, vec![result, arrays[1], arrays[2], labels[0]]].concat(),
        );
        self.replace(self.builder.call(self.routine("passive_fortran_drop_labels"), &labels))
    }

    /// Reductions and products, whose models take the place for the result first.
    fn compute(&self, name: &str, kind: Option<Kind>) -> Option<()> {
        let (module, call) = (self.elements.module, self.call);
        let mut operands: Vec<Value> = call.arguments().collect();
        let mask = operands
            .last()
            .copied()
            .filter(|last| last.ty().is_pointer())
            .unwrap_or(module.pointer(0).zero());
        let has_result = call.ty().is_void();
        if !has_result {
            // Holds the place of a variable for the result.
            operands.insert(0, mask);
        }
        let name =
            match REDUCTIONS.iter().find_map(|&reduction| Some((reduction, name.strip_prefix(reduction)?))) {
                Some((reduction, "Dim")) => {
                    operands = vec![operands[0], operands[1], mask, operands[2]];
                    format!("{reduction}Dim{}", kind?.name()?)
                }
                Some((reduction, ty)) => {
                    operands = vec![operands[0], operands[1], mask];
                    format!("{reduction}All{}", ty.replace('_', "Real"))
                }
                None => {
                    operands.truncate(3);
                    let mut once = ["Real4", "Real8", "Complex4", "Complex8"]
                        .iter()
                        .filter(|ty| name.ends_with(&ty.repeat(2)));
                    once.next().map_or(name, |ty| &name[..name.len() - ty.len()]).to_owned()
                }
            };
        let model = module
            .function(&format!("{PREFIX}fortran_{name}"))
            .filter(|it| it.parameter_count() as usize == operands.len())?;
        if !has_result {
            operands[0] =
                Builder::before(module, call.block().function().instructions().next()?).alloca(call.ty());
        }
        let done = self.run(model, &operands);
        self.replace(if has_result { done } else { self.builder.load(call.ty(), operands[0]) })
    }
}

/// The descriptor that the constructor has been started with. The model of that takes it last.
fn array_of_constructor(vector: Value) -> Option<Value> {
    let starts = |user: &Value| {
        user.called_function().is_some_and(|it| it.name().ends_with("InitArrayConstructorVector"))
    };
    let start = vector.users().into_iter().find(starts)?;
    start.arguments().skip_while(|&operand| operand != vector).nth(1)
}
