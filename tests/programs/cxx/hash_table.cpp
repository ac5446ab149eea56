// Active values in a hash table that grows.
#include <unordered_map>
#include "../gradient_check.h"

static double binned(double *x, int n) {
  std::unordered_map<int, double> bins;
  for (int i = 0; i < 8 * n; i++) bins[i * i % 37] += x[i % n] * x[i / n];
  double total = 0;
  for (const auto &bin : bins) total += sin(bin.second) * (bin.first + 1) / 10;
  return total;
}
CHECK_GRADIENT(binned)

int main() { return 0; }
