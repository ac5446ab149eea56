//! The operands and the result of each operation. No `match` here has a catch-all, so a new operation must state its own.

use crate::rules::Math;
use crate::{Cast, Function, Inst, Linear, Op, Program, Routine, Tagging, Type};

/// What the type of an operand or a result must be.
#[derive(Clone, Copy)]
enum Want<'t> {
    Void,
    Pointer,
    /// An integer of any width.
    Int,
    /// Each of these may also be a vector.
    Ints,
    Floats,
    Conditions,
    Exactly(&'t Type),
    /// The operation moves bytes, or the host converts them.
    Any,
}

use Want::{Any, Conditions, Exactly, Floats, Int, Ints, Pointer, Void};

impl Want<'_> {
    fn admits(self, ty: &Type) -> bool {
        match self {
            Void => *ty == Type::Void,
            Pointer => ty.is_pointer(),
            Int => matches!(ty, Type::Int(_)),
            Ints => matches!(ty.element(), Type::Int(_)),
            Floats => ty.float_kind().is_some(),
            Conditions => *ty.element() == Type::BOOL,
            Exactly(wanted) => ty == wanted,
            Any => true,
        }
    }
}

struct Checker<'c> {
    program: &'c Program,
    function: &'c Function,
    inst: &'c Inst,
}

pub fn fits(program: &Program, function: &Function, inst: &Inst) -> bool {
    Checker { program, function, inst }.operation()
}

impl Checker<'_> {
    fn operand(&self, index: usize) -> &Type {
        self.inst.args.get(index).map_or(&Type::Void, |&arg| &self.function[arg].ty)
    }

    /// A condition may follow the operands, where the operation has one.
    fn is(&self, operands: &[Want], result: Want) -> bool {
        let condition = self.inst.condition();
        self.inst.args.len() == operands.len() + usize::from(condition.is_some())
            && condition.is_none_or(|condition| self.function[condition].ty == Type::BOOL)
            && self.starts(operands, Any, result)
    }

    /// Any number of further operands may follow.
    fn starts(&self, operands: &[Want], further: Want, result: Want) -> bool {
        let wants = operands.iter().chain(std::iter::repeat(&further));
        self.inst.args.len() >= operands.len()
            && wants.zip(&self.inst.args).all(|(want, &arg)| want.admits(&self.function[arg].ty))
            && result.admits(&self.inst.ty)
    }

    fn member(aggregate: &Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(aggregate, |ty, &index| Some(ty.member(index)?.1)).cloned()
    }

    fn operation(&self) -> bool {
        let (inst, first) = (self.inst, self.operand(0));
        let same = Exactly(&inst.ty);
        match &inst.op {
            Op::Parameter(_) | Op::Constant(_) | Op::Variable(_) => false,
            Op::Phi(_) => self.starts(&[], same, Any),
            Op::Identity => self.is(&[same], Any),
            Op::Repeats(_) => self.is(&[Int], Void),
            Op::Math(math) => {
                let want = |&is_integer: &bool| if is_integer { Ints } else { same };
                self.is(
                    &math.rule().integers.iter().map(want).collect::<smallvec::SmallVec<[_; 4]>>(),
                    Floats,
                )
            }
            Op::Relaxed(Math::fadd | Math::fmul) => self.is(&[same, same], Floats),
            Op::Relaxed(math) => Math::ON_VECTORS.contains(math) && self.is(&[same], Floats),
            Op::Integer(_) => self.is(&[same, same], Ints),
            Op::Compare(_) => self.is(&[Any, Exactly(first)], Conditions) && first.lanes() == inst.ty.lanes(),
            Op::Cast(Cast::Bits) => self.is(&[Any], Any) && !first.is_aggregate() && !inst.ty.is_aggregate(),
            Op::Cast(Cast::SignExtend) => self.is(&[Ints], Ints),
            Op::Cast(Cast::Float) => self.is(&[Floats], Floats),
            Op::Cast(Cast::IntToFloat) => self.is(&[Ints], Floats),
            Op::Cast(Cast::FloatToInt) => self.is(&[Floats], Ints),
            Op::Select => self.is(&[Conditions, same, same], Any),
            Op::Address(address) => {
                self.starts(&[Pointer], Int, Pointer)
                    && address
                        .terms
                        .iter()
                        .all(|term| (1..inst.args.len()).contains(&(term.operand as usize)))
            }
            Op::Extract(path) => Self::member(first, path).is_some_and(|ty| self.is(&[Any], Exactly(&ty))),
            Op::Insert(path) => {
                Self::member(first, path).is_some_and(|ty| self.is(&[same, Exactly(&ty)], Any))
            }
            Op::ExtractLane => self.is(&[Any, Int], Exactly(first.element())),
            Op::InsertLane => self.is(&[same, Exactly(inst.ty.element()), Int], Any),
            Op::Shuffle(lanes) => {
                self.is(&[Any, Exactly(first)], Any) && inst.ty.lanes() as usize == lanes.len()
            }
            Op::SwapBytes => self.is(&[same], Ints),
            Op::Register(_) => self.is(&[], Int),
            Op::Exchange(_) => self.is(&[Int, same, Int, Int], Any),
            Op::Alloca { .. } => self.is(&[Int], Pointer),
            Op::Load(_) => self.is(&[Pointer], Any) && inst.ty != Type::Void,
            Op::Store(_) => self.is(&[Any, Pointer], Void),
            Op::Copy(_) => self.is(&[Pointer, Pointer, Int], Any),
            Op::Fill => self.is(&[Pointer, Int, Int], Any),
            Op::Call(callee) => {
                let parameters = &self.program.functions[*callee].signature.parameters;
                inst.args.iter().map(|&arg| &self.function[arg].ty).eq(parameters)
            }
            Op::Result(index) => self.is(&[Any], Any) && self.result_of_call(*index) == Some(&inst.ty),
            // Only the host knows its signature.
            Op::External(_) => true,
            Op::Threw => self.is(&[Any], Exactly(&Type::BOOL)),
            Op::Caught => self.is(&[Any], Any),
            Op::Runtime(routine) => self.routine(*routine),
            Op::Linear(linear) => self.linear(linear),
        }
    }

    fn result_of_call(&self, index: u32) -> Option<&Type> {
        let Op::Call(callee) = self.function[self.inst.args[0]].op else { return None };
        self.program.functions.get(callee)?.signature.results.get(index as usize)
    }

    fn linear(&self, linear: &Linear) -> bool {
        let same = Exactly(&self.inst.ty);
        match linear {
            Linear::Add | Linear::Scale { .. } => self.is(&[same, same], Floats),
            Linear::Watched { .. } => self.starts(&[same, same, Pointer], Any, Floats),
            Linear::Select => self.is(&[Conditions, same, same], Floats),
            Linear::Phi(_) => self.starts(&[], same, Floats),
            Linear::Convert => self.is(&[Floats], Floats),
            Linear::Rearrange(moves) => {
                self.starts(&[], Floats, Floats)
                    && moves.iter().all(|it| (it.operand as usize) < self.inst.args.len())
            }
            Linear::Load { .. } => self.is(&[Pointer], Floats),
            Linear::LoadWithin => self.is(&[Pointer; 3], Floats),
            Linear::LoadAtEdge => self.is(&[Conditions, Pointer], Floats),
            // Bytes of no known type are cleared by a zero of any type.
            Linear::Store { .. }
                if self.inst.args.first().is_some_and(|&it| self.function.is_constant(it)) =>
            {
                self.is(&[Any, Pointer], Void)
            }
            Linear::Store { .. } | Linear::Accumulate { .. } => self.is(&[Floats, Pointer], Void),
            Linear::Exchange(_) => self.is(&[Int, same, Int, Int], Floats),
            Linear::Barrier => self.is(&[Int], Void),
            Linear::Lock => self.is(&[Int, Int], Void),
            Linear::Retrace => self.is(&[], Void),
            Linear::Cell => self.is(&[Floats, Int, Int], Void),
            Linear::Tags(_) | Linear::Host(_) => self.is(&[Pointer], Void),
            Linear::Copy(..) => self.is(&[Pointer, Pointer, Int], Void),
            Linear::Clear(_) => self.is(&[Pointer, Int], Void),
            Linear::Discard => self.is(&[Floats, Pointer], Void),
            Linear::Unknown => self.is(&[Pointer], Floats),
            Linear::Parameter(_) | Linear::Result(_) => self.is(&[], Floats),
            Linear::Return(_) | Linear::Argument(_) => self.is(&[Floats], Void),
            Linear::Replay(_) => self.starts(&[], Any, Void),
            Linear::Seed => self.is(&[Floats, Exactly(self.operand(0))], Void),
            Linear::Restore { .. } => self.is(&[Pointer, Any], Void),
            Linear::RestoreBytes { .. } => self.is(&[Pointer, Pointer, Int], Void),
        }
    }

    fn routine(&self, routine: Routine) -> bool {
        let same = Exactly(&self.inst.ty);
        match routine {
            Routine::Push
            | Routine::Pop
            | Routine::Scratch
            | Routine::Temporary(_)
            | Routine::ThreadShadow => self.is(&[Int, Int], Pointer),
            Routine::Hide => self.is(&[same], Pointer),
            Routine::Position => self.is(&[], Pointer),
            Routine::Rewind | Routine::Release | Routine::SetGlobalShadows => self.is(&[Pointer], Void),
            Routine::Loop(looping) => {
                self.inst.args.len() == looping.operand_count() && self.inst.ty == looping.result()
            }
            Routine::Redo | Routine::Note => self.is(&[Pointer, Int], Void),
            Routine::ClearRuns => self.is(&[Pointer, Int, Int, Int, Int], Void),
            Routine::CopyRuns => self.is(&[Pointer, Pointer, Int, Int, Int, Int], Void),
            Routine::FoldRuns(_) | Routine::FoldShared(_) => {
                self.is(&[Pointer, Pointer, Int, Int, Int, Int, Pointer], Void)
            }
            Routine::Company | Routine::IsIntact => self.is(&[Pointer], Int),
            Routine::Defer => self.is(&[Pointer, Int, Int, Pointer], Void),
            Routine::Acquire { .. } | Routine::GlobalShadow | Routine::SpareShadow => {
                self.is(&[Int], Pointer)
            }
            Routine::Tags(tagging) => {
                self.inst.args.len() == operands_of(tagging) && self.inst.ty == tagging.result()
            }
            Routine::Lane | Routine::Ticket => self.is(&[], Int),
            // Only the host knows their signatures.
            Routine::Host(_) | Routine::Hook(_) | Routine::Message(..) => true,
            Routine::Retrace | Routine::LockAtomics { .. } | Routine::LastBarrier => self.is(&[], Void),
            Routine::KeepBranch => self.is(&[], Void),
            Routine::AddTerm => self.is(&[Pointer, Int, Int, Int, Floats], Int),
            Routine::ScaleTerms => self.is(&[Pointer, Int, Floats], Int),
            Routine::NextTerm => self.is(&[Pointer, Int, Pointer], Int),
            Routine::ReadTerm => self.is(&[Pointer, Int, Pointer, Pointer, Pointer], Int),
            Routine::DropTerms => self.is(&[Pointer], Void),
            Routine::AwaitTurn => self.is(&[Int, Int], Void),
            Routine::Window(_) => self.is(&[Pointer, Pointer], Pointer),
            Routine::FailIf => self.is(&[Exactly(&Type::BOOL), Pointer], Void),
            Routine::SharedShadow => self.is(&[Pointer, Int], Pointer),
            Routine::ExpectFlat => self.is(&[Int, Pointer], Void),
            Routine::Barrier => self.is(&[Int], Void),
            Routine::Accumulate { .. } => self.is(&[Pointer, Floats], Void),
            Routine::Take => self.is(&[Pointer], Floats),
            Routine::Exchange(_) => self.is(&[Int, same, Int, Int], Floats),
            Routine::Collect(_) => self.is(&[Int, same, Int, Int, Int], Floats),
        }
    }
}

/// The host converts their types.
fn operands_of(tagging: Tagging) -> usize {
    use Tagging::*;
    match tagging {
        BeginLoans => 0,
        Close | Seed | Audit | Free | Keep | Poison | Lost | Expect => 1,
        Open | Clear | OwnedShadow | Inspect | Shadow | Spill | WriteLoan => 2,
        Declare | OfCell | OfTangent | Argument | Offset | Read => 3,
        Load | Overwrite | Pointer | Lend | Loan => 4,
        Fill | Cell | Spoil => 5,
        Copy | Count | CellAt | Tangent | Splice | Write => 6,
        Store | Hint | Allocate => 7,
        UnboxAny => 8,
        Combine => 9,
    }
}
