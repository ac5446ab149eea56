//! The engine's operation for each LLVM instruction, with what LLVM knows of its accesses and indices.

use super::Purpose;
use super::calls::external;
use super::function::FunctionLifter;
use crate::binding::AtomicOp::{
    LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpFAdd, LLVMAtomicRMWBinOpSub, LLVMAtomicRMWBinOpXchg,
};
use crate::binding::{IntPredicate as Int, Opcode, RealPredicate as Real, Value};
use crate::calls::unknown;
use crate::inspect::source_types::source_type;
use crate::prepare::member_arrays;
use enzyme_cc_ad::ir::external::{ATOMIC_EXCHANGE, Behaviour, Opacity, Writes};
use enzyme_cc_ad::ir::{self, Access, Address, Cast, Constant, Index, IntegerOp, Op, Predicate};
use enzyme_cc_ad::rules::Math;
use enzyme_cc_runtime::Role;
use std::rc::Rc;

impl FunctionLifter<'_, '_> {
    pub fn instruction(&mut self, instruction: Value) {
        use Opcode::*;
        self.builder.location = Some(self.outer.handles.add(instruction));
        let is_on_device = self.outer.handles.module.is_device();
        let op = match instruction.opcode().expect("it is an instruction") {
            LLVMPHI => {
                let incoming: Vec<_> =
                    instruction.incoming().map(|(block, value)| (block, self.operand(value))).collect();
                return self.phi(instruction, incoming);
            }
            LLVMLandingPad => return self.landing_pad(instruction),
            LLVMCall => return self.call(instruction),
            LLVMInvoke => {
                self.call(instruction);
                return self.terminator(instruction);
            }
            LLVMRet | LLVMBr | LLVMSwitch | LLVMResume | LLVMUnreachable => {
                return self.terminator(instruction);
            }
            LLVMIndirectBr | LLVMCallBr => {
                let op = external(instruction, "a jump", unknown(instruction, Opacity::Instruction));
                let args = self.operands(instruction.operands().filter(|operand| operand.is_instruction()));
                self.define(instruction, op, &args);
                return self.terminator(instruction);
            }
            LLVMFAdd => Op::Math(Math::fadd),
            LLVMFSub => Op::Math(Math::fsub),
            LLVMFMul => Op::Math(Math::fmul),
            LLVMFDiv => Op::Math(Math::fdiv),
            LLVMFRem => Op::Math(Math::fmod),
            LLVMFNeg => Op::Math(Math::fneg),
            LLVMAdd => Op::Integer(IntegerOp::Add),
            LLVMSub => Op::Integer(IntegerOp::Sub),
            LLVMMul => Op::Integer(IntegerOp::Mul),
            LLVMUDiv | LLVMSDiv => Op::Integer(IntegerOp::Divide),
            LLVMURem | LLVMSRem => Op::Integer(IntegerOp::Remainder),
            LLVMAnd => Op::Integer(IntegerOp::And),
            LLVMOr if self.outer.purpose == Purpose::Editing => Op::Integer(IntegerOp::Or),
            LLVMOr => {
                let args: Vec<_> = instruction.operands().map(|operand| self.bounded(operand)).collect();
                self.define_clone(instruction, Op::Integer(IntegerOp::Or), &args);
                return;
            }
            LLVMXor => Op::Integer(IntegerOp::Xor),
            LLVMShl => Op::Integer(IntegerOp::ShiftLeft),
            LLVMLShr => Op::Integer(IntegerOp::ShiftRight),
            LLVMAShr => Op::Integer(IntegerOp::ShiftRightSigned),
            LLVMICmp => Op::Compare(match instruction.int_predicate() {
                Int::LLVMIntEQ => Predicate::Equal,
                Int::LLVMIntNE => Predicate::NotEqual,
                Int::LLVMIntULT => Predicate::Less,
                Int::LLVMIntUGT => Predicate::Greater,
                Int::LLVMIntULE => Predicate::NotGreater,
                Int::LLVMIntUGE => Predicate::Other,
                Int::LLVMIntSLT => Predicate::Below,
                Int::LLVMIntSGT => Predicate::Above,
                Int::LLVMIntSLE => Predicate::AtMost,
                Int::LLVMIntSGE => Predicate::AtLeast,
            }),
            LLVMFCmp => Op::Compare(match instruction.float_predicate() {
                Real::LLVMRealOEQ => Predicate::Equal,
                Real::LLVMRealUNE => Predicate::NotEqual,
                Real::LLVMRealONE => Predicate::LessOrGreater,
                _ => Predicate::Other,
            }),
            // A shadow need not be in the address space of its variable.
            LLVMAddrSpaceCast if instruction.operand(0).is_variable() => {
                let (variable, ty) = (instruction.operand(0), self.outer.handles.lift_type(instruction.ty()));
                let constant = Constant::Global(self.outer.globals.id(variable));
                let address = *self
                    .generic
                    .entry(variable)
                    .or_insert_with(|| self.builder.function.constant(constant, ty));
                self.define(instruction, Op::Identity, &[address]);
                return;
            }
            LLVMTrunc | LLVMZExt | LLVMBitCast | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr
            | LLVMAddrSpaceCast => Op::Cast(Cast::Bits),
            LLVMSExt => Op::Cast(Cast::SignExtend),
            LLVMFPTrunc | LLVMFPExt => Op::Cast(Cast::Float),
            LLVMUIToFP | LLVMSIToFP => Op::Cast(Cast::IntToFloat),
            LLVMFPToUI | LLVMFPToSI => Op::Cast(Cast::FloatToInt),
            LLVMSelect => Op::Select,
            LLVMFreeze => Op::Identity,
            LLVMGetElementPtr if instruction.ty().is_pointer() => {
                Op::Address(Rc::new(self.address(instruction)))
            }
            LLVMExtractValue => Op::Extract(instruction.path()),
            LLVMInsertValue => Op::Insert(instruction.path()),
            LLVMExtractElement => Op::ExtractLane,
            LLVMInsertElement => Op::InsertLane,
            LLVMShuffleVector => Op::Shuffle(instruction.shuffle_mask()),
            LLVMAlloca => Op::Alloca {
                element: self.outer.handles.lift_type(instruction.allocated_type()),
                align: instruction.align(),
            },
            LLVMLoad => Op::Load(self.access(instruction)),
            LLVMStore => Op::Store(self.access(instruction)),
            LLVMAtomicRMW
                if instruction.atomic_operation() == LLVMAtomicRMWBinOpFAdd && !instruction.is_used() =>
            {
                let access =
                    Access { align: instruction.align(), ordered: true, adds: true, ..Access::default() };
                let args = [1, 0].map(|index| self.operand(instruction.operand(index)));
                let store = self.builder.emit(Op::Store(access), ir::Type::Void, &args);
                self.keep_origin(store);
                return;
            }
            LLVMFence if is_on_device => external(instruction, "fence", unknown(instruction, Opacity::Fence)),
            LLVMFence => external(instruction, "fence", Behaviour::Passive(Writes::Nothing)),
            LLVMAtomicRMW | LLVMAtomicCmpXchg if is_counting(instruction) => {
                let size = self.outer.handles.module.size_of(instruction.operand(1).ty());
                let is_sum = instruction.is(LLVMAtomicRMW)
                    && matches!(
                        instruction.atomic_operation(),
                        LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub
                    );
                external(
                    instruction,
                    if is_sum { "atomic" } else { ATOMIC_EXCHANGE },
                    Behaviour::Passive(Writes::Integer(size)),
                )
            }
            other => {
                let name = format!("{other:?}").trim_start_matches("LLVM").to_lowercase();
                external(instruction, &name, unknown(instruction, Opacity::Instruction))
            }
        };
        let args = self.operands(instruction.operands());
        self.define_clone(instruction, op, &args);
    }

    /// LLVM widens a counter and drops its zero extension. A mask shows again which bytes are left for
    /// a float that is packed beside it.
    fn bounded(&mut self, integer: Value) -> ir::Value {
        use Opcode::*;
        let (value, ty) = (self.operand(integer), integer.ty());
        let is_computed =
            [LLVMPHI, LLVMAdd, LLVMSub, LLVMMul, LLVMShl, LLVMSelect].into_iter().any(|op| integer.is(op));
        if is_computed
            && ty.is_integer()
            && ty.bits() == 64
            && let [0..=0xffff_ffff, most @ 0..=0xffff_ffff, _] =
                self.outer.around.passes.range(self.source, integer)
        {
            let bits = (i64::BITS - most.leading_zeros()).next_multiple_of(8);
            return self.builder.integer_by(IntegerOp::And, value, (1 << bits) - 1);
        }
        value
    }

    fn access(&mut self, instruction: Value) -> Access {
        // `lgamma` sets this behind the engine's back.
        let is_sign = instruction.is(Opcode::LLVMLoad) && instruction.operand(0).name() == "signgam";
        let ordered = instruction.is_volatile() || instruction.is_atomic() || is_sign;
        let strict = !self.outer.around.settings.file.types_are_hints;
        let source = source_type(self.outer.handles.module, instruction, strict).map(Rc::new);
        Access { align: instruction.align(), ordered, adds: false, source }
    }

    /// The offsets that an indexing adds. Each variable index has the range that LLVM, or the type that it indexes, allows.
    fn address(&mut self, instruction: Value) -> Address {
        let module = self.outer.handles.module;
        let mut address = Address::default();
        let mut ty = instruction.indexed_type();
        if ty.is_struct() && instruction.operands().count() > 2 && instruction.operand(1).as_int() == Some(0)
        {
            address.record = Some(self.outer.handles.lift_type(ty));
        }
        for (operand, index) in (1..).zip(instruction.operands().skip(1)) {
            let mut length = None;
            if operand > 1 && ty.is_struct() {
                let field = index.as_int().expect("a field's number is constant") as u32;
                address.offset = address.offset.wrapping_add(module.offset_of(ty, field) as i64);
                ty = ty.field(field);
                continue;
            } else if operand > 1 {
                length = member_arrays::length(module, instruction, ty);
                ty = ty.element();
            } else if crate::languages::fortran::is_fortran(self.source) {
                length = member_arrays::length_of_component(module, instruction);
            }
            let scale = module.size_of(ty) as i64;
            match index.as_signed() {
                Some(number) => address.offset = address.offset.wrapping_add(number.wrapping_mul(scale)),
                None if aligns_a_reservation(instruction) => {
                    address.terms.push(Index { operand, scale, least: 0, most: 0, multiple: 1 });
                }
                None => {
                    let [least, most, multiple] = self.outer.around.passes.range(self.source, index);
                    // What is known of a wide index's sign and size is rarely more than its type says.
                    let unbounded =
                        |bound: i64, far: i64| if bound.unsigned_abs() >= 1 << 30 { far } else { bound };
                    let (least, most) = (unbounded(least, i64::MIN), unbounded(most, i64::MAX));
                    let (least, most) = length.map_or((least, most), |length| {
                        (least.clamp(0, length - 1), most.clamp(0, length - 1))
                    });
                    let multiple = crate::languages::fortran::grain(module, instruction)
                        .filter(|grain| multiple % grain != 0)
                        .unwrap_or(multiple);
                    address.terms.push(Index { operand, scale, least, most, multiple });
                }
            }
        }
        address
    }
}

/// Whether an atomic operation is on a counter or a flag. A word may be a double or a pointer that
/// is being swapped, unless it is only added to.
fn is_counting(atomic: Value) -> bool {
    let operand = atomic.operand(1);
    let is_arithmetic = if atomic.is(Opcode::LLVMAtomicRMW) {
        atomic.atomic_operation() != LLVMAtomicRMWBinOpXchg
    } else {
        matches!(atomic.operand(2).opcode(), Some(Opcode::LLVMAdd | Opcode::LLVMSub))
    };
    let is_float = operand.is(Opcode::LLVMBitCast)
        || operand.called_function().is_some_and(|it| it.name().contains("_as_"));
    operand.ty().is_integer()
        && !is_float
        && (is_arithmetic
            || operand.ty().bits() < 32
            || is_of_flags(atomic)
            || atomic.operands().skip(1).all(|value| value.as_int().is_some()))
}

/// Whether it is an exchange of 32 bits that orders threads, as those of a lock or a stop token do.
fn is_of_flags(atomic: Value) -> bool {
    atomic.is(Opcode::LLVMAtomicCmpXchg) && atomic.orders_threads() && atomic.operand(1).ty().bits() == 32
}

/// An inner derivative skips a few bytes of its tape to align a block. The block starts there, as far as
/// the layout of its contents goes.
fn aligns_a_reservation(address: Value) -> bool {
    let (start, gap) = (address.operand(0), address.operand(1));
    let is_negated = |value: Value| value.is(Opcode::LLVMSub) && value.operand(1).is(Opcode::LLVMPtrToInt);
    start.called_function().is_some_and(|callee| Role::of(&callee.name()) == Some(Role::Push))
        && gap.is(Opcode::LLVMAnd)
        && is_negated(gap.operand(0))
}
