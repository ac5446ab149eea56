// Loops that are not nested properly: two entries, jumps into a body, Duff's device, computed goto.
#include "../gradient_check.h"

static double two_entries(double *x, int n) {
  double a = x[0], b = x[1];
  int i = 0;
  if (x[2] > 0)
    goto second;
first:
  a = sin(a * b) + x[i];
  if (++i >= n)
    return a * b;
second:
  b = cos(a + b) * x[i];
  if (++i < n)
    goto first;
  return a - b * b;
}
CHECK_GRADIENT(two_entries)

static double three_state_machine(double *x, int n) {
  double energy = x[7];
  int i = -1;
  if (x[0] < 0) goto cool;
  if (x[1] > 0) goto rest;
heat:
  if (++i == n) goto done;
  energy += energy * x[i] * x[i];
  if (x[i] < 0) goto rest;
cool:
  if (++i == n) goto done;
  energy = tanh(energy) * x[i];
  if (x[i] < 0) goto heat;
rest:
  if (++i == n) goto done;
  x[i] *= energy;
  if (i % 2) goto cool;
  goto heat;
done:
  return energy * energy;
}
CHECK_GRADIENT(three_state_machine)

static double duffs_device(double *x, int n) {
  double product = 1;
  int count = n - 1, rounds = (count + 2) / 3;
  switch (count % 3) {
  case 0: do { product *= 1 + *x++;
  case 2:      product *= sin(*x++);
  case 1:      product += product * *x++;
          } while (--rounds > 0);
  }
  return product;
}
CHECK_GRADIENT(duffs_device)

static double threaded_interpreter(double *x, int n) {
  static const void *const operations[] = {&&push, &&add, &&multiply, &&sine, &&stop};
  static const unsigned char program[] = {0, 0, 2, 3, 0, 1, 0, 0, 2, 2, 3, 0, 2, 4};
  const unsigned char *next = program;
  double stack[8], *top = stack;
  goto *operations[*next++];
push: *top++ = x[--n]; goto *operations[*next++];
add: top--, top[-1] += *top; goto *operations[*next++];
multiply: top--, top[-1] *= *top; goto *operations[*next++];
sine: top[-1] = sin(top[-1]); goto *operations[*next++];
stop: return top[-1];
}
CHECK_GRADIENT(threaded_interpreter)

static double retry_with_smaller_step(double *x, int n) {
  double y = x[0];
  for (int i = 1; i < n; i++) {
    double step = 1, change;
  retry:
    change = step * x[i] * cos(y);
    if (fabs(change) > 0.2) {
      step *= 0.4 + 0.01 * y;
      goto retry;
    }
    y += change;
  }
  return y;
}
CHECK_GRADIENT(retry_with_smaller_step)

int main(void) { return 0; }
