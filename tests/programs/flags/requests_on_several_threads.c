// Requests run on several threads at once, each with its own tape.
// flags: -pthread
#include <pthread.h>
#include "../gradient_check.h"

static double orbit(double rate, int steps) {
  double y = 0.5;
  for (int i = 0; i < steps; i++) y += 1e-4 * sin(rate * y);
  return y;
}

static void *work(void *argument) {
  double rate = *(double *)argument;
  for (int steps = 10; steps <= 100000; steps *= 10) {
    const double want = CENTRAL_DIFFERENCE(orbit(rate, steps), rate);
    CHECK_CLOSE(__enzyme_autodiff((void *)orbit, rate, steps), want, 1e-6);
    CHECK_CLOSE(__enzyme_fwddiff((void *)orbit, rate, 1.0, steps), want, 1e-6);
  }
  return NULL;
}

int main(void) {
  double rates[4] = {0.5, 1, 1.5, 2};
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) CHECK(pthread_create(threads + i, NULL, work, rates + i) == 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  return 0;
}
