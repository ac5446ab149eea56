/* What the routines for CPUs and for GPUs have in common. Each kind defines `Context` and `fail` first. */

INLINE void PUBLIC(fail_if)(_Bool condition, const char *message) {
  if (UNLIKELY(condition))
    fail(message);
}

INLINE void PUBLIC(set_global_shadows)(Context *context, void **table) { context->global_shadows = table; }

INLINE void *PUBLIC(global_shadow)(Context *context, size_t index) { return context->global_shadows[index]; }
