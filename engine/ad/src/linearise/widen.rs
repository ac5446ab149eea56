//! Widening, for vector mode: one primal, and one set of partials, for several directions at once.
//!
//! It is the batching transformation of array languages, applied to the linearised program. A forward
//! dataflow analysis finds the *varying* values, which differ between directions: tangents, shadows, tags,
//! and all that is computed from those. No value of the primal is among them.
//!
//! A varying value has up to two forms:
//!
//! - Its *copies* are one value for each direction. Each direction has shadows of its own, so whatever makes
//!   or accesses a shadow is repeated.
//! - The tangent of a `float` or a `double` also has a *wide* form: a vector with a lane for each direction.
//!   Sums, products, selects, phis and calls work on that.
//!
//! Invariant: such a tangent has both forms as soon as it is defined, so each user takes the one that it
//! needs, and pruning drops the other. An operation without a wide form is repeated, which is always right.
//!
//! In a signature, the shadows and tags of each further direction follow all those of the direction before.

use super::{Linearised, TangentSignature, tangent};
use crate::ir::external::Behaviour;
use crate::ir::{
    Builder, FloatKind, Function, FunctionId, Inst, Linear, Move, Op, Operands, Program, Routine, Space,
    Terminator, Type, Value,
};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use std::ops::Range;

pub fn widen(linear: &mut Linearised, primal: &Program, width: u32) {
    let added_to = |(id, function): (FunctionId, &Function)| {
        let (now, before) = (&function.signature, &primal.functions[id].signature);
        Added {
            parameters: before.parameters.len()..now.parameters.len(),
            results: before.results.len()..now.results.len(),
        }
    };
    let added: PrimaryMap<FunctionId, Added> = linear.program.functions.iter().map(added_to).collect();
    let passes_vectors = primal.functions.values().all(|function| !function.signature.has_own_target);
    let convention = Convention { width, passes_vectors };
    for (id, function) in &mut linear.program.functions {
        let entry = function.entry;
        let widener = Widener {
            convention,
            id,
            added: &added,
            tangents: &linear.tangents,
            builder: Builder::new(function, entry),
            copies: SecondaryMap::new(),
            wide: SecondaryMap::new(),
        };
        widener.run(primal.functions[id].values.len());
    }
    for TangentSignature { parameters, results } in linear.tangents.values_mut() {
        for types in [parameters, results] {
            *types = types.iter().flat_map(|ty| convention.types_for(ty)).collect();
        }
    }
}

fn has_wide_form(tangent: &Type) -> bool {
    matches!(tangent, Type::Float(FloatKind::Single | FloatKind::Double))
}

/// How the tangents of all directions cross a call.
#[derive(Clone, Copy)]
struct Convention {
    width: u32,
    /// False if functions are built for different processors, which may pass wide vectors differently.
    passes_vectors: bool,
}

impl Convention {
    fn wide_type(self, scalar: Type) -> Type {
        Type::Vector(self.width, scalar.into())
    }

    /// The types that carry one tangent.
    fn types_for(self, tangent: &Type) -> Vec<Type> {
        if has_wide_form(tangent) && self.passes_vectors {
            vec![self.wide_type(tangent.clone())]
        } else {
            vec![tangent.clone(); self.width as usize]
        }
    }
}

/// The parameters and results that linearisation has added to a function: the shadows and tags of one
/// direction.
struct Added {
    parameters: Range<usize>,
    results: Range<usize>,
}

struct Widener<'w> {
    convention: Convention,
    id: FunctionId,
    added: &'w PrimaryMap<FunctionId, Added>,
    /// The signatures before widening.
    tangents: &'w PrimaryMap<FunctionId, TangentSignature>,
    builder: Builder<'w>,
    /// For a varying value, its value in each direction.
    copies: SecondaryMap<Value, Operands>,
    wide: SecondaryMap<Value, Option<Value>>,
}

impl Widener<'_> {
    /// The first `primal_count` values of the function are the primal's.
    fn run(mut self, primal_count: usize) {
        self.widen_parameters();
        let varying = self.varying_values(primal_count);
        let mut open_phis = Vec::new();
        // The function to whose call the current tangent argument or result belongs.
        let mut callee = self.id;
        for block in self.builder.function.reachable_blocks() {
            let insts = self.builder.reopen(block);
            let is_phi = |value: &Value| self.builder.function[*value].op.predecessors().is_some();
            let (phis, others): (Vec<Value>, Vec<Value>) = insts.into_iter().partition(is_phi);
            for &phi in &phis {
                if varying.contains(phi) {
                    self.open_phi(phi);
                    open_phis.push(phi);
                } else {
                    self.builder.place(phi);
                }
            }
            for phi in phis {
                self.add_missing_form(phi);
            }
            for (index, &value) in others.iter().enumerate() {
                callee = self.callee_at(&others[index..]).unwrap_or(callee);
                self.builder.location = self.builder.function[value].source.location;
                if varying.contains(value) {
                    self.widen_instruction(value, callee);
                } else {
                    self.keep_instruction(value);
                }
            }
        }
        for phi in open_phis {
            self.complete_phi(phi);
        }
        self.widen_results();
    }

    /// The callee of the first instruction, if that is a call or one of the tangent arguments that precede a
    /// call.
    fn callee_at(&self, insts: &[Value]) -> Option<FunctionId> {
        let function = &*self.builder.function;
        let callee_of = |&value: &Value| match function[value].op {
            Op::Call(callee) => Some(callee),
            _ => None,
        };
        match function[insts[0]].op {
            Op::Linear(Linear::Argument(_)) => insts.iter().find_map(callee_of),
            _ => callee_of(&insts[0]),
        }
    }

    fn widen_parameters(&mut self) {
        let parameters: Vec<Value> = self.builder.function.all_parameters().collect();
        let added = &parameters[self.added[self.id].parameters.clone()];
        for &parameter in added {
            self.copies[parameter].push(parameter);
        }
        for _ in 1..self.convention.width {
            for &parameter in added {
                let ty = self.builder.ty(parameter);
                self.copies[parameter].push(self.builder.function.add_parameter(ty));
            }
        }
    }

    fn widen_results(&mut self) {
        let Some(block) = self.builder.function.return_block() else { return };
        let added = self.added[self.id].results.clone();
        let copies = self.all_copies(&self.builder.function.returned()[added.clone()]);
        let function = &mut *self.builder.function;
        let types = copies.iter().map(|&copy| function.values[copy].ty.clone());
        function.signature.results.splice(added.clone(), types);
        if let Terminator::Return { values, .. } = &mut function.blocks[block].terminator {
            values.splice(added, copies);
        }
    }

    fn varying_values(&self, primal_count: usize) -> EntitySet<Value> {
        let function = &*self.builder.function;
        let mut varying = EntitySet::new();
        varying.extend(function.all_parameters().filter(|&parameter| !self.copies[parameter].is_empty()));
        let added: Vec<Value> =
            function.instructions().filter(|value| value.as_u32() as usize >= primal_count).collect();
        let mut has_grown = true;
        while has_grown {
            has_grown = false;
            for &value in &added {
                let inst = &function[value];
                let serves_all = matches!(inst.op, Op::Runtime(Routine::Message(..)));
                if !serves_all
                    && (varies_by_itself(inst) || inst.args.iter().any(|&arg| varying.contains(arg)))
                {
                    has_grown |= varying.insert(value);
                }
            }
        }
        varying
    }

    /// A value in one direction. One that does not vary is the same in all.
    fn copy(&self, value: Value, direction: u32) -> Value {
        self.copies[value].get(direction as usize).copied().unwrap_or(value)
    }

    fn copies_in(&self, values: &[Value], direction: u32) -> Operands {
        values.iter().map(|&value| self.copy(value, direction)).collect()
    }

    /// The copies of the values, one direction after the other.
    fn all_copies(&self, values: &[Value]) -> Vec<Value> {
        (0..self.convention.width).flat_map(|direction| self.copies_in(values, direction)).collect()
    }

    /// A tangent without a wide form is a constant, and so zero.
    fn wide_form(&mut self, tangent: Value) -> Value {
        self.wide[tangent]
            .unwrap_or_else(|| self.builder.zero(self.convention.wide_type(self.builder.ty(tangent))))
    }

    fn is_wide_tangent(&self, value: Value) -> bool {
        let inst = &self.builder.function[value];
        inst.op.is_linear() && has_wide_form(&inst.ty)
    }

    /// Makes one wide phi, or one phi for each direction. Their operands come when every block has been
    /// visited.
    fn open_phi(&mut self, phi: Value) {
        if self.is_wide_tangent(phi) {
            let Inst { op, ty, .. } = self.builder.function[phi].clone();
            self.wide[phi] = Some(self.builder.emit(op, self.convention.wide_type(ty), &[]));
        } else {
            self.copies[phi] = (0..self.convention.width).map(|_| self.builder.repeat(phi, &[])).collect();
        }
    }

    fn complete_phi(&mut self, phi: Value) {
        let args = self.builder.function[phi].args.clone();
        if let Some(wide) = self.wide[phi] {
            self.builder.function[wide].args = args.iter().map(|&arg| self.wide_form(arg)).collect();
            return;
        }
        for direction in 0..self.convention.width {
            let copy = self.copy(phi, direction);
            self.builder.function[copy].args = self.copies_in(&args, direction);
        }
    }

    /// Makes the copies of a tangent from its wide form, or its wide form from its copies.
    fn add_missing_form(&mut self, value: Value) {
        let ty = self.builder.ty(value);
        let (size, lanes) = (ty.size(), 0..u64::from(self.convention.width));
        if let Some(wide) = self.wide[value] {
            let extract = |lane| Linear::Rearrange(vec![Move { operand: 0, from: lane * size, to: 0, size }]);
            self.copies[value] =
                lanes.map(|lane| self.builder.emit(Op::Linear(extract(lane)), ty.clone(), &[wide])).collect();
        } else if self.is_wide_tangent(value) {
            let moves =
                lanes.map(|lane| Move { operand: lane as u32, from: 0, to: lane * size, size }).collect();
            let op = Op::Linear(Linear::Rearrange(moves));
            self.wide[value] =
                Some(self.builder.emit(op, self.convention.wide_type(ty), &self.copies[value]));
        }
    }

    /// Puts back an instruction that runs once for all directions.
    fn keep_instruction(&mut self, value: Value) {
        let Inst { op, args, .. } = &self.builder.function[value];
        match *op {
            Op::Call(callee) => {
                let added = self.added[callee].parameters.clone();
                let primal_args = args[..added.start].iter().copied();
                self.builder.function[value].args =
                    primal_args.chain(self.all_copies(&args[added])).collect();
            }
            Op::Runtime(Routine::Message(_, common)) => {
                let (common, rest) = args.split_at(common as usize);
                self.builder.function[value].args =
                    common.iter().copied().chain(self.all_copies(rest)).collect();
            }
            // Of the primal's values, only the usable size of a block depends on shadows. It is the least of
            // them all.
            Op::Identity => {
                let sizes = self.copies[args[0]].clone();
                if let Some(least) = sizes.into_iter().reduce(|least, size| self.builder.least(least, size)) {
                    self.builder.function[value].args[0] = least;
                }
            }
            _ => {}
        }
        self.builder.place(value);
    }

    /// Replaces a varying instruction by a wide one, or else by a copy for each direction.
    fn widen_instruction(&mut self, value: Value, callee: FunctionId) {
        let inst = self.builder.function[value].clone();
        if let Some(args) = self.wide_operands(&inst) {
            let op = self.renumbered(&inst.op, callee, 0);
            if inst.ty == Type::Void {
                self.builder.emit(op, Type::Void, &args);
            } else {
                self.wide[value] = Some(self.builder.emit(op, self.convention.wide_type(inst.ty), &args));
            }
        } else {
            // The shadows on an inner derivative's tape are popped in the opposite order of their pushes.
            let (width, is_pop) = (
                self.convention.width,
                matches!(inst.op.behaviour(), Some(Behaviour::Tape { is_push: false, .. })),
            );
            self.copies[value] = (0..width).map(|_| value).collect();
            for direction in (0..width).map(|index| if is_pop { width - 1 - index } else { index }) {
                let mut copy = self.builder.repeat(value, &self.copies_in(&inst.args, direction));
                self.builder.function[copy].op = self.renumbered(&inst.op, callee, direction);
                if inst.op == Op::Runtime(Routine::Lane) {
                    copy = self.builder.word(direction.into());
                }
                self.copies[value][direction as usize] = copy;
            }
        }
        self.add_missing_form(value);
    }

    /// The operands of the instruction's wide form, if it has one.
    fn wide_operands(&mut self, inst: &Inst) -> Option<Operands> {
        let Op::Linear(linear) = &inst.op else { return None };
        let tangent_type = match linear {
            Linear::Argument(_) | Linear::Return(_) => self.builder.ty(inst.args[0]),
            _ => inst.ty.clone(),
        };
        if !has_wide_form(&tangent_type) {
            return None;
        }
        match (linear, &inst.args[..]) {
            (Linear::Scale { .. }, &[tangent, factor]) if self.copies[factor].is_empty() => {
                let tangent = self.wide_form(tangent);
                let factor =
                    tangent::splat(&mut self.builder, factor, &self.convention.wide_type(tangent_type));
                Some(Operands::from_slice(&[tangent, factor]))
            }
            (Linear::Select, &[condition, yes, no]) => {
                Some(Operands::from_slice(&[condition, self.wide_form(yes), self.wide_form(no)]))
            }
            (Linear::Add, tangents) => {
                Some(tangents.iter().map(|&tangent| self.wide_form(tangent)).collect())
            }
            (
                Linear::Parameter(_) | Linear::Return(_) | Linear::Argument(_) | Linear::Result(_),
                tangents,
            ) if self.convention.passes_vectors => {
                Some(tangents.iter().map(|&tangent| self.wide_form(tangent)).collect())
            }
            _ => None,
        }
    }

    /// The operation for one direction, with the position that it names in a widened signature.
    fn renumbered(&self, op: &Op, callee: FunctionId, direction: u32) -> Op {
        let (own, called) = (&self.tangents[self.id], &self.tangents[callee]);
        let position = |number: u32, types: &[Type]| {
            let earlier =
                types[..number as usize].iter().map(|ty| self.convention.types_for(ty).len() as u32);
            earlier.sum::<u32>() + direction
        };
        match *op {
            Op::Linear(Linear::Parameter(number)) => {
                Op::Linear(Linear::Parameter(position(number, &own.parameters)))
            }
            Op::Linear(Linear::Return(number)) => Op::Linear(Linear::Return(position(number, &own.results))),
            Op::Linear(Linear::Argument(number)) => {
                Op::Linear(Linear::Argument(position(number, &called.parameters)))
            }
            Op::Linear(Linear::Result(number)) => {
                Op::Linear(Linear::Result(position(number, &called.results)))
            }
            Op::Result(index) => Op::Result(index + direction * self.added[callee].results.len() as u32),
            _ => op.clone(),
        }
    }
}

/// Whether an instruction that linearisation has added differs between directions, whatever its operands are.
fn varies_by_itself(inst: &Inst) -> bool {
    let is_for_one_direction = match inst.op {
        Op::Linear(Linear::Barrier | Linear::Lock | Linear::Tags(_)) => false,
        Op::Linear(_) | Op::Result(_) | Op::Runtime(Routine::Lane) => true,
        _ => false,
    };
    is_for_one_direction || inst.effects.space == Space::Shadow
}
