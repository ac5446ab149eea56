/* The hooks of the calls that complete, cancel or free requests, and of the one that frees a communicator. */

#include "libraries/mpi/messages.h"
#include "tape/log.h"

#include <stdlib.h>
#include <string.h>

/* Which requests get a status. */
typedef enum { ONE, ALL, ANY, SOME } Choice;

static int place_of_status(const Call *call, Choice choice, int index, const int *indices) {
  int place = choice == ALL ? index : 0;
  while (choice == SOME && indices[place] != index + call->is_fortran)
    place++;
  return place;
}

/* The program's own call is made, with statuses that it cannot ignore. MPI replaces each request that it completes. */
static int complete(Call *call, Choice choice, _Bool blocks) {
  const int count = choice == ONE ? 1 : INTEGER, status_count = choice == ANY ? 1 : count;
  const size_t size = handle_size(call);
  char *const requests = POINTER;
  Transfer **const transfers = allocated(count * sizeof *transfers);
  for (int index = 0; index < count; index++) {
    const Transfer *it = transfers[index] = claim_transfer(call, handle_at(call, requests, index, MPI_Request_f2c), 0);
    if (it && it->is_persistent && it->is_active)
      set_handle(call, requests, index, it->request, MPI_Request_c2f);
  }
  char *const before = memcpy(allocated(count * size), requests, count * size);
  /* An index or a count, a flag or a list of indices, or both, precede the statuses. */
  const int output_count = choice == SOME ? 2 : (choice == ANY) + !blocks;
  const Argument *const outputs = call->next;
  Argument *const last = from_end(call, 0);
  void *const statuses = last->pointer;
  char *const borrowed = last->pointer = borrow_statuses(call, statuses, status_count);
  announce(call, requests, count * size);
  for (int index = 0; index < output_count; index++)
    announce(call, outputs[index].pointer, (choice == SOME && index ? count : 1) * sizeof(int));

  const int error = PRIMAL;

  transcribe(call, requests, count * size);
  transcribe(call, borrowed, status_count * STATUS_SIZE);
  for (int index = 0; index < output_count; index++)
    transcribe(call, outputs[index].pointer, (choice == SOME && index ? count : 1) * sizeof(int));
  for (int index = 0; index < count; index++) {
    Transfer *const it = transfers[index];
    if (!it)
      continue;
    const _Bool is_done = memcmp(requests + index * size, before + index * size, size);
    if (is_done) {
      const int place = place_of_status(call, choice, index, choice == SOME ? outputs[1].pointer : NULL);
      complete_transfer(call, it, (Status *)(borrowed + place * STATUS_SIZE));
    }
    if (it->is_persistent)
      set_handle(call, requests, index, it->key, MPI_Request_c2f);
    release_transfer(call, it, is_done && !it->is_persistent);
  }
  return_statuses(call, statuses, status_count, borrowed);
  free(before), free(transfers);
  return error;
}

#define COMPLETES(suffix, choice)                                                                                      \
  RULE(wait##suffix) { return complete(call, choice, 1); }                                                             \
  RULE(test##suffix) { return complete(call, choice, 0); }

COMPLETES(, ONE)
COMPLETES(all, ALL)
COMPLETES(any, ANY)
COMPLETES(some, SOME)

RULE(cancel) {
  Transfer *const it = claim_transfer(call, handle_at(call, POINTER, 0, MPI_Request_f2c), 0);
  if (!it)
    return PRIMAL;
  expect(call, it->kind == RECEIVE, "it cancels a send");
  const int error = ONCE(MPI_Cancel(&(Handle){it->request}));
  release_transfer(call, it, 0);
  return error;
}

/* A send goes on after its request has been freed. */
RULE(request_free) {
  void *const request = POINTER;
  Transfer *const it = claim_transfer(call, handle_at(call, request, 0, MPI_Request_f2c), 0);
  const _Bool is_sending = it && it->is_active, is_programs = !is_sending || it->is_persistent;
  expect(call, !is_sending || it->kind == SEND, "it frees a receive that is under way; wait for it instead");
  if (is_sending && !IS_SKIPPED)
    forget_send(post_of(call), it->copy, it->request);
  else if (is_sending)
    free(it->copy);
  if (it)
    release_transfer(call, it, 1);
  const int error = is_programs ? PRIMAL : 0;
  set_handle(call, request, 0, NO_REQUEST, MPI_Request_c2f);
  return error;
}

static void PUBLIC(free_communicator)(void *communicator, UNUSED size_t size, UNUSED size_t word) {
  MPI_Comm_free(&communicator);
}

/* The reverse sweep still needs the communicator, so it is freed when the request ends. */
RULE(comm_free) {
  void *const place = POINTER;
  const Handle communicator = handle_at(call, place, 0, MPI_Comm_f2c);
  Context *const request = call->context->loop ? call->context->loop->request : call->context;
  if (!IS_SKIPPED)
    PUBLIC(defer)((void *)communicator, 0, 0, PUBLIC(free_communicator), request);
  set_handle(call, place, 0, NO_COMMUNICATOR, MPI_Comm_c2f);
  return 0;
}
