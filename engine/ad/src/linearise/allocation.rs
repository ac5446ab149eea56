//! Allocates and frees shadows along with their primals, where the plan of `storage` puts them.
//!
//! Invariant: each shadow that the request makes starts as zeros. In reverse mode it lasts until the request
//! ends, unless it is a temporary's.

use super::storage::lasts_for_the_request;
use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::{Object, Origin};
use crate::diagnose::refusal::Reason;
use crate::ir::external::Release;
use crate::ir::{
    GlobalId, IntegerOp, Linear, MemoryEffects, Op, Operands, POINTER_BYTES, Predicate, Program, Routine,
    Run, TAPE_ALIGN, Type, Value,
};

/// Larger shadows of the root's variables and of globals go on the tape, to spare the stack.
const LARGEST_ON_STACK: u64 = 1 << 14;
const MALLOC_ALIGN: u64 = 16;

impl Lineariser<'_> {
    /// A zeroed shadow on the tape.
    pub(super) fn push_shadow(&mut self, size: Value) -> Value {
        let align = self.builder.word(TAPE_ALIGN);
        let shadow = self.builder.push_aligned(size, align, 0);
        self.zeroed_shadow(shadow, size)
    }

    fn zeroed_shadow(&mut self, allocation: Value, size: Value) -> Value {
        self.builder.touching(allocation, MemoryEffects::SHADOW);
        self.builder.fill_with_zeros(allocation, size);
        allocation
    }

    /// A zeroed shadow of `count` elements, made by the root, which lasts for both sweeps.
    fn root_shadow(&mut self, element: &Type, count: u64) -> Value {
        let request = self.analysis.request;
        let bytes = count * element.stride();
        let size = self.builder.word(bytes);
        if bytes * u64::from(request.width) > LARGEST_ON_STACK || !request.can_keep_data_in_root_frame() {
            return self.push_shadow(size);
        }
        let count = self.builder.word(count);
        let shadow =
            self.builder.emit(Op::Alloca { element: element.clone(), align: 16 }, Type::POINTER, &[count]);
        self.zeroed_shadow(shadow, size)
    }

    fn allocated_by(&self, value: Value) -> Option<Object> {
        self.analysis.graph.allocated_at(self.site(value))
    }

    /// The object that the instruction allocates, if that is direct.
    pub(super) fn direct_allocation(&self, value: Value) -> Option<Object> {
        self.allocated_by(value).filter(|&object| self.analysis.is_direct(object))
    }

    pub(super) fn allocates_tagged(&self, value: Value) -> bool {
        self.allocated_by(value).is_some_and(|object| self.analysis.classes.is_tagged(object))
    }

    pub(super) fn allocate_on_stack(&mut self, alloca: Value, element: &Type, align: u32) {
        let args = &self.primal()[alloca].args;
        let count = self.builder.bits(args[0], Type::WORD);
        let size = self.builder.integer_by(IntegerOp::Mul, count, element.stride());
        let is_on_tape =
            self.allocated_by(alloca).is_some_and(|object| self.storage.on_tape.contains(object));
        if let Some(object) = self.temporary_at(alloca) {
            let align = self.builder.word(align.into());
            return self.allocate_temporary(alloca, object, size, align);
        }
        if is_on_tape {
            let align = self.builder.word(align.into());
            let block = self.builder.push_aligned(size, align, 0);
            self.builder.redefine(alloca, block);
        } else {
            self.builder.place(alloca);
        }
        if self.allocates_tagged(alloca) {
            self.clear_tags(alloca, size);
        }

        let Some(object) = self.direct_allocation(alloca) else { return };
        let shadow = if is_on_tape {
            self.push_shadow(size)
        } else if lasts_for_the_request(self.analysis, self.site(alloca)) {
            self.root_shadow(element, self.primal().int_constant(args[0]).unwrap_or(1) as u64)
        } else {
            let shadow = self.builder.repeat(alloca, args);
            self.zeroed_shadow(shadow, size)
        };
        self.shadows[alloca] = Some(shadow);
        self.clear_after_reverse_sweep(object, shadow, size);
    }

    /// `factors` and `align` are the indices of the arguments that give the block's size and alignment.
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
        let size = self.product(&factors).expect("an allocator is told a size");
        if self.allocated_by(call).is_some_and(|object| self.storage.kept_by_loops.contains(object)) {
            return self.allocate_kept(call, size, zeroed);
        }
        let Some(object) = self.direct_allocation(call) else {
            self.builder.place(call);
            if self.allocates_tagged(call) {
                self.allocate_tagged(call, size);
            }
            return;
        };
        let shadow = if self.storage.on_tape.contains(object) {
            let align = align.map_or_else(|| self.builder.word(MALLOC_ALIGN), |index| args[index as usize]);
            if self.storage.temporaries.contains(object) {
                self.allocate_temporary(call, object, size, align);
                if zeroed {
                    self.builder.fill_with_zeros(call, size);
                }
                return;
            }
            let primal = self.builder.push_aligned(size, align, 0);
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
        self.clear_after_reverse_sweep(object, shadow, size);
    }

    fn temporary_at(&self, value: Value) -> Option<Object> {
        self.allocated_by(value).filter(|&object| self.storage.temporaries.contains(object))
    }

    fn allocate_temporary(&mut self, value: Value, object: Object, size: Value, align: Value) {
        let (routine, shadow_align) = (Routine::Temporary(object.as_u32()), self.builder.word(TAPE_ALIGN));
        let primal = self.builder.call_routine(routine, &[size, align]);
        self.builder.redefine(value, primal);
        let shadow = self.builder.call_routine(routine, &[size, shadow_align]);
        self.shadows[value] = Some(self.builder.touching(shadow, MemoryEffects::SHADOW));
    }

    fn release(&mut self, block: Value) {
        for block in [block, self.shadow(block)] {
            self.builder.call_routine(Routine::Release, &[block]);
        }
    }

    /// At the function's return.
    pub(super) fn release_variables(&mut self) {
        let primal = self.primal();
        for value in primal.instructions().filter(|&value| matches!(primal[value].op, Op::Alloca { .. })) {
            if self.temporary_at(value).is_some() {
                self.release(value);
            }
        }
    }

    /// The product of some integers, if there are any.
    pub(super) fn product(&mut self, factors: &[Value]) -> Option<Value> {
        factors
            .iter()
            .copied()
            .reduce(|product, factor| self.builder.integer(IntegerOp::Mul, product, factor))
    }

    /// A second reverse sweep over the same tape must find the shadow zero again. The transpose of a `Clear`
    /// is a `Clear`, so this one runs when the allocation is reversed. A shadow that the caller can see is
    /// left alone.
    pub(super) fn clear_after_reverse_sweep(&mut self, object: Object, shadow: Value, size: Value) {
        let data = &self.analysis.graph.objects[object];
        let is_callers = data.duplicated_by.is_some() || (data.exposed && data.is_internal());
        if self.analysis.request.may_reverse_twice() && !is_callers {
            self.linear(Linear::Clear(Run::EVERY_BYTE), Type::Void, &[shadow, size]);
        }
    }

    pub(super) fn free(&mut self, call: Value, release: Release) {
        let (analysis, inst) = (self.analysis, &self.primal()[call]);
        let block = inst.args[0];
        let is_on_tape = |object: Object| {
            self.storage.on_tape.contains(object)
                && matches!(analysis.graph.objects[object].origin, Origin::Heap(_))
        };
        if analysis.graph.target_objects(self.site(block)).any(is_on_tape) {
            // An inner derivative goes on reading a block whose release it has deferred.
            let mut objects = analysis.graph.target_objects(self.site(block));
            if release == Release::Now && objects.all(|object| self.storage.temporaries.contains(object)) {
                self.release(block);
            }
            return;
        }
        if release == Release::Now && analysis.frees_kept(self.site(call)) {
            return self.free_kept(call);
        }
        if analysis.is_tagged(inst.effects.writes) {
            self.free_tagged(call, release);
            return;
        }
        // The reverse sweep may read such a block too.
        let must_wait = analysis.is_reverse() && release == Release::Deferred;
        if !analysis.has_shadow(self.site(block)) && !must_wait {
            self.builder.place(call);
            return;
        }
        let shadow = self.shadow_to_free(block);
        if analysis.is_reverse() {
            self.builder.defer(call, block);
            self.builder.defer(call, shadow);
        } else {
            self.builder.place(call);
            let mut args = inst.args.clone();
            args[0] = shadow;
            self.builder.repeat(call, &args);
        }
    }

    /// The shadow of a block, or null if it has none or if that must stay.
    pub(super) fn shadow_to_free(&mut self, block: Value) -> Value {
        let graph = self.analysis.graph;
        let shadow = self.shadow(block);
        let condition = self.shadow_condition(block);
        let mut shadow = self.builder.zero_unless(condition, shadow);
        if !self.analysis.is_reverse() {
            return shadow;
        }
        // The caller still needs the shadow of an argument, because the gradient arrives there. Only the root
        // can tell whether the block is that argument. Any other function assumes so.
        for object in graph.target_objects(self.site(block)) {
            let Origin::Argument(index) = graph.objects[object].origin else { continue };
            let kept =
                if self.id == Program::root() { self.shadow(Value::from_u32(index as u32)) } else { shadow };
            let can_free = self.builder.compare(Predicate::NotEqual, shadow, kept);
            shadow = self.builder.zero_unless(Some(can_free), shadow);
        }
        shadow
    }

    /// The allocator may have been more generous to a block than to its shadow, so the usable size is the
    /// lesser one.
    pub(super) fn block_size(&mut self, call: Value) {
        let args = &self.primal()[call].args;
        let [own, shadow] =
            [args[0], self.shadow(args[0])].map(|block| self.builder.repeat(call, &[block, args[1]]));
        let least = self.builder.least(own, shadow);
        self.builder.redefine(call, least);
    }

    /// Makes the table through which all functions find the shadows of globals. Those belong to the request,
    /// so threads and later requests do not share them.
    pub(super) fn allocate_global_shadows(&mut self) -> Outcome {
        let Analysis { program, request, graph, classes, .. } = self.analysis;
        let needs_entry = |&id: &GlobalId| {
            let object = graph.global(id);
            if classes.is_tagged(object) {
                return graph.objects[object].duplicated_by.is_some();
            }
            self.analysis.is_direct(object) && self.analysis.threads().with_shadow_variable(object).is_none()
        };
        let shadowed: Vec<GlobalId> = program.globals.keys().filter(needs_entry).collect();
        let Some(last) = shadowed.last() else { return Ok(()) };
        let count = u64::from((last.as_u32() + 1) * request.width);
        let table = if request.can_keep_data_in_root_frame() {
            let (element, one) = (Type::Array(count, Type::POINTER.into()), self.builder.word(1));
            self.builder.emit(Op::Alloca { element, align: 8 }, Type::POINTER, &[one])
        } else {
            let size = self.builder.word(count * POINTER_BYTES);
            self.builder.push(size)
        };
        for id in shadowed {
            let (global, object) = (&program.globals[id], graph.global(id));
            let shadow = match graph.objects[object].duplicated_by {
                Some(by) => {
                    self.shadows[Value::from_u32(by.parameter as u32)].expect("the parameter is duplicated")
                }
                None if global.ty.size() == 0 => return Err(Reason::GlobalWithoutSize(global.name.clone())),
                None => self.root_shadow(&global.ty, 1),
            };
            let size = self.builder.word(global.ty.size());
            self.clear_after_reverse_sweep(object, shadow, size);
            let index = self.index_of_global(id);
            let entry = self.builder.index(table, index, POINTER_BYTES as i64);
            self.builder.store(shadow, entry, 8, None);
        }
        self.builder.call_routine(Routine::SetGlobalShadows, &[table]);
        Ok(())
    }
}
