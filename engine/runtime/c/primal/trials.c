/* Tells whether a branch on a tie is a mere shortcut: whether its general arm would give the same results.
 *
 * `engine/llvm/src/prepare/shortcuts/` copies both arms into one function, whose accesses come here. Each store is
 * logged and undone, so a trial leaves no trace.
 *
 * The arms run twice. In the first round they see the real values. In the second, each float that has no part in the
 * tie is shifted a little. That tells apart arms which only agree by chance, as they often do at zero. */

#include "abi/trials.h"
#include "abi/kinds.h"
#include "base/heap.h"
#include "base/names.h"
#include "primal/environment.h"

#include <errno.h>
#include <float.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PINNED = 16, FIRST_WRITES = 32 };

typedef struct {
  char *address;
  signed char kind, size;
  _Alignas(16) char old[16], general[16], special[16];
} Write;

typedef struct {
  _Bool has_failed, is_shifted;
  /* The general arm fills a cache, so it has run on this very value before. */
  _Bool fills_cache;
  /* Where the tied values lie. */
  size_t pinned_count;
  const void *pinned[MOST_PINNED];
  Write *writes;
  size_t write_count, capacity;
  size_t result_count;
  long double results[MOST_RESULTS], tolerances[MOST_RESULTS];
  Write first_writes[FIRST_WRITES];
} Trial;

typedef void Arms(Trial *, _Bool condition, const void *inputs);

_Bool PUBLIC(trial_has_failed)(const Trial *trial) { return trial->has_failed; }

void PUBLIC(trial_fail)(Trial *trial) { trial->has_failed = 1; }

/* Only in a trusted trial may an address or a trip count come from a float. */
_Bool PUBLIC(trial_is_trusted)(const Trial *trial) { return trial->fills_cache; }

void PUBLIC(trial_pin)(Trial *trial, const void *address) {
  if (trial->pinned_count < MOST_PINNED)
    trial->pinned[trial->pinned_count++] = address;
}

/* A copy of a size that is not constant would be a call. */
static INLINE inline void copy_number(void *to, const void *from, int size) {
  if (size == 8)
    memcpy(to, from, 8);
  else if (size == 4)
    memcpy(to, from, 4);
  else
    memcpy(to, from, size);
}

/* The arms' own variables lie between this frame and the trial. */
static INLINE _Bool is_scratch(const Trial *trial, const void *address) {
  return address >= __builtin_frame_address(0) && address < (const void *)trial;
}

static NOINLINE double shift_at(const Trial *trial, const void *address) {
  for (size_t index = 0; index < trial->pinned_count; index++)
    if (trial->pinned[index] == address)
      return 0;
  return is_scratch(trial, address) ? 0 : (1024 + ((uintptr_t)address * 0x9e3779b97f4a7c15u >> 54)) * 0x1p-17;
}

/* What the arms add to the float at this address. No shift is a negative zero, since adding that changes nothing. */
double PUBLIC(trial_shift)(const Trial *trial, const void *address) {
  return trial->is_shifted ? shift_at(trial, address) : -0.0;
}

NOINLINE void PUBLIC(trial_store)(Trial *trial, char *address, const void *value, int kind, int size) {
  if (!is_scratch(trial, address)) {
    if (trial->write_count == trial->capacity) {
      Write *larger = checked(malloc((trial->capacity *= 2) * sizeof(Write)));
      memcpy(larger, trial->writes, trial->write_count * sizeof(Write));
      if (trial->writes != trial->first_writes)
        free(trial->writes);
      trial->writes = larger;
    }
    Write *write = &trial->writes[trial->write_count++];
    write->address = address, write->kind = kind, write->size = size;
    copy_number(write->old, address, size);
  }
  copy_number(address, value, size);
}

void PUBLIC(trial_result)(Trial *trial, long double value, double tolerance) {
  trial->results[trial->result_count] = value;
  trial->tolerances[trial->result_count++] = tolerance;
}

static _Bool are_close(const Trial *trial, long double general, long double special, long double tolerance) {
  if (trial->is_shifted || trial->fills_cache)
    tolerance *= 8;
  const long double size = __builtin_fabsl(general) + __builtin_fabsl(special) + trial->is_shifted;
  return __builtin_isfinite(general) && __builtin_fabsl(general - special) <= tolerance * size;
}

static long double number_in(const Write *write, const void *bytes) {
  union {
    float single;
    double wide;
    long double widest;
  } number;
  copy_number(&number, bytes, write->size);
  return write->kind == SINGLE ? number.single : write->kind == DOUBLE ? number.wide : number.widest;
}

/* The program will see what the general arm stores, so that must be the same to the last digit. */
static _Bool is_as_after_special(const Trial *trial, const Write *write) {
  if (write->kind == NOT_A_FLOAT)
    return !memcmp(write->address, write->special, write->size);
  /* Most are the same doubles, which need no extended arithmetic. */
  if (write->kind == DOUBLE && !memcmp(write->address, write->special, sizeof(double)))
    return __builtin_isfinite(*(const double *)write->special);
  const double tolerance = write->kind == SINGLE ? 2 * FLT_EPSILON : 2 * DBL_EPSILON;
  return are_close(trial, number_in(write, write->address), number_in(write, write->special),
                   trial->is_shifted || trial->fills_cache ? tolerance : 0);
}

static void undo_writes(const Trial *trial, size_t first, size_t end) {
  while (end-- > first)
    copy_number(trial->writes[end].address, trial->writes[end].old, trial->writes[end].size);
}

/* Runs one round. The general arm must raise no exception, since an infinity on the way to a finite result would spoil
 * the derivative. */
static _Bool arms_agree(Trial *trial, Arms *arms, _Bool general, const void *inputs, Environment old) {
  trial->write_count = trial->result_count = trial->pinned_count = 0;
  arms(trial, general, inputs);
  trial->has_failed |= !trial->is_shifted && has_raised(old);
  const size_t of_general = trial->write_count;
  long double results[MOST_RESULTS];
  memcpy(results, trial->results, trial->result_count * sizeof *results);
  for (Write *write = trial->writes; write != trial->writes + of_general; write++)
    copy_number(write->general, write->address, write->size);
  undo_writes(trial, 0, of_general);
  if (trial->has_failed)
    return 0;

  trial->result_count = trial->pinned_count = 0;
  arms(trial, !general, inputs);
  for (Write *write = trial->writes; write != trial->writes + trial->write_count; write++)
    copy_number(write->special, write->address, write->size);
  undo_writes(trial, of_general, trial->write_count);

  _Bool agree = !trial->has_failed;
  for (size_t index = 0; agree && index < trial->result_count; index++)
    agree = are_close(trial, results[index], trial->results[index], trial->tolerances[index]);
  for (Write *write = trial->writes; write != trial->writes + of_general; write++)
    copy_number(write->address, write->general, write->size);
  for (size_t index = 0; agree && index < trial->write_count; index++)
    agree = is_as_after_special(trial, &trial->writes[index]);
  undo_writes(trial, 0, of_general);
  return agree;
}

/* If the branch is a shortcut, `results` gets the results of its special arm. */
NOINLINE _Bool PUBLIC(trial_is_shortcut)(Arms *arms, _Bool general, const void *inputs, _Bool fills_cache,
                                         long double *results) {
  Trial trial;
  trial.has_failed = trial.is_shifted = 0;
  trial.fills_cache = fills_cache;
  trial.writes = trial.first_writes, trial.capacity = FIRST_WRITES;
  const int error = errno;
  const Environment old = hold_environment();
  _Bool agree = arms_agree(&trial, arms, general, inputs, old);
  memcpy(results, trial.results, trial.result_count * sizeof *results);
  trial.is_shifted = 1;
  agree = agree && (fills_cache || arms_agree(&trial, arms, general, inputs, old));
  if (trial.writes != trial.first_writes)
    free(trial.writes);
  restore_environment(old);
  errno = error;
  return agree;
}
