/* The memory that a call sends or receives. */

#pragma once

#include "libraries/mpi/calls.h"
#include "libraries/mpi/datatypes.h"

typedef struct {
  /* Their starts are addresses. */
  Runs runs;
  /* The program's pointer in C's terms, which may be `IN_PLACE`, or null for `MPI_BOTTOM`. */
  char *data;
  /* That argument, in each direction. */
  Argument *memory;
} Buffer;

/* Reads a pointer. The buffer is empty until parts are added. */
Buffer buffer(Call *call);

/* Another buffer with the same pointer. */
Buffer empty_like(const Call *call, const Buffer *buffer);

/* Adds so many elements, from so many bytes behind the pointer. */
void add_to(const Call *call, Buffer *buffer, intptr_t offset, int count, Handle type);

/* Keeps the first bytes alone. */
void shorten(Buffer *buffer, size_t size);

void drop_buffer(Buffer *buffer);

/* The argument through which the run is reached, in one direction. */
const Argument *memory_of(const Call *call, const Buffer *buffer, const Run *run, size_t lane);

/* The sort of all its runs, or else `BYTES`. */
Sort sort_of_all(const Buffer *buffer);

/* Both copy the program's own bytes. The first returns `bytes`. */
char *pack(const Buffer *buffer, char *bytes);
void unpack(const Buffer *buffer, const char *bytes);

/* Tells a marked loop that the call is about to use the buffer. */
void cover_buffer(const Call *call, const Buffer *buffer, _Bool is_written);
void transcribe_buffer(const Call *call, const Buffer *buffer);
