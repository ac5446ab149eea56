// Each marker, by value and by address, declared, defined or static, and what an argument is without one.
#include "check.h"

extern int enzyme_const, enzyme_primal_return, enzyme_const_return;
int enzyme_dup;
static int enzyme_out;

typedef struct { double first, second; } Two;
typedef struct { double first, second, third; } Three;
double __enzyme_autodiff(void *, ...);
Two __enzyme_autodiff_two(void *, ...);
Three __enzyme_autodiff_three(void *, ...);
double __enzyme_fwddiff(void *, ...);
Two __enzyme_fwddiff_two(void *, ...);

static double model(double a, int power, double *b, double c) { return a * a * *b * c * power; }
static double store_and_return(const double *in, double *out) { *out = *in * *in; return 5 * *in; }
static double pick(const double *x, int *index) { const double v = x[(*index)++]; return v * v; }

int main(void) {
  double b = 3, db = 0, one = 1;
  Two two = __enzyme_autodiff_two((void *)model, 2.0, 1, &b, &db, 5.0);
  CHECK(two.first == 60 && two.second == 12 && db == 20);
  two = __enzyme_autodiff_two((void *)model, enzyme_out, 2.0, enzyme_const, 1, enzyme_dup, &b, &db, enzyme_out, 5.0);
  CHECK(two.first == 60 && two.second == 12 && db == 40);
  CHECK(__enzyme_autodiff((void *)model, &enzyme_const, 2.0, 1, &enzyme_const, &b, &enzyme_out, 5.0) == 12);
  CHECK(__enzyme_autodiff((void *)model, 2.0, 1, enzyme_const, &b, 5.0) == 60);
  const Three three = __enzyme_autodiff_three((void *)model, enzyme_primal_return, 2.0, 1, enzyme_const, &b, 5.0);
  CHECK(three.first == 60 && three.second == 60 && three.third == 12);

  CHECK(__enzyme_fwddiff((void *)model, 2.0, 1.0, 1, &b, &one, 5.0, 0.5) == 86);
  CHECK(__enzyme_fwddiff((void *)model, enzyme_const, 2.0, 1, enzyme_const, &b, enzyme_const, 5.0) == 0);
  two = __enzyme_fwddiff_two((void *)model, enzyme_primal_return, enzyme_const, 2.0, 1, &enzyme_dup, &b, &one, enzyme_const, 5.0);
  CHECK(two.first == 60 && two.second == 20);

  double out, d_out = 1;
  db = 0;
  __enzyme_autodiff((void *)store_and_return, enzyme_const_return, &b, &db, &out, &d_out);
  CHECK(db == 6 && d_out == 0 && out == 9);
  db = 0, out = 0;
  __enzyme_autodiff((void *)store_and_return, &b, &db, enzyme_const, &out);
  CHECK(db == 5 && out == 9);
  d_out = 7;
  __enzyme_fwddiff((void *)store_and_return, enzyme_const, &b, &out, &d_out);
  CHECK(d_out == 0);
  d_out = 7;
  __enzyme_autodiff((void *)store_and_return, enzyme_const, &b, &out, &d_out);
  CHECK(d_out == 0);

  double x[2] = {2, 7}, dx[2] = {0};
  int index = 1, d_index = 0;
  __enzyme_autodiff((void *)pick, x, dx, &index, &d_index);
  CHECK(dx[0] == 0 && dx[1] == 14 && index == 2);
  return 0;
}
