//! What users say about their functions and globals, through globals with special names.

use crate::binding::{Module, Value, demangle};
use enzyme_cc_engine::library::{Behaviour, behaviour_of};
use enzyme_cc_protocol::FileSettings;
use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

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
    pub fn read(module: Module, settings: &FileSettings) -> Annotations {
        let mut annotations =
            Annotations { all_globals_inactive: settings.globals_inactive, ..Annotations::default() };
        annotations.inactive.extend(matching(module.functions(), &settings.inactive_functions));
        annotations.inactive.extend(matching(module.variables(), &settings.inactive_globals));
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

    pub fn subjects(&self) -> impl Iterator<Item = Value> {
        self.inactive.iter().chain(&self.with_custom_rule).copied()
    }

    pub fn is_opaque(&self, function: Value) -> bool {
        self.inactive.contains(&function) || self.with_custom_rule.contains(&function)
    }
}

/// The globals whose symbols or source names match a pattern. A function's name is also tried without
/// its parameters and template arguments.
fn matching(globals: impl Iterator<Item = Value>, patterns: &[String]) -> Vec<Value> {
    let patterns: Vec<WildMatch> = patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
    let matches = |global: &Value| {
        let (symbol, name) = (global.name(), demangle(&global.name()).replace("(anonymous namespace)::", ""));
        let names = [&*symbol, &name, &bare_name(&name)];
        !symbol.starts_with("llvm.")
            && patterns.iter().any(|pattern| names.iter().any(|name| pattern.matches(name)))
    };
    if patterns.is_empty() { Vec::new() } else { globals.filter(matches).collect() }
}

/// Turns `double ns::f<int>(int)` into `ns::f`.
fn bare_name(signature: &str) -> String {
    let mut depth = 0;
    let outside_brackets = |&letter: &char| {
        let was_outside = depth == 0;
        depth += i32::from(matches!(letter, '<' | '[')) - i32::from(matches!(letter, '>' | ']'));
        was_outside && depth == 0
    };
    let name: String =
        signature.chars().filter(outside_brackets).take_while(|&letter| letter != '(').collect();
    name.rsplit(' ').next().unwrap_or_default().to_owned()
}

/// Removes the calls that state types. They are for the engine alone, and have no definition.
pub fn erase_type_statements(module: Module) {
    let states_type = |function: &Value| {
        function.name().contains("__enzyme_")
            && function.is_declaration()
            && matches!(behaviour_of(&function.name()), Some(Behaviour::Declare(_)))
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
