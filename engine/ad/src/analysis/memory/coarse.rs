//! The graph that needs no solver: any pointer may lead to any memory, which may hold anything.
//!
//! Only what plainly stands apart is left out: constants, and variables whose addresses serve for nothing but
//! loads and stores of floats.

use super::facts::{Fact, Taint, What};
use super::*;
use crate::ir::external::Behaviour;
use cranelift_entity::SecondaryMap;

pub fn graph(program: &Program, request: &Request) -> Graph {
    let mut graph =
        Graph { is_coarse: true, has_unseen_floats: true, ..Graph::without_facts(program, request) };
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
        let is_private = private_variables(function);
        for (value, inst) in &function.values {
            if is_private[value] {
                graph.allocated[site(value)] =
                    Some(graph.objects.push(ObjectData::new(Origin::Stack(site(value)), None, None)));
            } else if allocates(inst) {
                graph.allocated[site(value)] = Some(Object::UNKNOWN);
            }
        }
        for (value, inst) in function.values.iter().filter(|(_, inst)| inst.ty.size() > 0) {
            let base = function.base(value);
            let facts = match &function[base].op {
                _ if is_private[base] => graph.allocated[site(base)].map(points).into_iter().collect(),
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

/// The variables that only hold floats of one kind, and that no pointer in memory or in a call leads to.
fn private_variables(function: &Function) -> SecondaryMap<Value, bool> {
    let mut is_private = SecondaryMap::new();
    function
        .instructions()
        .for_each(|value| is_private[value] = matches!(function[value].op, Op::Alloca { .. }));
    let mut kinds: SecondaryMap<Value, Option<FloatKind>> = SecondaryMap::new();
    for inst in function.instructions().map(|value| &function[value]) {
        for (index, base) in inst.args.iter().map(|&arg| function.base(arg)).enumerate() {
            let mut is_its_kind =
                |ty: &Type| ty.only_float_kind().is_some_and(|kind| *kinds[base].get_or_insert(kind) == kind);
            let keeps_it = match (&inst.op, inst.op.behaviour()) {
                _ if !is_private[base] => continue,
                (Op::Address(_) | Op::Identity | Op::Fill, _) => true,
                (Op::Load(_), _) => is_its_kind(&inst.ty),
                (Op::Store(_), _) => index == 1 && is_its_kind(&function[inst.args[0]].ty),
                (_, Some(Behaviour::Rule(rule))) => !rule.returns_pointer && !rule.is_launch,
                _ => false,
            };
            is_private[base] = keeps_it;
        }
    }
    for operand in function.blocks.values().flat_map(|block| block.terminator.operands()) {
        is_private[function.base(operand)] = false;
    }
    is_private
}
