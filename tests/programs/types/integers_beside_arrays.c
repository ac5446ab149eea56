// Integer members that an array of unknown length seems to reach. The caller's memory keeps them in memory.
#include "check.h"

extern int enzyme_dup;
double __enzyme_fwddiff(void *, ...);

struct Shape {
  int count, calls;
};

struct Samples {
  double values[4];
  struct Shape shape;
};

struct Storage {
  _Alignas(double) char bytes[4 * sizeof(double)];
  struct Shape shape;
};

struct Headed {
  struct Shape shape;
  double values[4];
};

static __attribute__((noinline)) double weighted_squares(const double *values, struct Shape *shape) {
  double sum = 0;
  shape->calls++;
  for (int i = 0; i < shape->count; i++) sum += values[i] * values[i];
  return sum * shape->calls;
}

static double after_a_member(struct Samples *samples) { return weighted_squares(samples->values, &samples->shape); }

static double after_storage(struct Storage *storage) {
  return weighted_squares((double *)storage->bytes, &storage->shape);
}

static double in_a_header(struct Shape *header) {
  double *values = (double *)(header + 1);
  header->calls++;
  return values[header->count - 3] * values[header->count - 3] * header->calls;
}

static __attribute__((noinline)) double square(const double *value) { return *value * *value; }

static double in_an_untyped_header(void *block) {
  struct Shape *header = block;
  header->calls++;
  return square((double *)(header + 1) + (header->count - 3)) * header->calls;
}

static struct Samples global = {{1, 2, 3, 4}, {4, 1}};

static __attribute__((noinline)) void fill(double *values, int count, double x) {
  for (int i = 0; i < count; i++) values[i] = x * i;
}

static double in_a_global(double x) {
  double *volatile values = global.values;
  struct Shape *volatile shape = &global.shape;
  fill(values, shape->count, x);
  return weighted_squares(values, shape);
}

int main(void) {
  struct Samples samples = {{1, 2, 3, 4}, {4, 1}}, direction = {{0, 1, 0, 0}, {4, 1}};
  CHECK_CLOSE(__enzyme_fwddiff((void *)after_a_member, enzyme_dup, &samples, &direction), 2 * 2 * 2, 1e-12);
  CHECK_CLOSE(__enzyme_fwddiff((void *)after_storage, enzyme_dup, &samples, &direction), 2 * 2 * 3, 1e-12);

  struct Headed headed = {{4, 1}, {1, 2, 3, 4}}, headed_direction = {{4, 1}, {0, 1, 0, 0}};
  CHECK_CLOSE(__enzyme_fwddiff((void *)in_a_header, enzyme_dup, &headed, &headed_direction), 2 * 2 * 2, 1e-12);
  CHECK_CLOSE(__enzyme_fwddiff((void *)in_an_untyped_header, enzyme_dup, &headed, &headed_direction), 2 * 2 * 3, 1e-12);

  CHECK_CLOSE(__enzyme_fwddiff((void *)in_a_global, 0.5, 1.0), 2 * 0.5 * (1 + 4 + 9) * 2, 1e-12);
}
