// Each C allocator in a loop, with blocks that move, outlive their iteration, or are freed under another name.
#include "../gradient_check.h"

static double every_allocator(double *x, int n) {
  double total = 0.5;
  for (int i = 0; i < n; i++) {
    double *block = NULL;
    switch (i % 5) {
    case 0: block = malloc(64); break;
    case 1: block = calloc(8, 8); break;
    case 2: block = aligned_alloc(64, 64); break;
    case 3: if (posix_memalign((void **)&block, 32, 64)) abort(); break;
    default: block = realloc(NULL, 64);
    }
    for (int k = 0; k < n; k++) block[k] = x[k] * total;
    total = cos(block[i] * block[n - 1 - i]);
    free(block);
  }
  return total;
}
CHECK_GRADIENT(every_allocator)

static double grow_then_shrink(double *x, int n) {
  double *history = NULL;
  int length = 0, capacity = 0;
  for (int i = 0; i < 10 * n; i++) {
    if (length == capacity) history = realloc(history, (capacity = 2 * capacity + 1) * sizeof *history);
    history[length] = length ? sin(history[length / 2] * history[length - 1] + x[i % n]) : x[0];
    length++;
  }
  history[1] *= history[length - 1];
  history = realloc(history, 3 * sizeof *history);
  const double result = history[1] * history[2];
  free(history);
  return result;
}
CHECK_GRADIENT(grow_then_shrink)

static double realloc_of_pointers(double *x, int n) {
  struct Row { int length; double *values; float weight; } *rows = NULL;
  for (int i = 0; i < n; i++) {
    rows = realloc(rows, (i + 1) * sizeof *rows);
    rows[i] = (struct Row){i + 1, malloc((i + 1) * sizeof(double)), 0.5f};
    for (int k = 0; k <= i; k++) rows[i].values[k] = x[k] * (k < i ? rows[i - 1].values[k] : 1);
  }
  double total = 0;
  for (int i = 0; i < n; i++) {
    total += rows[i].weight * rows[i].values[rows[i].length / 2] * rows[i].values[i];
    free(rows[i].values);
  }
  free(rows);
  return total;
}
CHECK_GRADIENT(realloc_of_pointers)

static double fresh_state_each_step(double *x, int n) {
  double *state = x;
  for (int step = 0; step < 5; step++) {
    double *next = malloc(n * sizeof *next);
    for (int i = 0; i < n; i++) next[i] = state[i] * cos(state[(i + 1) % n]);
    if (state != x) free(state);
    state = next;
  }
  memcpy(x, state, n * sizeof *x);
  free(state);
  return x[0] * x[1];
}
CHECK_GRADIENT(fresh_state_each_step)

static NOINLINE double *new_vector(int low, int high) { return (double *)malloc((high - low + 2) * sizeof(double)) + 1 - low; }
static NOINLINE void free_vector(double *v, int low) { free(v + low - 1); }
static double offset_vectors(double *x, int n) {
  double *v = new_vector(0, n), total = 0;
  for (int i = 1; i <= n; i++) v[i] = exp(x[i - 1]);
  for (int i = 2; i <= n; i++) total += v[i] * v[i - 1];
  free_vector(v, 0);
  return total;
}
CHECK_GRADIENT(offset_vectors)

static double small_buffer_or_heap(double *x, int n) {
  double total = 1;
  for (int size = 2; size <= n; size++) {
    double small[4], *heap = size > 4 ? malloc(size * sizeof *heap) : NULL, *work = heap ? heap : small;
    for (int i = 0; i < size; i++) work[i] = x[i] + total;
    total = sin(work[0] * work[size - 1]);
    free(heap);
  }
  return total;
}
CHECK_GRADIENT(small_buffer_or_heap)

static double one_block_carved_up(double *x, int n) {
  char *arena = malloc(n * (2 * sizeof(double) + sizeof(int)));
  double *a = (double *)arena, *b = a + n, total = 0;
  int *index = (int *)(b + n);
  for (int i = 0; i < n; i++) a[i] = sin(x[i]), b[i] = x[i] * a[i], index[i] = i * 3 % n;
  for (int i = 0; i < n; i++) total += a[index[i]] * b[i];
  free(arena);
  return total;
}
CHECK_GRADIENT(one_block_carved_up)

static double aligned_by_hand(double *x, int n) {
  void *raw = malloc(n * sizeof(double) + 63);
  double *work = (double *)(((size_t)raw + 63) & ~(size_t)63), total = 0;
  for (int i = 0; i < n; i++) work[i] = x[i] * x[i];
  for (int i = 1; i < n; i++) total += work[i] * work[i - 1];
  free(raw);
  return total;
}
CHECK_GRADIENT(aligned_by_hand)

int main(void) { return 0; }
