/* The derivatives of messages from one rank to another.
 *
 * In forward mode a message holds its tangents after its values. In reverse mode its adjoint is sent back without
 * waiting, from the receiver to the sender. So only the reverse of a send can block, and only on what came after
 * that send. If the program has no deadlock, neither has its reverse.
 *
 * An adjoint has an MPI tag of its own, from the top of the range. That encodes the message's tag, and its number
 * among the messages between the two ranks. Both sides can count those, whatever the order in which they complete. */

#include "libraries/mpi/messages.h"

#include "base/context.h"
#include "base/names.h"
#include "libraries/hooks.h"
#include "libraries/mpi/shadows.h"
#include "loops/reports.h"
#include "tape/log.h"
#include "tape/steps.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBERS_PER_TAG = 32 };

static void finish_sends(Post *post, _Bool waits) {
  for (Transfer **link = &post->outgoing, *sent; (sent = *link);) {
    int is_done = 1;
    if (waits)
      MPI_Wait(&sent->request, NO_STATUS);
    else
      MPI_Test(&sent->request, &is_done, NO_STATUS);
    if (!is_done)
      return;
    *link = sent->next_pending;
    free(sent->copy);
    free(sent);
  }
}

static const char UNFINISHED[] = "the function returns before it has waited for the message";

static void expect_no_receive(const Post *post, const char *reason) {
  for (const Transfer *transfer = post->pending; transfer; transfer = transfer->next_pending)
    if (!transfer->is_send)
      PUBLIC(stop_hook)(transfer->message, reason);
}

static void PUBLIC(close_post)(void *post, UNUSED size_t size, UNUSED size_t word) {
  expect_no_receive(post, UNFINISHED);
  finish_sends(post, 1);
  for (Counter *counter = ((Post *)post)->counters, *next; counter; counter = next) {
    next = counter->next;
    free(counter);
  }
  free(post);
}

static void PUBLIC(reverse_post)(Context *context, UNUSED void *record) { finish_sends(context->post, 1); }

static int compare_envelopes(const Transfer *one, const Transfer *other) {
  const Handle left[] = {one->communicator, one->is_send, one->peer, one->tag};
  const Handle right[] = {other->communicator, other->is_send, other->peer, other->tag};
  return memcmp(left, right, sizeof left);
}

static int PUBLIC(compare_transfers)(const void *left, const void *right) {
  const Transfer *one = *(Transfer *const *)left, *other = *(Transfer *const *)right;
  return compare_envelopes(one, other) ?: (one->start > other->start) - (one->start < other->start);
}

/* The count is part of a marked loop's state, so a step that runs again gives its messages the same numbers. */
static size_t *counter_for(Context *context, const Transfer *transfer) {
  Counter **link = &context->post->counters;
  while (*link && compare_envelopes(&(*link)->envelope, transfer))
    link = &(*link)->next;
  if (!*link) {
    *link = zeroed(sizeof **link);
    (*link)->envelope = *transfer;
  }
  PUBLIC(cover)(context, &(*link)->count, sizeof(size_t), 0);
  return &(*link)->count;
}

/* Messages with one envelope are matched in the order in which they start. */
static void PUBLIC(number_transfers)(Context *context) {
  Post *const post = context->post;
  expect_no_receive(post, "a marked loop starts or ends a step before it has waited for the message");
  size_t count = 0, *counter = NULL;
  for (Transfer *transfer = post->latest; transfer; transfer = transfer->previous)
    count++;
  Transfer **all = zeroed(count * sizeof *all), **next = all;
  for (; post->latest; post->latest = post->latest->previous)
    *next++ = post->latest;
  qsort(all, count, sizeof *all, PUBLIC(compare_transfers));
  for (size_t index = 0; index < count; index++) {
    Transfer *transfer = all[index];
    if (!index || compare_envelopes(all[index - 1], transfer))
      counter = counter_for(context, transfer);
    transfer->number = (*counter)++;
    const Transfer *namesake = index < NUMBERS_PER_TAG ? NULL : all[index - NUMBERS_PER_TAG];
    if (namesake && !compare_envelopes(namesake, transfer) && namesake->end > transfer->end)
      PUBLIC(stop_hook)(transfer->message, "it completes before 32 earlier messages with its source and tag");
  }
  free(all);
}

static void PUBLIC(agree)(Context *context, double *numbers, int count) {
  MPI_Allreduce(IN_PLACE, numbers, count, OF_DOUBLES, MAXIMUM, context->post->office.communicator);
}

Post *post_of(const Call *call) {
  Context *context = call->context;
  if (!context->post) {
    int *largest, is_set;
    MPI_Comm_get_attr(WORLD, LARGEST_TAG_KEY, &largest, &is_set);
    context->post = zeroed(sizeof(Post));
    *context->post = (Post){{PUBLIC(number_transfers), PUBLIC(agree), 0}, .largest_tag = *largest};
    PUBLIC(defer)(context->post, 0, 0, PUBLIC(close_post), context->loop ? context->loop->request : context);
    if (call->is_reverse)
      PUBLIC(add_step)(context, 0, PUBLIC(reverse_post));
  }
  return context->post;
}

static _Bool is_for_adjoints(const Post *post, int tag) { return tag > post->largest_tag / 2; }

void send_and_forget(Post *post, Buffer buffer, char *numbers, int peer, int tag, Handle communicator) {
  finish_sends(post, 0);
  Transfer *sent = zeroed(sizeof *sent);
  *sent = (Transfer){.next_pending = post->outgoing, .copy = numbers};
  post->outgoing = sent;
  MPI_Isend(numbers, buffer.count, buffer.type, peer, tag, communicator, &sent->request);
}

static char *receive_adjoint(Post *post, const Transfer *transfer, int tag) {
  Transfer **found = NULL;
  for (Transfer **link = &post->early; *link; link = &(*link)->next_pending)
    if ((*link)->communicator == transfer->communicator && (*link)->peer == transfer->peer && (*link)->tag == tag)
      found = link;
  if (found) {
    Transfer *early = *found;
    char *numbers = early->copy;
    *found = early->next_pending;
    free(early);
    return numbers;
  }
  const Buffer buffer = transfer->buffer;
  char *numbers = zeroed(bytes_of(buffer));
  MPI_Recv(numbers, buffer.count, buffer.type, transfer->peer, tag, transfer->communicator, NO_STATUS);
  return numbers;
}

static void PUBLIC(reverse_transfer)(Context *context, void *record) {
  Post *post = context->post;
  const Transfer *transfer = record;
  if (post->latest) {
    expect_no_receive(post, UNFINISHED);
    PUBLIC(number_transfers)(context);
  }
  const Buffer buffer = transfer->buffer;
  const int tag = post->largest_tag - transfer->tag * NUMBERS_PER_TAG - transfer->number % NUMBERS_PER_TAG;
  if (transfer->is_send) {
    free(access_shadow(buffer, ADD, receive_adjoint(post, transfer, tag)));
  } else {
    char *adjoints = access_shadow(buffer, TAKE, zeroed(bytes_of(buffer)));
    send_and_forget(post, buffer, adjoints, transfer->peer, tag, transfer->communicator);
  }
}

static void record(const Call *call, const Transfer *transfer) {
  Post *post = post_of(call);
  if (!transfer->buffer.count)
    return;
  expect(call, transfer->tag < post->largest_tag / 2 / NUMBERS_PER_TAG,
         "its tag leaves no room for that of its adjoint");
  const Buffer buffer = pinned(call, transfer->buffer, !transfer->is_send);
  Transfer *kept = PUBLIC(add_step)(call->context, sizeof *kept, PUBLIC(reverse_transfer));
  *kept = *transfer;
  kept->buffer = buffer;
  kept->previous = post->latest;
  kept->end = post->clock++;
  post->latest = kept;
}

static _Bool has_derivatives(const Transfer *transfer) { return transfer->buffer.size && transfer->peer != NOBODY; }

Transfer begin(const Call *call, _Bool is_send, Buffer buffer, int peer, int tag, Handle communicator) {
  Transfer transfer = {.buffer = typed(call, buffer),
                       communicator,
                       0,
                       peer,
                       tag,
                       is_send,
                       post_of(call)->clock++,
                       .message = call->message};
  const size_t bytes = bytes_of(transfer.buffer);
  Office *const office = &call->context->post->office;
  office->communicator = office->communicator ?: communicator;
  if (peer != NOBODY)
    cover_buffer(call, transfer.buffer, !is_send);
  if (has_derivatives(&transfer) && !call->is_reverse) {
    expect(call, buffer.count <= INT32_MAX / 2, "the message is too long to hold its tangents too");
    transfer.copy = zeroed(2 * bytes);
    if (is_send)
      read_tangents(call, transfer.buffer, (char *)memcpy(transfer.copy, buffer.data, bytes) + bytes);
  } else if (has_derivatives(&transfer) && is_send) {
    record(call, &transfer);
  }
  return transfer;
}

static void complete(const Call *call, Transfer *transfer, Status *status) {
  if (!transfer->is_send && transfer->peer != NOBODY && call->is_reverse && call->context->loop) {
    Buffer received = transfer->buffer;
    MPI_Get_count(status, received.type, &received.count);
    transcribe_buffer(call, received.count == UNDEFINED ? transfer->buffer : received);
  }
  if (!transfer->is_send && call->is_reverse)
    expect(call, transfer->tag != ANY_TAG || !is_for_adjoints(call->context->post, TAG(status)),
           "a receive for any tag has met another rank's adjoint; give it a tag, or use `MPI_Recv`");
  if (!transfer->is_send && !transfer->buffer.size && transfer->buffer.tagged_lane) {
    MPI_Get_count(status, transfer->buffer.type, &transfer->buffer.count);
    write_integers(call, transfer->buffer);
  }
  if (!transfer->is_send && has_derivatives(transfer)) {
    Buffer *buffer = &transfer->buffer;
    MPI_Get_count(status, buffer->type, &buffer->count);
    transfer->peer = SOURCE(status);
    transfer->tag = TAG(status);
    if (call->is_reverse)
      return record(call, transfer);
    MPI_Status_set_elements(status, buffer->type, buffer->count /= 2);
    memcpy(buffer->data, transfer->copy, bytes_of(*buffer));
    write_tangents(call, *buffer, transfer->copy + bytes_of(*buffer));
  }
  free(transfer->copy);
}

int receive(const Call *call, Transfer transfer, void *statuses) {
  Post *post = call->context->post;
  Status status;
  Handle found = 0;
  const _Bool probes = call->is_reverse && transfer.tag == ANY_TAG && !PUBLIC(skips)(call->context, 0);
  while (probes && !MPI_Mprobe(ENVELOPE(transfer), &found, &status) && is_for_adjoints(post, TAG(&status))) {
    int bytes;
    MPI_Get_count(&status, BYTE, &bytes);
    Transfer *early = zeroed(sizeof *early);
    *early = (Transfer){.next_pending = post->early,
                        .communicator = transfer.communicator,
                        .peer = SOURCE(&status),
                        .tag = TAG(&status),
                        .copy = zeroed(bytes)};
    post->early = early;
    MPI_Mrecv(early->copy, bytes, BYTE, &found, &status);
  }
  const int error = probes ? MPI_Mrecv(MESSAGE(transfer), &found, &status)
                           : ONCE(MPI_Recv(MESSAGE(transfer), ENVELOPE(transfer), &status));
  transcribe(call, &status, sizeof status);
  complete(call, &transfer, &status);
  give_status(call, statuses, 0, &status);
  return error;
}

void leave_pending(const Call *call, Transfer *transfer, void *request) {
  Post *post = call->context->post;
  transcribe(call, &transfer->request, sizeof transfer->request);
  set_request(call, request, 0, transfer->request);
  if (transfer->is_send ? transfer->copy != NULL : transfer->peer != NOBODY) {
    Transfer *pending = memcpy(zeroed(sizeof *pending), transfer, sizeof *pending);
    pending->next_pending = post->pending;
    post->pending = pending;
  }
}

void complete_request(const Call *call, Handle request, Status *status) {
  Transfer **link = &post_of(call)->pending;
  while (*link && (*link)->request != request)
    link = &(*link)->next_pending;
  Transfer *transfer = *link;
  if (transfer) {
    *link = transfer->next_pending;
    complete(call, transfer, status);
    free(transfer);
  }
}

int wait_for(const Call *call, void *requests, int index, void *statuses) {
  const Handle before = request_at(call, requests, index);
  Handle request = before;
  Status status;
  const int error = ONCE(MPI_Wait(&request, &status));
  transcribe(call, &request, sizeof request);
  transcribe(call, &status, sizeof status);
  complete_request(call, before, &status);
  set_request(call, requests, index, request);
  give_status(call, statuses, index, &status);
  return error;
}
