/* An adjoint is sent back without waiting, from the receiver of a message to its sender. So only the reverse of a send
 * can block, and only on what came after that send. If the program has no deadlock, neither has its reverse.
 *
 * A communicator for adjoints alone would need all ranks to make a request. So they travel on the program's own, with
 * the largest tag, and a header says whose each is. Messages from one rank do not overtake each other, so a receive
 * that names its source never meets an adjoint, whatever its tag. A receive from any source knows one by its odd
 * length. */

#include "libraries/mpi/post.h"

#include "base/locks.h"
#include "loops/reports.h"
#include "tape/log.h"
#include "tape/steps.h"
#include "threads/workers.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* An adjoint's length leaves the post's remainder when it is divided by `MODULUS`. */
enum { MODULUS = 64, REMAINDER = 13, SEAL = 0x61646a74 };

typedef struct {
  size_t number;
  int tag, seal;
} Header;

typedef struct Letter {
  struct Letter *next;
  char *bytes;
  Handle request, communicator;
  int source;
} Letter;

/* How many messages with one envelope have been numbered. */
typedef struct Counter {
  struct Counter *next;
  Identity last;
  size_t count;
} Counter;

static void finish_sends(Post *post, _Bool waits) {
  for (int is_done = 1; is_done;) {
    take_lock(&post->lock);
    Letter *const sent = post->outgoing;
    if (sent && !waits)
      MPI_Test(&sent->request, &is_done, NO_STATUS);
    if (sent && is_done)
      post->outgoing = sent->next;
    release_lock(&post->lock);
    if (!sent || !is_done)
      return;
    MPI_Wait(&sent->request, NO_STATUS);
    free(sent->bytes), free(sent);
  }
}

static void append_letter(Post *post, Letter **list, Letter letter) {
  take_lock(&post->lock);
  while (*list)
    list = &(*list)->next;
  *list = memcpy(allocated(sizeof letter), &letter, sizeof letter);
  release_lock(&post->lock);
}

void forget_send(Post *post, char *bytes, Handle request) {
  finish_sends(post, 0);
  append_letter(post, &post->outgoing, (Letter){.bytes = bytes, request, 0, 0});
}

void send_and_forget(Post *post, char *bytes, size_t size, Envelope to) {
  Handle request = 0;
  MPI_Isend(bytes, size, BYTE, to.peer, to.tag, to.communicator, &request);
  forget_send(post, bytes, request);
}

static int compare_envelopes(const Identity *one, const Identity *other) {
  const Handle left[] = {one->envelope.communicator, one->is_send, one->envelope.peer, one->envelope.tag};
  const Handle right[] = {other->envelope.communicator, other->is_send, other->envelope.peer, other->envelope.tag};
  return memcmp(left, right, sizeof left);
}

static int PUBLIC(compare_starts)(const void *left, const void *right) {
  const Identity *one = *(Identity *const *)left, *other = *(Identity *const *)right;
  return (one->start > other->start) - (one->start < other->start);
}

/* The count is part of a marked loop's state, so a step that runs again gives its messages the same numbers. */
static size_t next_number(Context *context, const Identity *message) {
  Counter **link = &context->post->counters[(31u * message->envelope.peer + message->envelope.tag) % COUNTER_LISTS];
  while (*link && compare_envelopes(&(*link)->last, message))
    link = &(*link)->next;
  if (!*link) {
    *link = zeroed(sizeof **link);
    (*link)->last = *message;
  }
  PUBLIC(passive_mpi_cover)(context, &(*link)->count, sizeof(size_t), 0);
  return (*link)->count++;
}

/* Messages with one envelope are matched in the order in which they start, whatever the order in which they complete.
 */
ROLE(Passive)
NOINLINE void PUBLIC(passive_number_messages)(Context *context) {
  Post *const post = context->post;
  take_lock(&post->lock);
  if (post->check_transfers)
    post->check_transfers(post, 0);
  size_t count = 0;
  for (Identity *message = post->unnumbered; message; message = message->previous)
    count++;
  Identity **all = allocated(count * sizeof *all), **next = all;
  for (; post->unnumbered; post->unnumbered = post->unnumbered->previous)
    *next++ = post->unnumbered;
  qsort(all, count, sizeof *all, PUBLIC(compare_starts));
  for (size_t index = 0; index < count; index++)
    all[index]->number = next_number(context, all[index]);
  free(all);
  release_lock(&post->lock);
}

static size_t length_of(const Post *post, size_t size) {
  return (sizeof(Header) + size + MODULUS - 1) / MODULUS * MODULUS + post->remainder;
}

char *new_adjoint(const Post *post, size_t size) { return (char *)zeroed(length_of(post, size)) + sizeof(Header); }

void drop_adjoint(char *adjoint) { free(adjoint - sizeof(Header)); }

void send_adjoint(Context *context, const Identity *message, char *adjoint, size_t size) {
  Post *const post = context->post;
  PUBLIC(passive_number_messages)(context);
  Header *const header = (Header *)adjoint - 1;
  *header = (Header){message->number, message->envelope.tag, SEAL};
  send_and_forget(post, (char *)header, length_of(post, size),
                  (Envelope){message->envelope.communicator, message->envelope.peer, post->largest_tag});
}

_Bool is_adjoint(const Post *post, const Status *status) {
  int size = 0;
  if (TAG(status) == post->largest_tag)
    MPI_Get_count(status, BYTE, &size);
  return size > MODULUS && size % MODULUS == post->remainder;
}

void set_aside(Post *post, Handle communicator, Handle matched, const Status *status, const char *site) {
  int size;
  MPI_Get_count(status, BYTE, &size);
  char *const bytes = allocated(size);
  MPI_Mrecv(bytes, size, BYTE, &matched, NO_STATUS);
  if (!is_adjoint(post, status) || ((Header *)bytes)->seal != SEAL)
    PUBLIC(stop_hook)(site, "a message with the tag `MPI_TAG_UB` is in the way of an adjoint; give it another tag");
  append_letter(post, &post->early, (Letter){.bytes = bytes, 0, communicator, SOURCE(status)});
}

static char *take_early(Post *post, const Identity *message) {
  char *adjoint = NULL;
  take_lock(&post->lock);
  for (Letter **link = &post->early, *letter; !adjoint && (letter = *link); link = &letter->next) {
    const Header *const header = (Header *)letter->bytes;
    if (letter->communicator == message->envelope.communicator && letter->source == message->envelope.peer &&
        header->tag == message->envelope.tag && header->number == message->number) {
      adjoint = letter->bytes + sizeof *header;
      *link = letter->next;
      free(letter);
      break;
    }
  }
  release_lock(&post->lock);
  return adjoint;
}

/* Another thread may receive the adjoint, so a thread of a team does not block. */
char *receive_adjoint(Context *context, const Identity *message, const char *site) {
  Post *const post = context->post;
  const Envelope from = message->envelope;
  PUBLIC(passive_number_messages)(context);
  char *adjoint;
  while (!(adjoint = take_early(post, message))) {
    Status status;
    Handle matched = 0;
    int is_found = 1;
    if (context->worker)
      MPI_Improbe(from.peer, post->largest_tag, from.communicator, &is_found, &matched, &status);
    else
      MPI_Mprobe(from.peer, post->largest_tag, from.communicator, &matched, &status);
    if (is_found)
      set_aside(post, from.communicator, matched, &status, site);
    else
      sched_yield();
  }
  return adjoint;
}

static void PUBLIC(close_post)(void *record, UNUSED size_t size, UNUSED size_t word) {
  Post *const post = record;
  if (post->check_transfers)
    post->check_transfers(post, 1);
  finish_sends(post, 1);
  for (size_t list = 0; list < COUNTER_LISTS; list++)
    for (Counter *counter = post->counters[list], *next; counter; counter = next)
      next = counter->next, free(counter);
  for (Anchor *anchor = post->anchors, *previous; anchor; anchor = previous)
    previous = anchor->previous, free(anchor);
  free(post);
}

static void PUBLIC(reverse_post)(Context *context, UNUSED void *record) { finish_sends(context->post, 1); }

static void PUBLIC(agree)(Context *context, double *numbers, int count) {
  MPI_Allreduce(IN_PLACE, numbers, count, OF_DOUBLES, MAXIMUM, context->post->office.communicator);
}

/* An outer request gives it no shadow, which would be closed too. */
ROLE(Passive)
NOINLINE Post *PUBLIC(passive_open_post)(_Bool is_under_reverse) {
  int *largest, is_set;
  MPI_Comm_get_attr(WORLD, LARGEST_TAG_KEY, &largest, &is_set);
  Post *const post = zeroed(sizeof *post);
  post->office = (Office){PUBLIC(passive_number_messages), PUBLIC(agree), 0};
  post->largest_tag = *largest;
  post->remainder = REMAINDER + is_under_reverse;
  return post;
}

Post *post_of(const Call *call) {
  static char lock;
  Context *const context = call->context, *root = context;
  if (!context->worker && context->post)
    return context->post;
  while (root->worker && root->worker->starter)
    root = root->worker->starter;
  take_lock(&lock);
  if (!root->post) {
    root->post = PUBLIC(passive_open_post)(call->is_under_reverse);
    PUBLIC(defer)(root->post, 0, 0, PUBLIC(close_post), root->loop ? root->loop->request : root);
    if (call->is_reverse)
      PUBLIC(add_step)(context, 0, PUBLIC(reverse_post));
  }
  release_lock(&lock);
  return context->post = root->post;
}
