// enzyme::hessian and enzyme::hvp, against the closed form of a chain of cubic terms.
// flags: -Wall -Wextra -Wpedantic -Werror
#include "check.h"
#include <enzyme/enzyme>

static double quartic(double x) { return x * x * x * x; }

int main() {
  CHECK_CLOSE(enzyme::hessian(quartic, 2.0), 48, 0);

  const std::vector<double> weights{1, 2, 3, 4}, x{0.5, -1, 2, 3, -2};
  auto chain = [&weights](const std::vector<double> &y) {
    double sum = 0;
    for (std::size_t i = 0; i < weights.size(); i++)
      sum += weights[i] * y[i] * y[i] * y[i + 1];
    return sum;
  };
  double want[5][5] = {};
  for (std::size_t i = 0; i < weights.size(); i++) {
    want[i][i] = 2 * weights[i] * x[i + 1];
    want[i][i + 1] = want[i + 1][i] = 2 * weights[i] * x[i];
  }

  const double direction[] = {1, -2, 0.5, 3, 4};
  const enzyme::Matrix<double> hessian = enzyme::hessian(chain, x);
  const std::vector<double> product = enzyme::hvp(chain, x, direction);
  for (std::size_t i = 0; i < x.size(); i++) {
    double sum = 0;
    for (std::size_t j = 0; j < x.size(); j++) {
      CHECK_CLOSE(hessian(i, j), want[i][j], 1e-14);
      sum += want[i][j] * direction[j];
    }
    CHECK_CLOSE(product[i], sum, 1e-14);
  }
}
