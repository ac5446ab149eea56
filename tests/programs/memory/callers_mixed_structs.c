// Structs owned by the caller, whose integers and pointers sit beside active numbers and are rewritten.
#include "../gradient_check.h"

typedef struct { int id; float weight; double value; } Item;
typedef struct { int length, steps; double time, *now, *next; } Solver;

static void reverse_items(Item *items, int n) {
  for (int i = 0; i < n / 2; i++) {
    const Item held = items[i];
    items[i] = items[n - 1 - i], items[n - 1 - i] = held;
  }
  items[0].value *= items[0].weight * items[0].id;
}

static double advance(Solver *s, int steps) {
  while (steps--) {
    for (int i = 0; i < s->length; i++) s->next[i] = s->now[i] * s->now[s->length - 1 - i];
    double *old = s->now;
    s->now = s->next, s->next = old, s->steps++, s->time += 0.5;
  }
  return s->now[0] * s->time;
}

static void copy_doubles(double *to, const double *from, size_t n) { memcpy(to, from, n * sizeof *to); }
static void copy_floats(float *to, const float *from, size_t n) { memcpy(to, from, n * sizeof *to); }
static void clear(double *x, size_t n) { memset(x, 0, n * sizeof *x); }

int main(void) {
  Item items[2] = {{1, 2, 3}, {4, 5, 6}}, seeds[2] = {{0, 1, 10}, {0, 100, 1000}};
  __enzyme_autodiff((void *)reverse_items, items, seeds, 2);
  CHECK(items[0].id == 4 && items[0].value == 120 && items[1].weight == 2);
  CHECK(seeds[0].weight == 100 && seeds[0].value == 1000 && seeds[1].weight == 241 && seeds[1].value == 200);

  double a[2] = {1, 2}, b[2], da[2] = {0}, db[2] = {0};
  Solver solver = {2, 0, 0.5, a, b}, shadow = {0, 0, 0, da, db};
  __enzyme_autodiff((void *)advance, &solver, &shadow, 3);
  CHECK(solver.now == b && solver.steps == 3 && b[0] == 16);
  CHECK(da[0] == 128 && da[1] == 64 && db[0] == 0 && shadow.time == 16);

  double from[2] = {1, 2}, to[2], d_from[2] = {1, 1}, d_to[2] = {2, 3};
  __enzyme_autodiff((void *)copy_doubles, to, d_to, from, d_from, 2);
  CHECK(to[1] == 2 && d_from[0] == 3 && d_from[1] == 4 && d_to[1] == 0);
  float narrow[2] = {1, 2}, narrow_to[2], d_narrow[2] = {1, 1}, d_narrow_to[2] = {2, 3};
  __enzyme_autodiff((void *)copy_floats, narrow_to, d_narrow_to, narrow, d_narrow, 2);
  CHECK(d_narrow[0] == 3 && d_narrow[1] == 4 && d_narrow_to[0] == 0);
  __enzyme_autodiff((void *)clear, from, d_from, 1);
  CHECK(d_from[0] == 0 && d_from[1] == 4);
  return 0;
}
