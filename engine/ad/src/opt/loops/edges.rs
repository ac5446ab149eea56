//! A stencil's adjoints only meet another thread's near the ends of a thread's share of the loop. Between those,
//! they are added plainly.

use super::*;
use crate::analysis::threads::Edge;
use crate::flow::affine::{Affine, Atom};
use crate::flow::repeats;
use rustc_hash::FxHashMap;

pub(super) fn find(function: &mut Function, edges: &[Edge]) {
    let flow = Flow::new(function);
    let mut conditions = FxHashMap::default();
    for load in flow.instructions_in(function, Scope::BODY).collect::<Vec<_>>() {
        let (Op::Linear(Linear::Load { .. }), Sharing::Edge(number)) =
            (&function[load].op, function[load].effects.sharing)
        else {
            continue;
        };
        let edge = &edges[number as usize];
        let shared_loop = flow.loops_apart_from(flow.scope(load), flow.scope(edge.start)).last();
        let Some((scope, last)) =
            shared_loop.and_then(|scope| Some((scope, repeats(function, &flow, scope)?)))
        else {
            continue;
        };
        let is_near =
            *conditions.entry((scope, number)).or_insert_with(|| is_near(function, &flow, scope, last, edge));
        function[load].op = Op::Linear(Linear::LoadAtEdge);
        function[load].args.insert(0, is_near);
    }
}

fn is_near(function: &mut Function, flow: &Flow, scope: Scope, last: Value, edge: &Edge) -> Value {
    let data = &flow.scopes[scope];
    let builder = &mut Builder::new(function, data.preheader);
    let gap = compute(builder, &edge.gap);
    let reaches: Vec<Value> = edge.reaches.iter().map(|reach| compute(builder, reach)).collect();
    let zero = builder.word(0);
    let counter = builder.function.add(Op::Phi(vec![data.preheader, data.latch]), Type::WORD, &[zero]);
    builder.function.blocks[data.header].insts.insert(0, counter);
    builder.block = data.latch;
    let next = builder.integer_by(IntegerOp::Add, counter, 1);
    builder.function[counter].args.push(next);
    at_top(function, data.header, |builder| {
        let ahead = builder.integer(IntegerOp::Sub, last, counter);
        let own = builder.least(counter, ahead);
        let to_foreign = builder.integer_by(IntegerOp::Add, own, 1);
        let distance = builder.integer(IntegerOp::Mul, to_foreign, gap);
        let signs = reaches.into_iter().fold(zero, |signs, reach| {
            let margin = builder.integer(IntegerOp::Sub, distance, reach);
            builder.integer(IntegerOp::Or, signs, margin)
        });
        let sign = builder.integer_by(IntegerOp::ShiftRight, signs, 63);
        builder.compare(Predicate::NotEqual, sign, zero)
    })
}

fn compute(builder: &mut Builder, form: &Affine) -> Value {
    form.terms.iter().fold(builder.word(form.constant as u64), |sum, (atom, &multiple)| {
        let &Atom::Value(value) = atom else { unreachable!("an edge has no counters") };
        let wide = builder.cast(Cast::SignExtend, value, Type::WORD);
        let term = builder.integer_by(IntegerOp::Mul, wide, multiple as u64);
        builder.integer(IntegerOp::Add, sum, term)
    })
}
