// One call for each input; results come back in order.
#include "check.h"

extern int enzyme_width, enzyme_vector, enzyme_scalar, enzyme_buffer;
typedef struct { double lane[3]; } Lanes;
Lanes __enzyme_batch(void *, ...);

static double scale(double *x, double factor, int offset) { return *x = *x * factor + offset; }

int main(void) {
  double x[3][2] = {{1}, {2}, {3}};
  const Lanes results = __enzyme_batch(scale, enzyme_width, 3, enzyme_buffer, sizeof x[0], x, enzyme_vector, 2.0, 3.0, 4.0,
                                       enzyme_scalar, 10);
  CHECK(results.lane[0] == 12 && results.lane[1] == 16 && results.lane[2] == 22);
  CHECK(x[0][0] == 12 && x[1][0] == 16 && x[2][0] == 22 && x[0][1] == 0);
}
