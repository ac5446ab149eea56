/* A call of MPI, and its buffers. Each function that reads an argument consumes it. */

#pragma once

#include "base/context.h"
#include "libraries/hooks.h"
#include "libraries/mpi/library.h"
#include "loops/transcripts.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
  Context *context;
  _Bool is_reverse, is_fortran;
  const char *message;
  const Argument *next;
} Call;

typedef struct {
  char *data, *shadow;
  int count;
  Handle type;
  /* The size of each float, or zero if the elements carry no derivative. */
  size_t size;
  _Bool needs_shadow;
  /* As an `Argument` has them, if the memory is tagged. There is no shadow then, until it is gathered. */
  size_t tagged_lane;
  uint64_t origin;
} Buffer;

void expect(const Call *call, _Bool condition, const char *reason);
int integer(Call *call);
Handle handle(Call *call, Handle (*from_fortran)(int));

#define INTEGER integer(call)
#define POINTER (call->next++->pointer)
#define COMMUNICATOR handle(call, MPI_Comm_f2c)

/* Reads the pointer of a buffer, without its count and its datatype. */
Buffer memory(Call *call);

/* Reads a pointer, a count and a datatype. Only `typed` examines the datatype, because on this rank it may mean
 * nothing. */
Buffer buffer(Call *call);

_Bool keeps_derivatives(Buffer buffer);

/* Fills in the size of the buffer's floats. It stops the program if the datatype would lose a derivative. */
Buffer typed(const Call *call, Buffer buffer);

Buffer resized(Buffer buffer, int count);

/* The part of one rank, within a buffer for all. */
Buffer part_of(Buffer buffer, int rank);

size_t bytes_of(Buffer buffer);

/* Within a marked loop, a step that runs again talks to no rank. It gets from a transcript what its calls have yielded. */
#define ONCE(communication) (PUBLIC(skips)(call->context, 0) ? 0 : (communication))
void transcribe(const Call *call, void *start, size_t size);
void transcribe_buffer(const Call *call, Buffer buffer);

/* Tells a marked loop that the call is about to use the buffer. */
void cover_buffer(const Call *call, Buffer buffer, _Bool is_written);

/* Writes to the program's memory, and first tells a marked loop. */
void give(const Call *call, void *to, const void *from, size_t size);

void give_status(const Call *call, char *statuses, int index, const Status *status);
Handle request_at(const Call *call, const char *requests, int index);
void set_request(const Call *call, char *requests, int index, Handle request);
