/* What a request keeps about its messages, and the mail by which their adjoints go back. */

#pragma once

#include "libraries/mpi/calls.h"

#include <stddef.h>

typedef struct {
  Handle communicator;
  int peer, tag;
} Envelope;

/* Names a message alike on both its ranks: it has `number` earlier ones with its envelope. */
typedef struct Identity {
  Envelope envelope;
  _Bool is_send;
  size_t number;
  /* When it has started, and the link in the list of those that have no number yet. */
  size_t start;
  struct Identity *previous;
} Identity;

/* An address that `MPI_Get_address` has been given, with its argument in each direction. */
typedef struct Anchor {
  struct Anchor *previous;
  Argument memory[];
} Anchor;

enum { COUNTER_LISTS = 256 };

typedef struct Post {
  Office office;
  /* Guards all that follows, for the threads of a team. */
  char lock;
  size_t clock;
  Identity *unnumbered;
  struct Counter *counters[COUNTER_LISTS];
  /* Bytes that are on their way out, and the adjoints that have come before their turn. */
  struct Letter *outgoing, *early;
  /* The transfers that are under way, persistent or matched. */
  struct Transfer *transfers;
  /* Stops the program if a receive is under way. When the post closes, it frees them too. */
  void (*check_transfers)(struct Post *, _Bool is_closing);
  Anchor *anchors;
  int largest_tag, remainder;
} Post;

/* The post of the call's request, which is made when it is first needed. */
Post *post_of(const Call *call);

/* Starts a send without waiting for it. The bytes are freed once it is done. */
void send_and_forget(Post *post, char *bytes, size_t size, Envelope envelope);

/* Frees the bytes once the request is done. */
void forget_send(Post *post, char *bytes, Handle request);

/* Returns zeros for an adjoint of this size, to fill and send. */
char *new_adjoint(const Post *post, size_t size);
void send_adjoint(Context *context, const Identity *message, char *adjoint, size_t size);

/* Waits for the adjoint of a message. `drop_adjoint` frees it. */
char *receive_adjoint(Context *context, const Identity *message, const char *site);
void drop_adjoint(char *adjoint);

/* Whether a probe or a receive of the program's has met an adjoint. */
_Bool is_adjoint(const Post *post, const Status *status);

/* Receives an adjoint that a probe has matched, and keeps it for the reverse sweep. */
void set_aside(Post *post, Handle communicator, Handle matched, const Status *status, const char *site);
