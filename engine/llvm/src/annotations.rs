//! What users say about their functions and globals, through globals with special names.

use crate::binding::{Module, Value};
use enzyme_cc_engine::library::{Behaviour, behaviour_of};
use rustc_hash::FxHashSet;

const CUSTOM_RULES: [&str; 4] = [
    "__enzyme_register_gradient",
    "__enzyme_register_derivative",
    "__enzyme_register_splitderivative",
    "__enzyme_function_like",
];

#[derive(Default)]
pub struct Annotations {
    all_globals_inactive: bool,
    pub inactive: FxHashSet<Value>,
    /// Their bodies must not be differentiated in place of their rules.
    pub with_custom_rule: FxHashSet<Value>,
}

impl Annotations {
    pub fn read(module: Module, all_globals_inactive: bool) -> Annotations {
        let mut annotations = Annotations { all_globals_inactive, ..Annotations::default() };
        for variable in module.variables() {
            let (name, Some(content)) = (variable.name(), variable.initializer()) else { continue };
            if name.contains("__enzyme_inactivefn") || name.contains("__enzyme_inactive_global") {
                annotations.inactive.extend(named_in(content));
            } else if CUSTOM_RULES.iter().any(|rule| name.contains(rule)) {
                annotations.with_custom_rule.extend(named_in(content).first());
            }
        }
        annotations
    }

    pub fn is_inactive_variable(&self, value: Value) -> bool {
        value.is_variable() && (self.all_globals_inactive || self.inactive.contains(&value))
    }

    pub fn is_opaque(&self, function: Value) -> bool {
        self.inactive.contains(&function) || self.with_custom_rule.contains(&function)
    }
}

/// Removes the calls that state types. They are for the engine alone, and have no definition.
pub fn erase_type_statements(module: Module) {
    let states_type = |function: &Value| {
        function.is_declaration() && matches!(behaviour_of(&function.name()), Some(Behaviour::Declare(_)))
    };
    let calls = module.functions().filter(states_type).flat_map(Value::users).filter(|user| user.is_call());
    calls.collect::<Vec<_>>().into_iter().for_each(Value::discard_call);
}

/// The globals that a constant names, in order.
pub fn named_in(constant: Value) -> Vec<Value> {
    match constant {
        _ if constant.is_alias() => named_in(constant.aliasee()),
        _ if constant.is_global() => vec![constant],
        _ if constant.is_constant() => constant.operands().flat_map(named_in).collect(),
        _ => Vec::new(),
    }
}
