// std::vector and std::array that grow, shrink, are copied, moved and swapped while they hold active values.
#include <array>
#include <vector>
#include "../gradient_check.h"

typedef std::vector<double> Vector;

static double grown_and_edited(double *x, int n) {
  Vector v;
  for (int i = 0; i < 3 * n; i++) v.push_back(v.empty() ? x[0] : std::sin(v.back()) + x[i % n]);
  v.insert(v.begin() + 2, v[5] * v[6]);
  v.erase(v.begin() + 7, v.begin() + 10);
  v.insert(v.begin() + 1, x, x + 3);
  v.resize(40, x[1]);
  v.shrink_to_fit();
  double total = 0;
  for (double value : v) total = 0.7 * total + value * v.at(3);
  return total;
}
CHECK_GRADIENT(grown_and_edited)

static NOINLINE Vector rate(Vector state) {
  for (size_t i = 1; i < state.size(); i++) state[i] *= std::cos(state[i - 1]);
  return state;
}
static double passed_by_value(double *x, int n) {
  Vector now(x, x + n), before;
  for (int step = 0; step < 3; step++) {
    before = now;
    now = rate(std::move(now));
    for (int i = 0; i < n; i++) before[i] += 0.1 * now[i];
    now.swap(before);
  }
  std::copy(now.begin(), now.end(), x);
  return before[2];
}
CHECK_GRADIENT(passed_by_value)

static double vector_of_structs(double *x, int n) {
  struct Body { int id; std::array<double, 2> position; bool fixed; Vector trail; };
  std::vector<Body> bodies;
  for (int i = 0; i + 1 < n; i++) bodies.push_back({i, {x[i], x[i + 1]}, i % 3 == 0, {x[0]}});
  for (Body &body : bodies)
    if (!body.fixed) body.trail.push_back(body.position[body.id % 2] * bodies[body.id - 1].trail.back());
  const std::vector<Body> copy = bodies;
  double total = 0;
  for (const Body &body : copy) total += body.trail.back() * body.position[0];
  return total;
}
CHECK_GRADIENT(vector_of_structs)

static double with_integer_vectors(double *x, int n) {
  std::vector<int> order;
  std::vector<bool> used(n);
  std::vector<std::pair<int, double>> entries;
  for (int i = 0; i < n; i++) order.push_back(i * 3 % n), used[i] = x[i] > 0, entries.emplace_back(i / 2, x[i] * x[1]);
  double total = 0;
  for (const auto &[index, value] : entries)
    if (used[order[index]]) total += value * x[order[index]];
  return total;
}
CHECK_GRADIENT(with_integer_vectors)

static double nested_arrays(double *x, int n) {
  std::array<std::array<double, 2>, 4> rows{}, other;
  for (int i = 0; i < n; i++) rows[i / 2][i % 2] = x[i];
  other.fill(rows[n % 3]);
  std::swap(rows[0], rows[n % 5]);
  other[1] = rows[0];
  rows.swap(other);
  return rows[1][0] * rows[2][1] * other[3][1];
}
CHECK_GRADIENT(nested_arrays)

int main() { return 0; }
