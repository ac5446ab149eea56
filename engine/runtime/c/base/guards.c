/* The test with which a derivative guards what the engine could not prove. It serves CPUs and GPUs. */

#include "base/guards.h"

#include "base/fail.h"

ROLE(Passive)
INLINE void PUBLIC(fail_if)(_Bool condition, const char *message) {
  if (UNLIKELY(condition))
    fail(message);
}
