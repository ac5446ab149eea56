// The one-liners take Eigen's vectors and views, and functions that return its expressions.
// flags: -isystem /usr/include/eigen3
// levels: -O0 -O2
#include "check.h"
#include <Eigen/Core>
#include <enzyme/enzyme>

int main() {
  const Eigen::VectorXd x = Eigen::Vector3d(1, 2, 3);
  auto norm = [](const auto &y) { return y.squaredNorm(); };
  const Eigen::VectorXd slope = enzyme::gradient(norm, x);
  CHECK(slope == 2 * x);
  CHECK(enzyme::gradient(norm, Eigen::Map<const Eigen::Vector2d>(x.data() + 1)) == Eigen::Vector2d(4, 6));
  CHECK(enzyme::hvp(norm, x, x) == 2 * x);

  const auto jacobian = enzyme::jacobian([](const Eigen::VectorXd &y) { return y.cwiseProduct(y); }, x);
  CHECK(jacobian(2, 2) == 6 && jacobian(2, 1) == 0);
}
