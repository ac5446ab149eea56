// Random floats are made of the bits of a state that shares an arena with active values.
#include <stdint.h>
#include <stdlib.h>
#include "gradient_check.h"

struct State {
  uint64_t first, second;
};

static volatile int gap = 16;

static NOINLINE uint64_t congruential(struct State *state) {
  return state->first = state->first * 6364136223846793005u + 1442695040888963407u;
}

static NOINLINE uint64_t shifted_sum(struct State *state) {
  const uint64_t mixed = state->first ^ state->first << 23;
  state->first = state->second;
  state->second ^= mixed ^ mixed >> 17 ^ state->second >> 26;
  return state->first + state->second;
}

static double from_one_to_two(uint64_t random) {
  const uint64_t bits = random >> 12 | 0x3ff0000000000000;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static double noisy_squares(double *x, int n) {
  char *arena = malloc(1024);
  struct State *state = (struct State *)(arena + gap);
  double *values = (double *)(arena + 3 * gap), sum = 0;
  state->first = 88172645463325252;
  state->second = 362436069;
  for (int i = 0; i < n; i++) values[i] = x[i] * from_one_to_two(congruential(state));
  for (int i = 0; i < n; i++) sum += values[i] * values[i] * from_one_to_two(shifted_sum(state));
  free(arena);
  return sum;
}
CHECK_GRADIENT(noisy_squares)

int main(void) { return 0; }
