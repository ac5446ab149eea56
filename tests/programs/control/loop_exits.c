// Every way out of a loop: break, continue, a jump over several levels, a return, a switch in the body.
#include "../gradient_check.h"

static double return_from_three_levels(double *x, int n) {
  double total = 0.1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      const double pair = x[i] * x[j];
      for (int k = j; k < n; k++) {
        total += 0.1 * fabs(pair * x[k]) * cos(0.1 * total);
        if (total > 2.5)
          return total * pair * x[k];
      }
    }
  return -total;
}
CHECK_GRADIENT(return_from_three_levels)

static double break_and_continue_outer(double *x, int n) {
  double total = 1, last = 0;
  int i, j = 0;
  for (i = 0; i < n; i++) {
    for (j = 0; j < n; j++) {
      last = x[i] * x[j];
      if (i == j) continue;
      if (last < -1) goto next_row;
      if (i > 4 && last > 1.5) goto finished;
      if (last > 1.3) break;
      total += sin(total * last);
    }
    total *= 0.5 * x[i];
  next_row:;
  }
finished:
  return total * last * x[i % n] * x[j % n];
}
CHECK_GRADIENT(break_and_continue_outer)

static double switch_in_loop(double *x, int n) {
  double a = 0.5, b = 1.5;
  for (int i = 0;; i++) {
    const double v = x[i % n];
    switch ((i * 7 + (v > 0)) % 9) {
    case 0: case 5: a *= v; continue;
    case 1: b += a * v; // fall through
    case 2: a = sin(b); break;
    case 3: { const double t = a; a = b; b = t; } break;
    case 4: for (int k = 0; k < i % 3; k++) b *= cos(a + v); break;
    case 7: if (i > 20) return a * b; break;
    default: x[i % n] = 0.5 * (a + v);
    }
    b = tanh(b) + 0.3 * a;
    if (i > 60) return b;
  }
}
CHECK_GRADIENT(switch_in_loop)

static double counted_loop_left_early(double *x, int n) {
  double product = 1;
  for (long i = 0; i < 4000000000000L * n; i++) {
    product *= 0.6 * x[i % n];
    if (fabs(product) < 1e-2)
      break;
  }
  return 100 * product;
}
CHECK_GRADIENT(counted_loop_left_early)

static double exit_never_taken(double *x, int n) {
  double total = 1;
  for (int i = 0; i < n; i++) {
    if (x[i] > 100) {
      fprintf(stderr, "input %g is out of range\n", x[i]);
      exit(2);
    }
    total = total * x[i] + 1;
  }
  return total;
}
CHECK_GRADIENT(exit_never_taken)

int main(void) { return 0; }
