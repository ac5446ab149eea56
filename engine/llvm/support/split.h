/* The tape of a split request. It belongs to no thread, and knows the function that reverses it. */

enum { FIRST_SPLIT_CHUNK = 256, SLOT_ALIGN = 64 };

/* The slots of the request's thunk follow it. */
typedef struct {
  _Alignas(SLOT_ALIGN) Context context;
  void (*reverse)(Context *);
  /* What both halves of the request must agree on. */
  uint64_t signature;
} Tape;

/* Returns the slots, which stand for the whole. */
void *PUBLIC(split_open)(size_t slots, uint64_t signature, void (*reverse)(Context *)) {
  const size_t size = (sizeof(Tape) + slots + SLOT_ALIGN - 1) / SLOT_ALIGN * SLOT_ALIGN;
  Tape *tape = memset(checked(aligned_alloc(SLOT_ALIGN, size)), 0, size);
  Chunk *chunk = checked(malloc(sizeof(Chunk) + FIRST_SPLIT_CHUNK));
  *chunk = (Chunk){.capacity = FIRST_SPLIT_CHUNK, .is_busy = 1};
  *tape = (Tape){{.top = chunk->data, .end = chunk->data + FIRST_SPLIT_CHUNK, .chunk = chunk}, reverse, signature};
  return tape + 1;
}

INLINE Context *PUBLIC(split_context)(Tape *slots) { return &slots[-1].context; }

INLINE _Bool PUBLIC(split_differs)(const Tape *slots, uint64_t signature) {
  return !slots || slots[-1].signature != signature;
}

/* Leaves the tape as it found it. */
void PUBLIC(split_reverse)(Tape *slots) {
  Context *context = &slots[-1].context;
  const Context before = *context;
  slots[-1].reverse(context);
  context->top = before.top;
  context->chunk = before.chunk;
  if (context->pages)
    wipe_pages(context->pages);
}

void PUBLIC(split_close)(Tape *slots) {
  if (slots) {
    PUBLIC(release)(&slots[-1].context);
    free(slots - 1);
  }
}
