//! Where shadows live, and for how long.
//!
//! In reverse mode a shadow must last until its allocation is reversed. Memory that never leaves
//! the request therefore moves to the tape together with its shadow, and is not freed at all. Other
//! blocks stay on the heap, and their deallocation waits for the end of the request.

use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::{Duplication, Object, Origin};
use crate::diagnose::refusal::Reason;
use crate::ir::external::Release;
use crate::ir::external::{ATOMIC_EXCHANGE, Behaviour};
use crate::ir::{
    IntegerOp, Linear, MemoryEffects, Op, Operands, POINTER_BYTES, Predicate, Program, Routine, Run, Site,
    Type, Value,
};
use cranelift_entity::EntitySet;

/// Larger shadows of the root's variables and of globals go on the tape, to spare the stack.
const LARGEST_ON_STACK: u64 = 1 << 14;
const MALLOC_ALIGN: u64 = 16;

#[derive(Default)]
pub(super) struct Storage {
    on_tape: EntitySet<Object>,
    pub transient: EntitySet<Object>,
    /// Integer arithmetic on tags may change the sign or the exponent of a float.
    pub alters_bits: bool,
    /// The request writes tagged memory of the caller's, whose shadow must learn what type that has.
    pub has_tagged_outputs: bool,
}

impl Storage {
    pub fn plan(analysis: &Analysis) -> Storage {
        let Analysis { program, graph, regions, classes, .. } = analysis;
        let mut storage = Storage::default();
        let (mut is_locked, mut reread) = (false, EntitySet::new());
        for (site, inst) in program.instructions() {
            storage.alters_bits |= matches!(inst.op, Op::Integer(_)) && classes.has_tags(site);
            let is_output = |object: Object| {
                let data = &graph.objects[object];
                classes.is_tagged(object) && data.duplicated_by.is_some() && data.only_floats().is_none()
            };
            storage.has_tagged_outputs |= regions.objects(inst.effects.writes).any(is_output);
            reread.extend(regions.objects(regions.reread_by(site)));
            is_locked |= analysis.may_release_lock(site);
        }
        if !analysis.is_reverse() {
            return storage;
        }
        for (object, data) in &graph.objects {
            // The caller may do anything with its memory between the two halves of a split request, and so may
            // another thread once a lock has been released.
            let is_read_only = matches!(data.origin, Origin::Global(id) if program.globals[id].constant);
            let is_own_copy = matches!(data.origin, Origin::Argument(index) if analysis.request.parameters[index].is_by_value);
            if (analysis.request.is_split || (is_locked && !is_own_copy)) && data.exposed && !is_read_only {
                storage.transient.insert(object);
            }
            let is_direct = analysis.is_direct(object);
            match data.origin {
                Origin::Heap(site)
                    if matches!(program[site].op.behaviour(), Some(Behaviour::Tape { .. })) =>
                {
                    storage.transient.extend((!is_direct).then_some(object));
                }
                Origin::Stack(site) if lasts_for_the_request(analysis, site) => {}
                Origin::Stack(_) if is_direct || reread.contains(object) => {
                    _ = storage.on_tape.insert(object)
                }
                Origin::Stack(_) => _ = storage.transient.insert(object),
                Origin::Heap(_) if is_direct && !data.exposed && !analysis.request.has_gpu_memory => {
                    storage.on_tape.insert(object);
                }
                // The runtime destroys an exception, with all that it owns.
                Origin::Thrown => storage.transient.extend(graph.reachable([object])),
                _ => {}
            }
        }
        let mut frees: Vec<Vec<Object>> = Vec::new();
        for (site, inst) in program.instructions() {
            let blocks = || graph.target_objects(site.with(inst.args[0]));
            match inst.op.behaviour() {
                Some(Behaviour::Free(_)) => frees.push(blocks().collect()),
                Some(Behaviour::BlockSize) => frees.push(blocks().chain([Object::UNKNOWN]).collect()),
                _ => {}
            }
        }
        // A `free` is dropped or kept as a whole, so all that it may free must agree.
        let is_heap = |object: &&Object| !matches!(graph.objects[**object].origin, Origin::Stack(_));
        while let Some(mixed) = frees.iter().find(|blocks| {
            [true, false].iter().all(|&taped| {
                blocks.iter().filter(is_heap).any(|&block| storage.on_tape.contains(block) == taped)
            })
        }) {
            mixed.iter().filter(is_heap).for_each(|&block| _ = storage.on_tape.remove(block));
        }
        storage
    }
}

impl Analysis<'_> {
    /// Whether the instruction may let in a thread that is none of the request's own.
    fn may_release_lock(&self, site: Site) -> bool {
        let Op::External(external) = &self.program[site].op else { return false };
        let is_of_team = self.teams.run(site.function)
            && !self.request.is_in_team
            && !external.name.starts_with("pthread_");
        match external.behaviour {
            Behaviour::Lock { .. } => !is_of_team,
            _ => external.name == ATOMIC_EXCHANGE && self.request.kernel.is_none(),
        }
    }
}

/// Whether a stack allocation is a fixed part of the root's frame.
fn lasts_for_the_request(analysis: &Analysis, site: Site) -> bool {
    let (program, function) = (analysis.program, &analysis.program.functions[site.function]);
    site.function == Program::root()
        && !analysis.request.is_split
        && function.is_constant(program[site].args[0])
        && function.blocks[function.entry].insts.contains(&site.value)
}

impl Lineariser<'_> {
    pub(super) fn push(&mut self, size: Value, align: Value) -> Value {
        let builder = &mut self.builder;
        if builder.function.int_constant(align).is_some_and(|align| align <= 8) {
            let total = builder.tape_size(size, 1);
            return builder.push(total);
        }
        let padded = builder.integer(IntegerOp::Add, size, align);
        let total = builder.tape_size(padded, 0);
        let start = builder.push(total);
        let (address, zero) = (builder.bits(start, Type::WORD), builder.word(0));
        let (negated, mask) =
            (builder.integer(IntegerOp::Sub, zero, address), builder.integer_by(IntegerOp::Sub, align, 1));
        let gap = builder.integer(IntegerOp::And, negated, mask);
        builder.index(start, gap, 1)
    }

    pub(super) fn push_shadow(&mut self, size: Value) -> Value {
        let align = self.builder.word(8);
        let shadow = self.push(size, align);
        self.zeroed_shadow(shadow, size)
    }

    fn zeroed_shadow(&mut self, allocation: Value, size: Value) -> Value {
        self.builder.touching(allocation, MemoryEffects::SHADOW);
        self.builder.fill_with_zeros(allocation, size);
        allocation
    }

    /// A zeroed shadow that lasts as long as the root's frame.
    fn root_shadow(&mut self, ty: &Type, count: u64) -> Value {
        let size = self.builder.word(count * ty.stride());
        if count * ty.stride() * u64::from(self.analysis.request.width) > LARGEST_ON_STACK
            || self.analysis.request.is_split
        {
            return self.push_shadow(size);
        }
        let count = self.builder.word(count);
        let shadow =
            self.builder.emit(Op::Alloca { element: ty.clone(), align: 16 }, Type::POINTER, &[count]);
        self.zeroed_shadow(shadow, size)
    }

    pub(super) fn shadowed_allocation(&self, value: Value) -> Option<Object> {
        self.analysis.graph.allocated_at(self.site(value)).filter(|&object| self.analysis.is_direct(object))
    }

    pub(super) fn allocates_tagged(&self, value: Value) -> bool {
        let object = self.analysis.graph.allocated_at(self.site(value));
        object.is_some_and(|object| self.analysis.classes.is_tagged(object))
    }

    pub(super) fn allocate_on_stack(&mut self, alloca: Value) {
        let inst = &self.primal()[alloca];
        let Op::Alloca { element, align } = &inst.op else { unreachable!("it allocates on the stack") };
        let count = self.builder.bits(inst.args[0], Type::WORD);
        let size = self.builder.integer_by(IntegerOp::Mul, count, element.stride());
        let Some(object) = self.shadowed_allocation(alloca) else {
            let object = self.analysis.graph.allocated_at(self.site(alloca));
            if object.is_some_and(|object| self.storage.on_tape.contains(object)) {
                let align = self.builder.word((*align).into());
                let block = self.push(size, align);
                self.builder.redefine(alloca, block);
            } else {
                self.builder.place(alloca);
            }
            if self.allocates_tagged(alloca) {
                self.clear_tags(alloca, size);
            }
            return;
        };
        let shadow = if self.storage.on_tape.contains(object) {
            let align = self.builder.word((*align).into());
            let primal = self.push(size, align);
            self.builder.redefine(alloca, primal);
            self.push_shadow(size)
        } else if lasts_for_the_request(self.analysis, self.site(alloca)) {
            self.builder.place(alloca);
            self.root_shadow(element, self.primal().int_constant(inst.args[0]).unwrap_or(1) as u64)
        } else {
            self.builder.place(alloca);
            let shadow = self.builder.repeat(alloca, &inst.args);
            self.zeroed_shadow(shadow, size)
        };
        self.shadows[alloca] = Some(shadow);
        self.keep_clear(object, shadow, size);
    }

    pub(super) fn allocate_on_heap(
        &mut self,
        call: Value,
        factors: &[u32],
        align: Option<u32>,
        zeroed: bool,
    ) {
        let args = &self.primal()[call].args;
        let factors: Operands =
            factors.iter().map(|&index| self.builder.bits(args[index as usize], Type::WORD)).collect();
        let size =
            factors.into_iter().reduce(|a, b| self.builder.integer(IntegerOp::Mul, a, b)).expect("a size");
        let Some(object) = self.shadowed_allocation(call) else {
            self.builder.place(call);
            if self.allocates_tagged(call) {
                self.allocate_tagged(call, size);
            }
            return;
        };
        let shadow = if self.storage.on_tape.contains(object) {
            let align = align.map_or_else(|| self.builder.word(MALLOC_ALIGN), |index| args[index as usize]);
            let primal = self.push(size, align);
            self.builder.redefine(call, primal);
            if zeroed {
                self.builder.fill_with_zeros(primal, size);
            }
            self.push_shadow(size)
        } else {
            self.builder.place(call);
            let shadow = self.builder.repeat(call, args);
            self.builder.touching(shadow, MemoryEffects::SHADOW);
            if !zeroed {
                let failed = self.builder.is_zero(shadow);
                let succeeded = self.builder.not(failed);
                let size = self.builder.zero_unless(Some(succeeded), size);
                self.builder.fill_with_zeros(shadow, size);
            }
            shadow
        };
        self.shadows[call] = Some(shadow);
        self.keep_clear(object, shadow, size);
    }

    /// The next reverse sweep over the same tape must find the shadow zero again.
    pub(super) fn keep_clear(&mut self, object: Object, shadow: Value, size: Value) {
        let data = &self.analysis.graph.objects[object];
        if self.analysis.request.is_split
            && data.duplicated_by.is_none()
            && !(data.exposed && data.is_internal())
        {
            self.linear(Linear::Clear(Run::EVERY_BYTE), Type::Void, &[shadow, size]);
        }
    }

    pub(super) fn free(&mut self, call: Value) {
        let (analysis, inst) = (self.analysis, &self.primal()[call]);
        let block = inst.args[0];
        let blocks = || analysis.graph.target_objects(self.site(block));
        if blocks().any(|object| {
            self.storage.on_tape.contains(object)
                && matches!(analysis.graph.objects[object].origin, Origin::Heap(_))
        }) {
            return;
        }
        // An inner derivative goes on reading what it has put off freeing.
        let is_deferred = inst.op.behaviour() == Some(&Behaviour::Free(Release::Deferred));
        let is_put_off = analysis.is_reverse() && is_deferred;
        if analysis.is_tagged(inst.effects.writes) {
            return self.free_tagged(call, is_deferred);
        } else if !analysis.has_shadow(self.site(block)) && !is_put_off {
            self.builder.place(call);
            return;
        }
        // The caller still needs the shadow of an argument, because the gradient arrives there.
        let argument = |object| match analysis.graph.objects[object].origin {
            Origin::Argument(index) if analysis.is_reverse() => Some(Value::from_u32(index as u32)),
            _ => None,
        };
        let kept: Vec<Value> = blocks().filter_map(argument).collect();
        let (shadow, condition) = (self.shadow(block), self.shadow_condition(block));
        let mut shadow = self.builder.zero_unless(condition, shadow);
        for argument in kept {
            let kept = if self.id == Program::root() { self.shadow(argument) } else { shadow };
            let is_ours = self.builder.compare(Predicate::NotEqual, shadow, kept);
            shadow = self.builder.zero_unless(Some(is_ours), shadow);
        }
        if analysis.is_reverse() {
            self.builder.defer(call, block);
            self.builder.defer(call, shadow);
        } else {
            self.builder.place(call);
            let args: Operands = [shadow].into_iter().chain(inst.args[1..].iter().copied()).collect();
            self.builder.repeat(call, &args);
        }
    }

    /// The allocator may have been more generous to a block than to its shadow.
    pub(super) fn block_size(&mut self, call: Value) {
        let args = &self.primal()[call].args;
        let [own, shadow] =
            [args[0], self.shadow(args[0])].map(|block| self.builder.repeat(call, &[block, args[1]]));
        let least = self.builder.least(own, shadow);
        self.builder.redefine(call, least);
    }

    /// Shadows of globals belong to the request, so threads and later requests do not share them.
    pub(super) fn allocate_global_shadows(&mut self) -> Outcome {
        let Analysis { program, request, graph, classes, .. } = self.analysis;
        let shadowed: Vec<_> = program
            .globals
            .iter()
            .filter(|(id, _)| {
                let object = graph.global(*id);
                let is_given = classes.is_tagged(object) && graph.objects[object].duplicated_by.is_some();
                is_given
                    || (self.analysis.is_direct(object)
                        && self.analysis.threads().with_shadow_variable(object).is_none())
            })
            .collect();
        let Some((last, _)) = shadowed.last() else { return Ok(()) };
        let count = u64::from((last.as_u32() + 1) * request.width);
        let table = if request.is_split {
            let size = self.builder.word(count * POINTER_BYTES);
            self.builder.push(size)
        } else {
            let (element, one) = (Type::Array(count, Type::POINTER.into()), self.builder.word(1));
            self.builder.emit(Op::Alloca { element, align: 8 }, Type::POINTER, &[one])
        };
        for (id, global) in shadowed {
            let shadow = match graph.objects[graph.global(id)].duplicated_by {
                Some(Duplication { parameter, .. }) => {
                    self.shadows[Value::from_u32(parameter as u32)].expect("it is duplicated")
                }
                None if global.ty.size() == 0 => return Err(Reason::GlobalWithoutSize(global.name.clone())),
                None => self.root_shadow(&global.ty, 1),
            };
            let size = self.builder.word(global.ty.size());
            self.keep_clear(graph.global(id), shadow, size);
            let place = self.place_of_global(id);
            let slot = self.builder.index(table, place, POINTER_BYTES as i64);
            self.builder.store(shadow, slot, 8, None);
        }
        self.builder.call_routine(Routine::SetGlobalShadows, &[table]);
        Ok(())
    }
}
