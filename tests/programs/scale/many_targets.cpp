// A hundred functions in a table, and as many classes, some of which throw and take their argument in memory.
#include <utility>
#include <vector>
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

struct Wide {
  double x, y, z;
};

template <int N> double law(double x) { return x / (x + N); }

struct Force {
  virtual double on(Wide point) const = 0;
};

template <int N> struct Spring : Force {
  double on(Wide point) const override {
    point.y *= N;
    if (N % 10 == 0)
      throw point;
    return point.x * point.y + point.z;
  }
};

template <int N> const Spring<N> spring{};

static std::vector<double (*)(double)> laws;
static std::vector<const Force *> forces;

template <int... N> void fill(std::integer_sequence<int, N...>) {
  laws = {law<N>...};
  forces = {&spring<N>...};
}

static double total(double x) {
  double sum = 0;
  const Wide point = {x, x * x, 1};
  for (size_t i = 0; i < laws.size(); i++) {
    try {
      sum += laws[i](x) + 1e-3 * forces[i]->on(point);
    } catch (const Wide &thrown) {
      sum += 1e-2 * thrown.y;
    }
  }
  return sum;
}

int main() {
  fill(std::make_integer_sequence<int, 100>());
  double x = 2;
  const double want = CENTRAL_DIFFERENCE(total(x), x);
  CHECK_CLOSE(__enzyme_autodiff((void *)total, x), want, 1e-7);
  CHECK_CLOSE(__enzyme_fwddiff((void *)total, x, 1.0), want, 1e-7);
}
