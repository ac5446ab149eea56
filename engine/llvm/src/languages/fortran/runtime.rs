//! Replaces the calls of flang's runtime by calls of models, which are written in C and differentiated like any code.
//!
//! The runtime reads the type of an array's elements from its descriptor when it runs. A model is given that type when
//! compiling. A call whose type is not in sight, or that has no model, stays, and has the effects in `effects/fortran.rs`.

use super::descriptors::{self, is_descriptor, kind_of};
use super::elements::{Action, Elements};
use super::kinds::{Kind, extensions};
use crate::binding::{Builder, Module, Opcode, Value};
use crate::effects::passive::Passive;
use crate::effects::{self, is_listed};
use crate::inspect::names::fortran::RUNTIME;
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::ir::external::{Behaviour, Writes};

/// The attribute of a call that carries no derivative. Its value is the index of the descriptor that the call writes
/// through, or is empty if the call writes nothing.
const PLAIN: &str = "enzyme.fortran.plain";

/// The byte of a descriptor that holds its rank.
const RANK_AT: u64 = 20;
/// The size of the largest descriptor.
const DESCRIPTOR_WORDS: u64 = 50;

/// Functions that share another's model.
const SYNONYMS: [(&str, &str); 10] = [
    ("PointerSetBounds", "AllocatableSetBounds"),
    ("PointerApplyMold", "AllocatableApplyMold"),
    ("PointerDeallocate", "AllocatableDeallocate"),
    ("AssignPolymorphic", "Assign"),
    ("PointerDeallocatePolymorphic", "AllocatableDeallocatePolymorphic"),
    ("PointerNullifyDerived", "AllocatableInitDerived"),
    ("AllocatableInitDerivedForAllocate", "AllocatableInitDerived"),
    ("PointerNullifyIntrinsic", "AllocatableInitIntrinsic"),
    ("AllocatableInitIntrinsicForAllocate", "AllocatableInitIntrinsic"),
    ("PointerAssociateRemappingMonomorphic", "PointerAssociateRemapping"),
];

/// These models touch no elements.
const ON_DESCRIPTORS: &str = "*SetBounds *ApplyMold AllocatableInit* PointerAssociate* IsContiguous";
/// The result's type is that of the second argument.
const FROM_SECOND: &str =
    "*AllocateSource Assign* CopyIn* ShallowCopy* Transpose Reshape Cshift* Eoshift* Spread Pack Unpack";

const REDUCTIONS: [&str; 5] = ["Sum", "Product", "Maxval", "Minval", "Norm2"];

/// `name` follows the prefix of the runtime's symbols.
pub fn classify(call: Value, name: &str) -> Behaviour {
    match call.attributes().string(PLAIN) {
        Some(written) => Behaviour::Passive(written.parse().map_or(Writes::Nothing, Writes::Described)),
        None => effects::fortran::behaviour_of(name),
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

/// In a model that has not been inlined, they stay unknown.
pub fn forget_multiples(function: Value) {
    let is_multiple = |call: &Value| call.callee().name().strip_prefix(PREFIX) == Some("fortran_multiple");
    function
        .calls()
        .into_iter()
        .filter(is_multiple)
        .for_each(|call| call.erase_in_favour_of(call.operand(0)));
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
        if name.starts_with("io") || name == "RandomNumber" {
            return self.transfer(name);
        }
        if name.starts_with("Bessel") {
            return self.bessel(name);
        }
        let name = SYNONYMS.iter().find(|row| row.0 == name).map_or(name, |row| row.1);
        let first = call.arguments().next()?;
        let described = if name.starts_with("PushArray") {
            vec![array_of_constructor(first)?]
        } else {
            call.arguments().take(2).filter(|it| it.ty().is_pointer()).collect()
        };
        let kind = described.iter().find_map(|&descriptor| self.kind(descriptor));
        let model = self.model(name).filter(|_| !REDUCTIONS.iter().any(|it| name.starts_with(it)));
        if let Some(model) =
            model.filter(|_| !kind.is_some_and(Kind::is_text) || name.starts_with("AllocatableInit"))
        {
            let is_derived = || {
                described.iter().any(|&it| descriptors::has_addendum(it))
                    || is_listed(name, "Destroy* Initialize Finalize *Polymorphic")
            };
            let kind = kind.or_else(|| is_derived().then_some(Kind::ANY));
            return self.call_model(name, model, kind.filter(|_| !is_listed(name, ON_DESCRIPTORS)));
        }
        let takes_floats = call.arguments().any(|it| it.ty().is_float());
        if call.ty().is_void()
            && !takes_floats
            && self.kind(first).or(kind.filter(|kind| kind.is_text())).is_some_and(Kind::is_plain)
        {
            return self.mark_plain(Some(0));
        }
        if kind.is_some_and(Kind::is_text) {
            let writes = classify(call, name) != Behaviour::Passive(Writes::Nothing);
            return self.mark_plain(writes.then_some(0));
        }
        self.compute(name.trim_start_matches("Cpp"), kind)
    }

    fn call_model(&self, name: &str, model: Value, kind: Option<Kind>) -> Option<()> {
        let (module, elements) = (self.elements.module, self.elements);
        let copy = if is_listed(name, "Copy* Shallow*") { Action::Alias } else { Action::Copy };
        let own = |model: Value| model.parameter_count() as usize - Elements::OPERANDS;
        let arguments: Vec<Value> = self.call.arguments().collect();
        let is_open =
            |kind: &Kind| !extensions(module, *kind).is_empty() && !name.contains("ArrayConstructor");
        let Some(declared) = kind.filter(is_open) else {
            let mut operands = elements
                .operands(kind.filter(|it| !it.is_any()), copy)
                .filter(|_| kind.is_some() || !name.contains("ArrayConstructor"))?;
            operands.extend(&arguments[..own(model)]);
            return self.replace(self.run(model, &operands));
        };
        let dispatch = |model: Value, governing: u32, operands: &[Value]| {
            self.run(elements.dispatcher(model, declared, governing, copy), &operands[..own(model)])
        };
        // The old value and the new one may have different types, so each step is dispatched apart.
        let source = match name {
            "MoveAlloc" => arguments[1],
            "Assign" if self.call.callee().name().ends_with("Polymorphic") => {
                let clone = Builder::variable(module, self.call, module.int(64).array(DESCRIPTOR_WORDS));
                self.builder.call(self.routine("fortran_prepare_copy"), &[clone, arguments[0], arguments[1]]);
                dispatch(self.model("Assign")?, 1, &[clone, arguments[1]]);
                clone
            }
            _ => return self.replace(dispatch(model, is_listed(name, FROM_SECOND).into(), &arguments)),
        };
        dispatch(self.model("AllocatableDeallocate")?, 0, &[arguments[0], module.int(1).int(1)]);
        self.builder.call(self.routine("fortran_move"), &[arguments[0], source]);
        self.replace(module.int(32).zero())
    }

    /// flang tests for zero itself, and makes a call without the argument there.
    fn bessel(&self, name: &str) -> Option<()> {
        let (call, model) = (self.call, self.model_named(&name.replace("X0", ""))?);
        let x = match name.contains("X0") {
            true => {
                let leads_here =
                    |it: &Value| it.is(Opcode::LLVMBr) && it.successors().any(|next| next == call.block());
                let test = call.block().function().instructions().find(leads_here)?.operand(0);
                test.is(Opcode::LLVMFCmp).then(|| test.operand(0))?
            }
            false => call.operand(3),
        };
        let arguments =
            [call.operand(0), call.operand(1), call.operand(2), Some(x).filter(|x| x.ty().is_float())?];
        self.replace(self.run(model, &arguments))
    }

    /// Input and output, which `input.c` explains.
    fn transfer(&self, name: &str) -> Option<()> {
        let (module, call) = (self.elements.module, self.call);
        let after = Builder::after(module, call);
        let is_read = name != "ioOutputDescriptor";
        let (variable, bytes) = match name {
            "RandomNumber" => (call.operand(0), self.size_of_floats(call.operand(0))?),
            "ioInputNamelist" => (call.operand(1), "namelist".into()),
            "ioInputDescriptor" | "ioOutputDescriptor"
                if call.operand(0).calls_name_starting("_FortranAioBeginUnformatted") =>
            {
                let start = call.operand(0);
                let file = Builder::before(module, start)
                    .call(self.routine("passive_fortran_file"), &[start.operand(0)]);
                after.call(
                    self.routine("fortran_transfer_unformatted"),
                    &[file, call.operand(1), module.int(1).int(is_read.into())],
                );
                return self.mark_plain(is_read.then_some(1));
            }
            "ioInputDescriptor" if self.kind(call.operand(1))?.is_plain() => return self.mark_plain(Some(1)),
            "ioInputDescriptor" => (call.operand(1), self.size_of_floats(call.operand(1))?),
            _ => {
                let [parts, bits] = [("ioInputReal", 1), ("ioInputComplex", 2)]
                    .into_iter()
                    .find_map(|(start, parts)| Some([parts, name.strip_prefix(start)?.parse().ok()?]))?;
                let scalar = Builder::variable(module, call, module.int(64).array(3));
                self.builder.call(
                    self.routine("fortran_describe_number"),
                    &[scalar, call.operand(1), module.word(parts * bits / 8)],
                );
                (scalar, (bits / 8).to_string())
            }
        };
        let saved = self.run(self.routine(&format!("fortran_mask_{bytes}")), &[variable]);
        after.call(self.routine(&format!("fortran_unmask_{bytes}")), &[variable, saved]);
        match name {
            "ioInputNamelist" => Passive::Anything.mark(call),
            "RandomNumber" | "ioInputDescriptor" => {
                self.mark_plain(Some(u32::from(name != "RandomNumber")))?
            }
            _ => {}
        }
        Some(())
    }

    fn size_of_floats(&self, descriptor: Value) -> Option<String> {
        let module = self.elements.module;
        let scalar = self.kind(descriptor)?.scalars(module)?.0;
        scalar.is_float().then(|| module.size_of(scalar).to_string())
    }

    fn model_named(&self, name: &str) -> Option<Value> {
        self.elements.module.function(&format!("{PREFIX}fortran_{name}"))
    }

    fn kind(&self, descriptor: Value) -> Option<Kind> {
        descriptor.ty().is_pointer().then(|| kind_of(self.elements.module, descriptor))?
    }

    /// The model of this name, if it starts with the operands that describe an element.
    fn model(&self, name: &str) -> Option<Value> {
        self.model_named(name).filter(|model| model.parameter(0).ty().is_integer())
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

    /// Reductions and products, whose models take the place for the result first.
    fn compute(&self, name: &str, kind: Option<Kind>) -> Option<()> {
        let (module, call) = (self.elements.module, self.call);
        let mut operands: Vec<Value> = call.arguments().collect();
        let null = module.pointer(0).zero();
        let mask = operands.last().copied().filter(|last| last.ty().is_pointer()).unwrap_or(null);
        let has_result = call.ty().is_void();
        if !has_result {
            // Holds the place of a variable for the result.
            operands.insert(0, mask);
        }
        let name =
            match REDUCTIONS.iter().find_map(|&reduction| Some((reduction, name.strip_prefix(reduction)?))) {
                Some((reduction, "Dim")) => {
                    operands = vec![operands[0], operands[1], mask, null, null, operands[2]];
                    format!("{reduction}Dim{}", kind?.name()?)
                }
                Some((reduction, ty)) => {
                    operands = vec![operands[0], operands[1], mask, null, null];
                    format!("{reduction}All{}", ty.replace('_', "Real"))
                }
                None if let Some(rest) = name.strip_prefix("Reduce") => {
                    let [result, array, operation, _, _, dim, mask, identity, _] = operands[..] else {
                        return None;
                    };
                    operands = [result, array, mask, operation, identity]
                        .into_iter()
                        .chain(has_result.then_some(dim))
                        .collect();
                    let (ty, passing) = rest.split_at(rest.rfind(['R', 'V'])?);
                    format!(
                        "Reduce{passing}{}{}",
                        if has_result { "Dim" } else { "All" },
                        ty.trim_end_matches("Dim")
                    )
                }
                None => {
                    operands.truncate(3);
                    let mut once = ["Real4", "Real8", "Complex4", "Complex8"]
                        .iter()
                        .filter(|ty| name.ends_with(&ty.repeat(2)));
                    once.next().map_or(name, |ty| &name[..name.len() - ty.len()]).to_owned()
                }
            };
        let model = self.model_named(&name).filter(|it| it.parameter_count() as usize == operands.len())?;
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
