// enzyme::jacobian, with more columns than one sweep gives.
// flags: -Wall -Wextra -Wpedantic -Werror
#include "check.h"
#include <cmath>
#include <enzyme/enzyme>

static std::array<float, 2> circle(float angle) { return {std::cos(angle), std::sin(angle)}; }

int main() {
  const double gain = 3;
  auto neighbours = [gain](const std::vector<double> &x) {
    std::vector<double> y(x.size() - 1);
    for (std::size_t i = 0; i < y.size(); i++)
      y[i] = gain * x[i] * x[i + 1];
    return y;
  };
  const std::vector<double> x{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const enzyme::Matrix<double> band = enzyme::jacobian(neighbours, x);
  CHECK(band.rows() == 10 && band.cols() == 11);
  for (std::size_t i = 0; i < band.rows(); i++)
    for (std::size_t j = 0; j < band.cols(); j++)
      CHECK_CLOSE(band(i, j), j == i ? gain * x[i + 1] : j == i + 1 ? gain * x[i] : 0, 0);

  const enzyme::Matrix<float> velocity = enzyme::jacobian(circle, 0.5f);
  CHECK(velocity.rows() == 2 && velocity.cols() == 1);
  CHECK_CLOSE(velocity[0][0], -std::sin(0.5), 1e-6);
  CHECK_CLOSE(velocity[1][0], std::cos(0.5), 1e-6);
}
