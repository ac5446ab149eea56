/* Counts that lie beside the caller's arrays, and that its shadow repeats. A signed index hides each array's bounds. */
#include <stdlib.h>
#include "check.h"

extern int enzyme_dup;
double __enzyme_fwddiff(void *, ...);
void __enzyme_autodiff(void *, ...);

static double squares(const double *values, int count) {
  if (count > 99) return squares(values, count - 1) * squares(values, count - 2);
  double sum = 0;
  for (int i = 0; i < count; i++) sum += values[count - 1 - i] * values[count - 1 - i];
  return sum;
}

#define CHECK_COUNTS(name, members, array)                                                    \
  struct name members;                                                                        \
  static double *values_of_##name(struct name *it) { return array; }                          \
  static double loss_of_##name(struct name *it) {                                             \
    it->calls += it->count / 2;                                                               \
    return squares(values_of_##name(it), it->count) * it->calls;                              \
  }                                                                                           \
  static __attribute__((constructor)) void check_##name(void) {                               \
    struct name *primal = calloc(1, 128), *shadow = calloc(1, 128);                           \
    primal->count = shadow->count = 4;                                                        \
    primal->calls = shadow->calls = 1;                                                        \
    values_of_##name(primal)[2] = 1.5;                                                        \
    __enzyme_autodiff((void *)loss_of_##name, enzyme_dup, primal, shadow);                    \
    CHECK(values_of_##name(shadow)[2] == 2 * 1.5 * 3 && shadow->calls == 3);                  \
    CHECK(__enzyme_fwddiff((void *)loss_of_##name, enzyme_dup, primal, shadow) == 9 * 2 * 1.5 * 5); \
    free(primal);                                                                             \
    free(shadow);                                                                             \
  }

CHECK_COUNTS(First, { double values[4]; int count; int calls; }, it->values)
CHECK_COUNTS(Last, { int count; int calls; double values[4]; }, it->values)
CHECK_COUNTS(Flexible, { int count; int calls; double values[]; }, it->values)
CHECK_COUNTS(Single, { int count; int calls; double values[1]; }, it->values)
CHECK_COUNTS(Header, { int count; int calls; }, (double *)(it + 1))
CHECK_COUNTS(Scalars, { double w; double x; double y; double z; int count; int calls; }, &it->w)
CHECK_COUNTS(Nested, { struct { double w; double x; double y; double z; } at; int count; int calls; }, &it->at.w)
CHECK_COUNTS(Storage, { _Alignas(double) char bytes[32]; int count; int calls; }, (double *)it->bytes)

int main(void) { return 0; }
