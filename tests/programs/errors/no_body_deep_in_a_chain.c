// The missing body is three calls below the request. The message names the call in the middle too.
// expect-error: no_body_deep_in_a_chain.c:12
double __enzyme_autodiff(void *, ...);
void equation_of_state(const double *density, double *pressure);

static double pressure_at(double density) {
  double pressure;
  equation_of_state(&density, &pressure);
  return pressure;
}

static double flux(double density) { return density * pressure_at(density); }
static double residual(double density) { return flux(density) - flux(2 * density); }

int main(void) { return __enzyme_autodiff((void *)residual, 1.0) > 0; }
