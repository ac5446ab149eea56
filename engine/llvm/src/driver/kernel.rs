//! Tells the engine what the kernel around a request does with its threads.
//!
//! A copy of the request's function is lifted, for the engine's uniformity analysis to say how each operand of the request
//! differs between threads. What cannot be traced counts as differing in any way, and as shared.

use crate::binding::{Module, Opcode, Value};
use crate::inspect::handles::{Globals, Handles};
use crate::inspect::trace::{callers, closure, globals_in, is_direct, is_restricted, object_of};
use crate::languages::gpu::launches::IS_REPLAY;
use crate::languages::gpu::registers::{self, register_of};
use crate::languages::gpu::{is_kernel, is_shared};
use crate::lift::{Surroundings, lift};
use crate::request::{Description, Given, Request};
use enzyme_cc_ad::ir::Program;
use enzyme_cc_ad::request::uniformity::{Axes, Uniformity};
use enzyme_cc_ad::request::{Kernel, Parameter};
use enzyme_cc_ad::threads::uniformity_of_operands;
use rustc_hash::FxHashSet;

/// The metadata by which a request is found again in a copy of its function.
const MARK: &str = "enzyme.site";

/// Rounds of inlining: `threadIdx.x` is a call, and so may be a helper that reads it.
const DEEPEST: usize = 3;

pub fn describe(
    handles: &mut Handles,
    around: Surroundings,
    request: &Request,
    description: &mut Description,
) {
    let requester = request.call.block().function();
    let named = |function: Value| globals_in(function).filter(|global| global.is_function()).collect();
    let called = |function: Value| function.calls().into_iter().filter_map(Value::called_function).collect();
    let above = closure([requester], callers);
    let within = closure([request.function], named);
    let registers =
        closure(above.iter().copied(), named).into_iter().flat_map(Value::calls).filter_map(register_of);
    let axes = if above.iter().any(|&function| is_kernel(function)) {
        registers.map(Axes::of).collect::<Axes>() | Axes::THREAD_X | Axes::BLOCK_X
    } else {
        Axes::all()
    };
    description.request.kernel =
        Some(Kernel { axes, is_replayed: requester.attributes().string(IS_REPLAY).is_some() });
    let outside = closure(above, called).into_iter().filter(|function| !within.contains(function));
    let used: FxHashSet<Value> = outside.flat_map(globals_in).collect();
    description.used_outside =
        handles.module.variables().filter(|it| is_shared(*it) && used.contains(it)).collect();

    let (copy, call) = simplified(handles.module, around, request.call);
    let mut kernel = lift(copy, Globals::default(), handles, around).functions[Program::root()].clone();
    let is_call =
        |&value: &_| kernel[value].source.origin.is_some_and(|origin| handles.value(origin) == call);
    let lifted = kernel.instructions().find(is_call).expect("the request has been lifted");
    let site = Site {
        module: handles.module,
        call,
        uniformities: uniformity_of_operands(&mut kernel, lifted, is_kernel(copy)),
    };
    let parameters = &mut description.request.parameters;
    for (parameter, argument) in parameters.iter_mut().zip(request.passed()) {
        site.describe(parameter, &argument.primal, &argument.shadows);
    }
    if let Some(result) = parameters.last_mut().filter(|_| request.returned.is_some()) {
        result.is_local =
            request.seeds.iter().flat_map(|seeds| &seeds.1).all(|seed| site.is_local(seed, true));
    }
    copy.delete();
}

/// A copy of the request's function with its variables in registers, and the request within it.
fn simplified(module: Module, around: Surroundings, request: Value) -> (Value, Value) {
    let kind = module.metadata_kind(MARK);
    request.set_metadata(kind, Some(module.metadata_node(&[])));
    let copy = request.block().function().clone_function();
    request.set_metadata(kind, None);
    let is_index = |callee: Value| {
        callee.value_type().result().is_integer()
            && !callee.is_declaration()
            && !callee.name().starts_with(registers::OF_AMD)
    };
    for _ in 0..DEEPEST {
        let calls = copy.calls().into_iter().filter(|&call| is_direct(call, call.callee()));
        for call in calls.filter(|call| is_index(call.callee())) {
            call.inline();
        }
    }
    copy.remove_unreachable_blocks();
    around.passes.run(copy, "sroa,early-cse,loop-simplify");
    copy.expand_constants();
    (copy, copy.instructions().find(|call| call.metadata(kind).is_some()).expect("the request has effects"))
}

/// A request within the simplified copy of its function.
struct Site {
    module: Module,
    call: Value,
    /// For each operand of the call.
    uniformities: Vec<Uniformity>,
}

impl Site {
    fn describe(&self, parameter: &mut Parameter, primal: &Given, shadows: &[Given]) {
        let is_local = |given: &Given| self.is_local(given, parameter.is_by_value);
        let accessed = if shadows.is_empty() { std::slice::from_ref(primal) } else { shadows };
        let uniformities: Vec<_> =
            accessed.iter().map(|given| operand_of(given).map(|at| self.uniformities[at as usize])).collect();
        let is_known = !is_local(primal) && uniformities.iter().all(|it| *it == uniformities[0]);
        let has_sole_shadow =
            matches!(shadows, [only] if operand_of(only).is_some_and(|at| self.is_sole(at)));
        parameter.uniformity =
            uniformities[0].filter(|_| is_known || !self.is_pointer(primal)).unwrap_or_default();
        parameter.is_local = accessed.iter().all(|given| self.is_local(given, parameter.is_by_value));
        parameter.has_sole_shadow = has_sole_shadow;
    }

    fn is_pointer(&self, given: &Given) -> bool {
        operand_of(given).is_some_and(|operand| self.call.operand(operand).ty().is_pointer())
    }

    /// The thunk keeps a value that it is given in its own frame.
    fn is_local(&self, given: &Given, is_by_value: bool) -> bool {
        let is_variable =
            |operand: u32| object_of(self.module, self.call.operand(operand)).0.is(Opcode::LLVMAlloca);
        match given {
            Given::Registers(operands) => is_by_value || is_variable(operands[0]),
            Given::Copy(_) => true,
            Given::Global(_) => false,
            Given::Reference(operand) => is_by_value && is_variable(*operand),
            Given::Strided { first, .. } => is_variable(*first),
        }
    }

    /// Whether the operand comes from a kernel's `__restrict__` parameter, which goes nowhere else.
    fn is_sole(&self, operand: u32) -> bool {
        let (kernel, base) =
            (self.call.block().function(), object_of(self.module, self.call.operand(operand)).0);
        let is_indexing = |it: &Value| it.is(Opcode::LLVMGetElementPtr) || it.is(Opcode::LLVMAddrSpaceCast);
        let indexings = |pointer: Value| pointer.users().into_iter().filter(is_indexing).collect();
        let ends =
            closure([base], indexings).into_iter().flat_map(Value::users).filter(|user| !is_indexing(user));
        is_kernel(kernel) && is_restricted(kernel, base) && ends.count() == 1
    }
}

fn operand_of(given: &Given) -> Option<u32> {
    if let Given::Registers(operands) = given { operands.first().copied() } else { None }
}
