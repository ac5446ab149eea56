// The sentinel's null key leads nowhere, so copies to and from the keys keep their derivatives.
#include "gradient_check.h"

typedef struct Node { struct Node *next; double *key; } Node;
Node sentinel = {&sentinel, NULL};

static double through_the_last_key(double *x, int n) {
  double local[INPUT_COUNT], *key = malloc(n * sizeof *key);
  memcpy(key, x, n * sizeof *key);
  Node *first = malloc(sizeof *first), *last = first;
  *first = (Node){&sentinel, key};
  while (last->next != &sentinel)
    last = last->next;
  for (int i = 0; i < n; i++)
    last->key[i] *= x[0];
  memcpy(local, last->key, n * sizeof *key);
  free(first), free(key);
  return local[1] * local[2];
}
CHECK_GRADIENT(through_the_last_key)

int main(void) {}
