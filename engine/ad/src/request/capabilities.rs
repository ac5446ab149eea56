//! What a request's switches allow. A pass asks for a capability, and so need not know which switches take it away.

use super::{Request, Shadows};

impl Request {
    /// Tags need the memory of a CPU, and accesses that stay what they are.
    pub(crate) fn can_tag(&self) -> bool {
        self.shadows != Shadows::Direct && self.kernel.is_none() && !self.has_gpu_memory && !self.has_views
    }

    /// A reverse sweep that undoes writes cannot run twice, as that of a split request may.
    pub(crate) fn can_undo_writes(&self) -> bool {
        !self.is_split
    }

    /// Writes to the caller's memory are redone at the end. An outer derivative would not see that, and other threads
    /// would meet the old values meanwhile.
    pub(crate) fn can_undo_visible_writes(&self) -> bool {
        self.can_undo_writes() && !self.is_nested && self.kernel.is_none() && !self.has_gpu_memory
    }

    /// Loop rewrites move accesses, which views must keep, and add code that a GPU's registers cannot afford.
    pub(crate) fn can_rewrite_loops(&self) -> bool {
        !self.has_views && self.kernel.is_none()
    }

    /// Fusion runs part of the reverse sweep within the forward sweep, so the seeds must be known by then.
    pub(crate) fn can_fuse_sweeps(&self) -> bool {
        !self.is_split
    }

    /// Snapshots are restored in place, by routines that an outer derivative cannot follow.
    pub(crate) fn can_checkpoint(&self) -> bool {
        !self.is_split && !self.is_nested
    }

    /// A library's hook works on shadows at run time, where an outer derivative cannot follow it.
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

    /// No view and no derivative may pass through the tape, so all that can be recomputed is.
    pub(crate) fn must_spare_tape(&self) -> bool {
        self.has_views
    }

    /// The tape is a GPU thread's local memory.
    pub(crate) fn has_slow_tape(&self) -> bool {
        self.kernel.is_some()
    }
}
