/* Saves and restores the floating-point environment. On x86-64 it reads the status registers itself, and needs no
 * libm. */

#include "primal/environment.h"

#include "base/names.h"

#ifdef __x86_64__
static unsigned short x87_status(void) {
  unsigned short status;
  __asm__ volatile("fnstsw %0" : "=a"(status));
  return status;
}

/* Invalid, division by zero, and overflow. */
enum { SERIOUS = 0xd, MASKS = 0x1f80 };

Environment hold_environment(void) {
  const Environment old = {__builtin_ia32_stmxcsr(), x87_status()};
  __builtin_ia32_ldmxcsr((old.sse & ~SERIOUS) | MASKS);
  return old;
}

_Bool has_raised(Environment old) { return (__builtin_ia32_stmxcsr() | (x87_status() & ~old.x87)) & SERIOUS; }

void restore_environment(Environment old) {
  __builtin_ia32_ldmxcsr(old.sse);
  if (!(old.x87 & SERIOUS) && x87_status() & SERIOUS)
    __asm__ volatile("fnclex");
}
#else
Environment hold_environment(void) {
  Environment old;
  feholdexcept(&old);
  return old;
}

_Bool has_raised(UNUSED Environment old) { return fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }

void restore_environment(Environment old) { fesetenv(&old); }
#endif
