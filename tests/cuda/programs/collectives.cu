// CUB's sums and scans, and cooperative groups.
// needs-nvidia: CUB and cooperative groups
#include "../formula.cuh"
#include <algorithm>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <numeric>

template <class Real> __device__ void block_sum(const Real *x, Real *y) {
  using Reduce = cub::BlockReduce<Real, 64>;
  __shared__ typename Reduce::TempStorage scratch;
  const Real total = Reduce(scratch).Sum(x[threadIdx.x] * x[threadIdx.x]);
  if (threadIdx.x == 0)
    *y = total;
}

template <class Real> __device__ void block_scan(const Real *x, Real *y) {
  using Scan = cub::BlockScan<Real, 64, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scratch;
  Scan(scratch).InclusiveSum(x[threadIdx.x] * x[threadIdx.x], y[threadIdx.x]);
}

template <class Real> __device__ void warp_maximum(const Real *x, Real *y) {
  using Reduce = cub::WarpReduce<Real>;
  __shared__ typename Reduce::TempStorage scratch;
  const Real most = Reduce(scratch).Reduce(x[threadIdx.x], cub::Max());
  if (threadIdx.x == 0)
    *y = most * most;
}

template <class Real> __device__ void in_tiles(const Real *x, Real *y) {
  namespace groups = cooperative_groups;
  const auto block = groups::this_thread_block();
  const auto tile = groups::tiled_partition<16>(block);
  __shared__ Real squares[64];
  squares[block.thread_rank()] = x[block.thread_rank()] * x[block.thread_rank()];
  block.sync();
  y[block.thread_rank()] = groups::reduce(tile, squares[63 - block.thread_rank()], groups::plus<Real>());
}

double squares(const double *from, int count) { return std::inner_product(from, from + count, from, 0.0); }

template <class Real> void check_type(double tolerance) {
  check_formula<block_sum<Real>, Real>(64, 1, 64, tolerance, [](const double *x, int) { return squares(x, 64); });
  check_formula<block_scan<Real>, Real>(64, 64, 64, tolerance, [](const double *x, int i) { return squares(x, i + 1); });
  check_formula<warp_maximum<Real>, Real>(32, 1, 32, tolerance, [](const double *x, int) { return squares(std::max_element(x, x + 32), 1); });
  check_formula<in_tiles<Real>, Real>(64, 64, 64, tolerance, [](const double *x, int i) { return squares(x + 48 - i / 16 * 16, 16); });
}

int main() {
  check_type<float>(1e-5);
  check_type<double>(1e-6);
}
