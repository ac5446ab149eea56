//! Matches a request's operands, with their markers, against the function's parameters.

use super::parameters::{parameters, result_type};
use super::trace::{marker, source_of};
use super::*;
use crate::binding::demangle;
use crate::handles::Handles;
use crate::prepare::targets::key_of_shape;
use crate::report::Problem;
use enzyme_cc_engine::ir;

/// How an operand list is read where it could be meant in two ways.
#[derive(Clone, Copy)]
struct Reading {
    /// A marker covers a whole record, and not just its first register.
    regroup: bool,
    /// A large record of floats without a marker is `enzyme_out`, and not followed by a shadow.
    large_records_are_out: bool,
}

/// What the request passes for each parameter, as a key for the functions that it may mean.
pub fn shape(call: Value, mode: Mode) -> String {
    let mut operands = call.arguments().skip(1 + usize::from(call.result_in_memory().is_some()));
    let (mut types, mut marked) = (Vec::new(), None);
    while let Some(operand) = operands.next() {
        if let Some(name) = marker(operand) {
            marked = Some(name).filter(|name| ["const", "out", "dup", "dupnoneed"].contains(name));
            continue;
        }
        let by_default = operand.ty().is_pointer() || (mode == Mode::Forward && !operand.ty().is_integer());
        if marked.take().map_or(by_default, |name| name.starts_with("dup")) {
            operands.next();
        }
        types.push(operand.ty());
    }
    key_of_shape(types)
}

/// `subject` is a function that the request's pointer may lead to.
pub fn read(
    handles: &mut Handles,
    call: Value,
    mode: Mode,
    subject: Option<Value>,
) -> Result<Request, Problem> {
    let mut attempt = |regroup, large_records_are_out| {
        let first = u32::from(call.result_in_memory().is_some());
        let reader = Reader {
            handles,
            call,
            mode,
            reading: Reading { regroup, large_records_are_out },
            next: first,
            flags: Vec::new(),
        };
        reader.request(subject)
    };
    attempt(true, false)
        .or_else(|problem| attempt(true, true).or_else(|_| attempt(false, false)).map_err(|_| problem))
}

struct Reader<'r> {
    handles: &'r mut Handles,
    call: Value,
    mode: Mode,
    reading: Reading,
    next: u32,
    /// The markers so far that concern the whole request.
    flags: Vec<&'static str>,
}

/// How a message refers to what is being read.
struct Subject<'s> {
    function: &'s str,
    number: usize,
    is_shadow: bool,
}

impl std::fmt::Display for Subject<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.number, self.is_shadow) {
            (0, _) => write!(out, "the seed for the result of `{}`", self.function),
            (number, true) => write!(out, "the shadow of argument {number} of `{}`", self.function),
            (number, false) => write!(out, "argument {number} of `{}`", self.function),
        }
    }
}

impl Subject<'_> {
    fn remedy(&self) -> &'static str {
        match (self.number, self.is_shadow) {
            (0, _) => "a function that returns a large struct takes a pointer to the struct's seed first",
            (_, true) => "pass a shadow of the same type after the argument, or put `enzyme_const` before it",
            (_, false) => {
                "pass one value for each parameter, \
                 and a shadow after each pointer that is not marked `enzyme_const`"
            }
        }
    }
}

fn describe(ty: Type) -> &'static str {
    match ty {
        _ if ty.is_pointer() => "a pointer",
        _ if ty.is_integer() => "an integer",
        _ if ty.is_float() => "a floating-point number",
        _ => "a struct or a vector",
    }
}

impl Reader<'_> {
    fn peek(&self) -> Option<Value> {
        (self.next < self.call.argument_count()).then(|| self.call.operand(self.next))
    }

    fn holds(&mut self, ty: Type, wanted: fn(&ir::Type) -> bool) -> bool {
        self.handles.lift_type(ty).leaves().iter().any(|leaf| wanted(leaf.1.element()))
    }

    fn holds_floats(&mut self, ty: Type) -> bool {
        self.holds(ty, |scalar| scalar.float_kind().is_some())
    }

    fn function(&mut self, subject: Option<Value>) -> Result<Value, Problem> {
        let remedy = "pass a function that enzyme-cc compiles, with one argument for each of its parameters";
        let operand = self.peek().ok_or_else(|| Problem::new("the request names no function", remedy))?;
        self.next += 1;
        let function = subject.unwrap_or_else(|| source_of(operand));
        if !function.is_function() {
            return Err(Problem::new("no function of the program fits the pointer to differentiate", remedy));
        }
        if function.value_type().is_variadic() {
            let message = format!(
                "cannot differentiate `{}`: it has no fixed list of parameters",
                demangle(&function.name())
            );
            return Err(Problem::new(
                message,
                "call it from a function with a prototype, and differentiate that",
            ));
        }
        Ok(function)
    }

    fn request(mut self, subject: Option<Value>) -> Result<Request, Problem> {
        let module = self.handles.module;
        let function = self.function(subject)?;
        let name = demangle(&function.name());
        let mut activity = self.markers()?;

        let returns_in_memory = function.result_in_memory().is_some();
        let result = result_type(module, function);
        let mut seed = None;
        if let Some(ty) = result.filter(|_| {
            returns_in_memory && self.mode == Mode::Reverse && !self.flags.contains(&"const_return")
        }) {
            let parameter = Parameter { ty, registers: Vec::new(), is_in_memory: true };
            seed = Some(self.value(
                function,
                &parameter,
                &Subject { function: &name, number: 0, is_shadow: true },
            )?);
            activity = self.markers()?;
        }

        let mut arguments = Vec::new();
        let shadows_come_last = self.call.arguments().any(|operand| marker(operand) == Some("interleave"));
        for (number, parameter) in (1..).zip(parameters(module, function, self.reading.regroup)) {
            let subject = Subject { function: &name, number, is_shadow: false };
            let mut argument = self.argument(function, parameter, activity, &subject)?;
            if !shadows_come_last {
                self.shadow(function, &mut argument, Subject { is_shadow: true, ..subject })?;
            }
            arguments.push(argument);
            activity = self.markers()?;
        }
        for (number, argument) in (1..).zip(&mut arguments).filter(|_| shadows_come_last) {
            self.shadow(function, argument, Subject { function: &name, number, is_shadow: true })?;
        }
        if activity.is_some() || self.peek().is_some() {
            let message = format!("too many arguments for `{name}`, which takes {}", arguments.len());
            return Err(Problem::new(
                message,
                "only pointers, and floating-point numbers in forward mode, are followed by a shadow",
            ));
        }

        let has = |flag| self.flags.contains(&flag);
        let (is_wanted, is_constant) = (has("primal_return"), has("const_return"));
        let (strong_zero, runtime_activity) = (has("strong_zero"), has("runtime_activity"));
        let returned = result.map(|ty| {
            let can_vary = self.holds_floats(ty)
                || seed.is_some()
                || (self.mode == Mode::Forward && self.holds(ty, ir::Type::is_pointer));
            Returned { ty, is_wanted, is_active: can_vary && !is_constant }
        });
        let returned =
            returned.filter(|returned| returned.is_wanted || returned.is_active || returns_in_memory);
        Ok(Request {
            call: self.call,
            mode: self.mode,
            function,
            arguments,
            returned,
            seed,
            strong_zero,
            runtime_activity,
        })
    }

    /// Reads the markers before an argument, and returns the one that gives its activity.
    fn markers(&mut self) -> Result<Option<Activity>, Problem> {
        while let Some(name) = self.peek().and_then(marker) {
            self.next += 1;
            match name {
                "const" => return Ok(Some(Activity::Constant)),
                "out" => return Ok(Some(Activity::Out)),
                "dup" => return Ok(Some(Activity::Duplicated)),
                "dupnoneed" => return Ok(Some(Activity::ShadowOnly)),
                "width" if self.peek().and_then(|width| source_of(width).as_int()) == Some(1) => {
                    self.next += 1
                }
                "width" | "dupv" | "dupnoneedv" | "tape" | "allocated" | "byref" | "scalar" | "vector"
                | "buffer" => {
                    return Err(Problem::new(
                        format!("the marker `enzyme_{name}` is not supported"),
                        "make one plain request for each direction",
                    ));
                }
                flag => self.flags.push(flag),
            }
        }
        Ok(None)
    }

    fn argument(
        &mut self,
        function: Value,
        parameter: Parameter,
        marked: Option<Activity>,
        subject: &Subject,
    ) -> Result<Argument, Problem> {
        let (has_floats, has_pointers) =
            (self.holds_floats(parameter.ty), self.holds(parameter.ty, ir::Type::is_pointer));
        let is_reverse = self.mode == Mode::Reverse;
        let activity = marked.unwrap_or(match () {
            () if has_pointers || (parameter.is_in_memory && !self.reading.large_records_are_out) => {
                Activity::Duplicated
            }
            () if has_floats && is_reverse => Activity::Out,
            () if has_floats => Activity::Duplicated,
            () => Activity::Constant,
        });
        let mistake = match activity {
            Activity::Out if !is_reverse => {
                Some(("`enzyme_out` in forward mode", "mark it `enzyme_dup`, and pass its tangent after it"))
            }
            Activity::Out if parameter.is_pointer() => Some((
                "a pointer, but is marked `enzyme_out`",
                "mark it `enzyme_dup`, and pass a shadow after it",
            )),
            Activity::Duplicated | Activity::ShadowOnly
                if is_reverse && has_floats && !has_pointers && !parameter.is_in_memory =>
            {
                Some((
                    "passed by value, so a shadow cannot receive its gradient",
                    "mark it `enzyme_out`, and take the gradient from the request's result",
                ))
            }
            _ => None,
        };
        if let Some((what, remedy)) = mistake {
            return Err(Problem::new(format!("{subject} is {what}"), remedy));
        }
        let known_function =
            self.peek().map(source_of).filter(|value| value.is_function() && parameter.is_pointer());
        let primal = self.value(function, &parameter, subject)?;
        Ok(Argument { parameter, activity, primal, shadow: None, known_function })
    }

    fn shadow(&mut self, function: Value, argument: &mut Argument, subject: Subject) -> Result<(), Problem> {
        if matches!(argument.activity, Activity::Duplicated | Activity::ShadowOnly) {
            let shadow = self.value(function, &argument.parameter, &subject)?;
            let is_lost = matches!(shadow, Given::Copy(_))
                && self.mode == Mode::Reverse
                && !self.holds(argument.parameter.ty, ir::Type::is_pointer);
            if is_lost && self.holds_floats(argument.parameter.ty) {
                let remedy = "pass the shadow's address, or mark the argument `enzyme_out`";
                return Err(Problem::new(
                    format!("{subject} is a copy, so it cannot receive the gradient"),
                    remedy,
                ));
            }
            argument.shadow = Some(shadow);
        }
        Ok(())
    }

    fn operand(&mut self, subject: &Subject) -> Result<(u32, Value), Problem> {
        let operand = self.peek().filter(|&operand| marker(operand).is_none());
        self.next += 1;
        Ok((
            self.next - 1,
            operand.ok_or_else(|| Problem::new(format!("{subject} is missing"), subject.remedy()))?,
        ))
    }

    fn value(&mut self, function: Value, parameter: &Parameter, subject: &Subject) -> Result<Given, Problem> {
        let module = self.handles.module;
        let mismatch = |given: Type, wanted: Type| {
            Problem::new(
                format!("{subject} should be {}, but {} is given", describe(wanted), describe(given)),
                subject.remedy(),
            )
        };
        let (first, operand) = self.operand(subject)?;
        match self.call.parameter_attributes(first).type_of("byval") {
            Some(ty) if module.size_of(ty) == module.size_of(parameter.ty) && !parameter.is_pointer() => {
                return Ok(Given::Copy(first));
            }
            Some(ty) => return Err(mismatch(ty, parameter.ty)),
            None if parameter.is_in_memory && operand.ty().is_pointer() => {
                return Ok(Given::Reference(first));
            }
            None if parameter.is_in_memory => return Err(mismatch(operand.ty(), parameter.ty)),
            None => self.next -= 1,
        }
        let mut operands = Vec::new();
        for &(register, _) in &parameter.registers {
            let ((index, operand), wanted) = (self.operand(subject)?, function.parameter(register).ty());
            let given = operand.ty();
            let is_address = |ty: Type| ty.is_pointer() || ty == module.int(64);
            let converts = given == wanted
                || (given.is_float() && wanted.is_float())
                || (given.is_integer() && wanted.is_integer())
                || (is_address(given) && is_address(wanted))
                || (wanted.is_pointer() && operand.as_int() == Some(0));
            if !converts {
                return Err(mismatch(given, wanted));
            }
            operands.push(index);
        }
        Ok(Given::Registers(operands))
    }
}
