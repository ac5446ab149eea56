// A steady loop has the derivative of its fixed point, however it tests for that, and wherever it starts.
// flags: -fsanitize=address
#include "gradient_check.h"

void __enzyme_steady_state(double), __enzyme_checkpoint(long);
static volatile int most = 5000;

static double tests_first(double *x, int n) {
  static double guess = 1;
  double y = guess;
  int count = 0;
  while (fabs(y * y * y + y - x[0] - x[3]) > 1e-14) {
    __enzyme_steady_state(1e-12);
    y -= (y * y * y + y - x[0] - x[3]) / (3 * y * y + 1);
    count++;
  }
  guess = y;
  return count < most ? y : 0;
}
CHECK_GRADIENT(tests_first)

static double breaks_between(double *x, int n) {
  static double guess;
  double y = guess, next = 0;
  for (int count = 0; count < most; count++) {
    __enzyme_steady_state(1e-12);
    next = 0.5 * cos(y * x[1]) + x[2];
    if (fabs(next - y) < 1e-15)
      break;
    y = next;
  }
  guess = y;
  return y * next;
}
CHECK_GRADIENT(breaks_between)

static double sets_a_flag(double *x, int n) {
  static double guess;
  double y = guess;
  for (int is_done = 0, count = 0; !is_done && count < most; count++) {
    __enzyme_steady_state(1e-12);
    const double residual[1] = {y - 0.4 * sin(y + x[4]) * x[5]};
    is_done = fabs(residual[0]) < 1e-15;
    if (!is_done)
      y -= residual[0];
  }
  return guess = y;
}
CHECK_GRADIENT(sets_a_flag)

static NOINLINE double sweep(double *to, const double *from, const double *load, int n) {
  double change = 0;
  to[0] = from[0], to[n - 1] = from[n - 1];
  for (int i = 1; i < n - 1; i++) {
    to[i] = 0.5 * (from[i - 1] + from[i + 1]) + 0.02 * sin(load[i] - from[i]);
    change = fmax(change, fabs(to[i] - from[i]));
  }
  return change;
}

// The boundary values pass through every step, from one buffer to the other.
static double swaps_buffers(double *x, int n) {
  double block[2][INPUT_COUNT] = {{x[0] * x[1]}}, *u = block[0], *v = block[1], change;
  u[n - 1] = x[7];
  do {
    __enzyme_steady_state(1e-12);
    change = sweep(v, u, x, n);
    double *const old = u;
    u = v, v = old;
  } while (change > 1e-15);
  return u[2] * u[5];
}
CHECK_GRADIENT(swaps_buffers)

static double replaces_its_array(double *x, int n) {
  double *u = calloc(n, sizeof *u);
  u[0] = x[0] * x[1], u[n - 1] = x[7];
  for (double change = 1; change > 1e-15;) {
    __enzyme_steady_state(1e-12);
    double *const v = malloc(n * sizeof *v);
    change = sweep(v, u, x, n);
    free(u);
    u = v;
  }
  const double result = u[2] * u[5];
  free(u);
  return result;
}
CHECK_GRADIENT(replaces_its_array)

static double replaces_nothing_when_warm(double *x, int n) {
  static double guess[INPUT_COUNT];
  double *u = memcpy(malloc(sizeof guess), guess, sizeof guess), trial[INPUT_COUNT];
  u[0] = x[0];
  while (sweep(trial, u, x, n) > 1e-14) {
    __enzyme_steady_state(1e-12);
    double *const v = malloc(n * sizeof *v);
    sweep(v, u, x, n);
    free(u);
    u = v;
  }
  memcpy(guess, u, sizeof guess);
  const double result = u[2] * u[5];
  free(u);
  return result;
}
CHECK_GRADIENT(replaces_nothing_when_warm)

static NOINLINE void backward_euler(double *u, double rate, int n) {
  double old[INPUT_COUNT], change;
  memcpy(old, u, n * sizeof *u);
  do {
    __enzyme_steady_state(1e-12);
    change = 0;
    for (int i = 0; i < n; i++) {
      const double next = old[i] + rate * sin(u[(i + 1) % n] - u[i]);
      change += fabs(next - u[i]);
      u[i] = next;
    }
  } while (change > 1e-14);
}

static double in_a_checkpointed_loop(double *x, int n) {
  for (int t = 0; t < most / 700; t++) {
    __enzyme_checkpoint(2);
    backward_euler(x, 0.1 * cos(x[0]), n);
  }
  return x[1];
}
CHECK_GRADIENT(in_a_checkpointed_loop)

static double in_a_steady_loop(double *x, int n) {
  double u[INPUT_COUNT] = {0}, before;
  do {
    __enzyme_steady_state(1e-11);
    before = u[0] + 2 * u[3];
    for (int i = 0; i < n; i++)
      u[i] = 0.3 * u[i] + x[i];
    backward_euler(u, 0.1, n);
  } while (fabs(u[0] + 2 * u[3] - before) > 1e-13);
  return u[0] * u[4];
}
CHECK_GRADIENT(in_a_steady_loop)

int main(void) {}
