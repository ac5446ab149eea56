// A product of two tiles by `wmma`, with an activation on the fragment.
// levels: -O3
// needs-nvidia: wmma
#include "../formula.cuh"
#include <mma.h>

__device__ void product(const __half *x, __half *y) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, col_major> right;
  fragment<accumulator, 16, 16, 16, __half> sum;
  fill_fragment(sum, __half(0.5f));
  load_matrix_sync(left, x, 16);
  load_matrix_sync(right, x + 256, 16);
  mma_sync(sum, left, right, sum);
  for (int i = 0; i < sum.num_elements; i++)
    sum.x[i] = tanhf(sum.x[i]);
  store_matrix_sync(y, sum, 16, mem_row_major);
}

int main() {
  check_formula<product, __half>(512, 256, 32, 2e-2, [](const double *x, int i) {
    double sum = 0.5;
    for (int k = 0; k < 16; k++)
      sum += x[i / 16 * 16 + k] * x[256 + i % 16 * 16 + k];
    return tanh(sum);
  });
}
