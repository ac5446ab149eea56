//! Interprocedural dead code and dead store elimination, by mark and sweep.
//!
//! An instruction is kept if it feeds a derivative or an effect that the caller can see. The roots are the
//! instructions with effects, all calls, and the operands of branches. From those, liveness follows:
//!
//! - operands, within a function;
//! - a live parameter to the arguments of every call, and a live result to the value that the callee returns;
//! - a live read of an object to every write of that object, wherever it stands.
//!
//! Only plain writes to primal memory that the caller cannot see, or has no use for, may be dead. Any other
//! write is a root, and so is one whose targets are unknown. Control flow and signatures never change: a dead
//! argument or result becomes an undefined constant.
//!
//! This is more than an optimisation. Under `enzyme_dupnoneed` the primal memory may not exist, so its accesses
//! must go at every optimisation level.

use super::liveness;
use super::writes::is_plain_primal_write;
use crate::analysis::memory::{Graph, Object, Regions};
use crate::ir::external::Behaviour;
use crate::ir::{
    Constant, Function, FunctionId, Inst, Op, Program, Routine, Site, Space, Terminator, Type, Value,
};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

pub fn prune(program: &mut Program, graph: &Graph, regions: &Regions) {
    let live = find_live(program, graph, regions, |_, inst| has_effect(inst));
    let mut live_parameters: PrimaryMap<FunctionId, Vec<bool>> = PrimaryMap::new();
    for (function, body) in &program.functions {
        live_parameters
            .push(body.all_parameters().map(|value| live.contains(&Site { function, value })).collect());
    }
    for (id, function) in &mut program.functions {
        remove_dead(function, |value| live.contains(&Site { function: id, value }), &live_parameters);
    }
}

fn remove_dead(
    function: &mut Function,
    is_live: impl Fn(Value) -> bool,
    live_parameters: &PrimaryMap<FunctionId, Vec<bool>>,
) {
    let mut blocks = std::mem::take(&mut function.blocks);
    for block in blocks.values_mut() {
        block.insts.retain(|&value| is_live(value));
        for &call in &block.insts {
            let Op::Call(callee) = function[call].op else { continue };
            for index in (0..function[call].args.len()).filter(|&index| !live_parameters[callee][index]) {
                function[call].args[index] = undefined_like(function, function[call].args[index]);
            }
        }
        for value in block.terminator.operands_mut().filter(|value| !is_live(**value)) {
            *value = undefined_like(function, *value);
        }
    }
    function.blocks = blocks;
}

fn undefined_like(function: &mut Function, value: Value) -> Value {
    function.constant(Constant::Undefined, function[value].ty.clone())
}

/// The roots, and the instructions that become live through something other than an operand.
#[derive(Default)]
struct Census {
    roots: Vec<Site>,
    /// The writes that are only live if their object is read.
    writers: SecondaryMap<Object, Vec<Site>>,
    calls: SecondaryMap<FunctionId, Vec<Site>>,
    /// These name the table of the shadows of globals, and are only live if a shadow is looked up there.
    shadow_tables: Vec<Site>,
}

fn take_census(
    program: &Program,
    graph: &Graph,
    regions: &Regions,
    is_root: impl Fn(Site, &Inst) -> bool,
) -> Census {
    let is_private = |object: Object| {
        let data = &graph.objects[object];
        !data.exposed || data.is_shadow_only()
    };
    let mut census = Census::default();
    for (site, inst) in program.instructions() {
        let written = regions.objects(inst.effects.writes);
        if is_plain_primal_write(inst) && inst.effects.writes.is_some() && written.clone().all(is_private) {
            for object in written {
                census.writers[object].push(site);
            }
        } else if let Op::Call(callee) = inst.op {
            census.calls[callee].push(site);
            census.roots.push(site);
        } else if inst.op == Op::Runtime(Routine::SetGlobalShadows) {
            census.shadow_tables.push(site);
        } else if is_root(site, inst) {
            census.roots.push(site);
        }
    }
    for (function, body) in &program.functions {
        for block in body.blocks.values() {
            // A returned value is only live if a caller uses it.
            let operands = match &block.terminator {
                Terminator::Return { rethrow, .. } => rethrow.iter().flatten().copied().collect(),
                other => other.operands(),
            };
            census.roots.extend(operands.into_iter().map(|value| Site { function, value }));
        }
    }
    census
}

/// All that calls, branches and the chosen instructions depend on. A write to private memory cannot be chosen.
pub fn find_live(
    program: &Program,
    graph: &Graph,
    regions: &Regions,
    is_root: impl Fn(Site, &Inst) -> bool,
) -> FxHashSet<Site> {
    let Census { roots, writers, calls, mut shadow_tables } = take_census(program, graph, regions, is_root);
    let mut read_objects = EntitySet::new();
    liveness::find(roots, |site, worklist| {
        let inst = &program[site];
        match inst.op {
            // An argument is only live if the callee's parameter is.
            Op::Call(_) => {}
            Op::Parameter(index) => {
                for &call in &calls[site.function] {
                    worklist.push(call.with(program[call].args[index as usize]));
                }
            }
            Op::Result(index) => {
                let Op::Call(function) = program[site.with(inst.args[0])].op else {
                    unreachable!("a result is that of a call")
                };
                if let Some(&value) = program.functions[function].returned().get(index as usize) {
                    worklist.push(Site { function, value });
                }
            }
            Op::Runtime(Routine::GlobalShadow | Routine::ThreadShadow) => {
                worklist.append(&mut shadow_tables);
                worklist.push(site.with(inst.args[0]));
            }
            _ => worklist.extend(inst.args.iter().map(|&arg| site.with(arg))),
        }
        if inst.effects.space == Space::Primal {
            for object in regions.objects(inst.effects.reads) {
                if read_objects.insert(object) {
                    worklist.extend(&writers[object]);
                }
            }
        }
    })
}

pub fn has_effect(inst: &Inst) -> bool {
    match &inst.op {
        Op::Load(access) => access.ordered,
        Op::External(external) => external.side_effects && external.behaviour != Behaviour::BlockSize,
        Op::Runtime(
            Routine::GlobalShadow
            | Routine::ThreadShadow
            | Routine::SpareShadow
            | Routine::Lane
            | Routine::SharedShadow,
        ) => false,
        Op::Runtime(Routine::Tags(tagging)) => tagging.has_effect(),
        Op::Runtime(_) => true,
        _ => inst.ty == Type::Void,
    }
}
