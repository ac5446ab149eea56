//! Gives a shortcut on exact equality the derivative of its general arm.
//!
//! `if (x != 0) y -= x * a` is smooth, but at zero the path taken has no slope. So where active values tie in a test of
//! equality, a *trial* runs copies of both arms without derivatives, and undoes what they write. If they agree, the
//! program takes the general arm. If they do not, or the general arm is not safe to run, the path taken stands.
//!
//! `ties` finds the branches and the selects, `graph` their arms, and `copier` copies those. The runtime
//! compares their results, in `engine/runtime/c/primal/trials.c`.

mod copier;
mod graph;
mod ties;

pub use ties::find;

use super::Preparer;
use super::equality::TIE;
use crate::binding::IntPredicate::LLVMIntNE;
use crate::binding::RealPredicate::{LLVMRealONE, LLVMRealUNE};
use crate::binding::{Builder, Opcode, Type, Value};
use crate::effects::passive::Passive;
use copier::Arms;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::rules::Math;
use enzyme_cc_runtime::abi::MOST_RESULTS;
use rustc_hash::{FxHashMap, FxHashSet};
use ties::Tie;

/// The copy of each function that the arms call. There is none while that is being made.
#[derive(Default)]
pub struct Trials(FxHashMap<Value, Option<copier::Callee>>);

// The fields of what a trial returns. The special arm's floats come last.
const CONDITION_TO_FOLLOW: u32 = 0;
const IS_SHORTCUT: u32 = 1;
const FIRST_SPECIAL_RESULT: u32 = 2;

pub fn try_general_arms(preparer: &mut Preparer, ties: &[Tie]) {
    let module = preparer.module;
    let mut trials = std::mem::take(&mut preparer.trials);
    // All arms are copied before any changes.
    let copied: Vec<(&Tie, Arms)> =
        ties.iter().filter_map(|tie| Some((tie, copier::arms(preparer, &mut trials, tie)?))).collect();
    preparer.trials = trials;
    let calls: Vec<Value> = copied.iter().map(|(tie, arms)| call_trial(preparer, tie, arms)).collect();
    for ((tie, _), call) in copied.iter().zip(calls) {
        let builder = Builder::before(module, tie.choice);
        tie.choice.set_operand(0, builder.extract(call, CONDITION_TO_FOLLOW));
        for (field, result) in (FIRST_SPECIAL_RESULT..).zip(tie.exact_results()) {
            keep_value(preparer, result, builder.extract(call, IS_SHORTCUT), builder.extract(call, field));
        }
    }
    let changed: FxHashSet<Value> = copied.iter().map(|(tie, _)| tie.choice.block().function()).collect();
    for test in ties.iter().flat_map(|tie| &tie.tests) {
        test.set_metadata(module.metadata_kind(TIE), None);
    }
    for function in changed {
        preparer.passes.run(function, "mem2reg");
    }
}

/// The result stays that of the special arm, to the last digit. Other paths may lead to it than through the tie.
fn keep_value(preparer: &Preparer, result: Value, is_shortcut: Value, special: Value) {
    let module = preparer.module;
    let [flag, kept] = [is_shortcut, special].map(|value| {
        let variable = Builder::variable(module, result, value.ty());
        Builder::after(module, variable).store(value.ty().zero(), variable);
        Builder::after(module, value).store(value, variable);
        variable
    });
    result.wrap(|| {
        let builder = Builder::after(module, result);
        let value =
            builder.select(builder.load(is_shortcut.ty(), flag), builder.load(special.ty(), kept), result);
        builder.store(is_shortcut.ty().zero(), flag);
        builder.store(special.ty().zero(), kept);
        preparer.runtime.call_mark(&builder, Math::attach, &[value, result])
    });
}

/// What the condition would be if none of the tests found its sides equal.
fn off_the_tie(builder: &Builder, condition: Value, tests: &[Value]) -> Value {
    if tests.contains(&condition) {
        return condition.ty().int(matches!(condition.float_predicate(), LLVMRealONE | LLVMRealUNE).into());
    }
    if !ties::is_logical(condition) {
        return condition;
    }
    let operands: Vec<Value> = condition.operands().map(|it| off_the_tie(builder, it, tests)).collect();
    match condition.opcode() {
        Some(Opcode::LLVMSelect) => builder.select(operands[0], operands[1], operands[2]),
        opcode => builder.binary(opcode.expect("it is an instruction"), operands[0], operands[1]),
    }
}

/// Emits a call before the choice, which runs the trial only if the tie decides the condition.
fn call_trial(preparer: &Preparer, tie: &Tie, arms: &Arms) -> Value {
    let (module, like) = (preparer.module, tie.choice.block().function());
    let builder = Builder::before(module, tie.choice);
    let actual = tie.choice.operand(0);
    let arguments = [&[actual, off_the_tie(&builder, actual, &tie.tests)], &arms.inputs[..]].concat();
    let fields: Vec<Type> = [actual.ty(); 2].into_iter().chain(tie.exact_results().map(Value::ty)).collect();
    let ty = module.record(&fields).function(&arguments.iter().map(|it| it.ty()).collect::<Vec<_>>());
    let limit_effects = |call: Value| {
        call.attributes().add(&["nounwind", "willreturn"]);
        if arms.has_accesses {
            call.attributes().only_read_memory()
        } else {
            call.attributes().add(&["memory"])
        }
    };

    let (quick, inner) = Builder::function(module, "enzyme.tie", ty, like);
    quick.attributes().add(&["alwaysinline"]);
    let [tied, apart] = [(); 2].map(|()| quick.add_block());
    inner.branch(inner.compare_ints(LLVMIntNE, quick.parameter(0), quick.parameter(1)), tied, apart);
    inner.move_to(apart);
    inner.ret(Some(inner.insert_member(ty.result().zero(), quick.parameter(0), CONDITION_TO_FOLLOW)));
    inner.move_to(tied);
    let judged = inner.call(judge(preparer, tie, arms, ty), &quick.parameters().collect::<Vec<_>>());
    limit_effects(judged);
    inner.ret(Some(judged));

    let call = builder.call(quick, &arguments);
    limit_effects(call);
    if arms.has_accesses { Passive::Reads } else { Passive::Computes }.mark(call);
    call
}

/// The function that hands the arms and their inputs to the runtime, and returns its verdict.
fn judge(preparer: &Preparer, tie: &Tie, arms: &Arms, ty: Type) -> Value {
    let module = preparer.module;
    let (function, builder) = Builder::function(module, "enzyme.trial", ty, tie.choice.block().function());
    function.attributes().add(&["noinline", "cold"]);
    let (actual, general) = (function.parameter(0), function.parameter(1));
    let wide = module.float(FloatKind::X87);
    let [inputs, results] = [arms.record, wide.array(MOST_RESULTS as u64)].map(|ty| builder.alloca(ty));
    for (field, input) in (0..).zip(function.parameters().skip(2)) {
        builder.store(input, builder.offset(inputs, module.offset_of(arms.record, field)));
    }
    let routine = preparer.runtime.routine("trial_is_shortcut");
    let fills_cache = actual.ty().int(tie.fills_cache().into());
    let is_shortcut = builder.call(routine, &[arms.function, general, inputs, fills_cache, results]);
    is_shortcut.take_convention_of(routine);
    let mut answer = builder.insert_member(
        ty.result().zero(),
        builder.select(is_shortcut, general, actual),
        CONDITION_TO_FOLLOW,
    );
    answer = builder.insert_member(answer, is_shortcut, IS_SHORTCUT);
    for (index, result) in (0..).zip(tie.exact_results()) {
        let special = builder.load(wide, builder.index(wide, results, module.word(index.into())));
        let special = builder.select(is_shortcut, special, wide.zero());
        answer = builder.insert_member(
            answer,
            builder.float_cast(special, result.ty()),
            FIRST_SPECIAL_RESULT + index,
        );
    }
    builder.ret(Some(answer));
    function
}
