// Recursive functions that own locals, VLAs and heap blocks, and that pass and return pointers.
#include "../gradient_check.h"

static double determinant(int n, const double *a) {
  if (n == 1) return a[0];
  double minor[(n - 1) * (n - 1)], total = 0;
  for (int column = 0; column < n; column++) {
    for (int i = 1, k = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        if (j != column) minor[k++] = a[i * n + j];
    total += (column % 2 ? -1 : 1) * a[column] * determinant(n - 1, minor);
  }
  return total;
}
static double by_minors(double *x, int n) {
  double a[16];
  for (int i = 0; i < 16; i++) a[i] = x[i * 3 % n] + 0.1 * i * x[i / 2];
  return determinant(n / 2, a);
}
CHECK_GRADIENT(by_minors)

static double *expand(const double *roots, int count) {
  double *result = calloc(count + 1, sizeof *result);
  if (count == 0) return result[0] = 1, result;
  double *rest = expand(roots + 1, count - 1);
  for (int i = 0; i < count; i++) result[i + 1] += rest[i], result[i] -= roots[0] * rest[i];
  free(rest);
  return result;
}
static double polynomial_from_roots(double *x, int n) {
  double *c = expand(x, n), value = c[1] * c[3] + c[0];
  free(c);
  return value;
}
CHECK_GRADIENT(polynomial_from_roots)

static double *largest(double *x, int n) {
  if (n == 1) return x;
  double *left = largest(x, n / 2), *right = largest(x + n / 2, n - n / 2);
  return *left > *right ? left : right;
}
static double shrink_largest(double *x, int n) {
  for (int round = 0; round < 4; round++) *largest(x, n) *= 0.5 * x[2];
  return *largest(x, n);
}
CHECK_GRADIENT(shrink_largest)

static void descend(const double *x, int n, double *parent) {
  double own = *parent * x[0];
  if (n > 1) descend(x + 1, n - 1, &own);
  if (n > 5) descend(x + 2, n - 2, &own);
  *parent = sin(*parent + own);
}
static double child_writes_parent(double *x, int n) {
  double root = 1;
  descend(x, n, &root);
  return root;
}
CHECK_GRADIENT(child_writes_parent)

static double odd(double a, double b, int depth);
static double even(double a, double b, int depth) { return depth ? b * odd(b, 0.5, depth - 1) + odd(a, b, depth - 1) : a; }
static double odd(double a, double b, int depth) { return depth ? sin(even(2, a * b, depth - 1)) : b; }
static double mutual(double *x, int n) { return even(x[0], 1, n) + even(1, x[1], n - 1) + x[2] * odd(1, 2, n); }
CHECK_GRADIENT(mutual)

static void merge_sort(double *x, int n) {
  if (n < 2) return;
  const int half = n / 2;
  merge_sort(x, half), merge_sort(x + half, n - half);
  double *left = memcpy(malloc(half * sizeof *x), x, half * sizeof *x);
  for (int i = 0, j = half, k = 0; i < half;) x[k++] = j == n || left[i] < x[j] ? left[i++] : x[j++];
  free(left);
}
static double sorted_product(double *x, int n) {
  const double before = x[0] * x[1];
  merge_sort(x, n);
  return before * x[0] * x[5];
}
CHECK_GRADIENT(sorted_product)

int main(void) { return 0; }
