//! Cuts a long loop into strips, to be fused one strip at a time.
//!
//! Both sweeps of a long iteration make one chain of operations, too long for a processor to overlap with
//! the next. Within a strip the sweeps are loops of their own, and its tape still fits in the cache.

use super::round::Round;
use super::*;
use crate::flow::repeats;

const STRIP: u64 = 64;
/// In instructions.
const LONG_ITERATION: usize = 200;

/// Puts a loop over the strips around the loop, if that pays, and returns its header.
pub fn cut(root: &mut Function, round: &Round) -> Option<Block> {
    let is_long = round.flow.instructions_in(root, round.scope).count() > LONG_ITERATION;
    let all = repeats(root, &round.flow, round.scope)
        .filter(|_| is_long && !round.flow.has_inner_loops(round.scope))?;
    let [preheader, header, latch] = round.ends();
    let Terminator::Branch(condition, if_true, _) = root.blocks[latch].terminator else {
        unreachable!("the latch is the way out")
    };
    let (outer, end) = (root.split_edge(preheader, header), root.split_edge(latch, round.exit));
    let values = &root.values;
    root.blocks[preheader].insts.retain(|&value| values[value].op != Op::Repeats(header));

    let phis: Vec<Value> = root.phis(header).collect();
    let builder = &mut Builder::new(root, outer);
    for phi in phis {
        let [start, next] = [outer, latch].map(|from| builder.function[phi].incoming_from(from));
        let twin = builder.repeat(phi, &[start, next]);
        *builder.function[twin].op.predecessors_mut().expect("it is a phi") = vec![preheader, end];
        builder.function[phi].args = builder.function[phi]
            .incoming()
            .map(|edge| if edge.0 == outer { twin } else { edge.1 })
            .collect();
    }
    let remaining = builder.emit(Op::Phi(vec![preheader, end]), Type::WORD, &[all]);
    let (most, zero) = (builder.word(STRIP - 1), builder.word(0));
    let last = builder.least(remaining, most);
    builder.emit(Op::Repeats(header), Type::Void, &[last]);

    builder.block = latch;
    let counter = builder.function.add(Op::Phi(vec![outer, latch]), Type::WORD, &[zero]);
    builder.function.blocks[header].insts.insert(0, counter);
    let next = builder.integer_by(IntegerOp::Add, counter, 1);
    builder.function[counter].args.push(next);
    let is_last = builder.compare(Predicate::Equal, counter, last);
    builder.function.blocks[latch].terminator = Terminator::Branch(is_last, end, header);

    builder.block = end;
    let rest = builder.integer_by(IntegerOp::Sub, remaining, STRIP);
    builder.function[remaining].args.push(rest);
    let [yes, no] = if if_true == header { [outer, round.exit] } else { [round.exit, outer] };
    builder.finish(Terminator::Branch(condition, yes, no));
    Some(outer)
}
