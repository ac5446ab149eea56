//! The adjoints of a function's tangents, while its reverse sweep is emitted.
//!
//! An adjoint that nothing has added to is a symbolic zero, and costs no instruction. Within a block, the
//! contributions to an adjoint are summed as SSA values. A tangent that is used outside its own block also has a
//! variable, to which each block adds its sum as it ends. The invariant is that a tangent's adjoint is its
//! variable plus the current block's sum, and that both are zero once its definition has been transposed.

use crate::flow::{Flow, Scope};
use crate::ir::{Block, Builder, Constant, Context, Function, Op, Type, Value};
use crate::linearise::{TangentSignature, tangent};
use cranelift_entity::SecondaryMap;
use std::collections::BTreeMap;

pub struct Adjoints {
    variables: SecondaryMap<Value, Option<Value>>,
    /// What the current block has added to each adjoint so far.
    in_block: BTreeMap<Value, Value>,
    /// The adjoints of the function's tangent results. They are parameters of the reverse sweep.
    pub seeds: Vec<Value>,
    /// The adjoints of the function's tangent parameters. The reverse sweep returns them.
    pub of_parameters: Vec<Value>,
    /// The adjoints of the tangent results of the call that is reversed next.
    pub call_seeds: BTreeMap<u32, Value>,
    /// The latest call of a reverse function. Its results are the adjoints of the tangent arguments.
    pub latest_call: Option<Value>,
}

impl Adjoints {
    pub fn new(function: &mut Function, flow: &Flow, tangents: &TangentSignature) -> Adjoints {
        let mut variables: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
        for user in flow.returning_instructions(function).collect::<Vec<_>>() {
            let is_phi = function[user].op.predecessors().is_some();
            for arg in function[user].args.clone() {
                let crosses_blocks = is_phi || flow.block_of(arg) != flow.block_of(user);
                if function[arg].op.is_linear() && crosses_blocks && variables[arg].is_none() {
                    let ty = function[arg].ty.clone();
                    variables[arg] = Some(function.add(Op::Variable(ty), Type::POINTER, &[]));
                }
            }
        }
        // An outlined iteration takes its seeds last. A reverse function takes nothing else.
        let first_seed = match function.signature.context {
            Context::Joint => function.signature.parameters.len() - tangents.results.len(),
            _ => 0,
        };
        let seeds = (first_seed as u32..)
            .zip(&tangents.results)
            .map(|(index, ty)| function.add(Op::Parameter(index), ty.clone(), &[]))
            .collect();
        let of_parameters =
            tangents.parameters.iter().map(|ty| function.constant(Constant::Zero, ty.clone())).collect();
        Adjoints {
            variables,
            in_block: BTreeMap::new(),
            seeds,
            of_parameters,
            call_seeds: BTreeMap::new(),
            latest_call: None,
        }
    }

    /// Adds to a tangent's adjoint. A constant tangent has none.
    pub fn accumulate(&mut self, builder: &mut Builder, tangent: Value, contribution: Value) {
        if builder.function.is_constant(tangent) {
            return;
        }
        let sum = match self.in_block.get(&tangent) {
            Some(&so_far) => tangent::add(builder, so_far, contribution),
            None => contribution,
        };
        self.in_block.insert(tangent, sum);
    }

    /// Returns the whole adjoint, at its tangent's definition, and leaves zero for an earlier iteration.
    /// Absent if the adjoint is a symbolic zero.
    pub fn take(&mut self, builder: &mut Builder, tangent: Value) -> Option<Value> {
        if let Some(variable) = self.variables[tangent] {
            let from_other_blocks = builder.get(variable);
            let zero = builder.zero(builder.ty(tangent));
            builder.set(variable, zero);
            self.accumulate(builder, tangent, from_other_blocks);
        }
        self.in_block.remove(&tangent)
    }

    /// Ends a block's own work, and returns its phis with their adjoints.
    pub fn take_phis(&mut self, builder: &mut Builder, phis: &[Value]) -> Vec<(Value, Value)> {
        let mut taken = Vec::new();
        for &phi in phis {
            if let Some(adjoint) = self.take(builder, phi) {
                taken.push((phi, adjoint));
            }
        }
        self.end_block(builder);
        taken
    }

    /// Transposes a block's phis, on the edge to one of its predecessors.
    pub fn pass_to_predecessor(
        &mut self,
        builder: &mut Builder,
        phis: &[(Value, Value)],
        predecessor: Block,
    ) {
        for &(phi, adjoint) in phis {
            let incoming = builder.function[phi].incoming_from(predecessor);
            self.accumulate(builder, incoming, adjoint);
        }
        self.end_block(builder);
    }

    fn end_block(&mut self, builder: &mut Builder) {
        for (tangent, contribution) in std::mem::take(&mut self.in_block) {
            let variable = self.variables[tangent].expect("a tangent from another block has a variable");
            let before = builder.get(variable);
            let sum = tangent::add(builder, before, contribution);
            builder.set(variable, sum);
        }
    }

    /// Reads, before a reversed loop, the variables that one iteration hands to the next. A variable that is
    /// only accessed within a loop would start at zero in each iteration.
    pub fn keep_across_iterations(&self, builder: &mut Builder, flow: &Flow, scope: Scope) {
        let data = &flow.scopes[scope];
        for phi in builder.function.phis(data.header).collect::<Vec<_>>() {
            if let Some(variable) = self.variables[builder.function[phi].incoming_from(data.latch)] {
                builder.get(variable);
            }
        }
    }
}
