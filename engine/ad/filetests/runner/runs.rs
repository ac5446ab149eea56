//! Runs a program and its derivatives in the interpreter.
//!
//! The oracle is the Jacobian of all floats that have a shadow, after the call by before it, from central differences.
//! Forward mode must multiply the shadows by that matrix, and reverse mode by its transpose.

use crate::directives::Test;
use crate::{Outcome, passes};
use enzyme_cc_ad::ir::interpret::{Datum, Interpreter};
use enzyme_cc_ad::ir::{FunctionId, Program, Type};
use enzyme_cc_ad::request::{Activity, Mode, Request};
use std::collections::BTreeMap;

const STEP: f64 = 1e-6;
const AGAINST_DIFFERENCES: f64 = 1e-6;
/// Results are written with so many digits.
const AGAINST_THE_FILE: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

#[derive(Clone, Debug)]
pub enum Binding {
    Scalar(Number),
    Array(Vec<Number>),
    Alias(String),
}

pub struct Run {
    pub line: u32,
    pub inputs: Vec<(String, Binding)>,
    pub results: Vec<(String, Binding)>,
    pub is_smooth: bool,
    pub tape_bytes: Option<u64>,
}

type Arrays = BTreeMap<String, Vec<Number>>;

impl Number {
    fn bits(self) -> u128 {
        match self {
            Number::Int(number) => (number as u64).into(),
            Number::Float(number) => number.to_bits().into(),
        }
    }

    fn with_bits(self, bits: u128) -> Number {
        match self {
            Number::Int(_) => Number::Int(bits as i64),
            Number::Float(_) => Number::Float(f64::from_bits(bits as u64)),
        }
    }

    fn real(self) -> f64 {
        match self {
            Number::Int(number) => number as f64,
            Number::Float(number) => number,
        }
    }
}

/// Further directions start as multiples of the first.
fn shadow_name(name: &str, direction: u32) -> String {
    format!("d{name}{}", "'".repeat(direction as usize))
}

fn compare(what: &str, got: f64, want: f64, tolerance: f64) -> Outcome {
    let is_close = got == want
        || (got - want).abs() <= tolerance * want.abs().max(1.0)
        || (got.is_nan() && want.is_nan());
    if is_close { Ok(()) } else { Err(format!("{what} is {got}, and not {want}")) }
}

impl Run {
    pub fn check(&self, program: &Program, test: &Test) -> Outcome {
        let start = self.arrays(test);
        let (primal, _) = self.execute(test, program, None, 0, &start)?;
        let other_mode = if test.request.mode == Mode::Forward { Mode::Reverse } else { Mode::Forward };
        let other = Request { mode: other_mode, is_split: false, ..test.request.clone() };
        for request in [&test.request, &other] {
            let derivative =
                passes::differentiate(program, request)?.0.map_err(|_| "the other mode is refused")?;
            let in_mode = |problem| format!("{:?} mode: {problem}\n{}", request.mode, derivative.program);
            let second_half = derivative.reversal().filter(|_| request.is_split);
            let (end, tape_bytes) = self
                .execute(test, &derivative.program, second_half, request.width, &start)
                .map_err(in_mode)?;
            self.compare_values(test, &primal, &end).map_err(in_mode)?;
            if self.is_smooth {
                self.compare_with_differences(test, program, request.mode, &start, &end).map_err(in_mode)?;
            }
            if request.mode == test.request.mode {
                self.compare_with_file(&end, tape_bytes).map_err(in_mode)?;
            }
        }
        Ok(())
    }

    fn binding(&self, name: &str) -> Option<&Binding> {
        self.inputs.iter().find(|input| input.0 == name).map(|input| &input.1)
    }

    /// The array behind each parameter that has this activity.
    fn arrays_of<'r>(
        &'r self,
        test: &'r Test,
        wanted: fn(Activity) -> bool,
    ) -> impl Iterator<Item = &'r str> {
        let parameters = test.parameters.iter().zip(&test.request.parameters);
        parameters.filter(move |(_, parameter)| wanted(parameter.activity)).map(|(name, _)| {
            match self.binding(name) {
                Some(Binding::Alias(other)) => &**other,
                _ => &**name,
            }
        })
    }

    fn active_arrays<'r>(&'r self, test: &'r Test) -> impl Iterator<Item = &'r str> {
        self.arrays_of(test, |activity| activity != Activity::Constant)
    }

    fn arrays(&self, test: &Test) -> Arrays {
        let mut arrays = Arrays::new();
        for (name, binding) in &self.inputs {
            if let Binding::Array(numbers) = binding {
                arrays.insert(name.clone(), numbers.clone());
            }
        }
        for name in self.active_arrays(test) {
            let zeros = arrays[name].iter().map(|number| number.with_bits(0)).collect();
            let first = arrays.entry(shadow_name(name, 0)).or_insert(zeros).clone();
            for direction in 1..test.request.width {
                let multiple = |number: &Number| Number::Float(number.real() * f64::from(direction + 1));
                arrays.insert(shadow_name(name, direction), first.iter().map(multiple).collect());
            }
        }
        arrays
    }

    /// Returns the arrays as the program leaves them, and the most bytes on the tape.
    fn execute(
        &self,
        test: &Test,
        program: &Program,
        second_half: Option<FunctionId>,
        width: u32,
        arrays: &Arrays,
    ) -> Outcome<(Arrays, u64)> {
        let mut interpreter = Interpreter::new(program);
        let mut addresses = BTreeMap::new();
        for (name, numbers) in arrays {
            let address = interpreter.memory.allocate(8 * numbers.len() as u64, false);
            for (at, number) in (address..).step_by(8).zip(numbers) {
                interpreter.memory.store(at, &Type::WORD, &[number.bits()])?;
            }
            addresses.insert(name.clone(), address);
        }
        let pointer = |name: &str| addresses.get(name).map(|&address| Datum::from([address.into()]));
        let mut arguments = Vec::new();
        for name in &test.parameters {
            let argument = match self.binding(name) {
                Some(Binding::Scalar(number)) => Some(Datum::from([number.bits()])),
                Some(Binding::Alias(other)) => pointer(other),
                _ => pointer(name),
            };
            arguments.push(argument.ok_or(format!("`{name}` has no value"))?);
        }
        for direction in 0..width {
            arguments
                .extend(self.active_arrays(test).filter_map(|name| pointer(&shadow_name(name, direction))));
        }

        let blocks = interpreter.memory.live_blocks();
        interpreter.call(Program::root(), arguments)?;
        if let Some(second_half) = second_half {
            interpreter.call(second_half, Vec::new())?;
            interpreter.end_request()?;
        }
        if interpreter.memory.live_blocks() != blocks {
            return Err("a block has leaked".to_owned());
        }
        let mut end = arrays.clone();
        for (name, numbers) in &mut end {
            for (at, number) in (addresses[name]..).step_by(8).zip(numbers) {
                *number = number.with_bits(interpreter.memory.load(at, &Type::WORD)?[0]);
            }
        }
        Ok((end, interpreter.tape_bytes()))
    }

    /// A derivative leaves the primal's memory as the function does, unless the caller has no use for that.
    fn compare_values(&self, test: &Test, primal: &Arrays, end: &Arrays) -> Outcome {
        for name in self.arrays_of(test, |activity| activity != Activity::ShadowOnly) {
            let pairs = end.get(name).into_iter().flatten().zip(primal.get(name).into_iter().flatten());
            for (index, (got, want)) in pairs.enumerate() {
                compare(&format!("{name}[{index}]"), got.real(), want.real(), 0.0)?;
            }
        }
        Ok(())
    }

    fn compare_with_differences(
        &self,
        test: &Test,
        program: &Program,
        mode: Mode,
        start: &Arrays,
        end: &Arrays,
    ) -> Outcome {
        let mut cells: Vec<(&str, usize)> = Vec::new();
        for name in self.active_arrays(test) {
            let floats =
                start[name].iter().enumerate().filter(|(_, number)| matches!(number, Number::Float(_)));
            cells.extend(floats.map(|(index, _)| (name, index)));
        }
        cells.sort_unstable();
        cells.dedup();
        // The row of each input has the slopes of all outputs.
        let mut slopes: Vec<Vec<f64>> = Vec::new();
        for &(name, index) in &cells {
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut moved = start.clone();
                moved.get_mut(name).expect("it is an array")[index] =
                    Number::Float(start[name][index].real() + step);
                self.execute(test, program, None, 0, &moved)
            });
            let (above, below) = (above?.0, below?.0);
            let slope = |&(name, index): &(&str, usize)| {
                (above[name][index].real() - below[name][index].real()) / (2.0 * STEP)
            };
            slopes.push(cells.iter().map(slope).collect());
        }
        for direction in 0..test.request.width {
            let shadow = |arrays: &Arrays, (name, index): (&str, usize)| {
                arrays[&shadow_name(name, direction)][index].real()
            };
            for (own, &cell) in cells.iter().enumerate() {
                let slope = |other: usize| {
                    if mode == Mode::Forward { slopes[other][own] } else { slopes[own][other] }
                };
                let want = (0..cells.len()).map(|other| slope(other) * shadow(start, cells[other])).sum();
                let what = format!("against differences, {}[{}]", shadow_name(cell.0, direction), cell.1);
                compare(&what, shadow(end, cell), want, AGAINST_DIFFERENCES)?;
            }
        }
        Ok(())
    }

    fn compare_with_file(&self, end: &Arrays, tape_bytes: u64) -> Outcome {
        for (name, binding) in &self.results {
            let (Binding::Array(wanted), Some(got)) = (binding, end.get(name)) else {
                return Err(format!("`{name}` is no array"));
            };
            compare(&format!("the length of {name}"), got.len() as f64, wanted.len() as f64, 0.0)?;
            for (index, (got, want)) in got.iter().zip(wanted).enumerate() {
                compare(&format!("{name}[{index}]"), got.real(), want.real(), AGAINST_THE_FILE)?;
            }
        }
        match self.tape_bytes {
            Some(wanted) => compare("the tape's size", tape_bytes as f64, wanted as f64, 0.0),
            None => Ok(()),
        }
    }
}
