/* Reads what a plan computes. FFTW has no function that tells, so this follows its private records, as they are in
 * version 3.3. With any other version, the program stops. */

#include "libraries/fftw/plans.h"

#include "base/names.h"
#include "base/real.h"
#include "tape/steps.h"

#include <string.h>

typedef struct {
  int rank;
  Axis axes[];
} Tensor;

typedef struct {
  enum { DFT = 1, RDFT, RDFT2 } const *sort;
  const Tensor *sizes, *repeats;
  union {
    Real *complex_parts[2][2];
    struct {
      Real *arrays[2];
      int kinds[MOST_AXES];
    };
    struct {
      Real *even, *odd, *spectrum[2];
      int kind;
    };
  };
} Problem;

Transform transform_of(const void *plan, const char *message) {
  if (strncmp(FFTW(version), "fftw-3.3", 8) != 0)
    PUBLIC(stop_hook)(message, "only the plans of FFTW 3.3 can be read");
  const Problem *problem = ((const Problem *const *)plan)[1];
  const int rank = problem->sizes->rank, repeats = problem->repeats->rank;
  if (*problem->sort < DFT || *problem->sort > RDFT2 || (long)rank + repeats + 2 > MOST_AXES)
    PUBLIC(stop_hook)(message, "its plan is distributed, is empty, or has more than ten dimensions");
  Transform it = {.batch = 1 + repeats, .count = 1 + repeats + rank + !rank, .parts = {{0, 1}, {0, 1}}};
  it.axes[0].length = it.axes[it.batch].length = 1;
  memcpy(it.axes + 1, problem->repeats->axes, repeats * sizeof(Axis));
  memcpy(it.axes + it.batch, problem->sizes->axes, rank * sizeof(Axis));
  if (*problem->sort == DFT) {
    for (int side = IN; side <= OUT; side++)
      if (problem->complex_parts[side][0] > problem->complex_parts[side][1])
        it.parts[side][0] = 1, it.parts[side][1] = 0;
  } else if (*problem->sort == RDFT) {
    it.sort = REAL;
    /* Within FFTW, the first two kinds have four variants each. */
    for (int axis = 0; axis < rank; axis++)
      it.kinds[it.batch + axis] = problem->kinds[axis] < 8 ? problem->kinds[axis] / 4 : problem->kinds[axis] - 6;
  } else {
    it.sort = problem->kind < 4 ? FROM_REAL : TO_REAL;
    it.odd = problem->odd - problem->even;
  }
  return it;
}

static _Bool is_beside_a_spectrum(const Transform *it, int side) {
  return it->sort == (side == IN ? FROM_REAL : TO_REAL);
}

int parts_of(const Transform *it, int side) { return it->sort == REAL || is_beside_a_spectrum(it, side) ? 1 : 2; }

ptrdiff_t row_length(const Transform *it, int side) {
  const ptrdiff_t length = it->axes[it->count - 1].length;
  return it->sort == (side == OUT ? FROM_REAL : TO_REAL) ? length / 2 + 1 : length;
}

ptrdiff_t offset_in_row(const Transform *it, int side, ptrdiff_t index) {
  const ptrdiff_t step = it->axes[it->count - 1].steps[side];
  return is_beside_a_spectrum(it, side) ? index / 2 * step + index % 2 * it->odd : index * step;
}

size_t size_of(const Transform *it) {
  size_t size = 1;
  for (int axis = 0; axis < it->count; axis++)
    size *= it->axes[axis].length;
  return size;
}
