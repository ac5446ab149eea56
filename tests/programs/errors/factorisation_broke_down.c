// The last column of a Cholesky factor is used though the factorisation has failed before it.
// flags: -lopenblas
// expect-abort: its factorisation has broken down
double __enzyme_autodiff(void *, ...);
void dpotrf_(const char *, const int *, double *, const int *, int *, unsigned long);

static double corner(double x) {
  double a[4] = {-x, 1, 1, x};
  int n = 2, status;
  dpotrf_("L", &n, a, &n, &status, 1);
  return a[3];
}

int main(void) { __enzyme_autodiff((void *)corner, 2.0); }
