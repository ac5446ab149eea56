//! The LLVM instructions for each of the engine's operations.

use super::*;
use crate::binding::{IntPredicate as Int, RealPredicate as Real};
use crate::prepare::jumps::FINISH_JUMP;
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::{Cast, Inst, IntegerOp, Predicate, Routine};

impl Lowerer<'_> {
    pub(super) fn instruction(&mut self, value: ir::Value, is_in_entry: bool) -> Option<Value> {
        let (inst, ty) = (&self.source[value], self.ty(value));
        let origin = inst.source.origin.map(|handle| self.handles.value(handle));
        match inst.op {
            Op::Phi(_) => return Some(self.builder.phi(ty)),
            Op::Repeats(_) => return None,
            // A call that the engine has replaced cannot throw.
            Op::Threw | Op::Caught => {
                let outcome = self.outcomes.get(&inst.args[0]);
                return Some(
                    outcome.map_or(ty.zero(), |outcome| outcome[usize::from(inst.op == Op::Caught)]),
                );
            }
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
            (Op::Call(callee), _) if let Some(team) = self.program.functions[*callee].signature.team => {
                self.fork(*callee, team, &args)
            }
            (Op::Call(callee), _) => {
                let context =
                    self.context.filter(|_| self.program.functions[*callee].signature.context.is_passed());
                let (callee, args) =
                    (self.target.functions[*callee], args.into_iter().chain(context).collect::<Vec<_>>());
                match origin.filter(|origin| origin.is(Opcode::LLVMInvoke)) {
                    Some(origin) => self.catching(value, origin, |builder, returned, pad| {
                        builder.invoke(callee, &args, returned, pad)
                    }),
                    None => self.builder.call(callee, &args),
                }
            }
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
                let [exists, after] = [(); 2].map(|()| self.function.add_block());
                let is_null = self.builder.compare_ints(Int::LLVMIntEQ, args[0], args[0].ty().zero());
                self.builder.branch(is_null, after, exists);
                self.builder.move_to(exists);
                let call = self.clone_back(value, origin, &args);
                self.builder.jump(after);
                self.builder.move_to(after);
                call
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

    fn generate(&self, inst: &Inst, ty: Type, args: &[Value]) -> Value {
        let (builder, module) = (&self.builder, self.handles.module);
        match &inst.op {
            Op::Identity => args[0],
            Op::Math(math) => self.math(inst, *math, args),
            Op::Relaxed(math) => self.math(inst, *math, args).relaxed(),
            Op::Integer(op) => builder.binary(integer_opcode(*op), args[0], args[1]),
            Op::Compare(predicate) => {
                let (real, int) = match predicate {
                    Predicate::Equal => (Real::LLVMRealOEQ, Int::LLVMIntEQ),
                    Predicate::NotEqual => (Real::LLVMRealUNE, Int::LLVMIntNE),
                    Predicate::Less => (Real::LLVMRealOLT, Int::LLVMIntULT),
                    Predicate::Below
                    | Predicate::Above
                    | Predicate::AtMost
                    | Predicate::LessOrGreater
                    | Predicate::Other => {
                        unreachable!("such a comparison is cloned")
                    }
                };
                if args[0].ty().scalar().is_float() {
                    builder.compare_floats(real, args[0], args[1])
                } else {
                    builder.compare_ints(int, args[0], args[1])
                }
            }
            Op::Cast(Cast::Bits) => self.reinterpret(args[0], &self.source[inst.args[0]].ty, &inst.ty),
            Op::Cast(Cast::SignExtend) => builder.int_cast(args[0], ty, true),
            Op::Cast(Cast::Float) => builder.float_cast(args[0], ty),
            Op::Cast(Cast::IntToFloat) => builder.cast(Opcode::LLVMSIToFP, args[0], ty),
            Op::Select => builder.select(args[0], args[1], args[2]),
            Op::Address(address) => {
                let bytes = |count: u64| module.int(8).array(count);
                let start = if address.offset == 0 {
                    args[0]
                } else {
                    builder.index(module.int(8), args[0], module.word(address.offset as u64))
                };
                address.terms.iter().fold(start, |base, term| {
                    let index = args[term.operand as usize];
                    let index = if term.scale < 0 {
                        builder.binary(Opcode::LLVMSub, index.ty().zero(), index)
                    } else {
                        index
                    };
                    builder.index(bytes(term.scale.unsigned_abs()), base, index)
                })
            }
            Op::Extract(path) => {
                path.iter().fold(args[0], |aggregate, &index| builder.extract(aggregate, index))
            }
            Op::ExtractLane => builder.extract_lane(args[0], args[1]),
            Op::InsertLane => builder.insert_lane(args[0], args[1], args[2]),
            Op::Load(access) => self.access(inst, access.align, args.get(1), || builder.load(ty, args[0])),
            Op::Store(access) => {
                self.access(inst, access.align, args.get(2), || builder.store(args[0], args[1]))
            }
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
            Op::Runtime(routine) => self
                .device_routine(inst, *routine, args)
                .or_else(|| self.team_routine(inst, *routine, args))
                .unwrap_or_else(|| self.routine(*routine, args)),
            other => unreachable!("the engine does not make {other:?}"),
        }
    }

    /// Emits a load or a store, behind a branch if it has a condition.
    fn access(&self, inst: &Inst, align: u32, condition: Option<&Value>, emit: impl Fn() -> Value) -> Value {
        self.only_if(condition, || {
            let access = emit();
            access.set_align(align);
            self.target.aliases.mark(access, inst.effects);
            access
        })
    }

    /// Its result is zero where the condition fails.
    pub(super) fn only_if(&self, condition: Option<&Value>, emit: impl Fn() -> Value) -> Value {
        let Some(&condition) = condition else { return emit() };
        let (builder, before) = (&self.builder, self.builder.block());
        let [yes, after] = [(); 2].map(|()| self.function.add_block());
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

    /// Goes through integers, which can be cut and extended.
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

    fn routine(&self, routine: Routine, args: &[Value]) -> Value {
        let mut args = args.to_vec();
        let on_runs =
            |name: &str| (format!("{}{name}", if self.target.has_gpu_memory { "gpu_" } else { "" }), false);
        let (name, takes_context) = match routine {
            Routine::Push | Routine::Scratch => ("push".into(), true),
            Routine::Position => ("passive_position".into(), true),
            Routine::Rewind => ("passive_rewind".into(), true),
            Routine::OpenCheckpoints => ("open_checkpoints".into(), true),
            Routine::BeginStep => ("begin_step".into(), false),
            Routine::Cover => ("cover".into(), true),
            Routine::CoverRuns => ("cover_runs".into(), true),
            Routine::NextAction => ("next_action".into(), false),
            Routine::Pop => ("pop".into(), true),
            // It looks like `free` to an outer derivative, so the block comes first.
            Routine::Defer => {
                args.extend(self.context);
                ("defer".into(), false)
            }
            Routine::SpareShadow => ("spare_shadow".into(), true),
            Routine::Host(function) => return self.builder.call(self.handles.value(function), &args),
            Routine::Hook(function) => {
                return self
                    .builder
                    .call(self.handles.value(function), &[self.context.as_slice(), &args].concat());
            }
            Routine::Retrace => ("retrace".into(), true),
            Routine::Hide => {
                return self.builder.call(
                    self.handles.module.intrinsic("llvm.launder.invariant.group", &[args[0].ty()]),
                    &args,
                );
            }
            Routine::Lane | Routine::IsIntact => unreachable!("each is a constant by now"),
            Routine::Twin
            | Routine::ExpectFlat
            | Routine::LastBarrier
            | Routine::Take
            | Routine::Exchange(_)
            | Routine::Collect(_) => unreachable!("only a GPU has {routine:?}"),
            Routine::Barrier
            | Routine::Accumulate { .. }
            | Routine::Company
            | Routine::ThreadShadow
            | Routine::Ticket
            | Routine::AwaitTurn
            | Routine::Window(_)
            | Routine::FoldShared(_) => unreachable!("{routine:?} is for threads"),
            Routine::Redo => ("redo".into(), true),
            Routine::SetGlobalShadows => ("set_global_shadows".into(), true),
            Routine::GlobalShadow => ("global_shadow".into(), true),
            Routine::FailIf => ("fail_if".into(), false),
            Routine::Note => ("note".into(), true),
            Routine::CopyRuns => on_runs("copy_runs"),
            Routine::ClearRuns => on_runs("clear_runs"),
            Routine::FoldRuns(kind) => on_runs(&format!("fold_runs_{}", kind as u32)),
            Routine::LockAtomics { is_taken } => {
                (if is_taken { "lock_atomics" } else { "unlock_atomics" }.into(), false)
            }
            Routine::KeepBranch => {
                return self.builder.call(self.handles.module.intrinsic("llvm.sideeffect", &[]), &[]);
            }
            Routine::AddTerm => ("add_term".into(), false),
            Routine::ScaleTerms => ("scale_terms".into(), false),
            Routine::NextTerm => ("next_term".into(), false),
            Routine::ReadTerm => ("read_term".into(), false),
            Routine::DropTerms => ("drop_terms".into(), false),
            Routine::Tags(tagging) => return self.tagging(tagging, &args),
        };
        let args: Vec<Value> = self.context.filter(|_| takes_context).into_iter().chain(args).collect();
        self.builder.call(self.runtime.routine(&name), &args)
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
