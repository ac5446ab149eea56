// Exceptions thrown and caught within the differentiated function, across loops, recursion and destructors.
#include <stdexcept>
#include <vector>
#include "../gradient_check.h"

static NOINLINE double checked_log(double v) {
  if (v <= 0) throw std::domain_error("logarithm of a negative number");
  return std::log(v);
}

static double fallback_per_element(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    try {
      std::vector<double> pair{x[i], total};
      total += 0.1 * pair[0] * pair[1];
      total += checked_log(pair[0]) * x[0];
    } catch (const std::domain_error &) {
      total *= x[i];
    }
  }
  return total;
}
CHECK_GRADIENT(fallback_per_element)

struct Damps {
  double &value;
  ~Damps() { value = std::sin(value); }
};

static double descend(double *x, int depth) {
  Damps guard{x[0]};
  x[depth] *= x[depth - 1];
  if (depth == 2) throw 7;
  return x[depth] * descend(x, depth - 1);
}
static double work_before_a_deep_throw(double *x, int n) {
  try {
    return descend(x, n - 1);
  } catch (int code) {
    return code * x[2] * x[0];
  }
}
CHECK_GRADIENT(work_before_a_deep_throw)

static double tries(double *x, int depth) {
  try {
    return depth ? x[depth] * tries(x, depth - 1) : checked_log(x[1]);
  } catch (...) {
    x[depth] *= x[7];
    if (depth < 3) throw;
    return x[depth] * x[0];
  }
}
static double rethrown(double *x, int n) { return tries(x, n - 2); }
CHECK_GRADIENT(rethrown)

static double out_of_range_ends_the_loop(double *x, int n) {
  const std::vector<double> v(x, x + n);
  double product = 1;
  try {
    for (size_t i = 0;; i++) product = product * v.at(i) + 1;
  } catch (const std::out_of_range &) {
  }
  return product;
}
CHECK_GRADIENT(out_of_range_ends_the_loop)

int main() { return 0; }
