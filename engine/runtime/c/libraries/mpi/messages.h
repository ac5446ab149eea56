/* The derivatives of messages from one rank to another. */

#pragma once

#include "libraries/mpi/buffers.h"
#include "libraries/mpi/post.h"

typedef enum { RECEIVING, STANDARD, SYNCHRONOUS, BUFFERED } Mode;

typedef struct Transfer {
  struct Transfer *next;
  /* What the program holds: a request, or the handle of a message that a probe has matched. */
  Handle key;
  enum { SEND, RECEIVE, MATCHED, COLLECTIVE } kind;
  Mode mode;
  Buffer buffer;
  int count;
  Handle type;
  Envelope envelope;
  size_t start;
  /* The request that is under way, if `is_active`. It differs from the key if the transfer is persistent. */
  Handle request;
  _Bool is_active, is_persistent;
  /* A call that completes requests is looking at it. */
  _Bool is_claimed;
  /* What is sent or received in place of the buffer. */
  char *copy;
  const char *site;
} Transfer;

/* Starts the transfer. For a receive, `matched` may be the message that it is to get. */
int start_transfer(const Call *call, Transfer *transfer, Handle *matched);

/* After MPI has completed its request. It corrects the status. */
void complete_transfer(const Call *call, Transfer *transfer, Status *status);

/* In forward mode, makes the status count the values of a message alone. */
void hide_tangents(const Call *call, Status *status);

/* Whether a receive for this envelope could get an adjoint. */
_Bool may_meet_adjoints(const Call *call, Envelope envelope);

/* Keeps a copy of the transfer under its key. */
void keep_transfer(const Call *call, const Transfer *transfer);

/* The transfer with this key that no other call has claimed, or null. */
Transfer *claim_transfer(const Call *call, Handle key, _Bool is_matched);

/* Ends the claim. With `is_over`, the transfer is dropped. */
void release_transfer(const Call *call, Transfer *transfer, _Bool is_over);
