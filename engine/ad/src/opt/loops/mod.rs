//! Rewrites of loops that spare linear work. Each keeps the linear program's meaning, and so its transpose's.

mod edges;
mod losers;
mod rows;
mod scalar_promotion;
mod windows;

use crate::flow::{Flow, Scope};
use crate::ir::*;
use cranelift_entity::SecondaryMap;

/// How many instructions each kind of rewrite may copy.
const BUDGET: usize = 3000;

/// A loop that is left only at its latch, and for good.
struct Loop<'f> {
    flow: &'f Flow,
    scope: Scope,
    exit: Block,
    insts: Vec<Value>,
    /// Those that are used after it.
    outputs: Vec<Value>,
}

/// Changes a loop if it can, and says so. The values around it keep their numbers.
type Rewrite = fn(&mut Function, &Loop, &mut usize) -> bool;

pub fn skip_losers(program: &mut Program) {
    rewrite_program(program, losers::skip);
}

/// For reverse mode.
pub fn allow_vectors(program: &mut Program) {
    rewrite_program(program, scalar_promotion::keep);
    rewrite_program(program, rows::separate);
}

/// For reverse mode, in teams.
pub fn spare_atomics(program: &mut Program, teams: &crate::analysis::threads::Teams) {
    program.functions.values_mut().for_each(|function| edges::find(function, &teams.edges));
    rewrite_program(program, windows::open);
}

fn rewrite_program(program: &mut Program, rewrite: Rewrite) {
    let mut budget = BUDGET;
    let has_tangents =
        |function: &&mut Function| !matches!(function.signature.context, Context::None | Context::Plain);
    program
        .functions
        .values_mut()
        .filter(has_tangents)
        .for_each(|function| rewrite_loops(function, rewrite, &mut budget));
}

fn rewrite_loops(function: &mut Function, rewrite: Rewrite, budget: &mut usize) {
    let flow = Flow::new(function);
    let leaving = flow.leaving_values(function);
    let mut is_done: SecondaryMap<Scope, bool> = SecondaryMap::new();
    for scope in flow.loops() {
        is_done[scope] = is_done[flow.scopes[scope].parent];
        let ways_out = |function: &Function| {
            let targets = flow
                .blocks_in(scope)
                .iter()
                .flat_map(|&block| function.blocks[block].terminator.successors());
            targets.filter(|&target| !flow.encloses(scope, flow.scope_of[target])).count()
        };
        if is_done[scope] || ways_out(function) != 1 {
            continue;
        }
        let Some(exit) = flow.only_exit(function, scope) else { continue };
        let insts: Vec<Value> = flow.instructions_in(function, scope).collect();
        let leaves = |value: &Value| leaving[*value].is_some_and(|left| flow.encloses(left, scope));
        let outputs = insts.iter().copied().filter(leaves).collect();
        is_done[scope] = rewrite(function, &Loop { flow: &flow, scope, exit, insts, outputs }, budget);
    }
}

impl Loop<'_> {
    fn blocks(&self) -> &[Block] {
        self.flow.blocks_in(self.scope)
    }

    /// Its preheader, header and latch.
    fn ends(&self) -> [Block; 3] {
        let data = &self.flow.scopes[self.scope];
        [data.preheader, data.header, data.latch]
    }

    /// Pays for a copy of it.
    fn fits(&self, budget: &mut usize) -> bool {
        budget.checked_sub(self.insts.len()).map(|rest| *budget = rest).is_some()
    }
}

/// Emits something right after a block's phis.
fn at_top<T>(function: &mut Function, block: Block, emit: impl FnOnce(&mut Builder) -> T) -> T {
    let phis = function.phis(block).count();
    let rest = function.blocks[block].insts.split_off(phis);
    let result = emit(&mut Builder::new(function, block));
    function.blocks[block].insts.extend(rest);
    result
}

/// A new phi of a loop, which moves by so many bytes in each iteration.
fn stepping_pointer(
    function: &mut Function,
    [preheader, header, latch]: [Block; 3],
    start: Value,
    stride: i64,
) -> Value {
    let phi = function.add(Op::Phi(vec![preheader, latch]), function[start].ty.clone(), &[start]);
    function.blocks[header].insts.insert(0, phi);
    let next = Builder::new(function, latch).offset(phi, stride);
    function[phi].args.push(next);
    phi
}

/// Makes a value that stands in no block a phi at the builder's, which holds nothing but phis.
fn merge(builder: &mut Builder, value: Value, incoming: [(Block, Value); 2]) {
    let (blocks, args): (Vec<Block>, Operands) = incoming.into_iter().unzip();
    let inst = &mut builder.function[value];
    let op = if inst.op.is_linear() { Op::Linear(Linear::Phi(blocks)) } else { Op::Phi(blocks) };
    *inst = Inst::new(op, inst.ty.clone(), &args);
    builder.place(value);
}
