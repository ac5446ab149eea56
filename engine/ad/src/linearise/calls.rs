//! How tangents and shadows cross the boundaries of functions.

use super::{Analysis, Lineariser, Outcome};
use super::{TangentSignature, tags};
use crate::analysis::memory::Part;
use crate::diagnose::refusal::{Code, Reason, Stop};
use crate::ir::external::Behaviour;
use crate::ir::{
    Context, External, Function, FunctionId, IntegerOp, Linear, Op, Predicate, Program, Site, Terminator,
    Type, Value,
};
use crate::request::Activity;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

const OWN_SHADOW: Stop = Stop(
    Code::OwnShadow,
    "an argument is passed as its own shadow, which here would make it constant",
    "pass a copy, or mark the request `enzyme_runtime_activity` if that is meant",
);

/// What accompanies a function's parameters, or its results.
#[derive(Default)]
struct Side {
    /// The positions of those with a shadow, which follow all the primal ones.
    shadows: Vec<usize>,
    /// The positions of those with tags, which follow the shadows, and how many each has.
    tags: Vec<(usize, usize)>,
    tangents: Vec<(usize, Part)>,
}

pub(super) struct Interface {
    parameters: Side,
    results: Side,
}

impl Side {
    fn of(analysis: &Analysis, function: FunctionId, values: impl Iterator<Item = Value>) -> Side {
        let mut side = Side::default();
        for (index, value) in values.enumerate() {
            let site = Site { function, value };
            side.shadows.extend(analysis.has_shadow(site).then_some(index));
            if analysis.classes.has_tags(site) {
                side.tags.push((index, tags::granules(analysis.program[site].ty.size())));
            }
            side.tangents.extend(analysis.active_parts(site).into_iter().map(|part| (index, part)));
        }
        side
    }

    fn is_empty(&self) -> bool {
        self.shadows.is_empty() && self.tags.is_empty() && self.tangents.is_empty()
    }

    fn types(&self) -> Vec<Type> {
        self.tangents.iter().map(|(_, part)| part.ty.clone()).collect()
    }
}

impl Interface {
    pub fn signature(&self) -> TangentSignature {
        TangentSignature { parameters: self.parameters.types(), results: self.results.types() }
    }
}

/// The interface of each function that must be differentiated.
pub(super) fn interfaces(analysis: &Analysis) -> PrimaryMap<FunctionId, Option<Interface>> {
    let program = analysis.program;
    let mut callers: SecondaryMap<FunctionId, Vec<FunctionId>> = SecondaryMap::new();
    let mut pending = vec![Program::root()];
    let is_guarded = analysis
        .aliasing
        .checked_globals
        .iter()
        .any(|&id| analysis.activity.has_shadow(analysis.graph.global(id)));
    for (site, inst) in program.instructions() {
        let mut touched =
            analysis.regions.objects(inst.effects.writes).chain(analysis.graph.allocated_at(site));
        if analysis.activity.is_active(site)
            || analysis.request.probe.is_some()
            || matches!(inst.op.behaviour(), Some(Behaviour::Barrier { .. }))
            || (matches!(inst.op.behaviour(), Some(Behaviour::Lock { .. }))
                && analysis.teams.run(site.function))
            || touched
                .any(|object| analysis.activity.has_shadow(object) || analysis.classes.is_tagged(object))
            || analysis.classes.has_tags(site)
            || analysis.aliasing.checked_pointers.contains(&site) && is_guarded
        {
            pending.push(site.function);
        }
        if let Op::Call(callee) = inst.op {
            callers[callee].push(site.function);
        }
    }
    let results = |id: FunctionId| Side::of(analysis, id, program.functions[id].returned().iter().copied());
    pending.extend(program.functions.keys().filter(|&id| !results(id).is_empty()));
    let mut differentiated = EntitySet::new();
    while let Some(function) = pending.pop() {
        if differentiated.insert(function) {
            pending.extend(&callers[function]);
        }
    }
    let interface = |(id, function): (FunctionId, &Function)| {
        differentiated.contains(id).then(|| Interface {
            parameters: Side::of(analysis, id, function.parameters()),
            results: results(id),
        })
    };
    program.functions.iter().map(interface).collect()
}

impl<'a> Lineariser<'a> {
    fn interface(&self) -> &'a Interface {
        self.interfaces[self.id].as_ref().expect("only functions with an interface are linearised")
    }

    pub(super) fn enter(&mut self) -> Outcome {
        if self.id == Program::root() {
            return self.enter_root();
        }
        self.builder.function.signature.context = Context::Borrowed;
        let side = &self.interface().parameters;
        for parameter in side.shadows.iter().map(|&index| Value::from_u32(index as u32)) {
            self.shadows[parameter] =
                Some(self.builder.function.add_parameter(self.primal()[parameter].ty.clone()));
        }
        for &(index, count) in &side.tags {
            let tags = (0..count).map(|_| self.builder.function.add_parameter(Type::WORD)).collect();
            self.tags[Value::from_u32(index as u32)] = tags;
        }
        for (number, (index, part)) in (0..).zip(&side.tangents) {
            let tangent = self.linear(Linear::Parameter(number), part.ty.clone(), &[]);
            self.tangents[Value::from_u32(*index as u32)].push((part.clone(), tangent));
        }
        Ok(())
    }

    fn enter_root(&mut self) -> Outcome {
        let Analysis { program, request, graph, .. } = self.analysis;
        let doubtful =
            program.instructions().map(|(site, _)| site).filter(|&site| self.analysis.may_lack_shadow(site));
        let objects =
            doubtful.flat_map(|site| graph.targets(site)).map(|target| &graph.objects[target.object]);
        let tested: FxHashSet<usize> =
            objects.filter_map(|object| Some(object.duplicated_by?.parameter)).collect();
        self.builder.function.signature.context =
            if request.is_split { Context::Borrowed } else { Context::Owned };
        for ((index, parameter), value) in
            request.parameters.iter().enumerate().zip(self.primal().parameters())
        {
            if parameter.activity == Activity::Constant {
                continue;
            }
            let shadow = self.builder.function.add_parameter(self.primal()[value].ty.clone());
            self.shadows[value] = Some(shadow);
            if !request.runtime_activity
                && (tested.contains(&index) || self.analysis.leads_to_tags(self.site(value)))
            {
                // The pointers that come from it would look constant, and the derivative would be zero.
                let (same, null) =
                    (self.builder.compare(Predicate::Equal, shadow, value), self.builder.is_zero(value));
                let exists = self.builder.not(null);
                let wrong = self.builder.integer(IntegerOp::And, same, exists);
                self.builder.fail_if(wrong, &OWN_SHADOW.text());
            }
        }
        self.expect_flat_launch();
        self.open_tags();
        self.primal().parameters().for_each(|value| self.guard_globals(value));
        self.allocate_global_shadows()
    }

    /// Emits the tangents that accompany some values, and returns the shadows and tags that do.
    fn pass(&mut self, side: &Side, values: &[Value], op: fn(u32) -> Linear) -> Outcome<Vec<Value>> {
        let mut shadows: Vec<Value> = side.shadows.iter().map(|&index| self.shadow(values[index])).collect();
        for &(index, _) in &side.tags {
            shadows.extend(self.tags_of(values[index]));
        }
        let mut passed = Vec::new();
        for (index, part) in &side.tangents {
            let tangent = self.tangent_as(values[*index], std::slice::from_ref(part))?;
            passed.push(self.part_or_zero(&tangent, part));
        }
        for (number, tangent) in (0..).zip(passed) {
            self.linear(op(number), Type::Void, &[tangent]);
        }
        Ok(shadows)
    }

    pub(super) fn leave(&mut self) -> Outcome {
        self.close_tags();
        let shadows = self.pass(&self.interface().results, self.primal().returned(), Linear::Return)?;
        let function = &mut *self.builder.function;
        function.signature.results.extend(shadows.iter().map(|&shadow| function.values[shadow].ty.clone()));
        if let Terminator::Return { values, .. } = &mut function.blocks[self.builder.block].terminator {
            values.extend(shadows);
        }
        Ok(())
    }

    pub(super) fn call(&mut self, call: Value, callee: FunctionId) -> Outcome {
        if let Some(interface) = &self.interfaces[callee] {
            let shadows = self.pass(&interface.parameters, &self.primal()[call].args, Linear::Argument)?;
            self.builder.function[call].args.extend(shadows);
        }
        self.builder.place(call);
        Ok(())
    }

    pub(super) fn result(&mut self, value: Value, index: u32) -> Outcome {
        let inst = &self.primal()[value];
        self.builder.place(value);
        self.singular.insert(value);
        let Op::Call(callee) = self.primal()[inst.args[0]].op else {
            unreachable!("a result is that of a call")
        };
        let Some(Interface { results, .. }) = &self.interfaces[callee] else { return Ok(()) };
        let mut number = self.analysis.program.functions[callee].signature.results.len();
        if let Some(position) = results.shadows.iter().position(|&shadowed| shadowed == index as usize) {
            self.shadows[value] =
                Some(self.builder.emit(Op::Result((number + position) as u32), inst.ty.clone(), &inst.args));
        }
        number += results.shadows.len();
        for &(result, count) in &results.tags {
            if result == index as usize {
                let tag = |number| self.builder.emit(Op::Result(number as u32), Type::WORD, &inst.args);
                self.tags[value] = (number..number + count).map(tag).collect();
            }
            number += count;
        }
        for (number, (_, part)) in
            (0..).zip(&results.tangents).filter(|(_, (result, _))| *result == index as usize)
        {
            let tangent = self.linear(Linear::Result(number), part.ty.clone(), &[]);
            self.tangents[value].push((part.clone(), tangent));
        }
        Ok(())
    }

    pub(super) fn external(&mut self, call: Value, external: &External) -> Outcome {
        let behaviour = &external.behaviour;
        match behaviour {
            Behaviour::Allocate { size, align, zeroed } => self.allocate_on_heap(call, size, *align, *zeroed),
            Behaviour::Free(_) => self.free(call),
            Behaviour::Barrier { .. } if self.analysis.request.kernel.is_none() => self.team_barrier(call),
            Behaviour::Barrier { of_warp } => self.barrier(call, *of_warp),
            Behaviour::Lock { is_taken } => self.lock(call, *is_taken),
            Behaviour::Hooked(hook) if self.analysis.needs_hook(self.site(call), hook) => {
                return self.apply_hook(call, &external.name, hook);
            }
            Behaviour::BlockSize => self.block_size(call),
            Behaviour::Tape { is_push, .. } => self.inner_tape(call, *is_push),
            Behaviour::Rule(rule) if self.analysis.activity.is_active(self.site(call)) => {
                return self.apply_rule(call, rule);
            }
            Behaviour::Arithmetic => return self.computation(call),
            _ => {
                self.builder.place(call);
                if self.has_tags(call) {
                    self.tags_of_result(call, external);
                } else {
                    self.shadow_of_returned_argument(call);
                }
                match *behaviour {
                    Behaviour::Passive(writes) => {
                        self.follow_library(call, writes);
                        self.input(call, writes)?;
                    }
                    Behaviour::Exception { is_caught: false }
                        if self.analysis.leads_to_tags(self.site(call)) =>
                    {
                        self.clear_tags(call, self.primal()[call].args[0]);
                    }
                    Behaviour::Unknown { .. }
                        if self.analysis.activity.is_active(self.site(call)) && !self.has_tags(call) =>
                    {
                        return Err(Reason::Unseen(external.name.clone()));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A library function may return its argument, as a stream's `<<` does. Any other pointer that it
    /// returns leads to text or to its own memory, and has no shadow.
    fn shadow_of_returned_argument(&mut self, call: Value) {
        let primal = self.primal();
        for &argument in primal[call].args.iter().filter(|&&arg| primal[arg].ty == primal[call].ty) {
            if primal[call].ty.is_pointer() && self.analysis.has_shadow(self.site(argument)) {
                let [shadow, otherwise] = [argument, call].map(|pointer| self.shadow(pointer));
                let is_returned = self.builder.compare(Predicate::Equal, call, argument);
                self.shadows[call] = Some(self.builder.select(is_returned, shadow, otherwise));
            }
        }
    }
}
