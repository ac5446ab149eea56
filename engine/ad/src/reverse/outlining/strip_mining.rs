//! Strip mining: cuts a loop into strips of a fixed number of iterations, which are fused one strip at a time.
//!
//! Both sweeps of a long iteration make one chain of dependent operations, which is too long for a processor to
//! overlap with the next iteration. Within a strip the two sweeps are loops of their own, and the strip's tape still
//! fits in the cache.
//!
//! The iterations keep their order, and the new outer loop ends on the original condition. A loop is left whole if
//! its iterations are short, if it has inner loops, or if its trip count is unknown.

use crate::flow::repeats;
use crate::ir::{Block, Builder, Function, IntegerOp, Op, Predicate, Terminator, Type, Value};
use crate::opt::edit::LoopBlocks;
use crate::opt::interface::OutlinedLoop;

/// In iterations.
const STRIP_LENGTH: u64 = 64;
/// In instructions.
const LONG_ITERATION: usize = 200;

/// Puts a loop over the strips around the loop, if that pays, and returns the new loop's header.
pub fn strip_mine(root: &mut Function, outlined: &OutlinedLoop) -> Option<Block> {
    let (flow, scope) = (&outlined.flow, outlined.scope);
    if flow.instructions_in(root, scope).count() <= LONG_ITERATION || flow.has_inner_loops(scope) {
        return None;
    }
    let last_of_all = repeats(root, flow, scope)?;
    let (condition, goes_on_if) = outlined.latch_condition(root);
    let LoopBlocks { preheader, header, latch } = outlined.ends;
    outlined.ends.remove_trip_count(root);
    let outer = LoopBlocks {
        preheader,
        header: root.split_edge(preheader, header),
        latch: root.split_edge(latch, outlined.exit),
    };
    let inner = LoopBlocks { preheader: outer.header, header, latch };

    // Each strip starts with what the strip before has left.
    let phis: Vec<Value> = root.phis(header).collect();
    let builder = &mut Builder::new(root, outer.header);
    for phi in phis {
        let (start, next) = inner.start_and_next(&builder.function[phi]);
        let outer_phi = builder.repeat(phi, &[start, next]);
        *builder.function[outer_phi].op.predecessors_mut().expect("it is a phi") =
            vec![outer.preheader, outer.latch];
        let args = builder.function[phi]
            .incoming()
            .map(|(from, arg)| if from == inner.preheader { outer_phi } else { arg });
        builder.function[phi].args = args.collect();
    }
    // One less than the number of iterations that are still to run.
    let remaining = builder.emit(Op::Phi(vec![outer.preheader, outer.latch]), Type::WORD, &[last_of_all]);
    let last_of_full_strip = builder.word(STRIP_LENGTH - 1);
    let last = builder.least(remaining, last_of_full_strip);
    builder.emit(Op::Repeats(inner.header), Type::Void, &[last]);

    let counter = inner.add_counter(builder.function);
    builder.block = inner.latch;
    let is_last = builder.compare(Predicate::Equal, counter, last);
    builder.function.blocks[inner.latch].terminator = Terminator::Branch(is_last, outer.latch, inner.header);

    builder.block = outer.latch;
    let after_strip = builder.integer_by(IntegerOp::Sub, remaining, STRIP_LENGTH);
    builder.function[remaining].args.push(after_strip);
    builder.finish(if goes_on_if {
        Terminator::Branch(condition, outer.header, outlined.exit)
    } else {
        Terminator::Branch(condition, outlined.exit, outer.header)
    });
    Some(outer.header)
}
