//! Makes a minimum or a maximum break its tie to the same side as a `fabs` of the same difference.
//!
//! `max(x, 0) + log1p(exp(-|x|))` is smooth, and has its right slope at zero only if both parts take `x` for positive,
//! or both for negative. `fabs` takes its own argument for positive.
//!
//! Values never change. A minimum or a maximum without such a `fabs` in its function keeps its usual rule.

use crate::binding::RealPredicate::*;
use crate::binding::{Builder, Module, Opcode, Value};
use crate::calls::{Callee, classify};
use crate::inspect::annotations::Annotations;
use crate::runtime::Runtime;
use enzyme_cc_ad::request::Mode;
use enzyme_cc_ad::rules::Math;
use rustc_hash::FxHashMap;

/// The first value less the second. An absent one is zero.
type Difference = [Option<Value>; 2];

fn difference(left: Option<Value>, right: Option<Value>) -> Difference {
    let [left, right] = [left, right].map(|side| side.filter(|it| !(it.is_constant() && it.is_zero())));
    let reversed = |[left, right]: Difference| [right, left];
    match (left, right) {
        (None, Some(_)) => reversed(difference(right, None)),
        (Some(only), None) if only.is(Opcode::LLVMFNeg) => reversed(difference(Some(only.operand(0)), None)),
        (Some(only), None) if only.is(Opcode::LLVMFSub) => {
            difference(Some(only.operand(0)), Some(only.operand(1)))
        }
        _ => [left, right],
    }
}

pub fn align(module: Module, runtime: &Runtime, annotations: &Annotations, function: Value) {
    let row = |instruction: Value| match instruction
        .is_call()
        .then(|| classify(instruction, annotations, Mode::Reverse))?
    {
        Callee::Math(math) => Some(math),
        _ => None,
    };
    let mut is_positive: FxHashMap<Difference, bool> = FxHashMap::default();
    for absolute in function.calls().into_iter().filter(|&call| row(call) == Some(Math::fabs)) {
        let [left, right] = difference(Some(absolute.operand(0)), None);
        is_positive.entry([left, right]).or_insert(true);
        is_positive.entry([right, left]).or_insert(false);
    }
    if is_positive.is_empty() {
        return;
    }
    for instruction in function.instructions().collect::<Vec<_>>() {
        let (is_maximum, [first, second]) = match row(instruction) {
            Some(Math::fmax | Math::fmaximum | Math::fmaximum_num) => {
                (true, [0, 1].map(|it| instruction.operand(it)))
            }
            Some(Math::fmin | Math::fminimum | Math::fminimum_num) => {
                (false, [0, 1].map(|it| instruction.operand(it)))
            }
            _ if let Some(is_maximum) = selects_extreme(instruction) => {
                (is_maximum, [1, 2].map(|it| instruction.operand(it)))
            }
            _ => continue,
        };
        let Some(&first_is_larger) = is_positive.get(&difference(Some(first), Some(second))) else {
            continue;
        };
        let [favoured, other] = if first_is_larger == is_maximum { [first, second] } else { [second, first] };
        instruction.wrap(|| {
            let builder = Builder::after(module, instruction);
            let formula =
                builder.select(builder.compare_floats(LLVMRealOEQ, instruction, favoured), favoured, other);
            runtime.call_mark(&builder, Math::attach, &[instruction, formula])
        });
    }
}

/// For a select between the two values that it compares: whether it takes the greater.
fn selects_extreme(instruction: Value) -> Option<bool> {
    let test = instruction
        .is(Opcode::LLVMSelect)
        .then(|| instruction.operand(0))
        .filter(|it| it.is(Opcode::LLVMFCmp))?;
    let is_greater = match test.float_predicate() {
        LLVMRealOGT | LLVMRealOGE | LLVMRealUGT | LLVMRealUGE => true,
        LLVMRealOLT | LLVMRealOLE | LLVMRealULT | LLVMRealULE => false,
        _ => return None,
    };
    match [test.operand(0), test.operand(1)] {
        sides if sides == [instruction.operand(1), instruction.operand(2)] => Some(is_greater),
        sides if sides == [instruction.operand(2), instruction.operand(1)] => Some(!is_greater),
        _ => None,
    }
}
