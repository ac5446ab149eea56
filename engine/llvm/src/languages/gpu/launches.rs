//! Launches of kernels within a request of the host's.
//!
//! A launch is a call with a rule, which launches a derivative of the kernel. The host's run of clang notes which
//! derivatives it wants, and a second run for the GPUs provides them. `engine/runtime/c/gpu/launches.c` says what passes
//! between the host and the kernel.

use super::stubs::{in_memory, is_of_hip, launch_in, register_beside, register_bounded, registrations};
use super::{add_kernel_like, replays};
use crate::binding::{Builder, Module, Opcode, Type, Value};
use crate::custom::{Adapters, declare_pointee};
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::inspect::trace::{closure, object_of};
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::{self, FloatKind};
use enzyme_cc_ad::request::Mode;
use enzyme_cc_protocol::cuda::{KernelDerivative, Notes};
use enzyme_cc_runtime::Role;
use enzyme_cc_runtime::abi::{KERNEL_SLOT, LOGGING_KERNEL, SHADOW_COPIES};
use rustc_hash::FxHashSet;

/// The attribute of a kernel that the host launches to reverse another.
pub const IS_REPLAY: &str = "enzyme.replay";

/// Attributes of a stub, each followed by a mode. The value of the first is what the derivative needs, in words.
const PROVIDED: &str = "enzyme.granted.";
const WANTED: &str = "enzyme.wanted.";

fn mode_of(wanted: &KernelDerivative) -> Mode {
    if wanted.is_reverse { Mode::Reverse } else { Mode::Forward }
}

fn name_on_device(wanted: &KernelDerivative) -> String {
    format!("{}__enzyme_{:?}", wanted.kernel, mode_of(wanted))
}

/// How far from the stub's address a derivative is registered.
fn offset_of(mode: Mode) -> u64 {
    1 + mode as u64
}

fn name_of_logging(kernel: &str) -> String {
    format!("{kernel}__enzyme_logging")
}

/// A function that runs the kernel on its arguments in a block. Also returns whether it writes or reads a log.
fn unpacker(module: Module, kernel: Value, parameters: usize, replays: Option<bool>) -> (Value, bool) {
    let (unpacker, builder) = function_like(module, kernel, &format!("{}.launch", kernel.name()), parameters);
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
    let Some(replays) = replays else { return (unpacker, false) };
    let counters = replays::expose_counters(module, unpacker);
    let log = |start: &Builder| start.load(module.pointer(0), start.offset(unpacker.parameter(0), slot));
    replays::log(module, &counters, log, replays);
    (unpacker, !counters.is_empty())
}

/// It takes so many pointers.
fn function_like(module: Module, kernel: Value, name: &str, parameters: usize) -> (Value, Builder) {
    let ty = module.void().function(&vec![module.pointer(0); parameters]);
    let (function, builder) = Builder::function(module, name, ty, kernel);
    builder.stand_at(kernel.instructions().filter_map(Value::location).find(|place| place.line() > 0));
    (function, builder)
}

/// Adds to a GPU's module a kernel with a request for each derivative that the host wants.
pub fn add_wanted_kernels(module: Module, notes: &mut Notes) {
    for wanted in &notes.facts.wanted {
        let Some(kernel) = module.function(&wanted.kernel) else { continue };
        let (subject, has_log) = unpacker(module, kernel, 1, wanted.is_reverse.then_some(true));
        if has_log {
            let (logging, _) = unpacker(module, kernel, 3, Some(false));
            add_kernel_like(module, kernel, logging, &name_of_logging(&wanted.kernel));
        }
        let (derivative, builder) = function_like(module, kernel, "", 3);
        add_kernel_like(module, kernel, derivative, &name_on_device(wanted));
        if wanted.is_reverse {
            derivative.attributes().set_string(IS_REPLAY, "");
        }
        let entry =
            if wanted.is_reverse { "__enzyme_autodiff_of_launch" } else { "__enzyme_fwddiff_of_launch" };
        let entry = module.declare(entry, module.void().function(&[module.pointer(0); 3]));
        // The third parameter is the distance between the copies of the block of shadows.
        let block = builder.call(module.intrinsic("llvm.nvvm.read.ptx.sreg.ctaid.x", &[]), &[]);
        let copy = builder.binary(
            Opcode::LLVMURem,
            builder.convert(block, module.int(64), false),
            module.word(SHADOW_COPIES),
        );
        let distance = builder.binary(
            Opcode::LLVMMul,
            copy,
            builder.convert(derivative.parameter(2), module.int(64), false),
        );
        let shadows = builder.index(module.int(8), derivative.parameter(1), distance);
        builder.call(entry, &[subject, derivative.parameter(0), shadows]);
        builder.ret(None);
        notes.facts.needs.entry(name_on_device(wanted)).or_default().has_log |= has_log;
        notes.facts.provided.insert(wanted.clone());
    }
}

/// Tells the CUDA runtime of the derivatives that the GPUs' code has.
pub fn register(module: Module, notes: &Notes) {
    for (call, stub, kernel) in registrations(module).into_iter().filter(|it| !is_of_hip(it.0)) {
        stub.attributes().set_string(WANTED, "");
        for wanted in notes.facts.provided.iter().filter(|wanted| wanted.kernel == kernel) {
            let (name, mode) = (name_on_device(wanted), mode_of(wanted));
            let needs = notes.facts.needs[&name];
            register_beside(module, call, offset_of(mode), &name);
            register_bounded(module, call, offset_of(mode), &name, needs);
            if needs.has_log {
                register_beside(module, call, LOGGING_KERNEL, &name_of_logging(&kernel));
            }
            let words = needs.words().map(|word| word.to_string());
            stub.attributes().set_string(&format!("{PROVIDED}{mode:?}"), &words.join(" "));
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
    let provided = stub.attributes().string(&format!("{PROVIDED}{mode:?}"));
    let needs = provided.or(stub.attributes().string(WANTED).filter(|_| can_add_kernels))?;
    let needs: Vec<u64> = needs.split(' ').map(|word| word.parse().unwrap_or(0)).collect();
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
    let own = [rest[0], builder.offset(stub, offset_of(mode)), in_memory(module, &needs), layout];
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
            || callee.name().starts_with("cublas")
            || callee.name() == "__cudaPopCallConfiguration"
    };
    let reached =
        closure([root], |function| callees(function).filter(|callee| prepared.contains(callee)).collect());
    reached.into_iter().flat_map(callees).any(is_ours)
}
