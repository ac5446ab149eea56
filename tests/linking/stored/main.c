#include <stdio.h>

double __enzyme_autodiff(void *, ...);
double cube(double);
int count(void);

int main(void) {
  cube(1);
  double slope = __enzyme_autodiff((void *)cube, 2.0);
  printf("%g %d\n", slope, count());
}
