//! Recycles temporary arrays, so that they stay in the cache and off the tape.
//!
//! Two blocks that the program never has at the same time can share their memory. The reverse sweep meets the same
//! lifetimes backwards, so the two can share their shadows as well. A temporary therefore comes from a pool, to which
//! its `free` returns it:
//!
//! - Its shadow does, if it holds nothing but floats. The forward sweep never touches such a shadow, and the reverse
//!   sweep clears it where the block was allocated. So a shadow holds zeros whenever no block has it.
//! - The block itself does too, if the planner would not read it again. It is then transient, so the planner cannot.
//!
//! Any other temporary goes on the tape, after a zero word that tells its release to do nothing. So do those of
//! outlined loops, which are not reversed in the opposite order of their allocation.

use super::Analysis;
use super::clobber::Clobbers;
use super::plan::{self, Policy};
use crate::analysis::memory::Object;
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{Flow, Scope};
use crate::ir::external::Behaviour;
use crate::ir::{
    Block, Builder, Context, Function, FunctionId, Inst, Linear, MemoryEffects, Op, Program, Routine, Run,
    Type, Value,
};
use crate::opt::edit::remove_instructions;
use cranelift_entity::EntitySet;

/// The alignment of the pool's blocks.
const CACHE_LINE: u128 = 64;

/// The objects that come from the pool.
#[derive(Default)]
struct Recycled {
    primals: EntitySet<Object>,
    shadows: EntitySet<Object>,
}

fn object_of(inst: &Inst) -> Option<Object> {
    match inst.op {
        Op::Runtime(Routine::Temporary(object)) => Some(Object::from_u32(object)),
        _ => None,
    }
}

/// Gives each temporary its place.
pub fn place(
    program: &mut Program,
    analysis: &Analysis,
    clobbers: &mut Clobbers,
    policy: Policy,
) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if !program.instructions().any(|(_, inst)| object_of(inst).is_some()) {
        return remarks;
    }
    let recycled = choose(program, analysis, clobbers, policy);
    for object in recycled.primals.iter() {
        clobbers.make_transient(object);
    }
    for (_, inst) in program.instructions().filter(|(_, inst)| inst.effects != MemoryEffects::SHADOW) {
        let text = match object_of(inst) {
            Some(object) if recycled.primals.contains(object) => {
                "not taped: the reverse sweep does not read this block"
            }
            Some(object) if recycled.shadows.contains(object) => {
                "taping this block: the reverse sweep reads it"
            }
            _ => continue,
        };
        remarks.push(Remark::new(inst.source.location, Topic::Taped, text));
    }
    for function in program.functions.values_mut() {
        let blocks: Vec<Block> = function.blocks.keys().collect();
        expand(function, &blocks, &recycled);
        if recycled.shadows.iter().next().is_none() {
            remove_instructions(function, &blocks, |_, inst| inst.op == Op::Runtime(Routine::Release));
        }
    }
    remarks
}

/// For the temporaries of code that is not reversed.
pub fn put_on_tape(function: &mut Function, blocks: &[Block]) {
    expand(function, blocks, &Recycled::default());
}

fn choose(program: &Program, analysis: &Analysis, clobbers: &Clobbers, policy: Policy) -> Recycled {
    let Analysis { graph, regions, .. } = *analysis;
    let mut recycled = Recycled::default();
    let is_plain = |id: FunctionId| program.functions[id].signature.context == Context::Plain;
    // A loop that is fused early adds to shadows during the forward sweep.
    let root = &program.functions[Program::root()];
    if root.instructions().any(|value| matches!(root[value].op, Op::Call(callee) if is_plain(callee))) {
        return recycled;
    }
    let outlined = outlined_functions(program);
    let (mut reread, mut excluded) = (EntitySet::new(), EntitySet::new());
    for (id, function) in &program.functions {
        let flow = &Flow::new(function);
        for value in function.instructions() {
            let inst = &function[value];
            let is_read_unseen = matches!(inst.op, Op::Linear(_) | Op::Runtime(Routine::IsIntact))
                || matches!(inst.op.behaviour(), Some(Behaviour::Rule(_)));
            if outlined.contains(id) || is_read_unseen {
                reread.extend(regions.objects(inst.effects.reads));
            }
            if outlined.contains(id) {
                reread.extend(regions.objects(inst.effects.writes));
            }
            let Some(object) = object_of(inst) else { continue };
            let runs_once = id == Program::root() && flow.scope(value) == Scope::BODY;
            let fits = function.int_constant(inst.args[1]).is_some_and(|align| align <= CACHE_LINE);
            if runs_once || !fits || outlined.contains(id) || graph.objects[object].only_floats().is_none() {
                excluded.insert(object);
            }
            recycled.shadows.insert(object);
        }
        if matches!(function.signature.context, Context::Owned | Context::Borrowed) {
            for value in plan::draft(function, flow, clobbers.within(id, function, flow), policy).recomputed {
                reread.extend(regions.objects(function[value].effects.reads));
            }
        }
    }
    for object in excluded.iter() {
        recycled.shadows.remove(object);
    }
    recycled.primals.extend(recycled.shadows.iter().filter(|&object| !reread.contains(object)));
    recycled
}

/// The drivers of outlined loops, and all that they call.
fn outlined_functions(program: &Program) -> EntitySet<FunctionId> {
    let mut pending: Vec<FunctionId> = program.functions.keys().collect();
    pending.retain(|&id| program.functions[id].signature.context == Context::Plain);
    let mut outlined = EntitySet::new();
    while let Some(id) = pending.pop() {
        let function = &program.functions[id];
        if outlined.insert(id) {
            pending.extend(function.instructions().filter_map(|value| match function[value].op {
                Op::Call(callee) => Some(callee),
                _ => None,
            }));
        }
    }
    outlined
}

fn expand(function: &mut Function, blocks: &[Block], recycled: &Recycled) {
    for &block in blocks {
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            match object_of(&builder.function[value]) {
                Some(object) => expand_one(builder, value, object, recycled),
                None => _ = builder.place(value),
            }
        }
    }
}

fn expand_one(builder: &mut Builder, value: Value, object: Object, recycled: &Recycled) {
    let Inst { args, effects, source, .. } = builder.function[value].clone();
    let (size, is_shadow) = (args[0], effects == MemoryEffects::SHADOW);
    builder.location = source.location;
    if [&recycled.primals, &recycled.shadows][usize::from(is_shadow)].contains(object) {
        let block = builder.call_routine(Routine::Acquire { is_shadow }, &[size]);
        builder.redefine(value, block);
        if is_shadow {
            builder.emit(Op::Linear(Linear::Clear(Run::EVERY_BYTE)), Type::Void, &[value, size]);
        }
        return;
    }
    let block = builder.push_aligned(size, args[1], Type::WORD.size());
    let (header, zero) = (builder.offset(block, -(Type::WORD.size() as i64)), builder.word(0));
    builder.store(zero, header, 8, None);
    builder.redefine(value, block);
    if is_shadow {
        builder.touching(value, MemoryEffects::SHADOW);
        builder.fill_with_zeros(value, size);
    }
}
