// Addresses are kept in forms that a shadow cannot mirror.
#include <stdint.h>
#include "gradient_check.h"

static volatile int zero;

typedef struct {
  intptr_t distance;
} Relative;

static NOINLINE void aim(Relative *from, double *to) { from->distance = (char *)to - (char *)from; }
static NOINLINE double *follow(Relative *from) { return (double *)((char *)from + from->distance); }

static double distance_between_blocks(double *x, int n) {
  Relative *links = malloc(2 * sizeof *links);
  double *squares = malloc(n * sizeof *squares);
  aim(&links[0], squares);
  aim(&links[1], x);
  for (int i = 0; i < n; i++) follow(&links[zero])[i] = x[i] * x[i];
  double total = 0;
  for (int i = 0; i < n; i++) total += sin(squares[i]) * follow(&links[zero + 1])[n - 1 - i];
  free(links), free(squares);
  return total;
}
CHECK_GRADIENT(distance_between_blocks)

static double written_from_a_distance(double *x, int n) {
  Relative *link = malloc(sizeof *link);
  double *value = malloc(sizeof *value);
  aim(link, value);
  *value = x[0];
  *follow(link) *= x[n - 1];
  const double product = *value * x[2];
  free(link), free(value);
  return product;
}
CHECK_GRADIENT(written_from_a_distance)

static double disguised(double *x, int n) {
  double products[8];
  for (int i = 0; i < n; i++) products[i] = x[i] * x[0];
  volatile uintptr_t negated = -(uintptr_t)x, inverted = ~(uintptr_t)products;
  volatile double handle = (uintptr_t)products;
  return ((double *)-negated)[1] * ((double *)~inverted)[2] * ((double *)(uintptr_t)handle)[3];
}
CHECK_GRADIENT(disguised)

static NOINLINE uint64_t pack(double *pointer, unsigned kind) { return (uintptr_t)pointer << 8 | kind; }
static NOINLINE double *unpack(uint64_t handle) { return (double *)(uintptr_t)(handle >> 8); }

static double shifted_handles(double *x, int n) {
  double products[8];
  uint64_t handles[8];
  for (int i = 0; i < n; i++) {
    products[i] = x[i] * x[0];
    handles[i] = i % 2 ? pack(&x[i], 1) : pack(&products[i], 2);
  }
  double total = 0;
  for (int i = 0; i < n; i++) total += (handles[i] & 255) * cos(*unpack(handles[i]));
  return total;
}
CHECK_GRADIENT(shifted_handles)

int main(void) { return 0; }
