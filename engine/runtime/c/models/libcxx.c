/* Models of what libc++ has compiled into its library: sorting numbers, and the weak count of a shared pointer. */

#include "base/names.h"
#include "models/search.h"

#include <stddef.h>

#define SORT_OF(Float, letter)                                                                                         \
  static int compare_##letter(const void *left, const void *right) { return *(Float *)right < *(Float *)left; }        \
  INLINE void MODEL(_ZNSt3__16__sortIRNS_6__lessI##letter##letter##EEP##letter##EEvT0_S5_T_)(                          \
      Float * first, Float * end, UNUSED void *less) {                                                                 \
    sort((char *)first, end - first, sizeof *first, compare_##letter, NULL, NULL);                                     \
  }

SORT_OF(float, f)
SORT_OF(double, d)
SORT_OF(long double, e)

/* Each count is one less than the number of owners. */
typedef struct Counts {
  void (**virtuals)(struct Counts *);
  long shared, weak;
} Counts;

enum { ON_ZERO_SHARED_WEAK = 4 };

void MODEL(_ZNSt3__119__shared_weak_count14__release_weakEv)(Counts *counts) {
  if (__atomic_fetch_sub(&counts->weak, 1, __ATOMIC_ACQ_REL) == 0)
    counts->virtuals[ON_ZERO_SHARED_WEAK](counts);
}

Counts *MODEL(_ZNSt3__119__shared_weak_count4lockEv)(Counts *counts) {
  long seen = __atomic_load_n(&counts->shared, __ATOMIC_SEQ_CST);
  while (seen != -1)
    if (__atomic_compare_exchange_n(&counts->shared, &seen, seen + 1, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
      return counts;
  return NULL;
}
