/* The derivative of a fixed point is that of infinitely many steps, each taken at the solution (Christianson, 1994).
 *
 * So when the loop wants to end, it is made to go on from that exit. Steps that swap or replace their arrays only
 * repeat themselves after a *period*, which shows in the addresses that they write. The states at the starts of one
 * period's steps are the *cycle*. Forward mode runs the cycle until the tangents have converged, and reverse mode
 * reverses it until the adjoints have. The primal is restored each time round, and at last to what the program itself
 * had.
 *
 * Some adjoints do not fade, such as those of boundary values that each step copies. They are handed to the loop's
 * start by reversing its first few steps. */

#include "loops/steady.h"

#include "base/heap.h"
#include "base/sizes.h"
#include "loops/convergence.h"
#include "loops/heap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SEARCHED = 10, FIRST_STEPS = 3, PATIENCE = 1000 };

enum Stage {
  /* The program's own steps. */
  SOLVING,
  /* The rest of the last step, and whole steps until one repeats another. */
  SEARCHING,
  /* Round the cycle, for the tangents or for the adjoints. */
  CONVERGING,
  /* Once more round the cycle, to keep the tangents of an outer request with it. */
  RETAKING,
  /* To the right place in the cycle. */
  ALIGNING,
  /* From the header to the exit, or in the driver the first steps. */
  LEAVING,
};

typedef struct Steady {
  enum Stage stage;
  size_t exit, solved, searched;
  Snapshot solution, states[MOST_SEARCHED + 1];
  uintptr_t *footprints[MOST_SEARCHED + 1];
  /* The cycle starts at `states[first]`. The step at `exit_phase` has the solution's addresses, unless the solution
   * lies in arrays that the cycle has replaced. */
  size_t first, period, phase, exit_phase;
  _Bool has_moved;

  size_t rounds, measured, next_measurement, best_round;
  double best;
  /* How many of the first steps are still to be reversed, and how far the state has been advanced towards the last. */
  size_t unreversed, advanced;
} Steady;

void open_steady(Loop *loop) { loop->steady = checked(calloc(1, sizeof(Steady))); }

static Snapshot *cycle(Steady *self) { return &self->states[self->first + self->phase]; }

/* Each site that both steps have used has written to the same array. */
static _Bool are_alike(const uintptr_t *one, const uintptr_t *other) {
  for (size_t site = 0; site < SITES; site++)
    if (one[site] != other[site] && one[site] != UINTPTR_MAX && other[site] != UINTPTR_MAX)
      return 0;
  return 1;
}

static void search_next_step(Loop *loop) {
  Steady *const self = loop->steady;
  loop->footprint = self->footprints[self->searched] = checked(malloc(SITES * sizeof(uintptr_t)));
  memset(loop->footprint, 0xff, SITES * sizeof(uintptr_t));
}

/* Returns whether the period is known now. */
static _Bool search(Loop *loop) {
  Steady *const self = loop->steady;
  const size_t step = self->searched;
  for (self->first = step; self->first-- > 1;) {
    if (!are_alike(self->footprints[self->first], self->footprints[step]))
      continue;
    self->period = step - self->first;
    self->phase = 1 % self->period;
    self->has_moved = self->first > 1 || !are_alike(self->footprints[0], self->footprints[self->period]);
    self->exit_phase = self->has_moved ? self->phase : self->period - 1;
    loop->footprint = NULL;
    drop_snapshot(&self->states[step]);
    if (!loop->is_marked)
      stop_loop(loop, "put the mark where each step passes it", "a step at the solution does not pass the mark");
    return 1;
  }
  if (step == MOST_SEARCHED)
    stop_loop(loop, "let each step write the same arrays", "%d steps at the solution all write different memory",
              MOST_SEARCHED);
  take_snapshot(&loop->state, idle_blocks(loop), &self->states[++self->searched]);
  search_next_step(loop);
  return 0;
}

static void start_converging(Loop *loop) {
  Steady *const self = loop->steady;
  self->stage = CONVERGING;
  self->rounds = self->measured = self->next_measurement = self->best_round = 0;
  self->best = INFINITY;
  forget_progress(loop);
}

/* Ends a round. Measurements get rarer, and so cost little. An odd number of rounds lies
 * between them, so that a derivative which only changes its sign is seen to change. */
static _Bool has_converged(Context *context, Progress *progress) {
  Loop *const loop = loop_of(context);
  Steady *const self = loop->steady;
  const size_t round = self->rounds++;
  if (round < self->next_measurement)
    return 0;
  const size_t interval = round - self->measured;
  self->measured = round;
  self->next_measurement = round + (round / 32 | 1);
  *progress = measure_progress(context);
  if (progress->change < 0.99 * self->best)
    self->best = progress->change, self->best_round = round;
  if (round == 1 && loop->is_driven && !progress->change && progress->remainder)
    stop_loop(loop, "let each step update the solution, unless its test leaves the loop",
              "a step at the solution changes nothing that the result depends on");
  if (isnan(progress->change) || round > 4 * (self->best_round + self->solved) + PATIENCE)
    stop_loop(loop, "check that the iteration contracts at the solution, loosen the tolerance, or use `root`",
              "its %s iteration does not converge: the residual is %.3g after %zu steps",
              loop->is_driven ? "adjoint" : "tangent", progress->change / (interval ?: 1), round * self->period);
  return progress->change <= progress->tolerance * interval;
}

/* The next step starts at the header. Returns whether there is one. */
static _Bool go_round(Context *context) {
  Loop *const loop = loop_of(context);
  Steady *const self = loop->steady;
  Progress progress;
  if (self->stage == RETAKING && !self->phase)
    self->stage = ALIGNING;
  if (self->stage == CONVERGING && !self->phase) {
    restore_primal(loop, cycle(self));
    if (has_converged(context, &progress))
      self->stage = loop->traits & FORWARD ? ALIGNING : RETAKING;
  }
  if (self->stage == RETAKING)
    take_snapshot(&loop->state, idle_blocks(loop), cycle(self));
  if (self->stage == ALIGNING && self->phase == self->exit_phase) {
    self->stage = LEAVING;
    loop->target = self->exit;
  }
  return 1;
}

static _Bool end_search(Context *context) {
  Loop *const loop = loop_of(context);
  Steady *const self = loop->steady;
  if (loop->traits & (FORWARD | NESTED)) {
    start_converging(loop);
  } else if (self->has_moved) {
    self->stage = ALIGNING;
  } else {
    restore_snapshot(&loop->state, &self->solution);
    return 0;
  }
  return go_round(context);
}

_Bool end_steady_step(Context *context, size_t exit) {
  Loop *const loop = loop_of(context);
  Steady *const self = loop->steady;
  if (exit >= OTHER_EXIT)
    stop_loop(loop, "test for convergence in the loop itself", "it is left from an inner loop, or by an exception");
  if (self->stage == SOLVING && !exit) {
    /* No later step of the solve will run again. But tags must be moved between any two, and blocks counted. */
    if (++self->solved == FIRST_STEPS && (loop->traits & FORWARD || !(loop->tags || loop->heap)))
      set_manner(loop, 0, MADE);
    return 1;
  }
  if (self->stage == SOLVING) {
    self->stage = SEARCHING;
    self->exit = exit;
    loop->target = NO_EXIT;
    set_manner(loop, 1, EXTRA);
    take_snapshot(&loop->state, idle_blocks(loop), &self->solution);
    search_next_step(loop);
    return 1;
  }
  if (self->stage == SEARCHING)
    return !search(loop) || end_search(context);
  if (self->stage != LEAVING) {
    self->phase = (self->phase + 1) % self->period;
    return go_round(context);
  }
  if (!exit)
    stop_loop(loop, "test for convergence in every step",
              "a step at the solution does not reach the test that has ended it");
  if (!self->has_moved)
    restore_primal(loop, &self->solution);
  return 0;
}

void start_steady(Loop *loop) {
  Steady *const self = loop->steady;
  drop_snapshot(&self->solution);
  self->stage = SOLVING;
}

/* Puts the state where the next of the first steps can be reversed, or nearer to that. */
static enum Action reverse_first_steps(Loop *loop) {
  Steady *const self = loop->steady;
  if (!self->unreversed)
    return FINISH;
  if (!self->advanced)
    restore_snapshot(&loop->state, &(Snapshot){0});
  if (++self->advanced < self->unreversed)
    return ADVANCE;
  self->advanced = 0;
  self->unreversed--;
  return REVERSE_STEP;
}

enum Action next_steady(Context *context) {
  Loop *const loop = loop_of(context);
  Steady *const self = loop->steady;
  if (self->stage == SOLVING) {
    start_converging(loop);
    self->phase = self->exit_phase;
    loop->target = self->exit;
    restore_snapshot(&loop->state, cycle(self));
    return REVERSE_STEP;
  }
  loop->target = NO_EXIT;
  const size_t before_cycle = self->solved + self->first;
  Progress progress;
  if (self->stage == CONVERGING && !self->phase && has_converged(context, &progress)) {
    if (progress.remainder <= progress.tolerance)
      return FINISH;
    self->stage = ALIGNING;
    self->unreversed = least(before_cycle, FIRST_STEPS);
  }
  if (self->stage == ALIGNING && (self->phase + before_cycle - self->unreversed) % self->period == 0)
    self->stage = LEAVING;
  if (self->stage == LEAVING)
    return reverse_first_steps(loop);
  const _Bool is_intact = self->period == 1 && loop->traits & REVERSAL_ONLY_READS;
  self->phase = (self->phase + self->period - 1) % self->period;
  if (!is_intact)
    restore_snapshot(&loop->state, cycle(self));
  return REVERSE_STEP;
}

void drop_steady(Loop *loop) {
  Steady *const self = loop->steady;
  for (size_t index = 0; index <= MOST_SEARCHED; index++) {
    drop_snapshot(&self->states[index]);
    free(self->footprints[index]);
  }
  drop_snapshot(&self->solution);
  free(self);
}
