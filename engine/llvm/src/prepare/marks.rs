//! The marks of loops: `__enzyme_checkpoint`, `__enzyme_checkpoint_within` and `__enzyme_steady_state`.
//!
//! The user writes such a call in the loop's body, or names the function in the settings. The heaviest loop of such a
//! function is then taken for its main loop. A mark that lies in no loop is an error.
//!
//! Within a marked loop, a function with a custom rule needs a second way to be called: see [`with_primal_arm`].

use super::steady;
use crate::binding::{Builder, Loop, Module, PassManager, Value};
use crate::diagnose::report::Problem;
use crate::effects::mark_of;
use crate::inspect::annotations::{INACTIVE_CALL, LoopSetting};
use crate::inspect::names::demangle;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::ir::external::Mark;

/// How the user spells each mark, what it takes, and the setting that stands for it.
fn usage(mark: Mark) -> [&'static str; 3] {
    match mark {
        Mark::Steady => ["__enzyme_steady_state", "the tolerance", "steady-states"],
        Mark::Budget => ["__enzyme_checkpoint_within", "the number of bytes", "checkpoints"],
        _ => ["__enzyme_checkpoint", "the number of snapshots", "checkpoints"],
    }
}

fn problem(mark: Mark, message: String, remedy: String) -> Problem {
    Problem::new(if mark == Mark::Steady { Code::Steady } else { Code::Checkpoint }, message, remedy)
}

fn marks_in(function: Value) -> Vec<(Value, Mark)> {
    let with_mark =
        |call: Value| Some((call, mark_of(call.called_function()?).filter(|it| it.marks_loop())?));
    function.calls().into_iter().filter_map(with_mark).collect()
}

/// A call of a mark that touches none of the program's memory, and that no pass removes.
pub fn call_mark(
    module: Module,
    builder: &Builder,
    name: &str,
    result: crate::binding::Type,
    args: &[Value],
) -> Value {
    let types: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
    let call = builder.call(module.declare(&format!("{name}.own"), result.function(&types)), args);
    call.attributes().add(&["nounwind", "willreturn"]);
    call.attributes().touch_only_hidden_memory();
    call
}

/// On a function as the front end made it. `setting` is what the settings ask for its main loop.
pub fn prepare(
    module: Module,
    passes: &PassManager,
    function: Value,
    name: &str,
    setting: Option<LoopSetting>,
) -> Result<(), Problem> {
    if let Some(setting) = setting.filter(|_| marks_in(function).is_empty()) {
        mark_main_loop(module, function, name, setting)?;
    }
    for (call, mark) in marks_in(function) {
        let [spelling, argument, _] = usage(mark);
        let fits = |it: Value| if mark == Mark::Steady { it.ty().is_float() } else { it.ty().is_integer() };
        if call.argument_count() != 1 || !fits(call.operand(0)) {
            let message = format!("`{spelling}` is called with the wrong arguments");
            return Err(problem(mark, message, format!("pass it {argument}")));
        }
        if !function.blocks_in_loops().contains(&call.block()) {
            let message = format!("the `{spelling}` of `{}` is in no loop", demangle(name));
            return Err(problem(mark, message, "call it within the body of the loop".into()));
        }
        let builder = Builder::before(module, call);
        let argument = match mark {
            Mark::Steady => builder.float_cast(call.operand(0), module.float(FloatKind::Double)),
            _ => builder.int_cast(call.operand(0), module.int(64), true),
        };
        call_mark(module, &builder, spelling, module.void(), &[argument]);
        call.erase_call();
    }
    let is_steady = |&(_, mark): &(Value, Mark)| mark == Mark::Steady;
    if marks_in(function).iter().any(is_steady) {
        super::unions::keep_as_integers(module, function);
        passes.run(function, "sroa,lower-switch");
    }
    for (call, mark) in marks_in(function).into_iter().filter(is_steady) {
        if !steady::mark_tests(module, call) {
            let message = format!("no test ends the steady loop of `{}`", demangle(name));
            return Err(problem(mark, message, "test for convergence in the loop itself".into()));
        }
    }
    Ok(())
}

fn mark_main_loop(module: Module, function: Value, name: &str, setting: LoopSetting) -> Result<(), Problem> {
    let (mark, argument) = match setting {
        LoopSetting::Snapshots(count) => (Mark::Checkpoints, module.word(count.into())),
        LoopSetting::Bytes(bytes) => (Mark::Budget, module.word(bytes)),
        LoopSetting::Tolerance(tolerance) => (Mark::Steady, module.float(FloatKind::Double).real(tolerance)),
    };
    let [spelling, _, key] = usage(mark);
    let Some(main) = function.outermost_loops().into_iter().max_by_key(weight) else {
        let message = format!("the code of `{}` is in no loop", demangle(name));
        return Err(problem(mark, message, format!("name the function that holds the loop in `{key}`")));
    };
    // Each step must pass the mark of a steady loop. A header may be copied to before its loop, unless that is steady.
    let block = if mark == Mark::Steady { main.header } else { main.last_latch() };
    call_mark(module, &Builder::before(module, block.terminator()), spelling, module.void(), &[argument]);
    Ok(())
}

/// The size of a loop and of the functions that it calls.
fn weight(candidate: &Loop) -> usize {
    let size = |instruction: Value| {
        1 + instruction.called_function().map_or(0, |callee| callee.instructions().count())
    };
    candidate.blocks.iter().flat_map(|block| block.instructions()).map(size).sum()
}

/// A step that only advances must not call the forward half of a rule, since no reverse half would free what that
/// keeps. So this makes a function that then calls the original as an inactive one, and otherwise the rule's `stub`.
pub fn with_primal_arm(module: Module, original: Value, stub: Value) -> Value {
    let name = format!("{}.either", stub.name());
    let (function, builder) = Builder::function(module, &name, original.value_type(), stub);
    function.attributes().add(&["alwaysinline"]);
    let is_advancing = call_mark(module, &builder, "__enzyme_is_advancing", module.int(1), &[]);
    let arms = [(); 2].map(|()| function.add_block());
    builder.branch(is_advancing, arms[0], arms[1]);
    let arguments: Vec<Value> = function.parameters().collect();
    for (arm, callee) in arms.into_iter().zip([original, stub]) {
        builder.move_to(arm);
        let call = builder.call(callee, &arguments);
        call.take_convention_of(callee);
        if callee == original {
            call.attributes().set_string(INACTIVE_CALL, "");
        }
        if callee.is_declaration() && !arguments.iter().any(|it| it.ty().is_pointer()) {
            call.attributes().add(&["memory", "nounwind", "willreturn"]);
        }
        builder.ret_result_of(call);
    }
    function
}
