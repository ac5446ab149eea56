//! The request's parser: matches its operands, with their markers, against the function's parameters.
//!
//! The ABI has lost some of what the source said, so a few lists of operands can be read in two ways. The parser tries the
//! usual reading, and then the others in turn. If none fits, it reports what was wrong with the usual one.

use super::operands::{Marks, Operands, Position, Role};
use super::{Activity, Argument, Given, Request, Returned, Tape};
use crate::binding::{Module, Opcode, Type, Value};
use crate::calls::targets::key_of_shape;
use crate::diagnose::report::Problem;
use crate::inspect::entries::Kind;
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::inspect::parameters::{Parameter, parameters, result};
use crate::inspect::trace::{marker, source_of};
use crate::languages::fortran::arguments::descriptor_of;
use crate::languages::fortran::descriptors::{declared_type, is_used_as_descriptor};
use crate::languages::fortran::is_fortran;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::ir;
use enzyme_cc_ad::request::Mode;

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
    operands.take_any();
    while let (Ok(marks), Some(operand)) = (operands.marks(), operands.peek()) {
        let by_default =
            operand.ty().is_pointer() || (kind.mode() == Mode::Forward && !operand.ty().is_integer());
        let has_shadows = marks.activity.map_or(by_default, Activity::has_shadows);
        let lanes = if marks.stride.is_some() { 1 } else { operands.width };
        let count = if has_shadows { lanes + u32::from(kind != Kind::Batch) } else { 1 };
        if (0..count).filter_map(|_| operands.take_any()).count() == 0 {
            break;
        }
        types.push(operand.ty());
    }
    // A second half may end with a seed for each direction, and then with its tape.
    let is_second = matches!(kind, Kind::SecondHalf | Kind::ForwardHalf);
    let count = types.len().saturating_sub(usize::from(is_second && operands.tape.is_none()));
    let mut keys = vec![key_of_shape(types[..count].to_vec())];
    if kind == Kind::SecondHalf
        && let Some(unseeded) = count.checked_sub(operands.width as usize)
    {
        keys.push(key_of_shape(types[..unseeded].to_vec()));
    }
    keys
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

fn too_many_operands(function: Value, name: &str, parameters: usize) -> Problem {
    // Fortran declares an external procedure without its parameters.
    if function.is_declaration() && parameters == 0 {
        return Problem::new(
            Code::NoBody,
            format!("cannot differentiate `{name}`: its body is not visible, nor any parameter"),
            "compile its source with enzyme-cc or enzyme-fc, with embedding on, and link that object",
        );
    }
    Problem::new(
        Code::Arguments,
        format!("too many arguments for `{name}`, which takes {parameters}"),
        "only pointers, and floating-point numbers in forward mode, are followed by a shadow; `enzyme_width` comes first",
    )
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

    fn holds_pointers(&mut self, ty: Type) -> bool {
        self.holds(ty, ir::Type::is_pointer)
    }

    fn function(&mut self, subject: Option<Value>) -> Result<Value, Problem> {
        let remedy = "pass a function that enzyme-cc compiles, with one argument for each of its parameters";
        let operand = self
            .operands
            .take_any()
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
        let result = result(module, function);
        let seed = Position { function: &name, role: Role::Seed };
        let mut marks = self.operands.marks()?;
        let width = self.operands.width;

        // The seed of a result in memory comes before the arguments. Only a second half takes any other, after them.
        let mut seeds = None;
        let takes_seed = matches!(self.kind, Kind::Reverse | Kind::FirstHalf | Kind::SecondHalf)
            && !self.operands.flags.const_return;
        if let Some(result) = result.clone().filter(|result| result.is_in_memory && takes_seed) {
            let given = self.operands.lanes(&result, marks, &seed)?;
            seeds = Some((result, given));
            marks = self.operands.marks()?;
        }
        let (arguments, marks) = self.arguments(function, &name, marks)?;
        let returned = result.as_ref().and_then(|result| self.returned(result));

        if self.kind == Kind::SecondHalf
            && takes_seed
            && let Some(result) = result
            && !result.is_in_memory
            && self.holds_floats(result.ty)
        {
            let given = self.operands.lanes(&result, Marks::default(), &seed)?;
            seeds = Some((result, given));
        }
        self.tape()?;
        if marks.activity.is_some() || self.operands.peek().is_some() || self.operands.width != width {
            return Err(too_many_operands(function, &name, arguments.len()));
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
            keeps_tape: self.operands.flags.nofree,
            strong_zero: self.operands.flags.strong_zero,
            runtime_activity: self.operands.flags.runtime_activity,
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
            let position = Position { function: name, role: Role::Argument(number) };
            let of_shadow = Position { function: name, role: Role::Shadow(number) };
            // Without an explicit interface, Fortran passes everything by reference.
            let is_address = self.operands.peek().is_some_and(|operand| operand.ty().is_pointer());
            marks.is_by_reference |=
                self.is_from_fortran() && is_address && !parameter.is_pointer() && !parameter.is_in_memory;
            let is_descriptor = self.is_descriptor(function, &parameter, &position)?;
            let mut argument = Argument { is_descriptor, ..self.argument(parameter, marks, &position)? };
            if shadows_come_last {
                waiting.push((marks, of_shadow));
            } else {
                self.shadows(&mut argument, marks, &of_shadow)?;
            }
            if is_descriptor {
                for given in [&argument.primal].into_iter().chain(&argument.shadows) {
                    if let Given::Registers(operands) = given
                        && let Some(descriptor) = descriptor_of(self.call.operand(operands[0]))
                    {
                        self.call.set_operand(operands[0], descriptor);
                    }
                }
            }
            arguments.push(argument);
            marks = self.operands.marks()?;
        }
        for (argument, (marks, position)) in arguments.iter_mut().zip(waiting) {
            self.shadows(argument, marks, &position)?;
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
        position: &Position,
    ) -> Result<bool, Problem> {
        let register = function.parameter(parameter.registers[0].index);
        // Each is absent where the code does not show it.
        let wanted =
            is_used_as_descriptor(register).filter(|_| is_fortran(function) && parameter.is_pointer());
        let operand =
            self.operands.peek().filter(|operand| self.is_from_fortran() && operand.ty().is_pointer());
        let given = operand
            .filter(|&it| descriptor_of(it).is_none())
            .and_then(|it| is_used_as_descriptor(it).or(it.is(Opcode::LLVMLoad).then_some(false)));
        match wanted.zip(given) {
            Some((true, false)) => Err(Problem::new(
                Code::Arguments,
                format!(
                    "{position} has an assumed shape, or is allocatable, a pointer or polymorphic, and is not passed as such"
                ),
                "take `enzyme_autodiff` or `enzyme_fwddiff` from the module `enzyme`, and pass a whole variable",
            )),
            _ => Ok(wanted == Some(true)),
        }
    }

    fn returned(&mut self, result: &Parameter) -> Option<Returned> {
        let (ty, kind) = (result.ty, self.kind);
        let has_shadow_pointer = kind != Kind::Reverse && self.holds_pointers(ty);
        let can_vary = self.holds_floats(ty)
            || has_shadow_pointer
            || (result.is_in_memory && kind.mode() == Mode::Reverse);
        let is_active = can_vary && kind != Kind::Batch && !self.operands.flags.const_return;
        let is_wanted = self.operands.flags.primal_return
            || (matches!(kind, Kind::FirstHalf | Kind::Batch) && !self.operands.flags.noret);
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
        self.operands.marks()?;
        Ok(())
    }

    /// Reads an argument without its shadows.
    fn argument(
        &mut self,
        parameter: Parameter,
        marks: Marks,
        position: &Position,
    ) -> Result<Argument, Problem> {
        if self.kind == Kind::Batch {
            return self.batch_argument(parameter, marks, position);
        }
        let activity = marks.activity.unwrap_or_else(|| self.default_activity(&parameter, marks));
        self.check_activity(activity, &parameter, marks, position)?;
        let known_function = self.named_function(&parameter);
        let primal = self.operands.value(&parameter, marks, position)?;
        Ok(Argument {
            parameter,
            activity,
            primal,
            shadows: Vec::new(),
            known_function,
            is_descriptor: false,
        })
    }

    /// The calls of a batch share one value, or have one each.
    fn batch_argument(
        &mut self,
        parameter: Parameter,
        marks: Marks,
        position: &Position,
    ) -> Result<Argument, Problem> {
        let (activity, known_function, primal, shadows) = if marks.activity == Some(Activity::Constant) {
            let known_function = self.named_function(&parameter);
            (
                Activity::Constant,
                known_function,
                self.operands.value(&parameter, marks, position)?,
                Vec::new(),
            )
        } else {
            let values = self.operands.lanes(&parameter, marks, position)?;
            (Activity::Duplicated, None, values[0].clone(), values)
        };
        Ok(Argument { parameter, activity, primal, shadows, known_function, is_descriptor: false })
    }

    /// The function that the next operand names, if it does.
    fn named_function(&self, parameter: &Parameter) -> Option<Value> {
        self.operands.peek().map(source_of).filter(|value| value.is_function() && parameter.is_pointer())
    }

    /// For an argument without a marker.
    fn default_activity(&mut self, parameter: &Parameter, marks: Marks) -> Activity {
        if self.reading.integers_are_constant && self.is_at_fortran_integer() {
            return Activity::Constant;
        }
        if self.holds_pointers(parameter.ty)
            || (parameter.is_in_memory && !self.reading.large_records_are_out)
        {
            return Activity::Duplicated;
        }
        if !self.holds_floats(parameter.ty) {
            return Activity::Constant;
        }
        let is_fortran_reference = marks.is_by_reference && self.is_from_fortran();
        if self.kind.mode() == Mode::Reverse && !is_fortran_reference {
            Activity::Out
        } else {
            Activity::Duplicated
        }
    }

    fn check_activity(
        &mut self,
        activity: Activity,
        parameter: &Parameter,
        marks: Marks,
        position: &Position,
    ) -> Result<(), Problem> {
        let mistake = |what: &str, remedy: &str| {
            Err(Problem::new(Code::Arguments, format!("{position} is {what}"), remedy))
        };
        let is_reverse = self.kind.mode() == Mode::Reverse;
        if activity == Activity::Out && !is_reverse {
            return mistake(
                "`enzyme_out` in forward mode",
                "mark it `enzyme_dup`, and pass its tangent after it",
            );
        }
        if activity == Activity::Out && parameter.is_pointer() {
            return mistake(
                "a pointer, but is marked `enzyme_out`",
                "mark it `enzyme_dup`, and pass a shadow after it",
            );
        }
        let is_by_value = !parameter.is_in_memory && !marks.is_by_reference;
        if activity.has_shadows()
            && is_reverse
            && is_by_value
            && self.holds_floats_and_no_pointers(parameter.ty)
        {
            return mistake(
                "passed by value, so a shadow cannot receive its gradient",
                "mark it `enzyme_out`, and take the gradient from the request's result",
            );
        }
        Ok(())
    }

    fn holds_floats_and_no_pointers(&mut self, ty: Type) -> bool {
        self.holds_floats(ty) && !self.holds_pointers(ty)
    }

    fn shadows(&mut self, argument: &mut Argument, marks: Marks, position: &Position) -> Result<(), Problem> {
        if !argument.activity.has_shadows() || self.kind == Kind::Batch {
            return Ok(());
        }
        argument.shadows = self.operands.lanes(&argument.parameter, marks, position)?;
        let is_copy = matches!(argument.shadows[0], Given::Copy(_));
        if is_copy
            && self.kind.mode() == Mode::Reverse
            && self.holds_floats_and_no_pointers(argument.parameter.ty)
        {
            let message = format!("{position} is a copy, so it cannot receive the gradient");
            let remedy = "pass the shadow's address, or mark the argument `enzyme_out`";
            return Err(Problem::new(Code::Arguments, message, remedy));
        }
        Ok(())
    }
}
