/* How routines are named and marked. */

#define PUBLIC(name) __enzyme_cc_##name
#define INLINE __attribute__((always_inline))
#define SLOW static __attribute__((noinline, cold))
#define UNUSED __attribute__((unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define MODEL(name) PUBLIC(model_##name)
#define EXACT(name) PUBLIC(exact_##name)
#define PASSIVE(name) PUBLIC(passive_##name)
