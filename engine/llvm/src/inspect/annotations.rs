//! What users say about their functions and globals: through globals with special names, through
//! attributes, and in their settings.

use crate::binding::{Builder, Module, Opcode, Type, Value};
use crate::effects::behaviour_of;
use crate::inspect::names::{bare_name, demangle};
use crate::inspect::trace::{named_in, text_of};
use enzyme_cc_ad::ir::external::{Behaviour, Release};
use enzyme_cc_ad::request::Mode;
use enzyme_cc_protocol::FileSettings;
use rustc_hash::{FxHashMap, FxHashSet};
use wildmatch::WildMatch;

/// Where clang lists `annotate` attributes.
pub const ATTRIBUTES: &str = "llvm.global.annotations";
/// The attribute of a single call through which no derivative flows.
pub const INACTIVE_CALL: &str = "enzyme.inactive";

/// Hints that change nothing here.
const IGNORED: [&str; 2] = ["enzyme_nofree", "enzyme_shouldrecompute"];

#[derive(Clone, Copy)]
pub enum Rule {
    Forward(Value),
    Reverse { augmented: Value, gradient: Value },
}

impl Rule {
    pub fn functions(self) -> Vec<Value> {
        match self {
            Rule::Forward(tangent) => vec![tangent],
            Rule::Reverse { augmented, gradient } => vec![augmented, gradient],
        }
    }
}

#[derive(Clone, Default)]
pub struct Annotations {
    all_globals_inactive: bool,
    pub inactive: FxHashSet<Value>,
    pub rules: FxHashMap<(Value, Mode), Rule>,
    /// How the settings mark each function's main loop.
    pub loops: FxHashMap<Value, LoopSetting>,
    /// The functions whose calls add into a sparse result, in any order.
    pub accumulators: FxHashSet<Value>,
    pub with_split_rules: Vec<Value>,
    /// The name of the library function whose rule each has.
    pub like: FxHashMap<Value, String>,
    /// The variables whose shadows the program names, each with its shadow.
    pub shadows: Vec<[Value; 2]>,
    /// Allocators, and their deallocators.
    pub behaviours: FxHashMap<Value, Behaviour>,
    /// Registrations that cannot be read, each with what it should hold.
    pub malformed: Vec<(String, &'static str)>,
}

#[derive(Clone, Copy)]
pub enum LoopSetting {
    Snapshots(u32),
    Bytes(u64),
    Tolerance(f64),
}

impl Annotations {
    pub fn read(module: Module, settings: &FileSettings) -> Annotations {
        let mut annotations =
            Annotations { all_globals_inactive: settings.globals_inactive, ..Annotations::default() };
        annotations.inactive.extend(matching(module.functions(), &settings.inactive_functions));
        annotations.inactive.extend(matching(module.variables(), &settings.inactive_globals));
        let counts = settings.checkpoints.iter().map(|(name, count)| (name, LoopSetting::Snapshots(*count)));
        let budgets =
            settings.checkpoint_budgets.iter().map(|(name, bytes)| (name, LoopSetting::Bytes(*bytes)));
        let tolerances = settings
            .steady_states
            .iter()
            .map(|(name, bits)| (name, LoopSetting::Tolerance(f64::from_bits(*bits))));
        for (pattern, setting) in counts.chain(budgets).chain(tolerances) {
            let functions = matching(module.functions(), std::slice::from_ref(pattern));
            annotations.loops.extend(functions.into_iter().map(|function| (function, setting)));
        }
        for variable in module.variables() {
            let (name, Some(content)) = (variable.name(), variable.initializer()) else { continue };
            if name == ATTRIBUTES {
                for entry in content.operands() {
                    annotations.add_attribute(entry);
                }
            } else if name.contains("__enzyme_")
                && let Err(expected) = annotations.add_global(&name, content)
            {
                annotations.malformed.push((demangle(&name), expected));
            }
        }
        annotations
    }

    /// An entry holds the global, the attribute's name, a file, a line, and the arguments.
    fn add_attribute(&mut self, entry: Value) -> Option<()> {
        let subject = *named_in(entry.operands().next()?).first()?;
        let arguments = || named_in(entry.operand(4)).first()?.initializer();
        match &*text_of(entry.operand(1))? {
            "enzyme_inactive" | "enzyme_inactive_noblock" => {
                self.inactive.insert(subject);
            }
            "enzyme_sparse_accumulate" => {
                self.accumulators.insert(subject);
            }
            "enzyme_function_like" => self.add_like(subject, text_of(arguments()?)?),
            "enzyme_shadow" => {
                // A variable that the file does not define is named by one that the plugin adds.
                let is_stand_in = subject.name().contains("__enzyme_");
                let variable = if is_stand_in { subject.initializer()? } else { subject };
                let pair = [variable, *named_in(arguments()?).first()?];
                if !self.shadows.contains(&pair) {
                    self.shadows.push(pair);
                }
            }
            name if name.starts_with("enzyme_") && !IGNORED.contains(&name) => {
                self.malformed.push((name.to_owned(), "one of the annotations that docs/modes.md lists"));
            }
            _ => {}
        }
        Some(())
    }

    fn add_like(&mut self, function: Value, name: String) {
        let parameters = if function.is_function() { function.value_type().parameters() } else { Vec::new() };
        // A deallocator may be called later, with two more words.
        let is_word = |ty: &Type| ty.is_integer() || ty.is_pointer();
        let fits = |behaviour: &Behaviour| match behaviour {
            Behaviour::Free(_) => {
                matches!(&parameters[..], [block, rest @ ..] if block.is_pointer() && rest.len() <= 2 && rest.iter().all(is_word))
            }
            Behaviour::Allocate { size, .. } => {
                size.iter().all(|&index| parameters.get(index as usize).is_some_and(|ty| ty.is_integer()))
            }
            _ => false,
        };
        match behaviour_of(&name).filter(fits) {
            Some(behaviour) => {
                self.behaviours.insert(function, behaviour);
            }
            None => {
                self.like.insert(function, name);
            }
        }
    }

    /// Reads a global whose name holds `__enzyme_`. An error says what it should hold.
    fn add_global(&mut self, name: &str, content: Value) -> Result<(), &'static str> {
        let named = named_in(content);
        let functions: Vec<Value> = named.iter().copied().filter(|global| global.is_function()).collect();
        let is = |kind: &str| name.contains(&format!("__enzyme_{kind}"));
        if is("inactivefn") || is("inactive_global") {
            self.inactive.extend(named);
        } else if is("register_gradient") {
            let [function, augmented, gradient] = functions[..] else {
                return Err("the function, its augmented form, and its reverse");
            };
            self.rules.insert((function, Mode::Reverse), Rule::Reverse { augmented, gradient });
        } else if is("register_derivative") {
            let [function, tangent] = functions[..] else { return Err("the function and its derivative") };
            self.rules.insert((function, Mode::Forward), Rule::Forward(tangent));
        } else if is("register_splitderivative") {
            self.with_split_rules.extend(functions.first());
        } else if is("function_like") {
            let (function, name) =
                functions.first().zip(text_of(content)).ok_or("the function, and a name from math.h")?;
            self.add_like(*function, name);
        } else if is("allocation_like")
            && let [allocator, deallocator] = functions[..]
        {
            self.add_allocator(allocator, deallocator, content)?;
        }
        Ok(())
    }

    fn add_allocator(
        &mut self,
        allocator: Value,
        deallocator: Value,
        content: Value,
    ) -> Result<(), &'static str> {
        let size = content
            .aggregate_element(1)
            .ok_or("the allocator, the index of its size, indices, and the deallocator")?;
        let size = if size.is_zero() { Some(0) } else { size.operands().next().and_then(Value::as_int) };
        // The engine frees through the first argument. Other pairs are taken by their bodies.
        let frees_first_argument = text_of(content).is_some_and(|indices| indices.trim() == "-1");
        if frees_first_argument && let Some(size) = size {
            self.behaviours.insert(
                allocator,
                Behaviour::Allocate { size: vec![size as u32], align: None, zeroed: false },
            );
            self.behaviours.insert(deallocator, Behaviour::Free(Release::Now));
        }
        Ok(())
    }

    /// Whether the user has marked this call, or its callee.
    pub fn is_inactive_call(&self, call: Value) -> bool {
        call.attributes().string(INACTIVE_CALL).is_some()
            || call.called_function().is_some_and(|callee| self.inactive.contains(&callee))
    }

    pub fn is_inactive_variable(&self, value: Value) -> bool {
        value.is_variable() && (self.all_globals_inactive || self.inactive.contains(&value))
    }

    /// The globals whose meaning to a derivative the user has changed.
    pub fn subjects(&self) -> impl Iterator<Item = Value> {
        let with_rules = self.rules.keys().map(|key| &key.0);
        let with_shadows = self.shadows.iter().map(|pair| &pair[0]);
        self.inactive
            .iter()
            .chain(with_rules)
            .chain(self.like.keys())
            .chain(self.behaviours.keys())
            .chain(with_shadows)
            .copied()
    }

    /// Whether its body must not simply be inlined.
    pub fn is_opaque(&self, function: Value) -> bool {
        self.subjects().any(|subject| subject == function)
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

/// Removes the calls that only the engine reads, and have no definition: those that state types, the
/// marks, and `__enzyme_iter`.
pub fn erase_statements(module: Module) {
    for (function, call) in calls_of_declared(module, "__enzyme_") {
        match behaviour_of(&function.name()) {
            Some(Behaviour::Mark(mark)) if mark.marks_loop() => call.discard_call(),
            Some(Behaviour::Declare(_)) => call.discard_call(),
            Some(Behaviour::Arithmetic | Behaviour::Mark(_))
                if call.arguments().next().is_some_and(|count| count.ty() == call.ty()) =>
            {
                call.replace_with(call.operand(0));
                call.erase_call();
            }
            _ => {}
        }
    }
}

fn calls_of_declared(module: Module, name: &str) -> Vec<(Value, Value)> {
    let declared =
        module.functions().filter(|function| function.name().contains(name) && function.is_declaration());
    let calls = |function: Value| {
        function.users().into_iter().filter(|user| user.is_call()).map(move |call| (function, call))
    };
    declared.flat_map(calls).collect()
}

/// `__enzyme_call_inactive(f, arguments...)` becomes a marked call of `f`, where the types allow.
pub fn direct_inactive_calls(module: Module) {
    for (_, call) in calls_of_declared(module, "__enzyme_call_inactive") {
        let operands: Vec<Value> = call.arguments().collect();
        let Some((&callee, arguments)) = operands.split_first().filter(|_| call.is(Opcode::LLVMCall)) else {
            continue;
        };
        let builder = Builder::before(module, call);
        let wanted = if callee.is_function() { callee.value_type().parameters() } else { Vec::new() };
        let demoted = |(index, &argument): (usize, &Value)| match wanted.get(index) {
            Some(&ty) if ty.is_float() && argument.ty().is_float() => builder.float_cast(argument, ty),
            _ => argument,
        };
        let arguments: Vec<Value> = arguments.iter().enumerate().map(demoted).collect();
        let direct = builder.call_as(
            call.ty().function(&arguments.iter().map(|value| value.ty()).collect::<Vec<_>>()),
            callee,
            &arguments,
        );
        direct.attributes().set_string(INACTIVE_CALL, "");
        call.erase_in_favour_of(direct);
    }
}
