// GSL's integrators of differential equations and its special functions, at the points where those take shortcuts.
//
// With steps of one size, the gradient of the algorithm and its differences are the same thing.
#include "check.h"
#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>
#include <gsl/gsl_sf.h>
#include <stdlib.h>

enum { STEPS = 200, INPUTS = 5 };

static int oscillator(double time, const double *y, double *dy, void *parameters) {
  const double *p = parameters;
  dy[0] = y[1];
  dy[1] = -p[0] * y[0] + p[1] * y[1] * (1 - y[0] * y[0]);
  return GSL_SUCCESS;
}

static int jacobian(double time, const double *y, double *by_state, double *by_time, void *parameters) {
  const double *p = parameters;
  by_state[0] = by_time[0] = by_time[1] = 0;
  by_state[1] = 1;
  by_state[2] = -p[0] - 2 * p[1] * y[0] * y[1];
  by_state[3] = p[1] * (1 - y[0] * y[0]);
  return GSL_SUCCESS;
}

static double integrate(gsl_odeiv2_driver *driver) {
  double time = 0, y[2] = {1, 0};
  if (gsl_odeiv2_driver_apply_fixed_step(driver, &time, 0.01, STEPS, y) != GSL_SUCCESS)
    abort();
  return y[0];
}

static double position(const gsl_odeiv2_step_type *method, const double *parameters) {
  const gsl_odeiv2_system system = {oscillator, jacobian, 2, (void *)parameters};
  gsl_odeiv2_driver *driver = gsl_odeiv2_driver_alloc_y_new(&system, method, 1e-3, 1e-3, 0);
  const double end = integrate(driver);
  gsl_odeiv2_driver_free(driver);
  return end;
}

static gsl_odeiv2_system kept_system = {oscillator, jacobian, 2, NULL};
static gsl_odeiv2_driver *kept_driver;

static double by_kept_driver(const double *x) {
  kept_system.params = (void *)x;
  gsl_odeiv2_driver_reset(kept_driver);
  return integrate(kept_driver);
}

static double by_own_driver(const double *x) { return position(gsl_odeiv2_step_rkf45, x); }

static void gradient_by_kept_driver(const double *x, double *dx) {
  __enzyme_autodiff((void *)by_kept_driver, enzyme_dup, x, dx);
}

static void gradient_by_own_driver(const double *x, double *dx) {
  __enzyme_autodiff((void *)by_own_driver, enzyme_dup, x, dx);
}

static double total(const double *x) {
  return position(gsl_odeiv2_step_rkf45, x) + position(gsl_odeiv2_step_msbdf, x) + gsl_sf_gamma(x[2]) +
         gsl_sf_bessel_J1(x[3] - 1) + gsl_sf_beta(x[4], 3);
}

static void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)total, enzyme_dup, x, dx); }

int main(void) {
  const char *const names[INPUTS] = {"stiffness", "damping", "gamma(3)", "J1(0)", "beta(2, 3)"};
  double x[INPUTS] = {1.5, 0.7, 3, 1, 2};
  kept_driver = gsl_odeiv2_driver_alloc_y_new(&kept_system, gsl_odeiv2_step_rkf45, 1e-3, 1e-3, 0);
  compare(&(Problem){.gradient = gradient_by_kept_driver, .inputs = INPUTS}, x, "the same with the driver made inside",
          gradient_by_own_driver);
  return check(&(Problem){total, gradient, INPUTS, names, .step = 1e-5, .tolerance = 1e-6}, x);
}
