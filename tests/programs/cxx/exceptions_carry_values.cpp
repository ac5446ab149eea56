// An exception holds active values, also in memory that it owns. Nothing leaks.
// flags: -fsanitize=address
#include <exception>
#include <stdexcept>
#include <vector>
#include "gradient_check.h"

struct Tag { virtual ~Tag() = default; };
struct Partial { double value; const double *where; };
struct Diverged : Tag, std::runtime_error, Partial {
  std::vector<double> trail;
  Diverged(double value, const double *where) : std::runtime_error("diverged"), Partial{value, where}, trail{value * value, *where} {}
};

static NOINLINE double step(const double *x, int i) {
  if (i % 3 == 0)
    throw x[i] * x[1];
  if (i % 3 == 1)
    throw Diverged(sin(x[i]), x + i - 1);
  return x[i];
}

static double recovering(double *x, int n) {
  double total = 1;
  for (int i = 0; i < n; i++) {
    try {
      try {
        total += step(x, i);
      } catch (Diverged &error) {
        error.value *= total + error.trail[0] * error.trail[1];
        throw;
      }
    } catch (double value) {
      total = cos(total * value);
    } catch (Partial partial) {
      total = partial.value * *partial.where;
    }
  }
  return total;
}
CHECK_GRADIENT(recovering)

static double kept_for_later(double *x, int n) {
  std::exception_ptr kept;
  try {
    step(x, n - 2);
  } catch (...) {
    kept = std::current_exception();
  }
  try {
    std::rethrow_exception(kept);
  } catch (double value) {
    return value * value;
  }
}
CHECK_GRADIENT(kept_for_later)

int main() {}
