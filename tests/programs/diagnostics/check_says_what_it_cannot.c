// A wrong rule comes last, to show that the program has gone on.
// flags: --enzyme-check
// levels: -O1
// expect-warning: check_says_what_it_cannot.c:33:3: warning: cannot check the derivative of `product`: the request is split
// expect-abort: warning: cannot check the derivative of `logged`: running it again is not safe
// expect-abort: warning: cannot check the derivative of `counted`: it does not return when it is run again
// expect-abort: warning: cannot check the derivative of `product`: it reaches the same memory with different shadows
// expect-abort: warning: cannot check the derivative of `kinked` near argument 1: its finite differences do not settle
// expect-abort: error: the derivative of `mistaken` by argument 1 is 0, but finite differences give 1
#include "check.h"
#include <enzyme/enzyme.h>
#include <math.h>
#include <sys/mman.h>

static FILE *file;
static int *shared;

static double logged(double x) { return fputc('x', file), fflush(file), x * x; }
static double counted(double x) { return ++*shared, x * x; }
static double product(const double *x, const double *y) { return *x * *y; }
static double kinked(double x) { return fabs(x); }
__attribute__((enzyme_inactive)) static double same(double x) { return x; }
static double mistaken(double x) { return same(x); }

int main(void) {
  double x = 3, dx = 0;
  file = tmpfile();
  shared = mmap(0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(__enzyme_autodiff(logged, x) == 6 && ftell(file) == 1);
  CHECK(__enzyme_autodiff(counted, x) == 6 && *shared == 1);
  __enzyme_autodiff(product, &x, &dx, enzyme_const, &x);
  CHECK(dx == 3 && __enzyme_autodiff(kinked, 0.0) == 1);
  __enzyme_augmentfwd(product, &x, &dx, enzyme_const, &x);
  __enzyme_autodiff(mistaken, x);
}
