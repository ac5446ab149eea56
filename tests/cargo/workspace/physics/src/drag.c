#include <math.h>
#include <stddef.h>

static unsigned calls;

unsigned drag_calls(void) { return calls; }

double drag(const double *speeds, size_t count, double (*profile)(double)) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += profile(speeds[i]) * sin(speeds[i]);
  calls++;
  return sum;
}
