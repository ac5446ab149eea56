/* The tape, on CPUs and GPUs: a bump stack in chunks. A reservation never straddles two chunks and never moves, and
 * each pop has the size of the push that it undoes. */

#include "tape/tape.h"

#include "tape/chunks.h"

ROLE(Push)
INLINE void *PUBLIC(push)(Context *context, size_t size, uint64_t mark) {
  if (UNLIKELY(size > (size_t)(context->end - context->top))) {
    const Room room = find_room(context->chunk, context->top, size, mark);
    context->chunk = room.chunk;
    context->top = room.top;
    context->end = end_of(room, size);
  }
  char *reserved = context->top;
  context->top += size;
  return reserved;
}

static INLINE void leave_chunk(Context *context) {
  context->top = context->chunk->resume;
  context->chunk = context->chunk->previous;
  context->end = context->chunk->data + context->chunk->capacity;
}

ROLE(Pop)
INLINE void *PUBLIC(pop)(Context *context, size_t size, UNUSED uint64_t mark) {
  if (UNLIKELY(context->top == context->chunk->data))
    leave_chunk(context);
  foresee(context->top, size);
  return context->top -= size;
}

ROLE(Passive)
INLINE char *PUBLIC(passive_position)(const Context *context) {
  return is_empty(context->chunk, context->top) ? context->chunk->resume : context->top;
}

/* Drops all that was pushed after the position was taken. A null position is that of a tape without chunks. */
ROLE(Passive)
INLINE void PUBLIC(passive_rewind)(Context *context, char *position) {
  if (!context->chunk)
    return;
  while (context->chunk->previous &&
         (position < context->chunk->data || context->chunk->data + context->chunk->capacity < position))
    leave_chunk(context);
  context->top = position ? position : context->chunk->data;
  context->end = context->end < context->top ? context->top : context->end;
}
