/* The tape: a bump stack in chunks. A reservation never straddles two. */

typedef struct Chunk {
  struct Chunk *previous, *next;
  char *resume; /* The top of the previous chunk. */
  size_t capacity;
  _Bool is_kept, is_busy;
  _Alignas(16) char data[];
} Chunk;

static Chunk *add_chunk(Chunk *full, char *top, size_t size);
static INLINE inline void foresee(const char *top, size_t size);

/* Such a chunk is stepped over, so that a pop never has to leave two. */
static INLINE inline _Bool is_empty(const Chunk *chunk, const char *top) {
  return chunk && chunk->previous && top == chunk->data;
}

/* The mark is for an outer derivative, which must know what each `pop` returns. */
INLINE void *PUBLIC(push)(Context *context, size_t size, UNUSED uint64_t mark) {
  if (UNLIKELY(size > (size_t)(context->end - context->top))) {
    context->chunk = add_chunk(context->chunk, context->top, size);
    context->top = context->chunk->data;
    context->end = context->top + context->chunk->capacity;
  }
  char *reserved = context->top;
  context->top += size;
  return reserved;
}

static INLINE inline void leave_chunk(Context *context) {
  context->top = context->chunk->resume;
  context->chunk = context->chunk->previous;
  context->end = context->chunk->data + context->chunk->capacity;
}

INLINE void *PUBLIC(pop)(Context *context, size_t size, UNUSED uint64_t mark) {
  if (UNLIKELY(context->top == context->chunk->data))
    leave_chunk(context);
  foresee(context->top, size);
  return context->top -= size;
}

INLINE char *PUBLIC(passive_position)(const Context *context) {
  return is_empty(context->chunk, context->top) ? context->chunk->resume : context->top;
}

/* A null position is that of a tape without chunks. */
INLINE void PUBLIC(passive_rewind)(Context *context, char *position) {
  if (!context->chunk)
    return;
  while (context->chunk->previous && (position < context->chunk->data || context->end < position))
    leave_chunk(context);
  context->top = position ? position : context->chunk->data;
}
