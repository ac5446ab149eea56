//! The memory that one instruction may read and write, according to the graph.
//!
//! A call without a body gets what its [`Behaviour`] allows. At worst that is all that can be reached from
//! its operands, from the globals and from unknown memory.

use super::{FAR, Graph, Object, Span, extent_of, length_of};
use crate::ir::external::{Behaviour, Hook, Opacity, Role, Writes};
use crate::ir::{Access, Constant, Inst, Op, POINTER_BYTES, Program, Site, Type};

/// The bytes that an instruction may read, or those that it may write.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Footprint {
    pub spans: Vec<Span>,
    pub access_type: AccessType,
}

/// What type-based alias analysis knows about an access. It only tells accesses apart whose spans do not
/// overlap, but whose objects may be the same memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum AccessType {
    Any,
    /// Under strict aliasing, accesses of other scalar types are elsewhere.
    Strict(Type),
    /// A number or a pointer, of any type that is wider than a character.
    Scalar,
    /// A library's own object, such as a stream or a string. The user's pointers only lead to its characters.
    Library,
}

impl AccessType {
    pub fn may_alias(&self, other: &AccessType) -> bool {
        use AccessType::*;
        match (self, other) {
            (Library, Strict(_) | Scalar) | (Strict(_) | Scalar, Library) => false,
            (Strict(own), Strict(other)) => own == other,
            _ => true,
        }
    }
}

impl Footprint {
    pub fn untyped(spans: Vec<Span>) -> Footprint {
        Footprint { spans, access_type: AccessType::Any }
    }

    pub fn of_objects(objects: Vec<Object>) -> Footprint {
        Footprint::untyped(objects.into_iter().map(Span::whole).collect())
    }
}

/// Answers questions about one instruction.
pub struct Effects<'a> {
    pub program: &'a Program,
    pub graph: &'a Graph,
    pub site: Site,
}

impl Effects<'_> {
    pub fn reads(&self) -> Option<Footprint> {
        let inst = self.inst();
        match &inst.op {
            Op::Load(access) => Some(self.typed(0, &inst.ty, access)),
            Op::Copy(_) => Some(self.untyped(1, self.length())),
            Op::External(external) => match &external.behaviour {
                Behaviour::Tape { .. } => Some(self.untyped(0, FAR)),
                Behaviour::Lock { .. }
                | Behaviour::Passive(_)
                | Behaviour::Unknown { why: Opacity::Runtime | Opacity::Message { .. }, .. } => {
                    Some(self.reachable())
                }
                Behaviour::Rule(_) | Behaviour::Unknown { reads: true, .. } => Some(self.everything()),
                Behaviour::Hooked(hook) => Some(self.hook_operands(hook, |_| true)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn writes(&self) -> Option<Footprint> {
        let inst = self.inst();
        match &inst.op {
            Op::Store(access) => Some(self.typed(1, &self.program[self.site.with(inst.args[0])].ty, access)),
            Op::Copy(_) | Op::Fill => Some(self.untyped(0, self.length())),
            Op::External(external) => match &external.behaviour {
                Behaviour::Free(_) => Some(self.untyped(0, FAR)),
                Behaviour::Unknown { why: Opacity::Runtime | Opacity::Message { .. }, .. } => {
                    Some(self.reachable())
                }
                Behaviour::Rule(_) | Behaviour::Unknown { writes: true, .. } => Some(self.everything()),
                Behaviour::Hooked(hook) => Some(self.hook_operands(hook, is_written)),
                Behaviour::Passive(writes) => self.passive_writes(*writes),
                _ => None,
            },
            _ => None,
        }
    }

    fn passive_writes(&self, writes: Writes) -> Option<Footprint> {
        let count = self.inst().args.len();
        let footprint = match writes {
            Writes::Nothing | Writes::Character(_) | Writes::File { .. } => return None,
            Writes::Anything => self.everything(),
            Writes::Integer(size) => Footprint {
                spans: self.spans(0, size as i64),
                access_type: AccessType::Strict(Type::of_bytes(size)),
            },
            Writes::Described(descriptor) => {
                // A Fortran descriptor starts with the address of its array.
                let arrays = self.graph.pointees(&self.spans(descriptor as usize, POINTER_BYTES as i64));
                let mut footprint = self.untyped(descriptor as usize, FAR);
                footprint.spans.extend(arrays.into_iter().map(Span::whole));
                footprint
            }
            Writes::Handles | Writes::Environment => self.behind_each(0..count),
            Writes::Items { buffer, .. } | Writes::Bytes { buffer, .. } => self.untyped(buffer as usize, FAR),
            Writes::Values(first, last) => self.behind_each(first as usize..=count.min(last as usize)),
            Writes::Object(_) | Writes::Text(_) => {
                let mut spans = self.spans(0, writes.size_of_object().map_or(FAR, |size| size as i64));
                let owned = self.graph.pointees(&spans);
                spans.extend(owned.into_iter().chain([Object::UNKNOWN]).map(Span::whole));
                Footprint { spans, access_type: AccessType::Library }
            }
        };
        Some(footprint)
    }

    fn inst(&self) -> &Inst {
        &self.program[self.site]
    }

    /// The length of a copy or a fill.
    fn length(&self) -> i64 {
        length_of(&self.program.functions[self.site.function], self.inst().args[2])
    }

    /// What `length` bytes behind an operand may be. Nothing, unless there is such an operand and it is a
    /// pointer.
    fn spans(&self, operand: usize, length: i64) -> Vec<Span> {
        let Some(&pointer) = self.inst().args.get(operand) else { return Vec::new() };
        let pointer = self.site.with(pointer);
        if !self.program[pointer].ty.is_pointer() {
            return Vec::new();
        }
        let spans = self.graph.spans(pointer, length);
        if !spans.is_empty()
            || matches!(self.program[pointer].op, Op::Constant(Constant::Zero | Constant::Foreign(..)))
        {
            return spans;
        }
        // An access beyond all that is known, such as to an array that is declared too short, still happens.
        self.graph.target_objects(pointer).chain([Object::UNKNOWN]).map(Span::whole).collect()
    }

    pub fn untyped(&self, operand: usize, length: i64) -> Footprint {
        Footprint::untyped(self.spans(operand, length))
    }

    fn typed(&self, operand: usize, ty: &Type, access: &Access) -> Footprint {
        let access_type = match &access.source {
            Some(source) if source.strict => AccessType::Strict(source.scalar.clone()),
            _ if ty.size() > 1 => AccessType::Scalar,
            _ => AccessType::Any,
        };
        Footprint { spans: self.spans(operand, ty.size() as i64), access_type }
    }

    fn behind_each(&self, operands: impl Iterator<Item = usize>) -> Footprint {
        Footprint::untyped(operands.flat_map(|operand| self.spans(operand, FAR)).collect())
    }

    fn hook_operands(&self, hook: &Hook, is_chosen: impl Fn(Role) -> bool) -> Footprint {
        let mut spans = Vec::new();
        for (operand, &role) in hook.roles.iter().enumerate().filter(|(_, role)| is_chosen(**role)) {
            let length = if let Role::Numbers(numbers) = role { extent_of(numbers) } else { FAR };
            spans.extend(self.spans(operand, length));
        }
        Footprint::untyped(spans)
    }

    /// All that the operands lead to.
    fn reachable(&self) -> Footprint {
        Footprint::of_objects(self.graph.reachable_from(self.site, &self.inst().args))
    }

    /// All that code without a body can reach.
    fn everything(&self) -> Footprint {
        let Effects { program, graph, site } = *self;
        let globals = program.globals.iter().filter(|(_, global)| !global.constant);
        let mut roots: Vec<Object> = globals.map(|(id, _)| graph.global(id)).collect();
        roots.extend(self.inst().args.iter().flat_map(|&arg| graph.target_objects(site.with(arg))));
        // An OpenMP task finds its data through memory that the OpenMP library keeps.
        if let Some(Behaviour::Unknown { why: Opacity::Threads, .. }) = self.inst().op.behaviour() {
            roots.extend(graph.objects.keys().filter(|&object| graph.objects[object].escaped));
        }
        roots.push(Object::UNKNOWN);
        Footprint::of_objects(graph.reachable(roots))
    }
}

fn is_written(role: Role) -> bool {
    match role {
        Role::Input => false,
        Role::Output => true,
        Role::Numbers(numbers) => numbers.writes,
    }
}
