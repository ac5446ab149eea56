//! Matches a request's operands, with their markers, against the function's parameters.

use super::operands::{Marks, Operands, Subject};
use super::*;
use crate::binding::Opcode;
use crate::calls::targets::key_of_shape;
use crate::diagnose::report::Problem;
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::inspect::parameters::{parameters, result};
use crate::inspect::trace::{marker, source_of};
use crate::languages::fortran::descriptors::{declared_type, is_used_as_descriptor};
use crate::languages::fortran::is_fortran;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::ir;

/// How an operand list is read where it could be meant in two ways.
#[derive(Clone, Copy)]
struct Reading {
    /// A marker covers a whole record, and not just its first register.
    regroup: bool,
    /// A large record of floats without a marker is `enzyme_out`, and not followed by a shadow.
    large_records_are_out: bool,
    /// An integer that Fortran passes by reference, without a marker, is not followed by a shadow.
    integers_are_constant: bool,
}

/// What the request passes for each parameter, as keys for the functions that it may mean.
pub fn shapes(module: Module, call: Value, kind: Kind) -> Vec<String> {
    let (mut operands, mut types) = (Operands::of(module, call), Vec::new());
    operands.take(|_| true);
    while let (Ok(marks), Some(operand)) = (operands.marks(), operands.peek()) {
        let by_default =
            operand.ty().is_pointer() || (kind.mode() == Mode::Forward && !operand.ty().is_integer());
        let has_shadows = marks.activity.map_or(by_default, Activity::has_shadows);
        let lanes = if marks.stride.is_some() { 1 } else { operands.width };
        let count = if has_shadows { lanes + u32::from(kind != Kind::Batch) } else { 1 };
        if (0..count).filter_map(|_| operands.take(|_| true)).count() == 0 {
            break;
        }
        types.push(operand.ty());
    }
    // A second half may end with a seed for each direction, and then with its tape.
    let is_second = matches!(kind, Kind::SecondHalf | Kind::ForwardHalf);
    let count = types.len().saturating_sub(usize::from(is_second && operands.tape.is_none()));
    let unseeded = count.checked_sub(operands.width as usize).filter(|_| kind == Kind::SecondHalf);
    [count].into_iter().chain(unseeded).map(|count| key_of_shape(types[..count].to_vec())).collect()
}

/// `subject` is a function that the request's pointer may lead to.
pub fn read(
    handles: &mut Handles,
    call: Value,
    kind: Kind,
    subject: Option<Value>,
) -> Result<Request, Problem> {
    let mut attempt = |reading| {
        let operands = Operands::of(handles.module, call);
        Reader { handles, call, kind, reading, operands }.request(subject)
    };
    let usual = Reading { regroup: true, large_records_are_out: false, integers_are_constant: false };
    let others = [
        Reading { large_records_are_out: true, ..usual },
        Reading { regroup: false, ..usual },
        Reading { integers_are_constant: true, ..usual },
    ];
    attempt(usual)
        .or_else(|problem| others.into_iter().find_map(|reading| attempt(reading).ok()).ok_or(problem))
}

struct Reader<'r> {
    handles: &'r mut Handles,
    call: Value,
    kind: Kind,
    reading: Reading,
    operands: Operands,
}

impl Reader<'_> {
    fn holds(&mut self, ty: Type, wanted: fn(&ir::Type) -> bool) -> bool {
        self.handles.lift_type(ty).leaves().iter().any(|leaf| wanted(leaf.1.element()))
    }

    fn holds_floats(&mut self, ty: Type) -> bool {
        self.holds(ty, |scalar| scalar.float_kind().is_some())
    }

    fn has(&self, flag: &str) -> bool {
        self.operands.flags.contains(&flag)
    }

    fn function(&mut self, subject: Option<Value>) -> Result<Value, Problem> {
        let remedy = "pass a function that enzyme-cc compiles, with one argument for each of its parameters";
        let operand = self
            .operands
            .take(|_| true)
            .ok_or_else(|| Problem::new(Code::Subject, "the request names no function", remedy))?;
        let function = subject.unwrap_or_else(|| source_of(self.call.operand(operand)));
        if !function.is_function() {
            return Err(Problem::new(
                Code::Subject,
                "no function of the program fits the pointer to differentiate",
                remedy,
            ));
        }
        if function.value_type().is_variadic() {
            let message = format!(
                "cannot differentiate `{}`: it has no fixed list of parameters",
                demangle(&function.name())
            );
            return Err(Problem::new(
                Code::Variadic,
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
        let (result, seed) =
            (result(module, function), Subject { function: &name, number: 0, is_shadow: true });
        let mut marks = self.operands.marks()?;
        let width = self.operands.width;

        let mut seeds = None;
        let takes_seed = matches!(self.kind, Kind::Reverse | Kind::FirstHalf | Kind::SecondHalf)
            && !self.has("const_return");
        if let Some(result) = result.clone().filter(|result| result.is_in_memory && takes_seed) {
            seeds = Some(self.operands.lanes(&result, marks, &seed).map(|given| (result, given))?);
            marks = self.operands.marks()?;
        }
        let (arguments, marks) = self.arguments(function, &name, marks)?;
        let returned = result.as_ref().and_then(|result| self.returned(result));

        let is_seeded =
            |result: &Parameter| self.kind == Kind::SecondHalf && takes_seed && !result.is_in_memory;
        if let Some(result) = result.filter(is_seeded).filter(|result| self.holds_floats(result.ty)) {
            seeds = Some(self.operands.lanes(&result, Marks::default(), &seed).map(|given| (result, given))?);
        }
        self.tape()?;
        if marks.activity.is_some() || self.operands.peek().is_some() || self.operands.width != width {
            // Fortran declares an external procedure without its parameters.
            if function.is_declaration() && arguments.is_empty() {
                return Err(Problem::new(
                    Code::NoBody,
                    format!("cannot differentiate `{name}`: its body is not visible, nor any parameter"),
                    "compile its source with enzyme-cc or enzyme-fc, with embedding on, and link that object",
                ));
            }
            return Err(Problem::new(
                Code::Arguments,
                format!("too many arguments for `{name}`, which takes {}", arguments.len()),
                "only pointers, and floating-point numbers in forward mode, are followed by a shadow; `enzyme_width` comes first",
            ));
        }
        Ok(Request {
            call: self.call,
            kind: self.kind,
            function,
            width,
            arguments,
            returned,
            seeds,
            tape: self.operands.tape,
            keeps_tape: self.has("nofree"),
            strong_zero: self.has("strong_zero"),
            runtime_activity: self.has("runtime_activity"),
        })
    }

    /// Also returns the marks that follow them.
    fn arguments(
        &mut self,
        function: Value,
        name: &str,
        mut marks: Marks,
    ) -> Result<(Vec<Argument>, Marks), Problem> {
        let shadows_come_last = self.call.arguments().any(|operand| marker(operand) == Some("interleave"));
        let (mut arguments, mut waiting) = (Vec::new(), Vec::new());
        for (number, parameter) in (1..).zip(parameters(self.handles.module, function, self.reading.regroup))
        {
            let subject = Subject { function: name, number, is_shadow: false };
            // Without an explicit interface, Fortran passes everything by reference.
            let is_address = self.operands.peek().is_some_and(|operand| operand.ty().is_pointer());
            marks.is_by_reference |=
                self.is_from_fortran() && is_address && !parameter.is_pointer() && !parameter.is_in_memory;
            let is_descriptor = self.is_descriptor(function, &parameter, &subject)?;
            let mut argument = Argument { is_descriptor, ..self.argument(parameter, marks, &subject)? };
            if shadows_come_last {
                waiting.push((marks, subject));
            } else {
                self.shadows(&mut argument, marks, subject)?;
            }
            arguments.push(argument);
            marks = self.operands.marks()?;
        }
        for (argument, (marks, subject)) in arguments.iter_mut().zip(waiting) {
            self.shadows(argument, marks, subject)?;
        }
        Ok((arguments, marks))
    }

    fn is_from_fortran(&self) -> bool {
        is_fortran(self.call.block().function())
    }

    fn is_at_fortran_integer(&self) -> bool {
        let innermost =
            |ty: Type| std::iter::successors(Some(ty), |ty| ty.is_array().then(|| ty.element())).last();
        let ty = self.operands.peek().and_then(declared_type).and_then(innermost);
        self.is_from_fortran() && ty.is_some_and(|ty| ty.is_integer() && ty.bits() > 8)
    }

    fn is_descriptor(
        &self,
        function: Value,
        parameter: &Parameter,
        subject: &Subject,
    ) -> Result<bool, Problem> {
        let register = function.parameter(parameter.registers[0].index);
        let wanted =
            is_used_as_descriptor(register).filter(|_| is_fortran(function) && parameter.is_pointer());
        let operand =
            self.operands.peek().filter(|operand| self.is_from_fortran() && operand.ty().is_pointer());
        let given =
            operand.and_then(|it| is_used_as_descriptor(it).or(it.is(Opcode::LLVMLoad).then_some(false)));
        match wanted.zip(given) {
            Some((true, false)) => Err(Problem::new(
                Code::Arguments,
                format!(
                    "{subject} has an assumed shape, or is allocatable, a pointer or polymorphic, and is not passed as such"
                ),
                "declare a subroutine whose name contains `__enzyme_autodiff` or `__enzyme_fwddiff`, with an explicit interface",
            )),
            _ => Ok(wanted == Some(true)),
        }
    }

    fn returned(&mut self, result: &Parameter) -> Option<Returned> {
        let (ty, kind) = (result.ty, self.kind);
        let has_shadow_pointer = kind != Kind::Reverse && self.holds(ty, ir::Type::is_pointer);
        let can_vary = self.holds_floats(ty)
            || has_shadow_pointer
            || (result.is_in_memory && kind.mode() == Mode::Reverse);
        let is_active = can_vary && kind != Kind::Batch && !self.has("const_return");
        let is_wanted = self.has("primal_return")
            || (matches!(kind, Kind::FirstHalf | Kind::Batch) && !self.has("noret"));
        (is_wanted || is_active || result.is_in_memory).then_some(Returned { ty, is_active, is_wanted })
    }

    /// A second half ends with its tape, unless a marker has said where that is.
    fn tape(&mut self) -> Result<(), Problem> {
        self.operands.marks()?;
        if matches!(self.kind, Kind::SecondHalf | Kind::ForwardHalf) && self.operands.tape.is_none() {
            let remedy = "pass last what `__enzyme_augmentfwd` returned, or `enzyme_tape` and the address that it was given";
            let operand = self.operands.take(|ty| ty.is_pointer() || ty.is_integer());
            self.operands.tape = Some(Tape::Given(
                operand.ok_or_else(|| Problem::new(Code::Split, "the tape is missing", remedy))?,
            ));
        }
        self.operands.marks().map(drop)
    }

    fn argument(
        &mut self,
        parameter: Parameter,
        marks: Marks,
        subject: &Subject,
    ) -> Result<Argument, Problem> {
        let known_function =
            self.operands.peek().map(source_of).filter(|value| value.is_function() && parameter.is_pointer());
        if self.kind == Kind::Batch {
            let is_shared = marks.activity == Some(Activity::Constant);
            let shadows =
                if is_shared { Vec::new() } else { self.operands.lanes(&parameter, marks, subject)? };
            let primal = shadows
                .first()
                .cloned()
                .map_or_else(|| self.operands.value(&parameter, marks, subject), Ok)?;
            let activity = if is_shared { Activity::Constant } else { Activity::Duplicated };
            return Ok(Argument {
                parameter,
                activity,
                primal,
                shadows,
                known_function: known_function.filter(|_| is_shared),
                is_descriptor: false,
            });
        }
        let (has_floats, has_pointers) =
            (self.holds_floats(parameter.ty), self.holds(parameter.ty, ir::Type::is_pointer));
        let is_reverse = self.kind.mode() == Mode::Reverse;
        let activity = marks.activity.unwrap_or(match () {
            () if self.reading.integers_are_constant && self.is_at_fortran_integer() => Activity::Constant,
            () if has_pointers || (parameter.is_in_memory && !self.reading.large_records_are_out) => {
                Activity::Duplicated
            }
            () if has_floats && is_reverse && !(marks.is_by_reference && self.is_from_fortran()) => {
                Activity::Out
            }
            () if has_floats => Activity::Duplicated,
            () => Activity::Constant,
        });
        let is_by_value = !parameter.is_in_memory && !marks.is_by_reference;
        let mistake = match activity {
            Activity::Out if !is_reverse => {
                Some(("`enzyme_out` in forward mode", "mark it `enzyme_dup`, and pass its tangent after it"))
            }
            Activity::Out if parameter.is_pointer() => Some((
                "a pointer, but is marked `enzyme_out`",
                "mark it `enzyme_dup`, and pass a shadow after it",
            )),
            _ if activity.has_shadows() && is_reverse && has_floats && !has_pointers && is_by_value => {
                Some((
                    "passed by value, so a shadow cannot receive its gradient",
                    "mark it `enzyme_out`, and take the gradient from the request's result",
                ))
            }
            _ => None,
        };
        if let Some((what, remedy)) = mistake {
            return Err(Problem::new(Code::Arguments, format!("{subject} is {what}"), remedy));
        }
        let primal = self.operands.value(&parameter, marks, subject)?;
        Ok(Argument {
            parameter,
            activity,
            primal,
            shadows: Vec::new(),
            known_function,
            is_descriptor: false,
        })
    }

    fn shadows(&mut self, argument: &mut Argument, marks: Marks, subject: Subject) -> Result<(), Problem> {
        if !argument.activity.has_shadows() || self.kind == Kind::Batch {
            return Ok(());
        }
        let (ty, subject) = (argument.parameter.ty, Subject { is_shadow: true, ..subject });
        argument.shadows = self.operands.lanes(&argument.parameter, marks, &subject)?;
        let is_copy = matches!(argument.shadows[0], Given::Copy(_)) && self.kind.mode() == Mode::Reverse;
        if is_copy && !self.holds(ty, ir::Type::is_pointer) && self.holds_floats(ty) {
            let remedy = "pass the shadow's address, or mark the argument `enzyme_out`";
            return Err(Problem::new(
                Code::Arguments,
                format!("{subject} is a copy, so it cannot receive the gradient"),
                remedy,
            ));
        }
        Ok(())
    }
}
