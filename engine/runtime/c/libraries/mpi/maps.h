/* The linear maps between images that collective calls are, and their transposes. */

#pragma once

#include "libraries/mpi/datatypes.h"

#include <stddef.h>

/* Each of the first six is next to its transpose. */
typedef enum {
  BROADCAST,
  REDUCE,
  GATHER,
  SCATTER,
  ALL_GATHER,
  REDUCE_AND_SCATTER,
  ALL_REDUCE,
  ALL_TO_ALL,
  NEIGHBOURS,
  SCAN,
  EXCLUSIVE_SCAN,
  /* Within this rank. */
  COPY,
} Map;

/* The shape of an image. */
typedef struct {
  size_t size;
  /* It has a part for each of so many peers, with these sizes, or all alike if there are none. */
  int peers;
  const int *sizes;
} Shape;

typedef struct {
  Map map;
  Handle communicator;
  int root, rank, ranks;
  /* Of the floats, for a map that adds. */
  Sort sort;
  Shape from, to;
} Collective;

/* Applies the map or its transpose, from one image to another of zeros. */
void apply_map(const Collective *it, _Bool is_transposed, const char *from, char *to);

/* Multiplies an image by the partial derivatives of a reduction, other than a sum, by this rank's values. `period`
 * floats make an element, and the first of them decides. */
void weigh(const Collective *it, Handle operation, const char *values, size_t period, char *image);

/* How many ranks a neighbourhood's collective receives from, and sends to. */
void count_neighbours(Handle communicator, int *sources, int *destinations);
