//! What the engine is told about a root's parameters: their activity, the types behind them, and which may alias.
//!
//! These facts come from the code around the request. Whatever that does not show is left unknown.

use super::{Activity, Argument, Given, Request, Returned};
use crate::binding::{Opcode, Type, Value};
use crate::inspect::entries::Kind;
use crate::inspect::handles::{Globals, Handles};
use crate::inspect::parameters::Parameter;
use crate::inspect::source_types::source_type;
use crate::inspect::trace::{is_restricted, object_of, source_of};
use enzyme_cc_ad::ir;
use enzyme_cc_ad::request::{self as engine, Identity};

/// All that decides what a request's derivative is. Requests that agree in it share one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Description {
    pub request: engine::Request,
    pub globals: Globals,
    /// The `__shared__` variables that the kernel also uses outside the function.
    pub used_outside: Vec<Value>,
    function: Value,
    shapes: Vec<(Parameter, Option<Value>)>,
    returned: Option<Returned>,
}

/// `circumstances` holds what does not come from the request itself.
pub fn describe(handles: &mut Handles, request: &Request, circumstances: engine::Request) -> Description {
    let mut describer = Describer { handles, request, globals: Globals::default(), objects: Vec::new() };
    let mut parameters: Vec<_> = request.passed().map(|argument| describer.argument(argument)).collect();
    parameters.extend(request.returned.map(|returned| {
        let activity = match (returned.is_active, returned.is_wanted) {
            (false, _) => engine::Activity::Constant,
            (true, true) => engine::Activity::Duplicated,
            (true, false) => engine::Activity::ShadowOnly,
        };
        describer.boxed(returned.ty, activity, request.seeds.as_ref().map_or(&[], |seeds| &seeds.1))
    }));
    if circumstances.is_in_team {
        describer.mark_thread_local(&mut parameters);
    }
    Description {
        request: engine::Request {
            mode: request.kind.mode(),
            parameters,
            width: request.width,
            is_split: request.kind == Kind::FirstHalf,
            strong_zero: circumstances.strong_zero || request.strong_zero,
            runtime_activity: request.runtime_activity,
            ..circumstances
        },
        globals: describer.globals,
        used_outside: Vec::new(),
        function: request.function,
        shapes: request
            .arguments
            .iter()
            .map(|argument| (argument.parameter.clone(), argument.known_function))
            .collect(),
        returned: request.returned,
    }
}

struct Describer<'d> {
    handles: &'d mut Handles,
    request: &'d Request,
    globals: Globals,
    objects: Vec<Value>,
}

impl Describer<'_> {
    /// Within a parallel region, notes the parameters whose shadows no other thread has.
    fn mark_thread_local(&self, parameters: &mut [engine::Parameter]) {
        for parameter in parameters.iter_mut() {
            parameter.is_local = parameter.shadow_identity == Identity::Unique;
        }
        let is_on_stack = |given: &Given| {
            self.pointer(given).is_some_and(|it| object_of(self.handles.module, it).0.is(Opcode::LLVMAlloca))
        };
        for (parameter, argument) in parameters.iter_mut().zip(self.request.passed()) {
            parameter.is_local |= if argument.shadows.is_empty() {
                is_on_stack(&argument.primal)
            } else {
                argument.shadows.iter().all(is_on_stack)
            };
        }
    }

    fn argument(&mut self, argument: &Argument) -> engine::Parameter {
        let activity = match argument.activity {
            Activity::Constant => engine::Activity::Constant,
            Activity::ShadowOnly if !argument.is_boxed() => engine::Activity::ShadowOnly,
            _ => engine::Activity::Duplicated,
        };
        if argument.is_boxed() {
            return self.boxed(argument.parameter.ty, activity, &argument.shadows);
        }
        if !argument.parameter.is_pointer() {
            return engine::Parameter::default();
        }
        let (function, register) = (self.request.function, argument.parameter.registers[0].index);
        // What is behind a reference to the pointer is not known.
        let direct = |given: &Given| self.pointer(given).filter(|_| !matches!(given, Given::Reference(_)));
        let (primal, shadow) = (direct(&argument.primal), argument.shadows.first().and_then(direct));
        let identity = match self.identity(primal) {
            global @ Identity::Global(..) => global,
            _ if function.parameter_attributes(register).has("noalias") => Identity::Unique,
            identity => identity,
        };
        // The function stores each parameter in a variable, and the caller loads its own, with their types.
        let own = function.parameters().nth(register as usize);
        let spills = own.into_iter().flat_map(Value::users).filter(|user| user.is(Opcode::LLVMStore));
        let loads = [primal, shadow].into_iter().flatten().filter(|pointer| pointer.is(Opcode::LLVMLoad));
        let mut pointee: Vec<ir::Type> = spills
            .chain(loads)
            .filter_map(|access| source_type(self.handles.module, access, false)?.pointee)
            .take(1)
            .collect();
        pointee.extend(self.variable_type(primal));
        let described = own
            .and_then(|_| crate::languages::rust::layouts::pointee(self.handles.module, function, register));
        pointee.extend(described.map(|ty| self.handles.lift_type(ty)));
        let shadow_size = self.variable_type(shadow).filter(|_| self.request.width == 1).map(|ty| ty.size());
        engine::Parameter {
            activity,
            is_by_value: false,
            identity,
            shadow_identity: shadow.map_or(Identity::Unknown, |_| self.common_identity(&argument.shadows)),
            shadow_size,
            pointee,
            ..Default::default()
        }
    }

    /// The thunk's own memory is apart from all other.
    fn boxed(&mut self, ty: Type, activity: engine::Activity, shadows: &[Given]) -> engine::Parameter {
        let shadow_identity = match shadows {
            [Given::Reference(_) | Given::Strided { .. }, ..] => self.common_identity(shadows),
            _ => Identity::Unique,
        };
        engine::Parameter {
            activity,
            is_by_value: true,
            identity: Identity::Unique,
            shadow_identity,
            shadow_size: None,
            pointee: vec![self.handles.lift_type(ty)],
            ..Default::default()
        }
    }

    fn common_identity(&mut self, shadows: &[Given]) -> Identity {
        let all: Vec<Identity> = shadows.iter().map(|given| self.identity(self.pointer(given))).collect();
        if all.iter().all(|identity| *identity == all[0]) { all[0] } else { Identity::Unknown }
    }

    fn pointer(&self, given: &Given) -> Option<Value> {
        let operand = match given {
            Given::Registers(operands) => *operands.first()?,
            Given::Reference(operand) | Given::Strided { first: operand, .. } => *operand,
            Given::Global(variable) => return Some(*variable),
            Given::Copy(_) => return None,
        };
        Some(self.request.call.operand(operand))
    }

    /// The type of the variable at whose start the pointer points.
    fn variable_type(&mut self, pointer: Option<Value>) -> Option<ir::Type> {
        let ty = match object_of(self.handles.module, pointer?) {
            (variable, Some(0)) if variable.is_variable() => variable.value_type(),
            (variable, Some(0)) if variable.is(Opcode::LLVMAlloca) => variable.allocated_type(),
            _ => return None,
        };
        Some(self.handles.lift_type(ty))
    }

    fn identity(&mut self, pointer: Option<Value>) -> Identity {
        let Some(pointer) = pointer else { return Identity::Unknown };
        let (object, offset) = object_of(self.handles.module, pointer);
        let is_fresh = |call: Value| call.result_attributes().has("noalias");
        if object.is_variable() {
            // An unknown offset counts as -1: anything may be reached, and it is not the whole.
            Identity::Global(self.globals.id(object), offset.unwrap_or(-1))
        } else if object.is(Opcode::LLVMAlloca)
            || (object.is_call() && is_fresh(object))
            || is_restricted(self.request.call.block().function(), object)
            || source_of(pointer).is_constant()
        {
            let known = self.objects.iter().position(|&known| known == object);
            let number = known.unwrap_or_else(|| {
                self.objects.push(object);
                self.objects.len() - 1
            });
            Identity::Object(number as u32)
        } else {
            Identity::Unknown
        }
    }
}
