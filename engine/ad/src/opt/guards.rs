//! Block versioning that takes the guards off products, where one test shows that all their factors are finite.
//!
//! A guard makes zero times infinity zero. In vectors that costs a mask, but in scalar code each product of a chain must
//! wait for a comparison. So a *stretch* of a block first computes its factors and tests them. If all are finite, a
//! clone without guards runs. A factor needs no test of its own if a sum or a product of it is tested.
//!
//! The pass runs last, on either mode's result. It skips loops that are likely to use vectors, and a guard whose factor
//! cannot be computed ahead stays as it is.

use super::edit::{bypass_identities, redefine_as_phi};
use super::liveness;
use crate::flow::affine::Forms;
use crate::flow::{ClonedBlocks, Flow, Scope};
use crate::ir::{
    Access, BasicBlock, Block, Builder, Context, Function, Inst, IntegerOp, Op, Predicate, Program,
    Terminator, Type, Value,
};
use crate::rules::Math;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The guards that a stretch must lose, beyond those that its tests cost. In a recurrence one is enough, since no iteration
/// waits for the test.
const LEAST_GAIN: usize = 3;
/// A `float` holds it.
const LARGE: f64 = 1e38;
/// In instructions: for one stretch, and for the whole program.
const LONGEST_STRETCH: usize = 600;
const MOST_CLONED: usize = 2000;

struct Stretch {
    block: Block,
    range: Range<usize>,
    /// What moves before the test.
    hoisted: FxHashSet<Value>,
    guards: Vec<Value>,
    tested: Vec<Value>,
}

pub fn version_blocks(program: &mut Program) {
    let mut budget = MOST_CLONED;
    for function in program.functions.values_mut() {
        if !function.instructions().any(|value| is_guard(&function[value])) {
            continue;
        }
        bypass_identities(function);
        let flow = Flow::new(function);
        let mut scalar = EntitySet::new();
        scalar.extend(flow.scopes.keys().filter(|&scope| is_scalar(function, &flow, scope)));
        let mut recurrent = EntitySet::new();
        recurrent.extend(
            flow.loops()
                .filter(|&scope| !flow.has_inner_loops(scope) && has_recurrence(function, &flow, scope)),
        );
        let mut blocks: Vec<Block> =
            flow.order.iter().copied().filter(|&block| scalar.contains(flow.scope_of[block])).collect();
        blocks.sort_by_key(|&block| {
            std::cmp::Reverse(flow.loops_apart_from(flow.scope_of[block], Scope::BODY).count())
        });
        for block in blocks {
            // A later stretch comes first, so that the earlier ones stay in the block.
            let is_worthwhile = |it: &Stretch| {
                recurrent.contains(flow.scope_of[block]) || it.guards.len() >= it.tested.len() + LEAST_GAIN
            };
            for stretch in stretches(function, block).into_iter().rev().filter(is_worthwhile) {
                if let Some(rest) = budget.checked_sub(stretch.range.len()) {
                    budget = rest;
                    version(function, &stretch);
                }
            }
        }
    }
}

fn is_guard(inst: &Inst) -> bool {
    inst.op == Op::Math(Math::guarded_product) && inst.ty.lanes() == 1
}

/// Whether the scope has an obstacle to vectors: a call, an inner loop, a scattered store, or a recurrence.
fn is_scalar(function: &Function, flow: &Flow, scope: Scope) -> bool {
    if scope == Scope::BODY {
        // An outlined iteration becomes the body of its driver's loop.
        return function.signature.context != Context::Joint || flow.has_inner_loops(scope);
    }
    let is_obstacle = |value: Value| match &function[value].op {
        Op::Call(_) => true,
        Op::Store(_) => Forms { function, flow }.stepping(function[value].args[1], scope).is_none(),
        _ => false,
    };
    flow.has_inner_loops(scope)
        || flow.instructions_in(function, scope).any(is_obstacle)
        || has_recurrence(function, flow, scope)
}

fn has_recurrence(function: &Function, flow: &Flow, scope: Scope) -> bool {
    function
        .phis(flow.scopes[scope].header)
        .any(|phi| function[phi].ty.has_floats() && is_recurrence(function, flow, phi))
}

/// Whether a header's phi reaches its own next value through more than sums.
fn is_recurrence(function: &Function, flow: &Flow, phi: Value) -> bool {
    let data = &flow.scopes[flow.scope(phi)];
    let next = function[phi].incoming_from(data.latch);
    let paths = liveness::find([(next, false)], |(value, is_scaled), worklist| {
        let inst = &function[value];
        let is_carried = flow.block_of(value) == data.header && inst.op.predecessors().is_some();
        if data.positions.contains(&flow.position(value)) && !is_carried {
            let is_sum = matches!(inst.op, Op::Relaxed(Math::fadd) | Op::Phi(_) | Op::Identity);
            worklist.extend(inst.args.iter().map(|&arg| (arg, is_scaled || !is_sum)));
        }
    });
    paths.contains(&(phi, true))
}

/// The stretches of plain arithmetic and accesses that could lose a guard, in order.
fn stretches(function: &Function, block: Block) -> Vec<Stretch> {
    let insts = &function.blocks[block].insts;
    let is_plain = |value: Value| {
        let op = &function[value].op;
        op.is_pure()
            || matches!(
                op,
                Op::Load(Access { ordered: false, .. }) | Op::Store(Access { ordered: false, .. })
            )
    };
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(start) = (next..insts.len()).find(|&index| is_guard(&function[insts[index]])) {
        let plain = insts[start..].iter().take(LONGEST_STRETCH).take_while(|&&value| is_plain(value)).count();
        let length = insts[start..start + plain]
            .iter()
            .rposition(|&value| is_guard(&function[value]))
            .map_or(1, |last| last + 1);
        next = start + length;
        found.push(plan(function, block, start..next));
    }
    found.retain(|stretch| !stretch.guards.is_empty());
    found
}

fn plan(function: &Function, block: Block, range: Range<usize>) -> Stretch {
    let insts = &function.blocks[block].insts[range.clone()];
    let (mut pinned, mut stores): (FxHashSet<Value>, Vec<&Inst>) = Default::default();
    for &value in insts {
        let inst = &function[value];
        let may_alias = |store: &&Inst| {
            let [one, other] = [inst.effects, store.effects];
            // An access that the engine knows nothing about counts as one of the primal's, and may be of anything.
            let is_known = [one, other].iter().all(|effects| *effects != Default::default());
            !is_known
                || (one.space == other.space
                    && one.class.zip(other.class).is_none_or(|(one, other)| one == other))
        };
        let is_pinned = match inst.op {
            Op::Store(_) => {
                stores.push(inst);
                true
            }
            Op::Load(_) => stores.iter().any(may_alias),
            _ => is_guard(inst),
        };
        if is_pinned || inst.args.iter().any(|arg| pinned.contains(arg)) {
            pinned.insert(value);
        }
    }
    let factor = |&guard: &Value| function[guard].args[1];
    let guards: Vec<Value> = insts
        .iter()
        .copied()
        .filter(|guard| is_guard(&function[*guard]) && !pinned.contains(&factor(guard)))
        .collect();
    let mut tested: Vec<Value> = guards.iter().map(factor).collect();
    tested.sort_unstable();
    tested.dedup();

    // Addresses move too, so that later accesses do not get them through phis.
    let members: FxHashSet<Value> = insts.iter().copied().collect();
    let addresses =
        insts.iter().filter(|&value| !pinned.contains(value) && !function[*value].ty.has_floats());
    let hoisted = liveness::find(tested.iter().chain(addresses).copied(), |value, worklist| {
        worklist.extend(function[value].args.iter().filter(|arg| members.contains(arg)));
    });
    let implied = liveness::find(
        tested.iter().flat_map(|&it| finite_with(&function[it])).copied(),
        |value, worklist| {
            worklist.extend(finite_with(&function[value]));
        },
    );
    tested.retain(|factor| !implied.contains(factor));
    Stretch { block, range, hoisted, guards, tested }
}

/// The operands that must be finite if the result is.
fn finite_with(inst: &Inst) -> &[Value] {
    use Math::*;
    match inst.op {
        Op::Math(fadd | fsub | fmul | fneg | fmuladd | fma | fabs | sqrt) | Op::Relaxed(fadd | fmul) => {
            &inst.args
        }
        Op::Math(fdiv) => &inst.args[..1],
        _ => &[],
    }
}

fn version(function: &mut Function, stretch: &Stretch) {
    let Stretch { block, ref range, .. } = *stretch;
    let whole = &mut function.blocks[block];
    let (rest, location) = (whole.insts.split_off(range.end), whole.location);
    let (hoisted, cloned): (Vec<Value>, Vec<Value>) =
        whole.insts.drain(range.start..).partition(|value| stretch.hoisted.contains(value));
    whole.insts.extend(hoisted);
    let terminator = std::mem::take(&mut whole.terminator);

    let successors = terminator.successors();
    let join = function.blocks.push(BasicBlock { insts: Vec::new(), terminator, location });
    for phi in successors.iter().flat_map(|&next| function.phis(next)).collect::<Vec<_>>() {
        let predecessors = function[phi].op.predecessors_mut().into_iter().flatten();
        predecessors.filter(|from| **from == block).for_each(|from| *from = join);
    }
    let model = function.blocks.push(BasicBlock {
        insts: cloned.clone(),
        terminator: Terminator::Jump(join),
        location,
    });
    let [quick, guarded] = [(); 2].map(|()| ClonedBlocks::of(function, &[model]));
    function.blocks[model] = BasicBlock::default();
    for &guard in &stretch.guards {
        let inst = &mut function[quick.value(guard)];
        (inst.op, inst.source.origin) = (Op::Relaxed(Math::fmul), None);
    }
    for value in cloned {
        if function[value].ty != Type::Void {
            redefine_as_phi(
                function,
                join,
                value,
                [&quick, &guarded].map(|side| (side.block(model), side.value(value))),
            );
        }
    }
    function.blocks[join].insts.extend(rest);

    let builder = &mut Builder::new(function, block);
    builder.location = builder.function[guarded.value(stretch.guards[0])].source.location;
    let are_finite = test_sizes(builder, &stretch.tested);
    builder.finish(Terminator::Branch(are_finite, quick.block(model), guarded.block(model)));
}

/// One comparison serves the sum of the sizes. That raises no flag for an infinity or a NaN. LLVM would turn a comparison
/// with infinity itself into several instructions on integers.
fn test_sizes(builder: &mut Builder, factors: &[Value]) -> Value {
    let mut sums: Vec<Value> = Vec::new();
    for &factor in factors {
        let ty = builder.ty(factor);
        let size = builder.math(Math::fabs, ty.clone(), &[factor]);
        match sums.iter_mut().find(|sum| builder.function[**sum].ty == ty) {
            Some(sum) => *sum = builder.math(Math::fadd, ty, &[*sum, size]),
            None => sums.push(size),
        }
    }
    let mut are_finite = builder.int(1, Type::BOOL);
    for sum in sums {
        let large = builder.float(LARGE, builder.ty(sum));
        let is_finite = builder.compare(Predicate::Less, sum, large);
        are_finite = builder.integer(IntegerOp::And, are_finite, is_finite);
    }
    are_finite
}
