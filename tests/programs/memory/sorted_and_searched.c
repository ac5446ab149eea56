// The C library's sorting and searching, on active data.
#define _GNU_SOURCE
#include "gradient_check.h"

static int ascending(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

static double sorted_in_place(double *x, int n) {
  qsort(x, n, sizeof *x, ascending);
  const double key = x[2], *found = bsearch(&key, x, n, sizeof *x, ascending);
  return x[0] * x[n / 2] + found[1] * *found;
}
CHECK_GRADIENT(sorted_in_place)

typedef struct {
  int rank;
  float weight;
  double value;
  const double *source;
} Item;

static int by_rank(const void *a, const void *b, void *sign) { return *(int *)sign * (((const Item *)a)->rank - ((const Item *)b)->rank); }

static double sorted_records(double *x, int n) {
  Item items[8];
  for (int i = 0; i < n; i++)
    items[i] = (Item){i % 3, 0.5f, x[i] * x[i], &x[n - 1 - i]};
  int sign = -1;
  qsort_r(items, n, sizeof *items, by_rank, &sign);
  double total = 0;
  for (int i = 0; i < n; i++)
    total = total * items[i].weight + items[i].value * *items[i].source;
  return total;
}
CHECK_GRADIENT(sorted_records)

int main(void) { return 0; }
