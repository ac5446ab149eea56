/* Compares a derivative along one direction with central differences. Forward mode compares each output, and reverse
 * mode their sum, weighted by the seeds.
 *
 * A derivative is only called wrong if the differences at several steps agree with each other. */

#include "diagnose/differences.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

/* Relative to each input, and in the order in which they are compared. */
static const double STEPS[STEP_COUNT] = {1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7};

double direction(const Trial *trial, size_t index) {
  const double input = get(trial->inputs[index]->primal, trial->inputs[index]->kind);
  const uint64_t mixed = (index + 1) * 0x9e3779b97f4a7c15u, bits = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9u;
  return (input == 0 ? 1 : input) * (0.5 + (bits >> 40) * 0x1p-25) * (bits >> 39 & 1 ? 1 : -1);
}

static double *field_of(const Trial *trial, size_t index) {
  return (double *)((char *)&trial->observations[index] + trial->field);
}

static void run_primal(void *state) {
  const Trial *trial = state;
  forbid_effects(trial->seconds);
  for (size_t index = trial->first; index < trial->end; index++) {
    const Cell *cell = trial->inputs[index];
    set(cell->primal, cell->kind, get(cell->primal, cell->kind) + trial->step * direction(trial, index));
  }
  trial->request->primal(trial->request->arguments, trial->lane);
  long double sum = 0, magnitude = 0;
  for (size_t index = 0; index < trial->output_count; index++) {
    const Cell *cell = trial->outputs[index];
    const double value = get(cell->primal, cell->kind), seed = get(cell->shadow, cell->kind);
    if (!trial->request->is_reverse)
      *field_of(trial, index) = value, trial->observations[index].magnitude = fabs(value);
    else if (seed != 0)
      sum += (long double)seed * value, magnitude += fabs(seed * value);
  }
  if (trial->request->is_reverse)
    *field_of(trial, 0) = sum, trial->observations->magnitude = magnitude;
}

Ending observe(Trial *trial, double step, size_t field) {
  trial->step = step, trial->field = field;
  const Ending ending = in_copy(run_primal, trial);
  for (size_t index = 0; ending != FINISHED && index < trial->observation_count; index++)
    *field_of(trial, index) = NAN;
  return ending;
}

static void observe_step(Trial *trial, size_t step) {
  observe(trial, STEPS[step], offsetof(Observation, ahead) + step * sizeof(double));
  observe(trial, -STEPS[step], offsetof(Observation, behind) + step * sizeof(double));
}

static double slope(const Observation *seen, size_t step) {
  return (seen->ahead[step] - seen->behind[step]) / (2 * STEPS[step]);
}

/* How far rounding and truncation may take a difference from the derivative. */
static double slack(const Trial *trial, const Observation *seen, size_t step) {
  const double epsilon = trial->is_coarse ? FLT_EPSILON : DBL_EPSILON, tolerance = trial->is_coarse ? 1e-2 : 1e-4;
  return tolerance * fabs(slope(seen, step)) + 4 * epsilon * seen->magnitude / STEPS[step];
}

static _Bool agrees(const Trial *trial, const Observation *seen, size_t step) {
  return !isfinite(seen->value) || fabs(seen->derivative - slope(seen, step)) <= slack(trial, seen, step);
}

/* Differences only outweigh a derivative if they agree with each other, and from both sides. */
static Verdict judge(const Trial *trial, const Observation *seen, size_t steps, double *estimate) {
  double doubt = INFINITY;
  for (size_t step = 0; step < steps; step++) {
    if (agrees(trial, seen, step))
      return AGREES;
    /* A small step may be lost in rounding altogether. */
    if (step == 0 || (slope(seen, step) == 0 && slope(seen, 0) != 0))
      continue;
    const double kink = fabs(seen->ahead[step] - 2 * seen->value + seen->behind[step]) / STEPS[step];
    const double own = 10 * fabs(slope(seen, step) - slope(seen, step - 1)) + kink + slack(trial, seen, step);
    if (own < doubt)
      doubt = own, *estimate = slope(seen, step);
  }
  if (isfinite(doubt) && !(fabs(seen->derivative - *estimate) <= doubt))
    return DISAGREES;
  return doubt <= 0.1 * fabs(*estimate) ? AGREES : IS_UNCLEAR;
}

Verdict compare(Trial *trial, size_t *culprit, double *estimate) {
  const size_t steps = trial->is_coarse ? 3 : STEP_COUNT, usual = trial->is_coarse ? 1 : 3;
  observe_step(trial, usual);
  size_t index = 0;
  while (index < trial->observation_count && agrees(trial, &trial->observations[index], usual))
    index++;
  for (size_t step = 0; index < trial->observation_count && step < steps; step++)
    if (step != usual)
      observe_step(trial, step);
  Verdict worst = AGREES;
  for (; index < trial->observation_count && worst != DISAGREES; index++) {
    const Verdict verdict = judge(trial, &trial->observations[index], steps, estimate);
    if (verdict > worst)
      worst = verdict, *culprit = index;
  }
  return worst;
}
