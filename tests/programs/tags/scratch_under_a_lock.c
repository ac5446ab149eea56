// Once the lock is released, another thread overwrites the scratch array: the reverse sweep may not read it again.
// flags: -pthread
#include <pthread.h>
#include <semaphore.h>
#include "gradient_check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double weights[8];
static sem_t released, overwritten;
static volatile int is_contended;

static void *overwrite(void *unused) {
  sem_wait(&released);
  pthread_mutex_lock(&lock);
  memset(weights, 0, sizeof weights);
  pthread_mutex_unlock(&lock);
  sem_post(&overwritten);
  return unused;
}

static double weighted(double *x, int n) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < n; i++) weights[i] = sqrt(i + n);
  double total = 0;
  for (int i = 0; i < n; i++) total += weights[n - 1 - i] * x[i] * x[i];
  pthread_mutex_unlock(&lock);
  if (is_contended) sem_post(&released), sem_wait(&overwritten);
  return total;
}

int main(void) {
  double x[8], gradient[8] = {0};
  memcpy(x, check_point, sizeof x);
  const int n = check_input_count;
  pthread_t other;
  sem_init(&released, 0, 0), sem_init(&overwritten, 0, 0);
  pthread_create(&other, NULL, overwrite, NULL);
  is_contended = 1;
  __enzyme_autodiff((void *)weighted, x, gradient, n);
  pthread_join(other, NULL);
  for (int i = 0; i < n; i++) CHECK_CLOSE(gradient[i], 2 * sqrt(2 * n - 1 - i) * x[i], 1e-14);
  return 0;
}
