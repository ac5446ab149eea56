//! The functions that a request may lead to.
//!
//! This is reachability in the graph of names: a function leads to each function that it names, whether it calls that or
//! only takes its address.

use crate::binding::{Module, Value};
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::{Entry, Kind, subject_of};
use crate::inspect::trace::{callers, closure, named_in, source_of};
use crate::views;
use enzyme_cc_ad::request::Mode;
use rustc_hash::FxHashSet;

/// Sets of functions, by what may lead to them.
pub struct Reach {
    /// Some request reaches these, so their own requests are inner ones.
    pub differentiated: FxHashSet<Value>,
    /// A request in reverse mode reaches these.
    pub reversed: FxHashSet<Value>,
    /// An inner request reaches these.
    pub twice_differentiated: FxHashSet<Value>,
    /// A split request differentiates these in forward mode.
    pub replayed: FxHashSet<Value>,
    /// Those that make views, and all that they may call.
    pub viewing: FxHashSet<Value>,
    /// A parallel region may call these.
    pub in_teams: FxHashSet<Value>,
    /// These may be called through pointers, and lead to requests.
    requesting_targets: Vec<Value>,
}

impl Reach {
    /// `regions` are the bodies of the parallel regions.
    pub fn find(
        module: Module,
        requests: &[(Value, Entry)],
        regions: Vec<Value>,
        annotations: &Annotations,
    ) -> Reach {
        let differentiated = reached_by(requests, annotations);
        let mut inner = requests.to_vec();
        inner.retain(|(call, _)| differentiated.contains(&call.block().function()));
        let mut in_reverse_mode = requests.to_vec();
        in_reverse_mode
            .retain(|(_, entry)| !matches!(entry, Entry::Offered(kind) if kind.mode() == Mode::Forward));
        let forward_halves =
            requests.iter().filter(|(_, entry)| matches!(entry, Entry::Offered(Kind::ForwardHalf)));
        Reach {
            differentiated,
            reversed: reached_by(&in_reverse_mode, annotations),
            twice_differentiated: reached_by(&inner, annotations),
            replayed: forward_halves.filter_map(|&(call, _)| subject_of(call)).collect(),
            viewing: reached_from(views::makers(module), annotations),
            in_teams: reached_from(regions, annotations),
            requesting_targets: requesting_targets(requests),
        }
    }

    /// The functions with requests to serve that this one may call through pointers.
    pub fn called_through_pointers(&self, function: Value) -> Vec<Value> {
        let mut targets = self.requesting_targets.clone();
        let is_indirect = |call: &Value| call.called_function().is_none();
        targets.retain(|target| {
            function.calls().into_iter().filter(is_indirect).any(|it| it.called_type() == target.value_type())
        });
        targets
    }
}

/// These functions, and all that lead to them.
pub fn leading_to(functions: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
    closure(functions, callers)
}

fn requesting_targets(requests: &[(Value, Entry)]) -> Vec<Value> {
    let is_target =
        |function: &Value| function.users().iter().any(|user| user.called_function() != Some(*function));
    let mut targets: Vec<Value> = leading_to(requests.iter().map(|request| request.0.block().function()))
        .into_iter()
        .filter(is_target)
        .collect();
    targets.sort_by_key(|function| function.name());
    targets
}

/// The functions within these operands, each with the functions of its custom rules.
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

fn reached_from(functions: Vec<Value>, annotations: &Annotations) -> FxHashSet<Value> {
    closure(functions, |function| {
        functions_named(function.instructions().flat_map(Value::operands), annotations)
    })
}
