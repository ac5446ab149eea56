//! Checks the invariants that every phase relies on and keeps:
//!
//! - blocks, values and callees that are named exist, and nothing jumps to the entry;
//! - an instruction stands in one block, and floating values in none;
//! - phis come first, and list each predecessor exactly once;
//! - a definition dominates its uses;
//! - operands have the types that selects, phis, arithmetic, calls and returns need;
//! - a function returns in at most one place, and tangents feed only linear operations.

use super::*;
use cranelift_entity::SecondaryMap;

/// Returns a line for each violation.
pub fn verify(program: &Program) -> Result<(), Vec<String>> {
    let mut problems = Vec::new();
    for function in program.functions.values() {
        let mut found = Vec::new();
        if names_exist(program, function) {
            check(program, function, &mut found);
        } else {
            found.push("it names a block, a value or a callee that does not exist".to_owned());
        }
        problems.extend(found.iter().map(|problem| format!("{}: {problem}", function.signature.name)));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

fn names_exist(program: &Program, function: &Function) -> bool {
    let values_exist = |values: &[Value]| values.iter().all(|&value| function.values.is_valid(value));
    let exits = function.blocks.values().all(|block| {
        values_exist(&block.terminator.operands())
            && block.terminator.successors().iter().all(|&target| function.blocks.is_valid(target))
    });
    exits
        && function.instructions().map(|value| &function[value]).all(|inst| {
            values_exist(&inst.args)
                && !matches!(inst.op, Op::Call(callee) if !program.functions.is_valid(callee))
        })
}

fn check(program: &Program, function: &Function, problems: &mut Vec<String>) {
    let blocks = function.reachable_blocks();
    let dominators = Dominators::new(function);
    let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    let mut places: SecondaryMap<Value, Option<(Block, usize)>> = SecondaryMap::new();
    for &block in &blocks {
        function.blocks[block]
            .terminator
            .successors()
            .iter()
            .for_each(|&target| predecessors[target].push(block));
        for (index, &value) in function.blocks[block].insts.iter().enumerate() {
            if places[value].replace((block, index)).is_some() || function[value].op.is_floating() {
                problems.push(format!("{value} may not stand in {block}"));
            }
        }
    }
    if !predecessors[function.entry].is_empty() {
        problems.push("the entry has a predecessor".to_owned());
    }
    let available = |value: Value, block: Block, index: usize| match places[value] {
        Some((home, at)) if home == block => at < index,
        Some((home, _)) => dominators.dominates(home, block),
        None => function[value].op.is_floating(),
    };
    let mut returns = 0;
    for &block in &blocks {
        let phis = function.phis(block).count();
        predecessors[block].sort_unstable();
        for (index, &value) in function.blocks[block].insts.iter().enumerate() {
            let inst = &function[value];
            let dominated = match inst.op.predecessors() {
                Some(listed) => {
                    let mut listed = listed.clone();
                    listed.sort_unstable();
                    if index >= phis || listed != predecessors[block] || listed.len() != inst.args.len() {
                        problems.push(format!("the phi {value} does not fit {block}"));
                        continue;
                    }
                    inst.incoming().all(|(from, arg)| available(arg, from, usize::MAX))
                }
                None => inst.args.iter().all(|&arg| available(arg, block, index)),
            };
            if !dominated {
                problems.push(format!("an operand of {value}, {:?}, does not dominate it", inst.op));
            }
            if !well_typed(program, function, inst) {
                problems.push(format!("the operands of {value} have the wrong types"));
            }
        }
        let exit = &function.blocks[block].terminator;
        if !exit.operands().iter().all(|&arg| available(arg, block, usize::MAX)) {
            problems.push(format!("an operand of the exit of {block} does not dominate it"));
        }
        if let Terminator::Return { values, .. } = exit {
            returns += 1;
            if returns > 1 || !values.iter().map(|&value| &function[value].ty).eq(&function.signature.results)
            {
                problems.push(format!("the return in {block} is a second one, or has the wrong types"));
            }
        }
    }
}

fn well_typed(program: &Program, function: &Function, inst: &Inst) -> bool {
    let types = || inst.args.iter().map(|&arg| &function[arg].ty);
    if !inst.op.is_linear() && inst.args.iter().any(|&arg| function[arg].op.is_linear()) {
        return false;
    }
    match &inst.op {
        Op::Phi(_) | Op::Identity | Op::Integer(_) | Op::Relaxed(_) => types().all(|ty| *ty == inst.ty),
        Op::Linear(Linear::Phi(_) | Linear::Add | Linear::Scale { .. }) => types().all(|ty| *ty == inst.ty),
        Op::Select | Op::Linear(Linear::Select) => {
            inst.args.len() == 3 && types().skip(1).all(|ty| *ty == inst.ty)
        }
        Op::Call(callee) => types().eq(&program.functions[*callee].signature.parameters),
        _ => true,
    }
}
