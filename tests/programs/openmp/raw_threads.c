// levels: -O0 -O2
// expect-error: raw_threads.c:12:
// expect-error: `pthread_create`: a derivative cannot follow these threads
#include <pthread.h>

double __enzyme_autodiff(void *, ...);

static void *square(void *x) { return *(double *)x *= *(double *)x, x; }

static double on_thread(double x) {
  pthread_t thread;
  pthread_create(&thread, NULL, square, &x);
  pthread_join(thread, NULL);
  return x;
}

int main(void) { return __enzyme_autodiff((void *)on_thread, 1.0); }
