//! Relaxes the rounding of the floats that only serve as partial derivatives, so that their loops can use vectors.
//!
//! A float is *observed* if the caller can see it, or if anything jumps with it: a branch, a conversion to an integer, a
//! discontinuous function, or a comparison other than that of a minimum or a maximum. So is all that it is computed from,
//! through registers, calls and memory. Observed floats are computed as the user has written them.
//!
//! Any other float has a continuous effect on the derivative alone. For those:
//!
//! - a loop that only adds to a sum may take its terms in any order;
//! - `exp`, `log`, `sin`, `cos` and `tanh` may come from the runtime, which has them for vectors too.
//!
//! Nothing else is reordered, so compensated sums keep their meaning. The runtime's functions give the same result for
//! any width of vector, so a value that the reverse sweep recomputes still equals the one that was compared.

use super::prune::{find_live, has_effect};
use crate::analysis::memory::{Graph, Regions};
use crate::flow::affine::Forms;
use crate::flow::{Flow, Scope};
use crate::ir::{
    Block, Builder, Cast, Context, Function, FunctionId, Inst, Linear, Op, Predicate, Program, Site, Source,
    Value,
};
use crate::request::Request;
use crate::rules::Math;
use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::FxHashSet;

pub fn relax(program: &mut Program, request: &Request, graph: &Graph, regions: &Regions) {
    if program.change_of_rounding().is_some() {
        return;
    }
    let other_uses: PrimaryMap<FunctionId, _> = program.functions.values().map(conditions_of_jumps).collect();
    let is_observer = |site: Site, inst: &Inst| {
        let function = &program.functions[site.function];
        let is_extreme = matches!(inst.op, Op::Compare(Predicate::Other | Predicate::Less))
            && !other_uses[site.function].contains(site.value);
        !inst.op.is_linear() && (has_effect(inst) || (is_discontinuous(function, inst) && !is_extreme))
    };
    let observed = find_live(program, graph, regions, is_observer);
    for (id, function) in &mut program.functions {
        if function.signature.context != Context::None {
            relax_function(function, request, |value| !observed.contains(&Site { function: id, value }));
        }
    }
}

/// Whether the instruction is the user's, and a small change of some float may make its result jump.
fn is_discontinuous(function: &Function, inst: &Inst) -> bool {
    inst.source.origin.is_some()
        && match inst.op {
            Op::Math(math) => math.has_jumps(),
            Op::Load(_) => !inst.ty.is_all_floats(),
            Op::Cast(Cast::Float) | Op::Phi(_) | Op::Identity | Op::Select => false,
            Op::Extract(_) | Op::Insert(_) | Op::ExtractLane | Op::InsertLane | Op::Shuffle(_) => false,
            _ => inst.args.iter().any(|&arg| function[arg].ty.has_floats()),
        }
}

/// The values that do more than choose between the two that they compare.
fn conditions_of_jumps(function: &Function) -> EntitySet<Value> {
    let is_same = |one: Value, other: Value| {
        one == other || (function.is_constant(one) && function[one].op == function[other].op)
    };
    let mut conditions = EntitySet::new();
    for inst in
        function.instructions().map(|value| &function[value]).filter(|inst| inst.source.origin.is_some())
    {
        if let (Op::Select, &[condition, yes, no]) = (&inst.op, &inst.args[..])
            && let [left, right] = function[condition].args[..]
            && ((is_same(yes, left) && is_same(no, right)) || (is_same(yes, right) && is_same(no, left)))
        {
            continue;
        }
        conditions.extend(inst.args.iter().copied());
    }
    conditions
}

fn relax_function(function: &mut Function, request: &Request, is_unobserved: impl Fn(Value) -> bool) {
    let flow = Flow::new(function);
    let (mut additions, mut may_use_vectors) = (FxHashSet::default(), EntitySet::new());
    for scope in flow.loops().filter(|&scope| !flow.has_inner_loops(scope)) {
        // The adjoint of an indirect load is added one lane at a time.
        let scatters = |value: Value| {
            matches!(function[value].op, Op::Linear(Linear::Load { .. }))
                && Forms { function, flow: &flow }.stepping(function[value].args[0], scope).is_none()
        };
        if !flow.instructions_in(function, scope).any(scatters) {
            may_use_vectors.insert(scope);
        }
        let is_primal_float = |&phi: &Value| !function[phi].op.is_linear() && function[phi].ty.has_floats();
        for phi in function.phis(flow.scopes[scope].header).filter(is_primal_float) {
            match additions_of_sum(function, &flow, scope, phi).filter(|_| is_unobserved(phi)) {
                Some(chain) => additions.extend(chain),
                None => _ = may_use_vectors.remove(scope),
            }
        }
    }
    // On one number at a time, libm's tables make these two faster than the runtime's.
    let gains = |math: Math, block: Block| {
        request.can_replace_libm()
            && Math::ON_VECTORS.contains(&math)
            && (may_use_vectors.contains(flow.scope_of[block]) || !matches!(math, Math::exp | Math::log))
    };
    for &block in &flow.order {
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            match builder.function[value].op {
                Op::Math(math) if additions.contains(&value) => relax_addition(builder, value, math),
                Op::Math(math) if gains(math, block) && is_unobserved(value) => {
                    let inst = &mut builder.function[value];
                    (inst.op, inst.source.origin) = (Op::Relaxed(math), None);
                }
                _ => {}
            }
            builder.place(value);
        }
    }
}

/// The chain of additions that leads from a phi to its next value. Absent if the loop uses a partial sum otherwise.
fn additions_of_sum(function: &Function, flow: &Flow, scope: Scope, phi: Value) -> Option<Vec<Value>> {
    function[phi].ty.float_kind()?;
    let (mut chain, mut sum) = (Vec::new(), phi);
    loop {
        let mut uses = flow.instructions_in(function, scope).flat_map(|user| {
            (0..function[user].args.len())
                .filter(move |&index| function[user].args[index] == sum)
                .map(move |index| (user, index))
        });
        let (user, index) = uses.next().filter(|_| uses.next().is_none())?;
        match (&function[user].op, index) {
            _ if user == phi => return Some(chain),
            (Op::Math(Math::fadd), _) | (Op::Math(Math::fsub), 0) | (Op::Math(Math::fmuladd), 2) => {
                chain.push(user)
            }
            _ => return None,
        }
        sum = user;
    }
}

/// Restates the instruction as a relaxed sum, and emits what that needs.
fn relax_addition(builder: &mut Builder, value: Value, math: Math) {
    let Inst { args, ty, source, .. } = builder.function[value].clone();
    builder.location = source.location;
    let terms = match math {
        Math::fsub => [args[0], builder.math(Math::fneg, ty.clone(), &args[1..])],
        Math::fmuladd => [args[2], builder.emit(Op::Relaxed(Math::fmul), ty.clone(), &args[..2])],
        _ => [args[0], args[1]],
    };
    builder.function[value] =
        Inst { source: Source { origin: None, ..source }, ..Inst::new(Op::Relaxed(Math::fadd), ty, &terms) };
}
