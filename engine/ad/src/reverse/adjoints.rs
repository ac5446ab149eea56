//! The adjoints of a function, while its reverse sweep is emitted.
//!
//! An adjoint that nothing has added to is a symbolic zero, and costs nothing. Within a block
//! adjoints are plain values; those that cross blocks are summed in variables.

use crate::flow::Flow;
use crate::ir::*;
use crate::linearise::TangentSignature;
use cranelift_entity::SecondaryMap;
use std::collections::BTreeMap;

pub struct Adjoints {
    pub variables: SecondaryMap<Value, Option<Value>>,
    /// What the current block has added so far.
    pub pending: BTreeMap<Value, Value>,
    /// The adjoints of the function's tangent results, which are the reverse sweep's parameters.
    pub seeds: Vec<Value>,
    pub parameters: Vec<Value>,
    /// The adjoints of the results of the call that comes next in the reverse sweep.
    pub call_seeds: BTreeMap<u32, Value>,
    pub latest_call: Option<Value>,
    /// On a GPU, variables for each undone store: whether it has been, its address, and its value. Then its alignment.
    pub redone: Vec<([Value; 3], u32)>,
}

impl Adjoints {
    pub fn new(function: &mut Function, flow: &Flow, tangents: &TangentSignature) -> Adjoints {
        let mut variables: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
        for block in flow.returning_blocks() {
            for user in function.blocks[block].insts.clone() {
                let is_phi = function[user].op.predecessors().is_some();
                for arg in function[user].args.clone() {
                    if function[arg].op.is_linear()
                        && (is_phi || flow.block_of(arg) != block)
                        && variables[arg].is_none()
                    {
                        variables[arg] =
                            Some(function.add(Op::Variable(function[arg].ty.clone()), Type::POINTER, &[]));
                    }
                }
            }
        }
        let first = if function.signature.context == Context::Joint {
            function.signature.parameters.len() - tangents.results.len()
        } else {
            0
        };
        let seeds = (first as u32..)
            .zip(&tangents.results)
            .map(|(index, ty)| function.add(Op::Parameter(index), ty.clone(), &[]))
            .collect();
        let parameters =
            tangents.parameters.iter().map(|ty| function.constant(Constant::Zero, ty.clone())).collect();
        Adjoints {
            variables,
            pending: BTreeMap::new(),
            seeds,
            parameters,
            call_seeds: BTreeMap::new(),
            latest_call: None,
            redone: Vec::new(),
        }
    }
}
