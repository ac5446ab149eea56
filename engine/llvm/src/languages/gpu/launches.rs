//! Launches of kernels within a request of the host's.
//!
//! A launch is a call with a rule, which launches a derivative of the kernel. The host's run of clang notes which
//! derivatives it wants, and a second run for the GPUs provides them. `engine/runtime/c/gpu/launches.c` says what passes
//! between the host and the kernel.

use super::stubs::{launch_in, registrations};
use crate::binding::{Builder, Linkage, Module, Opcode, Type, Value};
use crate::custom::{Adapters, declare_pointee};
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::inspect::trace::{closure, object_of};
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::{self, FloatKind};
use enzyme_cc_ad::request::Mode;
use enzyme_cc_protocol::cuda::{KernelDerivative, Notes};
use enzyme_cc_runtime::Role;
use enzyme_cc_runtime::abi::KERNEL_SLOT;
use rustc_hash::FxHashSet;

/// The attribute of a kernel that the host launches to reverse another.
pub const IS_REPLAY: &str = "enzyme.replay";

/// Attributes of a stub, each followed by a mode. The value of the first is how many times the kernel's dynamic shared
/// memory its derivative needs.
const PROVIDED: &str = "enzyme.granted.";
const WANTED: &str = "enzyme.wanted.";

fn mode_of(wanted: &KernelDerivative) -> Mode {
    if wanted.is_reverse { Mode::Reverse } else { Mode::Forward }
}

fn name_on_device(wanted: &KernelDerivative) -> String {
    format!("{}__enzyme_{:?}", wanted.kernel, mode_of(wanted))
}

/// The runtime knows a kernel by any address of the host's, so a derivative takes one within its stub.
fn address_of_derivative(builder: &Builder, stub: Value, mode: Mode) -> Value {
    builder.offset(stub, 1 + mode as u64)
}

/// Adds to a GPU's module a kernel with a request for each derivative that the host wants.
pub fn add_wanted_kernels(module: Module, notes: &mut Notes) {
    for wanted in &notes.facts.wanted {
        let Some(kernel) = module.function(&wanted.kernel) else { continue };
        let pointer = module.pointer(0);
        let add = |name: &str, parameters: &[Type]| {
            let (function, builder) =
                Builder::function(module, name, module.void().function(parameters), kernel);
            builder
                .stand_at(kernel.instructions().filter_map(Value::location).find(|place| place.line() > 0));
            (function, builder)
        };
        let (unpacker, builder) = add(&format!("{}.launch", wanted.kernel), &[pointer]);
        unpacker.parameter_attributes(0).add(&["noalias"]);
        let body = kernel.clone_function();
        body.set_function_convention(unpacker.calling_convention());
        let mut slot = 0;
        let arguments = (0..).zip(kernel.parameters()).map(|(index, parameter)| {
            let (address, record) = (
                builder.offset(unpacker.parameter(0), slot),
                kernel.parameter_attributes(index).type_of("byval"),
            );
            slot += module.size_of(record.unwrap_or(parameter.ty())).next_multiple_of(KERNEL_SLOT);
            if record.is_some() { address } else { builder.load(parameter.ty(), address) }
        });
        builder.call(body, &arguments.collect::<Vec<_>>()).take_convention_of(body);
        builder.ret(None);

        let linkage = if kernel.is_private() { kernel.linkage() } else { Linkage::LLVMWeakODRLinkage };
        let (derivative, builder) = add(&name_on_device(wanted), &[pointer; 2]);
        derivative.set_linkage(linkage);
        derivative.set_function_convention(kernel.calling_convention());
        module.keep(&[derivative]);
        if wanted.is_reverse {
            derivative.attributes().set_string(IS_REPLAY, "");
        }
        let entry =
            if wanted.is_reverse { "__enzyme_autodiff_of_launch" } else { "__enzyme_fwddiff_of_launch" };
        let entry = module.declare(entry, module.void().function(&[pointer; 3]));
        builder.call(entry, &[unpacker, derivative.parameter(0), derivative.parameter(1)]);
        builder.ret(None);
        notes.facts.provided.insert(wanted.clone());
    }
}

/// Tells the CUDA runtime of the derivatives that the GPUs' code has.
pub fn register(module: Module, notes: &Notes) {
    for (call, stub, name) in registrations(module) {
        stub.attributes().set_string(WANTED, "");
        for wanted in notes.facts.provided.iter().filter(|wanted| wanted.kernel == name) {
            let (builder, name) = (Builder::before(module, call), name_on_device(wanted));
            let registration = builder.insert(call.copy());
            registration.set_operand(1, address_of_derivative(&builder, stub, mode_of(wanted)));
            [2, 3].into_iter().for_each(|index| registration.set_operand(index, module.string(&name)));
            let parts = notes.facts.shared_parts.get(&name).copied().unwrap_or(1);
            stub.attributes().set_string(&format!("{PROVIDED}{:?}", mode_of(wanted)), &parts.to_string());
        }
    }
}

/// Notes the derivatives that the host's requests launch, or may launch once they are served at link.
pub fn note_wanted_kernels(module: Module, notes: &mut Notes, some_wait: bool) -> Result<(), String> {
    for (_, stub, kernel) in registrations(module) {
        for mode in [Mode::Forward, Mode::Reverse] {
            let has = |attribute: &str| stub.attributes().string(&format!("{attribute}{mode:?}")).is_some();
            let is_launched = some_wait || module.function(&adapter_name(stub, mode)).is_some();
            if has(PROVIDED) || !has(WANTED) || !is_launched {
                continue;
            }
            if !notes
                .facts
                .wanted
                .insert(KernelDerivative { kernel: kernel.clone(), is_reverse: mode == Mode::Reverse })
            {
                let kernel = demangle(&kernel);
                return Err(format!(
                    "the derivative of a launch of `{kernel}` needs the device code to be compiled too"
                ));
            }
            notes.save()?;
            notes.ask_for_another_run()?;
        }
    }
    Ok(())
}

fn adapter_name(stub: Value, mode: Mode) -> String {
    format!("{}.launch.{mode:?}", stub.name())
}

/// A copy of a kernel's stub that launches by a call with a rule. Absent if the function is no stub, or
/// if it is too late to add a derivative to the device code.
pub fn launcher(
    module: Module,
    runtime: &Runtime,
    stub: Value,
    mode: Mode,
    can_add_kernels: bool,
) -> Option<Value> {
    let provided =
        stub.attributes().string(&format!("{PROVIDED}{mode:?}")).and_then(|parts| parts.parse().ok());
    let parts = provided.or(stub.attributes().string(WANTED).filter(|_| can_add_kernels).map(|_| 1))?;
    let original = launch_in(stub)?;
    stub.attributes().set_string(&format!("{WANTED}{mode:?}"), "");

    // The stream passes as an integer, for which the rule gets no shadow.
    let (pointer, operands) =
        (module.pointer(0), original.arguments().skip(1).map(Value::ty).collect::<Vec<_>>());
    let types = [&operands[..operands.len() - 1], &[module.int(64)]].concat();
    let add = |name: &str, more: &[Type]| {
        let ty = module.void().function(&[&types, more].concat());
        let (function, builder) = Builder::function(module, name, ty, stub);
        let given: Vec<Value> = function.parameters().collect();
        let (stream, rest) = (given[types.len() - 1], given[types.len()..].to_vec());
        (function, builder, [&[stub], &given[..types.len() - 1]].concat(), stream, rest)
    };
    let (plain, builder, common, stream, _) = add(&format!("{}.plain", stub.name()), &[]);
    builder.call(original.callee(), &[common, vec![builder.convert(stream, pointer, false)]].concat());
    builder.ret(None);

    let is_reverse = mode == Mode::Reverse;
    let (forward, builder, common, _, rest) =
        add(&adapter_name(stub, mode), &vec![pointer; 1 + usize::from(is_reverse)]);
    let layout = module.string(&layout(&mut Handles::new(module), original));
    let own = [rest[0], address_of_derivative(&builder, stub, mode), module.word(parts), layout];
    let routine = runtime.routine(if is_reverse { "launch_primal" } else { "launch_tangent" });
    builder.call(routine, &[&common, &own[..], &rest[1..]].concat());
    builder.ret(None);
    let reverse = is_reverse.then(|| (runtime.routine("launch_gradient"), ir::POINTER_BYTES));
    Adapters {
        forward,
        reverse,
        has_pointers: true,
        rereads: Vec::new(),
        returns_pointer: false,
        is_launch: true,
    }
    .attach_to(plain, mode);

    let launcher = stub.clone_function();
    let launch = launch_in(launcher)?;
    let (builder, mut operands) =
        (Builder::before(module, launch), launch.arguments().skip(1).collect::<Vec<_>>());
    launcher.parameters().for_each(|parameter| declare_pointee(module, &builder, parameter, parameter));
    let stream = operands.pop().map(|stream| builder.convert(stream, module.int(64), false));
    builder.call(plain, &[operands, Vec::from_iter(stream)].concat());
    launch.discard_call();
    Some(launcher)
}

/// The stub puts the address of each argument into an array, in order.
fn layout(handles: &mut Handles, launch: Value) -> String {
    let (stub, array) = (launch.block().function(), launch.operand(launch.argument_count() - 3));
    let is_entry =
        |store: &Value| store.is(Opcode::LLVMStore) && object_of(handles.module, store.operand(1)).0 == array;
    let addresses: Vec<Value> = stub.instructions().filter(is_entry).map(|store| store.operand(0)).collect();
    let mut text = Vec::new();
    for address in addresses {
        let index = stub.parameters().position(|parameter| parameter == address);
        let in_memory = index.and_then(|index| stub.parameter_attributes(index as u32).type_of("byval"));
        let ty = in_memory.or(address.is(Opcode::LLVMAlloca).then(|| address.allocated_type()));
        let ty = handles.lift_type(ty.unwrap_or(handles.module.int(8)));
        let start = text.len();
        text.resize(start + ty.size() as usize, '.');
        for (offset, scalar) in ty.scalars() {
            text[start + offset as usize] = match scalar {
                ir::Type::Pointer(_) => 'p',
                ir::Type::Float(FloatKind::Single) => 'f',
                ir::Type::Float(FloatKind::Double) => 'd',
                _ => '.',
            };
        }
        text.push(';');
    }
    text.into_iter().collect()
}

/// Whether a prepared root launches a kernel, or touches a GPU's memory.
pub fn uses_gpu(root: Value, prepared: &FxHashSet<Value>) -> bool {
    let callees = |function: Value| function.calls().into_iter().map(Value::callee);
    let is_ours = |callee: Value| {
        Role::of(&callee.name()).is_some_and(Role::handles_gpu_memory)
            || callee.name() == "__cudaPopCallConfiguration"
    };
    let reached =
        closure([root], |function| callees(function).filter(|callee| prepared.contains(callee)).collect());
    reached.into_iter().flat_map(callees).any(is_ours)
}
