/* The derivatives of FFTW's transforms.
 *
 * A transform is linear, so its tangent is the same transform of the shadows, and its adjoint is the transposed
 * transform. Both run on a dense copy, with a plan of the runtime's own. */

#include "abi/hooks.h"
#include "base/context.h"
#include "base/names.h"
#include "base/real.h"
#include "libraries/fftw/library.h"
#include "libraries/fftw/plans.h"
#include "libraries/hooks.h"
#include "loops/reports.h"
#include "shadows/atomics.h"
#include "tags/dense.h"
#include "tape/steps.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Runs a statement with each element's `index` along each axis, its `offset` in one array, and its place if `dense`. */
#define FOR_EACH_ELEMENT(transform, side, ...)                                                                         \
  for (ptrdiff_t index[MOST_AXES] = {0}, dense = 0, last = (transform)->count - 1;                                     \
       index[0] < (transform)->axes[0].length;) {                                                                      \
    ptrdiff_t row = 0;                                                                                                 \
    for (int axis = 0; axis < last; axis++)                                                                            \
      row += index[axis] * (transform)->axes[axis].steps[side];                                                        \
    for (index[last] = 0; index[last] < (transform)->axes[last].length; index[last]++, dense++) {                      \
      const ptrdiff_t offset = row + offset_in_row(transform, side, index[last]);                                      \
      if (index[last] < row_length(transform, side))                                                                   \
        __VA_ARGS__                                                                                                    \
    }                                                                                                                  \
    for (int axis = last - 1; axis >= 0 && ++index[axis] == (transform)->axes[axis].length && axis; axis--)            \
      index[axis] = 0;                                                                                                 \
  }

/* A real transform's transpose is another of them, with weights on both sides. */
static Real weight_along(int kind, int side, ptrdiff_t index, ptrdiff_t length) {
  const _Bool is_first = index == 0, is_last = index == length - 1, is_alone = is_first || 2 * index == length;
  switch (kind) {
  case R2HC:
    return side == OUT && !is_alone ? 0.5 : 1;
  case HC2R:
    return side == IN && !is_alone ? 2 : 1;
  case REDFT00:
    return !is_first && !is_last ? 1 : side == OUT ? 2 : 0.5;
  case REDFT10:
  case RODFT10:
    return side == OUT && (kind == REDFT10 ? is_first : is_last) ? 2 : 1;
  case REDFT01:
  case RODFT01:
    return side == IN && (kind == REDFT01 ? is_first : is_last) ? 0.5 : 1;
  default:
    return 1;
  }
}

/* The weight of an element. Half of a spectrum stands for the whole, so most of its elements count twice. */
static Real weight(const Transform *it, int side, const ptrdiff_t *index, _Bool is_transposed) {
  const int last = it->count - 1;
  if (it->sort == TO_REAL)
    return side == IN ? weight_along(HC2R, IN, index[last], it->axes[last].length) : 1;
  Real product = 1;
  for (int axis = it->batch; it->sort == REAL && is_transposed && axis <= last; axis++)
    product *= weight_along(it->kinds[axis], side, index[axis], it->axes[axis].length);
  return product;
}

static int transposed(int kind) {
  static const int others[] = {HC2R, R2HC, DHT, REDFT00, REDFT10, REDFT01, REDFT11, RODFT00, RODFT10, RODFT01, RODFT11};
  return others[kind];
}

/* FFTW's planner must not run on two threads at once. */
static void transform_dense(const Transform *it, Real *numbers, _Bool is_transposed) {
  static _Bool is_planning;
  Axis axes[MOST_AXES];
  int kinds[MOST_AXES];
  for (ptrdiff_t axis = it->count - 1, step = it->sort == REAL ? 2 : 1; axis >= 0; step *= it->axes[axis--].length) {
    axes[axis] = (Axis){it->axes[axis].length, {step, step}};
    kinds[axis] = is_transposed ? transposed(it->kinds[axis]) : it->kinds[axis];
  }
  const int rank = it->count - it->batch, sign = (it->sort == TO_REAL) != is_transposed ? 1 : -1;
  while (__atomic_exchange_n(&is_planning, 1, __ATOMIC_ACQUIRE))
    ;
  void *plan = it->sort == REAL
                   ? FFTW(plan_guru64_r2r)(rank, axes + it->batch, it->batch, axes, numbers, numbers, kinds + it->batch,
                                           ESTIMATE)
                   : FFTW(plan_guru64_dft)(rank, axes + it->batch, it->batch, axes, numbers, numbers, sign, ESTIMATE);
  FFTW(execute)(plan);
  FFTW(destroy_plan)(plan);
  __atomic_store_n(&is_planning, 0, __ATOMIC_RELEASE);
}

typedef struct {
  Transform transform;
  /* Either may be null. */
  Real *shadows[2];
  _Bool is_shared;
} Step;

static void add_to(Real *place, Real term, _Bool is_shared) {
  if (is_shared)
    OF_KIND(add_shared, REAL_KIND)(place, &term);
  else
    *place += term;
}

static void run(const Step *step, _Bool is_transposed) {
  const Transform *it = &step->transform;
  const int from = is_transposed ? OUT : IN, to = IN + OUT - from;
  Real *source = step->shadows[from], *target = step->shadows[to], *numbers = zeroed(2 * size_of(it) * sizeof(Real));
  if (source)
    FOR_EACH_ELEMENT(
        it, from, for (int part = 0; part < parts_of(it, from); part++) {
          Real *place = source + offset + it->parts[from][part];
          numbers[2 * dense + part] = weight(it, from, index, is_transposed) * *place;
          if (is_transposed)
            *place = 0;
        })
  if (source && target)
    transform_dense(it, numbers, is_transposed);
  if (target)
    FOR_EACH_ELEMENT(
        it, to, for (int part = 0; part < parts_of(it, to); part++) {
          Real *place = target + offset + it->parts[to][part];
          const Real number = weight(it, to, index, is_transposed) * numbers[2 * dense + part];
          if (is_transposed)
            add_to(place, number, step->is_shared);
          else
            *place = number;
        })
  free(numbers);
}

static void OF_FFT(reverse_step)(UNUSED Context *context, void *step) { run(step, 1); }

/* All the floats from an array's first element to its last. */
static Tagged extent_of(const Transform *it, int side, const Argument *array) {
  ptrdiff_t least = 0, most = 0;
  FOR_EACH_ELEMENT(it, side, least = offset < least ? offset : least, most = offset > most ? offset : most;)
  return (Tagged){(Real *)array->pointer + least,
                  (uintptr_t)array->shadow,
                  array->tagged_lane - 1,
                  most - least + parts_of(it, side),
                  1,
                  1,
                  0,
                  REAL_KIND,
                  0};
}

/* The arguments are the plan and the two arrays. The hook does all its work before the call, since the transform may
 * destroy its input. */
int OF_FFT(transform)(Context *context, intptr_t phase, UNUSED enum Spelling spelling, const char *message,
                      const Argument *arguments) {
  if (phase & REVERSE)
    PUBLIC(begin_steps)(context);
  if (phase & AFTER)
    return 0;
  const Argument *arrays = arguments + 1;
  Step step = {
      transform_of(arguments->pointer, message), {arrays[IN].shadow, arrays[OUT].shadow}, arrays[IN].is_shared};
  if (arrays[OUT].needs_shadow && !arrays[OUT].shadow && !arrays[OUT].tagged_lane)
    PUBLIC(stop_hook)(message, NO_SHADOW);
  Tagged extents[2];
  for (int side = IN; context->loop && side <= OUT; side++) {
    const Tagged all = extent_of(&step.transform, side, arrays + side);
    Real *const shadow =
        step.shadows[side] ? step.shadows[side] + ((Real *)all.first - (Real *)arrays[side].pointer) : NULL;
    cover_array(context, all.first, all.rows * sizeof(Real), 1, arrays[side].tagged_lane, shadow, REAL_KIND);
  }
  Real *gathered[2] = {0};
  for (int side = IN; side <= OUT; side++)
    if (arrays[side].tagged_lane) {
      extents[side] = extent_of(&step.transform, side, arrays + side);
      gathered[side] = PUBLIC(gather)(context, extents + side, arrays[side].is_shared, message);
      step.shadows[side] = gathered[side] + ((Real *)arrays[side].pointer - (Real *)extents[side].first);
    }
  if (phase & REVERSE)
    *(Step *)PUBLIC(add_step)(context, sizeof step, OF_FFT(reverse_step)) = step;
  else
    run(&step, 0);
  if (gathered[OUT])
    PUBLIC(scatter)(context, extents + OUT, gathered[OUT]);
  if (!(phase & REVERSE))
    free(gathered[IN]), free(gathered[OUT]);
  return 0;
}
