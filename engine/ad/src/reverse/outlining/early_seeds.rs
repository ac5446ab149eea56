//! Computes the adjoints of a loop's sums before the loop runs, so that a fused loop can stay in the forward sweep.
//!
//! The seed of the request's result is in its shadow from the start. If a sum reaches that result through nothing
//! but additions and products, its adjoint is the seed times the sum's [`Weight`]. That holds early if:
//!
//! - each factor of the weight can be hoisted above the loop;
//! - the result's store is the only later operation that overwrites a shadow. The transpose of any other would
//!   take away adjoints that the fused loop has added too early.
//!
//! Otherwise there are no early seeds, and fusion tries another placement.

use super::{clobbers, root};
use crate::analysis::marks::with_callees;
use crate::flow::Scope;
use crate::ir::{Access, Block, Builder, Function, Linear, Op, Operands, Program, Value};
use crate::linearise::Linearised;
use crate::opt::interface::{OutlinedLoop, instructions_after};
use crate::request::Activity;
use crate::reverse::Analysis;
use crate::reverse::clobber::Clobbers;
use crate::reverse::weights::{Weight, weights};
use crate::rules::Math;

/// How deep an expression is hoisted.
const DEEPEST_HOIST: usize = 8;

pub struct EarlySeeds {
    result_shadow: Value,
    /// For each carried tangent. Absent if it does not reach the result, so that its seed is zero.
    weights: Vec<Option<Weight>>,
}

impl EarlySeeds {
    pub fn find(linear: &Linearised, analysis: &Analysis, outlined: &OutlinedLoop) -> Option<EarlySeeds> {
        let (root, flow, request) = (root(linear), &outlined.flow, analysis.request);
        let result = request.parameters.last()?;
        if !result.is_by_value || result.activity == Activity::Constant || request.width != 1 {
            return None;
        }
        let result_shadow = root.all_parameters().last()?;
        let store = find_result_store(linear, outlined, result_shadow)?;

        let clobbers = clobbers(linear, analysis);
        let latch = flow.index_of(outlined.ends.latch);
        let from_latch: Vec<Block> =
            flow.returning_blocks().filter(|&block| flow.index_of(block) >= latch).collect();
        let mut seeds = EarlySeeds { result_shadow, weights: Vec::new() };
        for carried in &outlined.carried_tangents {
            let found = weights(root, flow, carried.next, &from_latch)?;
            if found.sinks.is_empty() {
                seeds.weights.push(None);
                continue;
            }
            if found.sinks != [store] {
                return None;
            }
            let weight = &found.of[&root[store].args[0]];
            if !weight.iter().all(|&factor| can_hoist(root, outlined, &clobbers, factor, 0)) {
                return None;
            }
            seeds.weights.push(Some(weight.clone()));
        }
        Some(seeds)
    }

    /// Emits the seed of each carried tangent, where the loop was.
    pub fn emit(&self, builder: &mut Builder, outlined: &OutlinedLoop) -> Vec<Value> {
        let mut seeds = Vec::new();
        for (carried, weight) in outlined.carried_tangents.iter().zip(&self.weights) {
            let ty = builder.ty(carried.next);
            let Some(factors) = weight else {
                seeds.push(builder.zero(ty));
                continue;
            };
            // The factors come in the order in which the reverse sweep would have met them.
            let mut seed = builder.load(self.result_shadow, ty.clone(), 1);
            for &factor in factors.iter().rev() {
                let factor = hoist(builder, outlined, factor);
                seed = builder.math(Math::guarded_product, ty.clone(), &[seed, factor]);
            }
            seeds.push(seed);
        }
        seeds
    }
}

/// The only operation after the loop that overwrites a shadow. Absent unless it always runs, as the root returns,
/// and nothing else uses the result's shadow.
fn find_result_store(linear: &Linearised, outlined: &OutlinedLoop, result_shadow: Value) -> Option<Value> {
    let (program, root) = (&linear.program, root(linear));
    let mut later =
        with_callees(program, Program::root(), instructions_after(root, &outlined.flow, outlined.scope));
    later.retain(|&site| may_overwrite_shadow(&program[site].op));
    let [store] = later[..] else { return None };
    let inst = &program[store];
    let is_unconditional_write =
        matches!(inst.op, Op::Linear(Linear::Store { .. } | Linear::Accumulate { .. } | Linear::Clear(_)))
            && inst.condition().is_none();
    let is_at_return =
        store.function == Program::root() && Some(outlined.flow.block_of(store.value)) == root.return_block();
    let users = root.instructions().filter(|&user| root[user].args.contains(&result_shadow));
    (is_unconditional_write && is_at_return && users.eq([store.value])).then_some(store.value)
}

fn may_overwrite_shadow(op: &Op) -> bool {
    use Linear::*;
    matches!(
        op,
        Op::Linear(
            Store { .. }
                | Accumulate { .. }
                | Copy(..)
                | Clear(_)
                | Host(_)
                | Retrace
                | Replay(_)
                | Cell
                | Tags(_)
        )
    )
}

fn is_before_loop(outlined: &OutlinedLoop, value: Value) -> bool {
    outlined.flow.position(value) < outlined.flow.scopes[outlined.scope].positions.start
}

/// Whether the value can be computed before the loop, with the same result. Nothing is hoisted that might not
/// have run.
fn can_hoist(
    root: &Function,
    outlined: &OutlinedLoop,
    clobbers: &Clobbers,
    value: Value,
    depth: usize,
) -> bool {
    if is_before_loop(outlined, value) {
        return true;
    }
    let (flow, inst) = (&outlined.flow, &root[value]);
    let always_runs = flow.scope(value) == Scope::BODY
        && flow.always_leads(root, outlined.ends.latch, flow.block_of(value));
    if depth >= DEEPEST_HOIST || !always_runs {
        return false;
    }
    let is_movable = match inst.op {
        Op::Load(Access { ordered: false, .. }) => {
            let passed = flow.scopes[outlined.scope].positions.start..flow.position(value);
            let is_clobber = |other: Value| {
                passed.contains(&flow.position(other)) && clobbers.overwrites(&root[other], inst.effects)
            };
            inst.effects.reads.is_some() && !flow.returning_instructions(root).any(is_clobber)
        }
        ref op => op.is_pure(),
    };
    is_movable && inst.args.iter().all(|&arg| can_hoist(root, outlined, clobbers, arg, depth + 1))
}

/// Emits a copy of a value that [`can_hoist`] accepts.
fn hoist(builder: &mut Builder, outlined: &OutlinedLoop, value: Value) -> Value {
    if is_before_loop(outlined, value) {
        return value;
    }
    let args = builder.function[value].args.clone();
    let args: Operands = args.into_iter().map(|arg| hoist(builder, outlined, arg)).collect();
    builder.repeat(value, &args)
}
