// Templated entry points and wrappers, lambdas with and without captures, references and member functions.
#include <cmath>
#include <vector>
#include "check.h"

extern int enzyme_const, enzyme_dup, enzyme_out;
template <class Result, class... Arguments> Result __enzyme_autodiff(void *, Arguments...);
template <class Result, class... Arguments> Result __enzyme_fwddiff(void *, Arguments...);

template <class T, int Power> T raised(T x) {
  if constexpr (Power == 0) return 1;
  else return x * raised<T, Power - 1>(x);
}

template <class F> double apply(const F &f, double x) { return f(x); }
template <class F> double slope(const F &f, double x) {
  return __enzyme_autodiff<double>((void *)apply<F>, enzyme_const, (const void *)&f, enzyme_out, x);
}
template <class... Arguments> double forwarded(Arguments &&...arguments) {
  return __enzyme_fwddiff<double>(arguments...);
}

struct Spring {
  int coils;
  double stiffness;
  std::vector<double> lengths;
  double energy() const {
    double total = 0;
    for (double length : lengths) total += coils * stiffness * length * length;
    return total;
  }
};

int main() {
  CHECK((__enzyme_autodiff<float>((void *)raised<float, 3>, 2.0f) == 12));
  CHECK((__enzyme_fwddiff<long double>((void *)raised<long double, 4>, 2.0L, 1.0L) == 32));
  CHECK(__enzyme_autodiff<double>((void *)+[](double x) { return x * x; }, 3.0) == 6);
  CHECK((forwarded((void *)raised<double, 2>, enzyme_dup, 3.0, 1.0) == 6));

  double scale = 5;
  const std::vector<double> coefficients{1, 2, 3};
  CHECK(slope([scale](double x) { return scale * x * x; }, 3) == 30);
  CHECK(slope([&](auto x) { return scale * x * (coefficients[1] + coefficients[2] * x); }, 1) == 40);
  CHECK_CLOSE(slope([&](double x) { return apply([&](double y) { return std::pow(x * y, 2); }, x); }, 2), 32, 1e-15);

  Spring spring{2, 3, {1, 2}}, shadow{0, 0, {0, 0}};
  const auto energy = [](const Spring &s) { return s.energy(); };
  __enzyme_autodiff<void>((void *)+energy, enzyme_dup, &spring, &shadow);
  CHECK(shadow.stiffness == 10 && shadow.lengths[0] == 12 && shadow.lengths[1] == 24);
  CHECK(__enzyme_fwddiff<double>((void *)+energy, &spring, &shadow) == 100 + 144 + 576);
  return 0;
}
