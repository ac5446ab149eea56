// A `std::function` captures the pointer to the state by reference, and its destructor is called through a pointer.
#include <cmath>
#include <functional>
#include "gradient_check.h"

void __enzyme_checkpoint(int);

static double relax(double *x, int n) {
  double rate = x[1];
  std::function<double(double)> kick, copy;
  kick = [&, gain = 0.5, bias = 0.25, floor = 0.125](double by) {
    x[0] += by * gain + bias + floor;
    return rate * gain;
  };
  copy = kick;
  rate += copy(x[2]);
  for (int t = 0; t < 3 * n; t++) {
    __enzyme_checkpoint(3);
    for (int i = 1; i < n; i++) x[i] += 0.1 * std::sin(rate * x[i - 1]);
  }
  return rate * x[n - 1];
}
CHECK_GRADIENT(relax)

int main() {}
