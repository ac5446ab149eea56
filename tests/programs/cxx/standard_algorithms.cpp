// <algorithm> and <numeric> over active values.
#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <valarray>
#include <vector>
#include "../gradient_check.h"

static double sorted(double *x, int n) {
  std::vector<double> v;
  for (int i = 0; i < 5 * n; i++) v.push_back(x[i % n] * (1 + 0.137 * i));
  std::sort(v.begin(), v.end());
  std::nth_element(x, x + n / 2, x + n, std::greater<>());
  return std::inner_product(x, x + n, v.begin() + 9, 0.0);
}
CHECK_GRADIENT(sorted)

static double sorted_pairs(double *x, int n) {
  std::vector<std::pair<double, int>> v;
  for (int i = 0; i < n; i++) v.push_back({x[i] * x[i], i});
  std::stable_sort(v.begin(), v.end());
  return v[1].first * x[v[2].second];
}
CHECK_GRADIENT(sorted_pairs)

static double sorted_indices(double *x, int n) {
  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [x](int a, int b) { return x[a] < x[b]; });
  return x[order[0]] * x[order[n / 2]];
}
CHECK_GRADIENT(sorted_indices)

static double scans_and_permutations(double *x, int n) {
  std::partial_sum(x, x + n, x, [](double a, double b) { return std::sin(a) + b; });
  std::rotate(x, x + 3, x + n);
  std::reverse(x + 1, x + n);
  std::transform(x, x + n - 1, x + 1, x, std::multiplies<>());
  const auto [low, high] = std::minmax_element(x, x + n);
  return std::accumulate(x, x + n, *low) * std::clamp(*high, 0.0, x[0] + 9) * std::max(x[1], 0.0) + std::min({x[2], 5.0, x[3]});
}
CHECK_GRADIENT(scans_and_permutations)

static double valarrays(double *x, int n) {
  std::valarray<double> a(x, n), b = std::exp(a) * a.cshift(1);
  b[std::slice(0, n / 2, 2)] *= std::valarray<double>(x, n / 2);
  return (a * b).sum() + b.max();
}
CHECK_GRADIENT(valarrays)

int main() { return 0; }
