/* The derivatives of messages from one rank to another. */

#pragma once

#include "libraries/mpi/calls.h"
#include "libraries/mpi/library.h"

#include <stddef.h>

typedef struct Transfer {
  /* Links in the list of the taped transfers that have no number yet, and in a list of those that are under way. */
  struct Transfer *previous, *next_pending;
  Buffer buffer;
  Handle communicator, request;
  int peer, tag;
  _Bool is_send;
  size_t start, end, number;
  /* What is sent or received in place of the buffer. */
  char *copy;
  const char *message;
} Transfer;

/* How many messages with one envelope have been numbered. */
typedef struct Counter {
  struct Counter *next;
  Transfer envelope;
  size_t count;
} Counter;

typedef struct Post {
  Office office;
  Counter *counters;
  /* `early` lists the adjoints that a receive for any tag has met, and has set aside. */
  Transfer *latest, *pending, *outgoing, *early;
  size_t clock;
  int largest_tag;
} Post;

/* The request's record of its messages, which is made when it is first needed. */
Post *post_of(const Call *call);

/* Starts a send without waiting for it. The numbers are freed once it is done. */
void send_and_forget(Post *post, Buffer buffer, char *numbers, int peer, int tag, Handle communicator);

/* Starts the derivative of a transfer. Afterwards, `MESSAGE` says what to send or receive. */
Transfer begin(const Call *call, _Bool is_send, Buffer buffer, int peer, int tag, Handle communicator);

#define MESSAGE(transfer)                                                                                              \
  (transfer).copy ?: (transfer).buffer.data, (transfer).buffer.count *((transfer).copy ? 2 : 1), (transfer).buffer.type
#define ENVELOPE(transfer) (transfer).peer, (transfer).tag, (transfer).communicator

/* Another rank may be in its reverse sweep already, so a receive for any tag sets adjoints aside. */
int receive(const Call *call, Transfer transfer, void *statuses);

/* Sends that are done at once may share a handle, so they only wait here if they have a copy to free. */
void leave_pending(const Call *call, Transfer *transfer, void *request);

/* Completes the derivative of the pending transfer that has this request, if there is one. */
void complete_request(const Call *call, Handle request, Status *status);

int wait_for(const Call *call, void *requests, int index, void *statuses);
