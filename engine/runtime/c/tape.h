/* The tape: a bump stack in chunks. A reservation never straddles two. */

typedef struct Chunk {
  struct Chunk *previous, *next;
  char *resume; /* The top of the previous chunk. */
  size_t capacity;
  /* It is the first of a GPU's thread, and lies in its frame. */
  _Bool is_in_frame;
  /* What has filled the tape so far. All chunks of a tape have the same, once it is large enough to have one. */
  struct Survey *survey;
  _Alignas(16) char data[];
} Chunk;

/* Where the next reservation goes. */
typedef struct {
  Chunk *chunk;
  char *top;
} Room;

/* The mark is odd or zero, or else the address of a `Site`. */
static Room find_room(Chunk *chunk, char *top, size_t size, uint64_t mark);
static INLINE inline char *end_of(Room room, size_t size);
static INLINE inline void foresee(const char *top, size_t size);

/* Such a chunk is stepped over, so that a pop never has to leave two. */
static INLINE inline _Bool is_empty(const Chunk *chunk, const char *top) {
  return chunk && chunk->previous && top == chunk->data;
}

/* The mark is for an outer derivative, which must know what each `pop` returns. */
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
  while (context->chunk->previous &&
         (position < context->chunk->data || context->chunk->data + context->chunk->capacity < position))
    leave_chunk(context);
  context->top = position ? position : context->chunk->data;
  context->end = context->end < context->top ? context->top : context->end;
}
