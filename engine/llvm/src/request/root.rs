//! The root: the function that the engine differentiates. It loads the by-value arguments, calls the user's function, and
//! stores the result.

use super::{Activity, Argument, Given, Request};
use crate::binding::{Builder, Module, Type, Value};
use crate::inspect::entries::Kind;

impl Argument {
    /// Whether the root takes a pointer to the value.
    pub(super) fn is_boxed(&self) -> bool {
        let ty = self.parameter.ty;
        let is_plain_integer = ty.is_integer() && self.activity == Activity::Constant;
        !ty.is_pointer() && !is_plain_integer
    }
}

impl Request {
    /// The arguments for which the root has a parameter. A pointer to the result comes last.
    pub fn passed(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.known_function.is_none())
    }
}

pub fn build_root(module: Module, request: &Request) -> Value {
    let (function, pointer) = (request.function, module.pointer(0));
    let passed =
        request.passed().map(|argument| if argument.is_boxed() { pointer } else { argument.parameter.ty });
    let types: Vec<Type> = passed.chain(request.returned.map(|_| pointer)).collect();
    let direction = match request.kind {
        Kind::Batch => "batch",
        Kind::Forward | Kind::ForwardHalf => "tangent",
        Kind::Reverse | Kind::FirstHalf | Kind::SecondHalf => "gradient",
    };
    let like = if function.is_declaration() { request.call.block().function() } else { function };
    let name = format!("{}.{direction}", function.name());
    let (root, builder) = Builder::function(module, &name, module.void().function(&types), like);
    builder.stand_at(request.call.location());

    let result = request.returned.and_then(|_| root.parameters().last());
    let returns_in_memory = function.result_in_memory().is_some();
    let mut operands: Vec<Value> = result.filter(|_| returns_in_memory).into_iter().collect();
    let mut given = root.parameters();
    for argument in request.arguments.iter().filter(|it| !matches!(it.primal, Given::Global(_))) {
        let value =
            argument.known_function.or_else(|| given.next()).expect("the root has a parameter for it");
        if !argument.is_boxed() || argument.parameter.is_in_memory {
            operands.push(value);
            continue;
        }
        for register in &argument.parameter.registers {
            let load = builder.load(register.ty, builder.offset(value, register.offset));
            load.set_align(load.align().min(8));
            operands.push(load);
        }
    }
    let call = builder.call(function, &operands);
    call.take_convention_of(function);
    if let Some(result) = result.filter(|_| !returns_in_memory) {
        let store = builder.store(call, result);
        store.set_align(store.align().min(8));
    }
    builder.ret(None);
    root
}
