/* `--enzyme-check`. Before a request runs, a copy of the process tests it, and leaves a report. The program itself
 * only prints that report, and stops if the derivative is wrong. */

#include "abi/kinds.h"
#include "abi/sizes.h"
#include "base/fail.h"
#include "base/names.h"
#include "diagnose/cells.h"
#include "diagnose/differences.h"
#include "diagnose/sandbox.h"

#include <errno.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* A request is checked in its first calls, and then in each whose number is a power of two. */
enum { FIRST_CALLS = 64, DIRECTIONS_PER_ARGUMENT = 4, PROBE_SECONDS = 600 };

/* One for each request; the engine zeroes it. */
typedef struct {
  uint64_t calls;
  _Bool has_warned, has_given_up;
} Record;

_Static_assert(sizeof(Record) == 8 * CHECK_RECORD_WORDS, "the engine reserves so many words");

typedef struct {
  const Request *request;
  enum { PASSED, DOUBTED, IMPOSSIBLE, FAILED } outcome;
  char text[4000];
} Report;

typedef struct {
  char text[120];
} Name;

#define CONCLUDE(report, how, ...)                                                                                     \
  ((report)->outcome = how, snprintf((report)->text, sizeof(report)->text, __VA_ARGS__))

static const char *const ENDINGS[] = {
    [HAS_EFFECTS] = "running it again is not safe, as it uses files, threads or other system calls",
    [DOES_NOT_RETURN] = "it does not return when it is run again: it fails, throws, or writes to shared memory",
    [IS_TOO_SLOW] = "it does not end when it is run again",
    [NO_SANDBOX] = "the system allows no sandbox in which to run it again",
};

static _Noreturn void cannot_check(Report *report, const char *why) {
  CONCLUDE(report, IMPOSSIBLE, "cannot check the derivative of `%s`: %s", report->request->function, why);
  leave(FINISHED_CODE);
}

static void expect_finished(Report *report, Ending ending) {
  if (ending != FINISHED)
    cannot_check(report, ENDINGS[ending]);
}

static void *reserve_for(Report *report, size_t size, int sharing) {
  void *block = reserve(size, sharing);
  if (!block)
    cannot_check(report, "there is not enough memory");
  return block;
}

static Name name_of(const Trial *trial, const Cell *cell) {
  const char *line = trial->request->names;
  for (size_t index = 0; index < cell->argument; index++)
    line = strchr(line, '\n') + 1;
  const int length = strcspn(line, "\n");
  const Cell *start = &trial->trace->arguments[cell->argument];
  const ptrdiff_t offset = cell->primal - start->primal;
  size_t siblings = 0;
  for (size_t index = 0; index < trial->trace->count; index++)
    siblings += trial->trace->cells[index].argument == cell->argument;
  Name name;
  if (cell->shadow - start->shadow != offset)
    snprintf(name.text, sizeof name, "the number at %p, behind %.*s", (void *)cell->primal, length, line);
  else if (offset == 0 && siblings == 1)
    snprintf(name.text, sizeof name, "%.*s", length, line);
  else
    snprintf(name.text, sizeof name, "element %td of %.*s", offset / (ptrdiff_t)stride(cell->kind), length, line);
  return name;
}

static void run_probe(void *state) {
  const Trial *trial = state;
  forbid_effects(PROBE_SECONDS);
  start_tracing(trial->trace);
  trial->request->probe(trial->request->arguments, trial->lane);
  expect_distinct_shadows();
}

/* The caller's own tangents, and the sums that it has gathered so far, are set aside. Its seeds stay. */
static void run_derivative(void *state) {
  const Trial *trial = state;
  const _Bool is_reverse = trial->request->is_reverse;
  forbid_effects(trial->seconds);
  double *moves = reserve(trial->input_count * sizeof *moves, MAP_PRIVATE), sum = 0;
  for (size_t index = 0; index < trial->input_count; index++) {
    const Cell *cell = trial->inputs[index];
    moves[index] = trial->first <= index && index < trial->end ? direction(trial, index) : 0;
    if (!is_reverse || !cell->is_output)
      set(cell->shadow, cell->kind, is_reverse ? 0 : moves[index]);
  }
  if (trial->rounding != AS_THE_CALLER)
    __builtin_set_flt_rounds(trial->rounding);
  trial->request->derivative(trial->request->arguments, trial->lane);
  for (size_t index = trial->first; is_reverse && index < trial->end; index++)
    sum += moves[index] * get(trial->inputs[index]->shadow, trial->inputs[index]->kind);
  for (size_t index = 0; index < trial->observation_count; index++)
    trial->observations[index].derivative =
        is_reverse ? sum : get(trial->outputs[index]->shadow, trial->outputs[index]->kind);
}

/* Terms that cancel leave their rounding errors behind, and directed rounding makes those show. Says so, if they are
 * as large as the derivative's own error. */
static _Bool blame_cancellation(Report *report, Trial *trial, size_t culprit, double error) {
  const double nearest = trial->observations[culprit].derivative;
  double farthest = nearest;
  for (trial->rounding = UPWARDS; trial->rounding <= DOWNWARDS; trial->rounding++)
    if (in_copy(run_derivative, trial) == FINISHED &&
        fabs(trial->observations[culprit].derivative - nearest) > fabs(farthest - nearest))
      farthest = trial->observations[culprit].derivative;
  if (!(fabs(farthest - nearest) > 0.1 * fabs(error)))
    return 0;
  const size_t length = strlen(report->text);
  const char *place = trial->request->place;
  snprintf(report->text + length, sizeof report->text - length,
           "%s: note: the derivative is lost in cancellation: with another direction of rounding, it is %g\n"
           "%s: note: help: look for a division by a tiny number, or an integrator that adapts its steps; make "
           "the function that estimates the error inactive",
           place, farthest / direction(trial, trial->first) + 0, place);
  return 1;
}

/* A derivative follows the path taken, which has the wrong slope where a comparison is about to flip. */
static void add_help(Report *report, const Trace *trace) {
  size_t named = 0, length = strlen(report->text);
  for (const Comparison *it = trace->comparisons; it != trace->comparisons + MOST_COMPARISONS && named < 4; it++) {
    if (!it->message || it->least > 1e-5 * it->most || length > sizeof report->text / 2)
      continue;
    named++;
    const char *end = strstr(it->message, ": error") ?: it->message;
    const _Bool closes_in = it->least > 0;
    length += snprintf(report->text + length, sizeof report->text - length, "%.*s: note: %s\n",
                       (int)(end - it->message), it->message,
                       closes_in ? "the sides of this comparison close in on each other, as in a search by bisection"
                                 : "this comparison is a tie, and the derivative is that of the path taken");
  }
  if (length < sizeof report->text)
    snprintf(report->text + length, sizeof report->text - length, "%s: note: help: %s", report->request->place,
             named ? "give the function around it a custom rule, or end a search with a step of Newton's method"
                   : "look for a wrong custom rule, or for a function or a variable that is wrongly inactive");
}

/* Tests the direction that moves these inputs. If it fails, it is narrowed down to one of them where that is possible.
 */
static void try_inputs(Report *report, Trial *trial, size_t first, size_t end) {
  trial->first = first, trial->end = end;
  expect_finished(report, in_copy(run_derivative, trial));
  size_t culprit = 0;
  double estimate = 0;
  const Verdict verdict = compare(trial, &culprit, &estimate);
  if (verdict == AGREES)
    return;
  const double derivative = trial->observations[culprit].derivative, length = direction(trial, first);
  const char *function = trial->request->function, *place = trial->request->place;
  const Cell *input = trial->inputs[first];
  if (verdict == IS_UNCLEAR) {
    CONCLUDE(report, DOUBTED, "cannot check the derivative of `%s` near %s: its finite differences do not settle",
             function, name_of(trial, input).text);
    return;
  }
  const Cell *only = trial->output_count == 1 ? trial->outputs[0] : NULL;
  const _Bool is_sum = trial->request->is_reverse && !(only && get(only->shadow, only->kind) == 1);
  const Name output =
      is_sum ? (Name){"the sum of the outputs, each times its seed"} : name_of(trial, trial->outputs[culprit]);
  if (end - first > 1) {
    try_inputs(report, trial, first, (first + end) / 2);
    try_inputs(report, trial, (first + end) / 2, end);
  }
  CONCLUDE(report, FAILED,
           "the derivative of `%s` by %s%s is %g, but finite differences give %g\n"
           "%s: note: that input is %.17g, and what is differentiated is %s\n",
           function, end - first > 1 ? "a mixture of inputs from " : "", name_of(trial, input).text,
           derivative / length + 0, estimate / length + 0, place, get(input->primal, input->kind), output.text);
  if (!blame_cancellation(report, trial, culprit, derivative - estimate))
    add_help(report, trial->trace);
  leave(FINISHED_CODE);
}

/* The inputs stand in the order of their arguments. In forward mode, one without a tangent is a constant. */
static void sort_cells(Report *report, Trial *trial) {
  Trace *trace = trial->trace;
  trial->inputs = reserve_for(report, trace->count * sizeof(Cell *), MAP_PRIVATE);
  trial->outputs = reserve_for(report, trace->count * sizeof(Cell *), MAP_PRIVATE);
  for (size_t argument = 0; argument < MOST_ARGUMENTS && trace->arguments[argument].is_input; argument++)
    for (Cell *cell = trace->cells; cell < trace->cells + trace->count; cell++) {
      trial->is_coarse |= cell->kind == SINGLE && cell->shadow != cell->primal;
      if (cell->argument != argument || cell->shadow == cell->primal)
        continue;
      if (cell->is_output)
        trial->outputs[trial->output_count++] = cell;
      if (cell->is_input && isfinite(get(cell->primal, cell->kind)) &&
          (trial->request->is_reverse || get(cell->shadow, cell->kind) != 0))
        trial->inputs[trial->input_count++] = cell;
    }
}

static void check_lane(Report *report, size_t lane) {
  Trial trial = {report->request, lane, .trace = reserve_for(report, sizeof(Trace), MAP_SHARED)};
  const time_t start = time(NULL);
  expect_finished(report, in_copy(run_probe, &trial));
  trial.seconds = 10 + 20 * (time(NULL) - start);
  if (trial.trace->obstacle)
    cannot_check(report, trial.trace->obstacle);
  sort_cells(report, &trial);
  trial.observation_count = trial.request->is_reverse ? 1 : trial.output_count;
  trial.observations = reserve_for(report, trial.observation_count * sizeof(Observation), MAP_SHARED);
  expect_finished(report, observe(&trial, 0, offsetof(Observation, value)));
  for (size_t first = 0, end = 0; first < trial.input_count; first = end) {
    while (end < trial.input_count && trial.inputs[end]->argument == trial.inputs[first]->argument)
      end++;
    const size_t share = (end - first - 1) / DIRECTIONS_PER_ARGUMENT + 1;
    for (size_t at = first; at < end; at += share)
      try_inputs(report, &trial, at, at + share < end ? at + share : end);
  }
  munmap(trial.trace, sizeof(Trace));
}

static void check_lanes(void *state) {
  Report *report = state;
  isolate(report);
  for (size_t lane = 0; lane < report->request->width; lane++)
    check_lane(report, lane);
}

ROLE(Passive)
void PUBLIC(passive_check)(Record *record, const char *place, const char *function, const char *names, Runner *probe,
                           Runner *primal, Runner *derivative, void *arguments, size_t width, size_t is_reverse) {
  const uint64_t calls = __atomic_add_fetch(&record->calls, 1, __ATOMIC_RELAXED);
  if ((calls > FIRST_CALLS && calls & (calls - 1)) || __atomic_load_n(&record->has_given_up, __ATOMIC_RELAXED))
    return;
  const int error = errno;
  const Request request = {place, function, names, probe, primal, derivative, arguments, width, is_reverse};
  Report spare = {0}, *shared = reserve(sizeof spare, MAP_SHARED), *report = shared ? shared : &spare;
  report->request = &request;
  /* OpenMP must not start up in a copy. */
  if (omp_get_max_threads)
    omp_get_max_threads();
  if (!shared || in_copy(check_lanes, report) != FINISHED)
    CONCLUDE(report, IMPOSSIBLE, "cannot check the derivative of `%s`: %s", function, ENDINGS[NO_SANDBOX]);
  if (report->outcome == FAILED) {
    stop_with("%s: error: %.*s [E408]%s", place, (int)strcspn(report->text, "\n"), report->text,
              report->text + strcspn(report->text, "\n"));
  }
  _Bool *has_said = report->outcome == DOUBTED ? &record->has_warned : &record->has_given_up;
  if (report->outcome != PASSED && !__atomic_exchange_n(has_said, 1, __ATOMIC_RELAXED))
    fprintf(stderr, "%s: warning: %s\n", place, report->text);
  if (shared)
    munmap(shared, sizeof spare);
  errno = error;
}
