// Tapes are reversed in any order, on other threads, from the caller's memory, and more than once.
// flags: -pthread
#include <math.h>
#include <pthread.h>
#include "check.h"

extern int enzyme_allocated, enzyme_tape, enzyme_nofree, enzyme_dup;
typedef struct { void *tape; double value; } Half;
Half __enzyme_augmentfwd(void *, ...);
void *__enzyme_augmentfwd_void(void *, ...);
double __enzyme_reverse(void *, ...);
void __enzyme_reverse_void(void *, ...);
int __enzyme_augmentsize(void *, ...);

static double iterate(double x, int steps) {
  while (steps--)
    x = sin(x) + 0.5 * x;
  return x;
}

enum { JOBS = 16 };
typedef struct { double x, slope; int steps; Half half; } Job;

static void *reverse(void *pointer) {
  Job *job = pointer;
  job->slope = __enzyme_reverse(iterate, job->x, job->steps, 2.0, job->half.tape);
  return NULL;
}

static void on_other_threads(void) {
  Job jobs[JOBS];
  pthread_t threads[JOBS];
  for (int i = 0; i < JOBS; i++) {
    jobs[i] = (Job){.x = 0.1 * i, .steps = i == 3 ? 100000 : i};
    jobs[i].half = __enzyme_augmentfwd(iterate, jobs[i].x, jobs[i].steps);
  }
  for (int i = 0; i < JOBS; i++)
    pthread_create(&threads[i], NULL, reverse, &jobs[i * 7 % JOBS]);
  for (int i = 0; i < JOBS; i++)
    pthread_join(threads[i], NULL);
  for (Job *job = jobs; job < jobs + JOBS; job++) {
    CHECK_CLOSE(job->half.value, iterate(job->x, job->steps), 1e-12);
    CHECK_CLOSE(job->slope, 2 * CENTRAL_DIFFERENCE(iterate(job->x, job->steps), job->x), 1e-6);
  }
}

static void square_all(double *x, int n) {
  for (int i = 0; i < n; i++)
    x[i] *= x[i];
}

static void replayed_from_own_memory(void) {
  const int size = __enzyme_augmentsize(square_all, enzyme_dup, 0);
  char *memory = malloc(size);
  double x[] = {2, 3}, dx[2];
  __enzyme_augmentfwd_void(square_all, enzyme_allocated, size, enzyme_tape, memory, x, dx, 2);
  x[0] = x[1] = NAN;
  for (int seed = 1; seed <= 3; seed++) {
    dx[0] = seed, dx[1] = -seed;
    if (seed < 3)
      __enzyme_reverse_void(square_all, enzyme_allocated, size, enzyme_nofree, enzyme_tape, memory, x, dx, 2);
    else
      __enzyme_reverse_void(square_all, enzyme_allocated, size, enzyme_tape, memory, x, dx, 2);
    CHECK(dx[0] == 4 * seed && dx[1] == -6 * seed);
  }
  free(memory);
}

int main(void) {
  on_other_threads();
  replayed_from_own_memory();
}
