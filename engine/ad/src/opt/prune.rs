//! Removes the work that feeds neither a derivative nor an effect that the caller can see.
//!
//! This is more than an optimisation: under `enzyme_dupnoneed` the primal memory may not exist, so
//! its accesses must go at every optimisation level.

use crate::analysis::memory::{Graph, Object, Regions};
use crate::ir::external::Behaviour;
use crate::ir::*;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

pub fn prune(program: &mut Program, graph: &Graph, regions: &Regions) {
    let live = find_live(program, graph, regions);
    let liveness = |(function, body): (FunctionId, &Function)| -> Vec<bool> {
        body.all_parameters().map(|value| live[Site { function, value }]).collect()
    };
    let live_parameters: PrimaryMap<FunctionId, Vec<bool>> = program.functions.iter().map(liveness).collect();
    for (id, function) in &mut program.functions {
        let is_live = |value| live[Site { function: id, value }];
        let mut blocks = std::mem::take(&mut function.blocks);
        for block in blocks.values_mut() {
            block.insts.retain(|&value| is_live(value));
            for &call in &block.insts {
                let Op::Call(callee) = function[call].op else { continue };
                for index in (0..function[call].args.len()).filter(|&index| !live_parameters[callee][index]) {
                    function[call].args[index] = blank(function, function[call].args[index]);
                }
            }
            for value in block.terminator.operands_mut().filter(|value| !is_live(**value)) {
                *value = blank(function, *value);
            }
        }
        function.blocks = blocks;
    }
}

/// What is passed in place of a value that nothing will look at.
fn blank(function: &mut Function, value: Value) -> Value {
    function.constant(Constant::Undefined, function[value].ty.clone())
}

fn find_live(program: &Program, graph: &Graph, regions: &Regions) -> SiteMap<bool> {
    let is_private = |object: Object| {
        let data = &graph.objects[object];
        !data.exposed || data.is_shadow_only()
    };
    let (mut pending, mut tables) = (Vec::new(), Vec::new());
    let mut writers: SecondaryMap<Object, Vec<Site>> = SecondaryMap::new();
    let mut calls: SecondaryMap<FunctionId, Vec<Site>> = SecondaryMap::new();
    for (site, inst) in program.instructions() {
        let written = regions.objects(inst.effects.writes);
        let only_matters_if_read = inst.effects.space == Space::Primal
            && inst.effects.writes.is_some()
            && written.clone().all(is_private);
        match &inst.op {
            Op::Store(Access { ordered: false, .. }) | Op::Copy(_) | Op::Fill if only_matters_if_read => {
                written.for_each(|object| writers[object].push(site));
            }
            Op::Call(callee) => {
                calls[*callee].push(site);
                pending.push(site);
            }
            Op::Runtime(Routine::SetGlobalShadows) => tables.push(site),
            _ if has_effect(inst) => pending.push(site),
            _ => {}
        }
    }
    for (function, body) in &program.functions {
        let used_by = |exit: &Terminator| match exit {
            Terminator::Return { rethrow, .. } => rethrow.iter().flatten().copied().collect(),
            _ => exit.operands(),
        };
        pending.extend(
            body.blocks
                .values()
                .flat_map(|block| used_by(&block.terminator))
                .map(|value| Site { function, value }),
        );
    }

    let mut live = SiteMap::default();
    let mut read = EntitySet::new();
    while let Some(site) = pending.pop() {
        if std::mem::replace(&mut live[site], true) {
            continue;
        }
        let inst = &program[site];
        match inst.op {
            Op::Call(_) => {}
            Op::Runtime(Routine::GlobalShadow | Routine::ThreadShadow) => {
                pending.extend(tables.drain(..).chain([site.with(inst.args[0])]))
            }
            Op::Parameter(index) => {
                pending.extend(
                    calls[site.function].iter().map(|&call| call.with(program[call].args[index as usize])),
                );
            }
            Op::Result(index) => {
                let Op::Call(function) = program[site.with(inst.args[0])].op else {
                    unreachable!("a result is that of a call")
                };
                pending.extend(
                    program.functions[function]
                        .returned()
                        .get(index as usize)
                        .map(|&value| Site { function, value }),
                );
            }
            _ => pending.extend(inst.args.iter().map(|&arg| site.with(arg))),
        }
        if inst.effects.space == Space::Primal {
            regions
                .objects(inst.effects.reads)
                .filter(|&object| read.insert(object))
                .for_each(|object| pending.extend(&writers[object]));
        }
    }
    live
}

fn has_effect(inst: &Inst) -> bool {
    match &inst.op {
        Op::Load(access) => access.ordered,
        Op::External(external) => external.side_effects && external.behaviour != Behaviour::BlockSize,
        Op::Runtime(
            Routine::GlobalShadow
            | Routine::ThreadShadow
            | Routine::SpareShadow
            | Routine::Lane
            | Routine::Twin,
        ) => false,
        Op::Runtime(Routine::Tags(tagging)) => tagging.has_effect(),
        Op::Runtime(_) => true,
        _ => inst.ty == Type::Void,
    }
}
