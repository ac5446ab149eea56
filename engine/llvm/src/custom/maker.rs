//! Moves a function's arguments and result between its registers and memory.

use super::declare_pointee;
use crate::binding::{Builder, Module, Type, Value};
use crate::inspect::handles::Handles;
use crate::inspect::parameters::{Parameter, Register};
use enzyme_cc_ad::ir;
use enzyme_cc_ad::request::Mode;

/// One of the function's parameters, or its result.
pub struct Slot {
    pub parameter: Parameter,
    pub floats: Vec<(u64, Type)>,
    pub has_pointers: bool,
    /// The plain function takes its address.
    pub is_boxed: bool,
}

impl Slot {
    pub fn new(handles: &mut Handles, parameter: Parameter, is_result: bool) -> Slot {
        let scalars = if parameter.is_in_memory {
            vec![(0, ir::Type::POINTER)]
        } else {
            handles.lift_type(parameter.ty).scalars()
        };
        let floats = scalars.iter().filter(|scalar| scalar.1.float_kind().is_some());
        let floats: Vec<_> = floats.map(|(offset, ty)| (*offset, handles.lower_type(ty))).collect();
        let has_pointers = scalars.iter().any(|scalar| scalar.1.is_pointer());
        let is_boxed = is_result || !floats.is_empty() || parameter.registers.len() > 1;
        Slot { parameter, floats, has_pointers, is_boxed }
    }

    fn passed_type(&self, module: Module) -> Type {
        if self.is_boxed { module.pointer(0) } else { self.parameter.registers[0].ty }
    }

    pub fn registers(&self, builder: &Builder, passed: Value) -> Vec<Value> {
        let load = |register: &Register| builder.load(register.ty, builder.offset(passed, register.offset));
        if self.is_boxed { self.parameter.registers.iter().map(load).collect() } else { vec![passed] }
    }
}

pub struct Maker {
    pub module: Module,
    pub function: Value,
    pub mode: Mode,
    pub slots: Vec<Slot>,
    pub result: Option<Slot>,
    /// Under `--enzyme-trap-nan`, the routine that stops the program.
    pub trap: Option<Value>,
}

/// An adapter under construction, with what it is passed for each slot and then for the result.
pub struct Adapter {
    pub function: Value,
    pub builder: Builder,
    pub primals: Vec<Value>,
    pub shadows: Vec<Option<Value>>,
}

impl Maker {
    fn all_slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().chain(&self.result)
    }

    pub fn add_function(&self, role: &str, ty: Type) -> (Value, Builder) {
        let name = format!("{}.{role}", self.function.name());
        let (function, builder) = Builder::function(self.module, &name, ty, self.function);
        function.attributes().remove(&["nounwind"]);
        (function, builder)
    }

    pub fn adapter(&self, role: &str, has_shadows: bool, record: Option<Type>) -> Adapter {
        let primals: Vec<Type> = self.all_slots().map(|slot| slot.passed_type(self.module)).collect();
        let shadows = primals.iter().copied().filter(|ty| has_shadows && ty.is_pointer());
        let types: Vec<Type> = primals.iter().copied().chain(shadows).chain(record).collect();
        let (function, builder) = self.add_function(role, self.module.void().function(&types));
        let mut shadows = function.parameters().skip(primals.len());
        let shadows = primals.iter().map(|ty| ty.is_pointer().then(|| shadows.next()).flatten()).collect();
        Adapter { function, builder, primals: function.parameters().take(primals.len()).collect(), shadows }
    }

    pub fn stub(&self, plain: Value) -> Value {
        let (stub, builder) = self.add_function("stub", self.function.value_type());
        stub.attributes().add(&["alwaysinline"]);
        let mut passed = Vec::new();
        for slot in &self.slots {
            let first = slot.parameter.registers[0].index;
            stub.parameter_attributes(first).copy_from(self.function.parameter_attributes(first), &["byval"]);
            passed.push(if slot.is_boxed {
                self.buffer(&builder, slot.parameter.ty)
            } else {
                stub.parameter(first)
            });
            for register in slot.parameter.registers.iter().filter(|_| slot.is_boxed) {
                builder.store(
                    stub.parameter(register.index),
                    builder.offset(passed[passed.len() - 1], register.offset),
                );
            }
            declare_pointee(self.module, &builder, stub.parameter(first), self.function.parameter(first));
        }
        let result = self.result.as_ref().map(|result| self.buffer(&builder, result.parameter.ty));
        builder.call(plain, &[passed, Vec::from_iter(result)].concat());
        builder.ret(result.map(|result| builder.load(self.function.value_type().result(), result)));
        stub
    }

    /// Memory for a value, in whole registers.
    fn buffer(&self, builder: &Builder, ty: Type) -> Value {
        let buffer = builder.alloca(self.module.int(8).array(self.module.size_of(ty).next_multiple_of(16)));
        buffer.set_align(64);
        buffer
    }

    /// Calls a user's function. Returns the memory that holds its result, and the result's size.
    pub fn call(&self, builder: &Builder, function: Value, operands: &[Value]) -> (Value, u64) {
        let in_memory =
            function.result_in_memory().filter(|_| operands.len() < function.parameter_count() as usize);
        let ty = in_memory.unwrap_or(function.value_type().result());
        let buffer = self.buffer(builder, ty);
        let call = builder.call(function, &[&Vec::from_iter(in_memory.map(|_| buffer)), operands].concat());
        call.take_convention_of(function);
        if !call.ty().is_void() {
            builder.store(call, buffer);
        }
        (buffer, self.module.size_of(ty))
    }

    pub fn copy_result(&self, builder: &Builder, to: Value, from: Value) {
        let size = self.result.as_ref().map_or(0, |result| self.module.size_of(result.parameter.ty));
        builder.copy(to, 1, from, 1, self.module.word(size));
    }

    pub fn call_primal(&self, adapter: &Adapter) {
        let registers = self
            .slots
            .iter()
            .zip(&adapter.primals)
            .flat_map(|(slot, &passed)| slot.registers(&adapter.builder, passed));
        let (value, _) = self.call(&adapter.builder, self.function, &registers.collect::<Vec<_>>());
        if self.result.is_some() {
            self.copy_result(&adapter.builder, adapter.primals[self.slots.len()], value);
        }
    }
}
