#include "1"
#include "check.h"
#include <cmath>

int main() {
#include "2"
#include "3"
  CHECK_CLOSE(slope[0], 2 / std::sqrt(13), 1e-12);
  CHECK_CLOSE(curvature(0, 1), -6 / std::pow(13, 1.5), 1e-12);
}
