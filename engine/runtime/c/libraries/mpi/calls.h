/* A call of MPI. C and Fortran pass its arguments differently, and all other files see them in C's terms. */

#pragma once

#include "abi/hooks.h"
#include "base/context.h"
#include "base/names.h"
#include "libraries/hooks.h"
#include "libraries/mpi/library.h"
#include "loops/transcripts.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
  Context *context;
  _Bool is_reverse, is_under_reverse, is_fortran;
  /* The engine knows that the call may use the memory which `MPI_Get_address` has been given. */
  _Bool is_remembered;
  const char *message;
  /* `count` arguments for each of `width` directions. Each function that reads one advances `next`. */
  Argument *arguments, *next;
  size_t count, width;
  /* Makes the program's own call, on the arguments as they then are. */
  int (*primal)(const Argument *);
} Call;

/* Defines the hook of a function, which also makes the call. */
#define RULE(name)                                                                                                     \
  static int rule_of_##name(Call *call);                                                                               \
  int PUBLIC(mpi_##name)(HOOK, size_t count, size_t width, int (*primal)(const Argument *)) {                          \
    Call call = open_call(context, phase, spelling, message, arguments, count, width, primal);                         \
    return close_call(&call, rule_of_##name(&call));                                                                   \
  }                                                                                                                    \
  static int rule_of_##name(Call *call)

Call open_call(HOOK, size_t count, size_t width, int (*primal)(const Argument *));
int close_call(const Call *call, int error);

void expect(const Call *call, _Bool condition, const char *reason);

int integer(Call *call);
Handle handle(Call *call, Handle (*from_fortran)(int));

/* Reads an array, of which the call uses so many bytes. */
const void *array(Call *call, size_t size);

#define INTEGER integer(call)
#define POINTER (call->next++->pointer)
#define COMMUNICATOR handle(call, MPI_Comm_f2c)
#define DATATYPE handle(call, MPI_Type_f2c)

/* The argument that has so many after it, without Fortran's for the error. */
Argument *from_end(const Call *call, size_t later);

/* Within a marked loop, a step that runs again talks to no rank. It gets from a transcript what its calls have yielded.
 */
#define IS_SKIPPED PUBLIC(skips)(call->context, 0)
#define ONCE(communication) (IS_SKIPPED ? 0 : (communication))
#define PRIMAL ONCE(call->primal(call->arguments))
void transcribe(const Call *call, void *start, size_t size);

/* Like `cover`. An outer request does not look into it, so a nested request has no MPI in its marked loops. */
void PUBLIC(passive_mpi_cover)(const Context *context, void *start, size_t size, uint64_t what);

/* Tells a marked loop that the call is about to write the program's memory. */
void announce(const Call *call, void *start, size_t size);

/* The size of the program's handles. */
size_t handle_size(const Call *call);

/* Reads or writes one of an array of the program's handles. */
Handle handle_at(const Call *call, const void *handles, int index, Handle (*from_fortran)(int));
void set_handle(const Call *call, void *handles, int index, Handle handle, int (*to_fortran)(Handle));

/* A copy of so many of the program's statuses, for the call to fill. A field that MPI leaves alone stays as it is. */
char *borrow_statuses(const Call *call, const void *statuses, int count);
void return_statuses(const Call *call, void *statuses, int count, char *borrowed);
