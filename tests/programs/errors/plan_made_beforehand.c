// Nothing says which arrays a plan transforms that was made before the request.
// flags: -lfftw3
// expect-abort: name the arrays, by `fftw_execute_dft`
#include <fftw3.h>

void __enzyme_autodiff(void *, ...);

static fftw_plan plan;

static double mean(double *x) {
  fftw_execute(plan);
  return x[0];
}

int main(void) {
  double x[4] = {0}, dx[4] = {0};
  plan = fftw_plan_r2r_1d(4, x, x, FFTW_DHT, FFTW_ESTIMATE);
  __enzyme_autodiff((void *)mean, x, dx);
}
