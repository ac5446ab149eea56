// Attributes hold in both spellings, and their words remain free as names.
// flags: -Wall -Wextra -Werror
#include "check.h"
#include <enzyme/enzyme.h>

__attribute__((noinline, enzyme_inactive)) static double frozen(double x) { return x; }
template <class T> [[enzyme::function_like("log1p")]] T like_log1p(T x) { return 2 * x; }
[[enzyme::inactive]] static double last;

static double f(double x) {
  const double enzyme_inactive = frozen(x);
  last = x;
  return enzyme_inactive * x + like_log1p(x);
}

int main() { CHECK_CLOSE(__enzyme_autodiff((void *)f, 3.0), 3 + 0.25, 1e-15); }
