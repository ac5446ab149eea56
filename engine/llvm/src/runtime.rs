//! Links the runtime into the user's module, and takes out what stays unused once all requests are served.
//!
//! Linking makes every routine internal, so a module exports none of them, and the derivatives of two objects never meet
//! each other's copies. [`Runtime::finish`] never removes a global that the module had before.

use crate::binding::{Builder, Linkage, Module, Opcode, Value};
use enzyme_cc_ad::rules::Math;
use enzyme_cc_runtime::{AMD, CORE, MPI, NVIDIA, Role};
use rustc_hash::FxHashSet;

pub use enzyme_cc_runtime::abi::PREFIX;

/// The attribute of the routines on tags that are not inlined on their own account, and of such functions that they call.
pub const ON_TAGS: &str = "enzyme.on_tags";

/// The attribute of the functions of a derivative.
pub const DERIVED: &str = "enzyme.derived";

/// The attribute of a call through a pointer that only leads to functions of the runtime's.
pub const CALLS_OWN: &str = "enzyme.own_target";

pub struct Runtime {
    module: Module,
    /// The names of the globals that the module had before. Any other may be removed if it stays unused.
    original: FxHashSet<String>,
}

impl Runtime {
    /// Links the bundle that every module needs, and the `extras`. Fails if the module is for another architecture.
    pub fn link(module: Module, extras: Vec<&[u8]>) -> Option<Runtime> {
        let globals = || module.functions().chain(module.variables());
        let original = globals().map(|global| global.name().into_owned()).collect();
        let first = if module.is_amd() {
            AMD
        } else if module.is_device() {
            NVIDIA
        } else {
            CORE
        };
        if !module.link_runtime(first) {
            return None;
        }
        module.use_flat_memory();
        for bundle in extras {
            let before: FxHashSet<Value> = module.functions().filter(|it| !it.is_declaration()).collect();
            module.link_runtime(bundle);
            let is_of_hooks =
                |it: &Value| !before.contains(it) || it.name().strip_prefix(PREFIX) == Some("retrace");
            let calls =
                module.functions().filter(|it| bundle == MPI && is_of_hooks(it)).flat_map(Value::calls);
            calls
                .filter(|call| !call.callee().is_global())
                .for_each(|call| call.attributes().set_string(CALLS_OWN, ""));
        }
        for function in module
            .functions()
            .filter(|function| function.name().starts_with(PREFIX) && !function.is_declaration())
        {
            function.set_linkage(Linkage::LLVMInternalLinkage);
        }
        mark_tag_routines(module);
        Some(Runtime { module, original })
    }

    /// Whether the module had this global before the runtime was linked.
    pub fn program_has(&self, name: &str) -> bool {
        self.original.contains(name)
    }

    pub fn routine(&self, name: &str) -> Value {
        self.module
            .function(&format!("{PREFIX}{name}"))
            .unwrap_or_else(|| panic!("there is no routine `{name}` in the runtime"))
    }

    /// Calls a mark: a row of the rule table that has no definition, and stays a call until `finish` expands it.
    pub fn call_mark(&self, builder: &Builder, row: Math, operands: &[Value]) -> Value {
        let ty = operands[0].ty();
        let name = format!("{PREFIX}{}.{}", row.rule().name, ty.zero().print());
        let mark = self.module.function(&name).unwrap_or_else(|| {
            let mark = self.module.add_function(
                &name,
                ty.function(&vec![ty; operands.len()]),
                Linkage::LLVMExternalLinkage,
            );
            mark.attributes().add(&["memory", "nounwind", "willreturn", "speculatable"]);
            mark
        });
        builder.call(mark, operands)
    }

    /// Puts ordinary code in place of the calls that only the engine understands.
    fn expand_marks(&self) {
        let calls_of = |name: &str| -> Vec<Value> {
            let start = format!("{PREFIX}{name}");
            self.module
                .functions()
                .filter(|mark| mark.name().starts_with(&start))
                .flat_map(Value::users)
                .collect()
        };
        for (name, guards_both) in [("guarded_product", false), ("strong_product", true)] {
            for call in calls_of(name) {
                let (builder, derivative, factor) =
                    (Builder::before(self.module, call), call.operand(0), call.operand(1));
                let left =
                    if guards_both { zero_where_zero(&builder, derivative, factor) } else { derivative };
                let right = zero_where_zero(&builder, factor, derivative);
                call.replace_with(builder.binary(Opcode::LLVMFMul, left, right).relaxed());
                call.erase_call();
            }
        }
        for call in calls_of("attach") {
            call.replace_with(Builder::before(self.module, call).freeze(call.operand(0)));
            call.erase_call();
        }
        for call in ["detach", "rounded", "fortran_multiple"].into_iter().flat_map(calls_of) {
            call.replace_with(call.operand(0));
            call.erase_call();
        }
    }

    /// Expands the marks, lets LLVM inline the shuffles and barriers, and removes what has been added and stays unused.
    pub fn finish(self) {
        self.expand_marks();
        for exchange in self
            .module
            .functions()
            .filter(|it| matches!(Role::of(&it.name()), Some(Role::Exchange(_) | Role::Barrier)))
        {
            exchange.attributes().remove(&["noinline"]);
            exchange.attributes().add(&["alwaysinline"]);
        }
        self.remove_unused();
    }

    /// Marks and sweeps the globals that have been added to the module, except the definitions that it exports.
    fn remove_unused(&self) {
        let is_ours = |global: &Value| {
            let is_exported = global.linkage() == Linkage::LLVMExternalLinkage && !global.is_declaration();
            !is_exported
                && !matches!(&*global.name(), "" | "llvm.compiler.used")
                && !self.original.contains(&*global.name())
        };
        let mut ours: Vec<Value> =
            self.module.functions().chain(self.module.variables()).filter(is_ours).collect();
        let mut live: FxHashSet<Value> = FxHashSet::default();
        let candidates: FxHashSet<Value> = ours.iter().copied().collect();
        let is_used_outside = |global: &Value| {
            global.drop_dead_constant_users();
            global
                .users()
                .iter()
                .any(|user| !user.is_instruction() || !candidates.contains(&user.block().function()))
        };
        let mut pending: Vec<Value> = ours.iter().copied().filter(is_used_outside).collect();
        while let Some(global) = pending.pop() {
            if live.insert(global) && global.is_function() {
                pending.extend(
                    global.instructions().flat_map(Value::operands).filter(|used| candidates.contains(used)),
                );
            }
        }
        ours.retain(|global| !live.contains(global));
        // Dead functions may call each other, so all lose their bodies first.
        for function in ours.iter().filter(|global| global.is_function()) {
            function.delete_body();
        }
        for global in ours {
            global.delete();
        }
        // A constant expression keeps a variable alive until the function that holds it has gone.
        for variable in
            self.module.variables().filter(|variable| candidates.contains(variable)).collect::<Vec<_>>()
        {
            variable.drop_dead_constant_users();
            if !variable.is_used() {
                variable.delete();
            }
        }
    }
}

/// Gives [`ON_TAGS`] to the functions that are not inlined, among the routines on tags and all that they call.
fn mark_tag_routines(module: Module) {
    let is_routine = |it: &Value| Role::of(&it.name()) == Some(Role::OnTags);
    let mut pending: Vec<Value> = module.functions().filter(is_routine).collect();
    let mut seen: FxHashSet<Value> = pending.iter().copied().collect();
    while let Some(function) = pending.pop() {
        // `fail` is left out, since derivatives without tags call it too.
        if function.attributes().has("noinline") && !function.attributes().has("noreturn") {
            function.attributes().set_string(ON_TAGS, "");
        }
        let callees = function.calls().into_iter().filter_map(Value::called_function);
        pending.extend(callees.filter(|&callee| !callee.is_declaration() && seen.insert(callee)));
    }
}

/// Guarding a factor rather than the product lets the product fuse with the sum that follows.
fn zero_where_zero(builder: &Builder, factor: Value, other: Value) -> Value {
    let zero = factor.ty().zero();
    builder.select(
        builder.compare_floats(crate::binding::RealPredicate::LLVMRealOEQ, other, zero),
        zero,
        factor,
    )
}
