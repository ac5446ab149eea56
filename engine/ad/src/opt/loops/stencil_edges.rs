//! Keeps the atomic additions of a parallel stencil to the edges of each thread's share of the loop.
//!
//! Neighbouring iterations of a stencil read the same elements, so their transposes add to the same adjoints.
//! But an iteration far from both ends of its thread's share only meets iterations of the same thread. The
//! analysis of threads says how far that is, as an [`Edge`]. This rewrite computes, in each iteration, whether
//! it is nearer than that, and the load's transpose adds atomically only if so.
//!
//! An inner loop, such as that over one row of a grid, is then cloned. The clone runs if the row is far from both ends,
//! and has no atomic additions, so its transpose can use vectors.
//!
//! Where the trip count of the shared loop is unknown, the load stays as it is, and is always added atomically.

use super::simple_loop::{Blocks, Budget, SimpleLoop, for_each_loop};
use super::versioning::version_loop;
use crate::analysis::threads::Edge;
use crate::flow::affine::{Affine, Atom};
use crate::flow::{Flow, Scope, repeats};
use crate::ir::{Builder, Cast, Function, IntegerOp, Linear, Op, Predicate, Sharing, Type, Value};
use crate::linearise::Linearised;
use crate::opt::edit::{LoopBlocks, emit_after_phis};
use rustc_hash::FxHashMap;

pub fn rewrite(linear: &mut Linearised) {
    for function in linear.program.functions.values_mut() {
        rewrite_function(function, &linear.teams.edges);
    }
    for_each_loop(linear, version_interior);
}

fn version_interior(function: &mut Function, at: &SimpleLoop, budget: &mut Budget) -> Blocks {
    let is_at_edge = |&value: &Value| {
        function[value].op == Op::Linear(Linear::LoadAtEdge)
            && !at.flow.encloses(at.scope, at.flow.scope(function[value].args[0]))
    };
    let loads: Vec<Value> = at.insts.iter().copied().filter(is_at_edge).collect();
    let last = repeats(function, at.flow, at.scope);
    let is_wanted = !loads.is_empty() && !at.flow.has_inner_loops(at.scope);
    let Some(last) = last.filter(|_| is_wanted && budget.pay_for_clone(at)) else { return Blocks::Kept };
    let conditions: Vec<(Value, bool)> = loads.iter().map(|&load| (function[load].args[0], false)).collect();
    let is_far = Builder::new(function, at.ends.preheader).all_are(&conditions);
    let (interior, _) = version_loop(function, at, is_far, last);
    for load in loads {
        let inst = &mut function[interior.clone.value(load)];
        inst.args.remove(0);
        inst.op = Op::Linear(Linear::Load { align: 1 });
        inst.effects.sharing = Sharing::Private;
    }
    Blocks::Restructured
}

fn rewrite_function(function: &mut Function, edges: &[Edge]) {
    let flow = Flow::new(function);
    let mut conditions = FxHashMap::default();
    for load in flow.instructions_in(function, Scope::BODY).collect::<Vec<_>>() {
        let Op::Linear(Linear::Load { .. }) = function[load].op else { continue };
        let Sharing::Edge(number) = function[load].effects.sharing else { continue };
        let edge = &edges[number as usize];
        let Some(shared_loop) = flow.loops_apart_from(flow.scope(load), flow.scope(edge.start)).last() else {
            continue;
        };
        let Some(last) = repeats(function, &flow, shared_loop) else { continue };
        let is_near = *conditions
            .entry((shared_loop, number))
            .or_insert_with(|| emit_is_near(function, LoopBlocks::of(&flow, shared_loop), last, edge));
        function[load].op = Op::Linear(Linear::LoadAtEdge);
        function[load].args.insert(0, is_near);
    }
}

/// Emits whether the nearest iteration of another thread is within one of the edge's reaches.
fn emit_is_near(function: &mut Function, ends: LoopBlocks, last: Value, edge: &Edge) -> Value {
    let builder = &mut Builder::new(function, ends.preheader);
    let gap = emit_form(builder, &edge.gap);
    let reaches: Vec<Value> = edge.reaches.iter().map(|reach| emit_form(builder, reach)).collect();
    let counter = ends.add_counter(function);
    emit_after_phis(function, ends.header, |builder| {
        let remaining = builder.integer(IntegerOp::Sub, last, counter);
        let to_nearer_end = builder.least(counter, remaining);
        let to_other_thread = builder.integer_by(IntegerOp::Add, to_nearer_end, 1);
        let distance = builder.integer(IntegerOp::Mul, to_other_thread, gap);
        // The builder has no signed comparison, so the sign bits of the margins are gathered instead.
        let zero = builder.word(0);
        let mut signs = zero;
        for reach in reaches {
            let margin = builder.integer(IntegerOp::Sub, distance, reach);
            signs = builder.integer(IntegerOp::Or, signs, margin);
        }
        let sign = builder.integer_by(IntegerOp::ShiftRight, signs, 63);
        builder.compare(Predicate::NotEqual, sign, zero)
    })
}

fn emit_form(builder: &mut Builder, form: &Affine) -> Value {
    let mut sum = builder.word(form.constant as u64);
    for (&atom, &multiple) in &form.terms {
        let Atom::Value(value) = atom else { unreachable!("an edge has no counters") };
        let wide = builder.cast(Cast::SignExtend, value, Type::WORD);
        let term = builder.integer_by(IntegerOp::Mul, wide, multiple as u64);
        sum = builder.integer(IntegerOp::Add, sum, term);
    }
    sum
}
