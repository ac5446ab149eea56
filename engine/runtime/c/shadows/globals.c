/* The shadows of global variables, on CPUs and GPUs. They belong to the request, which lists them in a table. */

#include "base/context.h"
#include "base/names.h"

#include <stddef.h>

INLINE void PUBLIC(set_global_shadows)(Context *context, void **table) { context->global_shadows = table; }

INLINE void *PUBLIC(global_shadow)(Context *context, size_t index) { return context->global_shadows[index]; }
