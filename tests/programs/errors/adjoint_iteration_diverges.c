// The loop starts at a fixed point that repels.
// expect-abort: adjoint_iteration_diverges.c:12:5: error: cannot differentiate the steady state: its adjoint iteration does not converge: the residual is
// expect-abort: E409
#include <enzyme/enzyme.h>
#include <math.h>

static volatile double start = 2;

static double repelled(double a) {
  double x = start;
  while (fabs(x * x - a * x) > 1e-12) {
    __enzyme_steady_state(1e-10);
    x += 0.001 * (x * x - a * x);
  }
  return x;
}

int main(void) { return __enzyme_autodiff(repelled, 2.0) > 0; }
