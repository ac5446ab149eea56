/* The comparison of a derivative with finite differences. */

#pragma once

#include "diagnose/cells.h"
#include "diagnose/sandbox.h"

#include <stddef.h>

/* Each takes the arguments of the request's derivative, and the number of a direction. */
typedef void Runner(void *arguments, size_t lane);

typedef struct {
  const char *place, *function;
  /* A line for each argument, and for the result. */
  const char *names;
  Runner *probe, *primal, *derivative;
  void *arguments;
  size_t width;
  _Bool is_reverse;
} Request;

enum { STEP_COUNT = 6 };

typedef struct {
  double derivative, value, magnitude, ahead[STEP_COUNT], behind[STEP_COUNT];
} Observation;

typedef struct {
  const Request *request;
  size_t lane;
  Trace *trace;
  unsigned seconds;
  /* Some cell is a `float`. */
  _Bool is_coarse;
  Cell **inputs, **outputs;
  size_t input_count, output_count;
  /* The inputs that the direction moves. */
  size_t first, end;
  Observation *observations;
  size_t observation_count;
  /* For the next run of the primal: how far it moves, and the offset of the field that it fills. */
  double step;
  size_t field;
  /* For the next run of the derivative. */
  enum { AS_THE_CALLER, UPWARDS = 2, DOWNWARDS = 3 } rounding;
} Trial;

typedef enum { AGREES, IS_UNCLEAR, DISAGREES } Verdict;

/* How the direction moves one input: by the input's own scale, with a size and a sign that look random. */
double direction(const Trial *trial, size_t index);

/* Runs the primal, moved by `step`, and fills the field at this offset of each observation. A run that fails gives NaN.
 */
Ending observe(Trial *trial, double step, size_t field);

/* The observations hold the derivative and the value. Unless they all agree, one that does not is named. */
Verdict compare(Trial *trial, size_t *culprit, double *estimate);
