//! A loop as it looks from outside, its step, and what is common to its drivers.

use super::*;
use rustc_hash::FxHashSet;

/// What one iteration hands to the next.
#[derive(Clone, Copy)]
pub struct Carried {
    /// Absent for a tangent that only leaves the loop.
    pub phi: Option<Value>,
    pub start: Value,
    pub next: Value,
}

pub struct Round {
    pub flow: Flow,
    pub scope: Scope,
    pub exit: Block,
    pub carried: Vec<Carried>,
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
    pub carried_tangents: Vec<Carried>,
    pub input_tangents: Vec<Value>,
    pub output_tangents: Vec<Value>,
    /// The blocks by which the loop may end the program. Absent if it may also unwind.
    pub failures: Option<Vec<Block>>,
}

impl Round {
    /// Absent unless the loop is only left at its latch.
    pub fn of(function: &mut Function, header: Block) -> Option<Round> {
        let flow = Flow::new(function);
        let scope = flow.loop_headed_by(header)?;
        let (exit, data) = (flow.only_exit(function, scope)?, &flow.scopes[scope]);
        let failures = failures(function, &flow, scope);
        let carried = |phi: Value| {
            let [start, next] = [data.preheader, data.latch].map(|from| function[phi].incoming_from(from));
            Carried { phi: Some(phi), start, next }
        };
        let (mut carried_tangents, carried): (Vec<_>, Vec<_>) = function
            .phis(header)
            .map(carried)
            .partition(|carried| carried.phi.is_some_and(|phi| function[phi].op.is_linear()));

        let blocks: Vec<Block> =
            flow.blocks_in(scope).iter().chain(failures.iter().flatten()).copied().collect();
        let mut seen: FxHashSet<Value> =
            blocks.iter().flat_map(|&block| function.blocks[block].insts.iter().copied()).collect();
        let used = |&block: &Block| {
            let insts = function.blocks[block].insts.iter().map(|&value| &function[value]);
            let operands = insts.flat_map(|inst| match inst.op.predecessors() {
                Some(_) => {
                    inst.incoming().filter(|edge| blocks.contains(&edge.0)).map(|edge| edge.1).collect()
                }
                None => inst.args.clone(),
            });
            operands.chain(function.blocks[block].terminator.operands())
        };
        let is_linear = |value: &Value| function[*value].op.is_linear();
        let (input_tangents, inputs) = blocks
            .iter()
            .flat_map(used)
            .filter(|&value| !function.is_constant(value) && seen.insert(value))
            .partition(is_linear);
        let leaving = flow.leaving_values(function);
        let (output_tangents, outputs): (Vec<Value>, _) = flow
            .instructions_in(function, scope)
            .filter(|&value| leaving[value] == Some(scope))
            .partition(is_linear);
        for &next in &output_tangents {
            if carried_tangents.iter().all(|carried| carried.next != next) {
                carried_tangents.push(Carried {
                    phi: None,
                    start: function.constant(Constant::Zero, function[next].ty.clone()),
                    next,
                });
            }
        }
        Some(Round {
            flow,
            scope,
            exit,
            carried,
            inputs,
            outputs,
            carried_tangents,
            input_tangents,
            output_tangents,
            failures,
        })
    }

    pub fn blocks(&self) -> &[Block] {
        self.flow.blocks_in(self.scope)
    }

    /// Its preheader, header and latch.
    pub fn ends(&self) -> [Block; 3] {
        let data = &self.flow.scopes[self.scope];
        [data.preheader, data.header, data.latch]
    }

    /// The tangents that enter it.
    pub fn arguments(&self) -> impl Iterator<Item = Value> {
        self.carried_tangents.iter().map(|carried| carried.start).chain(self.input_tangents.iter().copied())
    }

    pub fn tangent_signature(&self, function: &Function) -> TangentSignature {
        let ty = |value: Value| function[value].ty.clone();
        TangentSignature {
            parameters: self.arguments().map(ty).collect(),
            results: self.carried_tangents.iter().map(|carried| ty(carried.next)).collect(),
        }
    }

    /// One iteration. It takes what is carried and the inputs, and returns what is carried, the outputs,
    /// and whether to go on. One that is `repeated` has already run once, and so cannot fail.
    pub fn step(&self, root: &Function, is_repeated: bool) -> Function {
        let ([_, header, latch], mut step) = (self.ends(), root.clone());
        let failures = self.failures.as_deref().filter(|_| !is_repeated).unwrap_or_default();
        let kept = |block: Block| {
            self.flow.encloses(self.scope, self.flow.scope_of[block]) || failures.contains(&block)
        };
        for value in root.all_parameters() {
            step[value].op = Op::Constant(Constant::Undefined);
        }
        for block in root.blocks.keys() {
            if !kept(block) {
                step.blocks[block] = BasicBlock::default();
            }
        }
        for phi in failures.iter().flat_map(|&block| root.phis(block)) {
            let (blocks, args) = root[phi].incoming().filter(|edge| kept(edge.0)).unzip();
            (step[phi].op, step[phi].args) = (Op::Phi(blocks), args);
        }
        step.blocks[header].insts.drain(..root.phis(header).count());
        step.signature = Signature {
            name: format!("{}.step{}", root.signature.name, header.as_u32()),
            context: Context::Joint,
            origin: root.signature.origin,
            ..Signature::default()
        };
        for (index, value) in
            (0..).zip(self.carried.iter().flat_map(|carried| carried.phi).chain(self.inputs.iter().copied()))
        {
            step[value] = Inst::new(Op::Parameter(index), root[value].ty.clone(), &[]);
            step.signature.parameters.push(root[value].ty.clone());
        }

        step.entry = step.add_block();
        let entry = step.entry;
        let builder = &mut Builder::new(&mut step, entry);
        let tangents = self
            .carried_tangents
            .iter()
            .map(|carried| carried.phi)
            .chain(self.input_tangents.iter().copied().map(Some));
        for (index, value) in (0..).zip(tangents).filter_map(|(index, value)| Some((index, value?))) {
            builder.function[value] = Inst::new(Op::Linear(Linear::Parameter(index)), builder.ty(value), &[]);
            builder.place(value);
        }
        builder.finish(Terminator::Jump(header));

        builder.block = latch;
        let Terminator::Branch(condition, if_true, _) = root.blocks[latch].terminator else {
            unreachable!("the latch is the way out")
        };
        let goes_on = if if_true == header { condition } else { builder.not(condition) };
        for (index, carried) in (0..).zip(&self.carried_tangents) {
            builder.emit(Op::Linear(Linear::Return(index)), Type::Void, &[carried.next]);
        }
        let values: Vec<Value> = self
            .carried
            .iter()
            .map(|carried| carried.next)
            .chain(self.outputs.iter().copied())
            .chain([goes_on])
            .collect();
        builder.function.signature.results = values.iter().map(|&value| builder.ty(value)).collect();
        builder.finish(Terminator::Return { values, rethrow: None });
        step
    }

    /// Has the reverse sweep call the driver where it would have reversed the loop, with these operands
    /// and then the seeds. `block` follows the loop.
    pub fn replay(&self, function: &mut Function, block: Block, driver: FunctionId, operands: &[Value]) {
        let builder = &mut Builder::new(function, block);
        for (index, tangent) in (0..).zip(self.arguments()) {
            builder.emit(Op::Linear(Linear::Argument(index)), Type::Void, &[tangent]);
        }
        builder.emit(Op::Linear(Linear::Replay(driver)), Type::Void, operands);
        for &output in &self.output_tangents {
            let index = self
                .carried_tangents
                .iter()
                .position(|carried| carried.next == output)
                .expect("each is carried");
            builder.function[output] =
                Inst::new(Op::Linear(Linear::Result(index as u32)), builder.ty(output), &[]);
            builder.place(output);
        }
    }
}

fn failures(function: &Function, flow: &Flow, scope: Scope) -> Option<Vec<Block>> {
    let mut found: Vec<Block> = flow.blocks_in(scope).to_vec();
    let (inside, mut next) = (found.len(), 0);
    while let Some(&block) = found.get(next) {
        let exit = &function.blocks[block].terminator;
        (!matches!(exit, Terminator::Unwind(_))).then_some(())?;
        let ends: Vec<Block> = exit
            .successors()
            .into_iter()
            .filter(|&to| !flow.returns_from(to) && !found.contains(&to))
            .collect();
        found.extend(ends);
        next += 1;
    }
    Some(found.split_off(inside))
}

/// A driver under construction. It returns the adjoints of the loop's tangent arguments first.
pub struct Driver {
    pub function: Function,
    pub inputs: Vec<Value>,
    /// Variables: the adjoints of the carried tangents, and the sums of those of the others.
    seeds: Vec<Value>,
    sums: Vec<Value>,
}

impl Driver {
    /// It takes parameters of the given types, the loop's inputs, and the seeds. Also returns the first.
    pub fn new(round: &Round, root: &Function, leading: &[Type]) -> (Driver, Vec<Value>) {
        let name = format!("{}.loop{}", root.signature.name, round.ends()[1].as_u32());
        let mut function = Function::new(Signature {
            name,
            context: Context::Plain,
            origin: root.signature.origin,
            ..Signature::default()
        });
        let leading = leading.iter().map(|ty| function.add_parameter(ty.clone())).collect();
        let inputs =
            round.inputs.iter().map(|&input| function.add_parameter(root[input].ty.clone())).collect();
        let entry = function.entry;
        let builder = &mut Builder::new(&mut function, entry);
        builder.location = root.blocks[round.ends()[2]].location;
        let mut variable = |tangent: Value, is_given: bool| {
            let ty = root[tangent].ty.clone();
            let first =
                if is_given { builder.function.add_parameter(ty.clone()) } else { builder.zero(ty.clone()) };
            let variable = builder.variable(ty);
            builder.set(variable, first);
            variable
        };
        let seeds = round.carried_tangents.iter().map(|carried| variable(carried.next, true)).collect();
        let sums = round.input_tangents.iter().map(|&tangent| variable(tangent, false)).collect();
        (Driver { function, inputs, seeds, sums }, leading)
    }

    /// Runs both sweeps of a step, and returns its primal results. A sum's seed stays the same throughout.
    pub fn call(
        &mut self,
        block: Block,
        (id, step): (FunctionId, &Signature),
        carried: &[Value],
        are_sums: bool,
    ) -> Vec<Value> {
        let builder = &mut Builder::new(&mut self.function, block);
        let seeds: Vec<Value> = self.seeds.iter().map(|&seed| builder.get(seed)).collect();
        let call = builder.emit(Op::Call(id), Type::Void, &[carried, &self.inputs, &seeds].concat());
        let results = results_of(builder, call, &step.results);
        for (index, (place, &variable)) in
            (step.results.len() as u32..).zip(self.seeds.iter().chain(&self.sums).enumerate())
        {
            let before = builder.get(variable);
            let adjoint = builder.emit(Op::Result(index), builder.ty(before), &[call]);
            if place >= self.seeds.len() {
                let sum = crate::linearise::tangent::add(builder, before, adjoint);
                builder.set(variable, sum);
            } else if !are_sums {
                builder.set(variable, adjoint);
            }
        }
        results
    }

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

pub fn results_of(builder: &mut Builder, call: Value, types: &[Type]) -> Vec<Value> {
    (0..).zip(types).map(|(index, ty)| builder.emit(Op::Result(index), ty.clone(), &[call])).collect()
}
