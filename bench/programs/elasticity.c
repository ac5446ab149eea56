// The neo-Hookean energy of a mesh of tetrahedra, by the positions of its nodes.
#include "harness.h"

typedef struct {
  int nodes[4];
  double inverse_rest[3][3], volume;
} Element;

static const double shear = 1.2, bulk = 3;

static double determinant(const double m[3][3]) {
  return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) - m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
         m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

static double energy(const double *positions, const Element *elements, int n) {
  double total = 0;
  for (const Element *element = elements; element < elements + n; element++) {
    double deformation[3][3] = {{0}}, stretch = 0;
    for (int i = 0; i < 3; i++)
      for (int k = 0; k < 3; k++) {
        double edge = positions[3 * element->nodes[k + 1] + i] - positions[3 * element->nodes[0] + i];
        for (int j = 0; j < 3; j++)
          deformation[i][j] += edge * element->inverse_rest[k][j];
      }
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++)
        stretch += deformation[i][j] * deformation[i][j];
    double swelling = log(determinant(deformation));
    total += element->volume * (0.5 * shear * (stretch - 3) - shear * swelling + 0.5 * bulk * swelling * swelling);
  }
  return total;
}

// Sizes are not constants, as if they had been read with the data.
int side = 60, element_count;
static Element *mesh;

// Each node of a shaken cubic grid spans an element with its three next neighbours.
static double *setup(size_t *count) {
  *count = 3 * side * side * side;
  double *positions = uniform_array(*count, -0.1, 0.1);
  mesh = malloc(side * side * side * sizeof *mesh);
  for (int node = 0; node < side * side * side; node++) {
    int at[3] = {node % side, node / side % side, node / side / side};
    for (int i = 0; i < 3; i++)
      positions[3 * node + i] += at[i];
    if (at[0] + 1 < side && at[1] + 1 < side && at[2] + 1 < side)
      mesh[element_count++] = (Element){
          {node, node + 1, node + side, node + side * side}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, uniform(0.1, 0.2)};
  }
  return positions;
}

static double primal(const double *x) { return energy(x, mesh, element_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)energy, enzyme_dup, x, dx, enzyme_const, mesh, element_count);
}
