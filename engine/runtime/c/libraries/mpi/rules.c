/* The hooks of MPI. Each also makes the call itself, through the C interface.
 *
 * One rank cannot know whether another's numbers are active. So every `float` and `double` that a request sends has
 * a derivative, if only zero. */

#include "abi/hooks.h"
#include "base/names.h"
#include "libraries/hooks.h"
#include "libraries/mpi/calls.h"
#include "libraries/mpi/collectives.h"
#include "libraries/mpi/library.h"
#include "libraries/mpi/messages.h"
#include "tape/log.h"
#include "tape/steps.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Fortran takes the error through one more argument. */
#define RULE(name)                                                                                                     \
  static int rule_of_##name(Call *call);                                                                               \
  int PUBLIC(mpi_##name)(HOOK) {                                                                                       \
    Call call = {context, phase & REVERSE, spelling == FORTRAN, message, arguments};                                   \
    if (call.is_reverse)                                                                                               \
      PUBLIC(begin_steps)(context);                                                                                    \
    const int error = rule_of_##name(&call);                                                                           \
    if (call.is_fortran)                                                                                               \
      give(&call, call.next->pointer, &error, sizeof error);                                                           \
    return error;                                                                                                      \
  }                                                                                                                    \
  static int rule_of_##name(Call *call)

static Transfer transfer_of(Call *call, _Bool is_send) {
  const Buffer data = buffer(call);
  const int peer = INTEGER, tag = INTEGER;
  return begin(call, is_send, data, peer, tag, COMMUNICATOR);
}

static int send(Call *call, Send *function) {
  const Transfer sent = transfer_of(call, 1);
  const int error = ONCE(function(MESSAGE(sent), ENVELOPE(sent)));
  free(sent.copy);
  return error;
}

static int start_send(Call *call, StartSend *function) {
  Transfer sent = transfer_of(call, 1);
  const int error = ONCE(function(MESSAGE(sent), ENVELOPE(sent), &sent.request));
  leave_pending(call, &sent, POINTER);
  return error;
}

/* The receive may replace what is sent. */
static int exchange(Call *call, _Bool replaces) {
  const Buffer from = buffer(call);
  const int destination = INTEGER, send_tag = INTEGER;
  const Buffer to = replaces ? from : buffer(call);
  const int source = INTEGER, receive_tag = INTEGER;
  const Handle communicator = COMMUNICATOR;
  Transfer sent = begin(call, 1, from, destination, send_tag, communicator);
  if (replaces) {
    intptr_t start, extent;
    MPI_Type_get_extent(from.type, &start, &extent);
    expect(call, !start, "its datatype does not start at its buffer");
    sent.buffer.data = memcpy(zeroed(from.count * extent), from.data, from.count * extent);
  }
  ONCE(MPI_Isend(MESSAGE(sent), ENVELOPE(sent), &sent.request));
  const int error = receive(call, begin(call, 0, to, source, receive_tag, communicator), POINTER);
  ONCE(MPI_Wait(&sent.request, NO_STATUS));
  free(sent.copy);
  free(replaces ? sent.buffer.data : NULL);
  return error;
}

RULE(send) { return send(call, MPI_Send); }

RULE(ssend) { return send(call, MPI_Ssend); }

/* The program's buffer has no room for tangents. */
RULE(bsend) {
  const Transfer sent = transfer_of(call, 1);
  if (!sent.copy)
    return ONCE(MPI_Bsend(MESSAGE(sent), ENVELOPE(sent)));
  send_and_forget(call->context->post, resized(sent.buffer, 2 * sent.buffer.count), sent.copy, ENVELOPE(sent));
  return 0;
}

RULE(isend) { return start_send(call, MPI_Isend); }

RULE(issend) { return start_send(call, MPI_Issend); }

RULE(recv) {
  const Transfer received = transfer_of(call, 0);
  return receive(call, received, POINTER);
}

RULE(irecv) {
  Transfer received = transfer_of(call, 0);
  const int error = ONCE(MPI_Irecv(MESSAGE(received), ENVELOPE(received), &received.request));
  leave_pending(call, &received, POINTER);
  return error;
}

RULE(sendrecv) { return exchange(call, 0); }

RULE(sendrecv_replace) { return exchange(call, 1); }

RULE(wait) {
  void *request = POINTER;
  return wait_for(call, request, 0, POINTER);
}

RULE(waitall) {
  const int count = INTEGER;
  void *requests = POINTER, *statuses = POINTER;
  int error = 0;
  for (int index = 0; index < count; index++)
    error = wait_for(call, requests, index, statuses) ?: error;
  return error;
}

RULE(waitany) {
  const int count = INTEGER;
  void *requests = POINTER;
  int *given_index = POINTER, chosen, *index = &chosen;
  char *copies = zeroed(count * HANDLE_SIZE);
  const Call in_c = {.context = &(Context){0}};
  Handle *before = zeroed(count * sizeof *before);
  for (int at = 0; at < count; at++)
    set_request(&in_c, copies, at, before[at] = request_at(call, requests, at));
  Status status;
  const int error = ONCE(MPI_Waitany(count, copies, index, &status));
  transcribe(call, copies, count * HANDLE_SIZE);
  transcribe(call, index, sizeof *index);
  transcribe(call, &status, sizeof status);
  if (*index != UNDEFINED) {
    complete_request(call, before[*index], &status);
    set_request(call, requests, *index, request_at(&in_c, copies, *index));
    *index += call->is_fortran;
  }
  give(call, given_index, index, sizeof *index);
  give_status(call, POINTER, 0, &status);
  free(before);
  free(copies);
  return error;
}

RULE(bcast) {
  const Buffer data = typed(call, buffer(call));
  const int root = INTEGER;
  Collective it = collective(call, BROADCAST, root, COMMUNICATOR);
  it.unit = it.to = data;
  it.from = it.rank == root ? data : (Buffer){0};
  follow(call, &it);
  return delivered(call, &it, ONCE(MPI_Bcast(data.data, data.count, data.type, root, it.communicator)));
}

RULE(reduce) { return reduce(call, REDUCE); }

RULE(allreduce) { return reduce(call, ALL_REDUCE); }

RULE(gather) { return distribute(call, GATHER); }

RULE(scatter) { return distribute(call, SCATTER); }

RULE(allgather) { return distribute(call, ALL_GATHER); }

RULE(alltoall) { return distribute(call, ALL_TO_ALL); }

static void PUBLIC(free_communicator)(void *communicator, UNUSED size_t size, UNUSED size_t word) {
  MPI_Comm_free(&communicator);
}

/* The reverse sweep still needs the communicator, so it is freed when the request ends. */
RULE(comm_free) {
  void *place = call->next->pointer;
  const _Bool is_pointer = IS_OPEN_MPI && !call->is_fortran;
  const Handle communicator = call->is_fortran ? COMMUNICATOR : is_pointer ? *(Handle *)place : *(int *)place;
  const Handle none = IS_OPEN_MPI && call->is_fortran ? MPI_Comm_c2f(NO_COMMUNICATOR) : NO_COMMUNICATOR;
  Context *const request = call->context->loop ? call->context->loop->request : call->context;
  if (!PUBLIC(skips)(call->context, 0))
    PUBLIC(defer)((void *)communicator, 0, 0, PUBLIC(free_communicator), request);
  give(call, place, &none, is_pointer ? sizeof(Handle) : sizeof(int));
  return 0;
}
