//! The LLVM instructions for each of the engine's operations.

use super::Lowerer;
use crate::binding::{IntPredicate as Int, Opcode, RealPredicate as Real, Type, Value};
use crate::prepare::jumps::FINISH_JUMP;
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::{self, Address, Cast, FunctionId, Inst, IntegerOp, Op, Predicate};

impl Lowerer<'_> {
    /// Returns nothing for an instruction that only informs the engine.
    pub(super) fn instruction(&mut self, value: ir::Value, is_in_entry: bool) -> Option<Value> {
        let (inst, ty) = (&self.source[value], self.ty(value));
        let origin = inst.source.origin.map(|handle| self.handles.value(handle));
        match inst.op {
            Op::Phi(_) => return Some(self.builder.phi(ty)),
            Op::Repeats(_) => return None,
            // A call that the engine has replaced cannot throw.
            Op::Threw => return Some(self.outcomes.get(&inst.args[0]).map_or(ty.zero(), |it| it.threw)),
            Op::Caught => return Some(self.outcomes.get(&inst.args[0]).map_or(ty.zero(), |it| it.exception)),
            _ => {}
        }
        let args: Vec<Value> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        Some(match (&inst.op, origin) {
            (Op::Alloca { element, align }, _) => {
                let builder =
                    if is_in_entry && args[0].is_constant() { &self.prologue } else { &self.builder };
                let alloca = builder.alloca(self.handles.lower_type(element));
                alloca.set_operand(0, args[0]);
                alloca.set_align(*align);
                alloca
            }
            (Op::Call(callee), _) => self.call(value, *callee, origin, args),
            // An `atomicrmw` takes its address first.
            (Op::Store(ir::Access { adds: true, .. }), Some(origin)) => {
                self.clone_back(value, origin, &[args[1], args[0]])
            }
            // The engine chooses null where nothing is to be freed, which not every deallocator takes.
            (op, Some(origin))
                if op.frees()
                    && self.source[inst.args[0]].op == Op::Select
                    && origin.is(Opcode::LLVMCall)
                    && ty.is_void() =>
            {
                self.free_unless_null(value, origin, &args)
            }
            (Op::External(external), Some(origin))
                if external.name.strip_prefix(PREFIX) == Some(FINISH_JUMP) =>
            {
                self.abandon_context();
                self.clone_back(value, origin, &args)
            }
            (_, Some(origin)) => self.clone_back(value, origin, &args),
            (_, None) => self.generate(inst, ty, &args),
        })
    }

    fn call(
        &mut self,
        value: ir::Value,
        id: FunctionId,
        origin: Option<Value>,
        mut args: Vec<Value>,
    ) -> Value {
        let (signature, callee) = (&self.program.functions[id].signature, self.target.functions[id]);
        if let Some(team) = signature.team {
            return self.fork(id, team, &args);
        }
        if signature.context.is_passed() {
            args.extend(self.context);
        }
        match origin {
            Some(origin) if origin.is(Opcode::LLVMInvoke) => {
                self.catching(value, origin, |builder, returned, pad| {
                    builder.invoke(callee, &args, returned, pad)
                })
            }
            _ => self.builder.call(callee, &args),
        }
    }

    fn free_unless_null(&mut self, value: ir::Value, origin: Value, args: &[Value]) -> Value {
        let (exists, after) = (self.function.add_block(), self.function.add_block());
        let is_null = self.builder.compare_ints(Int::LLVMIntEQ, args[0], args[0].ty().zero());
        self.builder.branch(is_null, after, exists);
        self.builder.move_to(exists);
        let call = self.clone_back(value, origin, args);
        self.builder.jump(after);
        self.builder.move_to(after);
        call
    }

    /// Copies `origin`, with `args` in place of its first operands. An operand after all a call's arguments is its callee.
    fn clone_back(&mut self, value: ir::Value, origin: Value, args: &[Value]) -> Value {
        let copy = origin.copy();
        for (index, &arg) in (0..).zip(args) {
            let is_callee = origin.is_call() && index == origin.argument_count();
            copy.set_operand(if is_callee { origin.operands().count() as u32 - 1 } else { index }, arg);
        }
        self.target.aliases.drop_promises(copy);
        if let Op::Load(_) | Op::Store(_) = self.source[value].op {
            self.target.aliases.mark(copy, self.source[value].effects);
        }
        if origin.is(Opcode::LLVMCall) {
            copy.set_tail_call(false);
        } else if origin.is(Opcode::LLVMInvoke) {
            return self.catching(value, origin, |builder, returned, pad| {
                copy.set_successor(0, returned);
                copy.set_successor(1, pad);
                builder.insert(copy)
            });
        }
        self.builder.insert(copy)
    }

    /// Emits an instruction that the engine has made.
    fn generate(&self, inst: &Inst, ty: Type, args: &[Value]) -> Value {
        let (builder, module) = (&self.builder, self.handles.module);
        match &inst.op {
            Op::Identity => args[0],
            Op::Math(math) => self.math(inst, *math, args),
            Op::Relaxed(math) => {
                self.elementary(*math, args[0]).unwrap_or_else(|| self.math(inst, *math, args).relaxed())
            }
            Op::Integer(op) => builder.binary(integer_opcode(*op), args[0], args[1]),
            Op::Compare(predicate) => self.compare(*predicate, args[0], args[1]),
            Op::Cast(Cast::Bits) => self.reinterpret(args[0], &self.source[inst.args[0]].ty, &inst.ty),
            Op::Cast(Cast::SignExtend) => builder.int_cast(args[0], ty, true),
            Op::Cast(Cast::Float) => builder.float_cast(args[0], ty),
            Op::Cast(Cast::IntToFloat) => builder.cast(Opcode::LLVMSIToFP, args[0], ty),
            Op::Select => builder.select(args[0], args[1], args[2]),
            Op::Address(address) => self.address(address, args),
            Op::Extract(path) => {
                path.iter().fold(args[0], |aggregate, &index| builder.extract(aggregate, index))
            }
            Op::ExtractLane => builder.extract_lane(args[0], args[1]),
            Op::InsertLane => builder.insert_lane(args[0], args[1], args[2]),
            Op::Load(access) => self.access(inst, access.align, || builder.load(ty, args[0])),
            Op::Store(access) => self.access(inst, access.align, || builder.store(args[0], args[1])),
            Op::Copy(_) | Op::Fill if self.target.has_gpu_memory => {
                let routine = self.runtime.routine(if inst.op == Op::Fill { "gpu_fill" } else { "gpu_copy" });
                builder.call(routine, &[args[0], args[1], builder.int_cast(args[2], module.int(64), false)])
            }
            Op::Copy(_) => builder.copy(args[0], 1, args[1], 1, args[2]),
            Op::Fill => builder.fill(args[0], args[1], args[2], 1),
            Op::Result(index) => match self.source[inst.args[0]].op {
                Op::Call(callee) if self.program.functions[callee].signature.results.len() > 1 => {
                    builder.extract(args[0], *index)
                }
                _ => args[0],
            },
            Op::Runtime(routine) => self.routine(inst, *routine, args),
            other => unreachable!("the engine does not make {other:?}"),
        }
    }

    fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        let (real, int) = match predicate {
            Predicate::Equal => (Real::LLVMRealOEQ, Int::LLVMIntEQ),
            Predicate::NotEqual => (Real::LLVMRealUNE, Int::LLVMIntNE),
            Predicate::Less => (Real::LLVMRealOLT, Int::LLVMIntULT),
            _ => unreachable!("a comparison by {predicate:?} is cloned"),
        };
        if left.ty().scalar().is_float() {
            self.builder.compare_floats(real, left, right)
        } else {
            self.builder.compare_ints(int, left, right)
        }
    }

    fn address(&self, address: &Address, args: &[Value]) -> Value {
        let (builder, module) = (&self.builder, self.handles.module);
        let mut pointer = args[0];
        if address.offset != 0 {
            pointer = builder.index(module.int(8), pointer, module.word(address.offset as u64));
        }
        for term in &address.terms {
            let mut index = args[term.operand as usize];
            if term.scale < 0 {
                index = builder.binary(Opcode::LLVMSub, index.ty().zero(), index);
            }
            pointer = builder.index(module.int(8).array(term.scale.unsigned_abs()), pointer, index);
        }
        pointer
    }

    /// Emits a load or a store, with its alignment and its alias scopes.
    fn access(&self, inst: &Inst, align: u32, emit: impl Fn() -> Value) -> Value {
        self.under_condition(inst, || {
            let access = emit();
            access.set_align(align);
            self.target.aliases.mark(access, inst.effects);
            access
        })
    }

    /// Emits an access behind a branch if the instruction has a condition. The result is zero where that fails.
    pub(super) fn under_condition(&self, inst: &Inst, emit: impl Fn() -> Value) -> Value {
        let Some(condition) = inst.condition() else { return emit() };
        let condition = self.values[condition].expect("the operands have been lowered");
        let (builder, before) = (&self.builder, self.builder.block());
        let (yes, after) = (self.function.add_block(), self.function.add_block());
        builder.branch(condition, yes, after);
        builder.move_to(yes);
        let access = emit();
        builder.jump(after);
        builder.move_to(after);
        if access.ty().is_void() {
            access
        } else {
            builder.merge([(yes, access), (before, access.ty().zero())])
        }
    }

    /// Keeps the low bytes, and fills with zeros. It goes through integers, which can be cut and extended.
    fn reinterpret(&self, value: Value, from: &ir::Type, to: &ir::Type) -> Value {
        let (builder, module) = (&self.builder, self.handles.module);
        if from.is_pointer() && to.is_pointer() {
            return builder.convert(value, self.handles.lower_type(to), false);
        }
        let as_int = |ty: &ir::Type| {
            module.int(if let ir::Type::Int(bits) = ty { *bits } else { 8 * ty.size() as u32 })
        };
        let lanes_as_ints = |ty: &ir::Type| self.handles.lower_type(&ty.with_element(ir::Type::WORD));
        let value = if from.element().is_pointer() {
            builder.cast(Opcode::LLVMPtrToInt, value, lanes_as_ints(from))
        } else {
            value
        };
        let bits =
            builder.int_cast(builder.cast(Opcode::LLVMBitCast, value, as_int(from)), as_int(to), false);
        if to.element().is_pointer() {
            builder.cast(
                Opcode::LLVMIntToPtr,
                builder.cast(Opcode::LLVMBitCast, bits, lanes_as_ints(to)),
                self.handles.lower_type(to),
            )
        } else {
            builder.cast(Opcode::LLVMBitCast, bits, self.handles.lower_type(to))
        }
    }
}

fn integer_opcode(op: IntegerOp) -> Opcode {
    match op {
        IntegerOp::Add => Opcode::LLVMAdd,
        IntegerOp::Sub => Opcode::LLVMSub,
        IntegerOp::Mul => Opcode::LLVMMul,
        IntegerOp::And => Opcode::LLVMAnd,
        IntegerOp::Or => Opcode::LLVMOr,
        IntegerOp::Xor => Opcode::LLVMXor,
        IntegerOp::ShiftLeft => Opcode::LLVMShl,
        IntegerOp::ShiftRight => Opcode::LLVMLShr,
        IntegerOp::ShiftRightSigned => Opcode::LLVMAShr,
        IntegerOp::Divide => Opcode::LLVMSDiv,
        IntegerOp::Remainder => Opcode::LLVMSRem,
    }
}
