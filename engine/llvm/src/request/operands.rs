//! The request's lexer: reads its operands one after the other, which are markers and the values between them.

use super::split::TAPE_SIZE;
use super::{Activity, Given, Tape};
use crate::binding::{Module, Opcode, Type, Value};
use crate::diagnose::report::Problem;
use crate::inspect::parameters::Parameter;
use crate::inspect::trace::{marker, source_of};
use enzyme_cc_ad::diagnose::refusal::Code;

/// LLVM's vectors can be wider, but no longer compile in reasonable time.
const WIDEST: u32 = 1024;

/// What is being read, for messages.
#[derive(Clone, Copy)]
pub struct Position<'p> {
    pub function: &'p str,
    pub role: Role,
}

/// Arguments are numbered from one.
#[derive(Clone, Copy)]
pub enum Role {
    Argument(usize),
    Shadow(usize),
    Seed,
}

impl std::fmt::Display for Position<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.role {
            Role::Argument(number) => write!(out, "argument {number} of `{}`", self.function),
            Role::Shadow(number) => write!(out, "the shadow of argument {number} of `{}`", self.function),
            Role::Seed => write!(out, "the seed for the result of `{}`", self.function),
        }
    }
}

impl Position<'_> {
    fn problem(&self, what: &str) -> Problem {
        let remedy = match self.role {
            Role::Argument(_) => {
                "pass one value for each parameter, and a shadow after each pointer that is not marked `enzyme_const`"
            }
            Role::Shadow(_) => {
                "pass a shadow of the same type after the argument, one for each direction, \
                 or put `enzyme_const` before it"
            }
            Role::Seed => {
                "a function that returns a large struct takes a pointer to the struct's seed first; \
                 `__enzyme_reverse` takes any other seed after the arguments"
            }
        };
        Problem::new(Code::Arguments, format!("{self} {what}"), remedy)
    }
}

/// Fortran passes a constant in a variable of its own.
fn constant_in(operand: Value) -> Option<u128> {
    if operand.is(Opcode::LLVMAlloca) {
        let stores: Vec<Value> =
            operand.users().into_iter().filter(|user| user.is(Opcode::LLVMStore)).collect();
        if let [only] = stores[..] {
            return only.operand(0).as_int();
        }
    }
    if operand.is_variable() && operand.is_read_only() {
        return operand.initializer()?.as_int();
    }
    source_of(operand).as_int()
}

fn describe(ty: Type) -> &'static str {
    if ty.is_pointer() {
        "a pointer"
    } else if ty.is_integer() {
        "an integer"
    } else if ty.is_float() {
        "a floating-point number"
    } else {
        "a struct or a vector"
    }
}

fn not_followed(marker: &str, what: &str) -> Problem {
    Problem::new(
        Code::Arguments,
        format!("`enzyme_{marker}` is not followed by {what}"),
        "pass that right after it",
    )
}

/// What the markers before an argument say about it.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub activity: Option<Activity>,
    /// The operand that gives the bytes from one direction's shadow to the next.
    pub stride: Option<u32>,
    pub is_by_reference: bool,
}

/// The markers that hold for the whole request, by their names.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub primal_return: bool,
    pub const_return: bool,
    pub noret: bool,
    pub nofree: bool,
    pub strong_zero: bool,
    pub runtime_activity: bool,
}

pub struct Operands {
    module: Module,
    call: Value,
    next: u32,
    /// What the markers so far say about the whole request.
    pub flags: Flags,
    pub width: u32,
    pub tape: Option<Tape>,
}

impl Operands {
    pub fn of(module: Module, call: Value) -> Operands {
        Operands {
            module,
            call,
            next: call.result_in_memory().is_some().into(),
            flags: Flags::default(),
            width: 1,
            tape: None,
        }
    }

    pub fn peek(&self) -> Option<Value> {
        (self.next < self.call.argument_count()).then(|| self.call.operand(self.next))
    }

    /// Moves past the next operand and returns its index, if it is no marker and has a wanted type.
    pub fn take(&mut self, is_wanted: impl Fn(Type) -> bool) -> Option<u32> {
        let operand = self.peek()?;
        if marker(operand).is_some() || !is_wanted(operand.ty()) {
            return None;
        }
        self.next += 1;
        Some(self.next - 1)
    }

    pub fn take_any(&mut self) -> Option<u32> {
        self.take(|_| true)
    }

    /// Reads the markers before an argument. That of its activity is the last.
    pub fn marks(&mut self) -> Result<Marks, Problem> {
        let mut marks = Marks::default();
        while marks.activity.is_none()
            && let Some(name) = self.peek().and_then(marker)
        {
            self.next += 1;
            self.apply_marker(name, &mut marks)?;
        }
        // This hint may stand between an argument and its activity.
        while self.peek().and_then(marker) == Some("not_overwritten") {
            self.next += 1;
        }
        Ok(marks)
    }

    /// Also reads the operand that belongs to the marker, if it has one.
    fn apply_marker(&mut self, name: &str, marks: &mut Marks) -> Result<(), Problem> {
        match name {
            "const" | "scalar" => marks.activity = Some(Activity::Constant),
            "out" => marks.activity = Some(Activity::Out),
            "dup" | "vector" => marks.activity = Some(Activity::Duplicated),
            "dupnoneed" => marks.activity = Some(Activity::ShadowOnly),
            "dupv" | "buffer" => {
                marks.activity = Some(Activity::Duplicated);
                marks.stride = Some(self.number_after(name)?);
            }
            "dupnoneedv" => {
                marks.activity = Some(Activity::ShadowOnly);
                marks.stride = Some(self.number_after(name)?);
            }
            "byref" => {
                self.number_after(name)?;
                marks.is_by_reference = true;
            }
            "allocated" => self.check_tape_size()?,
            "tape" => {
                let address = self.take(Type::is_pointer).ok_or_else(|| not_followed(name, "an address"))?;
                self.tape = Some(Tape::In(address));
            }
            "width" => self.width = self.read_width()?,
            "primal_return" => self.flags.primal_return = true,
            "const_return" => self.flags.const_return = true,
            "noret" => self.flags.noret = true,
            "nofree" => self.flags.nofree = true,
            "strong_zero" => self.flags.strong_zero = true,
            "runtime_activity" => self.flags.runtime_activity = true,
            // `arguments.rs` looks for `enzyme_interleave` beforehand. The rest change nothing.
            _ => {}
        }
        Ok(())
    }

    fn number_after(&mut self, marker: &str) -> Result<u32, Problem> {
        self.take(Type::is_integer).ok_or_else(|| not_followed(marker, "a number"))
    }

    fn check_tape_size(&mut self) -> Result<(), Problem> {
        let index = self.number_after("allocated")?;
        if source_of(self.call.operand(index)).as_int().is_some_and(|size| size < TAPE_SIZE.into()) {
            let remedy = "take its size from `__enzyme_augmentsize`";
            return Err(Problem::new(Code::Split, "the memory for the tape is too small", remedy));
        }
        Ok(())
    }

    fn read_width(&mut self) -> Result<u32, Problem> {
        let index = self.take_any().ok_or_else(|| not_followed("width", "a number"))?;
        match constant_in(self.call.operand(index)) {
            Some(width) if (1..=WIDEST.into()).contains(&width) => Ok(width as u32),
            _ => Err(not_followed("width", &format!("a constant from 1 to {WIDEST}"))),
        }
    }

    fn operand(&mut self, position: &Position) -> Result<(u32, Value), Problem> {
        let index = self.take_any().ok_or_else(|| position.problem("is missing"))?;
        Ok((index, self.call.operand(index)))
    }

    /// Reads one value for the parameter, which may take several operands.
    pub fn value(
        &mut self,
        parameter: &Parameter,
        marks: Marks,
        position: &Position,
    ) -> Result<Given, Problem> {
        let module = self.module;
        let mismatch = |given: Type, wanted: Type| {
            position.problem(&format!("should be {}, but {} is given", describe(wanted), describe(given)))
        };
        let is_behind_pointer = parameter.is_in_memory || marks.is_by_reference;
        let (first, operand) = self.operand(position)?;
        match self.call.parameter_attributes(first).type_of("byval") {
            Some(ty) if module.size_of(ty) == module.size_of(parameter.ty) && !parameter.is_pointer() => {
                return Ok(Given::Copy(first));
            }
            Some(ty) => return Err(mismatch(ty, parameter.ty)),
            None if is_behind_pointer && operand.ty().is_pointer() => return Ok(Given::Reference(first)),
            None if is_behind_pointer => return Err(mismatch(operand.ty(), parameter.ty)),
            None => self.next -= 1,
        }
        let mut operands = Vec::new();
        for wanted in parameter.registers.iter().map(|register| register.ty) {
            let (index, operand) = self.operand(position)?;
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

    /// One value for each direction: all in turn, or only the address of the first.
    pub fn lanes(
        &mut self,
        parameter: &Parameter,
        marks: Marks,
        position: &Position,
    ) -> Result<Vec<Given>, Problem> {
        let Some(stride) = marks.stride else {
            return (0..self.width).map(|_| self.value(parameter, marks, position)).collect();
        };
        let first = self
            .take(Type::is_pointer)
            .ok_or_else(|| position.problem("should be the address of the first of several"))?;
        Ok((0..self.width).map(|lane| Given::Strided { first, stride, lane }).collect())
    }
}
