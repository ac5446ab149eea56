/* The state of one call of a routine, in a model or in a hook. */

#pragma once

#include "libraries/blas/arguments.h"
#include "libraries/blas/numbers.h"
#include "libraries/blas/orders.h"
#include "tags/dense.h"

#include <stddef.h>

#if IS_MODEL
typedef struct {
  Reader reader;
  /* The library's own routine, and how many bytes its integers have. */
  void *routine;
  size_t integer_size;
  /* To which order derivatives must be exact. */
  int order;
  long status;
} Call;
#else
typedef struct Scratch {
  struct Scratch *next;
  _Alignas(8) Scalar numbers[];
} Scratch;

/* An array in tagged memory, with the dense shadow that it has during a call. */
typedef struct {
  Tagged floats;
  void *shadow;
  _Bool is_written;
} Gathered;

enum { MOST_ARRAYS = 8 };

typedef struct {
  Reader reader;
  Worker worker;
  _Bool is_reverse, is_after;
  const char *message;
  Scratch *scratch;
  Gathered *gathered, *gathered_end;
} Call;
#endif
