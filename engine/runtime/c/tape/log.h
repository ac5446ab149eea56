/* The log of what must wait for the end of a request. */

#pragma once

#include "base/context.h"
#include "base/names.h"

#include <stddef.h>

typedef void Deallocator(void *block, size_t, size_t);

/* A call of the deallocator. Without one, it is `size` bytes to write back, which `word` holds if they fit, and else
 * points to. */
typedef struct {
  Deallocator *deallocator;
  void *address;
  size_t size, word;
} Entry;

typedef struct Log {
  size_t count, capacity;
  Entry entries[];
} Log;

/* Returns the log, which may have moved. */
Log *append(Log *log, Deallocator *deallocator, void *address, size_t size, size_t word);

/* The bytes that an entry without a deallocator holds. */
void *contents(Entry *entry);

void drop_contents(Entry *entry);

/* Runs the entries from the latest to the earliest, and frees the log. So the last write of the forward sweep wins, and
 * nothing is freed before it is written. */
void PUBLIC(passive_replay)(Log *log);

/* Calls the deallocator when the request ends, unless the block is null. */
void PUBLIC(defer)(void *block, size_t size, size_t word, Deallocator *deallocator, Context *context);

/* Appends the present contents of these bytes. Returns the log, which may have moved. */
Log *append_contents(Log *log, void *address, size_t size);
