/* Declares the markers and entry points of enzyme-cc, for C89 and C++11 onwards.
 *
 * None of them has a definition: the compiler replaces each call with the derivative that it asks for. */
#ifndef ENZYME_CC_ENZYME_H
#define ENZYME_CC_ENZYME_H

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define ENZYME_CC_MARKERS extern __attribute__((device)) int
#else
#define ENZYME_CC_MARKERS extern int
#endif

#if defined(__CUDA__) || defined(__HIP__)
#pragma clang force_cuda_host_device begin
#endif

/* The activity of the next argument. */
ENZYME_CC_MARKERS enzyme_const, enzyme_out, enzyme_dup, enzyme_dupnoneed;
/* Several directions at once. */
ENZYME_CC_MARKERS enzyme_width, enzyme_dupv, enzyme_dupnoneedv;
/* The activity of the result. */
ENZYME_CC_MARKERS enzyme_primal_return, enzyme_const_return, enzyme_active_return, enzyme_dup_return, enzyme_noret;
/* The tape of split mode. */
ENZYME_CC_MARKERS enzyme_tape, enzyme_allocated, enzyme_nofree;
/* How an argument of `__enzyme_batch` varies. */
ENZYME_CC_MARKERS enzyme_scalar, enzyme_vector, enzyme_buffer;
/* How the operands are laid out, and what may be assumed of them. */
ENZYME_CC_MARKERS enzyme_interleave, enzyme_byref, enzyme_not_overwritten, enzyme_runtime_activity, enzyme_strong_zero;

/* Two results, such as a value and its derivative. */
struct enzyme_pair {
  double first, second;
};

#ifdef __cplusplus
/* `entry<Result>(f, ...)` has any result type. Both templates lose to a program's own declaration of `entry`. */
#define ENZYME_CC_DECLARE(Usual, entry)                                                                                \
  template <class Result, class... Operands> Result entry(Operands...);                                                \
  template <int = 0> Usual entry(...)
#else
#define ENZYME_CC_DECLARE(Usual, entry) Usual entry(void *, ...)
#endif

/* Any name that contains an entry point's is that entry point, so a suffix gives it another result type. */
#define ENZYME_CC_DECLARE_FAMILY(Usual, entry)                                                                         \
  void entry##_void(void *, ...);                                                                                      \
  float entry##_float(void *, ...);                                                                                    \
  long double entry##_long_double(void *, ...);                                                                        \
  struct enzyme_pair entry##_pair(void *, ...);                                                                        \
  ENZYME_CC_DECLARE(Usual, entry)

/* Reverse mode, forward mode, and a function on several inputs at once. */
ENZYME_CC_DECLARE_FAMILY(double, __enzyme_autodiff);
ENZYME_CC_DECLARE_FAMILY(double, __enzyme_fwddiff);
ENZYME_CC_DECLARE_FAMILY(double, __enzyme_batch);

/* Split mode. The first result of `__enzyme_augmentfwd` is the tape. */
ENZYME_CC_DECLARE(void *, __enzyme_augmentfwd);
ENZYME_CC_DECLARE(__SIZE_TYPE__, __enzyme_augmentsize);
ENZYME_CC_DECLARE_FAMILY(double, __enzyme_reverse);
ENZYME_CC_DECLARE_FAMILY(double, __enzyme_fwdsplit);

/* The shadow of a function pointer, or of a table of them. */
ENZYME_CC_DECLARE(void *, __enzyme_virtualreverse);

/* A pointer whose loads and stores become calls: `load(offset, extras...)` and `store(value, offset, extras...)`. */
ENZYME_CC_DECLARE(void *, __enzyme_todense);
ENZYME_CC_DECLARE(void *, __enzyme_post_sparse_todense);

/* Within differentiated code: a call through which no derivative flows, and the bound of a loop. */
ENZYME_CC_DECLARE_FAMILY(double, __enzyme_call_inactive);
__extension__ unsigned long long __enzyme_iter(unsigned long long, unsigned long long);

/* Within the body of a time loop: reverse it from this many snapshots, or from as many as fit into so many bytes. */
void __enzyme_checkpoint(long snapshots);
void __enzyme_checkpoint_within(long bytes);

/* Within the body of a loop that iterates to a fixed point: differentiate that point, to this relative tolerance. */
void __enzyme_steady_state(double tolerance);

/* Its argument, plus the number of requests that are differentiating the call. */
int __enzyme_order(int);

/* Within differentiated code: these bytes have this type. */
void __enzyme_float(const void *, __SIZE_TYPE__);
void __enzyme_double(const void *, __SIZE_TYPE__);
void __enzyme_integer(const void *, __SIZE_TYPE__);
void __enzyme_pointer(const void *, __SIZE_TYPE__);

#if defined(__CUDA__) || defined(__HIP__)
#pragma clang force_cuda_host_device end
#endif

#undef ENZYME_CC_MARKERS
#undef ENZYME_CC_DECLARE
#undef ENZYME_CC_DECLARE_FAMILY

/* A request with any result type: `ENZYME_RETURNING(struct vec3, __enzyme_autodiff, (void *)f, x, y, z)`. */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wvariadic-macros"
#ifdef __cplusplus
#define ENZYME_RETURNING(Result, entry, ...) entry<Result>(__VA_ARGS__)
#else
/* Each line declares an entry point of its own. `__COUNTER__` would draw a warning from `-Wpedantic`. */
#define ENZYME_RETURNING(Result, entry, ...) ENZYME_CC_CALL(Result, ENZYME_CC_NAME(entry, __LINE__), __VA_ARGS__)
#define ENZYME_CC_NAME(entry, line) ENZYME_CC_JOIN(entry, line)
#define ENZYME_CC_JOIN(entry, line) entry##_at_line_##line
#define ENZYME_CC_CALL(Result, name, ...)                                                                              \
  __extension__({                                                                                                      \
    extern __typeof__(Result) name(void *, ...);                                                                       \
    name(__VA_ARGS__);                                                                                                 \
  })
#endif
#pragma clang diagnostic pop

#endif
