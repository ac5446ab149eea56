//! Matches the signature of a user's rule with that of its function.

use super::maker::{Adapter, Maker, Slot};
use crate::binding::{Type, Value};
use crate::diagnose::report::Problem;
use crate::inspect::names::demangle;
use crate::inspect::parameters::parameters;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::request::Mode;

/// The ways in which rules differ in what they take.
#[derive(Clone, Copy)]
pub struct Convention {
    integers_have_shadows: bool,
    /// Each register of a struct is followed by its own shadow.
    splits_structs: bool,
}

/// As C would spell it.
pub fn spell(ty: Type) -> String {
    if ty.is_pointer() {
        return "void *".into();
    }
    let text = ty.print();
    match &*text {
        "i32" => "int".into(),
        "i64" => "long".into(),
        "x86_fp80" => "long double".into(),
        _ => text,
    }
}

/// Those of a user's function, less the address of its result unless that is one of the slots.
pub fn declared_parameters(rule: Value, has_own_result: bool) -> Vec<Type> {
    rule.value_type().parameters().split_off(usize::from(has_own_result && rule.result_in_memory().is_some()))
}

impl Maker {
    /// What the user's functions take for the arguments, from the registers that `read` gives for each
    /// slot: its own, or its shadow's.
    fn arguments<T: Copy>(&self, convention: Convention, read: impl Fn(usize, bool) -> Vec<T>) -> Vec<T> {
        let of_slot = |(index, slot): (usize, &Slot)| {
            let is_integer = slot.floats.is_empty() && !slot.has_pointers;
            let has_shadow = slot.has_pointers
                || if is_integer { convention.integers_have_shadows } else { self.mode == Mode::Forward };
            let (own, shadow) =
                (read(index, false), if has_shadow { read(index, !is_integer) } else { Vec::new() });
            if convention.splits_structs && has_shadow {
                own.into_iter().zip(shadow).flat_map(<[T; 2]>::from).collect()
            } else {
                [own, shadow].concat()
            }
        };
        self.slots.iter().enumerate().flat_map(of_slot).collect()
    }

    pub fn argument_types(&self, convention: Convention) -> Vec<Type> {
        self.arguments(convention, |index, _| {
            self.slots[index].parameter.registers.iter().map(|register| register.ty).collect()
        })
    }

    /// For each argument, the slot whose primal it is, if that is a plain pointer.
    pub fn primal_pointers(&self, convention: Convention) -> Vec<Option<usize>> {
        self.arguments(convention, |index, is_shadow| {
            let slot = &self.slots[index];
            let is_pointer =
                !is_shadow && !slot.is_boxed && slot.has_pointers && !slot.parameter.is_in_memory;
            vec![is_pointer.then_some(index); slot.parameter.registers.len()]
        })
    }

    pub fn argument_values(&self, convention: Convention, adapter: &Adapter) -> Vec<Value> {
        self.arguments(convention, |index, is_shadow| {
            let passed = adapter.shadows[index].filter(|_| is_shadow).unwrap_or(adapter.primals[index]);
            self.slots[index].registers(&adapter.builder, passed)
        })
    }

    /// The convention by which a user's function takes exactly the arguments.
    pub fn convention(&self, rule: Value, expected_result: &str) -> Result<Convention, Problem> {
        let splits_structs =
            parameters(self.module, rule, true).iter().all(|parameter| parameter.registers.len() == 1);
        let conventions =
            [false, true].map(|integers_have_shadows| Convention { integers_have_shadows, splits_structs });
        let declared =
            declared_parameters(rule, self.result.is_some() || self.function.result_in_memory().is_none());
        let fitting = conventions.into_iter().find(|&convention| self.argument_types(convention) == declared);
        fitting.ok_or_else(|| self.mismatch(rule, expected_result, self.argument_types(conventions[0])))
    }

    pub fn mismatch(&self, rule: Value, result: &str, parameters: Vec<Type>) -> Problem {
        let [rule, function] = [rule, self.function].map(|function| demangle(&function.name()));
        let parameters: Vec<String> = parameters.into_iter().map(spell).collect();
        Problem::new(
            Code::Registration,
            format!("the rule `{rule}` for `{function}` has the wrong signature"),
            format!("expected `{result} ({})`", parameters.join(", ")),
        )
    }

    pub fn spelled_result(&self) -> Option<String> {
        self.result.as_ref().map(|result| spell(result.parameter.ty))
    }
}
