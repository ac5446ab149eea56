// Checkpoints hold loops with several exits, within other loops and in callees, and state that is replaced or tagged.
// flags: -fsanitize=address
#include "gradient_check.h"

void __enzyme_checkpoint(long), __enzyme_checkpoint_within(long);
static volatile int steps = 23;

static double several_exits(double *x, int n) {
  double y = x[0];
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    const double z = y * x[1] + sin(x[2]);
    if (t == 40)
      return z * z;
    for (int i = 0; i < n; i++) {
      x[i] += 0.03 * cos(z + x[(i + 1) % n]);
      if (t == 17 && i == 5)
        return z * x[i];
    }
    y = 0.5 * cos(z);
    if (y > 5)
      break;
  }
  return y;
}
CHECK_GRADIENT(several_exits)

static NOINLINE double settle(double *u, const double *forcing, int n, int count) {
  double scratch[INPUT_COUNT], sum = 0;
  int offsets[INPUT_COUNT];
  for (int i = 0; i < n; i++)
    offsets[i] = (i + count) % n;
  for (int t = 0; t < count; t++) {
    __enzyme_checkpoint(2);
    for (int i = 0; i < n; i++)
      scratch[i] = u[i] + 0.05 * sin(u[offsets[i]] * forcing[i]);
    memcpy(u, scratch, n * sizeof *u);
    sum += u[t % n];
  }
  return sum;
}

static double in_a_callee_in_a_loop(double *x, int n) {
  double forcing[INPUT_COUNT], sum = 0;
  for (int round = 0; round < steps / 5; round++) {
    for (int i = 0; i < n; i++)
      forcing[i] = cos(x[i] + round);
    sum += 0.1 * settle(x, forcing, n, 5 + round);
  }
  return sum;
}
CHECK_GRADIENT(in_a_callee_in_a_loop)

static double within_a_marked_loop(double *x, int n) {
  double forcing[INPUT_COUNT], sum = 0;
  for (int round = 0; round < steps / 4; round++) {
    __enzyme_checkpoint(2);
    for (int i = 0; i < n; i++)
      forcing[i] = cos(x[i] + round);
    sum = 0.5 * sum + 0.1 * settle(x, forcing, n, 5 + round);
    for (int t = 0; t < steps / 3; t++) {
      __enzyme_checkpoint(2);
      sum += 0.1 * sin(sum * x[t]);
    }
  }
  return sum;
}
CHECK_GRADIENT(within_a_marked_loop)

static NOINLINE double recursive(double *x, int n, int depth) {
  double sum = x[depth];
  for (int t = 0; t < steps / 7; t++) {
    __enzyme_checkpoint(2);
    sum = sin(sum) * x[t] + (depth ? 0.3 * recursive(x, n, depth - 1) : x[7]);
    x[depth] += 0.01 * sum;
  }
  return sum;
}
static double in_a_recursion(double *x, int n) { return recursive(x, n, 2); }
CHECK_GRADIENT(in_a_recursion)

static NOINLINE double *stepped(double *u, int n) {
  double *next = calloc(n, sizeof *next);
  for (int i = 1; i < n; i++)
    next[i] = 0.9 * u[i] + 0.2 * sin(u[i - 1] + u[(i + 1) % n]);
  free(u);
  return next;
}

static double replaced_arrays(double *x, int n) {
  double *u = stepped(memcpy(malloc(n * sizeof *u), x, n * sizeof *u), n), sum = 0;
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint_within(4000);
    u = stepped(u, n);
    for (int part = 0; part < steps / 9; part++) {
      __enzyme_checkpoint(2);
      u = stepped(u, n);
    }
    sum += u[t % n] * x[1];
  }
  u = stepped(u, n);
  sum += u[3];
  free(u);
  return sum;
}
CHECK_GRADIENT(replaced_arrays)

typedef struct Node {
  struct Node *next;
  double value;
} Node;

static double a_queue(double *x, int n) {
  Node *first = calloc(1, sizeof *first), *last = first;
  double sum = 0;
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    last = last->next = calloc(1, sizeof *last);
    last->value = sin(first->value + x[t % n]);
    if (t % 3) {
      Node *const old = first;
      first = old->next;
      free(old);
    }
  }
  for (Node *next; first; first = next) {
    sum += first->value, next = first->next;
    free(first);
  }
  return sum;
}
CHECK_GRADIENT(a_queue)

typedef union {
  double real;
  long count;
} Cell;

static double tagged_state(double *x, int n) {
  Cell *cells = malloc(2 * n * sizeof *cells);
  for (int i = 0; i < 2 * n; i++)
    i % 2 ? (cells[i].count = i) : (cells[i].real = x[i / 2]);
  Cell carried = cells[2];
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    const int at = 2 * (t % n), other = 2 * (cells[at + 1].count++ % n);
    const Cell old = cells[at];
    cells[at].real = sin(old.real * cells[other].real) + 0.5 * carried.real;
    carried = cells[other];
    cells[other] = other == at ? cells[at] : old;
  }
  const double result = cells[0].real * cells[4].real + carried.real;
  free(cells);
  return result;
}
CHECK_GRADIENT(tagged_state)

int main(void) {}
