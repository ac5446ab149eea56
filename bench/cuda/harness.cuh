// Compares a program's kernels `gradient` and `by_hand`, and with the argument `time` times them beside `primal`.
//
// All three take `x`, `dx`, `y`, `dy` and `n`. Both gradients also compute `y`, and leave `dy` zero.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <enzyme/enzyme.h>
#include <vector>

#define KERNEL(name)                                                                                                   \
  extern "C" __global__ void name(const float *__restrict__ x, float *__restrict__ dx, float *__restrict__ y,          \
                                  float *__restrict__ dy, int n)

#define DIFFERENTIATE(function)                                                                                        \
  KERNEL(primal) { function(x, y, n); }                                                                                \
  KERNEL(gradient) { __enzyme_autodiff_void((void *)function, x, dx, y, dy, n); }

using Kernel = void(const float *, float *, float *, float *, int);

struct Problem {
  size_t inputs, outputs;
  int n;
  dim3 grid, block;
};

__device__ inline int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

class Arrays {
public:
  explicit Arrays(const Problem &problem) : problem(problem), values(2 * (problem.inputs + problem.outputs)) {
    for (size_t index = 0; index < values.size(); index++)
      values[index] = sinf(index % 1009);
    cudaMalloc(&memory, values.size() * sizeof(float));
    cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  }
  ~Arrays() { cudaFree(memory); }

  void launch(Kernel *kernel) {
    float *dx = memory + problem.inputs, *y = dx + problem.inputs, *dy = y + problem.outputs;
    kernel<<<problem.grid, problem.block>>>(memory, dx, y, dy, problem.n);
  }

  // Empty if CUDA has failed.
  std::vector<float> after(Kernel *kernel) {
    launch(kernel);
    const bool has_failed =
        cudaGetLastError() || cudaMemcpy(values.data(), memory, values.size() * sizeof(float), cudaMemcpyDeviceToHost);
    return has_failed ? std::vector<float>() : values;
  }

private:
  Problem problem;
  std::vector<float> values;
  float *memory;
};

inline bool is_timed(int argc, char **argv) { return argc > 1 && !strcmp(argv[1], "time"); }

inline bool agree(const std::vector<float> &by_hand, const std::vector<float> &automatic) {
  double error = 0, size = 0;
  for (size_t index = 0; index < std::min(by_hand.size(), automatic.size()); index++)
    error += fabs(by_hand[index] - automatic[index]), size += fabs(by_hand[index]);
  if (!(error < 1e-4 * size))
    printf("WRONG: the gradients differ by %g in %g, or CUDA has failed\n", error, size);
  return error < 1e-4 * size;
}

// The fastest of several batches, in microseconds for each call.
template <class Work> double microseconds(Work work) {
  const int batches = 7, calls = 20;
  double best = INFINITY;
  for (int batch = 0; batch < batches; batch++) {
    const auto start = std::chrono::steady_clock::now();
    for (int count = 0; count < calls; count++)
      work();
    cudaDeviceSynchronize();
    best = std::min(best, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  return best / calls;
}

template <class Primal, class ByHand, class Automatic> void report(Primal primal, ByHand by_hand, Automatic automatic) {
  const double times[] = {microseconds(primal), microseconds(by_hand), microseconds(automatic)};
  printf("primal %.1f us, by hand %.1f us, automatic %.1f us, ratio %.2f\n", times[0], times[1], times[2],
         times[2] / times[1]);
}

inline int compare(int argc, char **argv, Kernel *const (&kernels)[3], const Problem &small, const Problem &large) {
  const Problem &problem = is_timed(argc, argv) ? large : small;
  if (!agree(Arrays(problem).after(kernels[1]), Arrays(problem).after(kernels[2])))
    return 1;
  if (is_timed(argc, argv)) {
    Arrays arrays(problem);
    report([&] { arrays.launch(kernels[0]); }, [&] { arrays.launch(kernels[1]); }, [&] { arrays.launch(kernels[2]); });
  }
  return 0;
}

#define COMPARE(...)                                                                                                   \
  int main(int argc, char **argv) { return compare(argc, argv, {primal, by_hand, gradient}, __VA_ARGS__); }
