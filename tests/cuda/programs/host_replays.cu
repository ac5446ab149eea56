// What a launch's gradient must repeat exactly: the slots of a counter, the ends of ranges, and launches of nothing.
// needs-nvidia: a request on the host
#include "../check.cuh"

constexpr int COUNT = 512;

struct Range {
  const double *begin, *end, *on_host;
};

// Each thread takes several slots, so the first log is too short.
__global__ void compact(Range range, double *kept, int *count) {
  for (const double *x = range.begin + global_index(); range.on_host && x < range.end; x += 64)
    if (*x > 0)
      kept[atomicAdd(count, 1)] = *x;
}

__global__ void add_cubes(const double *kept, const int *count, double *sum) {
  for (int i = global_index(); i < *count; i += 64)
    atomicAdd(sum, kept[i] * kept[i] * kept[i]);
}

double positive_cubes(const double *start, int blocks) {
  double *kept, *x, *sum, result = 0;
  int *count;
  // The runner's allocations of whole pages adjoin.
  cudaMalloc(&kept, 8 * COUNT), cudaMalloc(&x, 8 * COUNT), cudaMalloc(&sum, 8), cudaMalloc(&count, 4);
  cudaMemcpy(x, start, 8 * COUNT, cudaMemcpyHostToDevice), cudaMemset(sum, 0, 8), cudaMemset(count, 0, 4);
  compact<<<8, 8>>>({x, x + COUNT, start}, kept, count);
  add_cubes<<<8, 8>>>(kept, count, sum);
  add_cubes<<<blocks, 8>>>(kept, count, sum);
  cudaMemcpy(&result, sum, 8, cudaMemcpyDeviceToHost);
  cudaFree(x), cudaFree(kept), cudaFree(sum), cudaFree(count);
  return result;
}

int main() {
  std::vector<double> x = sample<double>(COUNT, 1.3), slopes(COUNT);
  __enzyme_autodiff_void((void *)positive_cubes, x.data(), slopes.data(), 0);
  for (int i = 0; i < COUNT; i++)
    expect("gradient", i, slopes[i], x[i] > 0 ? 3 * x[i] * x[i] : 0, 1e-14);
}
