//! What a request's switches allow. A pass asks for a capability, and so need not know which switches take it
//! away.

use super::{Request, Shadows};
use crate::diagnose::refusal::Reason;

/// What the analyses may assume.
impl Request {
    /// A framework's memory nearly always ends up tagged, so a long search for a proof would be wasted on it.
    pub(crate) fn can_give_up_analysis_early(&self) -> bool {
        self.is_framework && self.can_tag()
    }

    /// CUDA's headers compute on `__half` with inline assembly whose operands are integers.
    pub(crate) fn assembly_may_take_integers_for_floats(&self) -> bool {
        self.kernel.is_some()
    }

    /// Whether the host can remove the fault by making the request again, with more of the program in sight.
    pub(crate) fn can_retry_to_mend(&self, reason: &Reason) -> bool {
        (self.can_wait && reason.is_for_want_of_a_definition())
            || (!self.follows_strings && *reason == Reason::BytesInString)
    }

    /// A kernel branches on the thread's index, and some thread is likely to take each branch.
    pub(crate) fn likely_takes_every_branch(&self) -> bool {
        self.kernel.is_some()
    }

    /// An outer derivative runs more code after the root, which may look at the memory again.
    pub(crate) fn ends_with_its_root(&self) -> bool {
        !self.is_nested
    }

    /// The shadow of dynamic shared memory lies behind its primal, and only one derivative can divide that
    /// space.
    pub(crate) fn can_shadow_dynamic_shared_memory(&self) -> bool {
        !self.is_nested
    }
}

/// Where linearisation may keep shadows.
impl Request {
    /// The root's frame is gone between the two halves of a split request.
    pub(crate) fn can_keep_data_in_root_frame(&self) -> bool {
        !self.is_split
    }

    /// Between the two halves of a split request, the caller may change or free its memory and its shadows.
    pub(crate) fn can_reread_callers_memory(&self) -> bool {
        !self.is_split
    }

    /// Each reverse sweep of a split request must find the request's own shadows zero.
    pub(crate) fn may_reverse_twice(&self) -> bool {
        self.is_split
    }

    /// The tape is host memory, so a block that may be a GPU's cannot move there.
    pub(crate) fn can_move_heap_to_tape(&self) -> bool {
        !self.has_gpu_memory
    }

    /// A kernel may take any bytes for floats, without the host's code ever using them as such.
    pub(crate) fn sees_all_uses_of_own_memory(&self) -> bool {
        !self.has_gpu_memory
    }

    /// A GPU has no spare memory to give a custom rule as the shadow of a constant argument.
    pub(crate) fn can_make_spare_shadows(&self) -> bool {
        self.kernel.is_none()
    }

    /// On a CPU, an atomic exchange may be half of a spin lock of the program's own making.
    pub(crate) fn may_lock_by_exchange(&self) -> bool {
        self.kernel.is_none()
    }
}

/// Which transformations are legal.
impl Request {
    /// Tags need the memory of a CPU, and accesses that stay what they are.
    pub(crate) fn can_tag(&self) -> bool {
        self.shadows != Shadows::Direct && self.kernel.is_none() && !self.has_gpu_memory && !self.has_views
    }

    /// A reverse sweep that undoes writes cannot run twice, as that of a split request may.
    pub(crate) fn can_undo_writes(&self) -> bool {
        !self.is_split
    }

    /// Writes to the caller's memory are redone at the end. An outer derivative would not see that, and other
    /// threads would meet the old values meanwhile.
    pub(crate) fn can_undo_visible_writes(&self) -> bool {
        self.can_undo_writes() && !self.is_nested && self.kernel.is_none() && !self.has_gpu_memory
    }

    /// Loop rewrites move accesses, which views must keep, and add code that a GPU's registers cannot afford.
    pub(crate) fn can_rewrite_loops(&self) -> bool {
        !self.has_views && self.kernel.is_none()
    }

    /// An outer derivative must still recognise the functions of `math.h`.
    pub(crate) fn can_replace_libm(&self) -> bool {
        !self.is_nested
    }

    /// A diagnosis must show the user's own numbers.
    pub(crate) fn can_relax_rounding(&self) -> bool {
        self.can_rewrite_loops() && self.trap.is_none() && self.probe.is_none()
    }

    /// An outer derivative needs the guards: a tangent of a finite factor may be infinite.
    pub(crate) fn can_drop_guards(&self) -> bool {
        self.can_rewrite_loops() && !self.is_nested
    }

    /// A loan has one direction, and its routines are not meant for an outer derivative or for a second reverse sweep.
    pub(crate) fn can_lend_shadows(&self) -> bool {
        self.can_tag() && self.width == 1 && !self.is_nested && !self.is_split && !self.is_in_team
    }

    /// An outer derivative could not follow an address that is moved from an array to its copy.
    pub(crate) fn can_tape_arrays(&self) -> bool {
        self.can_rewrite_loops() && !self.is_nested && !self.has_gpu_memory && !self.is_in_team
    }

    /// The pool of blocks is the host's memory, and ends with the first call of a split request. An outer derivative
    /// could not tell its blocks apart.
    pub(crate) fn can_recycle_blocks(&self) -> bool {
        self.can_rewrite_loops()
            && self.width == 1
            && !self.is_nested
            && !self.is_split
            && !self.has_gpu_memory
    }

    /// Fusion runs part of the reverse sweep within the forward sweep, so the seeds must be known by then.
    pub(crate) fn can_fuse_sweeps(&self) -> bool {
        !self.is_split
    }

    /// Snapshots are restored in place. An outer request in forward mode adds its tangents to them, but one in reverse
    /// mode could not retrace that.
    pub(crate) fn can_restore_snapshots(&self) -> bool {
        !self.is_under_reverse
    }

    /// A hook of BLAS calls kernels that an outer derivative cannot follow.
    pub(crate) fn can_call_hooks(&self) -> bool {
        !self.is_nested
    }

    /// An inner request runs its parallel regions on one thread.
    pub(crate) fn can_run_teams(&self) -> bool {
        !self.is_nested
    }

    /// An outer derivative can only find the types on a tape whose records have constant offsets.
    pub(crate) fn can_tape_in_columns(&self) -> bool {
        !self.is_nested
    }

    /// A GPU's thread has a small tape, whose size is estimated from the trip count of one loop at a time.
    pub(crate) fn can_tape_whole_nests(&self) -> bool {
        self.can_tape_in_columns() && self.kernel.is_none()
    }

    /// No view and no derivative may pass through the tape, so all that can be recomputed is.
    pub(crate) fn must_spare_tape(&self) -> bool {
        self.has_views
    }

    /// The tape is a GPU thread's local memory.
    pub(crate) fn has_slow_tape(&self) -> bool {
        self.kernel.is_some()
    }
}
