/* Finds the inputs and outputs of a request, from the accesses that its probe reports. If they cannot be told apart
 * or perturbed, the trace gets an obstacle, and the request is not checked. */

#include "diagnose/cells.h"

#include "abi/probes.h"
#include "base/names.h"
#include "diagnose/sandbox.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
  char *start, *end;
} Range;

/* The state of the probe, within its copy of the process. */
static struct {
  Trace *trace;
  /* A hash table of the cells' numbers, from 1. */
  uint32_t *slots;
  size_t capacity;
  /* Memory of the request's own. */
  Range *own;
  size_t own_count;
} tracer;

double get(const char *address, enum Kind kind) {
  typedef __attribute__((aligned(1))) float Single;
  typedef __attribute__((aligned(1))) double Double;
  typedef __attribute__((aligned(1))) long double Long;
  return kind == SINGLE ? *(const Single *)address : kind == DOUBLE ? *(const Double *)address : *(const Long *)address;
}

_Static_assert(1 << SINGLE == sizeof(float) && 1 << DOUBLE == sizeof(double) && 1 << X87 == sizeof(long double),
               "`stride` shifts by the kind");

size_t stride(enum Kind kind) { return (size_t)1 << kind; }

void set(char *address, enum Kind kind, double value) {
  const float single = value;
  const long double wide = value;
  memcpy(address, kind == SINGLE ? (const void *)&single : kind == DOUBLE ? (const void *)&value : &wide, stride(kind));
}

static _Noreturn void give_up(const char *obstacle) {
  tracer.trace->obstacle = obstacle;
  leave(FINISHED_CODE);
}

static uint32_t *slot_of(const char *primal) {
  for (size_t at = (uintptr_t)primal * 0x9e3779b97f4a7c15u >> 32;; at++) {
    uint32_t *slot = &tracer.slots[at & (tracer.capacity - 1)];
    if (!*slot || tracer.trace->cells[*slot - 1].primal == primal)
      return slot;
  }
}

static void add_slots(void) {
  tracer.capacity = tracer.capacity ? 4 * tracer.capacity : 1024;
  if (!(tracer.slots = reserve(tracer.capacity * sizeof *tracer.slots, MAP_PRIVATE)))
    give_up("there is not enough memory");
  for (size_t index = 0; index < tracer.trace->count; index++)
    *slot_of(tracer.trace->cells[index].primal) = index + 1;
}

static Range *own_range(const char *address) {
  for (size_t index = tracer.own_count; index--;)
    if (tracer.own[index].start <= address && address < tracer.own[index].end)
      return &tracer.own[index];
  return NULL;
}

static void add_own(char *start, size_t length) {
  Range *known = own_range(start);
  if (known && known->end < start + length)
    known->end = start + length;
  else if (!known && tracer.own_count < MOST_CELLS)
    tracer.own[tracer.own_count++] = (Range){start, start + length};
  else if (!known)
    give_up("it allocates too many blocks");
}

/* The engine names one of the arguments that a pointer may come from. The distance to the shadow tells which it is. */
static size_t argument_of(const char *primal, const char *shadow, size_t likely) {
  const Cell *best = NULL, *all = tracer.trace->arguments;
  for (const Cell *it = all; it < all + MOST_ARGUMENTS && it->is_input; it++)
    if (it->primal && it->primal <= primal && it->shadow - it->primal == shadow - primal &&
        (!best || it->primal > best->primal))
      best = it;
  return best ? (size_t)(best - all) : likely;
}

static void touch(enum Event event, size_t argument, enum Kind kind, char *primal, char *shadow) {
  Trace *trace = tracer.trace;
  if (2 * trace->count >= tracer.capacity)
    add_slots();
  uint32_t *slot = slot_of(primal);
  if (!*slot) {
    if (own_range(primal))
      return;
    if (trace->count == MOST_CELLS)
      give_up("it touches more than 16 million numbers");
    if (primal != shadow)
      argument = argument_of(primal, shadow, argument);
    trace->cells[trace->count] = (Cell){primal, shadow, argument, kind, .is_input = event == READ};
    *slot = ++trace->count;
  }
  Cell *cell = &trace->cells[*slot - 1];
  if (cell->shadow != shadow)
    give_up("it reaches the same memory with different shadows, or with one and without");
  if (primal != shadow && (kind != cell->kind || kind < SINGLE || kind > X87))
    give_up("its inputs and outputs are not all whole values of type `float`, `double` or `long double`");
  cell->is_output |= event == WRITE;
}

static void note_comparison(const char *message, size_t bits) {
  const double gap = fabs(get((const char *)&bits, DOUBLE));
  for (size_t tried = 0; tried < MOST_COMPARISONS; tried++) {
    Comparison *it = &tracer.trace->comparisons[((uintptr_t)message + tried) % MOST_COMPARISONS];
    if (!it->message)
      *it = (Comparison){message, INFINITY, 0};
    if (it->message == message) {
      it->least = gap < it->least ? gap : it->least;
      it->most = gap > it->most && isfinite(gap) ? gap : it->most;
      return;
    }
  }
}

/* The floats take `size` bytes at `offset` of every `period`, for `length` bytes in all. */
ROLE(Passive)
void PUBLIC(passive_probe)(size_t event, size_t argument, size_t kind, char *primal, char *shadow, size_t length,
                           size_t period, size_t offset, size_t size) {
  if (event == ARGUMENT && argument < MOST_ARGUMENTS)
    tracer.trace->arguments[argument] = (Cell){primal, shadow, .is_input = 1};
  else if (event == ARGUMENT)
    give_up("it has too many arguments");
  else if (event == COMPARE)
    note_comparison(primal, length);
  else if (event == OWN)
    add_own(primal, length);
  else if (event == FREE && primal && !own_range(primal))
    give_up("it frees memory of its caller's");
  else if (event != FREE)
    for (size_t run = offset; run < length; run += period)
      for (size_t at = run; at < run + size && at < length; at += stride(kind))
        touch(event, argument, kind, primal + at, shadow + at);
}

void start_tracing(Trace *trace) {
  tracer.trace = trace;
  if (!(tracer.own = reserve(MOST_CELLS * sizeof(Range), MAP_PRIVATE)))
    give_up("there is not enough memory");
}

static void swap_sides(Trace *trace) {
  for (Cell *cell = trace->cells; cell < trace->cells + trace->count; cell++)
    *cell = (Cell){cell->shadow, cell->primal, cell->argument, cell->kind, cell->is_input, cell->is_output};
}

void expect_distinct_shadows(void) {
  Trace *trace = tracer.trace;
  swap_sides(trace);
  if (trace->count)
    memset(tracer.slots, 0, tracer.capacity * sizeof *tracer.slots);
  for (size_t index = 0; index < trace->count; index++) {
    uint32_t *slot = slot_of(trace->cells[index].primal);
    if (*slot)
      give_up("its shadows overlap each other, or its inputs");
    *slot = index + 1;
  }
  swap_sides(trace);
}
