/* In forward mode a message holds its values, and then an image for each direction. In reverse mode it is as the
 * program has it, and the images of its adjoints come back by the post.
 *
 * One rank cannot know whether another's bytes are active. So every message has a derivative, if only zero. */

#include "libraries/mpi/messages.h"

#include "base/locks.h"
#include "libraries/mpi/images.h"
#include "tape/steps.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Identity identity;
  const char *site;
  size_t size, width;
  const Pinned *lanes[];
} Taped;

static void PUBLIC(reverse_transfer)(Context *context, void *record) {
  const Taped *it = record;
  if (it->identity.is_send) {
    char *const images = receive_adjoint(context, &it->identity, it->site);
    for (size_t lane = 0; lane < it->width; lane++)
      add_adjoints(it->lanes[lane], images + lane * it->size);
    return drop_adjoint(images);
  }
  char *const images = new_adjoint(context->post, it->width * it->size);
  for (size_t lane = 0; lane < it->width; lane++)
    take_adjoints(it->lanes[lane], images + lane * it->size);
  send_adjoint(context, &it->identity, images, it->width * it->size);
}

static void tape(const Call *call, const Transfer *transfer, Envelope envelope) {
  if (!transfer->buffer.runs.size || envelope.peer == NOBODY)
    return;
  Post *const post = post_of(call);
  const Pinned **const lanes = allocated(call->width * sizeof *lanes);
  for (size_t lane = 0; lane < call->width; lane++)
    lanes[lane] = pin(call, &transfer->buffer, lane, transfer->kind == RECEIVE);
  Taped *const taped =
      PUBLIC(add_step)(call->context, sizeof *taped + call->width * sizeof *lanes, PUBLIC(reverse_transfer));
  take_lock(&post->lock);
  *taped = (Taped){{envelope, transfer->kind == SEND, 0, transfer->start, post->unnumbered},
                   transfer->site,
                   transfer->buffer.runs.size,
                   call->width};
  post->unnumbered = &taped->identity;
  release_lock(&post->lock);
  for (size_t lane = 0; lane < call->width; lane++)
    taped->lanes[lane] = lanes[lane];
  free(lanes);
}

static void copy_with_tangents(const Call *call, Transfer *transfer) {
  const size_t size = transfer->buffer.runs.size;
  transfer->copy = zeroed((1 + call->width) * size);
  if (transfer->kind != SEND || transfer->envelope.peer == NOBODY)
    return;
  pack(&transfer->buffer, transfer->copy);
  for (size_t lane = 0; lane < call->width; lane++)
    read_tangents(call, &transfer->buffer, lane, transfer->copy + (1 + lane) * size);
}

int start_transfer(const Call *call, Transfer *transfer, Handle *matched) {
  Post *const post = post_of(call);
  Envelope envelope = transfer->envelope;
  if (envelope.peer != NOBODY)
    cover_buffer(call, &transfer->buffer, transfer->kind == RECEIVE);
  if (!call->is_reverse)
    copy_with_tangents(call, transfer);
  const int size = (call->is_reverse ? 1 : 1 + call->width) * transfer->buffer.runs.size;
  /* The program's attached buffer has no room for tangents. */
  if (!call->is_reverse && transfer->kind == SEND && transfer->mode == BUFFERED) {
    send_and_forget(post, transfer->copy, size, envelope);
    transfer->copy = zeroed(0), envelope.peer = NOBODY;
  }
  void *const data = transfer->copy ?: transfer->buffer.data;
  const int count = transfer->copy ? size : transfer->count;
  const Handle type = transfer->copy ? BYTE : transfer->type;
  transfer->request = 0;
  take_lock(&post->lock);
  post->office.communicator = post->office.communicator ?: envelope.communicator;
  transfer->start = matched ? transfer->start : post->clock++;
#define START(function)                                                                                                \
  function(data, count, type, envelope.peer, envelope.tag, envelope.communicator, &transfer->request)
  const int error = ONCE(matched                         ? MPI_Imrecv(data, count, type, matched, &transfer->request)
                         : transfer->kind == RECEIVE     ? START(MPI_Irecv)
                         : transfer->mode == SYNCHRONOUS ? START(MPI_Issend)
                         : transfer->mode == BUFFERED    ? START(MPI_Ibsend)
                                                         : START(MPI_Isend));
  release_lock(&post->lock);
  transcribe(call, &transfer->request, sizeof transfer->request);
  transfer->request = handle_in(&transfer->request, 0);
  transfer->is_active = 1;
  if (call->is_reverse && transfer->kind == SEND)
    tape(call, transfer, envelope);
  return error;
}

_Bool may_meet_adjoints(const Call *call, Envelope envelope) {
  return call->is_reverse && (envelope.tag == ANY_TAG || envelope.tag == post_of(call)->largest_tag);
}

void hide_tangents(const Call *call, Status *status) {
  if (call->is_reverse)
    return;
  int size;
  MPI_Get_count(status, BYTE, &size);
  expect(call, size % (1 + call->width) == 0, "its message was not sent within a request of the same mode and width");
  MPI_Status_set_elements(status, BYTE, size / (1 + call->width));
}

static void complete_receive(const Call *call, const Transfer *transfer, Status *status) {
  int size, is_cancelled;
  MPI_Test_cancelled(status, &is_cancelled);
  if (is_cancelled || transfer->envelope.peer == NOBODY)
    return;
  expect(call, !may_meet_adjoints(call, transfer->envelope) || !is_adjoint(post_of(call), status),
         "a receive for any tag has met another rank's adjoint; give it a tag or a source, or use `MPI_Recv`");
  hide_tangents(call, status);
  MPI_Get_count(status, BYTE, &size);
  Transfer received = *transfer;
  received.buffer = empty_like(call, &transfer->buffer);
  for (size_t index = 0; index < transfer->buffer.runs.count; index++)
    add_run(&received.buffer.runs, transfer->buffer.runs.all[index]);
  shorten(&received.buffer, size);
  if (call->is_reverse) {
    transcribe_buffer(call, &received.buffer);
    tape(call, &received, (Envelope){transfer->envelope.communicator, SOURCE(status), TAG(status)});
  } else {
    unpack(&received.buffer, transfer->copy);
    for (size_t lane = 0; lane < call->width; lane++)
      write_tangents(call, &received.buffer, lane, transfer->copy + (1 + lane) * size);
  }
  drop_buffer(&received.buffer);
}

void complete_transfer(const Call *call, Transfer *transfer, Status *status) {
  if (transfer->kind == RECEIVE)
    complete_receive(call, transfer, status);
  if (transfer->kind == COLLECTIVE)
    transcribe_buffer(call, &transfer->buffer);
  free(transfer->copy);
  transfer->copy = NULL, transfer->is_active = 0;
}

/* The bytes of a send that the program has not waited for must stay. */
static void PUBLIC(check_transfers)(Post *post, _Bool is_closing) {
  for (Transfer *transfer = post->transfers, *next; transfer; transfer = next) {
    if (transfer->is_active && transfer->kind != SEND)
      PUBLIC(stop_hook)(transfer->site, "the function, or a step of a marked loop, ends before it has waited for this");
    next = transfer->next;
    if (is_closing)
      drop_buffer(&transfer->buffer), free(transfer);
  }
}

void keep_transfer(const Call *call, const Transfer *transfer) {
  Post *const post = post_of(call);
  Transfer *const kept = memcpy(allocated(sizeof *kept), transfer, sizeof *kept);
  take_lock(&post->lock);
  kept->next = post->transfers;
  post->transfers = kept;
  post->check_transfers = PUBLIC(check_transfers);
  release_lock(&post->lock);
}

Transfer *claim_transfer(const Call *call, Handle key, _Bool is_matched) {
  Post *const post = post_of(call);
  take_lock(&post->lock);
  Transfer *transfer = post->transfers;
  while (transfer && (transfer->key != key || transfer->is_claimed || (transfer->kind == MATCHED) != is_matched))
    transfer = transfer->next;
  if (transfer)
    transfer->is_claimed = 1;
  release_lock(&post->lock);
  return transfer;
}

void release_transfer(const Call *call, Transfer *transfer, _Bool is_over) {
  Post *const post = post_of(call);
  take_lock(&post->lock);
  transfer->is_claimed = 0;
  for (Transfer **link = &post->transfers; is_over && *link; link = &(*link)->next)
    if (*link == transfer) {
      *link = transfer->next;
      drop_buffer(&transfer->buffer), free(transfer);
      break;
    }
  release_lock(&post->lock);
}
