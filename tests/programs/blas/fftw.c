// FFTW's transforms, with plans that are made within the request and before it.
// flags: -lfftw3 -lfftw3f
#include "special_points.h"
#include <fftw3.h>

enum { COUNT = 48 };

static double energy(const double *y) {
  double sum = 0;
  for (int i = 0; i < COUNT; i++)
    sum += sin(i + 1) * y[i] * (1 + 0.1 * y[i]);
  return sum;
}

static int variant;

#define CASE(name, variants, planner)                                                             \
  static double name(const double *x) {                                                           \
    double *in = fftw_alloc_real(COUNT), *out = fftw_malloc(COUNT * sizeof *out);                 \
    __attribute__((unused)) fftw_complex *z = (fftw_complex *)in, *w = (fftw_complex *)out;       \
    const fftw_plan plan = planner;                                                               \
    for (int i = 0; i < COUNT; i++)                                                               \
      in[i] = x[i] * x[i], out[i] = x[i];                                                         \
    fftw_execute(plan);                                                                           \
    fftw_destroy_plan(plan);                                                                      \
    const double sum = energy(out);                                                               \
    fftw_free(in), fftw_free(out);                                                                \
    return sum;                                                                                   \
  }                                                                                               \
  CHECK_VARIANTS(name, variants, 1e-7)

#define CHECK_VARIANTS(name, variants, tolerance)                                                 \
  SUBJECT_WITHIN(name, COUNT, -INFINITY, INFINITY, tolerance)                                     \
  static __attribute__((constructor)) void check_##name(void) {                                   \
    double x[COUNT];                                                                              \
    for (int i = 0; i < COUNT; i++)                                                               \
      x[i] = cos(i * i);                                                                          \
    for (variant = 0; variant < variants; variant++)                                              \
      check_at(&subject_##name, x);                                                               \
  }

#define SIGN (variant % 2 ? FFTW_FORWARD : FFTW_BACKWARD)

CASE(line, 4, fftw_plan_dft_1d(1 + 6 * variant, z, w, SIGN, FFTW_ESTIMATE))
CASE(in_place, 2, fftw_plan_dft_3d(2, 3, 4, w, w, SIGN, FFTW_ESTIMATE))
CASE(columns, 2, fftw_plan_many_dft(1, (int[]){5}, 3, z, NULL, 4, 1, w, NULL, 1, 6, SIGN, FFTW_ESTIMATE))
CASE(from_real, 4, fftw_plan_dft_r2c_2d(3, 1 + 3 * variant, in, w, FFTW_ESTIMATE))
CASE(padded, 2, fftw_plan_dft_r2c_2d(4, 6 + variant, out, w, FFTW_ESTIMATE))
CASE(to_real, 4, fftw_plan_dft_c2r_2d(3, 1 + 3 * variant, z, out, FFTW_ESTIMATE))
CASE(real, 22, fftw_plan_r2r_2d(5 + variant / 11, 4, in, out, variant % 11, (variant + 3) % 11, FFTW_ESTIMATE))

static fftwf_plan earlier;
static float *work;

static __attribute__((constructor)) void plan_beforehand(void) {
  work = fftwf_alloc_real(COUNT + 2);
  earlier = fftwf_plan_dft_r2c_1d(COUNT, work, (fftwf_complex *)work, FFTW_ESTIMATE);
}

static double with_an_earlier_plan(const double *x) {
  for (int i = 0; i < COUNT; i++)
    work[i] = x[i];
  fftwf_execute_dft_r2c(earlier, work, (fftwf_complex *)work);
  return 3 * work[2] + work[5];
}

int main(void) {
  double x[COUNT] = {0}, gradient[COUNT] = {0};
  __enzyme_autodiff((void *)with_an_earlier_plan, x, gradient);
  for (int i = 0; i < COUNT; i++)
    wrong_derivatives += !(fabs(gradient[i] - 3 * cos(2 * M_PI * i / COUNT) + sin(4 * M_PI * i / COUNT)) < 1e-5);
  return wrong_derivatives != 0;
}
