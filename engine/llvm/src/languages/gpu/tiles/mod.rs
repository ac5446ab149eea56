//! Gathers the adjoints of tiles in shared memory.
//!
//! In the loop `sum += a[y][k] * b[k][x]`, all threads of a row read `a[y][k]`, so in the reverse sweep they all add to its
//! adjoint, atomically and in each iteration. Here the loop's counter and the thread's index change places. Thread `x` takes
//! the iteration `k = x`, computes the terms of all threads of its row, and adds their sum once. What it needs of another
//! thread, such as its seed, it finds on a *stage* in shared memory.
//!
//! The conditions are:
//!
//! - The loop is one block, writes nothing but adjoints, and leads to a barrier past no other access, before which the sums are made.
//! - Its count and the adjoint's address follow from the counter and the launch's registers, without one of the thread's.
//! - The term follows from those, from shared memory, and from a few values that the loop leaves alone.
//!
//! If some thread does not run the loop, each of the others adds its own terms.

mod gather;
mod slices;

use super::limits::{DYNAMIC_SHADOWS, MOST_STATIC, dynamic_shadows, static_size};
use super::{SHARED_SPACE, is_shared};
use crate::binding::{Block, CountedLoop, Linkage, Module, Opcode, PassManager, Value};
use crate::inspect::trace::{closure, globals_in, object_of};
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::ir::abi::WHOLE_BLOCK;
use rustc_hash::FxHashSet;
use slices::Slices;

/// The mark of a loop that is not to be unrolled before it is differentiated. `mark_short_loops` knows it.
const ROLLED: &str = "enzyme.rolled";
const FEWEST_TRIPS: u128 = 8;
/// In instructions, between a loop and its barrier.
const LONGEST_TAIL: usize = 1000;
const MOST_THREADS: u64 = 1024;
const CANONICAL: &str = "sroa,instsimplify,early-cse,simplifycfg,loop-mssa(loop-rotate,licm),loop(indvars),\
    instsimplify,adce,simplifycfg,loop-simplify";

/// A loop whose additions to adjoints can be gathered.
struct Site {
    counted: CountedLoop,
    barrier: Value,
    /// Those that are gathered along x, and along y.
    additions: [Vec<Value>; 2],
    staged: Vec<Value>,
}

fn is_whole_loop(block: Block) -> bool {
    block.terminator().successors().any(|next| next == block)
}

/// Keeps the loops that only sum over tiles from being unrolled.
pub fn keep_loops(module: Module, passes: &PassManager, function: Value) {
    if !globals_in(function).any(is_shared) {
        return;
    }
    passes.run(function, "sroa,simplifycfg,loop-mssa(loop-rotate,licm),simplifycfg");
    let is_long = |it: &CountedLoop| it.repeats.as_int().is_some_and(|repeats| repeats + 1 >= FEWEST_TRIPS);
    for block in passes
        .count_loops(function)
        .into_iter()
        .filter(is_long)
        .map(|it| it.header)
        .filter(|&it| is_whole_loop(it))
    {
        let within = |user: &Value| user.block() == block;
        let is_sum = |user: Value| user.is(Opcode::LLVMFAdd) || user.calls_name_starting("llvm.fmuladd");
        let fits = |it: Value| match it.opcode() {
            Some(Opcode::LLVMLoad) => is_shared(object_of(module, it.operand(0)).0),
            Some(Opcode::LLVMPHI) if it.ty().is_float() => it.users().into_iter().filter(within).all(is_sum),
            _ => !it.may_write(),
        };
        if block.instructions().all(fits) && block.instructions().any(|it| it.is(Opcode::LLVMLoad)) {
            let marks = [ROLLED, "llvm.loop.unroll.disable"]
                .map(|it| module.metadata_node(&[module.metadata_string(it)]));
            block
                .terminator()
                .set_metadata(module.metadata_kind("llvm.loop"), Some(module.distinct_metadata_node(&marks)));
        }
    }
    passes.forget(function);
}

/// `functions` are those of a gradient, the root first.
pub fn gather_adjoints(module: Module, passes: &PassManager, runtime: &Runtime, functions: &[Value]) {
    let (root, barrier) = (functions[0], runtime.routine("barrier"));
    let callees = |function: Value| function.calls().into_iter().map(Value::callee);
    let inner = |function: Value| callees(function).filter(|it| functions.contains(it)).collect::<Vec<_>>();
    let is_recursive = |&function: &Value| closure(inner(function), inner).contains(&function);
    if !functions.iter().any(|&it| callees(it).any(|it| it == barrier)) || functions.iter().any(is_recursive)
    {
        return;
    }
    let directions = functions.iter().map(|&function| dynamic_shadows(function)).max().unwrap_or(0);
    root.attributes().set_string(DYNAMIC_SHADOWS, &directions.to_string());
    while let Some(call) = root.calls().into_iter().find(|call| functions.contains(&call.callee())) {
        assert!(call.inline(), "a derivative for a GPU can be inlined");
    }
    passes.run(root, CANONICAL);

    let room =
        MOST_STATIC.saturating_sub(static_size(module, FxHashSet::from_iter(globals_in(root)).into_iter()));
    let bytes =
        |site: &Site| site.staged.iter().map(|it| MOST_THREADS * module.size_of(it.ty())).sum::<u64>();
    let mut sites: Vec<Site> =
        passes.count_loops(root).into_iter().filter_map(|it| Site::of(module, barrier, it)).collect();
    passes.forget(root);
    sites.retain(|site| bytes(site) <= room.min(MOST_STATIC / 2));
    let Some(size) = sites.iter().map(bytes).max() else { return };
    let stage = module.add_variable_in(SHARED_SPACE, "__enzyme_stage", module.int(8).array(size.max(1)));
    stage.set_initializer(Some(stage.value_type().undefined()));
    stage.set_linkage(Linkage::LLVMInternalLinkage);
    stage.set_align(16);
    for site in sites {
        gather::emit(module, runtime, &site, stage);
    }
    passes.run(root, "sroa,adce");
}

impl Site {
    fn of(module: Module, barrier: Value, counted: CountedLoop) -> Option<Site> {
        let body = Some(counted.header).filter(|&body| is_whole_loop(body))?;
        let is_addition = |it: &Value| it.calls_name_starting(&format!("{PREFIX}accumulate_"));
        let (all, others): (Vec<Value>, Vec<Value>) =
            body.instructions().filter(|it| it.may_write()).partition(is_addition);
        let exit = body.terminator().successors().find(|&next| next != body)?;
        let onwards = |it: &Value| {
            it.next().or_else(|| {
                (it.is(Opcode::LLVMBr) && !it.is_conditional()).then(|| it.successor(0).first())?
            })
        };
        let tail = || {
            std::iter::successors(exit.first(), onwards)
                .take(LONGEST_TAIL)
                .filter(|it| it.may_read() || it.may_write())
        };
        let next = tail().find(|it| !is_addition(it))?;
        let written = all
            .iter()
            .copied()
            .chain(tail().take_while(is_addition))
            .map(|it| object_of(module, it.operand(0)).0);
        let is_barrier = next.is_call()
            && next.callee() == barrier
            && next.operand(1).as_int() == Some(WHOLE_BLOCK.into());
        if !is_barrier || !others.is_empty() {
            return None;
        }
        let slices = Slices { module, body, written: written.collect() };
        slices.indices_of(counted.repeats).filter(|axes| axes.is_empty())?;
        let (mut additions, mut staged) = ([Vec::new(), Vec::new()], Vec::new());
        for addition in all {
            let Some(axis) = slices.free_axis(addition.operand(0)) else { continue };
            let Some(inputs) = slices.inputs_of(addition.operand(1)) else { continue };
            additions[axis].push(addition);
            inputs.into_iter().for_each(|input| staged.extend((!staged.contains(&input)).then_some(input)));
        }
        staged.sort_by_key(|it| std::cmp::Reverse(module.size_of(it.ty())));
        additions.iter().any(|all| !all.is_empty()).then_some(Site {
            counted,
            barrier: next,
            additions,
            staged,
        })
    }
}
