/* The hooks of the calls that send, receive or probe. A call that blocks is one that does not, and a wait. */

#include "base/locks.h"
#include "libraries/mpi/messages.h"

#include <stdlib.h>
#include <string.h>

/* Reads a pointer, a count and a datatype. */
static Transfer transfer_of(Call *call, Mode mode) {
  Transfer it = {.kind = mode == RECEIVING ? RECEIVE : SEND, mode, buffer(call), .site = call->message};
  it.count = INTEGER;
  it.type = DATATYPE;
  add_to(call, &it.buffer, 0, it.count, it.type);
  return it;
}

static Envelope envelope_of(Call *call, _Bool has_communicator) {
  const int peer = INTEGER, tag = INTEGER;
  return (Envelope){has_communicator ? COMMUNICATOR : 0, peer, tag};
}

static Transfer addressed(Call *call, Mode mode) {
  Transfer it = transfer_of(call, mode);
  it.envelope = envelope_of(call, 1);
  return it;
}

/* `statuses` is null for a send. */
static int finish(const Call *call, Transfer *transfer, const Argument *statuses) {
  Status *const status = statuses ? (Status *)borrow_statuses(call, statuses->pointer, 1) : zeroed(sizeof *status);
  const int error = ONCE(MPI_Wait(&transfer->request, status));
  transcribe(call, status, statuses ? STATUS_SIZE : 0);
  complete_transfer(call, transfer, status);
  drop_buffer(&transfer->buffer);
  if (statuses)
    return_statuses(call, statuses->pointer, 1, (char *)status);
  else
    free(status);
  return error;
}

static int leave_pending(const Call *call, Transfer transfer, Handle *matched) {
  const int error = start_transfer(call, &transfer, matched);
  set_handle(call, from_end(call, 0)->pointer, 0, transfer.key = transfer.request, MPI_Request_c2f);
  keep_transfer(call, &transfer);
  return error;
}

static size_t tick(Post *post) {
  take_lock(&post->lock);
  const size_t now = post->clock++;
  release_lock(&post->lock);
  return now;
}

/* Another rank may be in its reverse sweep already, so a receive from any source sets adjoints aside. */
static int receive(const Call *call, Transfer transfer) {
  Post *const post = post_of(call);
  const Envelope from = transfer.envelope;
  const _Bool probes = from.peer == ANY_SOURCE && may_meet_adjoints(call, from);
  Status status;
  Handle matched = 0;
  while (probes && !IS_SKIPPED && !MPI_Mprobe(from.peer, from.tag, from.communicator, &matched, &status) &&
         is_adjoint(post, &status))
    set_aside(post, from.communicator, matched, &status, call->message);
  transfer.start = tick(post);
  return start_transfer(call, &transfer, probes ? &matched : NULL) ?: finish(call, &transfer, from_end(call, 0));
}

static int send(Call *call, Mode mode) {
  Transfer sent = addressed(call, mode);
  return start_transfer(call, &sent, NULL) ?: finish(call, &sent, NULL);
}

/* The program's own request is made, and never started. Each start is a transfer of the hook's. */
static int make_persistent(Call *call, Mode mode) {
  Transfer transfer = addressed(call, mode);
  void *const request = POINTER;
  announce(call, request, handle_size(call));
  const int error = PRIMAL;
  transcribe(call, request, handle_size(call));
  transfer.key = handle_at(call, request, 0, MPI_Request_f2c);
  transfer.is_persistent = 1;
  keep_transfer(call, &transfer);
  return error;
}

#define SENDS(name, mode)                                                                                              \
  RULE(name) { return send(call, mode); }                                                                              \
  RULE(i##name) { return leave_pending(call, addressed(call, mode), NULL); }                                           \
  RULE(name##_init) { return make_persistent(call, mode); }

SENDS(send, STANDARD)
SENDS(rsend, STANDARD)
SENDS(ssend, SYNCHRONOUS)
SENDS(bsend, BUFFERED)

RULE(recv) { return receive(call, addressed(call, RECEIVING)); }

RULE(irecv) { return leave_pending(call, addressed(call, RECEIVING), NULL); }

RULE(recv_init) { return make_persistent(call, RECEIVING); }

static int start_all(Call *call, int count) {
  const void *const requests = POINTER;
  int error = 0;
  for (int index = 0; index < count; index++) {
    Transfer *const transfer = claim_transfer(call, handle_at(call, requests, index, MPI_Request_f2c), 0);
    expect(call, transfer,
           "its request was made before the function; make it within, or use `MPI_Isend` and `MPI_Irecv`");
    error = start_transfer(call, transfer, NULL) ?: error;
    release_transfer(call, transfer, 0);
  }
  return error;
}

RULE(start) { return start_all(call, 1); }

RULE(startall) { return start_all(call, INTEGER); }

static int exchange(Call *call, _Bool replaces) {
  Transfer sent = transfer_of(call, STANDARD);
  sent.envelope = envelope_of(call, 0);
  Argument *const rest = call->next;
  call->next = replaces ? call->arguments : rest;
  Transfer received = transfer_of(call, RECEIVING);
  call->next = replaces ? rest : call->next;
  received.envelope = envelope_of(call, 1);
  sent.envelope.communicator = received.envelope.communicator;
  if (replaces && call->is_reverse)
    sent.copy = pack(&sent.buffer, allocated(sent.buffer.runs.size));
  return start_transfer(call, &sent, NULL) ?: receive(call, received) ?: finish(call, &sent, NULL);
}

RULE(sendrecv) { return exchange(call, 0); }

RULE(sendrecv_replace) { return exchange(call, 1); }

/* A probe that names its source and blocks has a message of the program's to find, and that comes first. */
static int probe(Call *call, _Bool blocks, _Bool matches) {
  Post *const post = post_of(call);
  const Envelope from = envelope_of(call, 1);
  const _Bool filters = may_meet_adjoints(call, from) && (!blocks || from.peer == ANY_SOURCE);
  int always = 1, *const is_found = blocks ? &always : POINTER, error;
  void *const message = matches ? POINTER : NULL, *const statuses = call->next->pointer;
  Status *const status = call->next->pointer = borrow_statuses(call, statuses, 1);
  announce(call, is_found, blocks ? 0 : sizeof *is_found);
  announce(call, message, matches ? handle_size(call) : 0);
  while (!(error = PRIMAL) && filters && !IS_SKIPPED && *is_found && is_adjoint(post, status)) {
    Handle matched = !matches                          ? 0
                     : IS_OPEN_MPI && call->is_fortran ? MPI_Message_f2c(*(int *)message)
                                                       : handle_in(message, 0);
    if (!matches)
      MPI_Mprobe(SOURCE(status), TAG(status), from.communicator, &matched, status);
    set_aside(post, from.communicator, matched, status, call->message);
  }
  transcribe(call, is_found, sizeof *is_found);
  transcribe(call, status, *is_found ? STATUS_SIZE : 0);
  if (*is_found)
    hide_tangents(call, status);
  if (*is_found && matches) {
    transcribe(call, message, handle_size(call));
    keep_transfer(call, &(Transfer){.key = handle_at(call, message, 0, MPI_Message_f2c),
                                    MATCHED,
                                    .envelope = {from.communicator, SOURCE(status), TAG(status)},
                                    tick(post),
                                    .is_active = 1,
                                    .site = call->message});
  }
  return_statuses(call, statuses, 1, (char *)status);
  return error;
}

RULE(probe) { return probe(call, 1, 0); }

RULE(iprobe) { return probe(call, 0, 0); }

RULE(mprobe) { return probe(call, 1, 1); }

RULE(improbe) { return probe(call, 0, 1); }

static int receive_matched(Call *call, _Bool blocks) {
  Transfer transfer = transfer_of(call, RECEIVING);
  void *const message = POINTER;
  Handle matched = handle_at(call, message, 0, MPI_Message_f2c);
  Transfer *const probed = claim_transfer(call, matched, 1);
  expect(call, probed, "its message was matched before the function; probe within it");
  transfer.envelope = probed->envelope, transfer.start = probed->start;
  release_transfer(call, probed, 1);
  const int error = !blocks ? leave_pending(call, transfer, &matched)
                            : start_transfer(call, &transfer, &matched) ?: finish(call, &transfer, from_end(call, 0));
  transcribe(call, &matched, sizeof matched);
  set_handle(call, message, 0, matched, MPI_Message_c2f);
  return error;
}

RULE(mrecv) { return receive_matched(call, 1); }

RULE(imrecv) { return receive_matched(call, 0); }
