// The operations on dual numbers, and a `main` that looks for inputs at which the program is tame.
//
// It prints those inputs, the outputs and the Jacobian; or nothing, if it finds none. Tame means that no
// comparison is near a tie, no number is large, and errors in each operation leave the results well within
// the tolerance. So a right derivative cannot fail the check, whatever its order of operations.
#include "dual.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int effects;

namespace {

constexpr int MEMORY = 8, SIZE = MEMORY + 1, CONSTANTS = 4, DRAWS = 40, NOISY_RUNS = 2;
// The share of the tolerance that the noise may use up.
constexpr double HEADROOM = 0.05;

double noise, margin, bound;
// Zero for a run without noise.
uint64_t salt;
bool tame;

uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// The error depends only on the operation and its result, so a repeated computation still ties exactly.
double with_noise(double number, int operation) {
  if (!(fabs(number) < bound)) tame = false;
  if (!salt) return number;
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return number * (1 + noise * ((int64_t)mix(bits + mix(salt + operation)) / 0x1p63));
}

Dual result(double value, double tangent, int operation = __builtin_LINE()) {
  return Dual(with_noise(value, operation), with_noise(tangent, operation));
}

// A number may tie with a copy of itself: every compiler then takes the same branch.
void keep_apart(Dual a, Dual b) {
  bool same = a.value == b.value && a.tangent == b.tangent;
  if (!same && fabs(a.value - b.value) < margin * fmax(1, fabs(a.value))) tame = false;
}

void keep_from_zero(double number) {
  if (fabs(number) < margin) tame = false;
}

} // namespace

Single::Single(Dual a) : Dual(result(a.value, a.tangent)) {}

Dual::operator int() const {
  if (fabs(value) > 0.5) keep_from_zero(value - round(value));
  return fabs(value) < bound ? (int)value : 0;
}

Dual operator+(Dual a, Dual b) { return result(a.value + b.value, a.tangent + b.tangent); }
Dual operator-(Dual a, Dual b) { return result(a.value - b.value, a.tangent - b.tangent); }
Dual operator*(Dual a, Dual b) { return result(a.value * b.value, a.tangent * b.value + a.value * b.tangent); }
Dual operator/(Dual a, Dual b) {
  double quotient = a.value / b.value;
  return result(quotient, (a.tangent - quotient * b.tangent) / b.value);
}
Dual operator-(Dual a) { return Dual(-a.value, -a.tangent); }
Dual &operator+=(Dual &a, Dual b) { return a = a + b; }
Dual &operator-=(Dual &a, Dual b) { return a = a - b; }
Dual &operator*=(Dual &a, Dual b) { return a = a * b; }
Dual &operator/=(Dual &a, Dual b) { return a = a / b; }

// A loop that halves an infinity must still end.
bool operator<(Dual a, Dual b) { return keep_apart(a, b), a.value < b.value && isfinite(b.value); }
bool operator==(Dual a, Dual b) { return keep_apart(a, b), a.value == b.value; }
bool operator>(Dual a, Dual b) { return b < a; }
bool operator<=(Dual a, Dual b) { return !(b < a); }
bool operator>=(Dual a, Dual b) { return !(a < b); }
bool operator!=(Dual a, Dual b) { return !(a == b); }

// The derivative is written in the argument `x` and the result `r`.
#define UNARY(name, derivative)                 \
  Dual name(Dual a) {                           \
    double x = a.value, r = name(x);            \
    return result(r, (derivative) * a.tangent); \
  }
UNARY(sin, cos(x))
UNARY(cos, -sin(x))
UNARY(tanh, 1 - r * r)
UNARY(atan, 1 / (1 + x * x))
UNARY(exp, r)
UNARY(expm1, r + 1)
UNARY(log, 1 / x)
UNARY(log1p, 1 / (1 + x))
UNARY(sqrt, 0.5 / r)
UNARY(cbrt, r / (3 * x))
UNARY(erf, M_2_SQRTPI * exp(-x * x))
UNARY(asinh, 1 / sqrt(1 + x * x))

Dual fabs(Dual a) { return a < 0 ? -a : a; }
Dual abs(Dual a) { return fabs(a); }
Dual floor(Dual a) { return keep_from_zero(a.value - round(a.value)), floor(a.value); }
Dual pow(Dual a, Dual b) { return exp(b * log(a)); }
Dual hypot(Dual a, Dual b) { return sqrt(a * a + b * b); }
Dual fmax(Dual a, Dual b) { return a < b ? b : a; }
Dual fmin(Dual a, Dual b) { return b < a ? b : a; }
Dual copysign(Dual a, Dual b) { return keep_from_zero(b.value), b.value < 0 ? -fabs(a) : fabs(a); }
Dual fma(Dual a, Dual b, Dual c) { return a * b + c; }
Dual ldexp(Dual a, int exponent) { return a * ldexp(1.0, exponent); }
Dual atan2(Dual y, Dual x) {
  if (x.value < margin) keep_from_zero(y.value);
  double square = x.value * x.value + y.value * y.value;
  return result(atan2(y.value, x.value), (x.value * y.tangent - y.value * x.tangent) / square);
}
Dual sinf(Dual a) { return Single(sin(a)); }
Dual cosf(Dual a) { return Single(cos(a)); }
Dual tanhf(Dual a) { return Single(tanh(a)); }
Dual fabsf(Dual a) { return fabs(a); }
Dual sinl(Dual a) { return sin(a); }

namespace {

struct Point {
  double inputs[SIZE], constants[CONSTANTS];
  int n;
};

// The outputs, and then a row of their derivatives for each input.
struct Results {
  double rows[1 + SIZE][SIZE];
};

Point draw(uint64_t &state) {
  auto next = [&] { return mix(state += 0x9e3779b97f4a7c15); };
  auto number = [&] { return ((int)(next() % 3001) - 1500) / 1000.0; };
  Point point;
  for (double &input : point.inputs) input = number();
  for (double &constant : point.constants) constant = number();
  point.n = 1 + next() % 3;
  return point;
}

Results evaluate(const Point &point, int offset) {
  Results results;
  for (int direction = 0; direction < SIZE; direction++) {
    Dual numbers[SIZE], constants[CONSTANTS];
    for (int i = 0; i < SIZE; i++) numbers[i] = Dual(point.inputs[i], i == direction);
    for (int i = 0; i < CONSTANTS; i++) constants[i] = point.constants[i];
    effects = 0;
    numbers[MEMORY] = run(numbers, numbers + offset, constants, numbers[MEMORY], point.n);
    for (int i = 0; i < SIZE; i++) {
      results.rows[0][i] = numbers[i].value;
      results.rows[1 + direction][i] = numbers[i].tangent;
    }
  }
  return results;
}

bool agree(const Results &exact, const Results &noisy, double tolerance) {
  for (int row = 0; row <= SIZE; row++)
    for (int i = 0; i < SIZE; i++) {
      // Derivatives are checked in sums, which may cancel, so only a value's error is relative.
      double scale = row == 0 ? fmax(1, fabs(exact.rows[0][i])) : 1;
      if (!(fabs(exact.rows[row][i] - noisy.rows[row][i]) <= tolerance * scale)) return false;
    }
  return true;
}

// How the Jacobian changes along the direction, by a central difference.
Results slope(Point point, int offset, const double *direction, double step) {
  Results sides[2];
  for (int side = 0; side < 2; side++) {
    for (int i = 0; i < SIZE; i++) point.inputs[i] += (side ? -2 : 1) * step * direction[i];
    sides[side] = evaluate(point, offset);
  }
  for (int row = 0; row <= SIZE; row++)
    for (int i = 0; i < SIZE; i++) sides[0].rows[row][i] = (sides[0].rows[row][i] - sides[1].rows[row][i]) / (2 * step);
  return sides[0];
}

// The oracle's own check: a rule whose dual form loses a tangent, or finds one left by an earlier call, fails here.
void check_jacobian(const Results &exact, const double *differences, const double *direction, double tolerance) {
  for (int output = 0; output < SIZE; output++) {
    double tangent = 0;
    for (int i = 0; i < SIZE; i++) tangent += exact.rows[1 + i][output] * direction[i];
    if (fabs(tangent - differences[output]) <= tolerance * fmax(1, fabs(tangent))) continue;
    fprintf(stderr, "error: dual numbers give %.9g, central differences %.9g\n", tangent, differences[output]);
    exit(1);
  }
}

// Prints nothing unless two steps agree.
void print_curvature(const Point &point, const Results &exact, int offset, const double *direction, double tolerance) {
  salt = 0;
  Results fine = slope(point, offset, direction, 2e-6), coarse = slope(point, offset, direction, 7e-6);
  if (!agree(fine, coarse, HEADROOM * tolerance / SIZE)) return;
  check_jacobian(exact, fine.rows[0], direction, tolerance);
  for (int row = 1; row <= SIZE; row++)
    for (double number : fine.rows[row]) printf("%.17g\n", number);
}

void print(const Point &point, const Results &results) {
  for (double input : point.inputs) printf("%.17g ", input);
  for (double constant : point.constants) printf("%.17g ", constant);
  printf("%d %d\n", point.n, effects);
  for (auto &row : results.rows)
    for (double number : row) printf("%.17g\n", number);
}

} // namespace

// The arguments are the seed, `y - x`, the tolerance, the noise, the margin, the bound, the tolerance of second
// derivatives, and their direction.
int main(int, char **arguments) {
  uint64_t state = mix(strtoull(arguments[1], nullptr, 10));
  int offset = atoi(arguments[2]);
  double tolerance = atof(arguments[3]);
  noise = atof(arguments[4]), margin = atof(arguments[5]), bound = atof(arguments[6]);
  for (int attempt = 0; attempt < DRAWS; attempt++) {
    Point point = draw(state);
    tame = true, salt = 0;
    Results exact = evaluate(point, offset);
    for (int trial = 1; tame && trial <= NOISY_RUNS; trial++) {
      salt = mix(trial);
      Results noisy = evaluate(point, offset);
      tame = tame && agree(exact, noisy, HEADROOM * tolerance);
    }
    if (!tame) continue;
    double direction[SIZE];
    for (int i = 0; i < SIZE; i++) direction[i] = atof(arguments[8 + i]);
    print(point, exact);
    print_curvature(point, exact, offset, direction, atof(arguments[7]));
    return 0;
  }
}
