//! The calling convention of derivatives: how tangents, shadows and tags cross the boundaries of functions.
//!
//! Each function has one derivative for all its calls. Shadows and then tags become further ordinary
//! parameters and results. Tangents do not: they pass through numbered linear operations just before and
//! after the call, and at the callee's entry and return, so that reverse mode can turn them around.
//!
//! A function is differentiated if it has anything to do for a derivative, or calls one that is. All others
//! only run.

use super::TangentSignature;
use super::tags::granules;
use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::Part;
use crate::diagnose::refusal::{Code, Stop};
use crate::ir::external::Behaviour;
use crate::ir::{
    Context, Function, FunctionId, IntegerOp, Linear, Op, Predicate, Program, Site, Terminator, Type, Value,
};
use crate::request;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

const OWN_SHADOW: Stop = Stop(
    Code::OwnShadow,
    "an argument is passed as its own shadow, which here would make it constant",
    "pass a copy, or mark the request `enzyme_runtime_activity` if that is meant",
);

/// What accompanies a function's parameters, or its results.
#[derive(Default)]
struct Companions {
    /// The positions of those with a shadow, which follow all the primal ones.
    shadows: Vec<usize>,
    /// The positions of those with tags, which follow the shadows, and how many each has.
    tags: Vec<(usize, usize)>,
    /// The parts with tangents, each with the position of its value.
    tangents: Vec<(usize, Part)>,
}

pub(super) struct Interface {
    parameters: Companions,
    results: Companions,
}

impl Companions {
    fn of(analysis: &Analysis, function: FunctionId, values: impl Iterator<Item = Value>) -> Companions {
        let mut companions = Companions::default();
        for (index, value) in values.enumerate() {
            let site = Site { function, value };
            if analysis.has_shadow(site) {
                companions.shadows.push(index);
            }
            if analysis.classes.has_tags(site) {
                companions.tags.push((index, granules(analysis.program[site].ty.size())));
            }
            companions.tangents.extend(analysis.active_parts(site).into_iter().map(|part| (index, part)));
        }
        companions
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
    let Analysis { graph, activity, aliasing, .. } = analysis;
    let checks_pointers = aliasing.checked_globals.iter().any(|&id| activity.holds_varied(graph.global(id)));
    for (site, inst) in program.instructions() {
        if needs_linearising(analysis, site) || (checks_pointers && aliasing.checked_pointers.contains(&site))
        {
            pending.push(site.function);
        }
        if let Op::Call(callee) = inst.op {
            callers[callee].push(site.function);
        }
    }
    let results =
        |id: FunctionId| Companions::of(analysis, id, program.functions[id].returned().iter().copied());
    pending.extend(program.functions.keys().filter(|&id| !results(id).is_empty()));
    let mut differentiated = EntitySet::new();
    while let Some(function) = pending.pop() {
        if differentiated.insert(function) {
            pending.extend(&callers[function]);
        }
    }
    let interface = |(id, function): (FunctionId, &Function)| {
        differentiated.contains(id).then(|| Interface {
            parameters: Companions::of(analysis, id, function.parameters()),
            results: results(id),
        })
    };
    program.functions.iter().map(interface).collect()
}

/// Whether the derivative must do anything at this instruction but run it.
fn needs_linearising(analysis: &Analysis, site: Site) -> bool {
    let Analysis { program, request, graph, regions, activity, classes, teams, .. } = analysis;
    let inst = &program[site];
    let synchronises = match inst.op.behaviour() {
        Some(Behaviour::Barrier { .. }) => true,
        Some(Behaviour::Lock { .. }) => teams.run(site.function),
        _ => false,
    };
    let mut changed = regions.objects(inst.effects.writes).chain(graph.allocated_at(site));
    activity.is_active(site)
        || classes.has_tags(site)
        || synchronises
        || analysis.concerns_marked_loop(site)
        || request.probe.is_some()
        || changed.any(|object| analysis.has_shadow_or_tags(object))
}

impl<'a> Lineariser<'a> {
    fn interface(&self) -> &'a Interface {
        self.interfaces[self.id].as_ref().expect("only functions with an interface are linearised")
    }

    /// Receives what accompanies the parameters.
    pub(super) fn enter(&mut self) -> Outcome {
        if self.id == Program::root() {
            return self.enter_root();
        }
        self.builder.function.signature.context = Context::Borrowed;
        let companions = &self.interface().parameters;
        for parameter in companions.shadows.iter().map(|&index| Value::from_u32(index as u32)) {
            self.shadows[parameter] =
                Some(self.builder.function.add_parameter(self.primal()[parameter].ty.clone()));
        }
        for &(index, count) in &companions.tags {
            let tags = (0..count).map(|_| self.builder.function.add_parameter(Type::WORD)).collect();
            self.tags[Value::from_u32(index as u32)] = tags;
        }
        for (number, (index, part)) in (0..).zip(&companions.tangents) {
            let tangent = self.linear(Linear::Parameter(number), part.ty.clone(), &[]);
            self.tangents[Value::from_u32(*index as u32)].push((part.clone(), tangent));
        }
        Ok(())
    }

    /// The root takes a shadow for each duplicated parameter, and sets up what the whole request needs.
    fn enter_root(&mut self) -> Outcome {
        let request = self.analysis.request;
        self.builder.function.signature.context =
            if request.can_keep_data_in_root_frame() { Context::Owned } else { Context::Borrowed };
        let tested = self.parameters_with_tested_shadows();
        for ((index, parameter), value) in
            request.parameters.iter().enumerate().zip(self.primal().parameters())
        {
            if parameter.activity == request::Activity::Constant {
                continue;
            }
            let shadow = self.builder.function.add_parameter(self.primal()[value].ty.clone());
            self.shadows[value] = Some(shadow);
            if !request.runtime_activity
                && (tested.contains(&index) || self.analysis.leads_to_tags(self.site(value)))
            {
                self.check_shadow_differs(value, shadow);
            }
        }
        self.expect_flat_launch();
        self.open_tags();
        for parameter in self.primal().parameters() {
            self.check_not_global(parameter);
        }
        self.allocate_global_shadows()
    }

    /// The root's parameters from which some pointer comes that is compared with its shadow at run time.
    fn parameters_with_tested_shadows(&self) -> FxHashSet<usize> {
        let Analysis { program, graph, .. } = self.analysis;
        let tested =
            program.instructions().map(|(site, _)| site).filter(|&site| self.analysis.may_lack_shadow(site));
        let objects = tested.flat_map(|site| graph.target_objects(site));
        objects.filter_map(|object| Some(graph.objects[object].duplicated_by?.parameter)).collect()
    }

    /// An argument that is its own shadow would look constant, and its derivative would silently be zero.
    fn check_shadow_differs(&mut self, argument: Value, shadow: Value) {
        let is_same = self.builder.compare(Predicate::Equal, shadow, argument);
        let is_null = self.builder.is_zero(argument);
        let exists = self.builder.not(is_null);
        let is_wrong = self.builder.integer(IntegerOp::And, is_same, exists);
        self.builder.fail_if(is_wrong, &OWN_SHADOW.text());
    }

    /// Emits an `op` for each tangent that accompanies the values, and returns the shadows and tags that do.
    fn pass(
        &mut self,
        companions: &Companions,
        values: &[Value],
        op: fn(u32) -> Linear,
    ) -> Outcome<Vec<Value>> {
        let mut shadows: Vec<Value> =
            companions.shadows.iter().map(|&index| self.shadow(values[index])).collect();
        for &(index, _) in &companions.tags {
            shadows.extend(self.tags_of(values[index]));
        }
        let mut passed = Vec::new();
        for (index, part) in &companions.tangents {
            let tangent = self.tangent_as(values[*index], std::slice::from_ref(part))?;
            passed.push(self.part_or_zero(&tangent, part));
        }
        for (number, tangent) in (0..).zip(passed) {
            self.linear(op(number), Type::Void, &[tangent]);
        }
        Ok(shadows)
    }

    /// Returns what accompanies the results.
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

    /// Receives what accompanies the result of this index.
    pub(super) fn result(&mut self, value: Value, index: usize) {
        let inst = &self.primal()[value];
        self.builder.place(value);
        // Nothing is known of how the callee has computed it.
        self.singular.insert(value);
        let Op::Call(callee) = self.primal()[inst.args[0]].op else {
            unreachable!("a result is that of a call")
        };
        let Some(Interface { results, .. }) = &self.interfaces[callee] else { return };

        let first_shadow = self.analysis.program.functions[callee].signature.results.len();
        if let Some(position) = results.shadows.iter().position(|&shadowed| shadowed == index) {
            let op = Op::Result((first_shadow + position) as u32);
            self.shadows[value] = Some(self.builder.emit(op, inst.ty.clone(), &inst.args));
        }
        let mut first_tag = first_shadow + results.shadows.len();
        for &(result, count) in &results.tags {
            if result == index {
                let tag = |number| self.builder.emit(Op::Result(number as u32), Type::WORD, &inst.args);
                self.tags[value] = (first_tag..first_tag + count).map(tag).collect();
            }
            first_tag += count;
        }
        for (number, (result, part)) in (0..).zip(&results.tangents) {
            if *result == index {
                let tangent = self.linear(Linear::Result(number), part.ty.clone(), &[]);
                self.tangents[value].push((part.clone(), tangent));
            }
        }
    }
}
