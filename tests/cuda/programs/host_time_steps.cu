// A request on a host function that allocates, copies and launches.
// needs-nvidia: a request on the host
#include "../check.cuh"

__global__ void step(const double *now, double *next, double rate, int n) {
  const int i = global_index();
  if (i < n)
    next[i] = now[i] + rate * now[(i + 1) % n] * now[(i + n - 1) % n];
}

__global__ void add_squares(const double *values, double *sum, int n) {
  extern __shared__ double row[];
  row[threadIdx.x] = global_index() < n ? values[global_index()] : 0;
  __syncthreads();
  atomicAdd(sum, row[threadIdx.x] * row[blockDim.x - 1 - threadIdx.x]);
}

double simulate(const double *start, double rate, int n) {
  double *now, *next, *sum, result;
  succeed(cudaMalloc(&now, n * sizeof(double)));
  succeed(cudaMalloc(&next, n * sizeof(double)));
  succeed(cudaMalloc(&sum, sizeof(double)));
  succeed(cudaMemcpy(now, start, n * sizeof(double), cudaMemcpyHostToDevice));
  for (int steps = 0; steps < n / 10; steps++) {
    step<<<2, 32>>>(now, next, rate * rate, n);
    std::swap(now, next);
  }
  cudaMemset(sum, 0, sizeof(double));
  add_squares<<<2, 32, 32 * sizeof(double)>>>(now, sum, n);
  cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(now), cudaFree(next), cudaFree(sum);
  return result * result;
}

int main() {
  constexpr int n = 40;
  const auto start = sample<double>(n, 1), direction = sample<double>(n, 2);
  const auto at = [&](double distance) {
    auto point = start;
    for (int i = 0; i < n; i++)
      point[i] += distance * direction[i];
    return simulate(point.data(), 0.4 + distance, n);
  };
  const double wanted = (at(1e-6) - at(-1e-6)) / 2e-6;
  expect("tangent", 0, __enzyme_fwddiff((void *)simulate, start.data(), direction.data(), 0.4, 1.0, n), wanted, 1e-7);
  std::vector<double> adjoints(n);
  double along = __enzyme_autodiff((void *)simulate, start.data(), adjoints.data(), 0.4, n);
  for (int i = 0; i < n; i++)
    along += adjoints[i] * direction[i];
  expect("gradient", 0, along, wanted, 1e-7);
}
