//! Lets threads leave a function early, while others still meet at barriers or shuffles.
//!
//! A GPU counts a thread that has ended as present everywhere. In a gradient that thread has not ended: it would start its
//! reverse sweep, and meet the others at the wrong place. So it *waits* at the end of the function. Each meeting becomes a
//! vote on whether anyone still works, and waiting threads take part until nobody does.

use crate::binding::IntPredicate::LLVMIntNE;
use crate::binding::{Block, Builder, Module, Opcode, PassManager, Value};
use crate::inspect::trace::{closure, reachable_blocks};
use crate::runtime::Runtime;
use enzyme_cc_runtime::Role;

/// The attribute of a meeting at which waiting threads cannot take part. The engine refuses it.
pub const IS_MISSED: &str = "enzyme.missed";

const VOTING_BARRIER: &str = "llvm.nvvm.barrier.cta.red.or.all";
const ALL_LANES: u128 = 0xffff_ffff;
/// Intrinsics whose results differ between the threads of a block.
const OF_THREAD: [&str; 8] =
    ["sreg.tid", "sreg.lane", "shfl", "vote", "match", "activemask", "get_local_id", "llvm.amdgcn."];

fn is_barrier(call: Value) -> bool {
    call.calls_name_starting("llvm.nvvm.barrier.cta.")
        || call.calls_name_starting("__ockl_wgred_")
        || call.is_call() && Role::of(&call.callee().name()) == Some(Role::Barrier)
}

/// The first operand of each is the mask.
fn is_of_whole_warp(call: Value) -> bool {
    let has_mask = |name: &str| {
        matches!(Role::of(name), Some(Role::Exchange(_)))
            || (name.starts_with("llvm.nvvm.") && name.contains(".sync") && !is_barrier(call))
    };
    call.is_call()
        && has_mask(&call.callee().name())
        && call.arguments().next().and_then(Value::as_int) == Some(ALL_LANES)
}

/// `varying` are the parameters that may differ between threads.
pub fn await_others(module: Module, passes: &PassManager, root: Value, varying: Vec<Value>) {
    let at_exit = root.instructions().filter(|it| it.is(Opcode::LLVMRet)).collect::<Vec<_>>();
    let (mut barriers, mut in_warp) = (root.calls(), root.calls());
    barriers.retain(|&call| is_barrier(call));
    in_warp.retain(|&call| is_of_whole_warp(call));
    let skipped = skipped_blocks(root, varying);
    let [skips_barrier, skips_warp] =
        [&barriers, &in_warp].map(|all| all.iter().any(|it| skipped.contains(&it.block())));
    // Waiting threads would change the result of a barrier that counts. AMD's lanes cannot wait apart from the others.
    let is_missed =
        |call: &&Value| !call.ty().is_void() || module.is_amd() && skipped.contains(&call.block());
    if let Some(missed) = barriers.iter().filter(|_| skips_barrier).find(is_missed) {
        return missed.attributes().set_string(IS_MISSED, "");
    }
    if !skips_barrier && !skips_warp {
        return;
    }

    let (int, truth) = (module.int(32), |is_working: bool| module.int(1).int(is_working.into()));
    let ballot = |builder: &Builder, is_working| {
        builder.call(
            module.intrinsic("llvm.nvvm.vote.ballot.sync", &[]),
            &[int.int(ALL_LANES), truth(is_working)],
        )
    };
    let barrier = |builder: &Builder, is_working| {
        builder.call(module.intrinsic(VOTING_BARRIER, &[]), &[int.zero(), truth(is_working)])
    };
    // One vote serves a run of meetings, since lanes only leave at the end of a block.
    let mut present: Option<(Block, Value)> = None;
    for call in root.calls() {
        let builder = Builder::before(module, call);
        if skips_warp && in_warp.contains(&call) {
            present = present
                .filter(|it| it.0 == call.block())
                .or_else(|| Some((call.block(), ballot(&builder, true))));
            present.inspect(|&(_, lanes)| call.set_operand(0, lanes));
        } else if skips_barrier && barriers.contains(&call) {
            skips_warp.then(|| ballot(&builder, false));
            barrier(&builder, true);
            call.erase();
        }
    }
    for exit in at_exit {
        let builder = Builder::before(module, exit);
        let (after, [in_warp, in_block]) = (builder.open_before(exit), [(); 2].map(|()| root.add_block()));
        builder.jump(in_warp);
        builder.move_to(in_warp);
        let working = if skips_warp { ballot(&builder, false) } else { int.zero() };
        builder.branch(builder.compare_ints(LLVMIntNE, working, int.zero()), in_warp, in_block);
        builder.move_to(in_block);
        builder.branch(if skips_barrier { barrier(&builder, false) } else { truth(false) }, in_warp, after);
    }
    passes.run(root, "loop-simplify");
}

/// In the reverse sweep, the threads that have waited come to each barrier at another place than the others.
pub fn loosen_barriers(runtime: &Runtime, functions: &[Value]) {
    let calls: Vec<Value> = functions.iter().flat_map(|function| function.calls()).collect();
    if calls.iter().any(|call| call.callee().name() == VOTING_BARRIER) {
        let (strict, loose) = (runtime.routine("barrier"), runtime.routine("loose_barrier"));
        calls.into_iter().filter(|call| call.callee() == strict).for_each(|call| call.set_callee(loose));
    }
}

/// The blocks that some threads may still come to, after others have worked with them and left for good.
fn skipped_blocks(root: Value, varying: Vec<Value>) -> Vec<Block> {
    let is_of_thread = |it: &Value| {
        it.is(Opcode::LLVMAlloca)
            || it.is(Opcode::LLVMAtomicRMW)
            || it.is_call() && OF_THREAD.iter().any(|name| it.callee().name().contains(name))
    };
    let meets = |block: Block| block.instructions().any(|it| is_barrier(it) || is_of_whole_warp(it));
    // A phi differs if threads may come to it by different ways. At a meeting, they are together again.
    let dependents = |value: Value| {
        if !value.is(Opcode::LLVMBr) && !value.is(Opcode::LLVMSwitch) {
            return value.users().into_iter().filter(|&user| !is_barrier(user)).collect();
        }
        let onwards = |block: Block| block.terminator().successors().filter(|_| !meets(block)).collect();
        let apart = closure(value.successors(), onwards);
        let is_apart = |from: &Block| *from == value.block() || apart.contains(from) && !meets(*from);
        let is_join =
            |phi: &Value| phi.is(Opcode::LLVMPHI) && phi.incoming().filter(|it| is_apart(&it.0)).count() > 1;
        apart.iter().flat_map(|block| block.instructions()).filter(is_join).collect()
    };
    let varying = closure(root.instructions().filter(is_of_thread).chain(varying), dependents);
    let shares = |block: &Block| meets(*block) || block.instructions().any(|it| it.is(Opcode::LLVMStore));
    let after_work = reachable_blocks(root.blocks().filter(shares));
    let leaves = |block: Block| {
        let rest = reachable_blocks([block]);
        !rest.iter().copied().any(meets) && rest.iter().any(|it| it.terminator().is(Opcode::LLVMRet))
    };
    let forks = after_work.into_iter().map(Block::terminator).filter(|fork| varying.contains(fork));
    reachable_blocks(forks.filter(|fork| fork.successors().any(leaves)).flat_map(Value::successors))
        .into_iter()
        .collect()
}
