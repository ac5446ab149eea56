// Old code declares an external array with a length of one. Writes beyond that still happen.
#include "check.h"

double __enzyme_autodiff(void *, ...);

extern int calls[1];
__asm__(".pushsection .bss\n.balign 4\ncalls: .zero 16\n.popsection");

static double counted(double x) {
  *(calls + 3) = 7;
  return x * x;
}

int main(void) {
  volatile int last = 3;
  CHECK_CLOSE(__enzyme_autodiff((void *)counted, 3.0), 6, 0);
  CHECK(((volatile int *)calls)[last] == 7);
  return 0;
}
