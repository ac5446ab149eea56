#include "libraries/mpi/calls.h"

#include "loops/reports.h"
#include "tape/steps.h"

#include <stdlib.h>
#include <string.h>

Call open_call(HOOK, size_t count, size_t width, int (*primal)(const Argument *)) {
  /* Each direction retraces the call. The first to do so finds all its steps. */
  for (size_t lane = 0; phase & REVERSE && lane < width; lane++)
    PUBLIC(begin_steps)(context);
  Argument *const own = (Argument *)arguments;
  return (Call){context,
                phase & REVERSE,
                phase & UNDER_REVERSE,
                spelling == FORTRAN,
                phase & REMEMBERED,
                message,
                own,
                own,
                count,
                width,
                primal};
}

int close_call(const Call *call, int error) {
  if (call->is_fortran) {
    int *const place = from_end(call, 0)[1].pointer;
    announce(call, place, sizeof error);
    *place = error;
  }
  return error;
}

Argument *from_end(const Call *call, size_t later) {
  return call->arguments + call->count - call->is_remembered - call->is_fortran - 1 - later;
}

void expect(const Call *call, _Bool condition, const char *reason) {
  if (!condition)
    PUBLIC(stop_hook)(call->message, reason);
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_mpi_cover)(const Context *context, void *start, size_t size, uint64_t what) {
  PUBLIC(cover)(context, start, size, what);
}

const void *array(Call *call, size_t size) {
  if (size)
    PUBLIC(passive_mpi_cover)(call->context, call->next->pointer, size, IS_READ);
  return POINTER;
}

int integer(Call *call) { return call->is_fortran ? *(const int *)array(call, sizeof(int)) : (int)call->next++->word; }

Handle handle(Call *call, Handle (*from_fortran)(int)) {
  if (!IS_OPEN_MPI)
    return integer(call);
  return call->is_fortran ? from_fortran(integer(call)) : call->next++->word;
}

void transcribe(const Call *call, void *start, size_t size) {
  PUBLIC(transcribe)(call->context, SITE_OF_HOOKS, start, size);
}

void announce(const Call *call, void *start, size_t size) {
  if (size)
    PUBLIC(passive_mpi_cover)(call->context, start, size, 0);
}

size_t handle_size(const Call *call) { return call->is_fortran ? sizeof(int) : (size_t)HANDLE_SIZE; }

Handle handle_at(const Call *call, const void *handles, int index, Handle (*from_fortran)(int)) {
  PUBLIC(passive_mpi_cover)(call->context, (char *)handles + index * handle_size(call), handle_size(call), IS_READ);
  if (!IS_OPEN_MPI || !call->is_fortran)
    return handle_in(handles, index);
  Handle handle = ONCE(from_fortran(((const int *)handles)[index]));
  transcribe(call, &handle, sizeof handle);
  return handle;
}

void set_handle(const Call *call, void *handles, int index, Handle handle, int (*to_fortran)(Handle)) {
  if (IS_OPEN_MPI && call->is_fortran) {
    handle = ONCE(to_fortran(handle));
    transcribe(call, &handle, sizeof handle);
  }
  char *const place = (char *)handles + index * handle_size(call);
  announce(call, place, handle_size(call));
  memcpy(place, &handle, handle_size(call));
}

static _Bool are_ignored(const Call *call, const void *statuses) {
  return call->is_fortran ? statuses == MPI_F_STATUS_IGNORE || statuses == MPI_F_STATUSES_IGNORE
                          : statuses == NO_STATUS;
}

char *borrow_statuses(const Call *call, const void *statuses, int count) {
  char *const borrowed = zeroed(count * sizeof(Status));
  return are_ignored(call, statuses) ? borrowed : memcpy(borrowed, statuses, count * STATUS_SIZE);
}

void return_statuses(const Call *call, void *statuses, int count, char *borrowed) {
  if (!are_ignored(call, statuses)) {
    announce(call, statuses, count * STATUS_SIZE);
    memcpy(statuses, borrowed, count * STATUS_SIZE);
  }
  free(borrowed);
}
