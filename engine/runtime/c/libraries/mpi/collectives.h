/* The derivatives of collective calls. */

#pragma once

#include "libraries/mpi/calls.h"
#include "libraries/mpi/library.h"

enum Map { BROADCAST, REDUCE, GATHER, SCATTER, ALL_GATHER, SUM_AND_SCATTER, ALL_REDUCE, ALL_TO_ALL };

typedef struct {
  enum Map map;
  /* Empty where this rank has no part. They may overlap. */
  Buffer from, to;
  /* What one rank sends to one other. */
  Buffer unit;
  int root, rank, ranks;
  Handle communicator;
  /* For a minimum or a maximum: whether each of this rank's values is the one. */
  _Bool *wins;
} Collective;

Collective collective(const Call *call, enum Map map, int root, Handle communicator);

/* Makes the derivative of the call: at once in forward mode, and as a step on the tape in reverse mode. */
void follow(const Call *call, const Collective *it);

/* After the call itself, which has returned `error`. Returns that. */
int delivered(const Call *call, const Collective *it, int error);

/* The whole hook of a reduction. */
int reduce(Call *call, enum Map map);

/* The whole hook of a call that gathers or scatters. */
int distribute(Call *call, enum Map map);
