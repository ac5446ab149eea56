// Functions with variable arguments: more than fit in registers, structs, and lists that are passed on.
#include <stdarg.h>
#include "gradient_check.h"

typedef struct { double a, b; } Pair;
typedef struct { double v[3]; int count; } Large;

static double consume(const char *kinds, va_list list) {
  double total = 0.3;
  for (; *kinds; kinds++) {
    if (*kinds == 'd')
      total = sin(total + va_arg(list, double));
    else if (*kinds == 'i')
      total *= va_arg(list, int);
    else if (*kinds == 'p')
      total += *va_arg(list, double *) *= total;
    else if (*kinds == 'l')
      total *= va_arg(list, long double);
    else if (*kinds == 's') {
      const Pair pair = va_arg(list, Pair);
      total += pair.a * pair.b;
    } else {
      const Large large = va_arg(list, Large);
      total *= large.v[large.count];
    }
  }
  return total;
}

double fold(double scale, const char *kinds, ...) {
  va_list list, again;
  va_start(list, kinds);
  va_copy(again, list);
  char text[32];
  vsnprintf(text, sizeof text, "%g", again);
  const double total = scale * consume(kinds, list) + (text[0] == '-');
  va_end(again);
  va_end(list);
  return total;
}

static double caller(double *x, int n) {
  return fold(x[0], "dipslL", x[1], n - 6, x + 2, (Pair){x[3], x[4]}, (long double)x[5], (Large){{0, x[6], 1}, 1}) +
         fold(1, "dddddddddd", x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[0] * x[1], 2.0f);
}
CHECK_GRADIENT(caller)

int main(void) { return 0; }
