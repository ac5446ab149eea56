// enzyme::autodiff in forward mode, with each activity of the result.
// flags: -Wall -Wextra -Wpedantic -Werror
#include "check.h"
#include <enzyme/enzyme>
#include <vector>

using enzyme::Const, enzyme::Duplicated, enzyme::Forward, enzyme::get;
using Vector = std::vector<double>;

struct Box {
  float width;
  double height, depth;
};

static double volume(Box box) { return box.width * box.height * box.depth; }
static void scale(double &x, double factor) { x *= factor; }
static Vector powers(double x, int count) {
  Vector all(count, x);
  for (int i = 1; i < count; i++)
    all[i] *= all[i - 1];
  return all;
}

int main() {
  const Duplicated box{Box{2, 3, 5}, Box{1, 0, 10}};
  CHECK(get<0>(enzyme::autodiff<Forward>(volume, box)) == 75);
  CHECK(get<0>(enzyme::autodiff<Forward, Const<double>>(volume, box)) == 30);

  double x = 3, dx = 1;
  enzyme::autodiff<Forward>(scale, Duplicated<double &>{x, dx}, Duplicated{2.0, 10.0});
  CHECK(x == 6 && dx == 32);

  auto [value, tangent] = enzyme::autodiff<Forward, Duplicated<Vector>>(powers, Duplicated{2.0, 1.0}, Const{3});
  CHECK(value == (Vector{2, 4, 8}) && tangent == (Vector{1, 4, 12}));

  // A result that does not vary still has a tangent of its own.
  auto constant = [](double) { return Vector{1, 2}; };
  CHECK(get<0>(enzyme::autodiff<Forward>(constant, Duplicated{2.0, 1.0})) == (Vector{0, 0}));
}
