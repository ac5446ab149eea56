//! The right shifts whose results have no derivative, even if their operands may be the bits of floats.

use crate::ir::external::Behaviour;
use crate::ir::*;
use crate::memory::Graph;
use rustc_hash::FxHashSet;

/// A longer computation is not looked into.
const MOST_STEPS: usize = 64;

pub fn ends_derivative(program: &Program, graph: &Graph, shift: Site) -> bool {
    let inst = &program[shift];
    match (inst.ty.element(), program.functions[shift.function].int_constant(inst.args[1])) {
        // Only the sign and the exponent are left, of a float or of a double's upper half.
        (Type::Int(64), Some(52..)) | (Type::Int(32), Some(20..)) => true,
        // Just a mantissa's worth is left, which is how random floats are made.
        (Type::Int(64), Some(bits @ (12 | 41))) | (Type::Int(32), Some(bits @ 9)) => {
            mixes_members(program, graph, shift.with(inst.args[0]), bits)
        }
        _ => false,
    }
}

/// Whether the value is stirred from integer members alone, as a generator's state is. A left shift by
/// `bits`, or by an unknown number, would rather line a float's mantissa up.
fn mixes_members(program: &Program, graph: &Graph, value: Site, bits: u128) -> bool {
    let (mut pending, mut seen, mut mixes) = (vec![value], FxHashSet::default(), false);
    while let Some(site) = pending.pop() {
        let (function, inst) = (&program.functions[site.function], &program[site]);
        let operands = inst.args.iter().map(|&arg| site.with(arg));
        match &inst.op {
            _ if function.is_constant(site.value)
                || !graph.holds_floats(program, site)
                || !seen.insert(site) => {}
            _ if seen.len() > MOST_STEPS => return false,
            Op::Load(access) if access.is_of_member() => {}
            Op::Integer(IntegerOp::ShiftLeft)
                if function.int_constant(inst.args[1]).is_none_or(|by| by == bits) =>
            {
                return false;
            }
            Op::Integer(op) => {
                let is_of_two = inst.args.iter().all(|&arg| !function.is_constant(arg));
                mixes |=
                    *op == IntegerOp::Mul || (is_of_two && matches!(op, IntegerOp::Xor | IntegerOp::Add));
                pending.extend(operands);
            }
            Op::Result(index) if let Op::Call(callee) = function[inst.args[0]].op => {
                let returned = program.functions[callee].returned().get(*index as usize);
                pending.extend(returned.map(|&value| Site { function: callee, value }));
            }
            _ if !matches!(inst.ty, Type::Int(_)) => return false,
            Op::Cast(_) | Op::Phi(_) | Op::Identity => pending.extend(operands),
            op if op.behaviour() == Some(&Behaviour::Arithmetic) => pending.extend(operands),
            _ => return false,
        }
    }
    mixes
}
