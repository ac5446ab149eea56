//! Translates the calls by which Fortran makes requests and registers rules into the forms that C has for them.

use crate::binding::{Builder, Linkage, Module, Opcode, Value};
use crate::inspect::entries::requests;
use crate::inspect::trace::{named_in, object_of};
use enzyme_cc_ad::ir::FloatKind;

/// Fortran has no variables that hold procedures from the start, so a registration is a call, which need never run.
const REGISTRATIONS: [(&str, &str); 3] = [
    ("enzyme_register_gradient_", "__enzyme_register_gradient"),
    ("enzyme_register_derivative_", "__enzyme_register_derivative"),
    ("enzyme_inactive_", "__enzyme_inactivefn"),
];

/// The module's procedures that are entry points. A Fortran name cannot start with an underscore.
const ENTRIES: [&str; 4] = ["enzyme_autodiff_", "enzyme_fwddiff_", "enzyme_augmentfwd_", "enzyme_reverse_"];

fn calls_of(module: Module, name: &str) -> Vec<Value> {
    let declared = module.function(name).filter(|function| function.is_declaration());
    declared.into_iter().flat_map(Value::users).filter(|user| user.is(Opcode::LLVMCall)).collect()
}

pub fn rewrite(module: Module) {
    for call in calls_of(module, "enzyme_reverse_").into_iter().filter(|call| call.argument_count() > 1) {
        let last = call.argument_count() - 1;
        call.set_operand(last, Builder::before(module, call).load(module.pointer(0), call.operand(last)));
    }
    let is_entry = |it: &Value| {
        let name = it.name();
        let is_specific = |rest: &str| rest.starts_with(super::arguments::SPECIFIC);
        it.is_declaration()
            && ENTRIES
                .iter()
                .filter_map(|entry| name.strip_prefix(entry))
                .any(|rest| rest.is_empty() || is_specific(rest))
    };
    for function in module.functions().filter(is_entry).collect::<Vec<_>>() {
        if !ENTRIES.contains(&&*function.name()) {
            calls_of(module, &function.name())
                .into_iter()
                .for_each(|call| super::arguments::unwrap(module, call));
        }
        function.set_name(&format!("__{}", function.name()));
    }
    for (request, _) in requests(module) {
        pass_host_variables(module, request);
    }
    for (statement, name) in REGISTRATIONS {
        for call in calls_of(module, statement) {
            let named: Vec<Value> = call.arguments().flat_map(named_in).collect();
            let is_variable = named.first().is_some_and(|first| first.is_variable());
            let name = if is_variable { "__enzyme_inactive_global" } else { name };
            module
                .add_constant(name, module.constant_record(&named))
                .set_linkage(Linkage::LLVMInternalLinkage);
            call.discard_call();
        }
    }
    for call in
        calls_of(module, "enzyme_function_like_").into_iter().filter(|call| call.argument_count() == 2)
    {
        let marker = call.operand(1).name();
        let like = module.string(marker.strip_prefix("enzyme_math_").unwrap_or(&marker));
        let pair = module.constant_record(&[call.operand(0), like]);
        module.add_constant("__enzyme_function_like", pair).set_linkage(Linkage::LLVMInternalLinkage);
        call.discard_call();
    }
    let marks = [
        ("enzyme_checkpoint", module.int(32)),
        ("enzyme_checkpoint_within", module.int(64)),
        ("enzyme_steady_state", module.float(FloatKind::Double)),
    ];
    for (name, ty) in marks {
        for call in
            calls_of(module, &format!("{name}_")).into_iter().filter(|call| call.argument_count() == 1)
        {
            let builder = Builder::before(module, call);
            // The caller's variable or constant shows which kind it has chosen.
            let object = object_of(module, call.operand(0)).0;
            let given = if object.is(Opcode::LLVMAlloca) {
                Some(object.allocated_type())
            } else {
                object.is_variable().then(|| object.value_type())
            };
            let given =
                given.filter(|it| (it.is_float(), it.is_integer()) == (ty.is_float(), ty.is_integer()));
            let argument = builder.convert(builder.load(given.unwrap_or(ty), call.operand(0)), ty, true);
            builder.call(module.declare(&format!("__{name}"), module.void().function(&[ty])), &[argument]);
            call.erase();
        }
    }
}

/// Those of an internal procedure that is differentiated become one more argument, which is constant.
fn pass_host_variables(module: Module, request: Value) -> Option<()> {
    let pointer = request.arguments().next()?;
    let (procedure, host) = behind_trampoline(pointer)?;
    let marker = module
        .variable("enzyme_const")
        .unwrap_or_else(|| module.add_constant("enzyme_const", module.int(32).zero()));
    let operands: Vec<Value> =
        [procedure].into_iter().chain(request.arguments().skip(1)).chain([marker, host]).collect();
    let ty = request.ty().function(&operands.iter().map(|operand| operand.ty()).collect::<Vec<_>>());
    replace_call(request, Builder::before(module, request).call_as(ty, request.callee(), &operands), pointer);
    Some(())
}

/// An internal procedure that is passed goes through a trampoline, which adds the host's variables as a last
/// argument. Returns the procedure, and those.
pub(super) fn behind_trampoline(pointer: Value) -> Option<(Value, Value)> {
    let calls = |name: &str, call: &Value| call.called_function().is_some_and(|callee| callee.name() == name);
    let memory = Some(pointer).filter(|call| calls("llvm.adjust.trampoline", call))?.operand(0);
    let start = memory.users().into_iter().find(|user| calls("llvm.init.trampoline", user))?;
    Some((start.operand(1), start.operand(2)))
}

fn replace_call(old: Value, new: Value, trampoline: Value) {
    old.erase_in_favour_of(new);
    let memory = trampoline.operand(0);
    if !trampoline.is_used() {
        trampoline.erase();
        if let [start] = memory.users()[..] {
            start.erase();
        }
    }
}
