//! The function that takes a request's operands, calls the derivative, and returns the request's result.

use super::*;
use crate::binding::{Builder, Linkage, Module, Opcode};
use crate::handles::Handles;
use crate::report::{Problem, at_run_time};
use crate::support::Support;

/// A slot may be read in whole registers, and as aligned vectors.
const SLOT_ALIGN: u32 = 64;

impl Request {
    /// The primal value, then the tangent or the gradients.
    fn result_types(&self) -> Vec<Type> {
        let primal = self.returned.filter(|returned| returned.is_wanted);
        let tangent = self.returned.filter(|returned| returned.is_active && self.mode == Mode::Forward);
        let gradients = self
            .passed()
            .filter(|argument| argument.activity == Activity::Out)
            .map(|argument| argument.parameter.ty);
        primal.into_iter().chain(tangent).map(|returned| returned.ty).chain(gradients).collect()
    }

    /// The type in which the caller takes the results, unless it ignores them.
    fn declared_result(&self) -> Option<Type> {
        self.call.result_in_memory().or(self.call.is_used().then(|| self.call.ty()))
    }
}

pub fn thunk(handles: &mut Handles, request: &Request, derivative: Value) -> Result<Value, Problem> {
    let (module, call) = (handles.module, request.call);
    let declared = request.declared_result();
    let transfers =
        declared.map(|declared| results::plan(handles, &request.result_types(), declared)).transpose()?;

    let function = declare(module, call);
    let thunk = Thunk { module, request, function, builder: Builder::at_end(module, function.add_block()) };
    let results = thunk.call(handles, derivative);

    let in_memory = call.result_in_memory().map(|_| function.parameter(0));
    let destination = declared.map(|declared| in_memory.unwrap_or_else(|| thunk.zeroed(declared)));
    if let Some((transfers, destination)) = transfers.zip(destination) {
        results::emit(handles, &thunk.builder, &transfers, &results, destination);
    }
    let value = |ty: Type| destination.map_or(ty.zero(), |destination| thunk.builder.load(ty, destination));
    thunk.builder.ret(Some(call.ty()).filter(|ty| !ty.is_void()).map(value));

    Ok(function)
}

/// A thunk that chooses among others by the request's function. For any other, it stops the program.
pub fn dispatcher(
    module: Module,
    call: Value,
    support: &Support,
    cases: &[(Value, Value)],
    otherwise: &str,
) -> Value {
    let dispatcher = declare(module, call);
    let builder = Builder::at_end(module, dispatcher.add_block());
    let operands: Vec<Value> = dispatcher.parameters().collect();
    for &(function, thunk) in cases {
        let pointer = operands[usize::from(call.result_in_memory().is_some())];
        let [chosen, other] = [(); 2].map(|()| dispatcher.add_block());
        builder.branch(
            builder.compare_ints(llvm_sys::LLVMIntPredicate::LLVMIntEQ, pointer, function),
            chosen,
            other,
        );
        builder.move_to(chosen);
        builder.ret(Some(builder.call(thunk, &operands)).filter(|result| !result.ty().is_void()));
        builder.move_to(other);
    }
    let message = module.string(&at_run_time(call.location(), otherwise));
    builder.call(support.routine("fail_if"), &[module.int(1).int(1), message]);
    builder.unreachable();
    dispatcher
}

fn declare(module: Module, call: Value) -> Value {
    let function =
        module.add_function("enzyme.thunk", pending::signature(module, call), Linkage::LLVMInternalLinkage);
    crate::lower::inherit(function, call.block().function());
    function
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

struct Thunk<'t> {
    module: Module,
    request: &'t Request,
    function: Value,
    builder: Builder,
}

impl Thunk<'_> {
    fn zeroed(&self, ty: Type) -> Value {
        let size = self.module.size_of(ty).next_multiple_of(8);
        let slot = self.builder.alloca(self.module.int(8).array(size));
        slot.set_align((size.next_power_of_two() as u32).clamp(16, SLOT_ALIGN));
        self.builder.fill(slot, self.module.int(8).zero(), self.module.word(size), 1);
        slot
    }

    /// Undoes the promotions of a variadic call, and widens a plain `int`.
    fn converted(&self, operand: u32, ty: Type) -> Value {
        let (builder, value) = (&self.builder, self.function.parameter(operand));
        match value.ty() {
            given if given == ty => value,
            given if given.is_float() => builder.float_cast(value, ty),
            given if given.is_integer() && ty == self.module.int(1) => {
                builder.compare_ints(llvm_sys::LLVMIntPredicate::LLVMIntNE, value, given.zero())
            }
            given if given.is_integer() && ty.is_integer() => {
                builder.int_cast(value, ty, !self.request.call.parameter_attributes(operand).has("zeroext"))
            }
            given if given.is_integer() => builder.cast(Opcode::LLVMIntToPtr, value, ty),
            _ if ty.is_integer() => builder.cast(Opcode::LLVMPtrToInt, value, ty),
            _ => builder.cast(Opcode::LLVMAddrSpaceCast, value, ty),
        }
    }

    /// Memory that holds the value.
    fn boxed(&self, given: &Given, ty: Type, registers: &[(u32, u64)]) -> Value {
        match given {
            Given::Reference(operand) => self.function.parameter(*operand),
            Given::Copy(operand) => {
                let slot = self.zeroed(ty);
                self.builder.copy(
                    slot,
                    1,
                    self.function.parameter(*operand),
                    1,
                    self.module.word(self.module.size_of(ty)),
                );
                slot
            }
            Given::Registers(operands) => {
                let slot = self.zeroed(ty);
                for (&operand, &(register, offset)) in operands.iter().zip(registers) {
                    let value = self.converted(operand, self.request.function.parameter(register).ty());
                    self.builder.store(value, self.builder.offset(slot, offset)).set_align(1);
                }
                slot
            }
        }
    }

    fn pass(&self, argument: &Argument, given: &Given) -> Value {
        match given {
            Given::Registers(operands) if !argument.is_boxed() => {
                self.converted(operands[0], argument.parameter.ty)
            }
            _ => self.boxed(given, argument.parameter.ty, &argument.parameter.registers),
        }
    }

    /// Returns the addresses of the results.
    fn call(&self, handles: &mut Handles, derivative: Value) -> Vec<Value> {
        let request = self.request;
        let (mut primals, mut shadows, mut gradients) = (Vec::new(), Vec::new(), Vec::new());
        for argument in request.passed() {
            primals.push(self.pass(argument, &argument.primal));
            if argument.activity == Activity::Out {
                gradients.push(self.zeroed(argument.parameter.ty));
                shadows.extend(gradients.last());
            }
            shadows.extend(argument.shadow.as_ref().map(|shadow| self.pass(argument, shadow)));
        }
        let mut results = Vec::new();
        if let Some(returned) = request.returned {
            primals.push(self.zeroed(returned.ty));
            results.extend(primals.last().filter(|_| returned.is_wanted));
            if returned.is_active {
                shadows.push(self.shadow_of_result(handles, returned.ty));
                results.extend(shadows.last().filter(|_| request.mode == Mode::Forward));
            }
        }
        self.builder.call(derivative, &[primals, shadows].concat());
        [results, gradients].concat()
    }

    /// In reverse mode it holds the seed: the caller's, or 1 in each field.
    fn shadow_of_result(&self, handles: &mut Handles, ty: Type) -> Value {
        if let Some(seed) = &self.request.seed {
            return self.boxed(seed, ty, &[]);
        }
        let slot = self.zeroed(ty);
        for (offset, scalar) in handles.lift_type(ty).scalars() {
            if self.request.mode == Mode::Reverse && scalar.float_kind().is_some() {
                self.builder
                    .store(handles.lower_type(&scalar).real(1.0), self.builder.offset(slot, offset))
                    .set_align(1);
            }
        }
        slot
    }
}
