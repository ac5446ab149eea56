// Each mistake gets a message of its own.
// levels: -O0
// expect-error: enzyme::Active takes a value
// expect-error: an integer has no derivative
// expect-error: the mode must be
// expect-error: wrap each argument
// expect-error: cannot be called with these arguments
// expect-error: forward mode needs a tangent
// expect-error: takes numbers and plain structs
// expect-error: a copy cannot receive a gradient
// expect-error: in forward mode, the result is
// expect-error: in reverse mode, the result is
// expect-error: the point must be
// expect-error: the direction must be
// expect-error: with the point as its only argument
// expect-error: must return a floating-point value
// expect-error: use enzyme::jacobian
// expect-error: 15 errors generated
#include <enzyme/enzyme>

using namespace enzyme;
using Vector = std::vector<double>;

double f(double);
double sum(Vector);
Vector spread(double);
int count(double);

void mistakes(double x) {
  Active<double *> pointer{&x};
  Active<int> integer{1};
  autodiff<int>(f, Active{x});
  autodiff<Reverse>(f, x);
  autodiff<Reverse>(f, Active{x}, Active{x});
  autodiff<Forward>(f, Active{x});
  autodiff<Reverse>(sum, Active{Vector()});
  autodiff<Reverse>(f, Duplicated{x, x});
  autodiff<Forward, Active<double>>(f, Duplicated{x, x});
  autodiff<Reverse>(spread, Active{x});
  gradient(f, 1);
  hvp(f, x, 1);
  gradient(f, Vector());
  jacobian(count, x);
  gradient(spread, x);
}
