// expect-error: split_forward_with_output.c:8:3: error: `__enzyme_fwdsplit` runs the function again
#include <stdio.h>

void *__enzyme_augmentfwd(void *, ...);
void __enzyme_fwdsplit(void *, ...);

static void f(double *x) {
  printf("%f\n", *x *= *x);
}

int main(void) {
  double x = 2, dx = 1;
  __enzyme_fwdsplit(f, &x, &dx, __enzyme_augmentfwd(f, &x, &dx));
}
