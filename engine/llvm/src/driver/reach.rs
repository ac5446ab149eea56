//! The functions that a request may lead to.

use crate::binding::Value;
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::Entry;
use crate::inspect::trace::{closure, named_in, source_of};
use enzyme_cc_ad::request::Mode;
use rustc_hash::FxHashSet;

/// A function brings its rules with it.
pub fn functions_named(operands: impl Iterator<Item = Value>, annotations: &Annotations) -> Vec<Value> {
    let named =
        operands.filter(|operand| operand.is_constant() && operand.ty().is_pointer()).flat_map(named_in);
    let with_rules = |function: Value| {
        let rules = [Mode::Forward, Mode::Reverse]
            .into_iter()
            .filter_map(move |mode| annotations.rules.get(&(function, mode)));
        rules.flat_map(|rule| rule.functions()).chain([function])
    };
    named.filter(|global| global.is_function()).flat_map(with_rules).collect()
}

pub fn reached_by(requests: &[(Value, Entry)], annotations: &Annotations) -> FxHashSet<Value> {
    let operands = requests.iter().flat_map(|request| request.0.arguments()).map(source_of);
    reached_from(functions_named(operands, annotations), annotations)
}

pub fn reached_from(functions: Vec<Value>, annotations: &Annotations) -> FxHashSet<Value> {
    closure(functions, |function| {
        functions_named(function.instructions().flat_map(Value::operands), annotations)
    })
}
