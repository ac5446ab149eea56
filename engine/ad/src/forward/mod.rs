//! Forward mode: turns each linear operation into the ordinary instructions that compute it, where it stands.
//!
//! The order of instructions and the control flow do not change, so there is no tape, and nothing to analyse. A
//! function takes its tangent parameters after all its others, and returns its tangent results after all its
//! others. No linear operation is left afterwards.

pub mod journal;

use crate::ir::{
    Builder, Cast, Function, FunctionId, Inst, Linear, Op, Operands, Program, Routine, Terminator, Type,
    Value,
};
use crate::linearise::{Linearised, TangentSignature, tangent, traps};
use crate::request::Mode;
use cranelift_entity::PrimaryMap;

pub fn expand(Linearised { mut program, tangents, .. }: Linearised) -> Program {
    let first_tangent_result =
        program.functions.values().map(|function| function.signature.results.len() as u32).collect();
    for (id, function) in &mut program.functions {
        expand_function(function, &tangents[id], &first_tangent_result);
    }
    program
}

fn expand_function(
    function: &mut Function,
    tangents: &TangentSignature,
    first_tangent_result: &PrimaryMap<FunctionId, u32>,
) {
    let parameters: Vec<Value> =
        tangents.parameters.iter().map(|ty| function.add_parameter(ty.clone())).collect();
    function.signature.results.extend(tangents.results.iter().cloned());
    let entry = function.entry;
    let builder = &mut Builder::new(function, entry);
    for block in builder.function.reachable_blocks() {
        // A call's tangent arguments stand just before it, and its tangent results just after it.
        let mut arguments = Operands::new();
        let mut latest_call = None;
        for value in builder.reopen(block) {
            let inst = builder.function[value].clone();
            builder.location = inst.source.location;
            let Op::Linear(linear) = &inst.op else {
                if let Op::Call(callee) = inst.op {
                    builder.function[value].args.append(&mut arguments);
                    latest_call = Some((value, first_tangent_result[callee]));
                }
                builder.place(value);
                continue;
            };
            let replacement = match linear {
                Linear::Phi(predecessors) => {
                    builder.function[value].op = Op::Phi(predecessors.clone());
                    builder.place(value);
                    continue;
                }
                Linear::Argument(_) => {
                    arguments.push(inst.args[0]);
                    continue;
                }
                Linear::Return(_) => {
                    let Terminator::Return { values, .. } = &mut builder.function.blocks[block].terminator
                    else {
                        unreachable!("tangents are returned where the function returns")
                    };
                    values.push(inst.args[0]);
                    continue;
                }
                Linear::Parameter(index) => parameters[*index as usize],
                Linear::Result(index) => {
                    let (call, first) = latest_call.expect("results follow their call");
                    builder.emit(Op::Result(first + index), inst.ty.clone(), &[call])
                }
                _ => emit_operation(builder, linear, &inst),
            };
            if inst.ty != Type::Void {
                builder.redefine(value, replacement);
            }
        }
    }
}

/// Emits an operation that is neither a phi nor part of a call. For one without a value, the result means nothing.
fn emit_operation(builder: &mut Builder, linear: &Linear, inst: &Inst) -> Value {
    let (args, ty) = (&inst.args, inst.ty.clone());
    match linear {
        Linear::Add => tangent::add(builder, args[0], args[1]),
        Linear::Scale { guard } => tangent::scale(builder, args[0], args[1], *guard),
        Linear::Watched { guard, host } => {
            traps::scale(builder, Mode::Forward, (*guard, *host), args[0], &args[1..])
        }
        Linear::Select => builder.select(args[0], args[1], args[2]),
        Linear::Convert => builder.cast(Cast::Float, args[0], ty),
        Linear::Rearrange(moves) => tangent::rearrange(builder, args, moves, &ty),
        Linear::Load { align } => {
            let loaded = builder.load(args[0], ty, *align);
            builder.touching(loaded, inst.effects);
            builder.zero_unless(inst.condition(), loaded)
        }
        Linear::Store { align } => {
            let store = builder.store(args[0], args[1], *align, inst.condition());
            builder.touching(store, inst.effects)
        }
        Linear::Accumulate { .. } => {
            tangent::accumulate(builder, args[0], args[1], inst.condition(), false);
            args[0]
        }
        Linear::Exchange(pattern) => builder.call_routine(Routine::Exchange(*pattern), args),
        Linear::Discard => {
            tangent::expect_zero(builder, args[0], args[1]);
            args[0]
        }
        Linear::Unknown => builder.zero(ty),
        Linear::Copy(run, _) => builder.call_routine_on_runs(Routine::CopyRuns, args, *run, &[]),
        Linear::Clear(run) => builder.call_routine_on_runs(Routine::ClearRuns, args, *run, &[]),
        _ => unreachable!("{linear:?} is not an operation that forward mode computes"),
    }
}
