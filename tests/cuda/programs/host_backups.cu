// What a host request saves: inputs that are overwritten later, in any way, and no others.
// needs-nvidia: a request on the host
#include "../check.cuh"

// Whole pages, so that the runner's allocations adjoin.
constexpr int COUNT = 512, USED = 8;

// The runner counts it.
extern size_t scratch_bytes __attribute__((weak));

__global__ void add_product(const double *x, const double *weights, double *sum) {
  sum[threadIdx.x] += x[threadIdx.x] * weights[threadIdx.x];
}

__global__ void square_backwards(const double *end, double *y) { y[threadIdx.x] = pow(end[-1 - int(threadIdx.x)], 2); }

__global__ void set_to_seven(double *weights) { weights[threadIdx.x] = 7; }

__attribute__((enzyme_inactive, noinline)) void clear(double *weights) { cudaMemset(weights, 0, 8 * COUNT); }

void add_products(const double *x, const double *weights, double *sum, int rounds) {
  for (int round = 0; round < rounds; round++)
    add_product<<<1, USED>>>(x, weights, sum);
}

void with_changing_weights(const double *x, double *weights, double *sum) {
  add_product<<<1, USED>>>(x, weights, sum);
  set_to_seven<<<1, USED>>>(weights);
  add_product<<<1, USED>>>(x, weights, sum);
  clear(weights);
  add_product<<<1, USED>>>(x, weights, sum);
  cudaMemcpy(weights, std::vector<double>(USED, 100).data(), 8 * USED, cudaMemcpyHostToDevice);
}

void from_the_end(double *x, double *y) {
  square_backwards<<<1, USED>>>(x + COUNT, y);
  cudaMemset(x, 0, 8 * COUNT);
}

int main() {
  const std::vector<double> start = sample<double>(COUNT, 1), zeros(COUNT), ones(COUNT, 1);
  {
    const OnDevice<double> x(start), dx(zeros), weights(start), sum({zeros.begin(), zeros.begin() + USED}), seeds(ones);
    __enzyme_autodiff_void((void *)add_products, x.data, dx.data, enzyme_const, weights.data, sum.data, seeds.data, 3);
    expect("gradient", 1, dx.read()[1], 3 * start[1], 1e-14);
    // Each launch has 65 blocks of arguments, and a copy of the sum.
    if (&scratch_bytes)
      expect("scratch bytes", 0, scratch_bytes, 3 * (65 * 64 + 8 * USED), 0);
  }
  {
    const OnDevice<double> x(start), dx(zeros), weights(start), sum(zeros), seeds(ones);
    __enzyme_autodiff_void((void *)with_changing_weights, x.data, dx.data, enzyme_const, weights.data, sum.data, seeds.data);
    expect("gradient with changing weights", 1, dx.read()[1], start[1] + 7, 1e-14);
  }
  const OnDevice<double> y(zeros), x(start), dx(zeros), seeds(ones);
  __enzyme_autodiff_void((void *)from_the_end, x.data, dx.data, y.data, seeds.data);
  expect("gradient from the end", 0, dx.read()[COUNT - 2], 2 * start[COUNT - 2], 1e-14);
}
