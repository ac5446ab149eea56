/* Reads the arguments of a call of MPI, and writes its results. C and Fortran pass them differently, and all other
 * files see them in C's terms. */

#include "libraries/mpi/calls.h"

#include "base/names.h"
#include "loops/reports.h"
#include "tape/steps.h"

#include <string.h>

void expect(const Call *call, _Bool condition, const char *reason) {
  if (!condition)
    PUBLIC(stop_hook)(call->message, reason);
}

int integer(Call *call) {
  const Argument *argument = call->next++;
  if (call->is_fortran)
    PUBLIC(cover)(call->context, argument->pointer, sizeof(int), IS_READ);
  return call->is_fortran ? *(const int *)argument->pointer : (int)argument->word;
}

Handle handle(Call *call, Handle (*from_fortran)(int)) {
  if (!IS_OPEN_MPI)
    return integer(call);
  return call->is_fortran ? from_fortran(integer(call)) : call->next++->word;
}
#define DATATYPE handle(call, MPI_Type_f2c)

Buffer memory(Call *call) {
  const Argument *argument = call->next++;
  const void *in_place = IS_OPEN_MPI ? mpi_fortran_in_place_ : &MPIR_F_MPI_IN_PLACE ? MPIR_F_MPI_IN_PLACE : NULL;
  return (Buffer){.data = call->is_fortran && in_place && argument->pointer == in_place ? IN_PLACE : argument->pointer,
                  .shadow = argument->tagged_lane ? NULL : argument->shadow,
                  .tagged_lane = argument->tagged_lane,
                  .origin = (uintptr_t)argument->shadow,
                  .needs_shadow = argument->needs_shadow};
}

Buffer buffer(Call *call) {
  Buffer buffer = memory(call);
  buffer.count = INTEGER;
  buffer.type = DATATYPE;
  return buffer;
}

static _Bool starts(const char *name, const char *start) { return !strncmp(name, start, strlen(start)); }

_Bool keeps_derivatives(Buffer buffer) { return buffer.shadow || buffer.tagged_lane; }

Buffer typed(const Call *call, Buffer buffer) {
  char name[LONGEST_NAME] = "";
  int size, length;
  MPI_Type_get_name(buffer.type, name, &length);
  MPI_Type_size(buffer.type, &size);
  const _Bool is_float = !strcmp(name, "MPI_DOUBLE") || !strcmp(name, "MPI_FLOAT") ||
                         !strcmp(name, "MPI_DOUBLE_PRECISION") || (starts(name, "MPI_REAL") && size <= 8);
  const _Bool is_integer = starts(name, "MPI_INT") || starts(name, "MPI_UINT") || starts(name, "MPI_LOGICAL") ||
                           starts(name, "MPI_LONG_LONG") || !strcmp(name, "MPI_LONG") || !strcmp(name, "MPI_SHORT") ||
                           (starts(name, "MPI_UNSIGNED") && size > 1) || !strcmp(name, "MPI_C_BOOL");
  expect(call, is_float || is_integer || !keeps_derivatives(buffer) || !buffer.count,
         "its buffer holds active values, and its datatype is not that of `float` or `double`");
  expect(call, !is_float || !buffer.needs_shadow || keeps_derivatives(buffer) || !buffer.count, NO_SHADOW);
  buffer.size = is_float ? size : 0;
  return buffer;
}

Buffer resized(Buffer buffer, int count) { return buffer.count = count, buffer; }

Buffer part_of(Buffer buffer, int rank) {
  const size_t start = (size_t)rank * buffer.count * buffer.size;
  buffer.data += start;
  buffer.shadow = buffer.shadow ? buffer.shadow + start : NULL;
  return buffer;
}

size_t bytes_of(Buffer buffer) { return buffer.count * buffer.size; }

void transcribe(const Call *call, void *start, size_t size) {
  PUBLIC(transcribe)(call->context, SITE_OF_HOOKS, start, size);
}

/* Narrows the buffer to where its datatype starts, and returns how many bytes follow. */
static size_t extent_of(Buffer *buffer) {
  intptr_t start, extent;
  MPI_Type_get_extent(buffer->type, &start, &extent);
  buffer->data += start;
  return buffer->count * extent;
}

void transcribe_buffer(const Call *call, Buffer buffer) {
  if (call->context->loop && buffer.count > 0) {
    const size_t size = extent_of(&buffer);
    transcribe(call, buffer.data, size);
  }
}

void cover_buffer(const Call *call, Buffer buffer, _Bool is_written) {
  if (call->context->loop && buffer.count > 0) {
    const size_t size = extent_of(&buffer);
    cover_array(call->context, buffer.data, size, is_written, buffer.tagged_lane, buffer.size ? buffer.shadow : NULL,
                buffer.size == 4 ? SINGLE : DOUBLE);
  }
}

void give(const Call *call, void *to, const void *from, size_t size) {
  PUBLIC(cover)(call->context, to, size, 0);
  memcpy(to, from, size);
}

void give_status(const Call *call, char *statuses, int index, const Status *status) {
  const _Bool is_ignored = call->is_fortran
                               ? (int *)statuses == MPI_F_STATUS_IGNORE || (int *)statuses == MPI_F_STATUSES_IGNORE
                               : statuses == NO_STATUS;
  if (!is_ignored)
    give(call, statuses + index * STATUS_SIZE, status, STATUS_SIZE);
}

Handle request_at(const Call *call, const char *requests, int index) {
  if (IS_OPEN_MPI && !call->is_fortran)
    return ((const Handle *)requests)[index];
  const int number = ((const int *)requests)[index];
  Handle request = IS_OPEN_MPI ? ONCE(MPI_Request_f2c(number)) : (unsigned)number;
  transcribe(call, &request, IS_OPEN_MPI ? sizeof request : 0);
  return request;
}

void set_request(const Call *call, char *requests, int index, Handle request) {
  if (IS_OPEN_MPI && !call->is_fortran)
    return give(call, (Handle *)requests + index, &request, sizeof request);
  int number = IS_OPEN_MPI ? ONCE(MPI_Request_c2f(request)) : request;
  transcribe(call, &number, IS_OPEN_MPI ? sizeof number : 0);
  give(call, (int *)requests + index, &number, sizeof number);
}
