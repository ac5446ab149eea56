//! Reads a request's operands one after the other: its markers, and the values between them.

use super::*;
use crate::binding::Opcode;
use crate::diagnose::report::Problem;
use crate::inspect::trace::{marker, source_of};
use enzyme_cc_ad::diagnose::refusal::Code;

/// LLVM's vectors can be wider, but no longer compile in reasonable time.
const WIDEST: u32 = 1024;

/// How a message refers to what is being read.
#[derive(Clone, Copy)]
pub struct Subject<'s> {
    pub function: &'s str,
    /// That of the argument, or zero for the result.
    pub number: usize,
    pub is_shadow: bool,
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
            (0, _) => {
                "a function that returns a large struct takes a pointer to the struct's seed first; \
                 `__enzyme_reverse` takes any other seed after the arguments"
            }
            (_, true) => {
                "pass a shadow of the same type after the argument, one for each direction, \
                 or put `enzyme_const` before it"
            }
            (_, false) => {
                "pass one value for each parameter, and a shadow after each pointer that is not marked `enzyme_const`"
            }
        }
    }
}

/// Fortran passes a constant in a variable of its own.
fn constant_in(operand: Value) -> Option<u128> {
    let stores = || operand.users().into_iter().filter(|user| user.is(Opcode::LLVMStore));
    match operand.is(Opcode::LLVMAlloca).then(|| stores().collect::<Vec<_>>()).as_deref() {
        Some([only]) => only.operand(0).as_int(),
        _ if operand.is_variable() && operand.is_read_only() => operand.initializer()?.as_int(),
        _ => source_of(operand).as_int(),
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

/// What the markers before an argument say about it.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub activity: Option<Activity>,
    /// The operand that gives the bytes from one direction's shadow to the next.
    pub stride: Option<u32>,
    pub is_by_reference: bool,
}

pub struct Operands {
    module: Module,
    call: Value,
    next: u32,
    /// What the markers so far say about the whole request.
    pub flags: Vec<&'static str>,
    pub width: u32,
    pub tape: Option<Tape>,
}

impl Operands {
    pub fn of(module: Module, call: Value) -> Operands {
        Operands {
            module,
            call,
            next: call.result_in_memory().is_some().into(),
            flags: Vec::new(),
            width: 1,
            tape: None,
        }
    }

    pub fn peek(&self) -> Option<Value> {
        (self.next < self.call.argument_count()).then(|| self.call.operand(self.next))
    }

    /// The number of the next operand, if that is of the wanted kind.
    pub fn take(&mut self, is_wanted: impl Fn(Type) -> bool) -> Option<u32> {
        self.peek().filter(|&operand| marker(operand).is_none() && is_wanted(operand.ty()))?;
        self.next += 1;
        Some(self.next - 1)
    }

    /// Reads the markers before an argument.
    pub fn marks(&mut self) -> Result<Marks, Problem> {
        let mut marks = Marks::default();
        while let Some(name) = self.peek().and_then(marker).filter(|_| marks.activity.is_none()) {
            self.next += 1;
            let lacks = |what: &str| {
                Problem::new(
                    Code::Arguments,
                    format!("`enzyme_{name}` is not followed by {what}"),
                    "pass that right after it",
                )
            };
            let mut number = || self.take(Type::is_integer).ok_or_else(|| lacks("a number"));
            match name {
                "const" | "scalar" => marks.activity = Some(Activity::Constant),
                "out" => marks.activity = Some(Activity::Out),
                "dup" | "vector" => marks.activity = Some(Activity::Duplicated),
                "dupnoneed" => marks.activity = Some(Activity::ShadowOnly),
                "dupv" | "buffer" => {
                    (marks.activity, marks.stride) = (Some(Activity::Duplicated), Some(number()?))
                }
                "dupnoneedv" => {
                    (marks.activity, marks.stride) = (Some(Activity::ShadowOnly), Some(number()?))
                }
                "byref" => marks.is_by_reference = number().map(|_| true)?,
                "allocated" => {
                    let size = number()?;
                    if source_of(self.call.operand(size)).as_int().is_some_and(|size| size < TAPE_SIZE.into())
                    {
                        return Err(Problem::new(
                            Code::Split,
                            "the memory for the tape is too small",
                            "take its size from `__enzyme_augmentsize`",
                        ));
                    }
                }
                "tape" => {
                    self.tape =
                        Some(Tape::In(self.take(Type::is_pointer).ok_or_else(|| lacks("an address"))?))
                }
                "width" => {
                    let width = self.take(|_| true).ok_or_else(|| lacks("a number"))?;
                    let width = constant_in(self.call.operand(width));
                    let width = width.filter(|width| (1..=WIDEST.into()).contains(width));
                    self.width =
                        width.ok_or_else(|| lacks(&format!("a constant from 1 to {WIDEST}")))? as u32;
                }
                flag => self.flags.push(flag),
            }
        }
        // This hint may stand between an argument and its activity.
        while self.peek().and_then(marker) == Some("not_overwritten") {
            self.next += 1;
        }
        Ok(marks)
    }

    fn operand(&mut self, subject: &Subject) -> Result<(u32, Value), Problem> {
        let index = self.take(|_| true).ok_or_else(|| {
            Problem::new(Code::Arguments, format!("{subject} is missing"), subject.remedy())
        })?;
        Ok((index, self.call.operand(index)))
    }

    pub fn value(
        &mut self,
        parameter: &Parameter,
        marks: Marks,
        subject: &Subject,
    ) -> Result<Given, Problem> {
        let module = self.module;
        let mismatch = |given: Type, wanted: Type| {
            let message =
                format!("{subject} should be {}, but {} is given", describe(wanted), describe(given));
            Problem::new(Code::Arguments, message, subject.remedy())
        };
        let is_behind_pointer = parameter.is_in_memory || marks.is_by_reference;
        let (first, operand) = self.operand(subject)?;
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
            let (index, operand) = self.operand(subject)?;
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
        subject: &Subject,
    ) -> Result<Vec<Given>, Problem> {
        let Some(stride) = marks.stride else {
            return (0..self.width).map(|_| self.value(parameter, marks, subject)).collect();
        };
        let lacks_address = || {
            Problem::new(
                Code::Arguments,
                format!("{subject} should be the address of the first of several"),
                subject.remedy(),
            )
        };
        let first = self.take(Type::is_pointer).ok_or_else(lacks_address)?;
        Ok((0..self.width).map(|lane| Given::Strided { first, stride, lane }).collect())
    }
}
