// What all benchmarks need: data, a clock, and their use of memory.
#ifndef COMMON_H
#define COMMON_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The next of a fixed sequence of pseudo-random numbers, between `low` and `high`.
static double uniform(double low, double high) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return low + (high - low) * ((state >> 11) * 0x1p-53);
}

static double *uniform_array(size_t count, double low, double high) {
  double *values = malloc(count * sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = uniform(low, high);
  return values;
}

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

// Peak resident memory. `getrusage` will not do: its peak survives `exec`, so it may be the parent's.
static double peak_mb(void) {
  FILE *status = fopen("/proc/self/status", "r");
  if (!status)
    return NAN;
  double kb = NAN;
  char line[256];
  while (fgets(line, sizeof line, status))
    sscanf(line, "VmHWM: %lf", &kb);
  fclose(status);
  return kb / 1024;
}

#endif
