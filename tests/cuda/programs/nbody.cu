// Positions are loaded again, though the forces might overwrite them. A warp sums what it has for one body.
// ptx-has: match.any
// ptx-omits: malloc
#include "../check.cuh"

__device__ void forces(const double *x, double *y, int n) {
  const int i = global_index();
  if (i >= n)
    return;
  double force[3] = {};
  for (int j = 0; j < n; j++) {
    double apart[3], square = 0.5;
    for (int axis = 0; axis < 3; axis++) {
      apart[axis] = x[3 * j + axis] - x[3 * i + axis];
      square += apart[axis] * apart[axis];
    }
    const double inverse = rsqrt(square);
    for (int axis = 0; axis < 3; axis++)
      force[axis] += apart[axis] * inverse * inverse * inverse;
  }
  for (int axis = 0; axis < 3; axis++)
    y[3 * i + axis] = force[axis];
}

int main() { check<forces>(3 * 45, 3 * 45, 45, 2, 32); }
