/* `setjmp` and `longjmp` within a derivative. A jump only leaves a note here, and each function returns until the
 * one that the note names is reached. So the tape sees an ordinary path. */

#include "base/fail.h"
#include "base/names.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

/* Where a buffer jumps to: which call of a function, and which `setjmp` within that function, counted from one. */
typedef struct {
  uint64_t frame, site;
} Landing;

/* Linux has 64 signals, so the end of a buffer's mask is free. */
static Landing *landing_in(struct __jmp_buf_tag *buffer) { return (Landing *)(&buffer->__saved_mask + 1) - 1; }

static _Thread_local struct {
  /* Null unless a jump is under way. */
  struct __jmp_buf_tag *buffer;
  int value;
  uint64_t frames;
  const char *message;
} jump;

/* Returns a number that no other call has, in any thread. */
ROLE(Passive)
uint64_t PUBLIC(passive_open_frame)(void) { return ((uintptr_t)&jump << 16) + ++jump.frames; }

/* Code that is not differentiated may call the real `longjmp` on this buffer. It then lands in a frame that has gone,
 * where all that is safe is to stop the program. */
ROLE(Passive)
NOINLINE void PUBLIC(passive_set_jump)(sigjmp_buf buffer, int saves_mask, uint64_t frame, uint64_t site,
                                       const char *message) {
  if (sigsetjmp(buffer, saves_mask))
    fail(jump.message);
  *landing_in(buffer) = (Landing){frame, site};
  jump.message = message;
}

ROLE(Passive)
void PUBLIC(passive_start_jump)(sigjmp_buf buffer, int value) { jump.buffer = buffer, jump.value = value ?: 1; }

ROLE(Passive)
INLINE _Bool PUBLIC(passive_is_jumping)(void) { return jump.buffer; }

ROLE(Passive)
INLINE int PUBLIC(passive_jump_value)(void) { return jump.value; }

/* If the jump is to this frame, ends it and returns its site. Otherwise returns zero. */
ROLE(Passive)
uint64_t PUBLIC(passive_land)(uint64_t frame) {
  struct __jmp_buf_tag *const buffer = jump.buffer;
  if (landing_in(buffer)->frame != frame)
    return 0;
  if (buffer->__mask_was_saved)
    sigprocmask(SIG_SETMASK, &buffer->__saved_mask, NULL);
  jump.buffer = NULL;
  return landing_in(buffer)->site;
}

/* Makes the real jump, once its target turns out to lie outside the request. */
ROLE(Passive)
_Noreturn void PUBLIC(passive_finish_jump)(void) {
  struct __jmp_buf_tag *const buffer = jump.buffer;
  jump.buffer = NULL;
  siglongjmp(buffer, jump.value);
}
