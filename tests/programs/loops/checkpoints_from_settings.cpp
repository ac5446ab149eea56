// Without checkpoints, this tape would need 400 MB at least.
// flags: --enzyme-checkpoints=model::simulate=40
// levels: -O1 -O3
#include <cmath>
#include <sys/resource.h>
#include <vector>
#include "check.h"

double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

namespace model {
double simulate(double rate, int cells, int steps) {
  std::vector<double> now(cells), next(cells);
  for (int i = 0; i < cells; i++)
    now[i] = std::sin(i);
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < cells; i++)
      next[i] = now[i] - rate * now[i] * (now[i] - now[i - 1]);
    now.swap(next);
  }
  return now[cells / 2];
}
} // namespace model

int main() {
  const rlimit limit = {200 << 20, 200 << 20};
  setrlimit(RLIMIT_AS, &limit);
  const double forward = __enzyme_fwddiff((void *)model::simulate, 1e-5, 1.0, 5000, 10000);
  CHECK(std::fabs(forward) > 1);
  CHECK_CLOSE(__enzyme_autodiff((void *)model::simulate, 1e-5, 5000, 10000), forward, 1e-9);
}
