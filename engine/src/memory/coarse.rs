//! The graph that needs no solver: any pointer may lead to any memory, which may hold anything.
//!
//! Only what plainly stands apart is left out: constants, and variables whose addresses serve for nothing but
//! loads and stores of floats.

use super::facts::{Fact, Scalar, Taint, What};
use super::*;
use crate::ir::external::Behaviour;
use cranelift_entity::SecondaryMap;

pub fn graph(program: &Program, request: &Request) -> Graph {
    let mut graph = Graph { is_coarse: true, ..Graph::without_facts(program, request) };
    let everywhere = |what| Fact { at: Offsets::ANY, what };
    let points = |object| What::Points(Target { object, at: Offsets::ANY });
    let anything = [points(Object::UNKNOWN), What::Taint(Taint::Unseen)];
    let first_shadow = (0..request.parameters.len()).find(|&index| duplication(request, index).is_some());
    graph.objects[Object::UNKNOWN].duplicated_by = first_shadow.map(|index| (index, Activity::Duplicated));
    for data in graph.objects.values_mut() {
        data.is_aliased = !matches!(data.origin, Origin::Global(id) if program.globals[id].constant);
        for what in anything {
            data.facts.insert(everywhere(what));
        }
    }

    for (id, function) in &program.functions {
        let site = |value| Site { function: id, value };
        let kinds = private_variables(function);
        for (value, inst) in &function.values {
            if let Some(kind) = kinds[value] {
                let mut data = ObjectData::new(Origin::Stack(site(value)), None, None);
                let at = Offsets::multiples(kind.stride() as i64, 0, i64::MAX);
                data.facts.insert(Fact { at, what: What::Claim(Scalar::Float(kind)) });
                graph.allocated[site(value)] = Some(graph.objects.push(data));
            } else if allocates(inst) {
                graph.allocated[site(value)] = Some(Object::UNKNOWN);
            }
        }
        for (value, inst) in function.values.iter().filter(|(_, inst)| inst.ty.size() > 0) {
            let base = function.base(value);
            let facts = match &function[base].op {
                _ if kinds[base].is_some() => graph.allocated[site(base)].map(points).into_iter().collect(),
                Op::Constant(Constant::Global(global)) => vec![points(graph.global(*global))],
                Op::Constant(Constant::Foreign(_, None)) | Op::Alloca { .. } => vec![points(Object::UNKNOWN)],
                Op::Constant(_) if base == value => Vec::new(),
                _ if inst.ty.is_all_floats() || inst.ty.element() == &Type::BOOL => Vec::new(),
                _ if inst.ty.size() < POINTER_BYTES => vec![What::Taint(Taint::Unseen)],
                _ => anything.to_vec(),
            };
            for what in facts {
                graph.values[site(value)].insert(Fact { at: Offsets::ZERO, what });
            }
        }
    }
    graph
}

fn allocates(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alloca { .. })
        || matches!(inst.op.behaviour(), Some(Behaviour::Allocate { .. } | Behaviour::Tape { .. }))
}

/// The kind of each variable that only holds floats, and that no pointer in memory or in a call leads to.
fn private_variables(function: &Function) -> SecondaryMap<Value, Option<FloatKind>> {
    let mut kinds: SecondaryMap<Value, Option<FloatKind>> = SecondaryMap::new();
    for value in function.instructions() {
        if let Op::Alloca { element, .. } = &function[value].op {
            kinds[value] = element.only_float_kind();
        }
    }
    for inst in function.instructions().map(|value| &function[value]) {
        for (index, &arg) in inst.args.iter().enumerate() {
            let base = function.base(arg);
            let keeps_it = match (&inst.op, inst.op.behaviour()) {
                (Op::Address(_) | Op::Identity | Op::Fill, _) => true,
                (Op::Load(_), _) => inst.ty.float_kind() == kinds[base],
                (Op::Store(_), _) => index == 1 && function[inst.args[0]].ty.float_kind() == kinds[base],
                (_, Some(Behaviour::Rule(rule))) => !rule.returns_pointer && !rule.is_launch,
                _ => false,
            };
            if !keeps_it && kinds[base].is_some() {
                kinds[base] = None;
            }
        }
    }
    for operand in function.blocks.values().flat_map(|block| block.exit.operands()) {
        kinds[function.base(operand)] = None;
    }
    kinds
}
