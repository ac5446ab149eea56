//! The function that takes a request's operands, calls the derivative, and returns the request's result.

use super::{Activity, Argument, Check, Given, Request, Returned, pending, results};
use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::{Builder, Linkage, Module, Type, Value};
use crate::diagnose::report::{Problem, at_run_time};
use crate::inspect::entries::Kind;
use crate::inspect::handles::Handles;
use crate::inspect::parameters::Parameter;
use crate::inspect::trace::is_unsigned;
use crate::runtime::Runtime;
use enzyme_cc_ad::diagnose::refusal::{Code, Stop};
use enzyme_cc_ad::request::Mode;
use enzyme_cc_runtime::abi::SLOT_ALIGN;

const OTHER_SHAPE: Stop = Stop(
    Code::Arguments,
    "an array's shadow is not allocated, or has another shape or type than the array",
    "allocate the shadow with the shape and the type of its array",
);

/// The functions that serve a request. `forward` is its derivative, the forward sweep of a first half, or the plain
/// root of a batch. Only a first half has `reverse`. A second half has neither, since its tape knows its function.
#[derive(Clone, Copy, Default)]
pub struct Sweeps {
    pub forward: Option<Value>,
    pub reverse: Option<Value>,
    pub check: Option<Check>,
}

pub(super) struct Thunk<'t> {
    pub handles: &'t mut Handles,
    pub module: Module,
    pub runtime: &'t Runtime,
    pub request: &'t Request,
    pub function: Value,
    pub builder: Builder,
    /// The address and the type of each result, in order.
    pub results: Vec<(Value, Type)>,
}

pub fn thunk(
    handles: &mut Handles,
    runtime: &Runtime,
    request: &Request,
    sweeps: Sweeps,
) -> Result<Value, Problem> {
    let (module, call) = (handles.module, request.call);
    let (function, builder) = start(module, call);
    let mut thunk = Thunk { handles, module, runtime, request, function, builder, results: Vec::new() };
    match (request.kind, sweeps) {
        (Kind::Batch, Sweeps { forward: Some(root), .. }) => thunk.batch(root),
        (Kind::ForwardHalf, Sweeps { forward: Some(derivative), .. }) => thunk.forward_half(derivative),
        (_, Sweeps { forward: Some(forward), reverse: Some(reverse), .. }) => {
            thunk.first_half(forward, reverse)
        }
        (_, Sweeps { forward: Some(derivative), check, .. }) => thunk.whole(derivative, check),
        _ => thunk.second_half(),
    }
    thunk.finish()
}

/// A thunk that chooses among others by the request's function. For any other, it stops the program.
pub fn dispatcher(
    module: Module,
    call: Value,
    runtime: &Runtime,
    cases: &[(Value, Value)],
    otherwise: &str,
) -> Value {
    let (dispatcher, builder) = start(module, call);
    let operands: Vec<Value> = dispatcher.parameters().collect();
    for &(function, thunk) in cases {
        let pointer = operands[usize::from(call.result_in_memory().is_some())];
        let [chosen, other] = [(); 2].map(|()| dispatcher.add_block());
        builder.branch(builder.compare_ints(LLVMIntEQ, pointer, function), chosen, other);
        builder.move_to(chosen);
        builder.ret_result_of(builder.call(thunk, &operands));
        builder.move_to(other);
    }
    let message = module.string(&at_run_time(call.location(), otherwise));
    builder.call(runtime.routine("fail_if"), &[module.int(1).int(1), message]);
    builder.unreachable();
    dispatcher
}

fn start(module: Module, call: Value) -> (Value, Builder) {
    Builder::function(module, "enzyme.thunk", pending::signature(module, call), call.block().function())
}

/// Puts the thunk's code in place of the request. With a symbol, the thunk stays for an object to call.
pub fn install(call: Value, thunk: Value, symbol: Option<&str>) {
    pending::redirect(call, thunk);
    assert!(call.inline(), "a thunk can be inlined");
    match symbol {
        Some(symbol) => {
            thunk.set_name(symbol);
            thunk.hide(Linkage::LLVMExternalLinkage);
        }
        None => thunk.delete(),
    }
}

impl Thunk<'_> {
    /// Hands the results over in the type that the caller declared, unless it ignores them.
    fn finish(self) -> Result<Value, Problem> {
        let call = self.request.call;
        let declared = call.result_in_memory().or(call.is_used().then(|| call.ty()));
        let in_memory = call.result_in_memory().map(|_| self.function.parameter(0));
        let destination = declared.map(|declared| in_memory.unwrap_or_else(|| self.zeroed(declared)));
        if let Some((declared, destination)) = declared.zip(destination) {
            let (addresses, types): (Vec<Value>, Vec<Type>) = self.results.iter().copied().unzip();
            let transfers =
                results::plan(self.handles, &types, declared).inspect_err(|_| self.function.delete())?;
            results::emit(self.handles, &self.builder, &transfers, &addresses, destination);
        }
        let value =
            |ty: Type| destination.map_or(ty.zero(), |destination| self.builder.load(ty, destination));
        self.builder.ret(Some(call.ty()).filter(|ty| !ty.is_void()).map(value));
        Ok(self.function)
    }

    /// A new slot for a value of the type, filled with zeros.
    pub fn zeroed(&self, ty: Type) -> Value {
        let size = self.module.size_of(ty).next_multiple_of(8);
        let slot = self.builder.alloca(self.module.int(8).array(size));
        slot.set_align(size.next_power_of_two().clamp(16, SLOT_ALIGN) as u32);
        self.builder.fill(slot, self.module.int(8).zero(), self.module.word(size), 1);
        slot
    }

    /// Undoes the promotions of a variadic call, and widens a plain `int`.
    pub fn converted(&self, operand: u32, ty: Type) -> Value {
        let call = self.request.call;
        let is_signed =
            !call.parameter_attributes(operand).has("zeroext") && !is_unsigned(call.operand(operand));
        self.builder.convert(self.function.parameter(operand), ty, is_signed)
    }

    /// The caller's own memory, if that is where the value is.
    pub fn reference(&self, given: &Given) -> Option<Value> {
        match *given {
            Given::Reference(operand) => Some(self.function.parameter(operand)),
            Given::Strided { first, stride, lane } => {
                let (first, stride) = (
                    self.converted(first, self.module.pointer(0)),
                    self.converted(stride, self.module.int(64)),
                );
                Some(self.builder.index(self.module.int(8).array(lane.into()), first, stride))
            }
            Given::Global(variable) => Some(variable),
            Given::Copy(_) | Given::Registers(_) => None,
        }
    }

    /// Puts the value into a slot.
    pub fn fill(&self, slot: Value, given: &Given, parameter: &Parameter) {
        let size = self.module.word(self.module.size_of(parameter.ty));
        let source = match given {
            Given::Registers(operands) => {
                for (&operand, register) in operands.iter().zip(&parameter.registers) {
                    let place = self.builder.offset(slot, register.offset);
                    self.builder.store(self.converted(operand, register.ty), place).set_align(1);
                }
                return;
            }
            Given::Copy(operand) => self.function.parameter(*operand),
            _ => self.reference(given).expect("it is the caller's"),
        };
        self.builder.copy(slot, 1, source, 1, size);
    }

    /// What the root takes for the value.
    pub fn pass(&self, given: &Given, parameter: &Parameter, is_boxed: bool) -> Value {
        match (given, self.reference(given)) {
            (Given::Registers(operands), _) if !is_boxed => self.converted(operands[0], parameter.ty),
            (Given::Reference(_), Some(address)) if !is_boxed => self.builder.load(parameter.ty, address),
            (_, Some(address)) => address,
            _ => {
                let slot = self.zeroed(parameter.ty);
                self.fill(slot, given, parameter);
                slot
            }
        }
    }

    /// Returns the root's arguments for the primal. The value is the first result, if it is wanted.
    pub fn primals(&mut self, given: impl Fn(&Argument) -> &Given) -> Vec<Value> {
        let pass = |argument: &Argument| self.pass(given(argument), &argument.parameter, argument.is_boxed());
        let mut primals: Vec<Value> = self.request.passed().map(pass).collect();
        if let Some(returned) = self.request.returned {
            let slot = self.zeroed(returned.ty);
            primals.push(slot);
            if returned.is_wanted {
                self.results.push((slot, returned.ty));
            }
        }
        primals
    }

    fn batch(&mut self, root: Value) {
        for lane in 0..self.request.width as usize {
            let primals = self.primals(|argument| argument.shadows.get(lane).unwrap_or(&argument.primal));
            self.builder.call(root, &primals);
        }
    }

    /// Calls the derivative of a request that is not split. It takes the primals, and then the shadows of each direction.
    pub(super) fn whole(&mut self, derivative: Value, check: Option<Check>) {
        let (request, mut arguments) = (self.request, self.primals(|argument| &argument.primal));
        let (mut gradients, mut loans) = (Vec::new(), Vec::new());
        for lane in 0..request.width as usize {
            for (index, argument) in request.passed().enumerate() {
                if argument.activity == Activity::Out {
                    let slot = self.zeroed(argument.parameter.ty);
                    gradients.push((index, slot, argument.parameter.ty));
                    arguments.push(slot);
                }
                let Some(shadow) = argument.shadows.get(lane) else { continue };
                let mut shadow = self.pass(shadow, &argument.parameter, argument.is_boxed());
                if argument.is_descriptor {
                    let message =
                        self.module.string(&at_run_time(request.call.location(), &OTHER_SHAPE.text()));
                    let lent = self
                        .builder
                        .call(self.runtime.routine("fortran_lend"), &[arguments[index], shadow, message]);
                    loans.push([lent, shadow]);
                    shadow = lent;
                }
                arguments.push(shadow);
            }
            if let Some(Returned { ty, is_active: true, .. }) = request.returned {
                let shadow = self.shadow_of_result(ty, lane);
                if request.kind.mode() == Mode::Forward {
                    self.results.push((shadow, ty));
                }
                arguments.push(shadow);
            }
        }
        if let Some(check) = check {
            check.emit(self.module, self.runtime, &self.builder, request, derivative, &arguments);
        }
        self.builder.call(derivative, &arguments);
        for loan in &loans {
            self.builder.call(self.runtime.routine("fortran_give_back"), loan);
        }
        gradients.sort_by_key(|gradient| gradient.0);
        self.results.extend(gradients.into_iter().map(|(_, slot, ty)| (slot, ty)));
    }

    /// In reverse mode it holds the seed: the caller's, or 1 in each field.
    fn shadow_of_result(&mut self, ty: Type, lane: usize) -> Value {
        if let Some((parameter, seeds)) = &self.request.seeds {
            return self.pass(&seeds[lane], parameter, true);
        }
        let slot = self.zeroed(ty);
        for (offset, scalar) in self.handles.lift_type(ty).scalars() {
            if self.request.kind.mode() == Mode::Reverse && scalar.float_kind().is_some() {
                let one = self.handles.lower_type(&scalar).real(1.0);
                self.builder.store(one, self.builder.offset(slot, offset)).set_align(1);
            }
        }
        slot
    }
}
