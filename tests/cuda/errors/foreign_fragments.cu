// Fragments enter or leave a function that also loads and stores its own.
// levels: -O3
// expect-error: foreign_fragments.cu:17
// expect-error: foreign_fragments.cu:18
// expect-error: wmma
#include <enzyme/enzyme.h>
#include <mma.h>

using namespace nvcuda::wmma;
using Sum = fragment<accumulator, 16, 16, 16, float>;

template <bool enters> __device__ void product(const __half *x, float *y, Sum *outer) {
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, col_major> right;
  Sum sum = enters ? *outer : Sum{};
  load_matrix_sync(left, x, 16), load_matrix_sync(right, x + 256, 16);
  if (enters) mma_sync(sum, left, right, sum);
  else mma_sync(sum, left, right, sum), *outer = sum;
  store_matrix_sync(y, sum, 16, mem_row_major);
}

__global__ void request(__half *x, __half *dx, float *y, float *dy, Sum *outer, Sum *d_outer) {
  __enzyme_autodiff_void((void *)product<true>, x, dx, y, dy, outer, d_outer);
  __enzyme_autodiff_void((void *)product<false>, x, dx, y, dy, outer, d_outer);
}
