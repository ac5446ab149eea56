/* The routines that derivatives call on an NVIDIA GPU. They are compiled for sm_70, and are linked into
 * modules for any architecture, so the engine asks for a newer instruction only where it exists. */

#include <stddef.h>
#include <stdint.h>

#include "../names.h"

/* One for each request of each thread. */
typedef struct {
  char *top, *end;
  struct Chunk *chunk;
  void **global_shadows;
  /* The threads that this one has met at barriers of the reverse sweep. */
  uint64_t met;
} Context;

void __assertfail(const char *message, const char *file, unsigned line, const char *function, size_t letter_size);

/* Unlike `printf`'s, this text reaches the host although the kernel dies. */
static INLINE inline _Noreturn void fail(const char *message) {
  __assertfail(message, "enzyme-cc", 0, "derivative", 1);
  __builtin_trap();
}

#include "../common.h"
#include "../runs.h"
#include "../tape.h"

#include "chunks.h"
#include "libdevice.h"
#include "threads.h"
#include "warp.h"

#include "../polygamma.h"
#include "shadows.h"
