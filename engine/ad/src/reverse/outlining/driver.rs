//! What the drivers of fusion and of marked loops share: their signature, and how they sum adjoints.
//!
//! A driver takes some operands of its own, the loop's inputs, and the seeds of the carried tangents. It returns the
//! adjoints of the loop's tangent arguments, and then any primal outputs. It has no linear operations, and is not
//! itself reversed.

use crate::ir::{Block, Builder, Context, Function, FunctionId, Op, Signature, Terminator, Type, Value};
use crate::linearise::tangent;
use crate::opt::interface::OutlinedLoop;

/// A driver under construction.
pub struct Driver {
    pub function: Function,
    /// Its first parameters.
    pub operands: Vec<Value>,
    pub inputs: Vec<Value>,
    /// Variables: the adjoint of each carried tangent, and the sum so far for each tangent input.
    pub seeds: Vec<Value>,
    sums: Vec<Value>,
}

/// How the seeds of one call of the iteration function come from those of the call before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seeds {
    /// The loop only carries sums, whose adjoints are the same in every iteration.
    Constant,
    /// The calls go backwards through the loop, and each returns the seeds of the next.
    Chained,
}

impl Driver {
    pub fn new(outlined: &OutlinedLoop, root: &Function, operand_types: &[Type]) -> Driver {
        let mut function = Function::new(Signature {
            name: format!("{}.loop{}", root.signature.name, outlined.ends.header.as_u32()),
            context: Context::Plain,
            origin: root.signature.origin,
            ..Signature::default()
        });
        let operands = operand_types.iter().map(|ty| function.add_parameter(ty.clone())).collect();
        let inputs =
            outlined.inputs.iter().map(|&input| function.add_parameter(root[input].ty.clone())).collect();

        let entry = function.entry;
        let builder = &mut Builder::new(&mut function, entry);
        builder.location = root.blocks[outlined.ends.latch].location;
        let (mut seeds, mut sums) = (Vec::new(), Vec::new());
        for carried in &outlined.carried_tangents {
            let seed = builder.function.add_parameter(root[carried.next].ty.clone());
            seeds.push(variable_from(builder, seed));
        }
        for &input in &outlined.input_tangents {
            let zero = builder.zero(root[input].ty.clone());
            sums.push(variable_from(builder, zero));
        }
        Driver { function, operands, inputs, seeds, sums }
    }

    /// Emits a call that runs both sweeps of one iteration. Returns its primal results, which have the given types.
    pub fn call_iteration(
        &mut self,
        block: Block,
        iteration: FunctionId,
        result_types: &[Type],
        carried: &[Value],
        seeding: Seeds,
    ) -> Vec<Value> {
        let builder = &mut Builder::new(&mut self.function, block);
        let seeds: Vec<Value> = self.seeds.iter().map(|&variable| builder.get(variable)).collect();
        let call = builder.emit(Op::Call(iteration), Type::Void, &[carried, &self.inputs, &seeds].concat());
        let results = results_of(builder, call, result_types);

        let first_adjoint = result_types.len() as u32;
        if seeding == Seeds::Chained {
            for (index, (&variable, &seed)) in (first_adjoint..).zip(self.seeds.iter().zip(&seeds)) {
                let adjoint = builder.emit(Op::Result(index), builder.ty(seed), &[call]);
                builder.set(variable, adjoint);
            }
        }
        for (index, &variable) in (first_adjoint + seeds.len() as u32..).zip(&self.sums) {
            let before = builder.get(variable);
            let adjoint = builder.emit(Op::Result(index), builder.ty(before), &[call]);
            let sum = tangent::add(builder, before, adjoint);
            builder.set(variable, sum);
        }
        results
    }

    /// Returns from `block`.
    pub fn finish(mut self, block: Block, outputs: &[Value]) -> Function {
        let builder = &mut Builder::new(&mut self.function, block);
        let mut values: Vec<Value> =
            self.seeds.iter().chain(&self.sums).map(|&variable| builder.get(variable)).collect();
        values.extend(outputs);
        builder.function.signature.results = values.iter().map(|&value| builder.ty(value)).collect();
        builder.finish(Terminator::Return { values, rethrow: None });
        self.function
    }
}

fn variable_from(builder: &mut Builder, initial: Value) -> Value {
    let variable = builder.variable(builder.ty(initial));
    builder.set(variable, initial);
    variable
}

/// Emits the first results of a call, which have these types.
pub fn results_of(builder: &mut Builder, call: Value, types: &[Type]) -> Vec<Value> {
    (0..).zip(types).map(|(index, ty)| builder.emit(Op::Result(index), ty.clone(), &[call])).collect()
}
