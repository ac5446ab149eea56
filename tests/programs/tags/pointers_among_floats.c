// The same bytes hold a pointer at one time and a float at another, or a pointer travels as a float.
#include "gradient_check.h"

static volatile int zero;

static double pointer_in_a_float(double *x, int n) {
  static double boxes[2];
  double local = x[0] * x[1], *pointer = &local;
  memcpy(&boxes[0], &pointer, sizeof pointer);
  const double box = boxes[zero];
  unsigned long bits;
  memcpy(&bits, &box, sizeof bits);
  return *(double *)bits * x[n - 1];
}
CHECK_GRADIENT(pointer_in_a_float)

static double floats_in_pointers(double *x, int n) {
  void **slots = malloc(2 * n * sizeof *slots);
  for (int i = 0; i < n; i++) {
    const double square = x[i] * x[i];
    memcpy(&slots[2 * i], &square, sizeof square);
    slots[2 * i + 1] = &x[(i + 3) % n];
  }
  double total = 0;
  for (int i = 0; i < 2 * n; i += 2) {
    void *const slot = slots[i + zero];
    double square;
    memcpy(&square, &slot, sizeof square);
    total += sin(square) * *(double *)slots[i + 1];
  }
  free(slots);
  return total;
}
CHECK_GRADIENT(floats_in_pointers)

union Value {
  double number, *address;
};

static double saved(double *x, double *workspace, int count) {
  union Value values[4], restored[4];
  const double *first = &values[0].number;
  for (int i = 0; i < count; i++) i % 2 ? (void)(values[i].address = x) : (void)(values[i].number = *x * *x);
  memcpy(workspace, first, count * sizeof *values);
  memcpy(restored, workspace, count * sizeof *values);
  return restored[count - 2].number * *restored[count - 1].address;
}

static void square_through(union Value *storage, double *x) {
  storage->address = x;
  const double value = *storage[zero].address;
  storage->number = value * value;
}

int main(void) {
  double x = 2, dx = 0, workspace[4], shadow[4] = {0};
  __enzyme_autodiff((void *)saved, &x, &dx, workspace, shadow, 4 + zero);
  CHECK_CLOSE(dx, 3 * x * x, 1e-14);

  union Value storage, seed = {1};
  dx = 0;
  __enzyme_autodiff((void *)square_through, &storage, &seed, &x, &dx);
  CHECK_CLOSE(dx, 2 * x, 1e-14);
  return 0;
}
