// enzyme::autodiff in reverse mode, with each kind of argument and of function.
// flags: -Wall -Wextra -Wpedantic -Werror
#include "check.h"
#include <enzyme/enzyme>
#include <vector>

using enzyme::Active, enzyme::Const, enzyme::Duplicated, enzyme::DuplicatedNoNeed, enzyme::get;
using enzyme::Reverse, enzyme::ReverseWithPrimal;

struct Spring {
  double stiffness = 1;
  float rest = 1;
};

static double energy(Spring spring, int count, double length) {
  return count * spring.stiffness * (length - spring.rest) * (length - spring.rest);
}
static double norm(const std::vector<double> &x) { return x[0] * x[0] + x[1] * x[1]; }
static void square(const double *x, double *y) { *y = *x * *x; }
static double cube(double x) { return x * x * x; }
static double twice(double x) { return 2 * x; }

static void values() {
  auto [slopes, value] = enzyme::autodiff<ReverseWithPrimal>(energy, Active{Spring{3, 1}}, Const{2}, Active{5.0});
  auto [spring, length] = slopes;
  CHECK(value == 96 && spring.stiffness == 32 && spring.rest == -48 && length == 48);
  CHECK(get<0>(get<0>(enzyme::autodiff<Reverse, Const<double>>(cube, Active{2.0}))) == 0);
}

static void memory() {
  std::vector<double> x{3, 4}, dx{1, 1};
  enzyme::autodiff<Reverse>(norm, Duplicated<const std::vector<double> &>{x, dx});
  CHECK(dx[0] == 7 && dx[1] == 9);

  const double input = 3;
  double slope = 0, seed = 2;
  enzyme::autodiff<Reverse>(square, Duplicated{&input, &slope}, DuplicatedNoNeed<double *>{nullptr, &seed});
  CHECK(slope == 12 && seed == 0);
}

static void callables(bool chooses_cube) {
  int calls = 0;
  const std::vector<double> weights{2, 5};
  auto counted = [&calls, weights](auto x) { return calls++, weights[1] * x * x; };
  CHECK(get<0>(get<0>(enzyme::autodiff<Reverse>(counted, Active{3.0}))) == 30 && calls == 1);

  double (*chosen)(double) = chooses_cube ? cube : twice;
  CHECK(get<0>(get<0>(enzyme::autodiff<Reverse>(chosen, Active{2.0}))) == 12);
}

int main(int count, char **) {
  values();
  memory();
  callables(count == 1);
}
