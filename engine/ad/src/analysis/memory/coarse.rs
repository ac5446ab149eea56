//! The fallback for a program that is too large for the solver: any pointer may lead to any memory, which may
//! hold anything.
//!
//! Nearly all memory becomes [`Object::UNKNOWN`], and each value that is wide enough for an address may point
//! there. That covers every run trivially, in one pass over the program. The price is that this memory must
//! be tagged.
//!
//! Two kinds of object stay apart, because a local look proves that they are: constant globals, and local
//! variables whose addresses serve only to load and store floats of one kind. Other globals keep their
//! objects, but are aliased.

use super::facts::{Fact, Property};
use super::{Duplication, Graph, Object, ObjectData, Offsets, Origin, Taint, Target};
use crate::ir::external::Behaviour;
use crate::ir::{
    Constant, FloatKind, Function, FunctionId, Inst, Op, POINTER_BYTES, Program, Site, Type, Value,
};
use crate::request::{Activity, Request};
use cranelift_entity::{EntitySet, SecondaryMap};

const POINTS_ANYWHERE: Property = points_into(Object::UNKNOWN);
const UNSEEN: Property = Property::Taint(Taint::Unseen);

const fn points_into(object: Object) -> Property {
    Property::PointsTo(Target { object, at: Offsets::ANY })
}

pub fn graph(program: &Program, request: &Request) -> Graph {
    let mut graph =
        Graph { is_coarse: true, has_unseen_floats: true, ..Graph::without_facts(program, request) };
    let first_duplicated = (0..request.parameters.len()).find_map(|index| Duplication::of(request, index));
    graph.objects[Object::UNKNOWN].duplicated_by =
        first_duplicated.map(|by| Duplication { activity: Activity::Duplicated, ..by });
    for data in graph.objects.values_mut() {
        data.is_aliased = !data.is_read_only(program);
        for property in [POINTS_ANYWHERE, UNSEEN] {
            data.facts.insert(Fact { at: Offsets::ANY, property });
        }
    }
    for (id, function) in &program.functions {
        add_function(&mut graph, id, function);
    }
    graph
}

fn add_function(graph: &mut Graph, id: FunctionId, function: &Function) {
    let site = |value| Site { function: id, value };
    let private = private_variables(function);
    for (value, inst) in &function.values {
        if private.contains(value) {
            let variable = graph.objects.push(ObjectData::new(Origin::Stack(site(value)), None, None));
            graph.allocated[site(value)] = Some(variable);
        } else if allocates(inst) {
            graph.allocated[site(value)] = Some(Object::UNKNOWN);
        }
    }
    for (value, inst) in function.values.iter().filter(|(_, inst)| inst.ty.size() > 0) {
        let base = function.base(value);
        let properties = match &function[base].op {
            Op::Alloca { .. } => vec![points_into(graph.allocated[site(base)].expect("it allocates"))],
            Op::Constant(Constant::Global(global)) => vec![points_into(graph.global(*global))],
            Op::Constant(Constant::Foreign(_, None)) => vec![POINTS_ANYWHERE],
            Op::Constant(_) if base == value => Vec::new(),
            _ => possible_contents(&inst.ty).to_vec(),
        };
        for property in properties {
            graph.values[site(value)].insert(Fact { at: Offsets::ZERO, property });
        }
    }
}

/// What a value may hold if only its type is known.
fn possible_contents(ty: &Type) -> &'static [Property] {
    if ty.is_all_floats() || ty.element() == &Type::BOOL {
        &[]
    } else if ty.size() < POINTER_BYTES {
        &[UNSEEN]
    } else {
        &[POINTS_ANYWHERE, UNSEEN]
    }
}

fn allocates(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alloca { .. })
        || matches!(inst.op.behaviour(), Some(Behaviour::Allocate { .. } | Behaviour::Tape { .. }))
}

/// The local variables that only hold floats of one kind, and whose addresses do not escape.
fn private_variables(function: &Function) -> EntitySet<Value> {
    let mut private = EntitySet::new();
    private.extend(function.instructions().filter(|&value| matches!(function[value].op, Op::Alloca { .. })));
    let mut kinds: SecondaryMap<Value, Option<FloatKind>> = SecondaryMap::new();
    for inst in function.instructions().map(|value| &function[value]) {
        for (index, variable) in inst.args.iter().map(|&arg| function.base(arg)).enumerate() {
            if !private.contains(variable) {
                continue;
            }
            // The first access decides which kind of float the variable holds.
            let mut has_its_kind = |ty: &Type| {
                ty.only_float_kind().is_some_and(|kind| *kinds[variable].get_or_insert(kind) == kind)
            };
            let stays_private = match (&inst.op, inst.op.behaviour()) {
                (Op::Address(_) | Op::Identity | Op::Fill, _) => true,
                (Op::Load(_), _) => has_its_kind(&inst.ty),
                (Op::Store(_), _) => index == 1 && has_its_kind(&function[inst.args[0]].ty),
                (_, Some(Behaviour::Rule(rule))) => !rule.returns_pointer && !rule.is_launch,
                _ => false,
            };
            if !stays_private {
                private.remove(variable);
            }
        }
    }
    for operand in function.blocks.values().flat_map(|block| block.terminator.operands()) {
        private.remove(function.base(operand));
    }
    private
}
