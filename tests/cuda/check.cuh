// Checks the derivatives of a device function `f(x, y, n)` against differences of its primal.
//
// Both arrays are inputs and outputs, and all seeds are non-zero. A program may define RESTRICT first.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <enzyme/enzyme.h>
#include <vector>

#ifdef __HIP__
#include "as_hip.cuh"
#else
constexpr int WARP = 32;
#endif

#ifndef RESTRICT
#define RESTRICT
#endif

inline void succeed(cudaError_t error) {
  if (error != cudaSuccess) {
    printf("CUDA has failed: %s\n", cudaGetErrorString(error));
    exit(1);
  }
}

template <class Real> std::vector<Real> sample(size_t count, double seed) {
  std::vector<Real> numbers(count);
  for (size_t index = 0; index < count; index++)
    numbers[index] = sin(seed * (index + 1) + 0.1 * index * index);
  return numbers;
}

template <class T> struct OnDevice {
  T *data;
  size_t count;

  explicit OnDevice(const std::vector<T> &values) : count(values.size()) {
    succeed(cudaMalloc(&data, count * sizeof(T)));
    succeed(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  }
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() { cudaFree(data); }

  std::vector<T> read() const {
    std::vector<T> values(count);
    succeed(cudaGetLastError());
    succeed(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }
};

inline void expect(const char *what, size_t index, double got, double wanted, double tolerance) {
  if (!(fabs(got - wanted) <= tolerance * fmax(1, fabs(wanted)))) {
    printf("WRONG %s[%zu] = %.17g, and should be %.17g\n", what, index, got, wanted);
    exit(1);
  }
}

// Each of the three takes `size` numbers in device memory, and the derivatives as many more.
template <class Real, class Primal, class Tangent, class Gradient>
void check_all(size_t size, Primal primal, Tangent tangent, Gradient gradient) {
  const bool is_double = sizeof(Real) == 8;
  const double step = is_double ? 1e-6 : 1.0 / 512, rough = is_double ? 1e-6 : 1e-2, fine = is_double ? 1e-11 : 1e-4;
  const auto start = sample<Real>(size, 1.7), direction = sample<Real>(size, 2.9), seeds = sample<Real>(size, 0.6);
  const auto run_at = [&](double distance) {
    auto point = start;
    for (size_t index = 0; index < size; index++)
      point[index] += distance * direction[index];
    const OnDevice<Real> memory(point);
    primal(memory.data);
    return memory.read();
  };
  const auto values = run_at(0), above = run_at(step), below = run_at(-step);
  const auto derive = [&](const char *what, auto request, const std::vector<Real> &given) {
    const OnDevice<Real> memory(start), shadow(given);
    request(memory.data, shadow.data);
    const auto left = memory.read();
    for (size_t index = 0; index < size; index++)
      expect(what, index, left[index], values[index], fine);
    return shadow.read();
  };
  const auto tangents = derive("forward primal", tangent, direction);
  const auto adjoints = derive("reverse primal", gradient, seeds);
  // The tangents are checked one by one, and the gradient by the sum that both modes must agree on.
  double forwards = 0, backwards = 0, scale = 0, change = 0;
  for (size_t index = 0; index < size; index++) {
    expect("tangent", index, tangents[index], (above[index] - below[index]) / (2 * step), rough);
    forwards += seeds[index] * tangents[index], backwards += adjoints[index] * direction[index];
    scale += fabs(seeds[index] * tangents[index]), change += fabs(tangents[index] - direction[index]);
  }
  expect("gradient", 0, backwards / scale, forwards / scale, fine / 10);
  expect("whether the function has any effect", 0, change > 0.01, 1, 0);
}

template <class Real, auto f> __global__ void primal(Real *x, Real *y, int n) { f(x, y, n); }

template <class Real, auto f>
__global__ void tangent(Real *RESTRICT x, Real *RESTRICT dx, Real *RESTRICT y, Real *RESTRICT dy, int n) {
  __enzyme_fwddiff_void((void *)f, x, dx, y, dy, n);
}

template <class Real, auto f>
__global__ void gradient(Real *RESTRICT x, Real *RESTRICT dx, Real *RESTRICT y, Real *RESTRICT dy, int n) {
  __enzyme_autodiff_void((void *)f, x, dx, y, dy, n);
}

// `xs` and `ys` are the lengths of the two arrays.
template <auto f, class Real = double> void check(size_t xs, size_t ys, int n, dim3 grid, dim3 block, size_t shared = 0) {
  check_all<Real>(
      xs + ys, [=](Real *m) { primal<Real, f><<<grid, block, shared>>>(m, m + xs, n); },
      [=](Real *m, Real *d) { tangent<Real, f><<<grid, block, shared>>>(m, d, m + xs, d + xs, n); },
      [=](Real *m, Real *d) { gradient<Real, f><<<grid, block, shared>>>(m, d, m + xs, d + xs, n); });
}

// The same for a host function, which is given device memory.
template <auto f, class Real = double> void check_on_host(size_t xs, size_t ys, int n) {
  check_all<Real>(
      xs + ys, [=](Real *m) { f(m, m + xs, n); },
      [=](Real *m, Real *d) { __enzyme_fwddiff_void((void *)f, m, d, m + xs, d + xs, n); },
      [=](Real *m, Real *d) { __enzyme_autodiff_void((void *)f, m, d, m + xs, d + xs, n); });
}

__device__ inline int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
