/* The tape of a split request, whose two sweeps the user calls apart.
 *
 * It belongs to no thread, and knows the function that reverses it. Reversing leaves it as it was, so it can be
 * reversed again. */

#include "abi/sizes.h"
#include "base/context.h"
#include "base/heap.h"
#include "base/names.h"
#include "tape/chunks.h"
#include "tape/log.h"
#include "tape/release.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SPLIT_CHUNK = 256 };

/* The slots of the request's thunk follow this header. */
typedef struct {
  _Alignas(SLOT_ALIGN) Context context;
} Tape;

/* Returns the address of the slots, which is also the handle that the other routines take. */
ROLE(SplitTape)
void *PUBLIC(split_open)(size_t slots, uint64_t signature, void (*reverse)(Context *)) {
  const size_t size = (sizeof(Tape) + slots + SLOT_ALIGN - 1) / SLOT_ALIGN * SLOT_ALIGN;
  Tape *tape = memset(checked(aligned_alloc(SLOT_ALIGN, size)), 0, size);
  Chunk *chunk = checked(malloc(sizeof(Chunk) + FIRST_SPLIT_CHUNK));
  *chunk = (Chunk){.capacity = FIRST_SPLIT_CHUNK};
  tape->context = (Context){chunk->data, chunk->data + FIRST_SPLIT_CHUNK, chunk, .reverse = reverse, signature};
  return tape + 1;
}

ROLE(SplitTape)
INLINE Context *PUBLIC(split_context)(Tape *slots) { return &slots[-1].context; }

ROLE(SplitTape)
INLINE _Bool PUBLIC(split_differs)(const Tape *slots, uint64_t signature) {
  return !slots || slots[-1].context.signature != signature;
}

/* Leaves the tape as it found it. */
ROLE(SplitTape)
void PUBLIC(split_reverse)(Tape *slots) {
  Context *context = &slots[-1].context;
  const Context before = *context;
  context->reverse(context);
  context->top = before.top;
  context->end = before.end;
  context->chunk = before.chunk;
}

INLINE void PUBLIC(note)(Context *context, void *address, size_t size) {
  context->journal = append_contents(context->journal, address, size);
}

ROLE(SplitTape)
INLINE _Bool PUBLIC(split_lacks_journal)(const Tape *slots) { return slots && !slots[-1].context.journal; }

/* Skips memory that has not changed, which may be read-only. */
static void write_back(Entry *entry) {
  if (entry->size && memcmp(entry->address, contents(entry), entry->size))
    memcpy(entry->address, contents(entry), entry->size);
}

static void drop_journal(Log *journal) {
  for (size_t index = 0; journal && index < journal->count; index++)
    drop_contents(&journal->entries[index]);
  free(journal);
}

/* Gives the caller's memory the contents that the first half found. Returns a journal of the present ones. */
ROLE(SplitTape)
Log *PUBLIC(split_rewind)(Tape *slots) {
  Log *journal = slots ? slots[-1].context.journal : NULL, *present = NULL;
  for (size_t index = journal ? journal->count : 0; index--;) {
    present = append_contents(present, journal->entries[index].address, journal->entries[index].size);
    write_back(&journal->entries[index]);
  }
  return present;
}

ROLE(SplitTape)
void PUBLIC(split_return_to)(Log *present) {
  for (size_t index = present ? present->count : 0; index--;)
    write_back(&present->entries[index]);
  drop_journal(present);
}

ROLE(SplitTape)
void PUBLIC(split_close)(Tape *slots) {
  if (slots) {
    drop_journal(slots[-1].context.journal);
    PUBLIC(release)(&slots[-1].context);
    free(slots - 1);
  }
}

/* Frees the tape when an exception leaves the first half, since the caller never gets that tape. */
ROLE(SplitTape)
void PUBLIC(split_abandon)(Context *context) { PUBLIC(split_close)((Tape *)context + 1); }
