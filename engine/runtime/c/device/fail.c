/* Stops a kernel on a GPU. */

#include "base/fail.h"
#include "base/names.h"

#include <stddef.h>

void __assertfail(const char *message, const char *file, unsigned line, const char *function, size_t letter_size);

/* Unlike `printf`'s, this text reaches the host although the kernel dies. */
INLINE _Noreturn void fail(const char *message) {
  __assertfail(message, "enzyme-cc", 0, "derivative", 1);
  __builtin_trap();
}
