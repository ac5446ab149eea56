//! Vector mode: one primal, and one set of partials, for several directions at once.
//!
//! The tangent of a scalar becomes a vector with a lane for each direction. Each direction has shadows
//! of its own, so whatever makes or touches a shadow is repeated for each, and so are all other tangents.

use crate::ir::{
    Builder, FloatKind, Function, FunctionId, Inst, Linear, Move, Op, Operands, Program, Routine, Space,
    Terminator, Type, Value,
};
use crate::linearise::tangent;
use crate::linearise::{Linearised, TangentSignature};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

/// The parameters and results for the further directions' shadows come after those of the first.
pub fn widen(linear: &mut Linearised, primal: &Program, width: u32) {
    let shadows = |(id, function): (FunctionId, &Function)| {
        let (now, before) = (&function.signature, &primal.functions[id].signature);
        [before.parameters.len()..now.parameters.len(), before.results.len()..now.results.len()]
    };
    let shadows: PrimaryMap<FunctionId, _> = linear.program.functions.iter().map(shadows).collect();
    let passes_vectors = primal.functions.values().all(|function| !function.signature.has_own_target);
    for (id, function) in &mut linear.program.functions {
        let entry = function.entry;
        let widener = Widener {
            width,
            passes_vectors,
            id,
            shadows: &shadows,
            tangents: &linear.tangents,
            originals: primal.functions[id].values.len(),
            builder: Builder::new(function, entry),
            lanes: SecondaryMap::new(),
            wide: SecondaryMap::new(),
        };
        widener.run();
    }
    for TangentSignature { parameters, results } in linear.tangents.values_mut() {
        for types in [parameters, results] {
            *types = types.iter().flat_map(|ty| widened(ty, width, passes_vectors)).collect();
        }
    }
}

fn is_scalar(ty: &Type) -> bool {
    matches!(ty, Type::Float(FloatKind::Single | FloatKind::Double))
}

/// The types that carry a tangent across a call.
fn widened(ty: &Type, width: u32, passes_vectors: bool) -> Vec<Type> {
    if is_scalar(ty) && passes_vectors {
        vec![Type::Vector(width, ty.clone().into())]
    } else {
        vec![ty.clone(); width as usize]
    }
}

struct Widener<'w> {
    width: u32,
    passes_vectors: bool,
    id: FunctionId,
    /// Which of each function's parameters, and of its results, are shadows.
    shadows: &'w PrimaryMap<FunctionId, [std::ops::Range<usize>; 2]>,
    tangents: &'w PrimaryMap<FunctionId, TangentSignature>,
    /// How many values the primal has.
    originals: usize,
    builder: Builder<'w>,
    /// For each value that differs between directions, its value in each.
    lanes: SecondaryMap<Value, Operands>,
    /// A scalar's tangent has both forms. Pruning drops the one that is not needed.
    wide: SecondaryMap<Value, Option<Value>>,
}

impl Widener<'_> {
    fn run(mut self) {
        let parameters: Vec<Value> = self.builder.function.all_parameters().collect();
        let [shadow_parameters, shadow_results] = self.shadows[self.id].clone();
        for lane in 0..self.width {
            for &first in &parameters[shadow_parameters.clone()] {
                let ty = self.builder.ty(first);
                self.lanes[first].push(if lane == 0 {
                    first
                } else {
                    self.builder.function.add_parameter(ty)
                });
            }
        }
        let (varying, blocks) = (self.varying(), self.builder.function.reachable_blocks());
        let (mut phis, mut latest_callee) = (Vec::new(), self.id);
        for &block in &blocks {
            let insts = self.builder.reopen(block);
            let is_phi = |value: &Value| self.builder.function[*value].op.predecessors().is_some();
            let (own_phis, others): (Vec<Value>, Vec<Value>) = insts.into_iter().partition(is_phi);
            for &phi in &own_phis {
                phis.extend(varying.contains(phi).then(|| (phi, self.open_phi(phi))));
                if !varying.contains(phi) {
                    self.builder.place(phi);
                }
            }
            own_phis.into_iter().for_each(|phi| self.complete_forms(phi));
            for (index, &value) in others.iter().enumerate() {
                let callee_of = |&value: &Value| {
                    if let Op::Call(callee) = self.builder.function[value].op { Some(callee) } else { None }
                };
                let is_argument = matches!(self.builder.function[value].op, Op::Linear(Linear::Argument(_)));
                let ahead = if is_argument { &others[index..] } else { &others[index..=index] };
                latest_callee = ahead.iter().find_map(callee_of).unwrap_or(latest_callee);
                self.instruction(value, varying.contains(value), latest_callee);
            }
        }
        for (phi, copies) in phis {
            let args = self.builder.function[phi].args.clone();
            for (lane, &copy) in (0..).zip(&copies) {
                let is_wide = self.wide[phi] == Some(copy);
                self.builder.function[copy].args = args
                    .iter()
                    .map(|&arg| if is_wide { self.wide_form(arg) } else { self.lane(arg, lane) })
                    .collect();
            }
        }
        if let Some(block) = self.builder.function.return_block() {
            let all = self.all_lanes(&self.builder.function.returned()[shadow_results]);
            let function = &mut *self.builder.function;
            function.signature.results.extend(all.iter().map(|&shadow| function.values[shadow].ty.clone()));
            if let Terminator::Return { values, .. } = &mut function.blocks[block].terminator {
                values.splice(self.shadows[self.id][1].clone(), []);
                values.extend(all);
            }
            function.signature.results.drain(self.shadows[self.id][1].clone());
        }
    }

    /// The tangents, the shadows, and what is computed from them.
    fn varying(&self) -> EntitySet<Value> {
        let function = &*self.builder.function;
        let mut varying = EntitySet::new();
        varying.extend(function.all_parameters().filter(|&parameter| !self.lanes[parameter].is_empty()));
        let added: Vec<Value> =
            function.instructions().filter(|value| value.as_u32() as usize >= self.originals).collect();
        let varies = |inst: &Inst, varying: &EntitySet<Value>| {
            (matches!(inst.op, Op::Linear(_) | Op::Result(_) | Op::Runtime(Routine::Lane))
                && !matches!(inst.op, Op::Linear(Linear::Barrier | Linear::Lock | Linear::Tags(_))))
                || inst.effects.space == Space::Shadow
                || inst.args.iter().any(|&arg| varying.contains(arg))
        };
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            added
                .iter()
                .for_each(|&value| is_growing |= varies(&function[value], &varying) && varying.insert(value));
        }
        varying
    }

    fn lane(&self, value: Value, lane: u32) -> Value {
        self.lanes[value].get(lane as usize).copied().unwrap_or(value)
    }

    /// All directions of some shadows, one direction after the other.
    fn all_lanes(&self, shadows: &[Value]) -> Vec<Value> {
        (0..self.width).flat_map(|lane| shadows.iter().map(move |&shadow| self.lane(shadow, lane))).collect()
    }

    fn wide_type(&self, ty: Type) -> Type {
        Type::Vector(self.width, ty.into())
    }

    /// A tangent that has none is a constant, and so zero.
    fn wide_form(&mut self, tangent: Value) -> Value {
        self.wide[tangent].unwrap_or_else(|| self.builder.zero(self.wide_type(self.builder.ty(tangent))))
    }

    fn open_phi(&mut self, phi: Value) -> Operands {
        let inst = self.builder.function[phi].clone();
        if inst.op.is_linear() && is_scalar(&inst.ty) {
            let wide = self.builder.emit(inst.op, self.wide_type(inst.ty), &[]);
            return [*self.wide[phi].insert(wide)][..].into();
        }
        self.lanes[phi] = (0..self.width).map(|_| self.builder.repeat(phi, &[])).collect();
        self.lanes[phi].clone()
    }

    fn complete_forms(&mut self, value: Value) {
        let ty = self.builder.ty(value);
        let (size, lanes) = (ty.size(), 0..u64::from(self.width));
        if let Some(wide) = self.wide[value] {
            let one = |lane| Linear::Rearrange(vec![Move { operand: 0, from: lane * size, to: 0, size }]);
            self.lanes[value] =
                lanes.map(|lane| self.builder.emit(Op::Linear(one(lane)), ty.clone(), &[wide])).collect();
        } else if self.builder.function[value].op.is_linear() && is_scalar(&ty) {
            let moves =
                lanes.map(|lane| Move { operand: lane as u32, from: 0, to: lane * size, size }).collect();
            let (all, ty) = (Op::Linear(Linear::Rearrange(moves)), self.wide_type(ty));
            self.wide[value] = Some(self.builder.emit(all, ty, &self.lanes[value]));
        }
    }

    /// `callee` is that of the call to which a tangent argument or result belongs.
    fn instruction(&mut self, value: Value, varies: bool, callee: FunctionId) {
        let mut inst = self.builder.function[value].clone();
        self.builder.location = inst.source.location;
        if !varies {
            if let Op::Call(callee) = inst.op {
                let shadows = self.shadows[callee][0].clone();
                let all = self.all_lanes(&inst.args[shadows.clone()]);
                self.builder.function[value].args =
                    inst.args[..shadows.start].iter().copied().chain(all).collect();
            } else if inst.op == Op::Identity && !self.lanes[inst.args[0]].is_empty() {
                // Only the usable size of a block depends on shadows: it is the least of them all.
                let sizes = self.lanes[inst.args[0]].clone().into_iter();
                self.builder.function[value].args[0] =
                    sizes.reduce(|a, b| self.builder.least(a, b)).expect("a lane");
            }
            self.builder.place(value);
            return;
        }
        let tangent_ty = if inst.ty == Type::Void {
            self.builder.ty(inst.args.first().copied().unwrap_or(value))
        } else {
            inst.ty.clone()
        };
        let is_wide = is_scalar(&tangent_ty);
        let (own, called) = (&self.tangents[self.id], &self.tangents[callee]);
        let (width, passes_vectors) = (self.width, self.passes_vectors);
        let numbered = |op: &mut Op, lane: u32| {
            let (number, types) = match op {
                Op::Linear(Linear::Parameter(number)) => (number, &own.parameters),
                Op::Linear(Linear::Return(number)) => (number, &own.results),
                Op::Linear(Linear::Argument(number)) => (number, &called.parameters),
                Op::Linear(Linear::Result(number)) => (number, &called.results),
                _ => return false,
            };
            *number = lane
                + types[..*number as usize]
                    .iter()
                    .map(|ty| widened(ty, width, passes_vectors).len() as u32)
                    .sum::<u32>();
            true
        };
        let mut op = inst.op.clone();
        let crosses_a_call = numbered(&mut op, 0);
        let args: Option<Operands> = match (&inst.op, &inst.args[..]) {
            _ if !is_wide || (crosses_a_call && !passes_vectors) => None,
            (Op::Linear(Linear::Scale { .. }), &[tangent, factor]) if self.lanes[factor].is_empty() => {
                let ty = self.wide_type(inst.ty.clone());
                Some([self.wide_form(tangent), tangent::splat(&mut self.builder, factor, &ty)][..].into())
            }
            (Op::Linear(Linear::Select), &[condition, yes, no]) => {
                Some([condition, self.wide_form(yes), self.wide_form(no)][..].into())
            }
            (op, args) if crosses_a_call || *op == Op::Linear(Linear::Add) => {
                Some(args.iter().map(|&arg| self.wide_form(arg)).collect())
            }
            _ => None,
        };
        if let Some(args) = args {
            let ty = if inst.ty == Type::Void { Type::Void } else { self.wide_type(inst.ty) };
            let wide = self.builder.emit(op, ty, &args);
            self.wide[value] = Some(wide).filter(|_| self.builder.ty(wide) != Type::Void);
            return self.complete_forms(value);
        }
        let (first, args) = (inst.op.clone(), std::mem::take(&mut inst.args));
        for lane in 0..width {
            let copy = self
                .builder
                .repeat(value, &args.iter().map(|&arg| self.lane(arg, lane)).collect::<Operands>());
            match &mut self.builder.function[copy].op {
                Op::Result(index) => *index += lane * self.shadows[callee][1].len() as u32,
                op => _ = numbered(op, lane),
            }
            let is_number = first == Op::Runtime(Routine::Lane);
            self.lanes[value].push(if is_number { self.builder.word(lane.into()) } else { copy });
        }
        self.complete_forms(value);
    }
}
