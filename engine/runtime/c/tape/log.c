/* What must wait for the end of a request: deallocations, and redoing the writes that the reverse sweep has undone.
 * A null log is an empty one. */

#include "tape/log.h"

#include "base/heap.h"

#include <stdlib.h>
#include <string.h>

NOINLINE Log *append(Log *log, Deallocator *deallocator, void *address, size_t size, size_t word) {
  const size_t count = log ? log->count : 0;
  if (!log || count == log->capacity) {
    const size_t capacity = 2 * count + 16;
    log = checked(realloc(log, sizeof(Log) + capacity * sizeof(Entry)));
    log->capacity = capacity;
  }
  log->entries[count] = (Entry){deallocator, address, size, word};
  log->count = count + 1;
  return log;
}

INLINE void *contents(Entry *entry) {
  return entry->size <= sizeof entry->word ? (void *)&entry->word : (void *)entry->word;
}

INLINE void drop_contents(Entry *entry) {
  if (entry->size > sizeof entry->word)
    free(contents(entry));
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_replay)(Log *log) {
  for (Entry *entry = log->entries + log->count; entry-- != log->entries;) {
    if (entry->deallocator) {
      entry->deallocator(entry->address, entry->size, entry->word);
    } else {
      memcpy(entry->address, contents(entry), entry->size);
      drop_contents(entry);
    }
  }
  free(log);
}

ROLE(Defer)
INLINE void PUBLIC(defer)(void *block, size_t size, size_t word, Deallocator *deallocator, Context *context) {
  if (block)
    context->log = append(context->log, deallocator, block, size, word);
}

INLINE Log *append_contents(Log *log, void *address, size_t size) {
  size_t word = 0;
  if (size <= sizeof word)
    memcpy(&word, address, size);
  else
    word = (size_t)memcpy(checked(malloc(size)), address, size);
  return append(log, NULL, address, size, word);
}

INLINE void PUBLIC(redo)(Context *context, void *address, size_t size) {
  context->log = append_contents(context->log, address, size);
}
