// The line that asks last is not the one that has filled the tape.
// expect-abort: tape_without_memory.c:28:3: error: out of memory for the tape of the derivative of `both` [E504]
// expect-abort: tape_without_memory.c:16
// shadows: auto
#include <math.h>
#include <sys/resource.h>

double __enzyme_autodiff(void *, ...);

long steps = 8000000;

// No loop can be counted, so each tapes as it goes.
static double both(double x) {
  double large = x, small = x;
  for (double t = 0; t < steps; t++)
    large = sin(large) * cos(large * x) + exp(-large * large) * tanh(large);
  for (double t = 0; t < 10.0 * steps; t++)
    small = small * small * 0.5 + 0.1;
  return large * small;
}

int main(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_DATA, &limit);
  // Each chunk is four times the last, so this ends the tape at 341 MiB.
  limit.rlim_cur = 400 << 20;
  setrlimit(RLIMIT_DATA, &limit);
  __enzyme_autodiff((void *)both, 0.5);
}
