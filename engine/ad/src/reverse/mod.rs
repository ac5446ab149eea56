//! Reverse mode, by transposing the linearised program.
//!
//! Linearising has stated every derivative as a few linear operations on tangents, so nothing here knows a
//! rule. The *forward sweep* is the program without those operations, and fills the *tape*. The *reverse sweep*
//! runs their transposes in the opposite order, on adjoints. The invariant is that each transpose sees the
//! primal operands that its operation saw, whether those are taped, loaded again or recomputed.
//!
//! The passes run in this order, and the IR is verified after each:
//!
//! | Pass | Module | Job |
//! |---|---|---|
//! | marked loops, fusion | [`outlining`] | Takes out the loops that are better reversed one iteration at a time |
//! | array taping | [`arrays`] | Copies the arrays that a nest of loops reads many times |
//! | loop rewrites | [`loops`] | Prepares loops for vectors and for threads |
//! | lcssa | [`close_loops`] | Gives a value that leaves its loop a name outside that loop |
//! | temporaries | [`temporaries`] | Recycles short-lived arrays and their shadows |
//! | undo logs | [`undo`], [`rereads`] | Makes chosen writes reversible |
//! | path recording | [`path`], [`counting`] | Finds how the reverse sweep retraces the control flow |
//! | transposition | [`plan`], [`tape`], [`sweep`] | Chooses what to tape, lays that out, and emits both sweeps |
//! | mem2reg | [`mem2reg`] | Replaces the sweeps' variables by SSA values |
//!
//! They consult three analyses: [`clobber`] for what overwrites a load, [`needs`] for what the reverse sweep
//! reads, and [`weights`] for sums.
//!
//! The root and each outlined iteration hold both their sweeps. Any other function keeps its forward sweep,
//! and gets a *reverse function*, with which it shares nothing but the tape.

mod arrays;
mod clobber;
mod counting;
mod needs;
mod outlining;
mod path;
mod plan;
mod rereads;
mod sweep;
mod tape;
mod temporaries;
mod undo;
mod weights;

use crate::analysis::memory::{Graph, Regions};
use crate::diagnose::refusal::{Refusal, explain};
use crate::diagnose::remarks::{Remark, Taped};
use crate::flow::{Flow, close_loops};
use crate::ir::{Context, Function, FunctionId, Program, Team, Terminator};
use crate::linearise::Linearised;
use crate::opt::edit::clear_blocks;
use crate::opt::loops::simple_loop::Budget;
use crate::opt::loops::{self, Stage};
use crate::opt::mem2reg;
use crate::request::Request;
use clobber::Clobbers;
use cranelift_entity::SecondaryMap;
use path::Path;
use plan::Policy;
use tape::TapeLayout;

/// What reverse mode takes from the earlier phases.
#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    /// The program before linearising. Linearising keeps the numbers of its values and blocks.
    pub primal: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
}

/// For each function whose reverse sweep is a function of its own, the number of that.
type ReverseFunctions = SecondaryMap<FunctionId, Option<FunctionId>>;

/// Returns the gradient, and what it tapes.
pub fn transpose(
    mut linear: Linearised,
    findings: &crate::linearise::Analysis,
    remarks: &mut Vec<Remark>,
) -> Result<(Program, Vec<Taped>), Vec<Refusal>> {
    let crate::linearise::Analysis { program: primal, request, graph, regions, .. } = *findings;
    let analysis = &Analysis { primal, request, graph, regions };
    outlining::drive_marked_loops(&mut linear, findings).map_err(|fault| explain(primal, vec![fault]))?;
    outlining::fuse_loops(&mut linear, analysis, remarks);
    let mut clobbers = Clobbers::new(&linear, request, graph, regions);
    let policy = Policy::new(request, &linear.program);
    let reversed = functions_to_reverse(&linear.program);
    if request.can_tape_arrays() && !linear.teams.are_present() {
        let mut budget = Budget::FULL;
        for &id in &reversed {
            remarks.extend(arrays::tape_arrays(
                &mut linear.program.functions[id],
                id,
                &clobbers,
                policy,
                &mut budget,
            ));
        }
        crate::check(&linear.program, "array taping");
    }
    loops::rewrite(&mut linear, request, Stage::ReverseMode);
    linear.program.functions.values_mut().for_each(close_loops);
    crate::check(&linear.program, "lcssa");

    let Linearised { mut program, tangents, .. } = linear;
    remarks.extend(temporaries::place(&mut program, analysis, &mut clobbers, policy));
    crate::check(&program, "temporaries");
    let reverse_functions = number_reverse_functions(&program);

    let required_undos = rereads::writes_to_undo(&program, regions, &clobbers)
        .map_err(|fault| explain(&program, vec![fault]))?;
    for &id in &reversed {
        let function = &mut program.functions[id];
        rereads::answer_hooks(function, id, &clobbers);
        undo::insert(function, id, &clobbers, policy, &required_undos[id]);
    }
    crate::check(&program, "undo logs");

    let paths: Vec<Path> =
        reversed.iter().map(|&id| Path::record(&mut program.functions[id], &reverse_functions)).collect();
    crate::check(&program, "path recording");

    let mut taped = Vec::new();
    for (id, path) in reversed.into_iter().zip(&paths) {
        let function = &mut program.functions[id];
        let flow = &Flow::new(function);
        let needs = path.needs(function, flow);
        let to_tape =
            plan::values_to_tape(function, flow, clobbers.within(id, function, flow), policy, path, &needs);
        taped.extend(plan::describe_taped(function, flow, &to_tape));
        if request.explains {
            remarks.extend(plan::describe_recomputed(function, &needs, &to_tape));
        }
        let layout = &TapeLayout::new(function, flow, path, &to_tape, request);
        let inputs = sweep::Inputs {
            flow,
            path,
            layout,
            tangents: &tangents,
            reverse_functions: &reverse_functions,
            ends_kernel_request: request.kernel.is_some() && id == Program::root(),
        };
        if let Some(reverse_function) = emit_sweeps(function, id, inputs) {
            program.functions.push(reverse_function);
        }
    }
    crate::check(&program, "transposition");

    program.functions.values_mut().for_each(mem2reg::promote);
    crate::check(&program, "mem2reg");
    Ok((program, taped))
}

fn functions_to_reverse(program: &Program) -> Vec<FunctionId> {
    let is_reversed =
        |&id: &FunctionId| !matches!(program.functions[id].signature.context, Context::None | Context::Plain);
    program.functions.keys().filter(is_reversed).collect()
}

/// A sweep calls reverse functions that do not exist yet, so they are numbered in the order in which they will.
fn number_reverse_functions(program: &Program) -> ReverseFunctions {
    let mut reverse_functions = ReverseFunctions::new();
    let mut next = program.functions.len() as u32;
    for (id, function) in &program.functions {
        if function.signature.context == Context::Borrowed {
            reverse_functions[id] = Some(FunctionId::from_u32(next));
            next += 1;
        }
    }
    reverse_functions
}

/// Turns the function into its forward sweep, followed by its reverse sweep. If it is not to hold both,
/// returns its reverse function.
fn emit_sweeps(function: &mut Function, id: FunctionId, inputs: sweep::Inputs) -> Option<Function> {
    let sweep::Inputs { flow, path, layout, tangents, .. } = inputs;
    let return_block = function.return_block();
    // The reverse sweep is emitted first, because it is made from the linear operations that the forward one drops.
    let start = sweep::emit(function, id, inputs);
    if function.signature.context.has_both_sweeps() {
        tape::emit_forward_sweep(function, flow, path, layout);
        if let Some(block) = return_block {
            function.blocks[block].terminator = Terminator::Jump(start);
        }
        return None;
    }
    let mut reverse_function = function.clone();
    reverse_function.entry = start;
    clear_blocks(&mut reverse_function, &flow.order);
    let signature = &mut reverse_function.signature;
    signature.name += ".reverse";
    signature.reverses = Some(id);
    signature.parameters = tangents[id].results.clone();
    signature.results = tangents[id].parameters.clone();
    if signature.team == Some(Team::Runs) {
        signature.team = Some(Team::Reverses);
        function.signature.team = Some(Team::Records);
    }
    tape::emit_forward_sweep(function, flow, path, layout);
    Some(reverse_function)
}
