// The `main` of a benchmark that lists the entries of a Hessian, by hand and by a loop over its columns.
// Its argument is the number of elements. The attributes and assumptions are for the peer's sake.
#ifndef ASSEMBLY_H
#define ASSEMBLY_H

#include "../common.h"
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
double *__enzyme_todense(void *, ...);

typedef struct {
  int row, column;
  double value;
} Entry;

typedef struct {
  Entry *all;
  size_t count;
} Entries;

typedef struct {
  size_t elements, size, most_entries;
  const int *vertices;
  const double *x;
} Problem;

// Each program defines these three functions.
static Problem setup(size_t elements);
INLINE double energy(size_t elements, const int *vertices, const double *x);
static void by_hand(const Problem *problem, Entries *entries);

__attribute__((enzyme_sparse_accumulate)) static void add_entry(size_t row, size_t column, double value,
                                                                Entries *entries) {
  entries->all[entries->count++] = (Entry){row, column, value};
}

INLINE double load_unit(size_t offset, size_t column) { return offset / sizeof(double) == column; }
INLINE void store_unit(double value, size_t offset, size_t column) { abort(); }
INLINE double load_sink(size_t offset, size_t column, Entries *entries) { return 0; }
INLINE void store_sink(double value, size_t offset, size_t column, Entries *entries) {
  if (value != 0)
    add_entry(offset / sizeof(double), column, value, entries);
}

INLINE void gradient(size_t elements, const int *vertices, const double *x, double *dx) {
  __enzyme_autodiff((void *)energy, enzyme_const, elements, enzyme_const, vertices, enzyme_dup, x, dx);
}

static void by_columns(const Problem *problem, Entries *entries) {
  const size_t elements = problem->elements, size = problem->size;
  const int *vertices = problem->vertices;
  const double *x = problem->x;
  __builtin_assume(elements > 1 && size > 0);
  for (size_t column = 0; column < size; column++) {
    __builtin_assume(column < 100000000);
    double *unit = __enzyme_todense((void *)load_unit, (void *)store_unit, column);
    double *sink = __enzyme_todense((void *)load_sink, (void *)store_sink, column, entries);
    __enzyme_fwddiff((void *)gradient, enzyme_const, elements, enzyme_const, vertices, enzyme_dup, x, unit,
                     enzyme_dupnoneed, (double *)1, sink);
  }
}

// Returns the nanoseconds for each element. `form` is a fixed bilinear form of the matrix.
static double time_assembly(void (*volatile assemble)(const Problem *, Entries *), const Problem *problem,
                            Entries *entries, double *form) {
  entries->count = 0;
  const double start = now_ms();
  assemble(problem, entries);
  const double elapsed = now_ms() - start;
  *form = 0;
  for (const Entry *entry = entries->all; entry != entries->all + entries->count; entry++)
    *form += (entry->row % 7) * entry->value * (entry->column % 11);
  return 1e6 * elapsed / problem->elements;
}

int main(int argc, char **argv) {
  // A loop that has stayed dense would not end.
  alarm(120);
  const Problem problem = setup(argc > 1 ? strtoul(argv[1], NULL, 10) : 10000);
  Entries entries = {malloc(problem.most_entries * sizeof(Entry)), 0};
  double by_hand_ns = INFINITY, automatic_ns = INFINITY, want = 0, got = 0;
  for (size_t repeats = 3 + 300000 / problem.elements; repeats > 0; repeats--) {
    by_hand_ns = fmin(by_hand_ns, time_assembly(by_hand, &problem, &entries, &want));
    automatic_ns = fmin(automatic_ns, time_assembly(by_columns, &problem, &entries, &got));
  }
  printf("by_hand_ns %.2f\nautomatic_ns %.2f\n", by_hand_ns, automatic_ns);
  if (!(fabs(got / want - 1) < 1e-7))
    fprintf(stderr, "wrong Hessian: it gives %.17g, and not %.17g\n", got, want);
  return !(fabs(got / want - 1) < 1e-7);
}

#endif
