// flags: -isystem/usr/include/eigen3
#include "1"
#include "check.h"
#include <Eigen/SparseCore>

int main() {
  const std::vector<std::pair<int, int>> springs = {{0, 1}, {1, 2}};
  const std::vector<double> x = {0, 1, 2}, next_x = {0, 2, 5};
#include "2"
  CHECK(view.nonZeros() == 7 && view.coeff(0, 1) == -48 && view.coeff(1, 1) == 156);
}
