/* How routines are named and marked. */

#pragma once

#include "abi/prefix.h"

#define PASTE(one, other) one##other
#define JOIN(one, other) PASTE(one, other)

/* The engine finds routines by their `PUBLIC` names. Within differentiated code, it calls `MODEL(f)` in place of `f`.
 */
#define MODEL(name) PUBLIC(model_##name)

/* A routine for one kind of float, which is given by its number, such as `DOUBLE_NUMBER`. */
#define OF_KIND(name, number) JOIN(PUBLIC(name##_), number)

/* Tells the engine what a call of the routine means. The argument is a variant of `Role`, in `src/role.rs`. */
#define ROLE(role) __attribute__((annotate(#role)))

#if defined(__NVPTX__) || defined(__AMDGCN__)
#define ON_GPU
#endif

#define INLINE __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((noinline, cold))
/* The function neither reads nor writes memory. */
#define PURE __attribute__((const))
#define UNUSED __attribute__((unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
