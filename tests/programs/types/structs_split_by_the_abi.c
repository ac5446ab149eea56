// Small structs as arguments and results of calls that stay calls, in each way that the ABI packs them.
#include "../gradient_check.h"

// Defines a recursive function that takes and returns the struct, and a check that goes through it.
#define THROUGH_CALLS(name, ...)                                      \
  typedef struct __VA_ARGS__ name##_t;                                \
  static name##_t name##_step(name##_t s, name##_t other, int depth) { \
    if (depth == 0) return other;                                     \
    s.a = s.a * other.b + 1, other.b += s.b * s.a / 4;                \
    name##_t result = name##_step(other, s, depth - 1);               \
    result.b += s.a * other.a;                                        \
    return result;                                                    \
  }                                                                   \
  static double name(double *x, int n) {                              \
    name##_t s = {.a = 2 * x[0], .b = x[1]}, t = {.a = x[3], .b = x[2]}; \
    s = name##_step(s, t, n / 4);                                     \
    return s.a * x[4] + s.b;                                          \
  }

THROUGH_CALLS(two_floats, { float a, b; })
CHECK_FLOAT_GRADIENT(two_floats)
THROUGH_CALLS(three_floats, { float unused, a, b; })
CHECK_FLOAT_GRADIENT(three_floats)
THROUGH_CALLS(int_and_float, { int a; float b; })
CHECK_FLOAT_GRADIENT(int_and_float)
THROUGH_CALLS(float_and_short, { float b; short a; char unused; })
CHECK_FLOAT_GRADIENT(float_and_short)
THROUGH_CALLS(float_and_double, { float a; double b; })
CHECK_FLOAT_GRADIENT(float_and_double)
THROUGH_CALLS(floats_between_ints, { int first; float a, b; int last; })
CHECK_FLOAT_GRADIENT(floats_between_ints)
THROUGH_CALLS(double_and_long, { double b; long a; })
CHECK_GRADIENT(double_and_long)
THROUGH_CALLS(two_doubles, { double a, b; })
CHECK_GRADIENT(two_doubles)
THROUGH_CALLS(in_memory, { char name[5]; double a; void *unused; long double b; })
CHECK_GRADIENT(in_memory)
THROUGH_CALLS(word_or_double, { union { double a; long unused; }; double b; })
CHECK_GRADIENT(word_or_double)

typedef struct { double x, y; } Point;
static Point rotate(Point a, Point b, Point c, double w, Point d, Point e, int depth) {
  if (depth == 0) return (Point){a.x * b.y + c.x * w, d.y * e.x + e.y};
  e.x *= d.x;
  return rotate(b, c, d, w * a.y, e, a, depth - 1);
}
static double registers_exhausted(double *x, int n) {
  const Point *p = (const Point *)x, r = rotate(p[0], p[1], p[2], x[0], p[3], p[1], n - 1);
  return r.x * r.y;
}
CHECK_GRADIENT(registers_exhausted)

int main(void) { return 0; }
