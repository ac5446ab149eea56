// No load names the global, so it has no shadow. The pointer must still be checked against it.
// expect-abort: may reach the active global `state`
#include <enzyme/enzyme.h>

double state;

static double step(double x, const double *const *link) {
  state = x * x;
  return **link;
}

double slope(const double *const *link) { return __enzyme_autodiff(step, 3.0, enzyme_const, link); }

int main(void) {
  const double *pointer = &state;
  return slope(&pointer) != 6;
}
