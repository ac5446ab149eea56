// Threads that the function starts each integrate their share of damped pendulums.
// flags: -pthread
enum { INPUTS = 4096, STEPS = 200, MOST_THREADS = 2 };
#include "threads.h"
#include <pthread.h>

typedef struct {
  const double *x;
  int count;
  double energy;
} Share;

static void setup(void) {}

static void *integrate(void *data) {
  Share *const share = data;
  double energy = 0;
  for (int i = 0; i < share->count; i++) {
    double angle = share->x[i], speed = 0;
    for (int step = 0; step < STEPS; step++) {
      speed -= 0.01 * (sin(angle) + 0.1 * speed);
      angle += 0.01 * speed;
    }
    energy += speed * speed + angle;
  }
  share->energy = energy;
  return NULL;
}

static double objective(const double *x) {
  Share shares[MOST_THREADS];
  pthread_t started[MOST_THREADS];
  double total = 0;
  for (int t = 0; t < threads; t++) {
    shares[t] = (Share){x + t * INPUTS / threads, INPUTS / threads, 0};
    pthread_create(started + t, NULL, integrate, shares + t);
  }
  for (int t = 0; t < threads; t++) {
    pthread_join(started[t], NULL);
    total += shares[t].energy;
  }
  return total;
}
