//! Calls of the runtime routines. Those for tags, for teams and for GPUs have files of their own.

use super::Lowerer;
use crate::binding::Value;
use enzyme_cc_ad::ir::{Inst, Looping, Routine};

impl Lowerer<'_> {
    pub(super) fn routine(&self, inst: &Inst, routine: Routine, args: &[Value]) -> Value {
        if self.handles.module.is_device()
            && let Some(result) = self.device_routine(inst, routine, args)
        {
            return result;
        }
        let (builder, module) = (&self.builder, self.handles.module);
        let call = |name: &str| self.call_routine(name, args);
        let call_with_context = |name: &str| self.call_with_context(name, args);
        let call_on_runs =
            |name: &str| if self.target.has_gpu_memory { call(&format!("gpu_{name}")) } else { call(name) };
        match routine {
            Routine::Push | Routine::Scratch => call_with_context("push"),
            Routine::Pop => call_with_context("pop"),
            Routine::Acquire { is_shadow } => {
                self.call_with_context("acquire_block", &[args[0], module.word(is_shadow.into())])
            }
            Routine::Release => call_with_context("release_block"),
            Routine::Position => call_with_context("passive_position"),
            Routine::Rewind => call_with_context("passive_rewind"),
            Routine::Redo => call_with_context("redo"),
            Routine::Note => call_with_context("note"),
            Routine::Retrace => call_with_context("retrace"),
            // It looks like `free` to an outer derivative, so the block comes first.
            Routine::Defer => self.call_routine("defer", &[args, self.context.as_slice()].concat()),
            Routine::FailIf => call("fail_if"),

            Routine::Loop(looping) => self.looping(looping, args),

            Routine::SpareShadow => call_with_context("spare_shadow"),
            Routine::SetGlobalShadows => call_with_context("set_global_shadows"),
            Routine::GlobalShadow => call_with_context("global_shadow"),
            Routine::CopyRuns => call_on_runs("copy_runs"),
            Routine::ClearRuns => call_on_runs("clear_runs"),
            Routine::FoldRuns(kind) => call_on_runs(&format!("fold_runs_{}", kind as u32)),
            Routine::Tags(tagging) => self.tagging(tagging, args),

            Routine::AddTerm => call("add_term"),
            Routine::ScaleTerms => call("scale_terms"),
            Routine::NextTerm => call("next_term"),
            Routine::ReadTerm => call("read_term"),
            Routine::DropTerms => call("drop_terms"),

            Routine::Company => call_with_context("company"),
            Routine::Barrier => call_with_context("barrier"),
            Routine::Ticket => call_with_context("ticket"),
            Routine::AwaitTurn => call_with_context("await_turn"),
            Routine::ThreadShadow => call_with_context("thread_shadow"),
            Routine::LockAtomics { is_taken: true } => call("lock_atomics"),
            Routine::LockAtomics { is_taken: false } => call("unlock_atomics"),
            Routine::Window(kind) => {
                self.call_with_context("window", &[&[module.int(32).int(kind as u128)], args].concat())
            }
            Routine::FoldShared(kind) => call(&format!("fold_shared_{}", kind as u32)),
            Routine::Accumulate { .. } => self.accumulate_in_team(inst, args[0], args[1]),

            Routine::Host(function) => builder.call(self.handles.value(function), args),
            Routine::Hook(function) | Routine::Message(function, _) => {
                builder.call(self.handles.value(function), &[self.context.as_slice(), args].concat())
            }
            Routine::Hide => {
                builder.call(module.intrinsic("llvm.launder.invariant.group", &[args[0].ty()]), args)
            }
            Routine::KeepBranch => builder.call(module.intrinsic("llvm.sideeffect", &[]), &[]),

            Routine::Lane | Routine::IsIntact | Routine::Temporary(_) => {
                unreachable!("the engine has put something else in place of {routine:?}")
            }
            Routine::SharedShadow
            | Routine::ExpectFlat
            | Routine::LastBarrier
            | Routine::Take
            | Routine::Exchange(_)
            | Routine::Collect(_) => unreachable!("only a GPU has {routine:?}"),
        }
    }

    fn looping(&self, looping: Looping, args: &[Value]) -> Value {
        // To an outer derivative these look like `malloc` and `free`, so the context comes last.
        let like_allocator = |name: &str| self.call_routine(name, &[args, self.context.as_slice()].concat());
        let name = match looping {
            Looping::Allocate { is_shadow: false } => return like_allocator("allocate_kept"),
            Looping::Allocate { is_shadow: true } => return like_allocator("allocate_kept_shadow"),
            Looping::Free => return like_allocator("free_kept"),
            Looping::Open => "passive_open_loop",
            Looping::CarryTags => "carry_tags",
            Looping::Mark => "passive_mark_loop",
            Looping::Target => "passive_target",
            Looping::EndStep => "passive_end_step",
            Looping::TapesMore => "tapes_more",
            Looping::MoveCells => "move_cells",
            Looping::NextAction => "passive_next_action",
            Looping::Cover => "cover",
            Looping::CoverRuns => "cover_runs",
            Looping::Skips => "skips",
            Looping::Entry => "next_entry",
            Looping::Transcribe => "transcribe",
        };
        self.call_with_context(name, args)
    }

    pub(super) fn call_routine(&self, name: &str, args: &[Value]) -> Value {
        self.builder.call(self.runtime.routine(name), args)
    }

    /// The request's context comes before the arguments.
    fn call_with_context(&self, name: &str, args: &[Value]) -> Value {
        self.call_routine(name, &[self.context.as_slice(), args].concat())
    }
}
