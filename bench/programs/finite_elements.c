// The compliance of a plate after some Jacobi sweeps without a matrix, by the conductivity of each bilinear element.
#include "harness.h"

// The stiffness of one element, by Gauss quadrature at four points.
static void stiffness(double matrix[4][4], const double corners[4][2], double conductivity) {
  static const double sign_x[4] = {-1, 1, 1, -1}, sign_y[4] = {-1, -1, 1, 1};
  memset(matrix, 0, 16 * sizeof(double));
  for (int point = 0; point < 4; point++) {
    double local[4][2], global[4][2], jacobian[2][2] = {{0}};
    for (int a = 0; a < 4; a++) {
      local[a][0] = sign_x[a] * (1 + 0.57735 * sign_y[point] * sign_y[a]) / 4;
      local[a][1] = sign_y[a] * (1 + 0.57735 * sign_x[point] * sign_x[a]) / 4;
      for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
          jacobian[i][j] += local[a][i] * corners[a][j];
    }
    double determinant = jacobian[0][0] * jacobian[1][1] - jacobian[0][1] * jacobian[1][0];
    for (int a = 0; a < 4; a++) {
      global[a][0] = (jacobian[1][1] * local[a][0] - jacobian[0][1] * local[a][1]) / determinant;
      global[a][1] = (jacobian[0][0] * local[a][1] - jacobian[1][0] * local[a][0]) / determinant;
    }
    for (int a = 0; a < 4; a++)
      for (int b = 0; b < 4; b++)
        matrix[a][b] += conductivity * determinant * (global[a][0] * global[b][0] + global[a][1] * global[b][1]);
  }
}

// `x` holds the conductivities, and then the coordinates of the nodes.
static double compliance(const double *x, const int *nodes, int elements, int node_count, int sweeps) {
  double *u = calloc(node_count, sizeof *u), *residual = malloc(node_count * sizeof *residual), sum = 0;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    for (int i = 0; i < node_count; i++)
      residual[i] = 1 - u[i];
    for (int e = 0; e < elements; e++) {
      const int *own = nodes + 4 * e;
      double corners[4][2], matrix[4][4];
      for (int a = 0; a < 4; a++)
        for (int j = 0; j < 2; j++)
          corners[a][j] = x[elements + 2 * own[a] + j];
      stiffness(matrix, corners, x[e]);
      for (int a = 0; a < 4; a++)
        for (int b = 0; b < 4; b++)
          residual[own[a]] -= matrix[a][b] * u[own[b]];
    }
    for (int i = 1; i < node_count; i++)
      u[i] += 0.1 * residual[i] * (1 + i % 3) / 3;
  }
  for (int i = 0; i < node_count; i++)
    sum += u[i] * u[i];
  free(u);
  free(residual);
  return sum;
}

int side = 60, sweep_count = 16;
static int *connectivity;

static double *setup(size_t *count) {
  int elements = side * side, across = side + 1;
  double *x = uniform_array(*count = elements + 2 * across * across, 0.8, 1.2);
  connectivity = malloc(4 * elements * sizeof *connectivity);
  for (int e = 0; e < elements; e++) {
    int first = e / side * across + e % side;
    memcpy(connectivity + 4 * e, (int[]){first, first + 1, first + across + 1, first + across}, 4 * sizeof(int));
  }
  for (int i = 0; i < across * across; i++) {
    x[elements + 2 * i] += i % across;
    x[elements + 2 * i + 1] += i / across;
  }
  return x;
}

static double primal(const double *x) {
  return compliance(x, connectivity, side * side, (side + 1) * (side + 1), sweep_count);
}

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)compliance, enzyme_dup, x, dx, enzyme_const, connectivity, side * side,
                    (side + 1) * (side + 1), sweep_count);
}
