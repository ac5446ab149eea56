// A second return from setjmp would leave the tape of the abandoned calls in place.
// expect-error: setjmp.c:12
// expect-error: can return twice
#include <setjmp.h>

double __enzyme_autodiff(void *, ...);

static jmp_buf retry;

static double guarded(double x) {
  volatile double scale = 1;
  if (setjmp(retry))
    scale = 0.5;
  if (x * scale > 3)
    longjmp(retry, 1);
  return scale * x * x;
}

int main(void) { return __enzyme_autodiff((void *)guarded, 4.0) != 4; }
