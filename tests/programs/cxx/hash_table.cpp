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

// The table's own load factor is a float, which a node's address seems to reach too.
static double sign_of_a_value(double *x, int n) {
  std::unordered_map<int, double> bins;
  for (int i = 0; i < n; i++) bins[7 * i % 17] += x[i] * x[0];
  reinterpret_cast<unsigned char *>(&bins.at(7))[7] ^= 0x80;
  double total = 0;
  for (const auto &bin : bins) total += bin.second * (bin.first + 1);
  return total;
}
CHECK_GRADIENT(sign_of_a_value)

int main() { return 0; }
