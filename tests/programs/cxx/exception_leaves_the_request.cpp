// An exception passes through a request to its caller, runs each destructor once, and spoils no later request.
#include <stdexcept>
#include <vector>
#include "../gradient_check.h"

static int alive;
struct Counted {
  Counted() { alive++; }
  ~Counted() { alive--; }
};

static double chain(const double *x, int n) {
  Counted counted;
  std::vector<double> powers(100, *x);
  for (size_t i = 1; i < powers.size(); i++) powers[i] = std::sin(powers[i - 1]);
  if (*x < 0) throw std::invalid_argument("negative");
  return powers.back() * (n > 1 ? chain(x + 1, n - 1) : 1);
}

int main() {
  double x[3] = {1, 2, -1}, gradient[3] = {0}, direction[3] = {0, 1, 0};
  int caught = 0;
  for (int round = 0; round < 100; round++) {
    try { __enzyme_autodiff((void *)chain, x, gradient, 3); } catch (const std::invalid_argument &) { caught++; }
    try { __enzyme_fwddiff((void *)chain, x, direction, 3); } catch (const std::invalid_argument &) { caught++; }
  }
  CHECK(caught == 200 && alive == 0);
  x[2] = 0.5;
  __enzyme_autodiff((void *)chain, x, gradient, 3);
  for (int i = 0; i < 3; i++) CHECK_CLOSE(gradient[i], CENTRAL_DIFFERENCE(chain(x, 3), x[i]), 1e-9);
  CHECK_CLOSE(__enzyme_fwddiff((void *)chain, x, direction, 3), gradient[1], 1e-14);
  return 0;
}
