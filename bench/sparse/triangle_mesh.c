// The area of a crumpled sheet of triangles in three dimensions, whose vertices come from a table.
#include "assembly.h"

static Problem setup(size_t elements) {
  const size_t width = sqrt(elements / 2) + 1, size = 3 * (elements / 2 + width + 2);
  int *vertices = malloc(3 * elements * sizeof *vertices);
  for (size_t i = 0; i < elements; i++) {
    vertices[3 * i] = i / 2 + (i % 2 ? width + 1 : 0);
    vertices[3 * i + 1] = i / 2 + 1;
    vertices[3 * i + 2] = i / 2 + width;
  }
  return (Problem){elements, size, 81 * elements, vertices, uniform_array(size, -1, 1)};
}

INLINE void cross(double *product, const double *left, const double *right) {
  product[0] = left[1] * right[2] - left[2] * right[1];
  product[1] = left[2] * right[0] - left[0] * right[2];
  product[2] = left[0] * right[1] - left[1] * right[0];
}

INLINE double dot(const double *left, const double *right) {
  return left[0] * right[0] + left[1] * right[1] + left[2] * right[2];
}

INLINE double energy(size_t elements, const int *vertices, const double *x) {
  double sum = 0;
  for (size_t i = 0; i < elements; i++) {
    const double *a = x + 3 * vertices[3 * i], *b = x + 3 * vertices[3 * i + 1], *c = x + 3 * vertices[3 * i + 2];
    const double ab[3] = {b[0] - a[0], b[1] - a[1], b[2] - a[2]}, ac[3] = {c[0] - a[0], c[1] - a[1], c[2] - a[2]};
    double normal[3];
    cross(normal, ab, ac);
    sum += 0.5 * sqrt(dot(normal, normal));
  }
  return sum;
}

static void by_hand(const Problem *problem, Entries *entries) {
  for (size_t element = 0; element < problem->elements; element++) {
    const int *vertex = problem->vertices + 3 * element;
    // Each edge lies opposite its vertex, and each slope is twice the area's gradient there.
    double edge[3][3], normal[3], slope[3][3];
    for (int i = 0; i < 3; i++)
      for (int p = 0; p < 3; p++)
        edge[i][p] = problem->x[3 * vertex[(i + 2) % 3] + p] - problem->x[3 * vertex[(i + 1) % 3] + p];
    cross(normal, edge[0], edge[1]);
    const double inverse = 1 / sqrt(dot(normal, normal));
    const double u[3] = {normal[0] * inverse, normal[1] * inverse, normal[2] * inverse};
    const double twist[3][3] = {{0, u[2], -u[1]}, {-u[2], 0, u[0]}, {u[1], -u[0], 0}};
    for (int i = 0; i < 3; i++)
      cross(slope[i], u, edge[i]);
#pragma unroll
    for (int i = 0; i < 3; i++)
#pragma unroll
      for (int j = 0; j < 3; j++) {
        const double along = dot(edge[i], edge[j]), turn = i == j ? 0 : j == (i + 1) % 3 ? 0.5 : -0.5;
        for (int p = 0; p < 3; p++)
          for (int q = 0; q < 3; q++) {
            const double bend = (p == q) * along - edge[j][p] * edge[i][q] - slope[i][p] * slope[j][q];
            add_entry(3 * vertex[i] + p, 3 * vertex[j] + q, 0.5 * inverse * bend + turn * twist[p][q], entries);
          }
      }
  }
}
