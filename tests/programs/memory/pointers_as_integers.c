// Addresses that are computed, stored or compared as integers still lead to the right shadow.
#include <stddef.h>
#include <stdint.h>
#include "../gradient_check.h"

static double addresses_in_an_array(double *x, int n) {
  uintptr_t handles[8];
  double total = 0;
  for (int i = 0; i < n; i++) handles[i] = (uintptr_t)x + i * 5 % n * sizeof *x;
  for (int i = 0; i < n; i++) total += *(double *)handles[i] * x[i];
  return total;
}
CHECK_GRADIENT(addresses_in_an_array)

static double rebased_after_a_copy(double *x, int n) {
  double *copy = memcpy(malloc(n * sizeof *x), x, n * sizeof *x), *best = x;
  for (int i = 0; i < n; i++) copy[i] *= x[0], best = x[i] > *best ? x + i : best;
  const double result = *(double *)((char *)copy + ((char *)best - (char *)x)) * copy[best - x + 1];
  free(copy);
  return result;
}
CHECK_GRADIENT(rebased_after_a_copy)

static double rebased_as_integers(double *x, int n) {
  double copy[8], *at = x + n / 2;
  for (int i = 0; i < n; i++) copy[i] = x[i] * x[i];
  return *(double *)((uintptr_t)at - (uintptr_t)x + (uintptr_t)copy) * *at;
}
CHECK_GRADIENT(rebased_as_integers)

static double intrusive_list(double *x, int n) {
  struct Hook { struct Hook *next; } *head = NULL;
  struct Item { double value; int id; struct Hook hook; } items[8];
  for (int i = 0; i < n; i++) items[i] = (struct Item){x[i], i, {head}}, head = &items[i].hook;
  double total = 0;
  for (; head; head = head->next) {
    const struct Item *item = (struct Item *)((char *)head - offsetof(struct Item, hook));
    total = total * item->value + item->id;
  }
  return total;
}
CHECK_GRADIENT(intrusive_list)

static double peeled_until_aligned(double *x, int n) {
  double total = 0;
  int i = 0;
  for (; i < n && (uintptr_t)(x + i) % 32; i++) total += x[i] * x[i];
  for (; i < n; i++) total += pow(x[i], 2);
  return total;
}
CHECK_GRADIENT(peeled_until_aligned)

static double header_before_the_block(double *x, int n) {
  char *raw = malloc(n * sizeof *x + 64 + sizeof(void *));
  double *work = (double *)(raw + 64 - (uintptr_t)raw % 64), total = 0;
  ((void **)work)[-1] = raw;
  for (int i = 0; i < n; i++) work[i] = sin(x[i]);
  for (int i = 0; i < n; i++) total += work[i] * work[n - 1 - i];
  free(((void **)work)[-1]);
  return total;
}
CHECK_GRADIENT(header_before_the_block)

static double bump_allocator(double *x, int n) {
  _Alignas(16) char arena[512];
  char *top = arena;
  double total = 0;
  for (int i = 1; i <= n; i++) {
    top = i % 3 ? top : arena;
    int *index = (int *)top;
    top += (i * sizeof *index + 7) & ~7;
    double *value = (double *)top;
    top += i * sizeof *value;
    for (int k = 0; k < i; k++) index[k] = i - 1 - k, value[k] = x[k] * cos(total);
    for (int k = 0; k < i; k++) total += value[index[k]] * value[k];
  }
  return total;
}
CHECK_GRADIENT(bump_allocator)

int main(void) { return 0; }
