// In reverse mode, the adjoint of `x` is absorbed by the two huge terms of the difference quotient.
// flags: --enzyme-check
// expect-abort: note: the derivative is lost in cancellation
double __enzyme_autodiff(void *, ...);

static double rate(double x) { return -2 * x; }

static double implicit_step(double x) {
  const double tiny = 1e-30, y = x - 1, slope = (rate(y + tiny) - rate(y)) / tiny;
  return y * (y + 3) / (1 + (slope ? slope : -2) * 1e-9) + 1e-9 * slope * (y == 0);
}

int main(void) { __enzyme_autodiff((void *)implicit_step, 1.0); }
