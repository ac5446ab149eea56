// A ring of springs in three dimensions, each of rest length 1.
#include "assembly.h"

static Problem setup(size_t elements) {
  return (Problem){elements, 3 * elements, 36 * elements, NULL, uniform_array(3 * elements, -1, 1)};
}

INLINE double energy(size_t elements, const int *vertices, const double *x) {
  double sum = 0;
  for (size_t i = 0; i < elements; i++) {
    const double *from = x + 3 * i, *to = x + 3 * (i + 1 == elements ? 0 : i + 1);
    const double dx = to[0] - from[0], dy = to[1] - from[1], dz = to[2] - from[2];
    const double stretch = sqrt(dx * dx + dy * dy + dz * dz) - 1;
    sum += 0.5 * stretch * stretch;
  }
  return sum;
}

static void by_hand(const Problem *problem, Entries *entries) {
  const double *x = problem->x;
  for (size_t i = 0; i < problem->elements; i++) {
    const size_t from = 3 * i, to = 3 * (i + 1 == problem->elements ? 0 : i + 1);
    const double d[3] = {x[to] - x[from], x[to + 1] - x[from + 1], x[to + 2] - x[from + 2]};
    const double inverse = 1 / sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    for (int p = 0; p < 3; p++)
      for (int q = 0; q < 3; q++) {
        const double stiffness = (p == q) * (1 - inverse) + d[p] * d[q] * inverse * inverse * inverse;
        add_entry(from + p, from + q, stiffness, entries);
        add_entry(to + p, to + q, stiffness, entries);
        add_entry(from + p, to + q, -stiffness, entries);
        add_entry(to + p, from + q, -stiffness, entries);
      }
  }
}
