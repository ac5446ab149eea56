//! Puts a routine's model in the place of a call that can have no hook.

use super::{RETURNED, Routine, routine_of, runtime_routine};
use crate::binding::IntPredicate::LLVMIntEQ;
use crate::binding::{Builder, Module, Opcode, Value};
use crate::effects::passive::Passive;
use crate::inspect::trace::object_of;
use crate::runtime::PREFIX;
use enzyme_cc_runtime::abi::{ARGUMENT_WORDS, Spelling};

/// To which order a nested request's derivatives of a decomposition are exact.
pub const HIGHEST_ORDER: u64 = 4;

/// What a request allows and needs.
#[derive(Clone, Copy)]
pub struct Needs {
    pub has_hooks: bool,
    pub is_nested: bool,
}

impl Needs {
    pub(super) fn order(self) -> u64 {
        if self.is_nested { HIGHEST_ORDER } else { 1 }
    }
}

/// Returns the function that the call should lead to.
pub fn stand_in(module: Module, call: Value, needs: Needs) -> Option<Value> {
    let routine = routine_of(call).filter(|routine| routine.rule.is_none() || !needs.has_hooks)?;
    let model = runtime_routine(module, &routine.model.as_ref()?.0);
    let types: Vec<_> = call.arguments().map(Value::ty).collect();
    let (function, builder) = Builder::function(
        module,
        &format!("{PREFIX}stand_in"),
        call.ty().function(&types),
        call.block().function(),
    );
    function.attributes().add(&["alwaysinline"]);
    let word = module.int(64);
    let packed = builder.alloca(word.array(ARGUMENT_WORDS * routine.letters.len() as u64));
    let result =
        (routine.letters.ends_with(RETURNED) && !call.ty().is_void()).then(|| builder.alloca(call.ty()));
    let operands = function.parameters().take(routine.letters.len() - usize::from(result.is_some()));
    let operands: Vec<Value> = operands
        .map(|it| if it.ty().is_float() { builder.store(it, builder.alloca(it.ty())).operand(1) } else { it })
        .chain(result)
        .collect();
    for (index, &operand) in (0..).zip(&operands) {
        let operand =
            if operand.ty().is_pointer() { operand } else { builder.int_cast(operand, word, false) };
        builder.store(operand, builder.offset(packed, 8 * ARGUMENT_WORDS * index));
    }
    answer_query(module, &builder, &routine, call);

    let integer = routine.integer_bits(module, call);
    let library = if routine.rule.is_none() { call.callee() } else { module.pointer(0).zero() };
    let [spelling, order] = [routine.spelling as u64, needs.order()].map(|it| module.int(32).int(it.into()));
    let status = builder.call(model, &[spelling, packed, library, module.word((integer / 8).into()), order]);
    if routine.has_status && routine.spelling == Spelling::Fortran {
        builder.store(builder.int_cast(status, module.int(integer), true), operands[operands.len() - 1]);
    }
    builder.ret(match result {
        Some(result) => Some(builder.load(call.ty(), result)),
        None => (!call.ty().is_void()).then(|| builder.int_cast(status, call.ty(), true)),
    });
    status.inline();
    Some(function)
}

/// The library itself says how much work space it wants.
fn answer_query(module: Module, builder: &Builder, routine: &Routine, call: Value) {
    let Some(index) = routine.letters.find('q') else { return };
    let (function, narrow) = (builder.block().function(), module.int(32));
    let size = function.parameter(index as u32);
    let size = if size.ty().is_pointer() {
        builder.load(narrow, size)
    } else {
        builder.int_cast(size, narrow, true)
    };
    let [asks, works] = [(); 2].map(|()| function.add_block());
    builder.branch(builder.compare_ints(LLVMIntEQ, size, narrow.int(u128::MAX)), asks, works);
    builder.move_to(asks);
    let answer =
        builder.call_as(call.called_type(), call.callee(), &function.parameters().collect::<Vec<_>>());
    Passive::Fills(index as u32 - 1, u32::MAX).mark(answer);
    builder.ret_result_of(answer);
    builder.move_to(works);
}

impl Routine {
    /// C shows the width in its types, and Fortran in the variable that takes the status.
    fn integer_bits(&self, module: Module, call: Value) -> u32 {
        let ty = match self.spelling {
            Spelling::Fortran if self.has_status => {
                let status = object_of(module, call.operand(self.letters.len() as u32 - 1)).0;
                status.is(Opcode::LLVMAlloca).then(|| status.allocated_type())
            }
            _ => Some(call.ty()),
        };
        if ty == Some(module.int(64)) || call.callee().name().contains("64") { 64 } else { 32 }
    }
}
