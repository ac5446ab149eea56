// The caller's array of doubles keeps unions for a while, so it may hold pointers.
// expect-error: unions_saved_among_floats.c:15
#include <string.h>

double __enzyme_autodiff(void *, ...);

union Value {
  double number, *address;
};

static double saved(double *x, double *workspace, int count) {
  union Value values[4], restored[4];
  const double *first = &values[0].number;
  for (int i = 0; i < count; i++) i % 2 ? (void)(values[i].address = x) : (void)(values[i].number = *x * *x);
  memcpy(workspace, first, count * sizeof *values);
  memcpy(restored, workspace, count * sizeof *values);
  return restored[count - 2].number * *restored[count - 1].address;
}

int main(int count, char **arguments) {
  double x = 2, dx = 0, workspace[4], shadow[4] = {0};
  __enzyme_autodiff((void *)saved, &x, &dx, workspace, shadow, count + 3);
  return dx != 12;
}
