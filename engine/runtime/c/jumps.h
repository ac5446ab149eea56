/* `setjmp` and `longjmp` within a derivative. A jump only leaves a note here, and each function returns until it
 * reaches the one that the note names. */

#include <setjmp.h>
#include <signal.h>

/* Where a buffer leads: to which call of a function, and to which `setjmp` in that, from one. */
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
uint64_t PASSIVE(open_frame)(void) { return ((uintptr_t)&jump << 16) + ++jump.frames; }

/* Code that is not differentiated really jumps, to a frame that has gone. That leaves just enough to stop. */
__attribute__((noinline)) void PASSIVE(set_jump)(sigjmp_buf buffer, int saves_mask, uint64_t frame, uint64_t site,
                                                 const char *message) {
  if (sigsetjmp(buffer, saves_mask))
    fail(jump.message);
  *landing_in(buffer) = (Landing){frame, site};
  jump.message = message;
}

void PASSIVE(start_jump)(sigjmp_buf buffer, int value) { jump.buffer = buffer, jump.value = value ?: 1; }

INLINE _Bool PASSIVE(is_jumping)(void) { return jump.buffer; }

INLINE int PASSIVE(jump_value)(void) { return jump.value; }

/* Ends the jump and returns its site, if it leads to this frame. */
uint64_t PASSIVE(land)(uint64_t frame) {
  struct __jmp_buf_tag *const buffer = jump.buffer;
  if (landing_in(buffer)->frame != frame)
    return 0;
  if (buffer->__mask_was_saved)
    sigprocmask(SIG_SETMASK, &buffer->__saved_mask, NULL);
  jump.buffer = NULL;
  return landing_in(buffer)->site;
}

/* The jump leads out of the request. */
_Noreturn void PASSIVE(finish_jump)(void) {
  struct __jmp_buf_tag *const buffer = jump.buffer;
  jump.buffer = NULL;
  siglongjmp(buffer, jump.value);
}
